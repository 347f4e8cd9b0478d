"""What PostgreSQL needs in order to behave as the rest of the service expects."""

from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping
from sqlalchemy import URL, Connection, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, OperationalError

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
# And the server notices a vanished machine of ours, which may hold the write lock. The rest undo defaults
# that an operator may have set: psycopg reads only ISO dates, and a job computes between its reads.
_SERVER_SETTINGS = """
SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
SET DateStyle = ISO; SET idle_in_transaction_session_timeout = 0;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_WRITE_LOCK = int.from_bytes(b"whytree")
# The server is a standby, as after a failover, or it has ended a transaction for taking too long.
_OUTAGE_STATES = ("25006", "25P03", "25P04")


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


def configure(connection: psycopg.Connection[Any], _record: object) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise Unavailable(
            "database_unavailable",
            f"The database that WHYTREE_DATABASE_URL names has the encoding {encoding}, which cannot hold "
            "every text. Create one with `createdb --template=template0 --encoding=UTF8`.",
        )
    connection.execute(_SERVER_SETTINGS)
    connection.commit()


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
        f"SET LOCAL lock_timeout = '{patience_seconds}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{patience_seconds}s'; "
        + (f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})" if in_turn else "")
    )
