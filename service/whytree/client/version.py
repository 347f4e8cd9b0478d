"""One version of a model."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Unpack

from whytree.client.connection import Connection, path
from whytree.client.errors import WhytreeError
from whytree.client.options import Document, ExportOptions, LocalOptions, RuleFilters
from whytree.client.tables import File

_MOST_NODES_DRAWN = 2000  # a larger picture makes a notebook sluggish
_MOST_CARD_RULES = 200


class Version(dict[str, Any]):
    """The service's document for a version, which can also fetch its rules, drawings and exports."""

    def __init__(self, connection: Connection, document: Document) -> None:
        super().__init__(document)
        self._connection = connection
        self.model: str = document["model"]
        self.number: int = document["version"]

    def rules(self, **filters: Unpack[RuleFilters]) -> Iterator[Document]:
        return self._connection.pages(self._path("rules"), **filters)

    def card(self) -> Document:
        """A scorecard's whole listing: `base`, `scale`, `threshold`, `risks`, and its rules as `items`."""
        return self._connection.get(self._path("rules"), limit=_MOST_CARD_RULES)

    def listing(
        self, format: Literal["text", "csv", "risks", "sets"] = "text", **filters: Unpack[RuleFilters]
    ) -> str:
        """The rules as the service writes them to be read.

        As CSV, `risks` is a scorecard's risk by score, and `sets` has the long sets that the rules name.
        """
        return self._connection.send("GET", self._path("rules"), query={"format": format, **filters}).text

    def category_set(self, set_id: str, tree: int | None = None) -> list[Any]:
        """The categories of the `set` that a condition names. In an ensemble, `tree` says whose it is."""
        return list(self._connection.get(self._path("sets", set_id), tree=tree)["categories"])

    def tree(self, tree: int | None = None) -> Document:
        """The flat list of nodes. `tree` chooses among an ensemble's trees, from 0."""
        return self._connection.get(self._path("tree"), tree=tree)

    def splits(self, node: int = 0) -> list[Document]:
        """The best split on each feature at a node of the tree, the highest gain first."""
        return list(self._connection.get(self._path("nodes", str(node), "splits"))["items"])

    def schema(self) -> Document:
        """What it accepts as a row, in JSON Schema."""
        return self._connection.get(self._path("schema"))

    def draw(self, format: Literal["text", "svg", "dot"] = "text", tree: int | None = None) -> str:
        return self._connection.send("GET", self._path("tree"), query={"format": format, "tree": tree}).text

    def export(
        self, format: Literal["json", "sql", "pmml", "onnx"], **options: Unpack[ExportOptions]
    ) -> bytes:
        return self._connection.send("GET", self._path("export"), query={"format": format, **options}).content

    def score_frame(self, frame: Any, **options: Unpack[LocalOptions]) -> Any:
        """A Dask data frame with the answers as further columns. Its workers score it, not the service."""
        return self._scorer(options).of_dask(frame)

    def score_files(self, source: File, into: File, **options: Unpack[LocalOptions]) -> int:
        """Score a Parquet file, or a folder of them of any size, in this process. Counts the rows."""
        return int(self._scorer(options).of_folder(Path(source).expanduser(), Path(into).expanduser()))

    def _scorer(self, options: Mapping[str, Any]) -> Any:
        if find_spec("whytree.local") is None:
            raise WhytreeError(
                "Scoring here takes the engine, which the client alone lacks. Install it whole."
            )
        if self._connection.get(path("models", self.model))["record_decisions"]:
            raise WhytreeError(
                f"'{self.model}' records its decisions, and the service would not hear of these. Store the "
                "table and use client.score."
            )
        return import_module("whytree.local.scoring").Scorer(dict(self), self.export("json"), options)

    def report(self) -> str:
        """One HTML page for a validator."""
        return self._connection.send("GET", self._path("report")).text

    def evaluations(self) -> Iterator[Document]:
        return self._connection.pages(self._path("evaluations"))

    def _path(self, *parts: str) -> str:
        return path("models", self.model, "versions", self.number, *parts)

    def __repr__(self) -> str:
        return f"<Version {self.number} of {self.model}: {self['algorithm']}, {self['size']['rules']} rules>"

    def _repr_svg_(self) -> str | None:
        size = self["size"]
        if not size["trees"] or size["nodes"] > _MOST_NODES_DRAWN * size["trees"]:
            return None
        return self.draw("svg")
