"""Turns every cell into a one-byte *bin*, once for all the trees.

Bin 0 is a missing value. An ordered column's bins follow from 1, cut at its *edges*. A categorical column
has the bins from 2, and bin 1 for the categories that are left without one.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn._binning import find_bins
from whytree.engine.learn.rare_categories import category_groups
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.sample import Sample
from whytree.engine.model.thresholds import midpoint
from whytree.engine.threads import in_threads

Bins = NDArray[np.uint8]

FIRST_CATEGORY = 2


class BinnedTable:
    """The rows of `sample`, then those of `others`, which do not affect where the bins lie.

    `meanings[feature]` are a feature's edges, or the bin of each of its categories. The bins are kept twice:
    `by_row` for counting all features of some rows, and `by_feature` for dividing rows by one. The targets of
    `labelled`, by default the sample's own, tell which rare categories to keep apart.
    """

    def __init__(
        self,
        sample: Sample,
        *others: Sample,
        n_bins: int = 256,
        wanted_edges: Mapping[int, Floats] = {},
        labelled: Sample | None = None,
    ) -> None:
        self._sample, self._parts, self._labelled = sample, [sample, *others], labelled or sample
        self._most_bins, self._wanted_edges = n_bins, wanted_edges
        self.targets = np.concatenate([part.targets for part in self._parts])
        self.n_rows, self._has_weight = len(self.targets), sample.weights > 0
        self.is_categorical = np.array([each.is_nominal for each in sample.features], dtype=np.uint8)
        self.by_feature = np.empty((len(sample.features), self.n_rows), dtype=np.uint8)
        self.n_bins = np.empty(len(sample.features), dtype=np.int32)
        self.meanings = list(in_threads(self._bin, range(len(sample.features))))
        self.by_row = np.ascontiguousarray(self.by_feature.T)

    def holding_out(self, rows: Flags) -> "BinnedTable":
        """The table to use where these rows are held out: its bins do not depend on their targets."""
        bins = (each[each >= FIRST_CATEGORY] for each in compress(self.meanings, self.is_categorical))
        if all(np.array_equal(each, np.unique(each)) for each in bins):  # chosen by count alone
            return self
        labelled = replace(self._labelled, weights=self._labelled.weights * ~rows)
        return BinnedTable(*self._parts, n_bins=self._most_bins, labelled=labelled)

    def padded(self, weights: Floats) -> Floats:
        """The training rows' weights, then 0 for each other row."""
        return weights if len(weights) == self.n_rows else np.pad(weights, (0, self.n_rows - len(weights)))

    def _bin(self, feature: int) -> Floats:
        column, n_free = self._sample.features[feature], self._most_bins - FIRST_CATEGORY
        parts = [part.values[feature] for part in self._parts]
        cells = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if column.is_nominal:
            bins = category_groups(self._labelled, feature, n_free) + FIRST_CATEGORY
            self.by_feature[feature] = np.append(bins, 0)[np.nan_to_num(cells, nan=-1).astype(np.intp)]
            self.n_bins[feature] = bins.max() + 1
            return bins.astype(np.float64)
        training = self._sample.values[feature]
        is_known = ~np.isnan(training) & self._has_weight
        known = training if is_known.all() else training[is_known]
        edges = self._find_edges(feature, known, n_free)
        find_bins(cells, edges, self.by_feature[feature])
        self.n_bins[feature] = len(edges) + 2
        return edges

    def _find_edges(self, feature: int, known: Floats, most: int) -> Floats:
        grid = self._sample.features[feature].grid
        return _edges(known, grid, most, self._wanted_edges.get(feature, np.empty(0)))


def _edges(known: Floats, grid: float, most: int, wanted: Floats) -> Floats:
    """Between all neighbouring values where those are few, or else at quantiles."""
    known = np.sort(known)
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
