"""Where a table ends, and notes or another table begin. A *gap* is the row beneath an empty one."""

from collections.abc import Sequence
from itertools import takewhile

import polars as pl

from whytree.problems import Notice, choice, listing, notice
from whytree.tables.layout.evidence import (
    N_HEAD_ROWS,
    Row,
    column,
    holds_values,
    is_label,
    is_phrase,
    is_placeholder,
    is_value,
    is_word,
    n_filled,
    recurring,
    value_columns,
)
from whytree.tables.layout.grid import KEEP_ALL, KEEP_ALL_CURE, Lines, texts

_MOST_FOOTNOTES, _MOST_NOTES, _FEWEST_SAMPLED = 10, 30, 3
# The gaps at each end of a table, and its first columns, are enough to tell where it stops.
_N_GAPS_JUDGED, _N_COLUMNS_JUDGED = 25, 50


def table_height(
    grid: pl.DataFrame, names: Row, gaps: Sequence[int], lines: Lines, warnings: list[Notice]
) -> int:
    """How many rows precede the notes or the next table."""
    judged, height = grid[:, :_N_COLUMNS_JUDGED], grid.height
    sample = None
    for gap in sorted({*gaps[:_N_GAPS_JUDGED], *gaps[-_N_GAPS_JUDGED:]}):
        if sample is None or len(sample.rows) < _FEWEST_SAMPLED:
            sample = _Sample(texts(judged.head(min(gap, N_HEAD_ROWS))))
        strays = list(takewhile(sample.is_stray, texts(judged.slice(gap, _MOST_NOTES))))
        if gap + len(strays) == grid.height:
            if any(map(sample.is_note, strays)):
                height = gap
                break
        elif (place := sample.other_names(strays, names)) is not None:
            beneath = texts(judged.slice(gap + place + 1, _MOST_NOTES))
            is_sure = place > 0 or bool({*names} & {*strays[place]} - {""}) or sample.differs_from(beneath)
            warnings.append(_of_second_table(strays[place], int(lines.numbers[gap + place]), is_sure=is_sure))
            if is_sure:
                return gap
    height -= _count_footnotes(grid.head(height))
    if notes := [next(filter(None, row))[:60] for row in texts(grid.slice(height)) if any(row)]:
        message = f"Notes beneath the table were left out: {listing(notes)}. {KEEP_ALL_CURE}"
        warnings.append(notice("footnote_rows", message, choices=[KEEP_ALL]))
    return height if notes else grid.height


class _Sample:
    """The table's first rows, for comparing later ones with."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = [row for row in rows if any(row)]
        self._valued = value_columns(self.rows)

    def is_stray(self, row: Row) -> bool:
        """Whether it has none of the table's categories, and lacks values in their columns or is a remark."""
        if any(map(is_word, recurring(row, self.rows))):
            return False
        if not self._valued:
            return n_filled(row) * 2 <= len(row)
        phrases = (place for place, cell in enumerate(row) if is_phrase(cell) and n_filled(row) < len(row))
        is_remark = any(not any(map(is_phrase, column(self.rows, place))) for place in phrases)
        n_values = sum(is_value(row[place]) for place in self._valued)
        return n_values <= len(self._words(row)) or is_remark

    def is_note(self, stray: Row) -> bool:
        """A stray that is none may be a row of data with most of its cells missing."""
        if n_filled(stray) == len(stray) and any(is_value(stray[place]) for place in self._valued):
            return False
        return bool(self._words(stray)) or any(is_phrase(cell) or cell.count(" ") > 1 for cell in stray)

    def other_names(self, strays: Sequence[Row], names: Row) -> int | None:
        """The place of another table's header. One word among values may be no more than an `unknown`."""
        place = next((place for place, row in enumerate(strays) if n_filled(row) > 1), None)
        if place is None or any(map(is_value, row := strays[place])) or not (words := {*self._words(row)}):
            return None
        is_heading = len(words) > 1 or place > 0 or {*names} & {*row} - {""}
        return place if is_heading and not any(map(is_placeholder, words)) else None

    def differs_from(self, rows: Sequence[Row]) -> bool:
        """Whether those have their values in other columns, or none of the categories that recur here."""
        rows = [row for row in rows if any(row)]
        has_categories = any(any(map(is_word, recurring(row, self.rows))) for row in self.rows[:_MOST_NOTES])
        shares_one = any(any(map(is_word, recurring(row, self.rows))) for row in rows)
        return value_columns(rows) != self._valued or (has_categories and not shares_one)

    def _words(self, row: Row) -> list[str]:
        """Those that stand where values should."""
        return [row[place] for place in self._valued if is_word(row[place])]


def _of_second_table(names: Row, line: int, *, is_sure: bool) -> Notice:
    other, shown = choice("Read that table", "header_row", line), listing([*filter(None, names)])
    if not is_sure:
        message = (
            f"Line {line} was taken as data, but may hold the names of another table: {shown}. "
            f"If so, remove that table, or send `header_row={line}` to read it instead."
        )
        return notice("second_table", message, choices=[other])
    message = (
        f"Another table begins on line {line}, with the names {shown}, and was left out. "
        f"To read it instead, send `header_row={line}`. If it is data, send `keep_all=true`."
    )
    return notice("second_table", message, choices=[other, choice("It is data", "keep_all", "true")])


def _count_footnotes(grid: pl.DataFrame) -> int:
    """With no empty row above them, notes stand alone in the first column, and are unlike its other cells."""
    last_rows = reversed(texts(grid.slice(1).tail(_MOST_FOOTNOTES)))
    cells = [row[0] for row in takewhile(lambda row: len(row) > 1 and not any(row[1:]), last_rows)]
    if not any(cells):
        return len(cells)
    above = texts(grid[:, :1].head(-len(cells)).tail(N_HEAD_ROWS))
    others, are_values = column(above, 0), holds_values(above, 0)
    most_spaces = max((cell.count(" ") for cell in others), default=0)
    has_labels = any(map(is_label, others))

    def is_footnote(cell: str) -> bool:
        if are_values:
            return is_label(cell) or (" " in cell and is_word(cell))
        return (is_label(cell) and not has_labels) or cell.count(" ") > 2 * most_spaces + 2

    return len(list(takewhile(lambda cell: not cell or is_footnote(cell), cells)))
