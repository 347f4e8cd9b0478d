"""What every operation works with."""

import time
from collections.abc import Callable
from math import inf
from typing import Any, TypeVar

from sqlalchemy import insert

from whytree.jobs.queue import JobQueue
from whytree.operations.core.recent import Recent
from whytree.settings import Settings
from whytree.store.backend.database import Database
from whytree.store.backend.group_commit import GroupCommit
from whytree.store.decisions import Decision

Part = TypeVar("Part")


class Service:
    # How long a web worker may trust what it read about versions and aliases, counted from before the read.
    CACHE_SECONDS = 0.1

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.queue = JobQueue(settings, self.database)
        self.recent = Recent(
            self.database, trust_seconds=self.CACHE_SECONDS, stale_seconds=settings.stale_seconds
        )
        self._parts: dict[Callable[[Service], object], Any] = {}
        self.decisions = GroupCommit(self.database, insert(Decision))
        self.disk_was_full_at = -inf
        # The web server replaces this: calls that wait answer early when it stops or runs short of threads.
        self.needs_thread_back: Callable[[], bool] = lambda: False

    def part(self, make: Callable[["Service"], Part]) -> Part:
        """The one of its kind that this service has, such as a subject's cache. It is made on first use."""
        part: Part = self._parts.get(make) or self._parts.setdefault(make, make(self))
        return part

    def settle(self) -> None:
        """Wait until every web worker knows of what has been committed. Call it outside a transaction."""
        time.sleep(self.CACHE_SECONDS)
