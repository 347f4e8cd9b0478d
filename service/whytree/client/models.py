"""Models, their versions and their aliases."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Unpack

from whytree.client.connection import Routes, path
from whytree.client.options import AliasOptions, Document, ModelChanges, Ref
from whytree.client.tables import File, plain
from whytree.client.version import Version


class Models(Routes):
    """A `version` is a number, `latest` or an alias."""

    def list(self) -> Iterator[Document]:
        return self._connection.pages("/models")

    def get(self, model: str) -> Document:
        return self._connection.get(path("models", model))

    def change(self, model: str, **changes: Unpack[ModelChanges]) -> Document:
        return self._connection.call("PATCH", path("models", model), changes)

    def delete(self, model: str) -> None:
        self._connection.send("DELETE", path("models", model))

    def history(self, model: str) -> Iterator[Document]:
        return self._connection.pages(path("models", model, "history"))

    def monitoring(self, model: str, version: Ref | None = None) -> Iterator[Document]:
        """The results that are kept, newest first."""
        return self._connection.pages(path("models", model, "monitoring"), version=version)

    def versions(self, model: str) -> Iterator[Version]:
        documents = self._connection.pages(path("models", model, "versions"))
        return (Version(self._connection, document) for document in documents)

    def version(self, model: str, version: Ref | None = None) -> Version:
        """By default the one that predictions use: `production`, or else the latest."""
        if version is None:
            version = self.get(model)["aliases"].get("production", "latest")
        return Version(self._connection, self._connection.get(path("models", model, "versions", version)))

    def delete_version(self, model: str, version: Ref) -> None:
        self._connection.send("DELETE", path("models", model, "versions", version))

    def import_version(self, model: str, exported: bytes | File) -> Version:
        """Add a version from what `Version.export("json")` gave."""
        content = exported if isinstance(exported, bytes) else Path(exported).read_bytes()
        document = self._connection.call("POST", path("models", model, "import"), content=content)
        return Version(self._connection, document)

    def diff(
        self, model: str, old: Ref, new: Ref, *, dataset: str | None = None, limit: int | None = None
    ) -> Document:
        query = {"from": old, "to": new, "dataset": dataset, "limit": limit}
        return self._connection.get(path("models", model, "diff"), **query)

    def promote(
        self, model: str, version: Ref, alias: str = "production", **options: Unpack[AliasOptions]
    ) -> Document:
        """Point an alias at a version."""
        return self._connection.call(
            "PUT", path("models", model, "aliases", alias), {"version": version, **options}
        )

    def alias(self, model: str, alias: str = "production", *, at: datetime | str | None = None) -> Document:
        return self._connection.get(path("models", model, "aliases", alias), at=plain(at))

    def delete_alias(self, model: str, alias: str) -> None:
        self._connection.send("DELETE", path("models", model, "aliases", alias))
