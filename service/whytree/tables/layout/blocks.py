"""Blocks of rows that each repeat the header, as in files that were joined or a report with sections."""

from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from operator import eq

import polars as pl

from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables.layout.evidence import Row, is_value, n_filled
from whytree.tables.layout.grid import KEEP_ALL, KEEP_ALL_CURE, Lines, texts
from whytree.tables.layout.header import Header
from whytree.tables.spelling import SPACES, fold
from whytree.workload import US, expect

_MOST_TITLES = 5
_PADDING = f'{SPACES}\ufeff"'  # a file that was joined on may bring its byte-order mark before a quote
_OF_BLOCK, _OF_BLOCK_COLUMN = 100 * US, 20 * US


def repeated_headers(
    grid: pl.DataFrame, header: Header, gaps: Collection[int], lines: Lines, warnings: list[Notice]
) -> list[int]:
    """The places of the later blocks' headers, and of the titles and empty rows above them.

    `gaps` are the places that follow an empty row.
    """
    left_out, titles = list[int](), list[str]()
    starts = list(_starts(grid, header.rows[0], lines)) if header.rows else []
    for place in starts:
        above = texts(grid[max(place - _MOST_TITLES, 0) : place])[::-1]
        n_above = _count_while(n_filled(row) * 2 <= len(row) and not any(map(is_value, row)) for row in above)
        # A sparse row may as well be the last of its block, unless that had a title too or a gap ends it.
        while n_above and not header.has_titles and any(above[n_above - 1]) and place - n_above not in gaps:
            n_above -= 1
        n_beneath = _count_while(map(eq, texts(grid[place + 1 : place + len(header.rows)]), header.rows[1:]))
        titles += [next(filter(None, row))[:60] for row in above[:n_above][::-1] if any(row)]
        left_out += range(place - n_above, place + 1 + n_beneath)
    if starts:
        with_titles = f", with the titles {listing(titles, most=3)}" if titles else ""
        message = (
            f"The names come again on line {lines.numbers[starts[0]]}, so {len(starts) + 1} blocks were "
            f"joined. Their own headers were left out{with_titles}. {KEEP_ALL_CURE}"
        )
        warnings.append(notice("joined_blocks", message, choices=[KEEP_ALL]))
    return left_out


def _starts(grid: pl.DataFrame, names: Row, lines: Lines) -> Iterator[int]:
    """The places of the rows that hold the names again."""
    named = [key for key, name in zip(grid.columns, names, strict=True) if name]
    if len(named) < 2 or any(grid[key].dtype != pl.String for key in named):
        return
    places = pl.int_range(grid.height, eager=True)
    for key in named[:2]:
        cells = grid[key].gather(places).str.strip_chars(_PADDING).str.to_lowercase()
        places = places.filter(cells.is_in([name.lower() for name in names if name]))
    expect(len(places) * (_OF_BLOCK + grid.width * _OF_BLOCK_COLUMN))
    folded = [*map(fold, names)]
    for place, row in zip(places, texts(grid[places]), strict=True):
        if (found := [fold(cell.strip(_PADDING)) for cell in row]) == folded:
            yield place
        elif sorted(found) == sorted(folded):
            detail = (
                f"Line {lines.numbers[place]} starts a block with the same columns in another order. "
                "Put them in one order, or send the blocks apart."
            )
            raise Invalid("blocks_differ", detail)


def _count_while(flags: Iterable[bool]) -> int:
    return len(list(takewhile(bool, flags)))
