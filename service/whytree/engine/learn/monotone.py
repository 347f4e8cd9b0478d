"""Makes a tree's outputs monotone in some features.

A search only takes cuts on such a feature that go the right way. That is not enough: a leaf deep on the low
side could still answer above one on the high side.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import branch_condition
from whytree.engine.model.tree import EVERY_BRANCH, Test, Tree

# On a monotone feature, both send the lower values to branch 0.
_CUTS = (Test.THRESHOLD, Test.SUBSET)
_MOST_LEAVES_POOLED = 1024


def made_monotone(tree: Tree, features: Sequence[Column], directions: Ints) -> Tree:
    """Leaves that are out of order take their joint mean. A monotone tree comes back as it is.

    Every pair of leaves is looked at, so a large tree is clipped instead, and so is one that splits rows.
    """
    if not directions.any():
        return tree
    if tree.n_leaves > _MOST_LEAVES_POOLED or (tree.nodes["missing_branch"] == EVERY_BRANCH).any():
        return _clipped(tree, directions)
    leaves, value = np.flatnonzero(tree.is_leaf), tree.output[:, -1].copy()
    lower, upper = np.nonzero(_must_not_exceed(tree, features, directions))
    pools, weights = np.arange(len(leaves)), np.maximum(tree.weight[leaves], 1e-9 * tree.weight[0])
    while len(lower) and (excess := value[leaves[lower]] - value[leaves[upper]]).max() > 0:
        worst = excess.argmax()
        pools[pools == pools[upper[worst]]] = pools[lower[worst]]
        members = pools == pools[lower[worst]]
        value[leaves[members]] = np.average(value[leaves[members]], weights=weights[members])
    if np.array_equal(value, tree.output[:, -1]):
        return tree
    # A test is no use where all the leaves below it have been pooled.
    is_flat = tree.is_leaf.copy()
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        if is_flat[below := tree.children(node)].all() and np.ptp(value[below]) == 0:
            is_flat[node], value[node] = True, value[below.start]
    return _answering(tree, value).cut(is_flat)


def _must_not_exceed(tree: Tree, features: Sequence[Column], directions: Ints) -> Flags:
    """`[a, b]`: whether a row can pass from leaf a to leaf b by moving one feature its monotone way."""
    n_conflicts = np.zeros((tree.n_leaves, tree.n_leaves), dtype=np.int32)
    precedes = np.zeros(n_conflicts.shape, dtype=bool)
    for feature in tree.tested_features():
        admits = _admitted(tree, features, feature)
        apart = admits.astype(np.float32) @ admits.T.astype(np.float32) == 0
        n_conflicts += apart
        if directions[feature]:
            known = admits[:, :-1]
            starts = np.where(known.any(axis=1), known.argmax(axis=1), np.nan) * directions[feature]
            precedes |= apart & (starts[:, None] < starts)
    order: Flags = precedes & (n_conflicts == 1)
    return order


def _admitted(tree: Tree, features: Sequence[Column], feature: int) -> Flags:
    """`[leaf, value]`, for the feature's categories or the spans between its thresholds, and then a gap."""
    nodes = np.flatnonzero(tree.nodes["feature"][tree.parent[1:]] == feature) + 1
    conditions = {node: branch_condition(tree, features, node) for node in nodes.tolist()}
    values = np.unique([*(each.high for each in conditions.values()), np.inf])
    if categories := features[feature].categories:
        values = np.arange(len(categories))
    admits = np.ones((tree.n_nodes, len(values) + 1), dtype=bool)
    for node, each in conditions.items():
        if each.categories is None:
            admits[node, :-1] = (each.low < values) & (values <= each.high)
        else:
            admits[node, :-1] = np.isin(values, list(each.categories))
        admits[node, -1] = each.or_missing
    for level in tree.levels[1:]:
        admits[level] &= admits[tree.parent[level]]
    return admits[tree.is_leaf]


def _answering(tree: Tree, value: Floats) -> Tree:
    return replace(tree, output=np.column_stack([1 - value, value] if tree.output.shape[1] == 2 else [value]))


def _clipped(tree: Tree, directions: Ints) -> Tree:
    """Each test on a monotone feature puts a bound between its sides. That holds in any subtree too."""
    value = tree.output[:, -1].copy()
    low, high = np.full(tree.n_nodes, -np.inf), np.full(tree.n_nodes, np.inf)
    direction = directions[tree.nodes["feature"]] * np.isin(tree.nodes["test"], _CUTS)
    for above, level in pairwise(tree.levels):
        low[level], high[level] = low[tree.parent[level]], high[tree.parent[level]]
        value[level] = value[level].clip(low[level], high[level])
        tests = above[direction[above] != 0]
        lower = tree.nodes["first_child"][tests] + (direction[tests] < 0)
        upper = tree.nodes["first_child"][tests] + (direction[tests] > 0)
        high[lower] = low[upper] = (value[lower] + value[upper]) / 2
        value[level] = value[level].clip(low[level], high[level])
    return _answering(tree, value)
