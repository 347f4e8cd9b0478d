"""Finding the names among the first rows of a sheet or a CSV file, and a row of units beneath them.

A *value* is a cell that looks like a number, a date or a boolean. A *word* is any other cell that is not
missing. A word above a column of values is the surest sign of a header.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables.spelling import MISSING, NOT_AVAILABLE, tidy

N_HEAD_ROWS = 200
Row = Sequence[str]

_VALUE = re.compile(
    r"[-+\u2212($€£¥ ]*+[.,]?\d[-+\d.,:/'\u2019\sTZ]*+(?:e[-+]?\d+|[AP]M)?[%)$€£¥\s]*|true|false"
    r"|(?:\d\d?[- ])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ][\d, ]*\d{4}",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]|°.?|[kmc]?[gm]|m?[sl]|h|min|days|years|EUR|USD|GBP|\w+/\w+")


@dataclass(frozen=True)
class Header:
    """`place` is where the table starts among the rows given. `cells` is empty if it starts with data."""

    place: int
    line: int
    cells: Row
    warnings: list[Notice]

    @property
    def row_number(self) -> int:
        """The `header_row` that would say the same."""
        return self.line if self.cells else 0

    def names(self, width: int) -> list[str]:
        cells = [*self.cells, *[""] * width][:width]
        names = [cell or f"column_{place}" for place, cell in enumerate(cells, 1)]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise Invalid(
                "repeated_column",
                f"Line {self.line} names {listing(repeated)} more than once. Give each column its own name, "
                "or send `header_row=0` if the file has no header.",
            )
        return names


def find_header(head: Sequence[tuple[int, Row]], header_row: int | None) -> Header:
    """`head` has the first rows, each with its line, from `header_row` on if that is given."""
    tidied = [[tidy(cell) for cell in row] for _, row in head]
    places = [place for place, row in enumerate(tidied) if any(row)]
    if not places:
        raise Invalid("no_rows", "The file has no rows. Send a header line and at least one row.")
    rows = [tidied[place] for place in places]
    n_titles = _count_titles(rows) if header_row is None else 0
    first, *below = rows[n_titles:]
    place = places[n_titles]
    line = head[place][0]
    has_names = not _is_data(first, below) if header_row is None else header_row > 0
    warnings = []
    if n_titles:
        titles = listing([next(filter(None, row))[:60] for row in rows[:n_titles]], most=3)
        message = (
            f"The names were found on line {line}, and what stands above was left out: {titles}. "
            "If they are on another line, send `header_row`."
        )
        warnings.append(notice("title_rows", message))
    if header_row is None and not has_names:
        message = (
            f"Line {line} looks like data, so the columns are called column_1, column_2 and so on. "
            f"If it holds the names, send `header_row={line}`."
        )
        warnings.append(notice("no_header", message))
    elif header_row is None and not _heads_values(first, below):
        recurring = _recurring(first, below)
        if like_data := [cell for cell in first if is_value(cell) or cell in recurring]:
            message = (
                f"Line {line} was taken as the header, though it holds {listing(like_data)}. "
                "If it is data, send `header_row=0`."
            )
            warnings.append(notice("header_looks_like_data", message))
    return Header(place, line, first if has_names else (), warnings)


def is_units_row(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has only words above the values: several, or one that is plainly a unit."""
    words = _heads_values(row, below)
    if not words or any(map(is_value, row)) or set(words) & set(_recurring(row, below)):
        return False
    return len(set(words)) > 1 or bool(_UNIT.fullmatch(words[0]))


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _is_known(cell: str) -> bool:
    return cell not in MISSING and cell.lower() not in NOT_AVAILABLE


def _column(rows: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and _is_known(row[place])]


def _heads_values(row: Row, below: Sequence[Row]) -> list[str]:
    """The row's words that stand above a column of values."""
    words = []
    for place, cell in enumerate(row):
        if _is_known(cell) and not is_value(cell):
            column = _column(below[:30], place)
            if sum(map(is_value, column)) * 2 > len(column):
                words.append(cell)
    return words


def _recurring(row: Row, below: Sequence[Row]) -> list[str]:
    others = [other for other in below if other != row]  # files that were joined repeat their header
    return [cell for place, cell in enumerate(row) if cell in _column(others, place)]


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    values = {place: cell for place, cell in enumerate(row) if is_value(cell)}
    if _heads_values(row, below):
        return False
    if not values:
        return len(_recurring(row, below)) * 2 > sum(map(bool, row))
    are_years = all(
        _YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, _column(below, place)))
        for place, cell in values.items()
    )
    are_positions = len(values) > 2 and list(values.values()) == [str(n) for n in range(len(values))]
    return not (are_years or are_positions)


def _count_titles(rows: Sequence[Row]) -> int:
    """Titles stop short of the table's last column, or are comments, and have a header beneath them."""
    extents = [max(place for place, cell in enumerate(row, 1) if cell) for row in rows]
    usual = median_high(extents[len(rows) // 2 :])
    is_comment = [row[0].startswith(("# ", "##")) for row in rows]
    for starts in (
        [extent >= usual and not comment for extent, comment in zip(extents, is_comment, strict=True)],
        [extent >= usual for extent in extents],
    ):
        n_titles = starts.index(True) if any(starts) else 0
        first, *below = rows[n_titles:]
        if not below or _is_data(first, below):
            continue
        are_slight = all(
            comment or sum(map(bool, row)) * 2 <= usual
            for row, comment in zip(rows[:n_titles], is_comment, strict=False)
        )
        if are_slight or (_heads_values(first, below) and not any(map(is_value, first))):
            return n_titles
    return 0
