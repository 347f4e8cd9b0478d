"""Models, their versions and their aliases."""

from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Unpack

from whytree.client.connection import Routes, path
from whytree.client.fitted import Fitted, file_of
from whytree.client.options import AliasOptions, Document, ImportOptions, ModelChanges, Ref
from whytree.client.tables import File, is_file, plain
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

    def import_version(
        self, model: str, exported: bytes | File | Fitted, **options: Unpack[ImportOptions]
    ) -> Version:
        """Add a version from a file or its bytes, or from a fitted model.

        That may be of Whytree, LightGBM, XGBoost or scikit-learn.
        """
        known: Document = {}
        if isinstance(exported, bytes):
            content = exported
        elif is_file(exported):
            content = Path(exported).expanduser().read_bytes()
        else:
            content, known = file_of(exported)
        address, fields = path("models", model, "import"), known | options
        return Version(
            self._connection, self._connection.call("POST", address, fields, file=BytesIO(content))
        )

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
