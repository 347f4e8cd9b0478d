"""The queue that wakes workers. It carries job ids only, so a lost or doubled message does no harm."""

from functools import cached_property
from typing import Any

import orjson
from huey import SqliteHuey

from whytree.settings import Settings


class JobQueue:
    """Connects on first use, so one made before a fork is safe to use after it."""

    def __init__(self, settings: Settings) -> None:
        self._path = settings.home.resolve() / "queue.db"

    @cached_property
    def _storage(self) -> Any:
        # No fsync: the sweep resends whatever a power cut loses.
        return SqliteHuey("whytree", filename=str(self._path), fsync=False).storage

    def send(self, job_id: str) -> None:
        self._storage.enqueue(orjson.dumps(job_id))

    def receive(self) -> str | None:
        message = self._storage.dequeue()
        return None if message is None else str(orjson.loads(message))

    def waiting(self) -> set[str]:
        return {orjson.loads(message) for message in self._storage.enqueued_items()}
