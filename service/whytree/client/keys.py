"""Keys, which need the role `admin`."""

from collections.abc import Iterator
from typing import Literal

from whytree.client.connection import Routes, path
from whytree.client.options import Document


class Keys(Routes):
    def create(self, name: str, role: Literal["predict", "train", "audit", "admin"]) -> Document:
        return self._connection.call("POST", "/keys", {"name": name, "role": role})

    def list(self) -> Iterator[Document]:
        return self._connection.pages("/keys")

    def revoke(self, name: str) -> None:
        self._connection.send("DELETE", path("keys", name))
