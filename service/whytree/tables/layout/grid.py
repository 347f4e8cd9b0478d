"""The cells beneath a header, before it is known which of them are the table's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Positions
from whytree.problems import choice
from whytree.tables.layout.evidence import Row
from whytree.tables.spelling import SPACES, tidy

KEEP_ALL = choice("Keep them", "keep_all", "true")
KEEP_ALL_CURE = "To keep them, send `keep_all=true`."


class Grid(NamedTuple):
    """Columns of text or Float64, under names of no meaning. `spellings` is as in `Cells`."""

    frame: pl.DataFrame
    spellings: Mapping[str, pl.Series] = {}


class Lines(NamedTuple):
    """Where each row of a grid starts in the file, and the places of those that had too few cells."""

    numbers: Positions
    short_rows: Sequence[int] = ()

    @classmethod
    def in_a_run(cls, first_line: int, n_rows: int) -> "Lines":
        return cls(np.arange(first_line, first_line + n_rows))


def empty_rows(grid: pl.DataFrame) -> pl.Series:
    """The places of the rows that hold nothing."""
    numbers = (column for column in grid.iter_columns() if column.dtype != pl.String)  # quicker to look over
    if (first := next(numbers, grid.to_series())).dtype != pl.String and not first.has_nulls():
        return pl.Series(dtype=pl.UInt32)
    places = (~filled(first)).arg_true()
    for column in grid.iter_columns():
        if len(places):
            places = places.filter(~filled(column.gather(places)))
    return places


def filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_null()
    return (column.str.strip_chars(SPACES) != "").fill_null(False)


def texts(grid: pl.DataFrame) -> list[Row]:
    return [["" if cell is None else tidy(str(cell)) for cell in row] for row in grid.iter_rows()]
