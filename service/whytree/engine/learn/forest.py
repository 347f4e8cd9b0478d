"""Bagging and random forests: trees on bootstrap samples, which vote or are averaged."""

from dataclasses import replace
from functools import partial

import numpy as np

from whytree.engine.learn.growth import Growth
from whytree.engine.learn.lesson import Fitted, Lesson
from whytree.engine.measure.metrics import Scored, measure
from whytree.engine.measure.shuffle import random_bits
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.ensemble import Combine, EnsembleModel, effect_of
from whytree.engine.model.tree import Tree
from whytree.engine.threads import in_threads


def fit_bagging(lesson: Lesson) -> Fitted:
    return _fit(lesson, lesson.growth())


def fit_random_forest(lesson: Lesson) -> Fitted:
    default = 1 / 3 if lesson.sample.is_regression else len(lesson.sample.features) ** 0.5
    n_tried = lesson.n_features_for(lesson.params["max_features"] or default)
    return replace(_fit(lesson, lesson.growth(max_features=n_tried)), params={"max_features": n_tried})


def _fit(lesson: Lesson, growth: Growth) -> Fitted:
    sample, n_trees = lesson.table.sample, lesson.params["n_trees"]
    combine: Combine = "vote" if lesson.params.get("voting") == "hard" else "average"
    sums = np.zeros((sample.n_rows, max(sample.n_classes, 1)))
    n_judges, trees = np.zeros(sample.n_rows), []
    seeds = random_bits(n_trees, lesson.seed).tolist()
    for tree, left_out, effects in in_threads(
        partial(_member, lesson, sample.group_numbers(), growth, combine), seeds, lesson.progress
    ):
        trees.append(tree)
        sums[left_out] += effects
        n_judges[left_out] += 1
    model = EnsembleModel(
        **lesson.common,
        trees=tuple(trees),
        impurity=growth.impurity,
        combine=combine,
        base=np.zeros(sums.shape[1]),
        tree_weights=np.ones(n_trees),
    )
    if not (judged := n_judges > 0).any():
        return Fitted(model)
    outputs = sums[judged] / n_judges[judged, None]
    rows = sample.without_features().take(np.flatnonzero(judged))
    return Fitted(model, out_of_bag=measure(model, Scored(outputs, rows)))


def _member(
    lesson: Lesson, groups: Positions, growth: Growth, combine: Combine, seed: int
) -> tuple[Tree, Positions, Floats]:
    """A tree, the rows that its bootstrap sample of groups left out, and what it says of them."""
    sample, n_groups = lesson.sample, int(groups.max()) + 1
    draws = (random_bits(n_groups, seed) % np.uint64(n_groups)).astype(np.intp)
    n_copies = np.bincount(draws, minlength=n_groups)[groups]
    if not n_copies[sample.weights > 0].any():
        n_copies += 1
    tree = lesson.grow(growth, sample.weights * n_copies, seed=seed)
    left_out = np.flatnonzero(n_copies == 0)
    return tree, left_out, effect_of(tree, combine, 1)[tree.router.leaves(sample.values, left_out)]
