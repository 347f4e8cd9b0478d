"""A Dask cluster of separate processes on loopback."""

import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from tests.servers import environment, free_port

# As in docker-compose.yml.
NO_PROFILER = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


@contextmanager
def _running(*arguments, before=()):
    command = [*before, sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(
        [*command, "--dashboard-address=127.0.0.1:0"],
        env=environment() | NO_PROFILER,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def scheduler():
    """Yields Dask's client of it."""
    with (
        _running("scheduler", f"--port={(port := free_port())}"),
        Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def worker(client, core=None):
    """Yields its process, once it has joined."""
    pinned, n_before = () if core is None else ("taskset", "--cpu-list", str(core)), len(client.nthreads())
    with _running("worker", client.scheduler.address, "--nthreads=1", "--no-nanny", before=pinned) as process:
        client.wait_for_workers(n_before + 1, timeout=60)
        yield process
