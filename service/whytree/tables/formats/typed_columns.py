"""Columns that come with types, from Parquet, Arrow or a data frame, as cells."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import polars as pl

from whytree.engine.model._cells import count_finite
from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid
from whytree.tables.date_spelling import FIRST_MOMENT, LAST_MOMENT
from whytree.tables.number_spelling import FIRST_INEXACT_INTEGER, INTEGER
from whytree.tables.parsing import column_of, with_columns
from whytree.tables.table import Cells, Format

# Polars panics at a zone such as +05:30, for which it has no name. Only the moment is read, so it needs none.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_PERIODS = {'{"freq": "M"}': "mo", '{"freq": "D"}': "d", '{"freq": "Q-DEC"}': "q", '{"freq": "Y-DEC"}': "y"}
_TEXT_TYPES = frozenset([pl.String, pl.Binary, pl.Categorical, pl.Enum])
_UNNAMED_INDEX = re.compile(r"__index_level_[0-9]+__|__null_dask_index__")


def cells_of_frame(frame: pl.DataFrame, categoricals: Collection[str] = ()) -> Cells:
    """Numbers among the `categoricals` are codes."""
    names = frame.columns
    others = {
        name: column_of(frame, name)
        for name, dtype, column in zip(names, frame.dtypes, frame.get_columns(), strict=True)
        if name in categoricals or type(dtype) is not pl.Float64 or not _are_numbers(column)
    }
    declared: dict[str, ColumnType] = {
        name: "categorical"
        for name, column in others.items()
        if _is_meant_as_text(column) or (name in categoricals and column.dtype.is_numeric())
    }
    texts = {name for name, column in others.items() if is_text(column.dtype)}
    changed = {name: _cells(column, name) for name, column in others.items()}
    return Cells(
        with_columns(frame, changed), {}, [], declared, {name: None for name in names if name not in texts}
    )


def with_row_names(cells: Cells, format: Format) -> Cells:
    """pandas and Dask write a frame's index as a column."""
    index = frozenset(filter(_UNNAMED_INDEX.fullmatch, cells.frame.columns))
    row_names = index if len(index) < cells.frame.width else frozenset()
    return replace(cells, read_as={"format": format}, row_names=row_names)


def text_bytes(scan: pl.LazyFrame, dtypes: Sequence[pl.DataType]) -> int:
    """Of all cells, once each is spelt out."""
    lengths = [
        _lengths(pl.nth(place), dtype).cast(pl.Int64).sum().alias(str(place))
        for place, dtype in enumerate(dtypes)
        if is_text(dtype)
    ]
    return sum(scan.select(lengths).collect(engine="streaming").row(0)) if lengths else 0


def nested_column(name: str) -> Invalid:
    detail = f"Column '{name}' holds lists or records. Give each value a column of its own."
    return Invalid("invalid_value", detail, field=name)


def unknown_type(name: str, kind: str) -> Invalid:
    detail = f"Column '{name}' has the type {kind}. Save it as text, a number or a date."
    return Invalid("invalid_value", detail, field=name)


def _are_numbers(floats: pl.Series) -> bool:
    """With at least one, and no NaN or infinity."""
    return 0 < count_finite(floats.to_numpy()) == len(floats) - floats.null_count()


def _lengths(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Without a cast to String, which would spell out every category."""
    if dtype == pl.Binary:
        return cells.bin.size()
    return cells.str.len_bytes() if dtype == pl.String else cells.cat.len_bytes()


def is_text(dtype: pl.DataType) -> bool:
    return type(dtype) in _TEXT_TYPES


def _is_meant_as_text(column: pl.Series) -> bool:
    """Categories, or digits that the writer chose not to store as numbers. Other text is typed as in CSV."""
    if column.dtype == pl.String:
        # The first cell usually tells, and a query costs as much as thousands.
        first = column[0] if column.count() else ""
        return bool(first is None or re.match(INTEGER, first)) and column.str.contains(INTEGER).all()
    return type(column.dtype) in (pl.Categorical, pl.Enum)


def _cells(column: pl.Series, name: str) -> pl.Series:
    """Typed where nothing is lost or in doubt; else text, for the typing step to judge."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() == "pandas.period" and (unit := _PERIODS.get(dtype.ext_metadata() or "")):
            since_1970 = column.ext.storage().cast(pl.String) + unit
            return _cells(pl.select(pl.date(1970, 1, 1).dt.offset_by(pl.lit(since_1970))).to_series(), name)
        raise unknown_type(name, dtype.ext_name())
    if type(dtype) in (pl.Boolean, pl.String):
        return column
    if dtype.is_integer():
        low, high = cast(tuple[int | None, int], (column.min(), column.max()))
        is_exact = low is not None and max(-low, high) < FIRST_INEXACT_INTEGER
        return column.cast(pl.Float64 if is_exact else pl.String)
    if dtype in (pl.Date, pl.Datetime):
        moments = column.cast(pl.Datetime("ms")) if dtype == pl.Date else column
        since_1970 = moments.dt.epoch("ms")
        if not since_1970.is_between(FIRST_MOMENT, LAST_MOMENT).all():
            raise Invalid(
                "invalid_value", f"Column '{name}' has a date outside the years 1 to 9999.", field=name
            )
        return since_1970.cast(pl.Datetime("ms"))
    if dtype == pl.Time:
        return column.dt.to_string("%T%.f")
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype == pl.Float64 and (numbers := column.fill_nan(None)).count() and numbers.is_finite().all():
        return numbers
    # By way of text, a Float32's 0.1 stays 0.1.
    return (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)
