"""R's header, which has no name for the first cell of each row, since that is the row's own name."""

from collections.abc import Sequence
from itertools import pairwise

from whytree.tables.layout.evidence import Row, heads_values, is_value

ROW_NAME = "row_name"


def short_header(head: Sequence[tuple[int, Row]], lines: Sequence[str], delimiter: str) -> int | None:
    """The place of such a header among the first rows, which come from these `lines`."""
    rows = {place: row for place, (_, row) in enumerate(head) if any(row)}
    width = len(next(reversed(rows.values()), ()))
    body = [row for row in rows.values() if len(row) == width]
    place = next((earlier for earlier, later in pairwise(rows) if len(rows[later]) == width), None)
    if place is None or len(names := rows[place]) != width - 1 or not all(names):
        return None
    labels = [row[0] for row in body]
    is_whole = len(body) == sum(each > place for each in rows) and any(row[-1] for row in body)
    if not is_whole or not all(labels) or len(set(labels)) < len(labels) or heads_values(body[0], body[1:]):
        return None
    own, *later = (line.lstrip() for line in lines[head[place][0] - head[0][0] :])
    if own.startswith('"') and (width > 2 or later[0].startswith('"')):
        return place
    if width < 3 or any(map(is_value, names)) or not heads_values(["", *names], body):
        return None
    return place if delimiter != "," or _count_rows(labels, names[0]) or not _may_hold_commas(body) else None


def _count_rows(labels: Sequence[str], first_name: str) -> bool:
    numbers = [int(label) for label in labels if label.isascii() and label.isdigit() and len(label) < 10]
    is_count = len(numbers) == len(labels) and numbers == sorted(numbers) and numbers[0] <= len(numbers)
    return is_count and not first_name.lower().endswith(("id", "no", "nr"))


def _may_hold_commas(body: Sequence[Row]) -> bool:
    """Whether the extra cell may be the second half of `1,5` or of `Lee, Ann`."""
    columns = list(zip(*body, strict=True))
    are_digits = [all(cell.lstrip("-").isdigit() for cell in column) for column in columns]
    is_text = [not any(map(is_value, column)) for column in columns]
    return any(map(all, pairwise(are_digits))) or (is_text[0] and is_text[1])
