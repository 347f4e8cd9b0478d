"""One search for a compact tree, and the rows that it learns from.

A hard search on a small table fits its noise. So such a table is joined by synthetic rows, labelled by a
forest. They help to choose the tests, and count nowhere else.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.compact._search import CASE, Search
from whytree.engine.learn.compact.finishing import finished
from whytree.engine.learn.forest import fit_random_forest
from whytree.engine.learn.growth import grow
from whytree.engine.learn.lesson import Lesson
from whytree.engine.measure.synthetic import synthetic_rows
from whytree.engine.model.arrays import Floats
from whytree.engine.model.policy import Policy
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Test, Tree
from whytree.engine.progress import no_progress

if TYPE_CHECKING:
    from whytree.engine.learn.compact._search import Outline

MOST_LEAVES = 1024
N_BINS = 64
_SYNTHETIC_PER_REAL_ROW = 12
_MOST_SYNTHETIC_WEIGHT = 3  # in times the real rows' weight
_ENOUGH_ROWS = 6000
_FOREST_SIZE = 40


class Searcher:
    """The table holds the real rows, then the synthetic ones, then any that are held out."""

    def __init__(self, lesson: Lesson, sample: Sample, held_out: Sample | None = None) -> None:
        self._sample, self._steer = sample, _steer(lesson)
        greedy = {
            "criterion": "variance" if sample.is_regression else "gini",
            "categorical": "subset",
            "missing": "learned",
        }
        own = replace(lesson, sample=sample, params=greedy, policy=Policy(), progress=no_progress)
        parts = [sample, *_taught(own)]
        self._n_learnt = sum(part.n_rows for part in parts)
        parts += [held_out] if held_out else []
        self._table = BinnedTable(*parts, n_bins=N_BINS, wanted_edges=_greedy_thresholds(own))
        self._cases = self._as_cases(np.concatenate([part.weights for part in parts]))
        # A mistake is a whole row, but an error may be as small as it likes.
        self.least_gain = 0 if sample.is_regression else float(self._cases["weight"][: sample.n_rows].min())
        params = lesson.params
        self.search = Search(
            self._table,
            self._cases,
            n_rows=self._n_learnt,
            n_classes=sample.n_classes,
            min_leaf=own.growth(min_leaf=params["min_leaf"]).minimums(sample.weights.min())[0],
            effort=params["effort"],
            max_depth=params["max_depth"],
            max_leaves=params["max_leaves"] or MOST_LEAVES,
        )

    def held_out_loss(self) -> float:
        loss, held = self.search.loss_on(self._n_learnt, len(self._cases)), self._cases[self._n_learnt :]
        if self._sample.is_regression:
            loss += float(np.sum(held["amount"] ** 2 / held["weight"]))
        return loss

    def tree(self, outline: "Outline") -> Tree:
        return finished(outline, self._table, self._sample)

    def _as_cases(self, weights: Floats) -> NDArray[np.void]:
        sample, targets, steer = self._sample, self._table.targets, self._steer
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
            cases["amount"] = weights * targets * steer[-1]
            cases["weight"] = weights * (1 - targets) * steer[0] + cases["amount"]
        else:
            cases["slot"] += targets.astype(np.intp)
            cases["weight"] = cases["amount"] = weights * steer[cases["slot"] - 1]
        return cases


def _steer(lesson: Lesson) -> Floats:
    """What a row of each class counts as, so that the heaviest class in a leaf is the policy's answer."""
    misses = lesson.policy.misses_at_cutoff
    return np.maximum(lesson.steer if misses is None else 2 * misses, 1e-6)


def _taught(lesson: Lesson) -> list[Sample]:
    """The synthetic rows, if the table is small. With two classes, a target is the probability of class 1."""
    sample = lesson.sample
    n_rows = min(_SYNTHETIC_PER_REAL_ROW * sample.n_rows, _ENOUGH_ROWS - sample.n_rows)
    if 2 * n_rows < sample.n_rows:
        return []
    forest = fit_random_forest(
        replace(lesson, params=lesson.params | {"n_trees": _FOREST_SIZE, "max_features": None})
    )
    values, weights = synthetic_rows(sample, n_rows, lesson.seed)
    outputs = forest.model.predict(values)[0]
    targets = outputs.argmax(axis=1) if sample.n_classes > 2 else outputs[:, -1] * (sample.n_classes != 1)
    weights = weights * min(_MOST_SYNTHETIC_WEIGHT * sample.weights.sum() / weights.sum(), 1)
    return [replace(sample, values=values, targets=targets.astype(np.float64), weights=weights)]


def _greedy_thresholds(lesson: Lesson) -> dict[int, Floats]:
    """By feature, from the root down. Quantiles alone would miss a sharp boundary by up to a bin."""
    tree = grow(lesson.table, lesson.growth(max_leaves=N_BINS), lesson.sample.weights)
    cuts = tree.nodes[tree.nodes["test"] == Test.THRESHOLD]
    return {
        feature: cuts["threshold"][cuts["feature"] == feature][: N_BINS // 4]
        for feature in set(cuts["feature"].tolist())
    }
