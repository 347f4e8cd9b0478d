"""From the grid beneath a header to the table: without its padding, units, totals and footnotes."""

import re
from math import isclose

import polars as pl

from whytree.problems import Notice, listing, notice
from whytree.tables.header import N_HEAD_ROWS, Header, Row, is_units_row, is_value
from whytree.tables.spelling import SPACES, tidy

_TOTAL = re.compile(r"(grand |sub)?totals?( \(.*\))?:?|(sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_MOST_FOOTNOTES = 10


def table_of_grid(grid: pl.DataFrame, header: Header) -> tuple[pl.DataFrame, list[Notice]]:
    """`grid` has the rows beneath the header, as text or Float64, under names of no meaning."""
    warnings = list(header.warnings)
    names = dict(zip(grid.columns, header.names(grid.width), strict=True))
    named = {key for key, cell in zip(grid.columns, header.cells, strict=False) if cell}
    used = [key for key in grid.columns if key in named or _filled(grid[key]).any()]
    if used:
        # With no header, places are all that tells the columns apart.
        grid = grid[used] if header.cells else grid[:, : grid.columns.index(used[-1]) + 1]
    grid = _without_empty_rows(_without_footnotes(grid, warnings), warnings)
    if header.cells:
        grid = _without_units(grid, warnings)
        for name in (names[key] for key in grid.columns if key not in named):
            message = f"A column has no name and is called '{name}'."
            warnings.append(notice("unnamed_column", message, name))
    grid = _without_totals(grid, warnings)
    return pl.DataFrame({names[key]: grid[key] for key in grid.columns}), warnings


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


def _without_empty_rows(grid: pl.DataFrame, warnings: list[Notice]) -> pl.DataFrame:
    if not len(places := empty_rows(grid)):
        return grid
    warnings.append(notice("empty_rows", f"Empty rows were left out: {len(places)}."))
    return grid.filter(~pl.int_range(pl.len()).is_in(places.implode()))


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
    if grid.height < 2:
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
