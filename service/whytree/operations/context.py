"""What every operation works with."""

import time
from collections.abc import Callable

from whytree.jobs.queue import JobQueue
from whytree.operations.catalog import Catalog
from whytree.operations.recent import Recent
from whytree.settings import Settings
from whytree.store.database import Database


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
        self.catalog = Catalog(self.database, self.recent)
        # The web server replaces this, so that calls which wait can answer before it stops.
        self.is_stopping: Callable[[], bool] = lambda: False

    def settle(self) -> None:
        """Wait until every web worker knows of what has been committed. Call it outside a transaction."""
        time.sleep(self.CACHE_SECONDS)
