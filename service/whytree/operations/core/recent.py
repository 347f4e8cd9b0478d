"""What a web worker recently read from the database: where names point, and which keys exist.

A query would cost more than a prediction. So a value is trusted for a short, fixed time, and whoever changes
one waits that time out before reporting the change. While the database cannot be reached, the last known
value is served for a longer, bounded time, marked as stale.
"""

import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.problems import Problem
from whytree.store.backend.database import Database

Value = TypeVar("Value")

REFRESH_SECONDS = 5
_RETRY_SECONDS = 1
_SHARING_SECONDS = 0.02
_MOST_ENTRIES = 512


class _Entry(NamedTuple):
    read_at: float
    value: Any
    load: Callable[[Session], Any]


class Recent:
    def __init__(self, database: Database, *, trust_seconds: float, stale_seconds: float) -> None:
        self._database = database
        self._trust_seconds = trust_seconds
        self._stale_seconds = stale_seconds
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()
        # After a failure one request at a time tries again, so that a silent database holds up no others.
        self._retry_at: float | None = None
        self._retrying = threading.Lock()
        self._renewing = threading.Lock()

    @property
    def is_cut_off(self) -> bool:
        """Whether the last read found the database out of reach."""
        return self._retry_at is not None

    def get(self, key: Hashable, load: Callable[[Session], Value]) -> tuple[Value, bool]:
        """The value, and whether it is stale."""
        now, entry = time.monotonic(), self._entries.get(key)
        if entry is not None and now - entry.read_at < self._trust_seconds:
            return entry.value, False
        if entry is None or now - entry.read_at >= self._stale_seconds:
            return self._read(key, load), False
        with suppress(OperationalError):
            if (retry_at := self._retry_at) is None:
                return self._renew(key, load, now), False
            if now >= retry_at and self._retrying.acquire(blocking=False):
                try:
                    return self._read(key, load), False
                finally:
                    self._retrying.release()
        return entry.value, True

    def _renew(self, key: Hashable, load: Callable[[Session], Value], asked_at: float) -> Value:
        """Requests that meet an old value together share one read, unless that is slow."""
        has_turn = self._renewing.acquire(timeout=_SHARING_SECONDS)
        try:
            entry = self._entries.get(key)
            if entry is not None and asked_at - entry.read_at < self._trust_seconds:
                return cast(Value, entry.value)
            return self._read(key, load)
        finally:
            if has_turn:
                self._renewing.release()

    def refresh(self) -> None:
        """Reads older values again. Otherwise an idle worker's would be too old to serve in an outage."""
        for key, entry in self._entries.copy().items():
            if time.monotonic() - entry.read_at >= REFRESH_SECONDS:
                with suppress(Problem):
                    self._read(key, entry.load)

    def _read(self, key: Hashable, load: Callable[[Session], Value]) -> Value:
        started = time.monotonic()
        try:
            with self._database.read() as session:
                value = load(session)
        except OperationalError:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            raise
        except Problem:  # such as a name that is gone
            with self._lock:
                self._entries.pop(key, None)
            raise
        self._retry_at = None
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = _Entry(started, value, load)
            if len(self._entries) > _MOST_ENTRIES:
                del self._entries[next(iter(self._entries))]
        return value
