"""Columns that spaces separate. Nothing marks where such a table starts, so rows are told by their values."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low, mode
from typing import Self

from whytree.problems import Invalid
from whytree.tables.date_spelling import to_moment
from whytree.tables.formats.alignment import Span, cells_under, columns_of
from whytree.tables.layout.evidence import ROW_COUNT, Row, holds_values, is_label, is_value, is_word, n_filled
from whytree.tables.layout.header_rows import is_filler, is_unit
from whytree.tables.number_spelling import to_number
from whytree.tables.table import MOST_HEADER_ROWS

_MOST_MORE_WORDS = 3
_MARK = re.compile(r"[,;|]")
_COMMENT_SIGN = re.compile(r"^( *)#")


@dataclass(frozen=True)
class Spacing:
    """`columns` are there if the cells are lined up; then they may hold spaces, as with `has_phrases`.

    `header` is the range of the lines that stand between any prose and the first row.
    """

    width: int
    columns: Sequence[Span] = ()
    has_phrases: bool = False
    header: range = range(0)
    starts_with_values: bool = False

    @classmethod
    def of(cls, lines: Sequence[str], *, may_have_prose: bool) -> Self:
        """From a file's first lines."""
        places = _places_of_rows(lines)
        rows, start = [lines[place] for place in places], places[0]
        above = [place for place in range(start) if lines[place].strip()]
        found, top = None, start
        for place in reversed(above[-MOST_HEADER_ROWS:] if may_have_prose else above[:1]):
            names = _uncommented(lines[place])
            if found is None and not (may_have_prose and _is_beneath_names(names)):
                if (found := cls._under(names, rows)) is None:
                    break
            elif found and not found._heads_columns(names):
                break
            top = place
        found = found or cls._under("", rows) or cls(mode(len(_words(row)) for row in rows))
        starts_with_values = holds_values([found.cells(row) or () for row in rows], 0)
        return replace(
            found, header=range(top if may_have_prose else 0, start), starts_with_values=starts_with_values
        )

    @classmethod
    def _under(cls, names: str, rows: Sequence[str]) -> Self | None:
        """None if these cannot be the names of those rows."""
        as_words = cls(len(_words(names)) or mode(len(_words(row)) for row in rows))
        is_regular = all(len(_words(row)) == as_words.width for row in rows)
        if any("  " in line.rstrip() for line in [names, *rows]):
            columns = columns_of(names, rows)
            placed = [cells for line in [names, *rows] if (cells := cells_under(columns, line))]
            phrases = {cell for cells in placed[1:] for cell in cells if " " in cell}
            is_sound = len(placed) > len(rows) and not any(map(_is_several_values, phrases))
            if is_sound and len(columns) > 1 and (len(columns) == as_words.width or not is_regular):
                return cls(len(columns), columns, bool(phrases) or any(" " in cell for cell in placed[0]))
        # R's header is one name short.
        widths = [as_words.width, as_words.width + 1] if as_words.width > 1 or '"' in names else []
        return next((each for each in map(cls, widths) if each._fits_most(rows)), None)

    def fits(self, lines: Sequence[str]) -> bool:
        """Whether these first lines are better read so than by another delimiter, or as one column."""
        first, middle = _uncommented(next(filter(str.strip, lines[self.header.start :]), "")), _middle(lines)
        # Otherwise the one line of prose may be the name of a single column.
        has_names = (
            bool(self.header or self.columns)
            or self.width > 2
            or not any(map(str.strip, lines[: self.header.start]))
        )
        return (
            self.width > 1
            and has_names
            and not _has_marks(first)
            and self._fits_most(middle)
            and not any(map(_is_date, middle))
        )

    def is_sure(self, lines: Sequence[str]) -> bool:
        """Two words on every line may be one column, such as a full name or `5 kg`."""
        return bool(self.columns) or self.width > 2 or any('"' in line for line in lines)

    def row(self, line: str, place: int) -> Row:
        """The cells of the line at this place among the first. Prose is one cell, and a misfit its words."""
        if place < self.header.start or not line.strip() or ROW_COUNT.match(line):
            return [line.strip()]
        if place in self.header:
            return self.cells(_uncommented(line)) or _words(_uncommented(line))
        cells, words = self.cells(line), _words(line) or [""]
        starts_oddly = self.starts_with_values and is_word(words[0])
        if cells and not (starts_oddly and cells[0] and not all(cells[: self.width])):
            return cells
        is_prose = starts_oddly or is_label(words[0]) or not any(map(is_value, words))
        return [line.strip()] if is_prose else words

    def cells(self, line: str) -> Row | None:
        """None if the line does not fit the columns."""
        words = _words(line)
        if self.columns:
            is_whole = len(words) == self.width
            placed = cells_under(self.columns, line) if self.has_phrases or not is_whole else None
            return placed or ([*words, ""] if is_whole else None)
        # pandas writes an empty cell between single spaces.
        ways = (words, [] if line.startswith(" ") else _cut(line, at_runs=False))
        return next((cells for cells in ways if len(cells) == self.width), None)

    def _heads_columns(self, line: str) -> bool:
        """For a line above the names: whether it is more of the header, and no title."""
        cells = self.cells(line) or ()
        return (
            "  " in line.strip() and n_filled(cells) * 2 > self.width and not any(map(is_value, _words(line)))
        )

    def _fits_most(self, lines: Sequence[str]) -> bool:
        return sum(self.cells(line) is not None for line in lines) * 3 >= len(lines) * 2


def _places_of_rows(lines: Sequence[str]) -> list[int]:
    """Those of the lines that have about as many words and values as the middle ones."""

    def n_values(line: str) -> int:
        return sum(not is_word(word) and not is_filler(word) for word in _words(line))

    middle = _middle(lines)
    width, usual = mode(len(_words(line)) for line in middle), median_low(map(n_values, middle))

    is_regular = sum(len(_words(line)) == width for line in middle) * 5 >= len(middle) * 4
    # Where cells stand at the right, all rows end together, and the fullest have no double space.
    ends = {len(line.rstrip()) for line in middle}
    is_flush = len(ends) == 1 and any("  " in line.strip() for line in lines[1:])

    def is_row(line: str) -> bool:
        n_more = len(_words(line)) - width
        is_cut = n_more == 0 or ("  " in line.strip() and not (is_regular and n_more > _MOST_MORE_WORDS))
        is_cut = is_cut or (is_flush and len(line.rstrip()) in ends and n_values(line) >= usual > 0)
        return is_cut and n_values(line) * 2 >= usual and not _COMMENT_SIGN.match(line) and bool(line.strip())

    return [place for place, line in enumerate(lines) if is_row(line)] or [0]


def _middle(lines: Sequence[str]) -> list[str]:
    """Those that are most likely to be rows."""
    filled = [
        line for line in lines if line.strip() and not (_COMMENT_SIGN.match(line) or ROW_COUNT.match(line))
    ] or [""]
    return filled[len(filled) // 2 : len(filled) * 5 // 6 + 1]


def _words(line: str) -> list[str]:
    return _cut(line.replace("\t", " ").strip(), at_runs=True)


def _cut(line: str, *, at_runs: bool) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=" ", skipinitialspace=at_runs), [])
    except csv.Error as error:
        raise Invalid(
            "malformed_csv", f"The line that starts '{line[:40]}' cannot be read ({error})."
        ) from error


def _uncommented(line: str) -> str:
    return _COMMENT_SIGN.sub(r"\1 ", line)


def _is_beneath_names(line: str) -> bool:
    """Whether it is a rule, or holds units."""
    words = _words(line)
    return sum(is_unit(word) or is_filler(word) for word in words) * 2 > len(words)


def _is_several_values(cell: str) -> bool:
    return all(map(is_value, cell.split())) and not _is_date(cell)


def _is_date(text: str) -> bool:
    return any(to_moment(text.strip(), order) is not None for order in ("dmy", "mdy"))


def _has_marks(line: str) -> bool:
    """Whether a comma or the like stands outside quotes and numbers, and so may be the true delimiter."""
    words = re.sub(r'"[^"]*"', "", line).split()
    return any(_MARK.search(word) and to_number(word) is None for word in words)
