"""From the grid beneath a header to the table: without its padding, notes, repeated headers and totals."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Flags
from whytree.problems import Notice, listing, notice
from whytree.tables.layout.blocks import repeated_headers
from whytree.tables.layout.ending import table_height
from whytree.tables.layout.grid import Grid, Lines, empty_rows, filled
from whytree.tables.layout.header import Header
from whytree.tables.layout.side_notes import side_notes
from whytree.tables.layout.totals import without_totals


def table_of_grid(
    source: Grid, lines: Lines, header: Header, *, keep_all: bool, keep_empty_rows: bool
) -> tuple[Grid, list[Notice]]:
    """The table under its own names.

    With `keep_empty_rows`, those above the last row of data stay, so that every row keeps its place.
    """
    grid, warnings = source.frame, list(header.warnings)
    given = dict(zip(grid.columns, header.given(grid.width), strict=True))
    names = dict(zip(grid.columns, header.names(grid.width), strict=True))
    notes = [] if keep_all or not header.cells else side_notes(grid, given, warnings)
    if used := [key for key in grid.columns if key not in notes and (given[key] or filled(grid[key]).any())]:
        # With no header, places are all that tells the columns apart.
        grid = grid[used] if header.cells else grid[:, : grid.columns.index(used[-1]) + 1]
    is_empty = np.zeros(grid.height, dtype=bool)
    is_empty[empty_rows(grid).to_numpy()] = True
    header = header.of_columns(source.frame.columns, grid.columns)
    is_kept = np.ones_like(is_empty) if keep_all else _own_rows(grid, lines, header, is_empty, warnings)
    places = np.flatnonzero(is_kept & ~is_empty)
    table = grid if len(places) == grid.height else grid[places]
    table = table if keep_all else without_totals(table, warnings)
    places = places[: table.height]
    if lines.short_rows and (short := lines.numbers[np.intersect1d(lines.short_rows, places)].tolist()):
        message = f"Some lines have fewer than {len(names)} cells; the rest count as missing: "
        warnings.append(notice("short_rows", f"{message}{listing(short)}."))
    if keep_empty_rows:
        is_kept[places[-1] + 1 if len(places) else 0 :] = False
    if n_empty := np.count_nonzero(is_kept & is_empty):
        outcome = "keep their places, with every value missing" if keep_empty_rows else "were left out"
        warnings.append(notice("empty_rows", f"Empty rows {outcome}: {n_empty}."))
        if keep_empty_rows:
            table = grid[places := np.flatnonzero(is_kept)]
    if header.cells:
        warnings += _of_names({names[key]: given[key] for key in table.columns})
    kept = set(table.columns)
    spellings = {
        names[key]: cells if len(places) == len(cells) else cells.gather(places)
        for key, cells in source.spellings.items()
        if key in kept and cells.count()
    }
    return Grid(pl.DataFrame({names[key]: table[key] for key in table.columns}), spellings), warnings


def _own_rows(
    grid: pl.DataFrame, lines: Lines, header: Header, is_empty: Flags, warnings: list[Notice]
) -> Flags:
    """Which rows are the table's, empty ones included."""
    follows_gap = (is_empty[:-1] | (np.diff(lines.numbers) > 1)) & ~is_empty[1:]
    gaps, is_own = (np.flatnonzero(follows_gap) + 1).tolist(), np.ones_like(is_empty)
    is_own[repeated_headers(grid, header, set(gaps), lines, warnings)] = False
    height = table_height(grid, header.cells, [gap for gap in gaps if is_own[gap]], lines, warnings)
    while 0 < height < grid.height and is_empty[height - 1]:
        height -= 1
    is_own[height:] = False
    return is_own


def _of_names(given: Mapping[str, str]) -> Iterator[Notice]:
    """`given` has what the file calls each column."""
    for name, cell in given.items():
        if not cell:
            yield notice("unnamed_column", f"A column has no name and is called '{name}'.", name)
        elif cell != name:
            message = (
                f"Several columns are named '{cell}'. The first keeps that name, and this one is '{name}'."
            )
            yield notice("repeated_column", message, name)
