"""Recorded decisions and keys, which need the role `admin`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from whytree.client.connection import Routes, path
from whytree.client.options import Document
from whytree.client.tables import plain


class Decisions(Routes):
    def list(
        self,
        *,
        model: str | None = None,
        reference: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> Iterator[Document]:
        return self._connection.pages(
            "/decisions", model=model, reference=reference, since=plain(since), until=plain(until)
        )

    def get(self, decision_id: str) -> Document:
        return self._connection.get(path("decisions", decision_id))

    def replay(self, decision_id: str) -> Document:
        return self._connection.call("POST", path("decisions", decision_id, "replay"))

    def erase(self, decision_id: str) -> None:
        self._connection.send("DELETE", path("decisions", decision_id))


class Keys(Routes):
    def create(self, name: str, role: Literal["predict", "train", "admin"]) -> Document:
        return self._connection.call("POST", "/keys", {"name": name, "role": role})

    def list(self) -> Iterator[Document]:
        return self._connection.pages("/keys")

    def revoke(self, name: str) -> None:
        self._connection.send("DELETE", path("keys", name))
