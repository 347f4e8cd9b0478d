"""Counting the titles, comments and notes that stand above a table's names."""

from collections.abc import Sequence
from statistics import median_high

from whytree.tables.layout.evidence import Row, heads_values, is_data, is_value, n_filled, value_columns
from whytree.tables.layout.header_rows import is_unit

_MOST_NOTES = 15


def count_titles(rows: Sequence[Row], is_after_gap: Sequence[bool]) -> int:
    """None of the `rows` is empty. `is_after_gap` tells for each whether the one above it in the file is."""
    start = _count_short_rows(rows)
    return start + _count_notes(rows[start:], is_after_gap[start:])


def _count_short_rows(rows: Sequence[Row]) -> int:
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
        if not below or is_data(first, below):
            continue
        are_slight = all(
            comment or n_filled(row) * 2 <= usual
            for row, comment in zip(rows[:n_titles], is_comment, strict=False)
        )
        if are_slight or (heads_values(first, below) and not any(map(is_value, first))):
            return n_titles
    return 0


def _count_notes(rows: Sequence[Row], is_after_gap: Sequence[bool]) -> int:
    """Notes may reach the last column. They are scattered, or an empty row parts them from the names."""
    usual = median_high(map(n_filled, rows[len(rows) // 2 :]))
    for place in range(1, min(len(rows) - 1, _MOST_NOTES + 1)):
        above, row, below = rows[:place], rows[place], rows[place + 1 :]
        are_slight = all(n_filled(each) * 2 <= usual for each in above)
        if not (are_slight or is_after_gap[place]) or n_filled(row) < usual or any(map(is_value, row)):
            continue
        words = heads_values(row, below)
        if are_slight and (words or (is_after_gap[place] and not is_data(row, below))):
            return place
        valued = value_columns(below)
        has_data = any(
            all(is_value(cell) for at in valued for cell in each[at : at + 1] or [""]) for each in above[1:]
        )
        if words and not has_data and not any(map(is_unit, words)) and row not in above:
            return place
    return 0
