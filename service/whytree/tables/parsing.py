"""Whole columns from text to a type and back, by the rules in `spelling`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import DAY, HOUR, MINUTE, SECOND, ColumnType
from whytree.problems import Invalid
from whytree.tables import date_spelling, number_spelling, spelling
from whytree.tables.conventions import STORED, Convention, choose_conventions
from whytree.tables.number_spelling import BOUND_SIGN, beyond_bound, without_sign
from whytree.tables.ranges import is_flag, lack_percent_sign
from whytree.tables.time_spelling import to_time

FEW_CELLS = 2000  # take Python less time than it takes to set up a few of Polars' queries
_N_TRIAL_CELLS = 10_000
_N_TRIAL_NUMBERS = 256
_MOST_DECIMALS = 9
_CELL = "cell"
_FULL_WIDTH = f"[{''.join(spelling.FULL_WIDTH)}]"


@dataclass(frozen=True)
class Parsed:
    """`unread` has the rows that are neither readable nor missing; `formatted`, cells such as `$5`."""

    values: pl.Series
    unread: pl.Series
    n_infinite: int = 0
    formatted: pl.Series | None = None
    n_bounds: int = 0
    has_dashes: bool = False

    @property
    def has_percentages(self) -> bool:
        return self.formatted is not None and self.formatted.str.contains("%", literal=True).any()


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column under a harmless name. Even in Series methods, Polars takes `*` and `^…$` for patterns."""
    return frame.get_column(name).alias(_CELL)


def with_columns(frame: pl.DataFrame, changed: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Polars' own method would plan a query, and take some names for patterns."""
    if not changed:
        return frame
    columns = zip(frame.columns, frame.get_columns(), strict=True)
    return pl.DataFrame([changed[name].alias(name) if name in changed else cells for name, cells in columns])


def type_of(series: pl.Series) -> ColumnType:
    if series.dtype == pl.String:
        return "categorical"
    if series.dtype == pl.Boolean:
        return "boolean"
    if series.dtype == pl.Duration:
        return "time"
    return "date" if series.dtype == pl.Datetime else "numeric"


def tidy_cells(cells: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Text trimmed and normalised, with null for what is missing."""
    if len(cells) <= FEW_CELLS:
        markers, texts = {*spelling.MISSING, *missing}, set(cells.to_list()) - {None}
        if markers.isdisjoint(texts) and all(spelling.tidy(text) == text for text in texts):
            return cells
    elif len(cells) > _N_TRIAL_CELLS and cells.head(_N_TRIAL_CELLS).n_unique() * 10 < _N_TRIAL_CELLS:
        distinct = cells.unique()  # far quicker to look over, and usually in order already
        if _tidied(distinct, missing).equals(distinct):
            return cells
    return _tidied(cells, missing)


def _tidied(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    cells = cells.str.strip_chars(spelling.SPACES)
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.normalize("NFC")
    return _without(cells, cells.is_in([*spelling.MISSING, *missing]))


def narrowed(cells: pl.Series) -> pl.Series:
    """`spelling.narrow` for a column of any type."""
    if cells.dtype != pl.String or not cells.str.contains(_FULL_WIDTH).any():
        return cells
    return cells.str.replace_many(spelling.FULL_WIDTH)


def parse(series: pl.Series, kind: ColumnType, convention: Convention) -> Parsed:
    """A typed or tidy text column as `kind`."""
    n_infinite, formatted, n_bounds = 0, None, 0
    if series.dtype == pl.Float64:
        n_infinite = int(series.is_infinite().sum())
        series = _without(series, ~series.is_finite())
    cells = values = series if type_of(series) == kind else to_text(series)
    if type_of(cells) != kind:
        if kind == "numeric":
            values, formatted, n_bounds = _parse_quantities(cells, convention)
        elif kind == "date":
            values = _parse_dates(cells, convention)
        elif kind == "time":
            values = _by_distinct(cells, _parse_times)
        else:
            values = _by_distinct(cells, _parse_booleans)
    if values.null_count() == cells.null_count():
        return Parsed(values, pl.Series(dtype=pl.UInt32), n_infinite, formatted, n_bounds)
    lost = (values.is_null() & cells.is_not_null()).arg_true()
    lower = cells.gather(lost).str.to_lowercase()
    if lower.str.contains(_FULL_WIDTH).any():
        return parse(narrowed(cells), kind, convention)
    is_infinite = lower.is_in(spelling.INFINITE if kind == "numeric" else ())
    unread = lost.filter(~is_infinite & ~lower.is_in(spelling.NOT_AVAILABLE))
    has_dashes = kind == "numeric" and lower.is_in(spelling.DASHES).any()
    return Parsed(values, unread, int(is_infinite.sum()), formatted, n_bounds, has_dashes)


def convert(
    series: pl.Series, kind: ColumnType, convention: Convention, *, name: str, first_row: int = 0
) -> Parsed:
    """As `parse`, but the first cell that cannot be read is refused."""
    parsed = parse(series, kind, convention)
    if len(parsed.unread):
        raise first_unreadable(series, parsed, kind, name=name, first_row=first_row)
    return parsed


def first_unreadable(
    series: pl.Series, parsed: Parsed, kind: ColumnType, *, name: str, first_row: int = 0
) -> Invalid:
    row = parsed.unread[0]
    return spelling.unreadable(to_text(series[row : row + 1])[0], kind, column=name, row=first_row + row)


def without_markers(series: pl.Series, texts: Sequence[str], numbers: Sequence[float]) -> pl.Series:
    """The column with null for the markers of a missing value, as text or as numbers."""
    markers = {"categorical": texts, "numeric": numbers}.get(type_of(series))
    return _without(series, series.is_in(markers)) if markers else series


def retype(frame: pl.DataFrame, types: Mapping[str, ColumnType]) -> pl.DataFrame:
    """The typed frame with other types for some columns. Names that it lacks are passed over."""
    columns = {name: column_of(frame, name) for name in frame.columns}
    asked = {name: (columns[name], kind) for name, kind in types.items() if name in columns}
    for name, convention in choose_conventions(asked, STORED).items():
        columns[name] = convert(*asked[name], replace(convention, last_year=None), name=name).values
    return pl.DataFrame(columns)


def to_text(series: pl.Series) -> pl.Series:
    """Typed cells as text that reads back to the same values: `12` for 12.0, ISO 8601 for dates."""
    cell = pl.col(_CELL)
    kind = type_of(series)
    if kind == "numeric":
        is_whole = (cell == cell.floor()) & (cell.abs() < number_spelling.FIRST_INEXACT_INTEGER)
        whole = pl.when(is_whole).then(cell).cast(pl.Int64, strict=False).cast(pl.String)
        return _evaluate(series, pl.coalesce(whole, pl.when(~is_whole).then(cell).cast(pl.String)))
    if kind == "date" and not (series.to_physical() % DAY).sum():
        return series.cast(pl.Date).cast(pl.String).alias(_CELL)
    if kind == "date":
        text = cell.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
        return _evaluate(series, text.str.replace(r"\.000Z$", "Z").str.strip_suffix("T00:00:00Z"))
    if kind == "time":
        size = cell.dt.total_milliseconds().abs()
        parts = [(size // HOUR, 2), (size // MINUTE % 60, 2), (size // SECOND % 60, 2), (size % SECOND, 3)]
        sign = pl.when(cell.dt.total_milliseconds() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
        text = pl.format("{}{}:{}:{}.{}", sign, *(part.cast(pl.String).str.zfill(n) for part, n in parts))
        return _evaluate(series, text.str.replace(r"(:00)?\.000$", ""))
    return series.cast(pl.String)


def number_step(numbers: Floats) -> float:
    """The precision that numbers were recorded with: a power of ten up to 1, or 0 where there is none."""
    with np.errstate(over="ignore"):
        for decimals in range(_MOST_DECIMALS + 1):
            if all((part.round(decimals) == part).all() for part in (numbers[:_N_TRIAL_NUMBERS], numbers)):
                return float(f"1e-{decimals}")
    return 0.0


def _parse_quantities(cells: pl.Series, convention: Convention) -> tuple[pl.Series, pl.Series | None, int]:
    """Numbers, bounds, and yes or no among 1 and 0. Also the formatted cells, and how many are bounds."""
    values, formatted = _parse_numbers(cells, convention.decimal or ".")
    if formatted is None:
        return values, None, 0
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    rest, trained = cells.gather(rows), convention.trained
    is_bound = rest.str.contains(BOUND_SIGN)
    if is_bound.any():
        bounds = _parse_bounds(rest.filter(is_bound), values, convention)
        values = values.scatter(rows.filter(is_bound), bounds)
        formatted = pl.concat([formatted, rest.filter(is_bound).filter(bounds.is_not_null())])
    n_bounds = values.gather(rows).count()
    if len(rows) and (is_flag(trained) if trained else values.is_in([0.0, 1.0]).all()):
        truths = _by_distinct(rest, _parse_booleans).cast(pl.Float64)
        values = values.scatter(rows, values.gather(rows).fill_null(truths))
    if trained is None and formatted.str.contains("%", literal=True).any():
        values = _without_bare_percentages(values, cells, convention.markers)
    return values, formatted, n_bounds


def _parse_bounds(bounds: pl.Series, numbers: pl.Series, convention: Convention) -> pl.Series:
    """The step is the model's. In training it is that of the column's `numbers` and bounds together."""
    mark, markers, texts = convention.decimal or ".", convention.markers, bounds.unique().to_list()
    if convention.trained:
        step = convention.trained.step
    else:
        limits = pl.Series(
            [number_spelling.to_number(without_sign(t), mark) for t in texts], dtype=pl.Float64
        )
        step = number_step(pl.concat([limits, numbers]).drop_nulls().to_numpy())
        if any(beyond_bound(text, mark, step) in markers for text in texts):
            step = float(f"{step / 10:.0e}")
    values = [beyond_bound(text, mark, step, markers) for text in texts]
    return bounds.replace_strict(texts, values, return_dtype=pl.Float64)


def _without_bare_percentages(values: pl.Series, cells: pl.Series, markers: Sequence[float]) -> pl.Series:
    """Among percentages, a bare 7.5 is not read as 750%."""
    has_sign = cells.str.contains("%", literal=True)
    signed = values.filter(has_sign).drop_nulls().to_numpy()
    lacking = pl.Series(lack_percent_sign(values.to_numpy(), signed.min(), signed.max()))
    return _without(values, lacking & ~has_sign & ~values.is_in(list(markers)))


def _parse_numbers(
    cells: pl.Series, decimal: number_spelling.DecimalMark
) -> tuple[pl.Series, pl.Series | None]:
    """One cast reads the plain cells. Only those that it leaves, also returned, meet the patterns."""
    plain = cells
    if decimal == ",":
        plain = _without(cells, cells.str.contains(".", literal=True)).str.replace(",", ".", literal=True)
    values, formatted = plain.cast(pl.Float64, strict=False), None
    if values.null_count() > cells.null_count():
        rows = (values.is_null() & cells.is_not_null()).arg_true()
        formatted = cells.gather(rows)
        numbers = _parse_formatted(formatted.str.replace(number_spelling.FOOTNOTE, "$1"), decimal)
        values, formatted = values.scatter(rows, numbers), formatted.filter(numbers.is_not_null())
    return _without(values, ~values.is_finite()), formatted


def _parse_formatted(cells: pl.Series, decimal: number_spelling.DecimalMark) -> pl.Series:
    cell = pl.col(_CELL)
    point, comma = map(cell.str.contains, (number_spelling.WITH_POINT, number_spelling.WITH_COMMA))
    bare, gaps = cell.str.strip_chars(number_spelling.AFFIXES), dict.fromkeys(number_spelling.GROUPING, "")
    digits = (
        pl.when(comma if decimal == "," else comma & ~point)
        .then(bare.str.replace_many({**gaps, ".": "", ",": "."}))
        .when(point)
        .then(bare.str.replace_many({**gaps, ",": ""}))
    )
    scale = pl.when(cell.str.contains("%", literal=True)).then(pl.lit("e-2")).otherwise(pl.lit(""))
    sign = pl.when(cell.str.contains(number_spelling.NEGATIVE)).then(-1.0).otherwise(1.0)
    return _evaluate(cells, (digits + scale).cast(pl.Float64, strict=False) * sign)


def _parse_booleans(cells: pl.Series) -> pl.Series:
    return pl.Series([spelling.to_truth(cell) for cell in cells], dtype=pl.Boolean)


def _parse_times(cells: pl.Series) -> pl.Series:
    return pl.Series([*map(to_time, cells)], dtype=pl.Float64).cast(pl.Int64).cast(pl.Duration("ms"))


def _parse_dates(cells: pl.Series, convention: Convention) -> pl.Series:
    """Days and times are read apart, because each repeats far more often than the two together."""

    def parse_days(days: pl.Series) -> pl.Series:
        order, last_year = convention.date_order, convention.last_year
        return pl.Series([date_spelling.to_day(day, order, last_year) for day in days], dtype=pl.Int64) * DAY

    start = cells.str.find(date_spelling.DAY_END) + 1
    if start.count() == 0:
        return _by_distinct(cells, parse_days).cast(pl.Datetime("ms"))
    # `start` counts bytes and slices count characters, but they differ only after a day that is unreadable.
    days = _by_distinct(cells.str.head(pl.lit(start.fill_null(cells.str.len_bytes()))), parse_days)
    times = _by_distinct(cells.str.slice(pl.lit(start)), _parse_clocks).set(start.is_null(), 0)
    moments = days + times
    in_range = moments.is_between(date_spelling.FIRST_MOMENT, date_spelling.LAST_MOMENT)
    return _without(moments, ~in_range).cast(pl.Datetime("ms"))


def _parse_clocks(clocks: pl.Series) -> pl.Series:
    def count(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64).fill_null(0)

    hour, half = pl.col("hour").cast(pl.Int64), pl.col("half")
    afternoon = half.is_in(["P", "p"]).cast(pl.Int64) * 12
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + afternoon)
    zone = count("zone_hour") * 60 + count("zone_minute")
    minutes = hour * 60 + count("minute") + pl.when(pl.col("sign") == "-").then(zone).otherwise(-zone)
    milliseconds = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    parts = clocks.str.extract_groups(date_spelling.CLOCK).struct.unnest()
    return parts.select((minutes * 60 + count("second")) * 1000 + milliseconds).to_series()


def _by_distinct(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = cells.unique().drop_nulls()
    return read(distinct).gather(cells.cast(pl.Enum(distinct)).to_physical()).alias(_CELL)


def _without(series: pl.Series, unwanted: pl.Series) -> pl.Series:
    return series.set(unwanted.fill_null(False), None) if unwanted.any() else series


def _evaluate(series: pl.Series, expression: pl.Expr) -> pl.Series:
    return series.to_frame(_CELL).select(expression.alias(_CELL)).to_series()
