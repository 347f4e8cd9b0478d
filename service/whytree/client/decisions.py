"""Recorded decisions, and how they turned out."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack

from whytree.client.connection import Connection, Routes, path
from whytree.client.jobs import Jobs
from whytree.client.options import (
    AnswerFilters,
    DecisionFilters,
    Document,
    OutcomeOptions,
    Period,
    Ref,
    given,
)
from whytree.client.tables import File, Table, as_file, plain


class Decisions(Routes):
    def __init__(self, connection: Connection, jobs: Jobs) -> None:
        super().__init__(connection)
        self._jobs = jobs

    def list(
        self,
        *,
        model: str | None = None,
        reference: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        **filters: Unpack[AnswerFilters],
    ) -> Iterator[Document]:
        query = _query({"reference": reference, "since": since, "until": until, **filters})
        return self._connection.pages("/decisions", model=model, **query)

    def save(self, model: str, file: File, **filters: Unpack[DecisionFilters]) -> None:
        """Write them to a CSV file."""
        query = {"model": model, "format": "csv", **_query(filters)}
        self._connection.send("GET", "/decisions", query=query, into=Path(file))

    def get(self, decision_id: str) -> Document:
        return self._connection.get(path("decisions", decision_id))

    def replay(self, decision_id: str) -> Document:
        return self._connection.call("POST", path("decisions", decision_id, "replay"))

    def erase(self, decision_id: str) -> None:
        self._connection.send("DELETE", path("decisions", decision_id))

    def add_outcomes(self, model: str, table: Table, **options: Unpack[OutcomeOptions]) -> Document:
        """The table has `reference` or `decision_id`, and `actual` or the target."""
        with as_file(table) as (file, reading):
            query = {"model": model, **reading, **_query(options)}
            return self._connection.call("POST", "/outcomes", file=file, query=query)

    def to_dataset(
        self,
        model: str,
        name: str | None = None,
        *,
        version: Ref | None = None,
        time_column: str | None = None,
        **period: Unpack[Period],
    ) -> Document:
        """Store their inputs and outcomes as a dataset."""
        fields = given(model=model, name=name, version=version, time_column=time_column, **period)
        return self._jobs.run("decisions/dataset", fields)


def _query(fields: Mapping[str, Any]) -> Document:
    return {name: value if isinstance(value, Sequence) else plain(value) for name, value in fields.items()}
