"""The one typing step: text cells of any format become typed columns, with a warning for each guess."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.engine.threads import in_threads
from whytree.problems import Invalid, suggestion
from whytree.tables.chunks import to_chunks
from whytree.tables.conventions import Convention, ParseContext, choose_conventions, trial_cells, unanimous
from whytree.tables.date_spelling import LAST_YEAR
from whytree.tables.inference import read_warnings
from whytree.tables.inference.categories import merged_spellings
from whytree.tables.inference.centuries import last_year_around
from whytree.tables.inference.codes import check_final_zeros
from whytree.tables.inference.column_typing import Typed, guess_type, type_column, type_dates
from whytree.tables.inference.counts import find_counts, taken_as_weight
from whytree.tables.inference.ids import mark_ids
from whytree.tables.inference.markers import check_shared_number, holds_places, markers_shown, unmarked
from whytree.tables.inference.profiles import content_hash, profiles_of
from whytree.tables.notation import NO_NOTATION, Notation
from whytree.tables.originals import originals_of
from whytree.tables.parsing import column_of, narrowed, parse, tidy_cells, to_text, type_of, without_markers
from whytree.tables.table import Cells, ReadOptions, Table


def type_cells(
    cells: Cells,
    options: ReadOptions,
    notation: Notation = NO_NOTATION,
    expected: Mapping[str, ColumnType] | None = None,
) -> Table:
    """The typed table, ready to store.

    `notation` and the `expected` types are those of a version that the table is to be read like. A type
    in the options overrides an expected one, which overrides the format's. Only an expected type lets a few
    unreadable cells count as missing.
    """
    this_year = datetime.now(UTC).year
    cells = cells if options.keep_all else cells.without_row_names()
    context = ParseContext.of(cells, options, notation)
    typed, marked = _type_columns(cells, context, expected or {}, this_year)
    warnings = list(cells.warnings)
    shared = _check_shared_numbers(cells, options, {name: typed[name] for name in marked})
    typed, inferred = _settle_categories(cells, typed, stated=options.types)
    warnings += [warning for column in typed.values() for warning in column.warnings]
    warnings += [read_warnings.shared_marker(shared)] if shared else []
    frame = pl.DataFrame({name: column.values for name, column in typed.items()})
    profiles, originals = profiles_of(frame), _originals(cells, typed)
    warnings += mark_ids(frame, profiles)
    warnings += read_warnings.of_day_numbers(profiles)
    weight, of_counts = find_counts(frame, profiles)
    if cells.weight:
        weight, of_counts = cells.weight, [taken_as_weight(cells.weight, "The file gives its rows weights.")]
    warnings += of_counts
    decisions = {name: column.decisions for name, column in typed.items() if column.decisions}
    found = replace(
        context.notation.with_markers_of(inferred),
        decimal=options.decimal or _shared(decisions, "decimal"),
        date_order=options.date_order or _shared(decisions, "date_order"),
        percentages=[name for name, column in typed.items() if column.has_percentages],
        last_years=_last_years(typed, options, this_year),
    )
    read_as = {
        **cells.read_as,
        **found.read_as(),
        **({"last_year": options.last_year} if options.last_year else {}),
        **({"weight": weight} if weight else {}),
        "types": dict(options.types),
        "columns": decisions,
        **({"originals_sha256": content_hash(originals)} if originals.width else {}),
    }
    return Table(frame, content_hash(frame), to_chunks(frame, originals), profiles, read_as, warnings)


def _type_columns(
    cells: Cells, context: ParseContext, expected: Mapping[str, ColumnType], this_year: int
) -> tuple[dict[str, Typed], list[str]]:
    """Each column typed, and the names of those that held a number that means missing."""
    names, options = cells.frame.columns, context.options
    for name in options.types:
        if name not in names:
            detail = f"There is no column '{name}' to give a type. {suggestion(name, names)}"
            raise Invalid("unknown_column", detail, field="type")
    given = {**cells.declared, **expected, **options.types}
    stated = cells.declared.keys() - expected.keys() | options.types.keys()
    notation = replace(context.notation, decimal=options.decimal or context.notation.decimal)
    columns = {}
    for name in names:
        series = unmarked(column_of(cells.frame, name), notation.of_column(name))
        kind = given.get(name) or guess_type(series)
        columns[name] = (series if kind == "categorical" else narrowed(series), kind)
    conventions = choose_conventions(columns, context)
    if "delimiter" in cells.read_as:  # the reader has typed some columns, and only those with decimal points
        for name, (series, _) in columns.items():
            if series.dtype == pl.Float64 and (trial_cells(series) % 1).sum():
                conventions[name] = Convention(".")

    def typed_and_marked(name: str) -> tuple[Typed, bool]:
        (series, kind), numbers = columns[name], notation.of_column(name).missing_numbers()
        convention = replace(conventions[name], markers=numbers)
        strictness = {"is_given": name in given, "is_strict": name in stated}
        if kind == "date":
            found = type_dates(series, convention, name, context, this_year, **strictness)
        else:
            found = type_column(series, kind, convention, name, **strictness)
        if name not in given and type_of(found.values) == "numeric":
            found = _unless_codes(found, series, cells.spellings.get(name), name)
        values = without_markers(found.values, (), numbers)
        return replace(found, values=values), name in cells.marked or values.count() < found.values.count()

    both = dict(zip(names, in_threads(typed_and_marked, names), strict=True))
    return {name: typed for name, (typed, _) in both.items()}, [name for name in names if both[name][1]]


def _unless_codes(numbers: Typed, cells: pl.Series, spelt: pl.Series | None, name: str) -> Typed:
    texts, warnings = check_final_zeros(cells, spelt, name)
    if texts is None:
        return replace(numbers, warnings=[*numbers.warnings, *warnings])
    return Typed(texts.set(cells.is_null(), None), warnings)


def _check_shared_numbers(cells: Cells, options: ReadOptions, marked: Mapping[str, Typed]) -> list[str]:
    """Checks each number in `missing` that names no column, and returns the columns that share one."""

    def numbers(series: pl.Series, name: str) -> pl.Series:
        convention = Convention(marked[name].decisions.get("decimal"))
        return parse(tidy_cells(to_text(series)), "numeric", convention).values

    sharing: list[str] = []
    for marker in Notation(options.missing, options.decimal).missing_numbers() if len(marked) > 1 else ():
        left = {
            name: numbers(column.values.unique(), name)
            for name, column in marked.items()
            if marker in numbers(column_of(cells.sent, name).filter(column.values.is_null()), name)
        }
        check_shared_number(marker, left)
        sharing += [name for name in left if len(left) > 1 and name not in sharing]
    return sharing


def _settle_categories(
    cells: Cells, typed: Mapping[str, Typed], stated: Collection[str]
) -> tuple[dict[str, Typed], Notation]:
    """Text columns without the markers that the file shows, and with one spelling for each category.

    Also returns those markers. They hold for every column, unless NA may be a place in one.
    """
    texts = [name for name, column in typed.items() if type_of(column.values) == "categorical"]
    shown = {"NA"} if cells.has_bare_na else set()
    for name in typed.keys() - texts:
        shown |= markers_shown(column_of(cells.frame, name), typed[name].values)

    def settled(name: str) -> tuple[Typed, set[str]]:
        column = typed[name]
        is_place = "NA" in shown and not cells.has_bare_na and holds_places(column.values)
        markers = shown - {"NA"} if is_place else shown
        found = sorted(marker for marker in markers if (column.values == marker).any())
        values = without_markers(column.values, found, ())
        warnings, decisions = list(column.warnings), dict(column.decisions)
        if found:
            decisions["inferred_missing"] = found
        if name not in stated and (merged := merged_spellings(values)):
            values, decisions["merged"] = values.replace(merged), len(merged)
            warnings.append(read_warnings.merged_categories(merged, name))
        if name not in stated and name not in cells.declared:
            warnings += read_warnings.of_categories(values, name)
        return replace(column, values=values, warnings=warnings, decisions=decisions), markers

    both = dict(zip(texts, in_threads(settled, texts), strict=True))
    used = {marker for column, _ in both.values() for marker in column.decisions.get("inferred_missing", ())}
    general = used.intersection(*(markers for _, markers in both.values()))
    own = {name: sorted(rest) for name, (_, markers) in both.items() if (rest := markers & used - general)}
    columns = {**typed, **{name: column for name, (column, _) in both.items()}}
    return columns, Notation(sorted(general), column_missing=own)


def _last_years(typed: Mapping[str, Typed], options: ReadOptions, this_year: int) -> dict[str, int]:
    years = {}
    for name, column in typed.items():
        if type_of(column.values) == "date" and column.values.count():
            span = column.values.dt.year().drop_nulls().to_numpy()
            years[name] = options.last_year or last_year_around(int(span.min()), int(span.max()), this_year)
    return {name: year for name, year in years.items() if year != LAST_YEAR}


def _originals(cells: Cells, typed: Mapping[str, Typed]) -> pl.DataFrame:
    names, sent = list(typed), cells.sent if cells.sent.width else cells.frame

    def at(position: int) -> dict[str, pl.Series]:
        name = names[position]
        column, spelt = typed[name], cells.spellings.get(name)
        return originals_of(position, column_of(sent, name), column.values, column.unread, spelt)

    return pl.DataFrame(
        {key: series for each in in_threads(at, range(len(names))) for key, series in each.items()}
    )


def _shared(decisions: Mapping[str, dict[str, Any]], key: str) -> Any:
    return unanimous(column.get(key) for column in decisions.values())
