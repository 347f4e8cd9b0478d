"""Columns that name their rows instead of describing them. A tree can learn such a column by heart."""

import re
from collections.abc import Sequence

import polars as pl

from whytree.problems import Notice, notice
from whytree.tables.parsing import column_of
from whytree.tables.table import Profile

_FEWEST = 10
_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|key|index|row)$|[a-z](?:Id|ID)$")
# What this reader, and pandas, call a first column that has no name.
_NO_NAME = ("column_1", "Unnamed: 0")


def mark_ids(frame: pl.DataFrame, profiles: Sequence[Profile]) -> list[Notice]:
    """Sets `looks_like_id`, in place, where training should leave a column out, and warns of every id.

    Numbers that are all different may as well be prices, so of those only row numbers are left out.
    """
    warnings = []
    for column in profiles:
        name, n_distinct = column["name"], column["distinct"]
        if n_distinct < _FEWEST:
            continue
        share = n_distinct / (frame.height - column["missing"])
        if column["type"] == "categorical":
            column["looks_like_id"] = share >= (0.95 if n_distinct < 100 else 0.75)
        elif column["whole"] and name in _NO_NAME:
            steps = column_of(frame, name).diff()[1:]
            column["looks_like_id"] = column["min"] in (0, 1) and (steps == 1).all(ignore_nulls=False) is True
        if column["looks_like_id"]:
            advice = "Training leaves it out unless `features` names it."
        elif column["whole"] and share >= 0.9 and (is_named_as_id(name) or _is_unnamed_code(column)):
            advice = "If it is one, `ignore` it in training."
        else:
            continue
        message = f"Most values of '{name}' occur only once, so it looks like an id. {advice}"
        warnings.append(notice("id_column", message, name))
    return warnings


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def _is_unnamed_code(column: Profile) -> bool:
    return column["name"] in _NO_NAME and float(column["min"] or 0) >= 10_000
