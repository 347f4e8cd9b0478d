"""Bagging and random forests: trees on bootstrap samples, which vote or are averaged."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import Growth
from whytree.engine.measure.metrics import Scored, measure
from whytree.engine.measure.shuffle import random_bits
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.ensemble import Combine, EnsembleModel, effect_of
from whytree.engine.model.tree import Tree
from whytree.engine.progress import Progress
from whytree.engine.tasks import spread


class _Shared(NamedTuple):
    context: FitContext
    groups: Positions
    growth: Growth
    combine: Combine


def fit_bagging(context: FitContext) -> Fitted:
    return _fit(context, context.growth())


def fit_random_forest(context: FitContext) -> Fitted:
    default = 1 / 3 if context.sample.is_regression else len(context.sample.features) ** 0.5
    n_tried = context.n_features_for(context.params["max_features"] or default)
    return replace(_fit(context, context.growth(max_features=n_tried)), params={"max_features": n_tried})


def _fit(context: FitContext, growth: Growth) -> Fitted:
    sample, n_trees = context.sample, context.params["n_trees"]
    combine: Combine = "vote" if context.params.get("voting") == "hard" else "average"
    sums = np.zeros((sample.n_rows, max(sample.n_classes, 1)))
    n_votes, trees = np.zeros(sample.n_rows), []
    seeds = random_bits(n_trees, context.seed).tolist()
    shared = _Shared(context, sample.group_numbers(), growth, combine)
    for tree, left_out, effects in spread(_member, shared, seeds, context.progress, side_by_side=True):
        trees.append(tree)
        for column, own in zip(sums.T, effects.T, strict=True):  # NumPy is slow to index short rows
            column[left_out] += own
        n_votes[left_out] += 1
    model = EnsembleModel(
        **context.common,
        trees=tuple(trees),
        impurity=growth.impurity,
        combine=combine,
        base=np.zeros(sums.shape[1]),
        tree_weights=np.ones(n_trees),
    )
    if not (is_scored := n_votes > 0).any():
        return Fitted(model)
    outputs = sums[is_scored] / n_votes[is_scored, None]
    rows = sample.without_features().take(np.flatnonzero(is_scored))
    return Fitted(model, out_of_bag=measure(model, Scored(outputs, rows)))


def _member(shared: _Shared, seed: int, _progress: Progress) -> tuple[Tree, Positions, Floats]:
    """A tree, the rows that its bootstrap sample of groups left out, and what it says of them."""
    context, groups, growth, combine = shared
    sample, n_groups = context.sample, int(groups.max()) + 1
    draws = (random_bits(n_groups, seed) % np.uint64(n_groups)).astype(np.intp)
    n_copies = np.bincount(draws, minlength=n_groups)[groups]
    if not n_copies[sample.weights > 0].any():
        n_copies += 1
    tree = context.grow(growth, sample.weights * n_copies, seed=seed)
    left_out = np.flatnonzero(n_copies == 0)
    return (
        tree,
        left_out,
        effect_of(tree, combine, 1).take(tree.router.leaves(sample.values, left_out), axis=0),
    )
