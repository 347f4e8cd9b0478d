"""Columns that are lined up, so that a cell may hold single spaces, or nothing.

A *span* is a column's range of characters. Two spaces always part two cells. One space does so only if every
line has it, and there is a name and a value on each side.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

Span = tuple[int, int]

_WORD = re.compile(r'"[^"]*"(?!\S)|\S+')


def columns_of(names: str, rows: Sequence[str]) -> list[Span]:
    named, filled = _covered([names]), _covered(rows)
    spans = _joined([*named, *filled])
    starts, name_ends = {start for start, _ in spans}, {end for _, end in named}
    columns: list[Span] = []

    def continues(last: Span, span: Span) -> bool:
        """For two that one space parts."""
        if not _overlaps(span, named):  # it begins the next column instead, where names stand at the right
            return not (last[1] in name_ends and span[1] + 1 in starts)
        is_named = _overlaps(last, named) or (len(columns) == 1 and _names_rows(last, rows))
        return not (is_named and _overlaps(last, filled) and _overlaps(span, filled))

    for span in spans:
        if columns and span[0] - columns[-1][1] == 1 and continues(columns[-1], span):
            span = (columns.pop()[0], span[1])
        columns.append(span)
    return columns


def cells_under(columns: Sequence[Span], line: str) -> list[str] | None:
    """Each word goes to the column that it overlaps, or else to the nearest. None if the line does not fit.

    There is one more cell than columns, for a remark at the end of the line.
    """
    cells, previous, previous_end = [""] * (len(columns) + 1), -1, -2
    for word in _WORD.finditer(line.expandtabs()):
        start, end = word.span()
        first, last = _reach((start, end), columns)
        is_joined = start - previous_end == 1
        if first < last:
            return None
        if first > last and is_joined:
            place = previous
        elif first == len(columns) and previous >= last:
            place = first
        else:
            near = [place for place in (first, last) if 0 <= place < len(columns)]
            place = min(near, key=lambda at: max(columns[at][0] - end, start - columns[at][1]))
        if cells[place] and not is_joined:
            return None
        cells[place] = f"{cells[place]} {word[0]}".lstrip()
        previous, previous_end = place, end
    return [cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell for cell in cells]


def _names_rows(span: Span, rows: Sequence[str]) -> bool:
    """R gives no name to the rows' own names. Every row has one, and no two the same."""
    cells = {row.expandtabs()[slice(*span)].strip() for row in rows}
    return len(cells - {""}) == len(rows)


def _reach(word: Span, columns: Sequence[Span]) -> tuple[int, int]:
    """The first and last column that it overlaps. In a gap, they are the one after it and the one before."""
    first = bisect_right(columns, word[0], key=lambda span: span[1])
    return first, bisect_right(columns, word[1] - 1, key=lambda span: span[0]) - 1


def _overlaps(span: Span, spans: Sequence[Span]) -> bool:
    first, last = _reach(span, spans)
    return first <= last


def _covered(lines: Iterable[str]) -> list[Span]:
    return _joined({word.span() for line in lines for word in _WORD.finditer(line.expandtabs())})


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined
