"""Weights that are counts.

A row with a count of 40 stands for 40 cases, of which a fold or a bootstrap sample should get some. A
survey's weight of 40 is one case, and copies of it on both sides of a fold would be a leak.
In a leaf, both weigh 40.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Floats, Positions
from whytree.problems import Invalid, Notice, notice
from whytree.tables.binding.encoding import as_floats
from whytree.tables.inference.counts import COUNT_NAME, MOST_CELLS_PER_ROW
from whytree.tables.parsing import column_of

_MOST_COPIES = 200_000
_MOST_COPIED_CELLS = 20_000_000


def settle_counts(
    frame: pl.DataFrame, features: Sequence[str], target: str, weight: str | None, asked: bool | None
) -> tuple[bool | None, list[Notice]]:
    """Whether the weights are counts, if there are any, and a warning where whole numbers are not."""
    if weight is None or asked is False:
        return None if weight is None else False, []
    weights = as_floats(column_of(frame, weight))
    are_whole = bool((weights == weights.round()).all())
    if asked and not are_whole:
        detail = f"'{weight}' has fractions, so it is no count. Leave out 'weight_is_count'."
        raise Invalid("invalid_weight", detail, field="weight_is_count")
    if asked or not are_whole or weights.max() == 1:
        return asked if are_whole else False, []
    if COUNT_NAME.search(weight) or _look_like_counts(frame.filter(weights > 0), features, target, weight):
        return True, []
    message = (
        f"'{weight}' was taken to say how much each row matters, so folds and samples keep every row whole. "
        "If it counts identical cases, set 'weight_is_count'."
    )
    return False, [notice("weight_is_no_count", message, weight)]


def _look_like_counts(frame: pl.DataFrame, features: Sequence[str], target: str, weight: str) -> bool:
    """Counted cases fill a cross-tabulation, or else are so varied that some occur just once."""
    cells = pl.DataFrame({str(at): column_of(frame, name) for at, name in enumerate([target, *features])})
    n_cells = prod(column.n_unique() for column in cells.get_columns()[1:])
    if n_cells <= MOST_CELLS_PER_ROW * cells.height and cells.n_unique() == cells.height:
        return True
    # One weight for each class makes up for how the classes were sampled.
    by_class = cells.select("0", weight=column_of(frame, weight))
    return by_class["weight"].min() == 1 and by_class.n_unique() > by_class["0"].n_unique()


def copies(counts: Floats, n_columns: int = 1) -> tuple[Positions, Floats]:
    """Each row's position once for every case that it counts, and the copies' weights.

    Where that would be too many, there are fewer copies, and each counts several cases.
    """
    most = min(_MOST_COPIES, _MOST_COPIED_CELLS // max(n_columns, 1))
    n_copies = np.ceil(counts * min(most / counts.sum(), 1)).astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), n_copies)
    places = np.arange(len(rows)) - np.repeat(n_copies.cumsum() - n_copies, n_copies)
    each, n_heavier = np.divmod(counts[rows], n_copies[rows])
    weights: Floats = each + (places < n_heavier)
    return rows, weights
