"""A table at each stage of reading: what was asked, its cells as text, and its typed columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NotRequired, Self, TypedDict

import polars as pl

from whytree.engine.model.columns import ColumnType, Label
from whytree.problems import Notice, choice, listing, notice
from whytree.tables.chunks import Chunk
from whytree.tables.date_spelling import DateOrder
from whytree.tables.limits import Limits
from whytree.tables.number_spelling import DecimalMark

Format = Literal["csv", "tsv", "xlsx", "parquet", "arrow", "json", "jsonl", "arff"]
Quote = Literal['"', "'"]
MOST_HEADER_ROWS = 4
# With more different values than this, a column of numbers is taken to measure and not to classify.
MOST_NUMERIC_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The caller's overrides. `None` leaves a choice to the reader; `missing` adds to the usual markers."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: Quote | None = None
    header_row: int | None = None
    header_rows: int | None = None
    keep_all: bool = False
    sheet: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    last_year: int | None = None
    missing: Sequence[str] = ()
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Cells:
    """A table of any format as String columns, or as Float64, Boolean and Datetime (ms, UTC) ones where
    the reader is sure of them. `read_as` holds the decisions taken, as plain data.

    `declared` has the types that the format states. `machine_written` has the columns with real numbers or
    dates, each with any text among those: only that shows a decimal mark or a date order, or needs one. In
    `marked` columns, a number that `missing` names has been blanked. `has_bare_na` if the file quotes its
    text, but never NA.

    `sent` is the frame before its cells were trimmed and its markers blanked. Where a CSV file's numbers
    came as Float64, `spellings` has the text of those that would be written back in another way.

    `weight` is the column that holds the format's own row weights. The columns in `row_names` only label the
    rows: an answer repeats them, but a dataset does not have them.
    """

    frame: pl.DataFrame
    read_as: dict[str, Any]
    warnings: list[Notice]
    declared: Mapping[str, ColumnType] = field(default_factory=dict)
    machine_written: Mapping[str, pl.Series | None] = field(default_factory=dict)
    marked: frozenset[str] = frozenset()
    has_bare_na: bool = False
    sent: pl.DataFrame = field(default_factory=pl.DataFrame)
    spellings: Mapping[str, pl.Series] = field(default_factory=dict)
    weight: str | None = None
    row_names: frozenset[str] = frozenset()

    def without_row_names(self) -> Self:
        if not (labels := [name for name in self.frame.columns if name in self.row_names]):
            return self
        message = (
            f"The rows' names or index, {listing(labels)}, were left out. To keep them, send `keep_all=true`."
        )
        keep = choice("Keep them", "keep_all", "true")
        frame = pl.DataFrame(
            {name: cells for name, cells in self.frame.to_dict().items() if name not in labels}
        )
        return replace(
            self, frame=frame, warnings=[*self.warnings, notice("row_names", message, choices=[keep])]
        )


class Frequency(TypedDict):
    value: Label
    count: int


class Profile(TypedDict):
    """Enough about a column to check a training request without loading it. `missing` is a count."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    whole: bool
    looks_like_id: bool
    min: NotRequired[Label | None]
    max: NotRequired[Label | None]
    top: NotRequired[list[Frequency]]


@dataclass(frozen=True)
class Table:
    """`frame` has Float64, String, Boolean, Datetime (UTC) and Duration columns in ms, and null for gaps.

    The hash and the chunks come ready, so that storing it holds the database's write lock only briefly.
    """

    frame: pl.DataFrame
    sha256: str
    chunks: list[Chunk]
    columns: list[Profile]
    read_as: dict[str, Any]
    warnings: list[Notice]


def blanked_cells(read_as: Mapping[str, Any]) -> dict[str, int]:
    """How many dirty or infinite cells were taken as missing, in each column that had any."""
    return {name: column["blanked"] for name, column in read_as["columns"].items() if "blanked" in column}
