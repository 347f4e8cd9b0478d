"""Choosing one column's type, and giving its cells that type."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid, Notice, notice
from whytree.tables import spelling
from whytree.tables.conventions import Convention, ParseContext, trial_cells
from whytree.tables.date_spelling import to_moment
from whytree.tables.inference import codes, read_warnings
from whytree.tables.inference.centuries import choose_last_year, years_in
from whytree.tables.number_spelling import BOUND_SIGN, to_number, without_footnote, without_sign
from whytree.tables.parsing import Parsed, convert, first_unreadable, parse, type_of
from whytree.tables.time_spelling import TWO_PARTS, WITH_SECONDS, is_surely_time

# With up to this many values, a column may be a scale whose text cells are levels, as in 0, 1, 2, 3+.
_MOST_LEVELS = 20
# Up to this many words may fill much of a column of measurements, as "unknown" does.
_MOST_PLACEHOLDERS = 3
# Up to this many whole numbers in a row, with a bound, are the steps of a scale: 0, 1, 2, >2.
_MOST_STEPS = 5
_MOST_HOURS_OF_RACE = 5
_RATIO = r"^[1-9][0-9]*:[0-9]+$"
_BAND = r"^[^0-9]?[0-9][0-9.,]*\s*(?:[-\u2013<]+|to)\s*[^0-9]?[0-9]"


@dataclass(frozen=True)
class Typed:
    """`decisions` is the column's entry in `read_as`. `unread` has the rows that were blanked as dirty."""

    values: pl.Series
    warnings: list[Notice]
    decisions: dict[str, Any] = field(default_factory=dict)
    unread: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    has_percentages: bool = False


def guess_type(series: pl.Series) -> ColumnType:
    """The type worth trying on the whole column, from a few of its cells."""
    if series.dtype != pl.String:
        return type_of(series)
    trial = trial_cells(series)
    if trial.str.to_lowercase().is_in(spelling.NOT_AVAILABLE).all():
        trial = trial_cells(series.filter(~series.str.to_lowercase().is_in(spelling.NOT_AVAILABLE)))
    texts = Counter(map(spelling.narrow, trial.to_list()))
    known = {text: count for text, count in texts.items() if text.lower() not in spelling.NOT_AVAILABLE}
    with_digits = [text for text in known if any(map(str.isdigit, text))]

    def n_cells(fits: Callable[[str], object]) -> int:
        return sum(known[text] for text in with_digits if fits(text))

    n_numbers = n_cells(lambda text: to_number(without_sign(without_footnote(text))) is not None)
    if n_numbers * 2 > (n_known := sum(known.values())):
        return "numeric"
    counts: dict[ColumnType, int] = {
        "numeric": n_numbers,
        "boolean": sum(count for text, count in known.items() if text.lower() in spelling.BOOLEANS),
        "date": n_cells(lambda text: (to_moment(text, "dmy"), to_moment(text, "mdy")) != (None, None)),
        "time": n_cells(is_surely_time),
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] * 5 > n_known else "categorical"


def type_dates(
    cells: pl.Series,
    convention: Convention,
    name: str,
    context: ParseContext,
    this_year: int,
    *,
    is_given: bool,
    is_strict: bool,
) -> Typed:
    """As `type_column`, once the century of any two-digit years is settled."""
    short, full = years_in(cells)
    if not short:
        return type_column(cells, "date", convention, name, is_given=is_given, is_strict=is_strict)
    chosen = (
        context.options.last_year
        or choose_last_year(short, full, name, this_year)
        or context.notation.last_years.get(name)
    )
    convention = replace(convention, last_year=chosen or this_year)
    typed = type_column(cells, "date", convention, name, is_given=is_given, is_strict=is_strict)
    if type_of(typed.values) != "date":
        return typed
    if chosen is None:
        question = read_warnings.ambiguous_century(max(short), this_year, name)
        if is_given:
            raise Invalid("ambiguous_century", question, field="last_year")
        return Typed(cells, [read_warnings.unknown_century(question, this_year, name)])
    warnings = [*typed.warnings, read_warnings.two_digit_years(chosen, name)]
    return replace(typed, warnings=warnings, decisions={**typed.decisions, "two_digit_years": True})


def type_column(
    cells: pl.Series, kind: ColumnType, convention: Convention, name: str, *, is_given: bool, is_strict: bool
) -> Typed:
    """A column whose type `is_given` takes it or is refused; with `is_strict`, even for one dirty cell."""
    warnings = [*filter(None, [convention.warning])]
    if is_strict or cells.dtype != pl.String:
        parsed = convert(cells, kind, convention, name=name)
    elif is_given:
        parsed = parse(cells, kind, convention)
        if len(parsed.unread) and _objections(cells, parsed, kind, convention, name) is not None:
            raise first_unreadable(cells, parsed, kind, name=name)
    elif cells.count() == 0:
        return Typed(cells, [notice("empty_column", f"'{name}' has no values.", name)])
    elif kind == "categorical":
        return Typed(cells, [*read_warnings.of_lookalikes(cells, name)])
    else:
        parsed = parse(cells, kind, convention)
        if (objections := _objections(cells, parsed, kind, convention, name)) is not None:
            return Typed(cells, objections)
        if kind == "numeric" and codes.has_zeros(cells, parsed.values):
            warnings.append(read_warnings.padded_numbers(name))
        if kind == "time" and (known := cells.filter(parsed.values.is_not_null())).str.contains(_RATIO).all():
            warnings.append(read_warnings.bare_times(known[0], name))
    decisions = {
        "decimal": convention.decimal,
        "date_order": convention.date_order if kind == "date" else None,
        "blanked": len(parsed.unread) + parsed.n_infinite,
        "bounds": parsed.n_bounds,
    }
    warnings += read_warnings.of_values(cells, parsed, kind, name)
    made = {key: value for key, value in decisions.items() if value}
    return Typed(parsed.values, warnings, made, parsed.unread, parsed.has_percentages)


def _objections(
    cells: pl.Series, parsed: Parsed, kind: ColumnType, convention: Convention, name: str
) -> list[Notice] | None:
    """None if the column can be `kind`. Otherwise it stays text, with these warnings."""
    if kind == "numeric" and _has_codes(cells, parsed.values, name):
        return [read_warnings.codes_as_text(name)] if len(parsed.unread) < parsed.values.count() else []
    if kind == "date" and codes.are_fiscal_years(cells):
        return [read_warnings.doubtful_months(cells.drop_nulls()[0], "a span of two years", name)]
    if kind == "date" and codes.are_days_of_months(cells):
        return [read_warnings.doubtful_months(cells.drop_nulls()[0], "a month and a day", name)]
    if kind == "time" and cells.gather(parsed.unread).str.contains(_RATIO).any():
        return []
    if kind == "time" and (cell := _may_lack_hours(cells)):
        return [read_warnings.ambiguous_times(cell, name)]
    if parsed.n_bounds and _is_scale(cells, parsed):
        return []
    if parsed.unread.is_empty():
        return None
    if kind == "boolean":
        return []
    unread = cells.gather(parsed.unread)
    if kind == "date" and convention.date_order is None:
        ambiguous = unread.filter(parse(unread, kind, Convention(date_order="dmy")).values.is_not_null())
        if len(ambiguous):
            return [read_warnings.ambiguous_dates(ambiguous[0], name)]
    if _are_dirty_cells(unread, parsed.values.drop_nulls()):
        return None
    is_mostly_read = parsed.values.count() >= len(unread) or parsed.values.n_unique() > _MOST_LEVELS
    return [read_warnings.left_as_text(unread, kind, name)] if is_mostly_read else []


def _is_scale(cells: pl.Series, parsed: Parsed) -> bool:
    """Whether the column's bounds name classes, as in `<18`, `18-30`, `>65`, and not measurements."""
    measured = parsed.values.filter(~cells.str.contains(BOUND_SIGN)).drop_nulls().unique().sort()
    if len(measured) > _MOST_LEVELS:
        return False
    if measured.is_empty() or cells.gather(parsed.unread).str.contains(_BAND).any():
        return True
    are_steps = len(measured) <= _MOST_STEPS and measured[0] in (0, 1) and (measured.diff() == 1).all()
    return are_steps and parsed.n_bounds * 100 > len(cells)


def _are_dirty_cells(unread: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that could not be read are mistakes, and not categories in their own right."""
    n_unread, n_cells = len(unread), len(unread) + len(values)
    if n_unread <= max(min(2, n_cells // 5), n_cells // 100):
        return True
    if values.n_unique() <= _MOST_LEVELS:
        return False
    return n_unread * 10 <= n_cells or unread.n_unique() <= _MOST_PLACEHOLDERS


def _has_codes(cells: pl.Series, numbers: pl.Series, name: str) -> bool:
    """Whether reading these as numbers would lose digits, or leading zeros that matter."""
    if codes.has_zeros(cells, numbers):
        return not codes.is_calendar_part(cells, numbers, name)
    return codes.has_long_integers(cells, numbers)


def _may_lack_hours(cells: pl.Series) -> str | None:
    """A cell such as `58:30`, if it stands among those of an hour or two, such as `1:02:10`."""
    distinct = cells.unique().drop_nulls()
    with_seconds = distinct.filter(distinct.str.contains(WITH_SECONDS))
    firsts = distinct.str.extract(TWO_PARTS).cast(pl.Int64, strict=False)
    if with_seconds.is_empty() or (place := firsts.arg_max()) is None:
        return None
    hours = max(with_seconds.str.extract(WITH_SECONDS).cast(pl.Int64, strict=False).fill_null(0))
    return distinct[place] if hours <= _MOST_HOURS_OF_RACE and 3 * hours < firsts[place] < 60 else None
