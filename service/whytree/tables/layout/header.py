"""Finding the names among the first rows of a sheet or a CSV file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count, pairwise
from typing import Self

from whytree.problems import Invalid, Notice, choice, listing, notice
from whytree.tables.layout.evidence import Row, heads_values, is_data, is_value, n_filled, recurring
from whytree.tables.layout.header_rows import are_groups, continues_header, joined_names
from whytree.tables.layout.titles import count_titles
from whytree.tables.spelling import tidy
from whytree.tables.table import MOST_HEADER_ROWS, ReadOptions


@dataclass(frozen=True)
class Header:
    """`place` is where the table starts among the rows given, and `body` where its data does.

    `rows` are the header's as they were written, and `cells` the names that they make. Both are empty if the
    table starts with data.
    """

    place: int
    body: int
    line: int
    rows: Sequence[Row]
    cells: Row
    has_titles: bool
    warnings: list[Notice]

    def read_as(self) -> dict[str, int]:
        """The options that would say the same."""
        several = {"header_rows": len(self.rows)} if len(self.rows) > 1 else {}
        return {"header_row": self.line if self.rows else 0, **several}

    def of_columns(self, columns: Sequence[str], kept: Sequence[str]) -> Self:
        """With `rows` for only the `kept` ones among its columns."""
        by_column = [dict(zip(columns, row, strict=False)) for row in self.rows]
        return replace(self, rows=[[cells.get(key, "") for key in kept] for cells in by_column])

    def given(self, width: int) -> list[str]:
        return [*self.cells, *[""] * width][:width]

    def names(self, width: int) -> list[str]:
        """A column with no name is called by its place, and one whose name is taken gets a number."""
        given = self.given(width)
        taken, seen, names = set(given), Counter[str](), []
        for place, cell in enumerate(given, 1):
            name = stem = cell or f"column_{place}"
            seen[cell] += 1
            if seen[cell] > 1 if cell else stem in taken:
                numbered = (f"{stem}_{number}" for number in count(max(seen[stem], 2)))
                taken.add(name := next(each for each in numbered if each not in taken))
            names.append(name)
        return names


def find_header(head: Sequence[tuple[int, Row]], options: ReadOptions) -> Header:
    """`head` has the first rows, each with its line, from `header_row` on if that is given."""
    tidied = [[tidy(cell) for cell in row] for _, row in head]
    places = [place for place, row in enumerate(tidied) if any(row)]
    if not places:
        raise Invalid("no_rows", "The file has no rows. Send a header line and at least one row.")
    rows = [tidied[place] for place in places]
    is_after_gap = [False, *(later - earlier > 1 for earlier, later in pairwise(places))]
    is_stated = options.header_row is not None
    start, n_rows = (0, min(options.header_row or 0, 1)) if is_stated else _start(rows, is_after_gap, options)
    if n_rows and options.header_rows:
        n_rows = min(options.header_rows, len(rows) - start)
    while 0 < n_rows < min(MOST_HEADER_ROWS, len(rows) - start) and not options.header_rows:
        end = start + n_rows
        if not continues_header(rows[start:end], rows[end], rows[end + 1 :]):
            break
        n_rows += 1
    own, below = rows[start : start + n_rows], rows[start + n_rows :]
    lines = [head[place][0] for place in places[start : start + max(n_rows, 1)]]
    names = reduce(joined_names, own) if own else ()
    warnings = [_of_titles(rows[:start], head[places[0]][0], lines[0])] if start else []
    if n_rows > 1 and not options.header_rows:
        warnings.append(_of_several_rows(own, names, lines))
    elif n_rows < 2 and not is_stated:
        warnings += _of_doubt(names, below, lines[0])
    has_titles = start > 0 or (options.header_row or 0) > 1
    body = places[start + n_rows - 1] + 1 if own else places[start]
    return Header(places[start], body, lines[0], own, names, has_titles, warnings)


def _start(rows: Sequence[Row], is_after_gap: Sequence[bool], options: ReadOptions) -> tuple[int, int]:
    """The number of titles, and of the rows after them that are sure to belong to the header."""
    start = count_titles(rows, is_after_gap)
    if start and not is_after_gap[start] and options.header_rows != 1:
        above = rows[start - 1]
        if are_groups(above, rows[start], rows[start + 1 :]) or (options.header_rows and n_filled(above) > 1):
            return start - 1, 2
    return start, int(bool(options.header_rows) or not is_data(rows[start], rows[start + 1 :]))


def _of_titles(titles: Sequence[Row], first_line: int, line: int) -> Notice:
    shown = listing([next(filter(None, row))[:60] for row in titles], most=3)
    message = (
        f"The names were found on line {line}, and what stands above was left out: {shown}. "
        "If they are on another line, send `header_row`."
    )
    could_name = n_filled(titles[0]) > 1
    choices = [choice(f"The names are on line {first_line}", "header_row", first_line)] * could_name
    return notice("title_rows", message, choices=choices)


def _of_several_rows(rows: Sequence[Row], names: Row, lines: Sequence[int]) -> Notice:
    choices = [
        choice(f"Line {lines[-1]} is data", "header_rows", len(rows) - 1),
        choice(f"The names start on line {lines[1]}", "header_row", lines[1]),
    ]
    cure = f"If line {lines[-1]} is data, send `header_rows={len(rows) - 1}`."
    if made := [
        name for name, own in zip(names, [*rows[0], *[""] * len(names)], strict=False) if name != own
    ]:
        message = f"Lines {lines[0]} to {lines[-1]} are one header, which gives names such as"
        return notice("header_rows", f"{message} {listing(made, most=3)}. {cure}", choices=choices)
    cells = listing([cell[:40] for cell in dict.fromkeys(filter(None, rows[1]))], most=3)
    message = f"Line {lines[1]} belongs to the header, as units or labels do, and was left out: {cells}."
    return notice("units_row", f"{message} {cure}", choices=choices)


def _of_doubt(names: Row, below: Sequence[Row], line: int) -> list[Notice]:
    if not names:
        message = (
            f"Line {line} looks like data, so the columns are called column_1, column_2 and so on. "
            f"If it holds the names, send `header_row={line}`."
        )
        return [notice("no_header", message, choices=[choice("It holds the names", "header_row", line)])]
    if heads_values(names, below):
        return []
    repeated = set(recurring(names, below))
    if not (like_data := [cell for cell in names if is_value(cell) or cell in repeated]):
        return []
    message = (
        f"Line {line} was taken as the header, though it holds {listing(like_data)}. "
        "If it is data, send `header_row=0`."
    )
    return [notice("header_looks_like_data", message, choices=[choice("It is data", "header_row", 0)])]
