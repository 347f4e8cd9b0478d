"""The queue that wakes workers. It carries job ids only, so a lost or doubled message does no harm."""

import sqlite3
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import orjson
import psycopg
from huey import PostgresHuey, SqliteHuey

from whytree.settings import Settings
from whytree.store.backend import postgres
from whytree.store.backend.database import Database
from whytree.store.backend.sqlite import QUEUE_FILE

# Huey talks to the drivers itself, so SQLAlchemy does not wrap these.
QUEUE_ERRORS = (sqlite3.DatabaseError, psycopg.DatabaseError)

_POLL_SECONDS, _POOLED_POLL_SECONDS = 0.01, 0.03
_LISTEN_SECONDS = 0.25
# Polling at full rate takes 3% of a core, so a worker that has had no job for a while polls less often.
_QUIET_SECONDS, _QUIET_POLL_SECONDS = 10, 0.06


class JobQueue:
    """Connects on first use, so one made before a fork is safe to use after it."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._path = settings.home.resolve() / QUEUE_FILE
        self._database = database
        self._poll_seconds = _POLL_SECONDS
        self._quiet_from = 0.0

    @cached_property
    def _storage(self) -> Any:
        # Huey makes its tables here, which two processes cannot do at once.
        with self._database.write() as session:
            if self._database.is_sqlite:
                storage = SqliteHuey("whytree", filename=str(self._path)).storage
                # A power cut may lose messages, which the sweep resends. Under Huey's `fsync=False` it
                # could damage the file.
                storage.sql("PRAGMA synchronous = NORMAL")
                return storage
            dsn = postgres.connection_text(self._database.engine.url)
            if postgres.has_pooler(session.connection()):
                # LISTEN and prepared statements belong to a session, which a pooler does not keep for us.
                self._poll_seconds = _POOLED_POLL_SECONDS
                return PostgresHuey("whytree", dsn=dsn, blocking=False, prepare_threshold=None).storage
            return PostgresHuey("whytree", dsn=dsn, read_timeout=_LISTEN_SECONDS).storage

    def send(self, job_id: str) -> None:
        """Call it outside a transaction."""
        _reconnecting(self._storage.enqueue, orjson.dumps(job_id))

    def receive(self) -> str | None:
        """The next id, or None after a short wait for one."""
        if (message := self._storage.dequeue()) is not None:
            self._quiet_from = time.monotonic() + _QUIET_SECONDS
            return str(orjson.loads(message))
        time.sleep(self._poll_seconds if time.monotonic() < self._quiet_from else _QUIET_POLL_SECONDS)
        return None

    def waiting(self) -> set[str]:
        return {orjson.loads(message) for message in _reconnecting(self._storage.enqueued_items)}


def _reconnecting(call: Callable[..., Any], *arguments: object) -> Any:
    """Huey replaces a connection that the server has dropped only after a call has failed on it."""
    try:
        return call(*arguments)
    except psycopg.OperationalError:
        return call(*arguments)
