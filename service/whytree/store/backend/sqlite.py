"""What SQLite needs in order to behave as the rest of the service expects."""

import os
import secrets
import sqlite3
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import OperationalError

from whytree.problems import Unavailable
from whytree.store.backend import wiping

_FIRST_WITH_RETURNING = (3, 35)
# The log is otherwise reused but never shrunk, so it would stay as large as the largest dataset.
_KEPT_LOG_BYTES = 32 * 2**20
DATABASE_FILE = "whytree.db"
QUEUE_FILE = "queue.db"
# Of a file's mode, the rights of its group and of everyone else.
OTHERS_RIGHTS = 0o077


def url_in(home: Path) -> str:
    """Makes the folder if it is missing."""
    if sqlite3.sqlite_version_info < _FIRST_WITH_RETURNING:
        detail = (
            f"This Python has SQLite {sqlite3.sqlite_version}, and Whytree needs 3.35 or later. "
            "Use another Python, or set WHYTREE_DATABASE_URL."
        )
        raise Unavailable("database_unavailable", detail)
    prepare_home(home)
    return f"sqlite:///{quote(str(home.resolve()))}/{DATABASE_FILE}"


def prepare_home(home: Path) -> None:
    """Makes the folder and the database's file if they are missing, and takes others' rights to them away.

    A folder that also serves something else, such as /tmp or a project's folder, keeps its mode.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (home / DATABASE_FILE).touch(mode=0o600, exist_ok=False)  # SQLite gives its log the same mode
    entries = sorted(home.iterdir())
    ours = [entry for entry in entries if entry.name.startswith((DATABASE_FILE, QUEUE_FILE))]
    for file in ours:
        _keep_to_owner(file)
    folder = home.stat()
    if ours == entries and folder.st_uid == os.geteuid() and not folder.st_mode & stat.S_ISVTX:
        _keep_to_owner(home)


def _keep_to_owner(path: Path) -> None:
    # SQLite's log comes and goes, and only its owner may change a file's mode.
    with suppress(FileNotFoundError, PermissionError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & OTHERS_RIGHTS:
            path.chmod(mode & ~OTHERS_RIGHTS)


def configure(connection: sqlite3.Connection, _record: object, *, patience_seconds: int) -> None:
    connection.isolation_level = None  # `begin` starts transactions, not the driver
    connection.execute(f"PRAGMA busy_timeout = {patience_seconds * 1000}")
    connection.execute("PRAGMA page_size = 16384")  # for a new file: tables and models are large values
    _use_write_ahead_log(connection, deadline=time.monotonic() + patience_seconds)
    connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    # For every write: a row that was updated earlier must not have left its former self behind.
    connection.execute("PRAGMA secure_delete = ON")


def begin(connection: Connection) -> None:
    # A transaction that reads and only then asks for the write lock fails at once instead of waiting.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


@contextmanager
def marking_for_wipe(connection: Connection) -> Iterator[None]:
    """If the block changes a row, its transaction also commits the mark that `wipe` looks for."""
    n_changes = select(func.total_changes())
    n_before = connection.scalar(n_changes)
    yield
    if connection.scalar(n_changes) != n_before:
        connection.exec_driver_sql(_new_mark())


def wipe(engine: Engine, *, patience_seconds: int) -> None:
    """Clears the files of what marked transactions have deleted. Call it outside a transaction."""
    with engine.connect() as connection:
        if not connection.exec_driver_sql("PRAGMA user_version").scalar():
            return
    command = [sys.executable, "-I", wiping.__file__, str(engine.url.database), str(patience_seconds)]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode:
        reason = f"what was deleted is not yet wiped from the files: {ended.stderr.strip()}"
        raise OperationalError(None, None, sqlite3.OperationalError(reason))


def rewrite(engine: Engine) -> None:
    """Builds the file anew from its rows, which leaves out whatever was deleted without `secure_delete`."""
    with closing(engine.raw_connection()) as connection:  # VACUUM cannot run in a transaction
        for statement in ("VACUUM", _new_mark()):
            try:
                connection.cursor().execute(statement)
            except sqlite3.OperationalError as error:
                raise OperationalError(statement, None, error) from error


def _new_mark() -> str:
    return f"PRAGMA user_version = {1 + secrets.randbelow(2**31 - 1)}"


def _use_write_ahead_log(connection: sqlite3.Connection, *, deadline: float) -> None:
    # Of two processes that switch a new file at once, one is refused without regard to the busy timeout.
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
