"""Real servers on loopback, and wrk to load them."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import orjson

KEY = "benchmark-admin-key-0123456789"
SECONDS = 4

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY")):read("*a")
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer " .. os.getenv("KEY")
function done(summary, latency)
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, summary.errors.status)
end
"""


class Load(NamedTuple):
    rate: float
    p99_ms: float


@contextmanager
def _serving(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[httpx.Client]:
    """`{port}` in the command stands for a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [sys.executable, "-m", *(part.format(port=port) for part in command)]
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        subprocess.Popen(
            arguments,
            env=os.environ | dict(environment),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=90, trust_env=False
        ) as client,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    client.get("/health")
                    break
                time.sleep(0.02)
            yield client
        finally:
            process.terminate()


@contextmanager
def whytree(home: str | None = None) -> Iterator[httpx.Client]:
    """One web worker, with a key in force and every request logged. Only a given `home` outlasts it."""
    with (
        TemporaryDirectory() as scratch,
        _serving(
            ["whytree", "serve", "--workers=1", "--port={port}"],
            {"WHYTREE_HOME": home or scratch, "WHYTREE_ADMIN_KEY": KEY},
        ) as client,
    ):
        yield client


@contextmanager
def flask_peer(module: str) -> Iterator[httpx.Client]:
    options = ["--bind=127.0.0.1:{port}", "--threads=8", "--no-control-socket"]
    with _serving(["gunicorn", *options, f"benchmarks.{module}:app"], {}) as client:
        yield client


def load(client: httpx.Client, request: object, n_connections: int = 4) -> Load:
    """Posts one request to /predict over and over."""
    with TemporaryDirectory() as folder:
        script, body = Path(folder, "script.lua"), Path(folder, "body.json")
        script.write_text(_SCRIPT)
        body.write_bytes(orjson.dumps(request))
        options = ["-t1", f"-c{n_connections}", f"-d{SECONDS}", "--timeout=30", f"-s{script}"]
        printed = subprocess.check_output(
            ["wrk", *options, str(client.base_url.join("/predict"))],
            env=os.environ | {"BODY": str(body), "KEY": KEY},
            text=True,
        )
    rate, p99_ms, n_refused = map(float, printed.splitlines()[-1].split())
    if n_refused:
        raise RuntimeError(f"{n_refused:.0f} requests were refused")
    return Load(rate, p99_ms)
