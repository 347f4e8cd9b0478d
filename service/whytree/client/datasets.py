"""Stored tables."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Unpack

from whytree.client.connection import Routes, path
from whytree.client.options import Document, ReadOptions, given
from whytree.client.tables import File, Table, as_file


class Datasets(Routes):
    """`dataset` is an id or a name."""

    def add(self, table: Table, name: str | None = None, **options: Unpack[ReadOptions]) -> Document:
        with as_file(table) as (file, reading):
            return self._connection.call(
                "POST", "/datasets", file=file, query={"name": name, **reading, **options}
            )

    def list(self) -> Iterator[Document]:
        return self._connection.pages("/datasets")

    def get(self, dataset: str) -> Document:
        return self._connection.get(path("datasets", dataset))

    def delete(self, dataset: str) -> None:
        self._connection.send("DELETE", path("datasets", dataset))

    def rows(self, dataset: str) -> Iterator[Document]:
        """The rows as the service understood them."""
        return self._connection.pages(path("datasets", dataset, "rows"))

    def save(self, dataset: str, file: File) -> None:
        """Write those rows to a CSV file."""
        self._connection.send(
            "GET", path("datasets", dataset, "rows"), query={"format": "csv"}, into=Path(file)
        )

    def retype(
        self,
        dataset: str,
        types: Mapping[str, str],
        name: str | None = None,
        *,
        decimal: str | None = None,
        date_order: str | None = None,
        last_year: int | None = None,
    ) -> Document:
        """A new dataset, in which these columns are read again as these types."""
        fields = given(
            types=dict(types), name=name, decimal=decimal, date_order=date_order, last_year=last_year
        )
        return self._connection.call("POST", path("datasets", dataset, "retype"), fields)

    def split(
        self,
        dataset: str,
        fractions: Mapping[str, float] | None = None,
        *,
        until: Mapping[str, date | str | float | None] | None = None,
        stratify: str | None = None,
        order_by: str | None = None,
        group: str | None = None,
        seed: int = 0,
        name: str | None = None,
    ) -> dict[str, Document]:
        """The new datasets, by the names in `fractions`, whose order is kept.

        Or `until` has each part's last date or number in `order_by`, and None for one that takes the rest.
        """
        parts = [given(name=label, until=end) for label, end in (until or {}).items()]
        parts += [{"name": label, "fraction": share} for label, share in (fractions or {}).items()]
        fields = given(parts=parts, stratify=stratify, order_by=order_by, group=group, seed=seed, name=name)
        return dict(self._connection.call("POST", path("datasets", dataset, "split"), fields)["datasets"])

    def append(
        self, datasets: Sequence[str], name: str | None = None, *, shared_only: bool = False
    ) -> Document:
        """A new dataset with the rows of them all. `shared_only` leaves out the columns that some lack."""
        fields = given(datasets=list(datasets), name=name, shared_only=shared_only)
        return self._connection.call("POST", "/datasets/append", fields)

    def gains(self, dataset: str, target: str, *, where: Sequence[str] = ()) -> Document:
        return self._connection.get(path("datasets", dataset, "gains"), target=target, where=where)

    def contingency(self, dataset: str, *columns: str) -> Document:
        return self._connection.get(path("datasets", dataset, "contingency"), column=columns)
