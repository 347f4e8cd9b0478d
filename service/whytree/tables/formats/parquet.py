"""A Parquet file, as cells."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import orjson
import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid
from whytree.tables.date_spelling import FIRST_MOMENT, LAST_MOMENT
from whytree.tables.limits import Limits
from whytree.tables.number_spelling import FIRST_INEXACT_INTEGER, INTEGER
from whytree.tables.table import Cells

_PERIODS = {'{"freq": "M"}': "mo", '{"freq": "D"}': "d", '{"freq": "Q-DEC"}': "q", '{"freq": "Y-DEC"}': "y"}
_UNNAMED_INDEX = re.compile(r"__index_level_[0-9]+__|__null_dask_index__")


def read_parquet(path: Path, limits: Limits) -> Cells:
    try:
        names, frame = _load(path, limits)
        note = pl.read_parquet_metadata(path).get("pandas", "")
        stored = {**_range_index(note, frame.height), **dict(zip(names, frame, strict=True))}
        cells = cells_of_columns(stored, _categoricals(note))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].replace(str(path), "the file")
        raise Invalid("malformed_file", f"The file cannot be read as Parquet ({cause}).") from error
    index = frozenset(filter(_UNNAMED_INDEX.fullmatch, names))
    row_names = index if len(index) < len(names) else frozenset()
    return replace(cells, read_as={"format": "parquet"}, row_names=row_names)


def cells_of_columns(columns: Mapping[str, pl.Series], categoricals: Collection[str] = ()) -> Cells:
    """From columns that have types. Numbers among the `categoricals` are codes."""
    frame = pl.DataFrame({name: _cells(column, name) for name, column in columns.items()})
    declared: dict[str, ColumnType] = {
        name: "categorical"
        for name, column in columns.items()
        if _is_meant_as_text(column) or (name in categoricals and column.dtype.is_numeric())
    }
    machine_written = frozenset(name for name, column in columns.items() if not _is_text(column.dtype))
    return Cells(frame, {}, [], declared, machine_written)


def _range_index(note: str, height: int) -> dict[str, pl.Series]:
    """pandas stores an index of evenly spaced integers, such as years, only in its note."""
    try:
        (index,) = orjson.loads(note)["index_columns"]
        steps = pl.int_range(height, eager=True) * int(index["step"]) + int(index["start"])
        return {} if index["name"] is None else {str(index["name"]): steps}
    except (ValueError, LookupError, TypeError, OverflowError):
        return {}


def _categoricals(note: str) -> list[str]:
    """Parquet's own types can say so of text only. For numbers, pandas leaves a note."""
    try:
        return [
            each["field_name"]
            for each in orjson.loads(note)["columns"]
            if each["pandas_type"] == "categorical"
        ]
    except (ValueError, LookupError, TypeError):
        return []


def _load(path: Path, limits: Limits) -> tuple[list[str], pl.DataFrame]:
    schema = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    limits.check_columns(len(schema))
    # Unless asked for a coarser unit, Polars reads INT96 as nanoseconds, which stop at the year 2262.
    coarser = {
        name: pl.Datetime("ms", dtype.time_zone)
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"
    }
    scan = pl.scan_parquet(
        path,
        glob=False,
        hive_partitioning=False,
        schema={**schema, **coarser},
        cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
    )
    for name, dtype in schema.items():
        if dtype.is_nested():
            detail = f"Column '{name}' holds lists or records. Give each value a column of its own."
            raise Invalid("invalid_value", detail, field=name)
    n_rows = scan.select(pl.len()).collect().item()
    limits.check_rows(n_rows)
    n_cells = n_rows * len(schema)
    limits.check_unpacked(n_cells=n_cells)
    scan = scan.select(pl.nth(place).alias(f"cell_{place}") for place in range(len(schema)))
    lengths = [
        _lengths(pl.nth(place), dtype).cast(pl.Int64).sum()
        for place, dtype in enumerate(schema.dtypes())
        if _is_text(dtype)
    ]
    if lengths:
        n_bytes = sum(scan.select(lengths).collect(engine="streaming").row(0))
        limits.check_unpacked(n_bytes=n_bytes, n_cells=n_cells)
    return [name or f"column_{place}" for place, name in enumerate(schema, 1)], scan.collect()


def _lengths(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Without a cast to String, which would spell out every category."""
    if dtype == pl.Binary:
        return cells.bin.size()
    return cells.str.len_bytes() if dtype == pl.String else cells.cat.len_bytes()


def _is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Binary, pl.Categorical, pl.Enum)


def _is_meant_as_text(column: pl.Series) -> bool:
    """Categories, or digits that the writer chose not to store as numbers. Other text is typed as in CSV."""
    if column.dtype == pl.String:
        return column.count() > 0 and column.str.contains(INTEGER).all()
    return column.dtype in (pl.Categorical, pl.Enum)


def _cells(column: pl.Series, name: str) -> pl.Series:
    """Typed where nothing is lost or in doubt; else text, for the typing step to judge."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() == "pandas.period" and (unit := _PERIODS.get(dtype.ext_metadata() or "")):
            since_1970 = column.ext.storage().cast(pl.String) + unit
            return _cells(pl.select(pl.date(1970, 1, 1).dt.offset_by(pl.lit(since_1970))).to_series(), name)
        detail = f"Column '{name}' has the type {dtype.ext_name()}. Save it as text, a number or a date."
        raise Invalid("invalid_value", detail, field=name)
    if dtype == pl.Boolean:
        return column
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
    if dtype == pl.Float64 or dtype.is_integer():
        numbers = column.cast(pl.Float64).fill_nan(None)
        is_exact = numbers.is_finite() if dtype == pl.Float64 else numbers.abs() < FIRST_INEXACT_INTEGER
        if numbers.count() and is_exact.all():
            return numbers
    # By way of text, a Float32's 0.1 stays 0.1.
    return (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)
