"""How mixed a tree's nodes are, what its tests gain, and which features that credits."""

from collections.abc import Sequence

import numpy as np

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.tree import SQUARED_ERROR, Test, Tree


def node_impurities(tree: Tree, measure: str) -> Floats:
    if measure in ("variance", "gain"):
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


def tree_credit(features: Sequence[Column], tree: Tree, measure: str) -> Floats:
    credit, removed = np.zeros(len(features)), impurity_removed(tree, measure)
    oblique = tree.nodes["test"] == Test.OBLIQUE
    plain = ~oblique & ~tree.is_leaf
    np.add.at(credit, tree.nodes["feature"][plain], removed[plain])
    for node in np.flatnonzero(oblique).tolist():
        # A sum's features share its credit by how far each one moves it.
        sways = {each: abs(weight) * features[each].spread for each, weight in tree.terms_of(node)}
        credit[list(sways)] += removed[node] * np.array(list(sways.values())) / (sum(sways.values()) or 1)
    return credit
