"""What a learner is given, and what it returns."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from whytree.engine.learn.growth import Growth, grow
from whytree.engine.learn.presort import SortedTable
from whytree.engine.memos import Lazy, without_memos
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.engine.parameters import Params
from whytree.engine.progress import Progress, no_progress
from whytree.problems import Notice


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """`monotone[feature]` is 1, -1 or 0: how the value, or the probability of class 1, must move with it.

    Unless it `needs_score`, a learner may leave out a cross-validation that would only score the model.
    """

    sample: Sample
    params: Params
    monotone: Ints
    decision_rule: DecisionRule = field(default_factory=DecisionRule)
    seed: int = 0
    validation: Sample | None = None
    progress: Progress = no_progress
    needs_score: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return without_memos(self) | {"progress": no_progress}

    @cached_property
    def common(self) -> dict[str, Any]:
        """The fields that any kind of model takes."""
        sample = self.sample
        return {
            "features": sample.features,
            "target": sample.target,
            "priors": sample.priors(),
            "decision_rule": self.decision_rule,
        }

    @cached_property
    def class_factors(self) -> Floats:
        return self.decision_rule.class_factors(self.common["priors"])

    @property
    def log_class_factors(self) -> Floats:
        """Subtracted from scores learnt with `weights`, it takes the classes' factors out again."""
        return np.log(self.class_factors)

    @cached_property
    def weights(self) -> Floats:
        """The rows' weights, times their classes' factors, which come from class weights and costs."""
        return self.reweighted(self.sample.weights)

    @Lazy
    def table(self) -> SortedTable:
        return SortedTable(self.sample)

    def on(self, sample: Sample, progress: Progress = no_progress) -> "FitContext":
        """The same task with other rows, and no validation set."""
        return replace(self, sample=sample, validation=None, progress=progress)

    def n_features_for(self, max_features: float) -> int:
        """`max_features` is a count or, below 1, a share."""
        n_features = len(self.sample.features)
        return min(max(round(max_features * n_features if max_features < 1 else max_features), 1), n_features)

    def reweighted(self, weights: Floats) -> Floats:
        if self.decision_rule.weighted_costs is None:
            return weights
        return weights * self.class_factors[self.sample.labels]

    def growth(self, **settled: Any) -> Growth:
        names = {each.name for each in fields(Growth)}
        given = {name: value for name, value in self.params.items() if name in names}
        return Growth(**given | settled, monotone=tuple(self.monotone.tolist()))

    def grow(
        self,
        growth: Growth,
        weights: Floats,
        *,
        seed: int,
        progress: Progress = no_progress,
        is_only: bool = False,
    ) -> Tree:
        """The tests are chosen with the classes' factors, and the counts are those of `weights` alone."""
        table = SortedTable(self.sample) if is_only else self.table
        tree = grow(table, growth, self.reweighted(weights), seed=seed, progress=progress, in_place=is_only)
        return tree if self.decision_rule.weighted_costs is None else tree.rescaled(1 / self.class_factors)


@dataclass(frozen=True)
class Fitted:
    """`tuned` says that the model was tuned on the validation set. `params` are those the learner chose."""

    model: Model
    tuned: bool = False
    params: Params = field(default_factory=dict)
    out_of_bag: dict[str, Any] | None = None
    cross_validation: dict[str, Any] | None = None
    warnings: list[Notice] = field(default_factory=list)
