"""What PostgreSQL needs in order to behave as the rest of the service expects."""

from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping
from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError

from whytree.problems import Invalid

# A server that has vanished is noticed within seconds. The URL's own query overrides these.
_CONNECTION_DEFAULTS = {
    "application_name": "whytree",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
    "tcp_user_timeout": "5000",
}
# And the server notices a vanished machine of ours, which may hold the write lock.
_SERVER_SETTINGS = """
SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_WRITE_LOCK = int.from_bytes(b"whytree")


def parse_url(text: str) -> URL:
    """No message repeats the URL, which holds a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql") or text.count("@") > 1:
        raise Invalid(
            "invalid_setting",
            "WHYTREE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any "
            "'@' in the user or password written as %40. Leave it unset to use SQLite.",
        )
    return url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query})


def connection_text(url: URL) -> str:
    """The URL as libpq takes it."""
    parts: dict[str, Any] = url.translate_connect_args(username="user", database="dbname")
    return make_conninfo(**{**parts, **url.query})


def is_away(url: URL) -> bool:
    """Whether the server is down or starting. One that answers may still refuse the password."""
    return PGconn.ping(connection_text(url).encode()) in (Ping.NO_RESPONSE, Ping.REJECT)


def configure(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.execute(_SERVER_SETTINGS)
    connection.commit()


def take_write_lock(connection: Connection, *, patience_seconds: int) -> None:
    """Held until the transaction ends, or until its process has been frozen for longer than others wait."""
    connection.exec_driver_sql(
        f"SET LOCAL lock_timeout = '{patience_seconds}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{patience_seconds}s'; "
        f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
    )
