"""The one typing step: text cells of any format become typed columns, with a warning wherever in doubt."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.engine.threads import in_threads
from whytree.problems import Invalid, Notice, notice, suggestion
from whytree.tables import doubts, number_spelling, spelling
from whytree.tables.chunks import to_chunks
from whytree.tables.conventions import Convention, hints_for, settle, trial_cells, unanimous
from whytree.tables.date_spelling import to_moment
from whytree.tables.habits import NO_HABITS, Habits
from whytree.tables.ids import mark_ids
from whytree.tables.parsing import (
    Parsed,
    column_of,
    convert,
    first_unreadable,
    parse,
    type_of,
    without_markers,
)
from whytree.tables.profiles import content_hash, profiles_of
from whytree.tables.table import Cells, ReadOptions, Table

# Up to this many values may be a scale whose odd ones belong to it, as in 0, 1, 2, 3+.
_MOST_LEVELS = 20
# Up to this many words may fill much of a column of measurements, as "unknown" does.
_MOST_STAND_INS = 3


@dataclass(frozen=True)
class _Typed:
    """`decisions` is the column's entry in `read_as`. `is_marked` if it held a number that means missing."""

    values: pl.Series
    warnings: list[Notice]
    decisions: dict[str, Any] = field(default_factory=dict)
    is_marked: bool = False


def type_cells(
    cells: Cells,
    options: ReadOptions,
    habits: Habits = NO_HABITS,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    """The typed table, ready to store.

    `habits` and the `expected` types are those of a version that the table is to be read like. Those types
    give way to the options and outrank the format's. Unlike both, they put up with a few dirty cells.
    """
    frame, read_as, warnings = _type_columns(cells, options, habits, expected or {})
    profiles = profiles_of(frame)
    warnings += mark_ids(frame, profiles)
    return Table(frame, content_hash(frame), to_chunks(frame), profiles, read_as, warnings)


def _type_columns(
    cells: Cells, options: ReadOptions, habits: Habits, expected: Mapping[str, ColumnType]
) -> tuple[pl.DataFrame, dict[str, Any], list[Notice]]:
    """The typed frame, its `read_as` and its warnings."""
    names = cells.frame.columns
    for name in options.types:
        if name not in names:
            detail = f"There is no column '{name}' to give a type. {suggestion(name, names)}"
            raise Invalid("unknown_column", detail, field="type")
    given = {**cells.declared, **expected, **options.types}
    stated = cells.declared.keys() - expected.keys() | options.types.keys()
    known_markers = cells.read_as.get("missing", spelling.MISSING)
    inherited = [marker for marker in habits.missing if marker not in known_markers]
    markers = [*known_markers, *inherited]
    numbers = Habits(markers, options.decimal or habits.decimal).missing_numbers()
    columns = {}
    for name in names:
        series = without_markers(column_of(cells.frame, name), inherited, numbers)
        columns[name] = (series, given.get(name) or _guess(series))
    conventions = settle(columns, hints_for(cells, options, habits))
    if "delimiter" in cells.read_as:  # the reader has typed some columns, and only those with decimal points
        for name, (series, _) in columns.items():
            if series.dtype == pl.Float64 and (trial_cells(series) % 1).sum():
                conventions[name] = Convention(".")

    def type_column(name: str) -> _Typed:
        found = _type(
            *columns[name], conventions[name], name, is_given=name in given, is_strict=name in stated
        )
        values = without_markers(found.values, (), numbers)
        return replace(
            found, values=values, is_marked=name in cells.marked or values.count() < found.values.count()
        )

    typed = dict(zip(names, in_threads(type_column, names), strict=True))
    decisions = {name: column.decisions for name, column in typed.items() if column.decisions}
    read_as = {
        **cells.read_as,
        "missing": markers,
        "decimal": options.decimal or _shared(decisions, "decimal"),
        "date_order": options.date_order or _shared(decisions, "date_order"),
        "types": dict(options.types),
        "columns": decisions,
    }
    warnings = [*cells.warnings, *(warning for column in typed.values() for warning in column.warnings)]
    marked = [name for name, column in typed.items() if column.is_marked]
    if options.missing and len(marked) > 1:
        warnings.append(doubts.shared_marker(marked))
    return pl.DataFrame({name: column.values for name, column in typed.items()}), read_as, warnings


def _shared(decisions: Mapping[str, dict[str, Any]], key: str) -> Any:
    return unanimous(column.get(key) for column in decisions.values())


def _guess(series: pl.Series) -> ColumnType:
    """The type worth trying on the whole column, from a few of its cells."""
    if series.dtype != pl.String:
        return type_of(series)
    trial = trial_cells(series)
    if trial.str.to_lowercase().is_in(spelling.NOT_AVAILABLE).all():
        trial = trial_cells(series.filter(~series.str.to_lowercase().is_in(spelling.NOT_AVAILABLE)))
    texts = [text for text in trial.to_list() if text.lower() not in spelling.NOT_AVAILABLE]
    n_numbers = sum(number_spelling.to_number(text) is not None for text in texts)
    if n_numbers * 2 > len(texts):
        return "numeric"
    counts: dict[ColumnType, int] = {
        "numeric": n_numbers,
        "boolean": sum(text.lower() in spelling.BOOLEANS for text in texts),
        "date": sum((to_moment(text, "dmy"), to_moment(text, "mdy")) != (None, None) for text in texts),
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] * 5 > len(texts) else "categorical"


def _type(
    cells: pl.Series, kind: ColumnType, convention: Convention, name: str, *, is_given: bool, is_strict: bool
) -> _Typed:
    """A column whose type `is_given` takes it or is refused; with `is_strict`, even for one dirty cell."""
    if is_strict or cells.dtype != pl.String:
        parsed = convert(cells, kind, convention, name=name)
    elif is_given:
        parsed = parse(cells, kind, convention)
        if len(parsed.unread) and _objections(cells, parsed, kind, convention, name) is not None:
            raise first_unreadable(cells, parsed, kind, name=name)
    elif cells.count() == 0:
        return _Typed(cells, [notice("empty_column", f"'{name}' has no values.", name)])
    elif kind == "categorical":
        return _Typed(cells, [*doubts.of_lookalikes(cells, name), *doubts.of_categories(cells, name)])
    else:
        parsed = parse(cells, kind, convention)
        if (objections := _objections(cells, parsed, kind, convention, name)) is not None:
            return _Typed(cells, [*objections, *doubts.of_categories(cells, name)])
    decisions = {
        "decimal": convention.decimal,
        "date_order": convention.date_order if kind == "date" else None,
        "blanked": len(parsed.unread) + parsed.n_infinite,
    }
    warnings = [*filter(None, [convention.doubt]), *doubts.of_values(cells, parsed, kind, name)]
    return _Typed(parsed.values, warnings, {key: value for key, value in decisions.items() if value})


def _objections(
    cells: pl.Series, parsed: Parsed, kind: ColumnType, convention: Convention, name: str
) -> list[Notice] | None:
    """None if the column can be `kind`, or else what to say of its staying text."""
    if kind == "numeric" and _has_codes(cells, parsed.values):
        return [doubts.codes_as_text(name)] if len(parsed.unread) < parsed.values.count() else []
    if parsed.unread.is_empty():
        return None
    if kind == "boolean":
        return []
    unread = cells.gather(parsed.unread)
    if kind == "date" and convention.date_order is None:
        open_cells = unread.filter(parse(unread, kind, Convention(date_order="dmy")).values.is_not_null())
        if len(open_cells):
            return [doubts.ambiguous_dates(open_cells[0], name)]
    if _are_strays(unread, parsed.values.drop_nulls()):
        return None
    is_mostly_read = parsed.values.count() >= len(unread) or parsed.values.n_unique() > _MOST_LEVELS
    return [doubts.left_as_text(unread, kind, name)] if is_mostly_read else []


def _are_strays(unread: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that could not be read are dirt, and not categories in their own right."""
    n_unread, n_cells = len(unread), len(unread) + len(values)
    if n_unread <= max(min(2, n_cells // 5), n_cells // 100):
        return True
    if values.n_unique() <= _MOST_LEVELS:
        return False
    return n_unread * 10 <= n_cells or unread.n_unique() <= _MOST_STAND_INS


def _has_codes(cells: pl.Series, numbers: pl.Series) -> bool:
    """Whether reading these as numbers would lose leading zeros or digits."""
    large = cells.filter(numbers.abs() >= number_spelling.FIRST_INEXACT_INTEGER)
    # The range holds what starts with a zero and a digit, and is far quicker to test than a pattern.
    has_zeros = ((cells >= "00") & (cells < "0:") & numbers.is_not_null()).any()
    return has_zeros or large.str.contains(number_spelling.INTEGER).any()
