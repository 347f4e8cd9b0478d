"""Shares a process's connections to PostgreSQL among its threads, so that none waits for another for ever."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from sqlalchemy.exc import OperationalError

# A writer's, a reader's and the spare one.
FEWEST_CONNECTIONS = 3

_has_place = ContextVar("has_place", default=False)


class Places:
    def __init__(self, n_connections: int, *, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        # One connection is spare for reads inside a transaction, or threads that all need two would deadlock.
        self._transactions = threading.Semaphore(n_connections - 1)
        # Writers hold a connection while they wait for their turn, and must leave some to everyone else.
        self._writers = threading.Semaphore(n_connections // 2)

    @contextmanager
    def take(self, *, waits_for_turn: bool) -> Iterator[None]:
        if _has_place.get():
            yield
            return
        with (
            self._one_of(self._writers) if waits_for_turn else nullcontext(),
            self._one_of(self._transactions),
        ):
            _has_place.set(True)
            try:
                yield
            finally:
                _has_place.set(False)

    @contextmanager
    def _one_of(self, places: threading.Semaphore) -> Iterator[None]:
        if not places.acquire(timeout=self._patience_seconds):
            reason = "no connection came free (WHYTREE_DATABASE_CONNECTIONS)"
            raise OperationalError(None, None, TimeoutError(reason))
        try:
            yield
        finally:
            places.release()
