"""A column that counts the cases of each row, as `Freq` does in a cross-tabulation. It is no feature."""

import re
from collections.abc import Sequence
from math import prod

import polars as pl

from whytree.problems import Notice, notice
from whytree.tables.parsing import column_of
from whytree.tables.table import Profile

COUNT_NAME = re.compile(r"(^|[\W_])(n|cnt|counts?|freq|frequency|rows|cases)($|[\W_])", re.IGNORECASE)
MOST_CELLS_PER_ROW = 10  # of a cross-tabulation, whose empty cells may have been left out
_ONLY_A_COUNT = re.compile(r"[\W_]*(n|cnt|counts?|freq|frequency|anzahl)[\W_]*", re.IGNORECASE)
_MOST_CROSSED = 32


def find_counts(frame: pl.DataFrame, profiles: Sequence[Profile]) -> tuple[str | None, list[Notice]]:
    """The column that is surely a count, if any, and a warning for each that is or may be one."""
    described = [column for column in profiles if not column["looks_like_id"]]
    sure, warnings = None, []
    for column in filter(_could_count, described):
        name = column["name"]
        is_crossed = len(described) <= _MOST_CROSSED and _are_crossed(
            frame, [each for each in described if each is not column]
        )
        if is_crossed and COUNT_NAME.search(name):
            sure = name
            warnings.append(
                taken_as_weight(name, f"Each combination occurs once, beside its count in '{name}'.")
            )
        elif _ONLY_A_COUNT.fullmatch(name) or (is_crossed and _is_only_number(column, described)):
            message = f"'{name}' may count the cases of each row. If so, train with it as the 'weight'."
            warnings.append(notice("possible_weight", message, name))
    return sure, warnings


def taken_as_weight(name: str, reason: str) -> Notice:
    message = (
        f"{reason} Training takes '{name}' as the weight, unless the request sets 'weight', or names this "
        "column in 'features' or 'ignore'."
    )
    return notice("weight_column", message, name)


def _could_count(column: Profile) -> bool:
    is_filled = column["whole"] and not column["missing"]
    return is_filled and float(column["min"] or 0) >= 0 and float(column["max"] or 0) > 1


def _is_only_number(column: Profile, columns: Sequence[Profile]) -> bool:
    return all(each is column or each["type"] in ("categorical", "boolean") for each in columns)


def _are_crossed(frame: pl.DataFrame, columns: Sequence[Profile]) -> bool:
    """Whether each combination occurs once, and it takes all the columns to tell the rows apart.

    In an experiment, the factors alone tell them apart, and the outcome follows.
    """
    sizes = {each["name"]: size for each in columns if (size := each["distinct"] + bool(each["missing"])) > 1}
    if len(sizes) < 2 or not frame.height <= prod(sizes.values()) <= MOST_CELLS_PER_ROW * frame.height:
        return False
    cells = pl.DataFrame({str(place): column_of(frame, name) for place, name in enumerate(sizes)})
    return cells.n_unique() == cells.height and all(
        cells.drop(key).n_unique() < cells.height for key in cells.columns
    )
