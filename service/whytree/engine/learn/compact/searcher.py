"""One search for a small tree, and the rows that it learns from."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.compact._search import CASE, Search
from whytree.engine.learn.compact.finishing import finished
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.growth import grow
from whytree.engine.model.arrays import Floats
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Test, Tree
from whytree.engine.parameters import Parameter
from whytree.engine.progress import no_progress

MOST_LEAVES = 1024
N_BINS = 64
EFFORT = 2
LIMITS = (
    Parameter("max_depth", "integer", 24, "The most tests on a path.", high=64),
    Parameter("min_leaf", "number", 1, "The fewest training rows in a branch, by weight.", low=1),
)


class Searcher:
    """The table holds the real rows, then any synthetic ones, then any that are held out.

    `taught` are the first two, with the targets to fit. A row of each class counts as `class_factors` says.
    """

    def __init__(
        self,
        context: FitContext,
        taught: list[Sample],
        *,
        class_factors: Floats,
        log_loss: bool,
        held_out: Sample | None = None,
    ) -> None:
        self._sample = sample = context.sample
        self._class_factors, own = np.maximum(class_factors, 1e-6), as_greedy(context)
        self._n_learnt = sum(part.n_rows for part in taught)
        parts = [*taught, *([held_out] if held_out else [])]
        self._table = BinnedTable(
            *parts, n_bins=N_BINS, wanted_edges=_greedy_thresholds(own), labelled=sample
        )
        self._cases = self._as_cases(np.concatenate([part.weights for part in parts]))
        # A test can save no less than one row's mistake. A squared error has no such floor.
        self.least_gain = 0 if sample.is_regression else float(self._cases["weight"][: sample.n_rows].min())
        params = context.params
        self._max_leaves = params["max_leaves"] or MOST_LEAVES
        self.search = Search(
            self._table,
            self._cases,
            n_rows=self._n_learnt,
            n_classes=sample.n_classes,
            log_loss=log_loss,
            directions=context.monotone,
            min_leaf=own.growth(min_leaf=params["min_leaf"]).minimums(sample.weights.min())[0],
            effort=params.get("effort", EFFORT),
            max_depth=params["max_depth"],
            max_leaves=self._max_leaves,
        )
        self.snapshots, self._n_steps_full = [self.search.snapshot()], 0

    @property
    def is_full(self) -> bool:
        """Some steps after `max_leaves` is reached, since a lower price may still spend the leaves better."""
        return self._n_steps_full >= 3

    def advance(self, price: float) -> None:
        """One step: improves the tree at this price for a test, and keeps a snapshot of it."""
        self.search.improve_at(price)
        self.snapshots.append(self.search.snapshot())
        self._n_steps_full += self.search.n_leaves == self._max_leaves

    def held_out_loss(self) -> float:
        loss, held = self.search.loss_on(self._n_learnt, len(self._cases)), self._cases[self._n_learnt :]
        if self._sample.is_regression:
            loss += float(np.sum(held["amount"] ** 2 / held["weight"]))
        return loss

    def tree(self, step: int) -> Tree:
        """The tree after a step, or the last tree if the search ended before it."""
        return finished(self.snapshots[min(step, len(self.snapshots) - 1)], self._table, self._sample)

    def _as_cases(self, weights: Floats) -> NDArray[np.void]:
        sample, targets, class_factors = self._sample, self._table.targets, self._class_factors
        cases = np.zeros(len(weights), CASE)
        cases["support"][: sample.n_rows] = sample.weights
        cases["slot"] = 1
        if sample.is_regression:
            # Centred for the sake of rounding. The first target makes a constant exactly 0.
            shifted = targets - targets[0]
            shifted -= np.average(shifted[: sample.n_rows], weights=sample.weights)
            cases["weight"], cases["amount"] = weights, weights * shifted
        elif sample.n_classes <= 2:
            cases["amount"] = weights * targets * class_factors[-1]
            cases["weight"] = weights * (1 - targets) * class_factors[0] + cases["amount"]
        else:
            cases["slot"] += targets.astype(np.intp)
            cases["weight"] = cases["amount"] = weights * class_factors[cases["slot"] - 1]
        return cases


def as_greedy(context: FitContext) -> FitContext:
    """For growing ordinary binary trees on the same rows."""
    criterion = "variance" if context.sample.is_regression else "gini"
    params = {"criterion": criterion, "categorical": "subset", "missing": "learned"}
    return replace(context, params=params, decision_rule=DecisionRule(), progress=no_progress)


def _greedy_thresholds(context: FitContext) -> dict[int, Floats]:
    """By feature, from the root down. Quantiles alone would miss a sharp boundary by up to a bin."""
    tree = grow(context.table, context.growth(max_leaves=N_BINS), context.sample.weights)
    cuts = tree.nodes[tree.nodes["test"] == Test.THRESHOLD]
    return {
        feature: cuts["threshold"][cuts["feature"] == feature][: N_BINS // 4]
        for feature in set(cuts["feature"].tolist())
    }
