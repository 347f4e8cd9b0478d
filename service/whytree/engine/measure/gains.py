"""What each column alone says about the classes: the figures behind the choice of a test.

As in C4.5, a gain is measured on the rows where the column is known and scaled by their share, and the
split information counts the other rows as one more branch. Logarithms are to base 2.
"""

from dataclasses import dataclass, replace

import numpy as np

from whytree.engine.measure.chi_square import chi_square_test
from whytree.engine.measure.significance import cut_p_value
from whytree.engine.model.arrays import Floats, Positions, largest
from whytree.engine.model.columns import Column
from whytree.engine.model.thresholds import midpoint

_N_CANDIDATES = 20
# Gains that agree this far are a tie, which the lowest threshold or the first column wins.
TIE_DECIMALS = 11


@dataclass(frozen=True)
class Candidate:
    threshold: float
    gain: float


@dataclass(frozen=True)
class ColumnGain:
    """An ordered column is measured at its first candidate. A figure that is undefined is None."""

    gain: float = 0.0
    split_info: float = 0.0
    gain_ratio: float | None = None
    gini_gain: float = 0.0
    conditional_entropy: float | None = None
    chi_square: float | None = None
    p_value: float | None = None
    candidates: tuple[Candidate, ...] = ()


def entropy(counts: Floats) -> float:
    return _conditional_entropy(counts[np.newaxis])


def gini(counts: Floats) -> float:
    return _conditional_gini(counts[np.newaxis])


def column_gain(column: Column, cells: Floats, classes: Positions) -> ColumnGain:
    """`classes` holds each row's class, numbered from 0."""
    known = ~np.isnan(cells)
    n_rows, cells, classes = len(cells), cells[known], classes[known]
    if len(cells) == 0:
        return ColumnGain()
    if not column.is_ordered:
        return _measure(cells.astype(np.intp), classes, n_rows)
    candidates, n_cuts = _candidates(column, cells, classes, n_rows)
    above = cells > (candidates[0].threshold if candidates else np.inf)
    measured = _measure(above.astype(np.intp), classes, n_rows, n_cuts)
    if candidates:
        # The running sums differ from the direct figure in the last digits; show one number for both.
        candidates[0] = replace(candidates[0], gain=measured.gain)
    return replace(measured, candidates=tuple(candidates))


def _measure(branches: Positions, classes: Positions, n_rows: int, n_cuts: int = 1) -> ColumnGain:
    """`n_cuts` is the number of thresholds that the branches were the best of."""
    shape = (branches.max() + 1, classes.max() + 1)
    table = np.bincount(branches * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)
    counts = table[table.any(axis=1)][:, table.any(axis=0)].astype(np.float64)
    known_share, by_class = len(classes) / n_rows, counts.sum(axis=0)
    remaining = _conditional_entropy(counts)
    gain = known_share * max(entropy(by_class) - remaining, 0.0)
    split_info = entropy(np.append(counts.sum(axis=1), n_rows - len(classes)))
    chi_square, p_value = chi_square_test(counts) if min(counts.shape) > 1 else (None, None)
    if n_cuts > 1 and p_value is not None:
        p_value = cut_p_value(counts, n_cuts)
    return ColumnGain(
        gain=gain,
        split_info=split_info,
        gain_ratio=gain / split_info if split_info else None,
        gini_gain=known_share * max(gini(by_class) - _conditional_gini(counts), 0.0),
        conditional_entropy=remaining,
        chi_square=chi_square,
        p_value=p_value,
    )


def _candidates(
    column: Column, cells: Floats, classes: Positions, n_rows: int
) -> tuple[list[Candidate], int]:
    """The best cuts among the class boundaries, where the best of all lies, and the number of all cuts."""
    order = np.argsort(cells)
    cells, classes = cells[order], classes[order]
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    lowest, highest = np.minimum.reduceat(classes, starts), np.maximum.reduceat(classes, starts)
    # A cut is no boundary when the rows at the values on both its sides are all of one class.
    cuts = starts[1:][(lowest[:-1] != highest[1:]) | (highest[:-1] != lowest[1:])]
    left, right = _running_bits(classes)
    gains = np.maximum(left[-1] - left[cuts - 1] - right[cuts], 0.0) / n_rows
    best = largest(gains.round(TIE_DECIMALS), _N_CANDIDATES)
    candidates = [
        Candidate(midpoint(float(cells[cut - 1]), float(cells[cut]), column.grid), float(gain))
        for cut, gain in zip(cuts[best], gains[best], strict=True)
    ]
    return candidates, len(starts) - 1


def _running_bits(classes: Positions) -> tuple[Floats, Floats]:
    """Rows times entropy, for every prefix and suffix. The cost does not grow with the number of classes.

    That product is n log n less the sum of k log k over the classes, and each row changes one term of the
    sum. For classes a, b, a the rows are their class's 1st, 1st and 2nd, so it grows by 0, 0 and 2.
    """
    sizes = np.bincount(classes)
    places = np.arange(len(classes))
    n_before = np.empty_like(places)
    by_class = np.argsort(classes.astype(np.min_scalar_type(len(sizes))), kind="stable")  # a radix sort
    n_before[by_class] = places - np.repeat(sizes.cumsum() - sizes, sizes)
    growth = np.diff(_n_log_n(np.arange(len(classes) + 1.0)))
    n_after = (sizes[classes] - 1 - n_before)[::-1]
    return np.cumsum(growth - growth[n_before]), np.cumsum(growth - growth[n_after])[::-1]


def _conditional_entropy(counts: Floats) -> float:
    """For `counts[branch, class]`."""
    bits = _n_log_n(counts.sum(axis=1)) - _n_log_n(counts).sum(axis=1)
    return float(bits.sum() / counts.sum())


def _conditional_gini(counts: Floats) -> float:
    sizes = counts.sum(axis=1)
    return float((sizes - np.square(counts).sum(axis=1) / sizes).sum() / sizes.sum())


def _n_log_n(counts: Floats) -> Floats:
    return counts * np.log2(np.maximum(counts, 1.0))
