"""AdaBoost: each tree learns from rows reweighted towards those that the trees before it got wrong.

Two classes take the classic form, more SAMME, and regression Drucker's AdaBoost.R2 with linear loss.
"""

from dataclasses import replace
from math import ceil, log, log2

import numpy as np

from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import grow
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.problems import notice

# A flawless tree would weigh infinitely much, and a row that is always right would vanish in rounding.
_LEAST_ERROR = 1e-10
_LEAST_WEIGHT = 1e-9


def fit(context: FitContext) -> Fitted:
    sample, rate = context.sample, context.params["learning_rate"]
    depth = context.params["max_depth"]
    growth = context.growth(max_depth=_default_depth(sample) if depth is None else depth)
    n_choices = max(sample.n_classes, 2)
    weights = context.weights / context.weights.mean()
    trees: list[Tree] = []
    alphas, warnings = [], []
    for done in range(n_trees := context.params["n_trees"]):
        context.progress(done / n_trees)
        tree = grow(context.table, growth, weights, seed=context.seed + done)
        outputs, leaves = tree.router.predict(sample.values)
        losses = _losses(sample, outputs)
        error = max(float(np.average(losses, weights=weights)), _LEAST_ERROR)
        is_useless = error >= 1 - 1 / n_choices - 1e-12
        if is_useless and trees:
            break
        step = 0.0 if is_useless else rate * (log((1 - error) / error) + log(n_choices - 1))
        trees.append(_recounted(tree, sample, leaves))
        alphas.append(step / 2 if sample.n_classes == 2 else step)
        if is_useless:
            message = "The first tree did no better than chance, so boosting stopped. Raise 'max_depth'."
            warnings.append(notice("no_better_than_chance", message))
        if is_useless or error == _LEAST_ERROR:
            break
        weights = weights * np.exp(step * (losses - 1))
        weights = np.maximum(weights / weights.mean(), _LEAST_WEIGHT * (sample.weights > 0))
    base = np.zeros(1) if sample.is_regression else 0.0 - context.log_class_factors
    model = EnsembleModel(
        **context.common,
        trees=tuple(trees),
        impurity=growth.impurity,
        combine="median" if sample.is_regression else "weighted_vote",
        base=np.diff(base) if sample.n_classes == 2 else base,
        tree_weights=np.array(alphas),
    )
    return Fitted(model, params={"max_depth": growth.max_depth}, warnings=warnings)


def _default_depth(sample: Sample) -> int:
    """Room for a few leaves of each class; in regression, for a median of trees to be a fine staircase."""
    return 8 if sample.is_regression else 3 + ceil(log2(sample.n_classes))


def _losses(sample: Sample, outputs: Floats) -> Floats:
    """From 0 to 1 for each row."""
    if not sample.is_regression:
        return np.where(DecisionRule().decide(outputs) == sample.targets, 0.0, 1.0)
    misses = np.abs(outputs[:, 0] - sample.targets)
    losses: Floats = misses / (misses.max() or 1)
    return losses


def _recounted(tree: Tree, sample: Sample, leaves: Ints) -> Tree:
    """The same answers, with the counts of the rows as they are instead of as boosting weighed them."""

    def total(amounts: Floats) -> Floats:
        return tree.sum_over_leaves(np.bincount(leaves, sample.weights * amounts, tree.n_nodes).astype(float))

    weight = total(np.ones(sample.n_rows))
    if sample.is_regression:
        centre = sample.targets.mean()
        shift = total(sample.targets - centre) / np.where(weight > 0, weight, 1)
        squared_error = np.maximum(total(np.square(sample.targets - centre)) - weight * shift**2, 0)
        stats = [weight, centre + shift, squared_error]
    else:
        stats = [total(sample.targets == label) for label in range(sample.n_classes)]
    return replace(tree, stats=np.column_stack(stats), weight=weight)
