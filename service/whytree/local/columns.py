"""The columns of a pandas or Polars frame or of an array, with the types that the client would send."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from whytree.client.errors import WhytreeError
from whytree.client.tables import plain
from whytree.tables.spelling import as_text


def is_frame(table: object) -> bool:
    return isinstance(table, pd.DataFrame | pl.DataFrame)


def columns_of(table: Any) -> list[Any]:
    if isinstance(table, pd.DataFrame):
        return [column for _, column in table.items()]
    return table.get_columns() if isinstance(table, pl.DataFrame) else list(table.T)


def levels_of(column: Any) -> list[str]:
    """Of an ordered pandas Categorical, from low to high."""
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return _labels(column) if is_ordered else []


def typed(column: Any, name: str) -> pl.Series:
    series = column if isinstance(column, pl.Series) else _from_pandas(pd.Series(column, copy=False), name)
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise TypeError(f"Column '{name}' holds lists or objects. Give each value a column of its own.")
    if series.dtype == pl.Duration:
        seconds = series.dt.total_milliseconds() / 1000
        return ("PT" + seconds.abs().cast(pl.String) + "S").zip_with(
            seconds >= 0, "-PT" + seconds.abs().cast(pl.String) + "S"
        )
    return series.cast(pl.Float64) if series.dtype.is_float() else series


def _from_pandas(column: Any, name: str) -> pl.Series:
    """Polars' own conversion needs PyArrow, and refuses a column of mixed objects."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = pl.Series([*_labels(column), None], dtype=pl.String)
        return labels.gather(column.cat.codes.to_numpy().astype(np.int64)).cast(pl.Categorical)
    if isinstance(dtype, pd.PeriodDtype):
        return _from_pandas(column.dt.to_timestamp(), name)
    if dtype.kind in "Mm":
        moments = pd.to_datetime(column, utc=True).dt.tz_convert(None) if dtype.kind == "M" else column
        return pl.Series(
            moments.to_numpy(f"{dtype.kind}8[ms]", na_value=np.array("NaT", f"{dtype.kind}8[ms]"))
        )
    if dtype.kind == "f":
        return pl.Series(column.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "iub" and isinstance(dtype, np.dtype):
        return pl.Series(column.to_numpy())
    return _from_objects(column.tolist(), name)


def _from_objects(objects: list[Any], name: str) -> pl.Series:
    try:
        values = [plain(each, f"Column '{name}'") for each in objects]
    except WhytreeError as error:
        raise TypeError(str(error)) from None
    kinds = set(map(type, values)) - {type(None)}
    if kinds and (kinds <= {int, float} or kinds == {bool}):
        return pl.Series(values, strict=False)
    return pl.Series([None if each is None else _text(each) for each in values], dtype=pl.String)


def _labels(column: Any) -> list[str]:
    """An interval, as from `pd.cut`, is its text."""
    return [
        str(each) if isinstance(each, pd.Interval) else _text(plain(each)) for each in column.cat.categories
    ]


def _text(value: object) -> str:
    return str(as_text(value, column="", row=0))
