"""Columns that a CSV reader may turn into Float64 at once, because typing their text would give the same.

Holding every cell as text takes several times the file's size. The first rows nominate columns; each
cell is then held to its column's pattern, and a column with any other cell is read again as text.
"""

import re
from collections.abc import Sequence

import polars as pl

from whytree.tables.header import Row
from whytree.tables.parsing import number_as_text
from whytree.tables.spelling import MISSING
from whytree.tables.table import ReadOptions

# No leading zeros, and too few digits to lose any.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
_SURE_POINT = re.compile(r"-?(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")  # unlike that of 1.234


def plain_columns(sample: Sequence[Row], names: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """The places of the columns whose first cells are plain numbers, each with its pattern."""
    markers = (marker.rpartition(":")[2].strip() for marker in options.missing)
    if options.decimal == "," or any(re.fullmatch(_DECIMAL, marker) for marker in markers):
        return {}
    patterns = {}
    for place, name in enumerate(names):
        cells = [row[place] for row in sample if place < len(row) and row[place] not in MISSING]
        pattern = _DECIMAL if any(map(_SURE_POINT.fullmatch, cells)) else _WHOLE
        if cells and name not in options.types and all(map(re.compile(pattern).fullmatch, cells)):
            patterns[place] = pattern
    # One column of decimals stays text, to show the typing step which mark this file uses.
    witness = next((place for place, pattern in patterns.items() if pattern == _DECIMAL), None)
    return {place: pattern for place, pattern in patterns.items() if place != witness}


def as_number(cell: pl.Expr, pattern: str) -> pl.Expr:
    """NaN marks a cell that is neither a plain number nor a gap."""
    is_other = ~cell.str.contains(rf"^(?:{pattern}|\??)$")
    return pl.when(is_other).then(float("nan")).otherwise(cell.cast(pl.Float64, strict=False))


def other_spelling(cell: pl.Expr, pattern: str) -> pl.Expr:
    """The cells that their number would not give back, such as `1.50` and `?`. The others are null."""
    if pattern == _WHOLE:
        return pl.when((cell == "?") | (cell == "-0")).then(cell)
    return pl.when(cell != number_as_text(cell.cast(pl.Float64, strict=False)).fill_null("")).then(cell)
