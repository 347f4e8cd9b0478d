"""Columns that a CSV reader may turn into Float64 at once, because typing their text would give the same.

Holding every cell as text takes several times the file's size. The first rows suggest columns; each
cell is then held to its column's pattern, and a column with any other cell is read again as text.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from whytree.tables.layout.evidence import Row
from whytree.tables.spelling import MISSING
from whytree.tables.stacking import converted_together
from whytree.tables.table import ReadOptions

# No leading zeros, and too few digits to lose any.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
# The spellings in which numbers are written back.
_USUAL = {
    _WHOLE: r"^(?:0|-?[1-9][0-9]{0,14})?$",
    _DECIMAL: r"^(?:0|-?[1-9][0-9]*(?:\.[0-9]*[1-9])?|-?0\.0{0,3}[1-9](?:[0-9]*[1-9])?)?$",
}
_MANY_COLUMNS, _CELLS_AT_ONCE = 300, 1_000_000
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
    kept_as_text = next((place for place, pattern in patterns.items() if pattern == _DECIMAL), None)
    return {place: pattern for place, pattern in patterns.items() if place != kept_as_text}


def as_numbers(text: pl.LazyFrame, patterns: Mapping[str, str]) -> pl.DataFrame:
    """These columns as Float64, where NaN marks a cell that is neither a plain number nor a gap.

    Beside each, `spelt_NAME` has the cells that their number would not give back, such as `1.50` and `?`.
    """
    if len(patterns) < _MANY_COLUMNS:
        return _converted(text, patterns).collect(engine="streaming")
    columns = text.collect().to_dict()
    for pattern in dict.fromkeys(patterns.values()):
        keys = [key for key in patterns if patterns[key] == pattern]
        alike, convert = [columns[key] for key in keys], partial(_converted_column, pattern=pattern)
        for key, both in zip(keys, converted_together(alike, convert, _CELLS_AT_ONCE), strict=True):
            columns[key], columns[f"spelt_{key}"] = both
    return pl.DataFrame(columns)


def _converted_column(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return _converted(cells.to_frame("cell").lazy(), {"cell": pattern}).collect(engine="streaming").rechunk()


def _converted(text: pl.LazyFrame, patterns: Mapping[str, str]) -> pl.LazyFrame:
    unusual, numbers, spelt = {}, {}, {}
    for key, pattern in patterns.items():
        cell, odd = pl.col(key), pl.col(f"spelt_{key}")
        is_usual = cell.str.contains(_USUAL[pattern])
        # Up to 15 digits come back from a float as they went in. Only the other cells need a closer look.
        unusual[f"spelt_{key}"] = pl.when(~is_usual | (cell.str.len_bytes() > 15)).then(cell)
        is_other = ~odd.str.contains(rf"^(?:{pattern}|\?)$")
        numbers[key] = pl.when(is_other).then(float("nan")).otherwise(cell.cast(pl.Float64, strict=False))
        if pattern == _DECIMAL:
            # Writing a float is slow, and a final zero never comes back anyway.
            written_back = pl.when(~odd.str.ends_with("0")).then(cell).cast(pl.String)
            spelt[f"spelt_{key}"] = pl.when(odd.ne_missing(written_back)).then(odd)
    return text.with_columns(**unusual).with_columns(**numbers).with_columns(**spelt)
