"""The client's front: making versions, evaluating them and predicting."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from whytree.client.connection import Connection, path
from whytree.client.datasets import Datasets
from whytree.client.decisions import Decisions
from whytree.client.errors import WhytreeError
from whytree.client.jobs import Jobs
from whytree.client.keys import Keys
from whytree.client.models import Models
from whytree.client.options import (
    AnswerOptions,
    CompareOptions,
    DistillOptions,
    Document,
    MonitorOptions,
    PolicyOptions,
    PredictOptions,
    PruneOptions,
    ReadOptions,
    Ref,
    TrainOptions,
    given,
)
from whytree.client.runs import Runs
from whytree.client.tables import File, Row, Table, as_file, is_file, rows_of
from whytree.client.version import Version

DEFAULT_URL = "http://127.0.0.1:8000"

_Answer = TypeVar("_Answer")
_ARROW = "application/vnd.apache.arrow.stream"


class Client:
    """A Whytree service. `url` and `key` default to WHYTREE_URL and WHYTREE_KEY.

    A `table` is a path, a list of dicts, or a pandas or Polars frame. A `dataset` is the id or name of a
    stored one. Other keywords are the fields of the route, and answers are the service's own documents.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 5,
        progress: bool | None = None,
    ) -> None:
        url = url or os.environ.get("WHYTREE_URL") or DEFAULT_URL
        key = os.environ.get("WHYTREE_KEY", "") if key is None else key
        self._connection = Connection(url.strip(), key.strip(), timeout, retries)
        self.datasets = Datasets(self._connection)
        self.models = Models(self._connection)
        self.jobs = Jobs(self._connection, progress)
        self.decisions = Decisions(self._connection, self.jobs)
        self.runs = Runs(self._connection)
        self.keys = Keys(self._connection)

    def __repr__(self) -> str:
        return f"<Client of {self._connection.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def ready(self) -> Document:
        return self._connection.get("/ready")

    def algorithms(self) -> Document:
        return self._connection.get("/algorithms")

    def train(
        self,
        model: str,
        table: Table | None = None,
        *,
        dataset: str | None = None,
        **options: Unpack[TrainOptions],
    ) -> Version:
        fields = given(model=model, dataset=dataset) | options
        if table is None:
            return Version(self._connection, self.jobs.run("train", fields))
        for name in ("validation", "weight", "group"):  # text in a form cannot be null
            if fields.get(name, "") is None:
                if "like" in fields:
                    raise WhytreeError(f"To use `like` with {name}=None, store the table and give `dataset`.")
                del fields[name]
        with as_file(table) as (file, reading):
            return Version(self._connection, self.jobs.run("train", reading | fields, file))

    def compare(
        self,
        table: Table | None = None,
        *,
        dataset: str | None = None,
        target: str,
        candidates: Iterable[str | Mapping[str, Any]] | None = None,
        **options: Unpack[CompareOptions],
    ) -> Document:
        """Rank learners on the same folds. A `table` is stored as a dataset first.

        A candidate is an algorithm's name, or `{"algorithm": name, "params": {...}}`.
        """
        _check_source(table, dataset)
        fields: Document = {"target": target, **options}
        if candidates is not None:
            listed = [candidates] if isinstance(candidates, str) else candidates
            fields["candidates"] = [{"algorithm": each} if isinstance(each, str) else each for each in listed]
        reading = {name: fields.pop(name) for name in ReadOptions.__annotations__ if name in fields}
        if table is not None:
            dataset = self.datasets.add(table, **reading)["id"]
        elif reading:
            raise WhytreeError(
                f"A stored dataset has been read already. Upload it again with '{min(reading)}'."
            )
        return self.jobs.run("compare", fields | {"dataset": dataset})

    def prune(self, model: str, *, version: Ref = "latest", **options: Unpack[PruneOptions]) -> Version:
        fields = {"model": model, "version": version, **options}
        return Version(self._connection, self.jobs.run("prune", fields))

    def distill(
        self, model: str, *, into: str, version: Ref = "latest", **options: Unpack[DistillOptions]
    ) -> Version:
        """One tree or scorecard that imitates an ensemble, as a version of the model `into`."""
        fields = {"model": model, "version": version, "into": into, **options}
        return Version(self._connection, self.jobs.run("distill", fields))

    def edit(
        self,
        model: str,
        edits: Iterable[Mapping[str, Any]],
        *,
        version: Ref = "latest",
        description: str | None = None,
    ) -> Version:
        """A child of a tree. An edit is such as `{"op": "move", "node": 3, "threshold": 40}`."""
        fields = given(model=model, version=version, edits=list(edits), description=description)
        return Version(self._connection, self.jobs.run("edit", fields))

    def policy(self, model: str, *, version: Ref = "latest", **options: Unpack[PolicyOptions]) -> Version:
        """A child with the same model, whose answers have an `action`."""
        fields = {"model": model, "version": version, **options}
        return Version(self._connection, self.jobs.run("policy", fields))

    def preview_policy(
        self,
        model: str,
        *,
        version: Ref = "latest",
        dataset: str | None = None,
        **options: Unpack[PolicyOptions],
    ) -> Document:
        """How many rows each action would get. Nothing is stored."""
        fields = given(model=model, version=version, dataset=dataset) | options
        return self._connection.call("POST", "/policy/preview", fields)

    def evaluate(
        self,
        model: str,
        table: Table | None = None,
        *,
        dataset: str | None = None,
        version: Ref = "latest",
        by: str | None = None,
    ) -> Document:
        """A `table` is stored as a dataset first. `by` is a column whose groups to compare."""
        _check_source(table, dataset)
        return self._run_on("evaluate", table, given(model=model, version=version, dataset=dataset, by=by))

    def monitor(
        self,
        model: str,
        table: Table | None = None,
        *,
        dataset: str | None = None,
        **options: Unpack[MonitorOptions],
    ) -> Document:
        """Compare recorded decisions, or else these rows, with training. A `table` is stored first."""
        if table is not None:
            _check_source(table, dataset)
        return self._run_on("monitor", table, given(model=model, dataset=dataset, **options))

    def _run_on(self, kind: str, table: Table | None, fields: Document) -> Document:
        if table is not None:
            version = self.models.version(
                fields["model"], fields.get("version")
            )  # a misspelt one stores nothing
            fields = fields | {"version": version.number, "dataset": self.datasets.add(table)["id"]}
        return self.jobs.run(kind, fields)

    def predict(
        self, model: str, table: Row | Table, *, version: Ref | None = None, **options: Unpack[PredictOptions]
    ) -> Document:
        """The answer for one dict or, under `predictions`, those for a table."""
        return self._predict(self._connection.call, table, given(model=model, version=version, **options))

    def predict_csv(
        self, model: str, table: Row | Table, *, version: Ref | None = None, **options: Unpack[PredictOptions]
    ) -> bytes:
        """The table with the answers as further columns."""
        fields = given(model=model, version=version, **options)
        return self._predict(self._connection.send, table, fields, accept="text/csv").content

    def predict_arrow(
        self, model: str, table: Row | Table, *, version: Ref | None = None, **options: Unpack[PredictOptions]
    ) -> bytes:
        """The answers alone, as an Arrow stream. A Polars frame is sent as one, which is the quickest way."""
        fields = given(model=model, version=version, **options)
        if (write := getattr(table, "write_ipc_stream", None)) is not None:
            return self._connection.send("POST", "/predict", fields, file=write(None), accept=_ARROW).content
        return self._predict(self._connection.send, table, fields, accept=_ARROW).content

    def _predict(self, send: Callable[..., _Answer], table: Any, fields: Document, **how: str) -> _Answer:
        if is_file(table):
            with as_file(table) as (file, _):
                return send("POST", "/predict", fields, file=file, **how)
        if isinstance(table, Mapping):
            return send("POST", "/predict", fields | {"row": next(rows_of([table]))}, **how)
        return send("POST", "/predict", fields | {"rows": list(rows_of(table))}, **how)

    def score(
        self, model: str, *, dataset: str, version: Ref | None = None, **options: Unpack[AnswerOptions]
    ) -> Document:
        """Answer for every row of a stored dataset. `reference` is a column to find recorded decisions by."""
        return self.jobs.run("score", given(model=model, version=version, dataset=dataset, **options))

    def save_scores(self, scores: Document, file: File) -> None:
        """Download what `score` made: as Parquet if the name ends in .parquet, and else as CSV."""
        format = "parquet" if Path(file).suffix.lower() == ".parquet" else "csv"
        self._connection.send("GET", _scores_path(scores), query={"format": format}, into=Path(file))

    def delete_scores(self, scores: Document) -> None:
        self._connection.send("DELETE", _scores_path(scores))


def _check_source(table: Table | None, dataset: str | None) -> None:
    if (table is None) == (dataset is None):
        raise WhytreeError("Give exactly one of a table and the name of a stored dataset.")


def _scores_path(scores: Document) -> str:
    return path("scores", scores["url"].rpartition("/")[2])
