"""Starting, following and cancelling jobs."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from whytree.client.connection import Connection, Routes, path
from whytree.client.errors import ServiceError
from whytree.client.options import Document

_POLL_SECONDS = 0.5
_BAR_WIDTH = 30


class Jobs(Routes):
    def __init__(self, connection: Connection, progress: bool | None) -> None:
        super().__init__(connection)
        self._progress = progress

    def list(self, *, state: str | None = None, kind: str | None = None) -> Iterator[Document]:
        return self._connection.pages("/jobs", state=state, kind=kind)

    def get(self, job_id: str) -> Document:
        return self._connection.get(path("jobs", job_id))

    def cancel(self, job_id: str) -> Document:
        return self._connection.call("POST", path("jobs", job_id, "cancel"))

    def start(self, kind: str, fields: Mapping[str, Any], file: IO[bytes] | None = None) -> Document:
        """Start a job such as `train` with the fields of its route, and return it without waiting."""
        return self._connection.call("POST", path(*kind.split("/")), fields, file=file, query={"wait": 0})

    def wait(self, job_id: str) -> Document:
        """The job's result. A job that fails or is cancelled raises `ServiceError`."""
        is_shown = _is_watched() if self._progress is None else self._progress
        with _progress_bar() as draw:
            while True:
                next_poll = time.monotonic() + _POLL_SECONDS
                job = self._connection.get(path("jobs", job_id), wait=_POLL_SECONDS)
                if is_shown:
                    draw(job)
                if job["state"] not in ("queued", "running"):
                    break
                time.sleep(max(next_poll - time.monotonic(), 0))  # a busy service cuts waits short
        if job["state"] == "cancelled":
            raise ServiceError(
                {"status": 409, "code": "job_cancelled", "detail": f"Job '{job_id}' was cancelled."}
            )
        if job["error"] is not None:
            raise ServiceError(job["error"])
        result: Document = job["result"]
        return result

    def run(self, kind: str, fields: Mapping[str, Any], file: IO[bytes] | None = None) -> Document:
        """Start a job and wait for its result. Ctrl-C cancels it."""
        job_id = self.start(kind, fields, file)["id"]
        try:
            return self.wait(job_id)
        except KeyboardInterrupt:
            self.cancel(job_id)
            raise


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def _progress_bar() -> Iterator[Callable[[Document], None]]:
    """Yields a function that redraws a job's progress, as one line on stderr."""
    line = ""

    def draw(job: Document) -> None:
        nonlocal line
        done = "#" * int(job["progress"] * _BAR_WIDTH)
        line = f"{job['kind']} [{done:-<{_BAR_WIDTH}}] {job['progress']:4.0%} {job['state']:9}"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
