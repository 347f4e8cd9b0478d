"""Whole columns from text to a type and back, by the rules in `spelling`."""

from collections.abc import Mapping, Sequence

import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.tables import spelling

_CELL = "cell"


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column under a harmless name. Even in Series methods, Polars takes `*` and `^…$` for patterns."""
    return frame.get_column(name).alias(_CELL)


def type_of(series: pl.Series) -> ColumnType:
    if series.dtype == pl.String:
        return "categorical"
    if series.dtype == pl.Boolean:
        return "boolean"
    return "date" if series.dtype == pl.Datetime else "numeric"


def tidy_cells(cells: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Text trimmed and normalised, with null for what is missing."""
    cells = cells.str.strip_chars(spelling.SPACES)
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.normalize("NFC")
    return _without(cells, cells.is_in([*spelling.MISSING, *missing]))


def parse(cells: pl.Series, kind: ColumnType) -> tuple[pl.Series, pl.Series]:
    """Tidy text as `kind`, and the rows that are neither readable as that nor missing."""
    if kind == "numeric":
        values = cells.cast(pl.Float64, strict=False)
        values = _without(values, ~values.is_finite())
    elif kind == "boolean":
        lower = cells.str.to_lowercase()
        values = _without(lower == "true", ~lower.is_in(list(spelling.BOOLEANS)))
    else:
        values = _parse_dates(cells) if kind == "date" else cells
    unread = (values.is_null() & cells.is_not_null()).arg_true()
    return values, unread.filter(~cells.gather(unread).str.to_lowercase().is_in(spelling.NOT_AVAILABLE))


def convert(series: pl.Series, kind: ColumnType, *, name: str, first_row: int = 0) -> pl.Series:
    """A typed or tidy text column as `kind`; the first cell that cannot be is refused."""
    if type_of(series) == kind:
        return series
    cells = to_text(series)
    values, unread = parse(cells, kind)
    if len(unread):
        raise spelling.unreadable(cells[unread[0]], kind, column=name, row=first_row + unread[0])
    return values


def retype(frame: pl.DataFrame, types: Mapping[str, ColumnType]) -> pl.DataFrame:
    """The typed frame with other types for some columns. Names that it lacks are passed over."""
    columns = {name: column_of(frame, name) for name in frame.columns}
    for name, kind in types.items():
        if name in columns:
            columns[name] = convert(columns[name], kind, name=name)
    return pl.DataFrame(columns)


def to_text(series: pl.Series) -> pl.Series:
    """Typed cells as text that reads back to the same values: `12` for 12.0, ISO 8601 for dates."""
    cell = pl.col(_CELL)
    kind = type_of(series)
    if kind == "numeric":
        is_whole = (cell == cell.floor()) & (cell.abs() < spelling.FIRST_INEXACT_INTEGER)
        whole = cell.cast(pl.Int64, strict=False).cast(pl.String)
        return _evaluate(series, pl.when(is_whole).then(whole).otherwise(cell.cast(pl.String)))
    if kind == "date":
        text = cell.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
        return _evaluate(series, text.str.replace(r"\.000Z$", "Z").str.strip_suffix("T00:00:00Z"))
    return series.cast(pl.String)


def _parse_dates(cells: pl.Series) -> pl.Series:
    def count(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64).fill_null(0)

    day = pl.col("day").str.to_date("%Y-%m-%d", strict=False)
    zone = (count("zone_hour") * 60 + count("zone_minute")) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    minutes = day.cast(pl.Int64) * 1440 + count("hour") * 60 + count("minute") - zone
    milliseconds = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    moment = (minutes * 60 + count("second")) * 1000 + milliseconds
    in_range = moment.is_between(spelling.FIRST_MOMENT, spelling.LAST_MOMENT) & (day.dt.year() > 0)
    parts = cells.str.extract_groups(spelling.ISO_DATE).struct.unnest()
    return parts.select(pl.when(in_range).then(moment).cast(pl.Datetime("ms")).alias(_CELL)).to_series()


def _without(series: pl.Series, unwanted: pl.Series) -> pl.Series:
    return series.set(unwanted.fill_null(False), None) if unwanted.any() else series


def _evaluate(series: pl.Series, expression: pl.Expr) -> pl.Series:
    return series.to_frame(_CELL).select(expression.alias(_CELL)).to_series()
