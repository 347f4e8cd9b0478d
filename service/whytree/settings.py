"""What an operator can set. A field `name` is read from the environment variable WHYTREE_NAME."""

import os
import re
from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Any, Self, get_args

from environs import Env, EnvError, validate

from whytree.problems import Invalid, nearest

LOG_LEVELS = ("info", "warning", "error")
_CLIENT_VARIABLES = ("URL", "KEY")


def _setting(
    default: object, meaning: str, *, least: int | None = None, most: int | None = None, secret: bool = False
) -> Any:
    return field(
        default=default, repr=not secret, metadata={"meaning": meaning, "least": least, "most": most}
    )


def variable_of(setting: str) -> str:
    return f"WHYTREE_{setting.upper()}"


def is_prefix(path: str) -> bool:
    """Whether it can stand before the service's own paths in any page or header, as it is."""
    return re.fullmatch(r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?", path) is not None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Settings:
    home: Path = _setting(Path("whytree-data"), "The folder that holds all data on SQLite.")  # noqa: RUF009
    database_url: str = _setting("", "A PostgreSQL database to use instead.", secret=True)
    database_wait_seconds: int = _setting(60, "How long the start waits for PostgreSQL to answer.", least=0)
    database_connections: int = _setting(
        60, "The most connections to PostgreSQL that the web workers have together.", least=1
    )
    host: str = _setting("127.0.0.1", "The address to listen on.")
    port: int = _setting(8000, "The port to listen on; 0 takes a free one.", least=0, most=65535)
    url_prefix: str = _setting("", "The path under which a proxy offers the service, such as `/whytree`.")
    trusted_proxies: str = _setting(
        "", "The addresses or networks, with commas between, whose `X-Forwarded-` headers count."
    )
    drain_seconds: int = _setting(
        0, "How long the service goes on answering once it is told to stop.", least=0, most=3600
    )
    workers: int = _setting(2, "Processes that answer requests.", least=1)
    threads: int = _setting(48, "Requests that each of those processes can have open at once.", least=1)
    bulk_workers: int = _setting(2, "Large requests that are worked on at once, each in a process.", least=1)
    cache_mb: int = _setting(
        1024, "The memory for the models that a web worker keeps loaded, in MiB.", least=0
    )
    job_workers: int = _setting(
        2, "Jobs that `whytree serve` runs at once; 0 leaves them to others.", least=0
    )
    job_attempts: int = _setting(3, "How often a job whose process dies is started before it fails.", least=1)
    job_lease_seconds: int = _setting(
        15, "How long a worker may stay silent before its job is given to another.", least=1
    )
    stale_seconds: int = _setting(
        3600, "How long predictions go on from the last known aliases and keys in a database outage.", least=0
    )
    job_timeout_seconds: int = _setting(3600, "How long a job may run; 0 for no limit.", least=0)
    job_memory_mb: int | None = _setting(
        None,
        "The memory a job may hold, in MiB, in place of a share of what there is; 0 for no limit.",
        least=0,
    )
    job_niceness: int = _setting(
        10, "How far jobs give way to requests for the CPU, up to 19.", least=0, most=19
    )
    dask_scheduler: str = _setting("", "A Dask scheduler to spread jobs over, such as `tcp://dask:8786`.")
    max_queued_jobs: int = _setting(1000, "Jobs that may wait in line before more are refused.", least=1)
    max_body_mb: int = _setting(1024, "The largest request body, and table once unpacked, in MiB.", least=1)
    max_json_mb: int = _setting(128, "The largest JSON request, in MiB; larger tables go as files.", least=1)
    max_rows: int = _setting(10_000_000, "The most rows in an uploaded table.", least=1)
    max_columns: int = _setting(5000, "The most columns in an uploaded table.", least=1)
    max_predict_rows: int = _setting(100_000, "The most rows in one call of /predict.", least=1)
    max_work_seconds: int = _setting(
        10, "The most work for one request that is no job, as it is estimated beforehand.", least=1
    )
    max_classes: int = _setting(1000, "The most classes of a target.", least=2)
    max_contingency_cells: int = _setting(100_000, "The most cells of a contingency table.", least=1)
    decision_retention_days: int = _setting(
        0, "How long recorded decisions and scoring runs are kept; 0 for ever.", least=0, most=36_500
    )
    admin_key: str = _setting("", "The key named `admin`: 16 characters or more.", secret=True)
    session_seconds: int = _setting(
        43_200, "How long a sign-in to the console lasts.", least=1, most=365 * 86_400
    )
    log_level: str = _setting("info", "`info`, `warning` or `error`. Only `info` logs every request.")

    def __post_init__(self) -> None:
        if self.admin_key and not re.fullmatch("[!-~]{16,}", self.admin_key):
            detail = (
                "WHYTREE_ADMIN_KEY must be 16 or more ASCII characters, without spaces. "
                "`openssl rand -hex 24` makes a good one."
            )
            raise Invalid("invalid_setting", detail)
        if not is_prefix(self.url_prefix):
            detail = "WHYTREE_URL_PREFIX must be a path such as /whytree, of letters, digits and - . _ ~."
            raise Invalid("invalid_setting", detail)
        self.proxy_networks()
        if self.dask_scheduler and find_spec("distributed") is None:
            detail = "WHYTREE_DASK_SCHEDULER needs Dask. Install Whytree with its extra, as whytree[dask]."
            raise Invalid("invalid_setting", detail)
        if self.log_level not in LOG_LEVELS:
            raise Invalid("invalid_setting", f"WHYTREE_LOG_LEVEL must be one of: {', '.join(LOG_LEVELS)}.")

    def proxy_networks(self) -> list[IPv4Network | IPv6Network]:
        try:
            return [ip_network(each) for each in self.trusted_proxies.replace(",", " ").split()]
        except ValueError as error:
            detail = f"WHYTREE_TRUSTED_PROXIES takes addresses and networks, such as 10.0.0.0/8: {error}."
            raise Invalid("invalid_setting", detail) from None

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    @classmethod
    def from_environment(cls) -> Self:
        env = Env()
        values: dict[str, Any] = {}
        for setting in fields(cls):
            variable = variable_of(setting.name)
            if not os.environ.get(variable):
                continue
            # environs names its readers after the types: env.int, env.str, env.path.
            kind: Any = next(iter(get_args(setting.type)), setting.type)  # of `int | None`, the int
            read = getattr(env, kind.__name__.lower())
            try:
                values[setting.name] = read(
                    variable, validate=validate.Range(setting.metadata["least"], setting.metadata["most"])
                )
            except EnvError as error:
                raise Invalid("invalid_setting", str(error)) from error
        # A key read from a file tends to bring a line end along.
        values["admin_key"] = values.get("admin_key", cls.admin_key).strip()
        values["log_level"] = values.get("log_level", cls.log_level).lower()
        return cls(**values)


def unknown_variables() -> dict[str, str | None]:
    """The WHYTREE_ variables that set nothing, each with the one that it most resembles."""
    prefix, known = variable_of(""), [setting.name.upper() for setting in fields(Settings)]
    names = [variable.removeprefix(prefix) for variable in sorted(os.environ) if variable.startswith(prefix)]
    return {
        prefix + name: (match := nearest(name, known)) and prefix + match
        for name in names
        if name not in (*known, *_CLIENT_VARIABLES) and not name.startswith("TEST_")
    }
