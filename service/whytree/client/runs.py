"""Recorded scoring runs."""

from collections.abc import Iterator
from datetime import datetime

from whytree.client.connection import Routes, path
from whytree.client.options import Document
from whytree.client.tables import plain


class Runs(Routes):
    def list(
        self,
        *,
        model: str | None = None,
        version: int | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> Iterator[Document]:
        return self._connection.pages(
            "/runs", model=model, version=version, since=plain(since), until=plain(until)
        )

    def get(self, run_id: str) -> Document:
        return self._connection.get(path("runs", run_id))

    def decisions(self, run_id: str) -> Iterator[Document]:
        """The run's rows, the last first."""
        return self._connection.pages("/decisions", run=run_id)

    def erase(self, run_id: str) -> None:
        self._connection.send("DELETE", path("runs", run_id))
