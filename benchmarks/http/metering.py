"""What one request costs a running service in time and memory, under a cap on both."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import peak_memory
from benchmarks.http.load import Server

MOST_SECONDS, MOST_MB = 30, 3000
_MB = 1e6


@dataclass
class Cost:
    """Memory is the peak, beyond what the process held before. `slowest_probe` is in seconds too."""

    seconds: float = 0
    web_mb: float = 0
    bulk_mb: float = 0
    slowest_probe: float = 0


@contextmanager
def metered(ours: Server, probe: Callable[[httpx.Client], object] | None = None) -> Iterator[Cost]:
    """A process that passes the cap on memory is killed. `probe` is called over and over meanwhile."""
    cost, worker, is_over = Cost(), ours.web_worker, threading.Event()
    others = set(ours.processes())
    Path(f"/proc/{worker.pid}/clear_refs").write_text("5")  # forgets the peak so far
    before, idle = peak_memory(worker.pid), inf
    for each in others:
        with suppress(psutil.NoSuchProcess):  # that of the request before may be ending
            idle = min(idle, each.memory_info().rss or inf)

    def watch() -> None:
        while not is_over.wait(0.02):
            for process in [worker, *set(ours.processes()) - others]:
                with suppress(psutil.NoSuchProcess, OSError, ValueError):  # it has just ended
                    if (peak := peak_memory(process.pid)) > MOST_MB * _MB:
                        process.kill()
                    if process != worker:
                        cost.bulk_mb = max(cost.bulk_mb, (peak - idle) / _MB)

    def ask() -> None:
        with httpx.Client(
            base_url=ours.base_url, headers=ours.headers, timeout=60, trust_env=False
        ) as client:
            while probe and not is_over.wait(0.05):
                asked = time.perf_counter()
                probe(client)
                cost.slowest_probe = max(cost.slowest_probe, time.perf_counter() - asked)

    with ThreadPoolExecutor(2) as pool:
        helpers, started = [pool.submit(watch), pool.submit(ask)], time.perf_counter()
        try:
            yield cost
        finally:
            cost.seconds = time.perf_counter() - started
            is_over.set()
        for each in helpers:
            each.result()
    cost.web_mb = (peak_memory(worker.pid) - before) / _MB


def fetched(
    ours: Server, method: str, path: str, body: bytes | None = None, **headers: str
) -> tuple[int, bytes]:
    """The status, and the start of the answer. The rest is read and dropped."""
    with ours.stream(method, path, content=body, headers=headers, timeout=MOST_SECONDS) as answer:
        start = b""
        for piece in answer.iter_raw():
            start = start or piece
        return answer.status_code, start
