"""Notes and legends that stand beside a table."""

from collections.abc import Mapping
from itertools import groupby, takewhile

import polars as pl

from whytree.problems import Notice, listing, notice
from whytree.tables.layout.evidence import N_HEAD_ROWS, is_phrase, is_word
from whytree.tables.layout.grid import KEEP_ALL, KEEP_ALL_CURE, filled, texts


def side_notes(grid: pl.DataFrame, given: Mapping[str, str], warnings: list[Notice]) -> list[str]:
    """The columns that hold only notes. `given` has each column's cell of the header."""
    if all(given[key] or filled(grid[key]).sum() * 2 > grid.height for key in grid.columns):
        return []
    places = {key: filled(grid[key]).arg_true() for key in grid.columns}
    runs = groupby(grid.columns, lambda key: bool(given[key]) or len(places[key]) > 0)
    blocks = [list(keys) for is_used, keys in runs if is_used]
    table = max(blocks, key=lambda keys: sum(len(places[key]) + bool(given[key]) for key in keys), default=[])
    height = max((len(places[key]) for key in table), default=0)

    def is_aside(keys: list[str]) -> bool:
        """For a block that an empty column parts from the table. With names, it must be a legend."""
        if any(len(places[key]) * 2 > height for key in keys):
            return False
        named = [key for key in keys if given[key] and not is_phrase(given[key]) and len(places[key])]
        is_at_top = all(places[key][-1] == len(places[key]) - 1 for key in named)
        return not named or (is_at_top and any(any(map(is_word, cells(key))) for key in named))

    def cells(key: str) -> list[str]:
        return [cell for (cell,) in texts(grid[places[key][:N_HEAD_ROWS], [key]])]

    def holds_remarks(key: str) -> bool:
        is_sparse = not given[key] and len(places[key]) * 4 <= height
        return is_sparse and all(" " in cell and is_word(cell) for cell in cells(key))

    notes = [key for keys in blocks if keys is not table and is_aside(keys) for key in keys]
    notes += takewhile(holds_remarks, reversed(table[1:]))
    if notes:
        firsts = [(given[key] or str(grid[key][places[key][0]]))[:60] for key in notes]
        message = f"Notes beside the table were left out: {listing(firsts, most=3)}. {KEEP_ALL_CURE}"
        warnings.append(notice("side_notes", message, choices=[KEEP_ALL]))
    return notes
