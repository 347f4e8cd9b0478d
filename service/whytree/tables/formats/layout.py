"""From the grid beneath a header to the table: without its padding, units, totals and footnotes."""

import re
from collections.abc import Mapping
from math import isclose
from typing import NamedTuple

import polars as pl

from whytree.problems import Notice, listing, notice
from whytree.tables.formats.header import N_HEAD_ROWS, Header, Row, is_units_row, is_value
from whytree.tables.spelling import SPACES, tidy

_TOTAL = re.compile(r"(grand |sub)?totals?( \(.*\))?:?|(sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_MOST_FOOTNOTES = 10


class Grid(NamedTuple):
    """Columns of text or Float64. `spellings` is as in `Cells`."""

    frame: pl.DataFrame
    spellings: Mapping[str, pl.Series] = {}


def table_of_grid(source: Grid, header: Header, *, keep_empty_rows: bool) -> tuple[Grid, list[Notice]]:
    """`source` has the rows beneath the header, under names of no meaning.

    With `keep_empty_rows`, those above the last row of data stay, so that every row keeps its place.
    """
    grid, warnings = source.frame, list(header.warnings)
    names = dict(zip(grid.columns, header.names(grid.width), strict=True))
    named = {key for key, cell in zip(grid.columns, header.cells, strict=False) if cell}
    used = [key for key in grid.columns if key in named or _filled(grid[key]).any()]
    if used:
        # With no header, places are all that tells the columns apart.
        grid = grid[used] if header.cells else grid[:, : grid.columns.index(used[-1]) + 1]
    grid = padded = _without_footnotes(grid, warnings)
    places, start = pl.int_range(grid.height, eager=True), 0
    if len(empty := empty_rows(grid)):
        places = places.filter(~places.is_in(empty.cast(pl.Int64).implode()))
        grid = grid[places]
        if not keep_empty_rows:
            warnings.append(notice("empty_rows", f"Empty rows were left out: {len(empty)}."))
    if header.cells:
        if (grid := _without_units(grid, warnings)).height < len(places):
            start, places = places[0] + 1, places[1:]
        for name in (names[key] for key in grid.columns if key not in named):
            message = f"A column has no name and is called '{name}'."
            warnings.append(notice("unnamed_column", message, name))
    grid = _without_totals(grid, warnings)
    places = places.head(grid.height)
    if keep_empty_rows and len(places) and (n_kept := places[-1] + 1 - start - len(places)):
        message = f"Empty rows keep their places, with every value missing: {n_kept}."
        warnings.append(notice("empty_rows", message))
        grid, places = padded[start : places[-1] + 1], pl.int_range(start, places[-1] + 1, eager=True)
    kept = set(grid.columns)
    spellings = {
        names[key]: texts if len(places) == len(texts) else texts.gather(places)
        for key, texts in source.spellings.items()
        if key in kept and texts.count()
    }
    return Grid(pl.DataFrame({names[key]: grid[key] for key in grid.columns}), spellings), warnings


def empty_rows(grid: pl.DataFrame) -> pl.Series:
    """The places of the rows that hold nothing."""
    places = (~_filled(grid.to_series())).arg_true()
    for column in grid.iter_columns():
        if len(places):
            places = places.filter(~_filled(column.gather(places)))
    return places


def _filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_null()
    return (column.str.strip_chars(SPACES) != "").fill_null(False)


def _texts(grid: pl.DataFrame) -> list[Row]:
    return [["" if cell is None else tidy(str(cell)) for cell in row] for row in grid.iter_rows()]


def _without_footnotes(grid: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    """Footnotes are phrases that stand alone in the first column of the last rows."""
    notes, n_rows = [], 0
    for first, *others in reversed(_texts(grid.slice(1).tail(_MOST_FOOTNOTES))):
        is_phrase = first.startswith(("#", "*", "```")) or ": " in first or first.count(" ") > 2
        if not others or any(others) or (first and not is_phrase):
            break
        n_rows += 1
        notes += [first[:60]] if first else []
    if not notes:
        return grid
    warnings.append(
        notice("footnote_rows", f"Notes beneath the table were left out: {listing(notes[::-1])}.")
    )
    return grid.head(-n_rows)


def _without_units(grid: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    if grid.height < 2 or any(map(is_value, _texts(grid.head(1))[0])):
        return grid
    first, *below = _texts(grid.head(N_HEAD_ROWS))
    if not is_units_row(first, below):
        return grid
    message = (
        f"The row beneath the names looks like units, and was left out: {listing([*filter(None, first)])}."
    )
    warnings.append(notice("units_row", message))
    return grid.slice(1)


def _without_totals(grid: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    """A last row is left out if it is labelled as totals, or not at all, and adds up the rows above."""
    if grid.height < 3:
        return grid
    last, above = dict(zip(grid.columns, _texts(grid.tail(1))[0], strict=True)), grid.head(-1)
    words = {key: cell for key, cell in last.items() if cell and not is_value(cell)}
    is_labelled = any(
        _TOTAL.fullmatch(cell) and cell not in above[key].cast(pl.String) for key, cell in words.items()
    )
    if not is_labelled and (words or all(last.values())):
        return grid
    n_sums = sum(_ends_in_sum(grid[key]) for key, cell in last.items() if is_value(cell))
    if n_sums >= (1 if is_labelled else 2) and len(words) <= 1:
        warnings.append(notice("totals_row", "The last row adds up the others, and was left out."))
        return above
    if is_labelled or (n_sums and grid.height > 10):
        message = "The last row looks like totals, but was kept. If it is not data, remove it from the file."
        warnings.append(notice("totals_row", message))
    return grid


def _ends_in_sum(column: pl.Series) -> bool:
    readings = [column]
    if column.dtype == pl.String:
        readings = [column.str.replace_all(rf"[^-0-9{mark}]", "").str.replace(",", ".") for mark in ".,"]
    for reading in readings:
        numbers = reading.cast(pl.Float64, strict=False)
        terms, total = numbers.head(-1), numbers[-1]
        if total and (terms != 0).sum() > 1 and isclose(terms.sum(), total, rel_tol=1e-4):
            return True
    return False
