"""Connections and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import orjson
from sqlalchemy import Connection, create_engine, event, func, select
from sqlalchemy.orm import Session

from whytree.store.base import utc_now

BUSY_SECONDS = 60


class Database:
    """Rows stay readable after their session ends, except for deferred columns that were not loaded."""

    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            url,
            json_serializer=_json_text,
            json_deserializer=orjson.loads,
            # A request thread must never queue for a connection behind writers who wait for the lock.
            max_overflow=-1,
            # Errors are logged, and parameters hold people's data.
            hide_parameters=True,
        )
        if self.engine.dialect.name == "sqlite":
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits at the end, unless an error passes. SQLite has one writer at a time: be brief."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def disconnect(self) -> None:
        """Close the idle connections, as a process must before it forks. The next use reconnects."""
        self.engine.dispose()


def database_time(session: Session) -> datetime:
    """The clock that every machine using this database agrees on."""
    if session.get_bind().dialect.name == "sqlite":
        return utc_now()
    moment: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return moment


def _json_text(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # _begin_sqlite starts transactions, not the driver
    connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then asks for the write lock fails at once instead of waiting.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
