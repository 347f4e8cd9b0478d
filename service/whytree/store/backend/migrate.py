"""Bringing a database up to this release's schema."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from whytree.problems import Unavailable
from whytree.store.backend import sqlite
from whytree.store.backend.database import Database

# The files of a database with this schema may still hold what was deleted from it.
_LAST_WITHOUT_WIPING = "0001"


def migrate(database: Database) -> None:
    """Any number of processes may call this at once: the write lock lets one in at a time."""
    if database.is_sqlite and _revision_of(database) == _LAST_WITHOUT_WIPING:
        sqlite.rewrite(database.engine)  # first, so that a crash cannot leave it undone
        database.finish_erasing()
    with database.write() as session:
        found = MigrationContext.configure(session.connection()).get_current_revision()
        if found is not None and found not in _revisions():
            raise Unavailable(
                "database_too_new",
                f"The database was written by a newer release of Whytree: its schema is '{found}', and this "
                f"release knows them up to '{_revisions()[0]}'. Upgrade Whytree, or restore an older backup.",
            )
        config = _config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def is_migrated(database: Database) -> bool:
    return _revision_of(database) == _revisions()[0]


def _revision_of(database: Database) -> str | None:
    with database.read() as session:
        return MigrationContext.configure(session.connection()).get_current_revision()


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "whytree:migrations")
    return config
