"""Real servers on loopback, and wrk to load them."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import orjson
import polars as pl
import psutil

from whytree.api.common.uploads import ARROW
from whytree.settings import Settings

KEY = "benchmark-admin-key-0123456789"

_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = os.getenv("FORM")
wrk.headers["Accept"] = os.getenv("FORM")
wrk.headers["Authorization"] = "Bearer " .. os.getenv("KEY")
local requests, turn = {}, 0
function init()
  local bodies = io.open(os.getenv("BODIES"), "rb")
  for size in bodies:lines() do
    table.insert(requests, wrk.format(nil, nil, nil, bodies:read(tonumber(size))))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  print(summary.requests, summary.duration / 1e6, latency:percentile(99) / 1000, summary.errors.status)
end
"""


class Load(NamedTuple):
    n_requests: float
    rate: float
    p99_ms: float
    cpu_ms: float  # the web worker's, for each request


class Server(httpx.Client):
    """A client that knows its server's process."""

    def __init__(self, port: int, pid: int) -> None:
        headers = {"Authorization": f"Bearer {KEY}"}
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=90, trust_env=False)
        self._process = psutil.Process(pid)

    @cached_property
    def web_worker(self) -> psutil.Process:
        """The process that holds this client's connection."""
        self.get("/health")
        (worker,) = (
            child
            for child in self.processes()
            if any(each.raddr and each.laddr.port == self.base_url.port for each in child.net_connections())
        )
        return worker

    def processes(self) -> list[psutil.Process]:
        return list(self._process.children(recursive=True))

    def renew_web_worker(self) -> None:
        """gunicorn replaces it. The new one has made its first query, which compiles some that all share."""
        (old := self.web_worker).kill()
        old.wait()
        del self.web_worker
        with suppress(httpx.TransportError):  # the connection may still be the old one's
            self.get("/health")
        self.get("/models").raise_for_status()

    def cpu_seconds(self) -> float:
        return float(sum(self.web_worker.cpu_times()[:2]))

    def store(self, name: str, table: pl.DataFrame) -> None:
        self.post("/datasets", params={"name": name}, content=table.write_csv()).raise_for_status()

    def train(self, model: str, dataset: str, target: str = "y", **fields: object) -> dict[str, Any]:
        """Returns the version."""
        return self.run("/train", {"model": model, "dataset": dataset, "target": target, **fields})

    def run(self, path: str, body: Mapping[str, object]) -> dict[str, Any]:
        """Starts a job, and returns its result."""
        job = self.post(path, json=body).raise_for_status().json()
        while job["state"] in ("queued", "running"):
            job = self.get(f"/jobs/{job['id']}?wait=20").json()
        if job["error"]:
            raise RuntimeError(job["error"]["detail"])
        return dict(job["result"])


@contextmanager
def _serving(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Server]:
    """`{port}` in the command stands for a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [sys.executable, "-m", *(part.format(port=port) for part in command)]
    # An installed package comes with its bytecode.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with (
        subprocess.Popen(
            arguments, env=inherited | dict(environment), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process,
        Server(port, process.pid) as server,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    server.get("/health")
                    break
                time.sleep(0.02)
            yield server
        finally:
            process.terminate()


@contextmanager
def whytree(home: str | None = None, database_url: str = "", **environment: str) -> Iterator[Server]:
    """One web worker, with a key in force and every request logged. Only a given `home` outlasts it."""
    with (
        TemporaryDirectory() as scratch,
        _serving(
            ["whytree", "serve", "--workers=1", "--port={port}"],
            {"WHYTREE_HOME": home or scratch, "WHYTREE_ADMIN_KEY": KEY, "WHYTREE_DATABASE_URL": database_url}
            | environment,
        ) as server,
    ):
        yield server


@contextmanager
def flask_peer(module: str, **environment: str) -> Iterator[Server]:
    """Under the same gunicorn as Whytree: one threaded worker, with as many threads."""
    options = ["--bind=127.0.0.1:{port}", f"--threads={Settings().threads}", "--no-control-socket"]
    with _serving(["gunicorn", *options, f"benchmarks.http.{module}"], environment) as server:
        yield server


def one_by_one(model: str, table: pl.DataFrame) -> list[dict[str, Any]]:
    """A request for each of the first thousand rows."""
    return [{"model": model, "row": row} for row in table.drop("y").head(1000).to_dicts()]


def load(server: Server, requests: Sequence[object], n_connections: int = 4, seconds: int = 3) -> Load:
    """Posts the requests to /predict in turn, over and over."""
    return _load(
        server, "/predict", "application/json", list(map(orjson.dumps, requests)), n_connections, seconds
    )


def load_arrow(server: Server, model: str, rows: pl.DataFrame, seconds: int) -> Load:
    """As `load`, with an Arrow stream each way."""
    stream = rows.write_ipc_stream(None).getvalue()
    return _load(server, f"/predict?model={model}", ARROW, [stream], 4, seconds)


def _load(
    server: Server, path: str, form: str, sent: Sequence[bytes], n_connections: int, seconds: int
) -> Load:
    headers = {"Accept": form, "Content-Type": form}
    server.post(path, content=sent[0], headers=headers).raise_for_status()  # the first loads the model
    cpu_before = server.cpu_seconds()
    with TemporaryDirectory() as folder:
        script, bodies = Path(folder, "script.lua"), Path(folder, "bodies")
        script.write_text(_SCRIPT)
        bodies.write_bytes(b"".join(b"%d\n%b" % (len(body), body) for body in sent))
        options = ["-t1", f"-c{n_connections}", f"-d{seconds}", "--timeout=30", f"-s{script}"]
        printed = subprocess.check_output(
            ["wrk", *options, str(server.base_url.join(path))],
            env=os.environ | {"BODIES": str(bodies), "KEY": KEY, "FORM": form},
            text=True,
        )
    n_requests, took, p99_ms, n_refused = map(float, printed.splitlines()[-1].split())
    if n_refused:
        raise RuntimeError(f"{n_refused:.0f} requests were refused")
    return Load(
        n_requests, n_requests / took, p99_ms, (server.cpu_seconds() - cpu_before) / n_requests * 1000
    )
