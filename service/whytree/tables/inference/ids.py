"""Columns that name their rows instead of describing them. A tree can learn such a column by heart."""

import re
from collections.abc import Sequence

import polars as pl

from whytree.problems import Notice, notice
from whytree.tables.names import words_of
from whytree.tables.parsing import column_of
from whytree.tables.table import Profile

_FEWEST = 10
_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|key|index|row)$|[a-z](?:Id|ID)$")
_THINGS = (
    "account|acct|applicant|application|borrower|case|claim|client|cust|customer|emp|employee|household"
    "|invoice|item|loan|member|order|passenger|patient|person|policy|product|record|row|student|subject"
    "|ticket|transaction|user"
)
# These two are matched against a name's words. `price index`, `loan` and `number of visits` are amounts.
_NUMBERING_NAME = re.compile(
    r"(^| )(id|uid|key|pk|no|number|ref|code|serial|identifier|sku|ssn|mrn|phone|#)( \d+)?$"
    r"|^id |(nummer|nr)$"
    rf"|^({_THINGS}) ?(id|key|no|num|number|index|idx)$|^(index|idx|row|rownames|seq|obs)$"
    r"|^(account|applicant|client|customer|employee|member|patient|person|subject|user)$"
)
_AMOUNT_NAME = re.compile(r"amount|amt|balance|cost|count|income|price|revenue|salary|sales|time|total|value")
# What this reader, and pandas, call a first column that has no name.
_NO_NAME = ("column_1", "Unnamed: 0")
_SMALLEST_CODE = 10_000
_SHORTEST_RUN = 50


def mark_ids(frame: pl.DataFrame, profiles: Sequence[Profile]) -> list[Notice]:
    """Sets `looks_like_id`, in place, where training should leave a column out, and warns of each."""
    warnings = []
    for column in profiles:
        name = column["name"]
        if column["distinct"] < _FEWEST:
            continue
        if column["type"] == "categorical":
            column["looks_like_id"] = _is_mostly_unique(column, frame.height, 0.95)
        elif column["whole"] and name in _NO_NAME:
            column["looks_like_id"] = _is_index(frame, column)
        column["looks_like_id"] = looks_like_id(column, frame.height)
        if column["looks_like_id"]:
            advice = "Training leaves it out unless `features` names it."
        elif name in _NO_NAME and _are_codes(column) and _is_mostly_unique(column, frame.height, 0.9):
            advice = "If it is one, `ignore` it in training."
        else:
            continue
        message = f"Most values of '{name}' occur only once, so it looks like an id. {advice}"
        warnings.append(notice("id_column", message, name))
    return warnings


def _is_index(frame: pl.DataFrame, column: Profile) -> bool:
    """Whether a nameless first column numbers the rows, which may have been filtered or shuffled since."""
    if frame.width > 1 and frame.columns[1] != "column_2":  # the others have names
        return (
            not column["missing"]
            and float(column["min"] or 0) >= 0
            and _is_mostly_unique(column, frame.height, 0.9)
        )
    steps = column_of(frame, column["name"]).diff()[1:]
    return column["min"] in (0, 1) and (steps == 1).all(ignore_nulls=False) is True


def looks_like_id(column: Profile, n_rows: int) -> bool:
    """Whether training leaves the column out, from the profile of any stored dataset.

    Numbers that are all different may as well be prices, so they also need an id's name, or to count upwards.
    """
    if column["looks_like_id"]:
        return True
    if not column["whole"] or column["distinct"] < _FEWEST or not _is_mostly_unique(column, n_rows, 0.9):
        return False
    words = " ".join(words_of(column["name"]))
    n_in_range = float(column["max"] or 0) - float(column["min"] or 0) + 1
    is_serial = _are_codes(column) and _SHORTEST_RUN <= n_in_range <= 1.25 * column["distinct"]
    return bool(_NUMBERING_NAME.search(words) or (is_serial and not is_named_as_amount(column["name"])))


def is_named_as_amount(name: str) -> bool:
    return _AMOUNT_NAME.search(name.lower()) is not None


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def _is_mostly_unique(column: Profile, n_rows: int, share_among_few: float) -> bool:
    least = share_among_few if column["distinct"] < 100 else 0.75
    return column["distinct"] / (n_rows - column["missing"]) >= least


def _are_codes(column: Profile) -> bool:
    return column["whole"] and float(column["min"] or 0) >= _SMALLEST_CODE
