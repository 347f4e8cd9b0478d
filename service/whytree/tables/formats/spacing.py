"""Columns that spaces separate, either as words do, or lined up so that a cell may hold a space or nothing.

Nothing marks where such a table starts, so prose is told from rows by how they fit the columns.
"""

import csv
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import Self

from whytree.tables.date_spelling import to_moment
from whytree.tables.layout.evidence import Row, is_value, is_word, value_columns
from whytree.tables.layout.header_rows import is_filler, is_unit
from whytree.tables.number_spelling import to_number

Span = tuple[int, int]

_CELL = re.compile(r'"[^"]*"|\S+(?: \S+)*')  # where two spaces or more stand between the columns
_MARK = re.compile(r"[,;|]")
_LONGEST_ALIGNED_LINE = 2**16


@dataclass(frozen=True)
class Spacing:
    """`spans` are the columns' ranges of characters, if they are lined up. `n_prose` lines stand above."""

    width: int
    spans: Sequence[Span] = ()
    n_prose: int = 0
    has_values: bool = False

    @classmethod
    def of(cls, lines: Sequence[str], *, may_have_prose: bool) -> Self:
        """From a file's first lines."""
        middle = _middle(lines)
        spans, cells = _spans(middle), (cell for line in middle for cell in _CELL.findall(line))
        if len(spans) > 1 and not any(map(_is_several_values, cells)):
            spacing = cls(len(spans), spans)
        else:
            spacing = cls(mode(len(_words(line)) for line in middle))
        valued = value_columns([row for line in middle if (row := spacing.cells(line))])
        n_prose = spacing._count_prose(lines, valued) if may_have_prose else 0
        # Names may be wider than their cells, or stand above a column that is empty in the middle.
        wider = _spans([line for line in lines[n_prose:] if spacing._keeps_gaps(line)])
        if spacing.spans and len(wider) >= len(spans):
            spacing = cls(len(wider), wider)
        return replace(spacing, n_prose=n_prose, has_values=bool(valued))

    def fits(self, lines: Sequence[str]) -> bool:
        """Whether these first lines are better read so than by another delimiter, or as one column."""
        first, middle = next(filter(str.strip, lines[self.n_prose :]), ""), _middle(lines)
        # Otherwise the prose may be the name of a single column.
        has_names = self.spans or '"' in first or (self.has_values and not any(map(is_value, _words(first))))
        return (
            self.width > 1
            and bool(has_names or not self.n_prose)
            and (self.cells(first) is not None or len(_words(first)) == self.width - 1 > 1)
            and not _has_marks(first)
            and sum(self.cells(line) is not None for line in middle) * 3 >= len(middle) * 2
            and not any(map(_is_date, middle))
        )

    @property
    def is_sure(self) -> bool:
        """Two words on every line may be one column, such as a first and a last name."""
        return self.has_values or bool(self.spans) or self.width > 2

    def cells(self, line: str) -> Row | None:
        """None if the line does not fit the columns."""
        if placed := self._placed(line):
            return placed
        if len(words := _words(line)) == self.width:
            return words
        # An empty cell between single spaces, as pandas writes one.
        singly = next(csv.reader([line], delimiter=" "), [])
        return singly if len(singly) == self.width and not self.spans and not line.startswith(" ") else None

    def row(self, line: str) -> Row:
        """Prose beneath the table comes as one cell, and any other misfit as its words."""
        if (cells := self.cells(line)) is not None:
            return cells
        words = _words(line)
        is_prose = sum(map(is_value, words)) * 3 <= len(words) != self.width - 1
        return [line.strip()] if is_prose else words

    def _placed(self, line: str) -> Row | None:
        """Each cell goes to the column that it overlaps, or else to the nearest."""
        if not self.spans or len(line) > _LONGEST_ALIGNED_LINE:
            return None
        cells = [""] * self.width
        for cell in _CELL.finditer(line.expandtabs()):
            start, end = cell.span()
            first, last = self._overlapped((start, end))
            if first < last:
                return None
            near = [place for place in {first, last} if 0 <= place < self.width]
            place = min(near, key=lambda at: max(self.spans[at][0] - end, start - self.spans[at][1]))
            if cells[place]:
                return None
            cells[place] = cell[0].strip('"')
        return cells if any(cells) else None

    def _keeps_gaps(self, line: str) -> bool:
        """Whether it has several cells, none of which joins two columns."""
        cells = [cell.span() for cell in _CELL.finditer(line.expandtabs())]
        return len(cells) > 1 and all(first >= last for first, last in map(self._overlapped, cells))

    def _overlapped(self, cell: Span) -> Span:
        """The first and last column under a cell. In a gap, they are the columns after it and before it."""
        first = bisect_right(self.spans, cell[0], key=lambda span: span[1])
        return first, bisect_right(self.spans, cell[1] - 1, key=lambda span: span[0]) - 1

    def _count_prose(self, lines: Sequence[str], valued: Sequence[int]) -> int:
        """The names stand above the first row of values, perhaps with units or a rule between."""
        rows = {place: self.cells(line) for place, line in enumerate(lines) if line.strip()}

        def is_row(row: Row | None) -> bool:
            cells = [row[place] for place in valued] if row else []
            return (
                row is not None and not any(map(is_word, cells)) and (not valued or any(map(is_value, cells)))
            )

        start = next((place for place, row in rows.items() if is_row(row)), 0)
        for place in reversed([place for place in rows if place < start]):
            words = _words(lines[place])
            is_between = all(map(is_filler, words)) or sum(map(is_unit, words)) * 2 >= len(words)
            is_short_of_one = len(words) == self.width - 1 > 1 and (valued or lines[place].startswith('"'))
            if rows[place] is None and not is_between and not is_short_of_one:
                break
            start = place
            if not is_between:
                break
        return start


def _middle(lines: Sequence[str]) -> list[str]:
    """Those that are most likely to be rows."""
    filled = [line for line in lines if line.strip()] or [""]
    return filled[max(len(filled) // 3, 1) : len(filled) * 5 // 6 + 1] or filled


def _words(line: str) -> list[str]:
    return next(csv.reader([line.replace("\t", " ").strip()], delimiter=" ", skipinitialspace=True), [])


def _spans(lines: Sequence[str]) -> list[Span]:
    """The ranges of characters that the lines' cells cover."""
    cells = sorted({cell.span() for line in lines for cell in _CELL.finditer(line.expandtabs())})
    spans: list[Span] = []
    for start, end in cells:
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _is_several_values(cell: str) -> bool:
    return " " in cell and all(map(is_value, cell.split())) and not _is_date(cell)


def _is_date(text: str) -> bool:
    return any(to_moment(text.strip(), order) is not None for order in ("dmy", "mdy"))


def _has_marks(line: str) -> bool:
    """Whether a comma or the like stands outside quotes and numbers, and so may be the true delimiter."""
    words = re.sub(r'"[^"]*"', "", line).split()
    return any(_MARK.search(word) and to_number(word) is None for word in words)
