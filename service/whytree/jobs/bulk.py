"""Bulk workers: processes that take over a web worker's large requests, each in a child that can be killed.

All of them read one socket. A web worker sends down it the far end of a line of its own, and two files: the
request's body, and an empty one for the answer. The task and its outcome then go over that line.
"""

import os
import select
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any

import structlog

from whytree.jobs.memory import MemoryGuard, volunteer_for_oom_kill
from whytree.jobs.processes import Child
from whytree.problems import TooLarge, TooMany, Unavailable
from whytree.settings import Settings

# Takes a task, the body and the file to answer in, and returns the outcome.
Perform = Callable[[Any, IO[bytes], IO[bytes]], Any]

PATIENCE_SECONDS = 30
_WATCH_SECONDS = 0.1
_READY, _OUT_OF_MEMORY, _DIED = "ready", "out of memory", "died"

log = structlog.get_logger()


class BulkQueue:
    """Made before the processes that use it are forked."""

    def __init__(self) -> None:
        self._sending, self._receiving = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._sending.setblocking(False)

    def run(self, task: object, body: IO[bytes], answer: IO[bytes]) -> Any:
        """Has a bulk worker perform the task, and returns its outcome, which is no text."""
        line, far_end = Pipe()
        with line:
            try:
                with far_end:
                    socket.send_fds(self._sending, [b"."], [far_end.fileno(), body.fileno(), answer.fileno()])
            except BlockingIOError:
                raise _busy() from None
            if not line.poll(PATIENCE_SECONDS):
                raise _busy()
            # The task follows only once a worker is ready, so one that was given up is never performed.
            if (outcome := _received(line)) == _READY:
                with suppress(OSError):
                    line.send(task)
                outcome = _received(line)
        if outcome == _OUT_OF_MEMORY:
            detail = "This request took more memory than the service could spare. Send less, or add memory."
            raise TooLarge("request_out_of_memory", detail)
        if outcome == _DIED:
            detail = "The process that worked on this request was stopped. Try again."
            raise Unavailable("request_interrupted", detail, retry_after=1)
        return outcome

    def serve(self, perform: Perform, settings: Settings) -> None:
        """The life of a bulk worker. It must never run a Polars query itself, nor use the database."""
        while True:
            _, (line_fd, body_fd, answer_fd), _, _ = socket.recv_fds(self._receiving, 1, 3)
            with Connection(line_fd) as line, open(body_fd, "rb") as body, open(answer_fd, "wb", 0) as answer:  # noqa: PTH123
                _attend(line, body, answer, perform, settings)


def _attend(
    line: Connection, body: IO[bytes], answer: IO[bytes], perform: Perform, settings: Settings
) -> None:
    def work() -> None:
        os.nice(settings.job_niceness)
        volunteer_for_oom_kill()
        with suppress(EOFError, ConnectionError):  # the web worker has given up, or is gone
            line.send(_READY)
            line.send(perform(line.recv(), body, answer))

    hanging_up = select.poll()
    hanging_up.register(line, select.POLLHUP)
    child = Child(work, when_orphaned=signal.SIGKILL)
    try:
        # A job's share of the machine, whatever limit jobs have been given in its place, unless that is none.
        with MemoryGuard(child.pid, 0 if settings.job_memory_mb == 0 else None) as guard:
            while not child.has_ended(within=_WATCH_SECONDS) and not hanging_up.poll(0):
                pass
        if child.failure:
            log.warning("large request failed", reason=f"its process {child.failure}")
            with suppress(OSError):
                line.send(_OUT_OF_MEMORY if guard.reason_for_kill() else _DIED)
    finally:
        child.kill()


def _received(line: Connection) -> Any:
    try:
        return line.recv()
    except (EOFError, OSError):
        return _DIED


def _busy() -> TooMany:
    detail = (
        "The service is busy with other large requests. Try again shortly, or raise WHYTREE_BULK_WORKERS."
    )
    return TooMany("service_busy", detail, retry_after=5)
