"""Connections and transactions.

On SQLite and PostgreSQL alike, a read sees one moment of the database throughout, and writers take turns.
So an operation may check and then write, with no thought for what others do in between.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import partial

import orjson
from sqlalchemy import create_engine, event, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from whytree.problems import Problem
from whytree.settings import Settings
from whytree.store.backend import postgres, sqlite
from whytree.store.base import utc_now

BUSY_SECONDS = 60
_IDLE_CONNECTIONS = 5


class Database:
    """Rows stay readable after their session ends, except for deferred columns that were not loaded."""

    def __init__(self, settings: Settings) -> None:
        self.is_sqlite = not settings.database_url
        # Each process also has one connection for the job queue.
        n_connections = max(
            settings.database_connections // settings.workers - 1, postgres.FEWEST_CONNECTIONS
        )
        self._limiter = postgres.ConnectionLimiter(n_connections, patience_seconds=BUSY_SECONDS)
        self.engine = create_engine(
            sqlite.url_in(settings.home) if self.is_sqlite else postgres.parse_url(settings.database_url),
            json_serializer=_json_text,
            json_deserializer=orjson.loads,
            pool_size=min(n_connections, _IDLE_CONNECTIONS),
            max_overflow=-1 if self.is_sqlite else max(n_connections - _IDLE_CONNECTIONS, 0),
            pool_timeout=BUSY_SECONDS,
            # Errors are logged, and parameters hold people's data.
            hide_parameters=True,
            # A connection from before a restart of the server is replaced instead of failing a request.
            pool_pre_ping=not self.is_sqlite,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", partial(sqlite.configure, patience_seconds=BUSY_SECONDS))
            event.listen(self.engine, "begin", sqlite.begin)
            self._reader = self.engine
            self._writer = self.engine.execution_options(writes=True)
        else:
            event.listen(self.engine, "connect", postgres.configure)
            event.listen(self.engine, "handle_error", postgres.recognise_outage, retval=True)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
            # A writer's snapshot would date from before its wait for the lock.
            self._writer = self.engine.execution_options(isolation_level="READ COMMITTED")

    @contextmanager
    def read(self) -> Iterator[Session]:
        """SQLite's log grows, and PostgreSQL cannot vacuum, until it ends: never wait for a client in it."""
        with self._slot(waits_for_turn=False), Session(self._reader) as session:
            if not self.is_sqlite:
                postgres.begin_read(session.connection())
            yield session

    @contextmanager
    def write(self, *, in_turn: bool = True) -> Iterator[Session]:
        """Commits at the end, unless an error passes. Other writers wait meanwhile: be brief.

        A write that rests on nothing it has read, such as one conditional UPDATE, need not be `in_turn`.
        PostgreSQL then lets it pass the others.
        """
        with (
            self._slot(waits_for_turn=in_turn),
            Session(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            connection = session.connection()
            if not self.is_sqlite:
                postgres.begin_write(connection, in_turn=in_turn, patience_seconds=BUSY_SECONDS)
            yield session

    def _slot(self, *, waits_for_turn: bool) -> AbstractContextManager[None]:
        """SQLite has no limit on connections."""
        return nullcontext() if self.is_sqlite else self._limiter.take(waits_for_turn=waits_for_turn)

    @contextmanager
    def erasing(self) -> Iterator[Session]:
        """Like `write`, and afterwards what it deleted or overwrote is in none of SQLite's files.

        It waits for reads that are under way, so never call it inside one. If they outlast `BUSY_SECONDS`,
        it raises OperationalError although the change is committed, and `finish_erasing` does the rest.
        PostgreSQL's files are out of our reach.
        """
        try:
            with (
                self.write() as session,
                sqlite.marking_for_wipe(session.connection()) if self.is_sqlite else nullcontext(),
            ):
                yield session
                session.flush()
        except Problem:
            self.finish_erasing()  # a repeated deletion finds nothing, and its "not found" must be true too
            raise
        self.finish_erasing()

    def finish_erasing(self) -> None:
        """Wipes what any process has erased and not yet wiped. Costs one query if there is nothing."""
        if self.is_sqlite:
            sqlite.wipe(self.engine, patience_seconds=BUSY_SECONDS)

    def is_away(self) -> bool:
        """Whether the database's server is down or still starting."""
        return not self.is_sqlite and postgres.is_away(self.engine.url)

    def lost_connection(self, error: OperationalError) -> bool:
        """Whether the server was out of reach, rather than refusing a statement."""
        # The states that begin with 08 are of the connection. A pooler gives one when it has no server.
        state = getattr(error.orig, "sqlstate", None) or "08"
        return not self.is_sqlite and (error.connection_invalidated or state.startswith("08"))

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
