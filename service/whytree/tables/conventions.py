"""Choosing each column's decimal mark and date order, alike in training and in prediction.

The first of these that is clear decides: the caller's option, the column's own cells, the table's other
columns, and the training file's notation. `1,5` proves that the mark is a comma, and `1,500` is ambiguous.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

import polars as pl

from whytree.engine.model.columns import Column, ColumnType
from whytree.problems import Notice
from whytree.tables import spelling
from whytree.tables.date_spelling import LAST_YEAR, PROOF_OF, DateOrder
from whytree.tables.notation import NO_NOTATION, Notation
from whytree.tables.number_spelling import (
    BOUND_SIGN,
    EITHER_WAY,
    FOOTNOTE,
    WITH_COMMA,
    WITH_POINT,
    DecimalMark,
)
from whytree.tables.table import Cells, ReadOptions

Choice = TypeVar("Choice")

_N_TRIAL_CELLS = 200
# With more ambiguous cells than this for each that proves a mark, the proofs may be typos.
_MOST_AMBIGUOUS_PER_PROOF = 20


@dataclass(frozen=True)
class ParseContext:
    """What is known of a table besides its cells. By default it is a stored dataset, typed already."""

    notation: Notation = NO_NOTATION
    options: ReadOptions = field(default_factory=ReadOptions)
    has_semicolons: bool = False
    machine_written: Mapping[str, pl.Series | None] = field(default_factory=dict)
    is_stored: bool = True

    @classmethod
    def of(cls, cells: Cells, options: ReadOptions, notation: Notation) -> Self:
        """For a table that was just read."""
        notation = notation.with_markers_of(Notation.of(cells.read_as))
        has_semicolons = cells.read_as.get("delimiter") == ";"
        return cls(notation, options, has_semicolons, cells.machine_written, is_stored=False)


STORED = ParseContext()


@dataclass(frozen=True)
class Convention:
    """How to read one column. `decimal` and `date_order` are None if unknown. `warning` reports a guess.

    `markers` are the numbers that mean missing. `trained` is the model's column, if the cells are for one.
    """

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    warning: Notice | None = None
    last_year: int | None = LAST_YEAR
    markers: Sequence[float] = ()
    trained: Column | None = None


class _Marks(NamedTuple):
    """The decimal marks that some cell proves, and a cell that either fits. `is_weak` if proofs are rare."""

    shown: Sequence[DecimalMark] = ()
    ambiguous_cell: str | None = None
    is_weak: bool = False


def choose_conventions(
    columns: Mapping[str, tuple[pl.Series, ColumnType]], context: ParseContext
) -> dict[str, Convention]:
    """A convention for each column, given its cells and the type that they are to have."""
    written = {
        name: (texts, kind)
        for name, (cells, kind) in columns.items()
        if cells.dtype == pl.String and (texts := context.machine_written.get(name, cells)) is not None
    }
    marks = {name: _marks_shown(cells) for name, (cells, kind) in written.items() if kind == "numeric"}
    orders = {name: _order_shown(cells) for name, (cells, kind) in written.items() if kind == "date"}
    table_mark = unanimous(mark for each in marks.values() if not each.is_weak for mark in each.shown)
    table_order = unanimous(orders.values()) or context.notation.date_order
    settled = dict.fromkeys(columns, Convention(date_order=context.options.date_order))
    for name, order in orders.items():
        settled[name] = Convention(date_order=context.options.date_order or order or table_order)
    for name, (shown, ambiguous_cell, is_weak) in marks.items():
        if name in context.machine_written and not written[name][0].str.contains(EITHER_WAY).any():
            continue  # its text needs no mark, and a comma would turn the real number 1.234 into 1234
        mark = context.options.decimal or unanimous(shown) or (None if shown else table_mark)
        if ambiguous_cell is None or context.options.decimal or (mark and not (shown and is_weak)):
            settled[name] = Convention(mark)
        else:
            settled[name] = _guess(ambiguous_cell, mark, name, context)
    return settled


def unanimous(choices: Iterable[Choice | None]) -> Choice | None:
    made = {choice for choice in choices if choice is not None}
    return made.pop() if len(made) == 1 else None


def trial_cells(cells: pl.Series) -> pl.Series:
    """A few known cells from all along the column."""
    known = cells.drop_nulls()
    return known.gather_every(len(known) // _N_TRIAL_CELLS + 1)


def _marks_shown(cells: pl.Series) -> _Marks:
    marks = _marks_among(trial_cells(cells))
    if len(marks.shown) == 1 or len(cells) < _N_TRIAL_CELLS:
        return marks
    # Whole numbers are the quickest to rule out.
    return _marks_among(cells.filter(cells.cast(pl.Int64, strict=False).is_null()))


def _marks_among(cells: pl.Series) -> _Marks:
    marked = cells.filter(cells.str.contains("[.,]"))
    if marked.is_empty():
        return _Marks()
    marked = marked.str.replace(BOUND_SIGN, "").str.replace(FOOTNOTE, "$1")
    point, comma = marked.str.contains(WITH_POINT), marked.str.contains(WITH_COMMA)
    proofs: dict[DecimalMark, pl.Series] = {".": point & ~comma, ",": comma & ~point}
    ambiguous_cells = marked.filter(point & marked.str.contains(EITHER_WAY))
    return _Marks(
        [mark for mark, proof in proofs.items() if proof.any()],
        next(iter(ambiguous_cells.head(1)), None),
        is_weak=(point != comma).sum() * _MOST_AMBIGUOUS_PER_PROOF < len(ambiguous_cells),
    )


def _order_shown(cells: pl.Series) -> DateOrder | None:
    counts = {order: cells.str.contains(proof).sum() for order, proof in PROOF_OF.items()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _guess(cell: str, likely: DecimalMark | None, name: str, context: ParseContext) -> Convention:
    """Semicolons go with decimal commas. Otherwise a point is taken as the decimal mark."""
    decimal = context.notation.decimal
    mark: DecimalMark
    if "," in cell:
        mark = likely or ("," if context.has_semicolons else decimal or ".")
    elif likely == "." or not (likely or context.has_semicolons or decimal == ","):
        return Convention(".")
    else:
        mark = likely or ((decimal or ".") if context.has_semicolons else ".")
    return Convention(mark, warning=spelling.ambiguous_number(cell, mark, column=name, is_in_file=True))
