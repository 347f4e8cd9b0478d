"""Whether the service can do all of its work, and if not, which part is at fault."""

import errno
import shutil
import time

from whytree.jobs.queue import QUEUE_ERRORS
from whytree.operations.core.context import Service
from whytree.problems import Unavailable
from whytree.store.backend.migrate import is_migrated

_LEAST_FREE_BYTES = 2**20
# PostgreSQL's disk cannot be looked at, so a refused write is remembered for this long.
_FULL_SECONDS = 5
_POSTGRESQL_DISK_FULL = "53100"


def check_ready(service: Service) -> None:
    if not is_migrated(service.database):
        detail = "The database's schema is not this release's. Restart `whytree serve` to migrate it."
        raise Unavailable("schema_mismatch", detail)
    if time.monotonic() - service.disk_was_full_at < _FULL_SECONDS or (
        service.database.is_sqlite and shutil.disk_usage(service.settings.home).free < _LEAST_FREE_BYTES
    ):
        raise _full_disk()
    try:
        service.queue.waiting()
    except QUEUE_ERRORS as error:
        detail = "The job queue cannot be read just now. Try again shortly."
        raise Unavailable("queue_unavailable", detail, retry_after=5) from error


def is_disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )


def note_full_disk(service: Service) -> Unavailable:
    """Records that a write found no room, and returns the problem to answer it with."""
    service.disk_was_full_at = time.monotonic()
    return _full_disk()


def _full_disk() -> Unavailable:
    detail = (
        "The disk of the database or of the temporary folder is full, so nothing can be stored. Free some."
    )
    return Unavailable("disk_full", detail, retry_after=30)
