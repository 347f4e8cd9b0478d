"""Turns every cell into a one-byte *bin*, once for all the trees.

Bin 0 is a missing value. An ordered column's bins follow from 1, cut at its *edges*. A categorical column
has bin 1 for the categories too rare to have one of their own, and the others from 2.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn._binning import find_bins
from whytree.engine.learn._ranking import sorted_cells
from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.engine.model.thresholds import midpoint
from whytree.engine.threads import in_threads

Bins = NDArray[np.uint8]

FIRST_CATEGORY = 2


class BinnedTable:
    """The rows of `sample`, then those of `others`, which have no say in where the bins lie.

    `meanings[feature]` are a feature's edges, or its categories in the order of their bins. The bins are kept
    twice: `by_row` for counting all features of some rows, and `by_feature` for dividing rows by one.
    """

    def __init__(
        self, sample: Sample, *others: Sample, n_bins: int = 256, wanted_edges: Mapping[int, Floats] = {}
    ) -> None:
        self._sample, self._parts = sample, [sample, *others]
        self._most_bins, self._wanted_edges = n_bins, wanted_edges
        self.targets = np.concatenate([part.targets for part in self._parts])
        self.n_rows = len(self.targets)
        self.is_categorical = np.array([each.is_nominal for each in sample.features], dtype=np.uint8)
        self.by_feature = np.empty((len(sample.features), self.n_rows), dtype=np.uint8)
        self.meanings = list(in_threads(self._bin, range(len(sample.features))))
        self.n_bins = np.array([len(each) + 2 for each in self.meanings], dtype=np.int32)
        self.by_row = np.ascontiguousarray(self.by_feature.T)

    def padded(self, weights: Floats) -> Floats:
        """The training rows' weights, then 0 for each other row."""
        return weights if len(weights) == self.n_rows else np.pad(weights, (0, self.n_rows - len(weights)))

    def _bin(self, feature: int) -> Floats:
        column, training = self._sample.features[feature], self._sample.values[feature]
        known = training[~np.isnan(training) & (self._sample.weights > 0)]
        cells = np.concatenate([part.values[feature] for part in self._parts])
        if not column.is_nominal:
            edges = _edges(
                known, column.grid, self._most_bins - 2, self._wanted_edges.get(feature, np.empty(0))
            )
            find_bins(cells, edges, self.by_feature[feature])
            return edges
        counts = np.bincount(known.astype(np.intp), minlength=len(column.categories))
        commonest = np.sort(np.argsort(-counts, kind="stable")[: self._most_bins - FIRST_CATEGORY])
        bin_of = np.append(np.ones(len(counts), dtype=np.uint8), 0)
        bin_of[commonest] = np.arange(len(commonest)) + FIRST_CATEGORY
        self.by_feature[feature] = bin_of[np.nan_to_num(cells, nan=-1).astype(np.intp)]
        return commonest.astype(np.float64)


def _edges(known: Floats, grid: float, most: int, wanted: Floats) -> Floats:
    """Between all neighbouring values where those are few, or else at quantiles."""
    known = sorted_cells(known)
    starts = np.flatnonzero(known[1:] != known[:-1]) + 1
    if len(starts) > most:
        n_spans = most - len(wanted) + 1
        # A value that fills many bins counts as one bin's worth, which leaves the others for the rest.
        counts = np.diff(starts, prepend=0, append=len(known))
        filled = np.cumsum(np.minimum(counts, len(known) // n_spans, out=counts), out=counts)
        ends = np.searchsorted(filled, np.arange(1, n_spans) * filled[-1] // n_spans)
        starts = np.union1d(
            starts[np.minimum(ends, len(starts) - 1)], np.searchsorted(known, wanted, "right")
        )
    return np.array([midpoint(known[start - 1], known[start], grid) for start in starts.tolist()])
