"""A header of several rows: groups above names, a survey's options beneath its questions, units or labels."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, zip_longest

from whytree.tables.layout.evidence import (
    Row,
    column,
    heads_values,
    holds_values,
    is_data,
    is_placeholder,
    is_value,
    n_filled,
    recurring,
)

_UNIT = re.compile(
    r"[(\[<].*[)\]>]|[%$€£]|°.?|deg[CF]|[kmc]?[gm]|m?[sl]|h|min|days|years|EUR|USD|GBP|\w+/\w+"
)
_IMPORT_ID = '{"ImportId"'  # Qualtrics ends its header with a row of these
_RULE = re.compile(r"[-=_+:\u2013\u2014]+")
_SURVEY_WORDS = ("Response", "Open-Ended Response")  # SurveyMonkey's, beneath a question with no options
_FEWEST_ROWS_TO_RECUR = 9


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None


def is_filler(cell: str) -> bool:
    return _RULE.fullmatch(cell) is not None or cell.startswith(_IMPORT_ID)


def continues_header(header: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether `row`, which follows the rows of the `header` so far, is one more."""
    names = reduce(joined_names, header)
    if below and len(names) > 1 and all(map(is_filler, filter(None, row))):
        return True
    if not below or (row in below and header[0] not in below):
        return False
    if below[0][0].startswith(_IMPORT_ID):
        return True
    if any(map(is_value, row)):  # which only years beneath their groups may be
        return _completes(names, row) and not is_data(row, below)
    words, repeated = heads_values(row, below), set(recurring(row, below))
    if words and not repeated and not any(map(is_placeholder, words)):
        are_units = len(set(words)) > 1 or is_unit(words[0]) or any(map(is_filler, row))
        if are_units or _completes(names, row) or (len(header) > 1 and _names_index(row)):
            return True
    # A box that is ticked holds its own name.
    ticks = {cell for place, cell in enumerate(row) if cell in repeated and {*column(below, place)} == {cell}}
    if repeated - ticks:
        return False
    n_survey_words = sum(cell in _SURVEY_WORDS for cell in row if cell not in repeated)
    if n_survey_words > (0 if "" in row else 1):
        return True
    if _completes(names, row) and (len(ticks) > 1 or _lacks_a_value(row, below)):
        return True
    return _labels_categories(row, below) and not ticks


def are_groups(row: Row, names: Row, below: Sequence[Row]) -> bool:
    """Whether the row above `names`, which may be a title, is needed to tell their columns apart."""
    row = [cell if column(below, place) else "" for place, cell in enumerate(row)]
    return any(row[1:]) and len({*joined_names(row, names)} - {""}) > len({*names} - {"", *_SURVEY_WORDS})


def joined_names(upper: Row, lower: Row) -> list[str]:
    """A row that names every column, each in its own way, is enough. Otherwise a group precedes its names.

    A group's cell reaches to the right, up to the next group.
    """
    if _names_index(lower):
        return [lower[0], *upper[1:]]
    pairs = [
        (group, "" if name in (group, *_SURVEY_WORDS) or is_filler(name) else name)
        for group, name in zip_longest(upper, lower, fillvalue="")
    ]
    groups = list(accumulate([group for group, _ in pairs], _later_group))
    spans = Counter(group for group, pair in zip(groups, pairs, strict=True) if any(pair))
    n_named = Counter(name for _, name in pairs)
    is_lower_whole = all(name for group, name in pairs if group)
    if all(spans[group] == 1 for group, name in pairs if group) and all(
        group for group, name in pairs if name
    ):
        return [group for group, _ in pairs]

    def joined(group: str, own: str, name: str) -> str:
        if name and is_lower_whole and n_named[name] == 1:
            return name
        return f"{group} {name}".strip() if name and not (own and spans[own] == 1) else own

    return [joined(group, *pair) for group, pair in zip(groups, pairs, strict=True)]


def _names_index(row: Row) -> bool:
    """pandas gives the first column's name a row of its own, beneath a header of several."""
    return (
        len(row) > 2 and bool(row[0]) and not any(row[1:]) and not is_unit(row[0]) and not is_filler(row[0])
    )


def _later_group(earlier: str, cell: str) -> str:
    return cell or earlier


def _completes(names: Row, row: Row) -> bool:
    """Whether it has a cell where the names have none, or tells apart some that are the same."""
    return len({*joined_names(names, row)} - {""}) > len({*names} - {""})


def _lacks_a_value(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is empty in a column, such as one of ids, that has a value in every other row."""
    empty = (place for place, cell in enumerate(row) if not cell)
    return any(holds_values(below, place) and len(column(below, place)) == len(below) for place in empty)


def _labels_categories(row: Row, below: Sequence[Row]) -> bool:
    """For a row whose cells occur nowhere else: whether several columns beneath it only repeat themselves."""
    if len(below) < _FEWEST_ROWS_TO_RECUR or n_filled(row) < 2:
        return False
    columns = (Counter(column(below, place)) for place, cell in enumerate(row) if cell)
    return sum(min(counts.values(), default=0) > 2 for counts in columns) > 1
