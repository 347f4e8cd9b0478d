"""What PostgreSQL needs in order to behave as the rest of the service expects."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping
from sqlalchemy import URL, Connection, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from whytree.problems import Invalid, Unavailable

# A server that has vanished is noticed within seconds. The URL's own query overrides these.
_CONNECTION_DEFAULTS = {
    "application_name": "whytree",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
    "tcp_user_timeout": "5000",
}
# And the server notices a vanished machine of ours, which may hold the write lock.
_KEEPALIVES = "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"
# These undo defaults that an operator may have set: a job computes between its reads, and a commit must last.
_OVERRIDES = """
SELECT set_config('idle_in_transaction_session_timeout', '0', {is_local});
SELECT set_config('synchronous_commit', 'on', {is_local}) WHERE current_setting('synchronous_commit') = 'off'
"""
_IS_POOLED = "is_pooled"
_WRITE_LOCK = int.from_bytes(b"whytree")
# The server is a standby, as after a failover, or it has ended a transaction for taking too long.
_OUTAGE_STATES = ("25006", "25P03", "25P04")
# A writer's, a reader's and the spare one.
FEWEST_CONNECTIONS = 3

_has_slot = ContextVar("has_slot", default=False)


def parse_url(text: str) -> URL:
    """No message repeats the URL, which holds a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql") or text.count("@") > 1:
        raise Invalid(
            "invalid_setting",
            "WHYTREE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any "
            "'@' in the user or password written as %40. Leave it unset to use SQLite.",
        )
    return url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query})


def connection_text(url: URL) -> str:
    """The URL as libpq takes it."""
    parts: dict[str, Any] = url.translate_connect_args(username="user", database="dbname")
    return make_conninfo(**{**parts, **url.query})


def is_away(url: URL) -> bool:
    """Whether the server is down or starting. One that answers may still refuse the password."""
    return PGconn.ping(connection_text(url).encode()) in (Ping.NO_RESPONSE, Ping.REJECT)


def is_pooled(connection: psycopg.Connection[Any]) -> bool:
    """Whether a pooler stands before the server, so that each transaction may get another session.

    It names a process of its own making when a client connects, since it has no server's to give.
    """
    found = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
    return found != (connection.info.backend_pid,)


def configure(connection: psycopg.Connection[Any], record: ConnectionPoolEntry) -> None:
    """Behind a pooler nothing is left in a session, where other programs would meet it, and we might not."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise Unavailable(
            "database_unavailable",
            f"The database that WHYTREE_DATABASE_URL names has the encoding {encoding}, which cannot hold "
            "every text. Create one with `createdb --template=template0 --encoding=UTF8`.",
        )
    # psycopg reads only ISO dates. A pooler keeps this one setting for each of its clients.
    connection.execute("SET DateStyle = ISO")
    record.info[_IS_POOLED] = is_pooled(connection)
    if record.info[_IS_POOLED]:
        connection.prepare_threshold = None
    else:
        connection.execute(f"{_KEEPALIVES}; {_OVERRIDES.format(is_local='false')}".encode())
    connection.commit()


def has_pooler(connection: Connection) -> bool:
    return bool(connection.info.get(_IS_POOLED))


def begin_read(connection: Connection) -> None:
    if has_pooler(connection):
        connection.exec_driver_sql(_OVERRIDES.format(is_local="true"))


def recognise_outage(context: ExceptionContext) -> OperationalError | None:
    """psycopg calls these internal errors, but a new connection may well succeed."""
    error = context.original_exception
    if getattr(error, "sqlstate", None) not in _OUTAGE_STATES:
        return None
    context.is_disconnect = True
    return OperationalError(context.statement, None, error, connection_invalidated=True)


def begin_write(connection: Connection, *, in_turn: bool, patience_seconds: int) -> None:
    """Locks last until the transaction ends, or its process has been frozen for as long as others wait."""
    connection.exec_driver_sql(
        (_OVERRIDES.format(is_local="true") + "; ")
        * has_pooler(connection)
        + f"SET LOCAL lock_timeout = '{patience_seconds}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{patience_seconds}s'; "
        + (f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})" if in_turn else "")
    )


class ConnectionLimiter:
    """Shares a process's connections among its threads, so that none waits for another for ever."""

    def __init__(self, n_connections: int, *, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        # One connection is spare for reads inside a transaction, or threads that all need two would deadlock.
        self._transactions = threading.Semaphore(n_connections - 1)
        # Writers hold a connection while they wait for their turn, and must leave some to everyone else.
        self._writers = threading.Semaphore(n_connections // 2)

    @contextmanager
    def take(self, *, waits_for_turn: bool) -> Iterator[None]:
        if _has_slot.get():
            yield
            return
        with (
            self._one_of(self._writers) if waits_for_turn else nullcontext(),
            self._one_of(self._transactions),
        ):
            _has_slot.set(True)
            try:
                yield
            finally:
                _has_slot.set(False)

    @contextmanager
    def _one_of(self, slots: threading.Semaphore) -> Iterator[None]:
        if not slots.acquire(timeout=self._patience_seconds):
            reason = "no connection came free (WHYTREE_DATABASE_CONNECTIONS)"
            raise OperationalError(None, None, TimeoutError(reason))
        try:
            yield
        finally:
            slots.release()
