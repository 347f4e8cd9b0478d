"""Rows that belong together, as one customer's do, and signs that a table has some."""

import re
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.sample import Sample
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.inference.ids import is_named_as_id

_ENTITY_NAME = re.compile(
    r"(account|applicant|borrower|claimant|client|customer|household|member|patient|person|subject|user)"
    r"([\W_]?(no|nr|num|number|ref))?",
    re.IGNORECASE,
)
_FEWEST_GROUPS = 20
_LEAST_SHARE_REPEATED = 0.05
_MOST_SHARE_BY_CHANCE = 0.02
_MOST_ROWS_PROFILED = 2000
_LEAK = "Held-out scores flatter a model that has seen other rows of the same case."


def group_numbers(cells: pl.Series) -> Positions:
    """Equal values get the same number. A row with none is a group of its own."""
    ranks = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    numbers: Positions = np.where(ranks > 0, ranks - 1, ranks.max(initial=0) + np.cumsum(ranks == 0) - 1)
    return numbers


def repeated_ids(dataset: Dataset, taken: set[str | None]) -> list[Notice]:
    """For a training without `group`. The columns in `taken` have other parts to play."""
    warnings = []
    for column in dataset.columns:
        name, n_known = column["name"], dataset.n_rows - column["missing"]
        is_named = is_named_as_id(name) or _ENTITY_NAME.fullmatch(name)
        is_id = column["looks_like_id"] or (is_named and (column["whole"] or column["type"] == "categorical"))
        repeats = _FEWEST_GROUPS <= column["distinct"] <= n_known * (1 - _LEAST_SHARE_REPEATED)
        if is_id and repeats and name not in taken:
            message = (
                f"'{name}' looks like an id, and has {column['distinct']:,} values in {n_known:,} rows. "
                f"{_LEAK} To keep such rows together, set 'group' to '{name}'."
            )
            warnings.append(notice("repeated_id", message, name))
    return warnings


def value_shares(cells: NDArray[Any]) -> Floats:
    shares: Floats = np.unique(cells, return_counts=True)[1] / len(cells)
    return shares


def are_copies(n_rows: int, n_repeats: int, shares: Sequence[Floats]) -> bool:
    """Whether columns with these `value_shares` are too varied for so many rows to repeat by chance."""
    n_pairs_by_chance = n_rows**2 / 2 * prod(np.square(each).sum() for each in shares)
    # Features of a few values each tend to go together, and so agree far more often than that.
    return n_pairs_by_chance <= _MOST_SHARE_BY_CHANCE * n_repeats and max(map(len, shares)) >= _FEWEST_GROUPS


def repeated_rows(sample: Sample, *, are_counted: bool) -> list[Notice]:
    """Rows with the same features count only where those are too varied for that to be chance."""
    n_rows = sample.n_rows
    n_repeats = n_rows - pl.DataFrame(list(sample.values)).hash_rows().n_unique()
    if n_repeats < _LEAST_SHARE_REPEATED * n_rows:
        return []
    some = sample.values[:, :: max(n_rows // _MOST_ROWS_PROFILED, 1)]
    if not are_copies(n_rows, n_repeats, [value_shares(cells) for cells in some]):
        return []
    cure = "Remove the copies, or name the column that tells whose rows they are in 'group'."
    if are_counted:
        cure = "If the weights do not count separate cases, set 'weight_is_count' to false."
    message = f"{n_repeats:,} of the {n_rows:,} training rows repeat another in every feature. {_LEAK} {cure}"
    return [notice("repeated_rows", message)]
