"""One search for a small tree, and the rows that it learns from."""

from dataclasses import replace
from typing import TYPE_CHECKING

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
from whytree.engine.progress import no_progress

if TYPE_CHECKING:
    from whytree.engine.learn.compact._search import Outline

MOST_LEAVES = 1024
N_BINS = 64
EFFORT = 2


class Searcher:
    """The table holds the real rows, then any synthetic ones, then any that are held out.

    `taught` are the first two, with the targets to go by. A row of each class counts as `class_factors` says.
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
        # A mistake is a whole row, but an error may be as small as it likes.
        self.least_gain = 0 if sample.is_regression else float(self._cases["weight"][: sample.n_rows].min())
        params = context.params
        self.max_leaves = params["max_leaves"] or MOST_LEAVES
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
            max_leaves=self.max_leaves,
        )

    def held_out_loss(self) -> float:
        loss, held = self.search.loss_on(self._n_learnt, len(self._cases)), self._cases[self._n_learnt :]
        if self._sample.is_regression:
            loss += float(np.sum(held["amount"] ** 2 / held["weight"]))
        return loss

    def tree(self, outline: "Outline") -> Tree:
        return finished(outline, self._table, self._sample)

    def _as_cases(self, weights: Floats) -> NDArray[np.void]:
        sample, targets, class_factors = self._sample, self._table.targets, self._class_factors
        cases = np.zeros(len(weights), CASE)
        cases["support"][: sample.n_rows] = sample.weights
        cases["slot"] = 1
        if sample.is_regression:
            # Centred for the sake of rounding. The first target makes a constant exactly 0.
            shifted = targets - targets[0]
            cases["weight"] = weights
            cases["amount"] = weights * (
                shifted - np.average(shifted[: sample.n_rows], weights=sample.weights)
            )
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
