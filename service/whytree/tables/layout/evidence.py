"""What tells a row of data from a row of names or notes.

A *value* is a cell that looks like a number, a date, a time or a boolean. A *word* is any other cell that is
not missing. A word above a column of values is the surest sign of a header.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

from whytree.tables.number_spelling import without_footnote
from whytree.tables.spelling import MISSING, NOT_AVAILABLE, narrow

N_HEAD_ROWS = 200
Row = Sequence[str]
ROW_COUNT = re.compile(r"[(\[]\d+ rows?\b")  # as databases and pandas print one beneath a table

_N_JUDGED_ROWS = 30
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_VALUE = re.compile(
    r"[-+\u2212($€£¥ ]*+[.,]?\d[-+\d.,:/'\u2019\sTZ]*+(?:e[-+]?\d+|[AP]M)?[%)$€£¥\s]*|true|false"
    rf"|(?:\d\d?[- ])?{_MONTH}[a-z]*[- ][\d, ]*\d{{4}}|\d\d{_MONTH}[\d:.]+",
    re.IGNORECASE,
)
# What names a column in a table that has one for each year or month.
_PERIOD = re.compile(rf"(?:19|20)\d\d(?:[-/]\d\d){{0,2}}|{_MONTH}[a-z]*[- ]\d{{4}}", re.IGNORECASE)
_PLACEHOLDERS = {
    *(
        "unknown",
        "missing",
        "refused",
        "declined",
        "absent",
        "pending",
        "tbd",
        "tba",
        "tbc",
        "asap",
        "varies",
    ),
    *("custom", "unlimited", "free", "trace", "bdl", "nd", "n.d.", "dnf", "don't know", "not applicable"),
}


def is_value(cell: str) -> bool:
    cell = narrow(cell)
    return bool(_VALUE.fullmatch(cell) or (cell[:1].isdigit() and _VALUE.fullmatch(without_footnote(cell))))


def is_known(cell: str) -> bool:
    return cell not in MISSING and cell.lower() not in NOT_AVAILABLE


def is_word(cell: str) -> bool:
    return is_known(cell) and not is_value(cell)


def is_placeholder(cell: str) -> bool:
    """Whether it is what people write where they have no number, and so no unit or name."""
    return cell.lower() in _PLACEHOLDERS


def is_label(cell: str) -> bool:
    """Whether it starts as a note does, as in `Source: …` or `* estimate`, or counts the rows."""
    return cell.startswith(("#", "*", "```")) or ": " in f"{cell} " or bool(ROW_COUNT.match(cell))


def is_phrase(cell: str) -> bool:
    return is_label(cell) or cell.count(" ") > 2


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def column(rows: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and is_known(row[place])]


def holds_values(rows: Sequence[Row], place: int) -> bool:
    cells = column(rows[:_N_JUDGED_ROWS], place)
    return sum(map(is_value, cells)) * 2 > len(cells)


def value_columns(rows: Sequence[Row]) -> list[int]:
    return [place for place in range(max(map(len, rows), default=0)) if holds_values(rows, place)]


def heads_values(row: Row, below: Sequence[Row]) -> list[str]:
    """The row's words that stand above a column of values."""
    return [cell for place, cell in enumerate(row) if is_word(cell) and holds_values(below, place)]


def recurring(row: Row, below: Sequence[Row]) -> list[str]:
    others = [other for other in below if other != row]  # files that were joined repeat their header
    columns = zip_longest(*others, fillvalue="")
    return [cell for cell, beneath in zip(row, columns, strict=False) if is_known(cell) and cell in beneath]


def is_data(row: Row, below: Sequence[Row]) -> bool:
    values = {place: cell for place, cell in enumerate(row) if is_value(cell)}
    if heads_values(row, below):
        return False
    if not values:
        return len(recurring(row, below)) * 2 > n_filled(row)
    are_periods = all(
        _PERIOD.fullmatch(cell) and not any(map(_PERIOD.fullmatch, column(below, place)))
        for place, cell in values.items()
    )
    are_positions = len(values) > 2 and list(values.values()) == [str(n) for n in range(len(values))]
    return not (are_periods or are_positions)
