"""How mixed a tree's nodes are, what its tests gain, and which features that credits."""

import numpy as np

from whytree.engine.model.arrays import Floats
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.model_tree import ModelTree
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.tree import SQUARED_ERROR, Test, Tree


def node_impurities(tree: Tree, measure: str) -> Floats:
    if measure == "variance":
        variances: Floats = tree.stats[:, SQUARED_ERROR] / np.where(tree.weight > 0, tree.weight, 1)
        return variances
    totals = tree.stats.sum(axis=1, keepdims=True)
    shares = tree.stats / np.where(totals > 0, totals, 1)
    surprises = 1 - shares if measure == "gini" else 0.0 - np.log2(np.where(shares > 0, shares, 1))
    impurities: Floats = (shares * surprises).sum(axis=1)
    return impurities


def impurity_removed(tree: Tree, measure: str) -> Floats:
    """By each node's test, times the node's weight; 0 at a leaf."""
    held = node_impurities(tree, measure) * tree.weight
    return np.where(tree.is_leaf, 0.0, np.maximum(held - tree.sum_over_children(held), 0))


def _credit(model: Model) -> Floats:
    credit = np.zeros(len(model.features))
    if isinstance(model, RuleModel):
        for premise, support in zip(model.premises, model.stats.sum(axis=1), strict=True):
            for condition in premise:
                credit[condition.features] += support / len(premise) / len(condition.features)
        return credit
    if isinstance(model, EnsembleModel):
        trees = zip(model.trees, model.tree_weights.tolist(), strict=True)
        return sum((weight * _tree_credit(model, tree, model.impurity) for tree, weight in trees), credit)
    if isinstance(model, ModelTree):
        return _tree_credit(model, model.tree, model.impurity) + model.formula_credit()
    assert isinstance(model, TreeModel)
    return _tree_credit(model, model.reweighted_tree, model.impurity)


def _tree_credit(model: Model, tree: Tree, measure: str) -> Floats:
    credit, removed = np.zeros(len(model.features)), impurity_removed(tree, measure)
    oblique = tree.nodes["test"] == Test.OBLIQUE
    plain = ~oblique & ~tree.is_leaf
    np.add.at(credit, tree.nodes["feature"][plain], removed[plain])
    for node in np.flatnonzero(oblique).tolist():
        # A sum's features share its credit by how far each one moves it.
        sways = {each: abs(weight) * model.features[each].spread for each, weight in tree.terms_of(node)}
        credit[list(sways)] += removed[node] * np.array(list(sways.values())) / (sum(sways.values()) or 1)
    return credit


def importances(model: Model) -> dict[str, float]:
    """Shares of the impurity that tests remove, or of the rows that rules decide; the largest first."""
    credit = _credit(model)
    shares = credit / (credit.sum() or 1)
    ranked = np.argsort(-shares, kind="stable")
    return {model.features[feature].name: float(shares[feature]) for feature in ranked}
