"""Labelled rows, as learners, pruners and metrics take them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column


@dataclass(frozen=True, eq=False)
class Sample:
    """`values[feature, row]` are cells as in columns.py. A target is a number, or a class's position.

    Rows with the same number in `groups` belong together, as those of one customer do.
    """

    features: tuple[Column, ...]
    target: Column
    values: Floats
    targets: Floats
    weights: Floats
    groups: Positions | None = None

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def n_groups(self) -> int:
        """Without `groups`, each row is one."""
        return self.n_rows if self.groups is None else len(np.unique(self.groups))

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

    def group_numbers(self) -> Positions:
        """Each row's group, numbered from 0 with none left out."""
        if self.groups is None:
            return np.arange(self.n_rows)
        return np.unique(self.groups, return_inverse=True)[1]

    def take(self, rows: Positions) -> "Sample":
        return replace(
            self,
            values=np.take(self.values, rows, axis=1),
            targets=self.targets[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def with_features(self, features: Positions) -> "Sample":
        return replace(
            self, features=tuple(self.features[each] for each in features), values=self.values[features]
        )

    def without_features(self) -> "Sample":
        """The targets and weights alone. Metrics need no more, and these are cheap to copy."""
        return replace(self, features=(), values=np.empty((0, self.n_rows)))


def joined(parts: Sequence[Sample]) -> Sample:
    """The rows of all parts in turn. They keep their groups only if every part has them."""
    groups = [part.groups for part in parts if part.groups is not None]
    return replace(
        parts[0],
        values=np.hstack([part.values for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        weights=np.concatenate([part.weights for part in parts]),
        groups=np.concatenate(groups) if len(groups) == len(parts) else None,
    )
