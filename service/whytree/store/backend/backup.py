"""A copy of the database at one moment. Nothing is migrated, so it can be taken before an upgrade."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile

import psycopg

from whytree.problems import Conflict, NotFound, Unavailable
from whytree.settings import Settings
from whytree.store.backend import postgres, sqlite


def back_up(settings: Settings, target: Path) -> None:
    """The file appears once it is whole, and only its owner can read it."""
    if target.exists():
        raise Conflict("file_exists", f"'{target}' exists already. Choose another name.")
    try:
        with NamedTemporaryFile(
            dir=target.parent, prefix=f"{target.name}.", suffix=".part", delete=False
        ) as file:
            partial = Path(file.name)
        try:
            if settings.database_url:
                _dump(settings.database_url, partial)
            else:
                _copy(settings.home / sqlite.DATABASE_FILE, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, sqlite3.Error, psycopg.Error) as error:
        raise Unavailable("backup_failed", f"No backup was written: {error}") from error


def _copy(database: Path, target: Path) -> None:
    if not database.exists():
        detail = (
            f"There is no database in '{database.parent.resolve()}'. Set WHYTREE_HOME or "
            "WHYTREE_DATABASE_URL."
        )
        raise NotFound("database_not_found", detail)
    with closing(sqlite3.connect(database, timeout=60)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


def _dump(database_url: str, target: Path) -> None:
    if shutil.which("pg_dump") is None:
        detail = (
            "A backup of PostgreSQL takes its program pg_dump. Install that, or run it where the database is."
        )
        raise Unavailable("backup_failed", detail)
    url = postgres.parse_url(database_url)
    with psycopg.connect(postgres.connection_text(url)) as connection:
        if postgres.is_pooled(connection):
            detail = (
                "pg_dump changes its session's settings, which a pooler would hand on to other programs. "
                "For a backup, set WHYTREE_DATABASE_URL to the server itself."
            )
            raise Unavailable("backup_failed", detail)
    # Anyone on the machine can read a command's arguments, so the password is not among them.
    password = url.password or url.query.get("password")
    address = postgres.connection_text(url._replace(password=None).difference_update_query(["password"]))
    dumped = subprocess.run(
        ["pg_dump", "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"],
        env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if dumped.returncode:
        raise Unavailable("backup_failed", f"No backup was written: {dumped.stderr.strip()}")
