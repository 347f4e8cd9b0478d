"""Nested subtrees, from a whole tree down to its root, and their scores."""

from dataclasses import dataclass

import numpy as np

from whytree.engine.measure.impurity import node_impurities
from whytree.engine.measure.metrics import Scored, total_loss
from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune._links import link_strengths
from whytree.engine.prune._loss_tracker import LossTracker


@dataclass(frozen=True)
class Sequence:
    """Step k is the tree once the first k nodes of `order`, children before parents, have become leaves."""

    model: TreeModel
    order: Positions

    @classmethod
    def by_strength(cls, model: TreeModel, strengths: Floats) -> "Sequence":
        """Weakest first. No node may be stronger than its parent."""
        deepest_first = np.flatnonzero(~model.tree.is_leaf)[::-1]
        return cls(model, deepest_first[np.argsort(strengths[deepest_first], kind="stable")])

    def losses(self, sample: Sample, *, log_loss: bool = False) -> Floats:
        return LossTracker(self.model, sample, log_loss).collapse(self.order)

    def n_nodes(self) -> Positions:
        tree = self.model.tree
        return tree.n_nodes - np.cumsum(np.append(0, tree.nodes["n_children"][self.order]), dtype=np.intp)

    def flags_at(self, step: int) -> Flags:
        flags = np.zeros(self.model.tree.n_nodes, dtype=bool)
        flags[self.order[:step]] = True
        return flags

    def at(self, step: int) -> TreeModel:
        return self.model.cut(self.flags_at(step))


def alphas(model: TreeModel) -> Floats:
    """The price of a leaf at which each node collapses, with the mean impurity of the leaves as the cost."""
    tree = model.reweighted_tree
    if model.formulas:
        errors = np.array([formula.squared_error for formula in model.formulas])
        return link_strengths(tree.nodes, errors / tree.weight[0])
    return link_strengths(tree.nodes, node_impurities(tree, model.impurity) * tree.weight / tree.weight[0])


def last_within(losses: Floats, limit: float) -> int:
    """The smallest tree whose loss is at most `limit`, rounding aside."""
    return int(np.flatnonzero(losses <= limit + 1e-12 * losses.max())[-1])


def row_losses(model: Model, sample: Sample) -> Floats:
    """Unweighted: the cost of the answer, by default 1 for any mistake, or the squared error."""
    outputs, _ = model.predict(sample.values)
    if model.is_regression:
        return np.square(outputs[:, 0] - sample.targets)
    rule = model.decision_rule
    losses: Floats = rule.cost_table(sample.n_classes)[sample.labels, rule.least_costly(outputs)]
    return losses


def metric_of(model: Model) -> str:
    return "rmse" if model.is_regression else "accuracy" if model.decision_rule.costs is None else "mean_cost"


def as_score(model: Model, metric: str, loss: float, sample: Sample) -> float:
    """From the total loss on the sample."""
    mean = loss / (sample.weights if metric == "log_loss" else model.decision_rule.weights(sample)).sum()
    return float(np.sqrt(mean) if metric == "rmse" else 1 - mean if metric == "accuracy" else mean)


def score(model: Model, metric: str, sample: Sample) -> float:
    if metric == "log_loss":
        loss = total_loss(Scored.by(model, sample), model.decision_rule.class_factors(model.priors))
    else:
        loss = float((row_losses(model, sample) * model.decision_rule.weights(sample)).sum())
    return as_score(model, metric, loss, sample)
