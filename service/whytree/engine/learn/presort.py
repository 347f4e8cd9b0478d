"""Sorts every column once, for all the trees that are grown on a table."""

from functools import cached_property

import numpy as np

from whytree.engine.learn._ranking import rank_cells
from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.engine.threads import in_threads


class SortedTable:
    """`entries[feature]` holds `rank << 32 | row` in ascending order. A category's rank is its position."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        features = sample.features
        self.n_categories = np.array([len(each.categories) * each.is_nominal for each in features], np.int32)
        self.is_ordinal = np.array([feature.is_ordinal for feature in features], dtype=np.uint8)
        self.grids = np.array([feature.grid for feature in features])
        self.is_flag = np.zeros(len(features), dtype=np.uint8)  # one value, or else a gap
        self.entries = np.empty(sample.values.shape, dtype=np.uint64)
        list(in_threads(self._sort, range(len(features))))

    @cached_property
    def n_log_n(self) -> Floats:
        """A table of n log n, so that the entropy of whole weights needs no logarithm."""
        counts = np.arange(self.sample.n_rows + 1, dtype=np.float64)
        table: Floats = counts * np.log2(np.maximum(counts, 1))
        return table

    def _sort(self, feature: int) -> None:
        cells = self.sample.values[feature]
        rank_cells(cells, self.n_categories[feature] > 0, self.entries[feature])
        if self.sample.features[feature].has_gaps:
            self.is_flag[feature] = np.fmin.reduce(cells) == np.fmax.reduce(cells)
