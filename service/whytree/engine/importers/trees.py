"""From another library's tree to ours."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whytree.engine.importers.foreign import ForeignTree, need
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.tree import MEAN, NODE, SQUARED_ERROR, Test, Tree, assemble

# Shapley values divide by a node's weight.
_LEAST_COVER = 1e-12
_LARGEST = np.finfo(np.float64).max

# Of a feature with categories: for each of its maker's codes, the position in our column.
Places = Mapping[int, int]


def check_tree(tree: ForeignTree, n_features: int, n_values: int) -> None:
    """With one parent for each node and none for the root, what the root reaches has no cycle."""
    n_nodes, inner = len(tree.left), tree.left >= 0
    arrays = (tree.right, tree.feature, tree.threshold, tree.missing_left, tree.cover, tree.error)
    are_alike = all(len(each) == n_nodes for each in arrays) and tree.value.shape == (n_nodes, n_values)
    need(n_nodes and are_alike, "a tree's lists differ in length")
    children = np.concatenate([tree.left[inner], tree.right[inner]])
    is_tree = ((children > 0) & (children < n_nodes)).all() and len(np.unique(children)) == len(children)
    need(is_tree, "a tree's nodes do not form a tree")
    tested = tree.feature[inner]
    need(((tested >= 0) & (tested < n_features)).all(), "a tree tests a feature that it lacks")
    need(all(0 <= node < n_nodes and inner[node] for node in tree.subsets), "a set belongs to no test")
    inner[list(tree.subsets)] = False
    need(not np.isnan(tree.threshold[inner]).any(), "a threshold is no number")


def our_tree(
    tree: ForeignTree, columns: Sequence[Column], places: Mapping[int, Places], impurity: str
) -> Tree:
    """`places` is by feature. With classes, `value` must have them in our order."""
    inner = np.flatnonzero(tree.left >= 0)
    nodes, operands = np.zeros(len(tree.left), NODE), list[int]()
    # Where no value goes left, the branches change places, since our first one always has some.
    is_turned = tree.threshold == -np.inf
    nodes["test"][inner], nodes["feature"][inner] = Test.THRESHOLD, tree.feature[inner]
    nodes["threshold"] = np.where(is_turned, np.inf, tree.threshold)
    for node in inner[[bool(columns[each].categories) for each in tree.feature[inner].tolist()]].tolist():
        own = places[tree.feature.item(node)]
        chosen = _chosen(tree, node, own)
        is_turned[node], listed = not chosen, sorted(chosen or own.values())
        nodes[["test", "threshold", "first_operand", "n_operands"]][node] = (
            Test.SUBSET,
            0,
            len(operands),
            len(listed),
        )
        operands += listed
    nodes["missing_branch"] = tree.missing_left == is_turned
    is_presence = np.isinf(nodes["threshold"]) & (nodes["missing_branch"] == 1)
    nodes["test"][is_presence], nodes["threshold"][is_presence] = Test.PRESENCE, 0
    nodes["threshold"] = nodes["threshold"].clip(None, _LARGEST)
    nodes["n_children"][inner], nodes["first_child"][inner] = 2, 1 + 2 * np.arange(len(inner))
    branches = np.where(is_turned, [tree.right, tree.left], [tree.left, tree.right])
    order = np.append(0, branches[:, inner].T)
    cover, is_number = np.maximum(tree.cover, _LEAST_COVER), impurity in ("variance", "gain")
    stats = (
        np.column_stack([cover, tree.value, np.maximum(tree.error, 0)])
        if is_number
        else tree.value * cover[:, None]
    )
    made = assemble(nodes[order], np.array(operands, dtype=np.float64), stats[order], regression=is_number)
    return _with_sums(made) if impurity == "gain" else made


def _chosen(tree: ForeignTree, node: int, places: Places) -> set[int]:
    if node in tree.subsets:
        return {places[code] for code in tree.subsets[node].tolist()}
    threshold = tree.threshold.item(node)
    return {place for code, place in places.items() if code <= threshold}


def _with_sums(tree: Tree) -> Tree:
    """Gives each test the mean of its leaves, and the gain of all the tests from there down."""
    stats, leaf_weight = tree.stats.copy(), tree.weight * tree.is_leaf
    means = tree.sum_over_leaves(leaf_weight * stats[:, MEAN]) / tree.sum_over_leaves(leaf_weight)
    stats[:, MEAN] = np.where(tree.is_leaf, stats[:, MEAN], means)
    stats[:, SQUARED_ERROR] = _sum_over_subtrees(tree, stats[:, SQUARED_ERROR] * ~tree.is_leaf)
    return replace(tree, stats=stats, output=stats[:, [MEAN]].copy(order="C"))


def _sum_over_subtrees(tree: Tree, amounts: Floats) -> Floats:
    """Depth first, a subtree is one run of nodes."""
    starts: Positions = np.argsort(tree.reading_order)
    sizes = 2 * tree.sum_over_leaves(np.ones(tree.n_nodes)).astype(np.intp) - 1
    passed = np.append(0, amounts[tree.reading_order].cumsum())
    return np.asarray(passed[starts + sizes] - passed[starts])
