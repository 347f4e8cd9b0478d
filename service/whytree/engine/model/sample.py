"""Labelled rows, as learners, pruners and metrics take them."""

from dataclasses import dataclass, replace

import numpy as np

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column


@dataclass(frozen=True, eq=False)
class Sample:
    """`values[feature, row]` are cells as in columns.py. A target is a number, or a class's position."""

    features: tuple[Column, ...]
    target: Column
    values: Floats
    targets: Floats
    weights: Floats

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def n_classes(self) -> int:
        return len(self.target.categories)

    @property
    def is_regression(self) -> bool:
        return not self.target.categories

    @property
    def labels(self) -> Positions:
        return self.targets.astype(np.intp)

    def priors(self) -> tuple[float, ...]:
        if self.is_regression:
            return ()
        return tuple((np.bincount(self.labels, self.weights, self.n_classes) / self.weights.sum()).tolist())

    def take(self, rows: Positions) -> "Sample":
        values = np.take(self.values, rows, axis=1)
        return replace(self, values=values, targets=self.targets[rows], weights=self.weights[rows])
