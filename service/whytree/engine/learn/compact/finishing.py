"""Turns the search's sets of bins into ordinary tests, with the counts and answers of the real rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.ordinal import with_level_sets
from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.sample import Sample
from whytree.engine.model.tally import node_stats
from whytree.engine.model.thresholds import midpoint
from whytree.engine.model.tree import MEAN, NODE, SQUARED_ERROR, Test, Tree, assemble, link

# A leaf is None. A test is its feature, a bit for each bin that goes to branch 1, and its two branches.
Snapshot = tuple[int, int, "Snapshot", "Snapshot"] | None

# What the best of many tests gains from noise alone, in residual variances: roughly.
_GAIN_BY_CHANCE = 4


def finished(snapshot: Snapshot, table: BinnedTable, sample: Sample) -> Tree:
    """The rows of `sample` are the first in `table`, and each takes the path that it took in the search."""
    queue = [(snapshot, np.arange(sample.n_rows))]
    tests, operands, leaves = [], [np.empty(0)], np.empty(sample.n_rows, dtype=np.int32)
    for node, (subtree, rows) in enumerate(queue):
        # Only synthetic rows can have called for a test where the real ones all agree.
        if subtree is None or np.ptp(sample.targets[rows]) == 0:
            tests.append(np.zeros((), NODE))
            leaves[rows] = node
            continue
        feature, right_bins, *branches = subtree
        goes_right = (np.uint64(right_bins) >> table.by_feature[feature, rows] & 1).astype(bool)
        test, own_operands, first = _test(sample, feature, rows, goes_right)
        tests.append(test)
        operands.append(own_operands)
        queue += [(branches[side], rows[goes_right == side]) for side in (first, 1 - first)]
    nodes = np.array(tests)
    link(nodes)
    stats = node_stats(nodes, leaves, sample)
    tree = assemble(nodes, np.concatenate(operands), stats, regression=sample.is_regression)
    return with_level_sets(tree, sample.features)


def _test(
    sample: Sample, feature: int, rows: Positions, goes_right: Flags
) -> tuple[NDArray[np.void], Floats, int]:
    """The node, its operands, and the side in the search that becomes branch 0."""
    column, cells = sample.features[feature], sample.values[feature, rows]
    is_missing = np.isnan(cells)
    known = [cells[~is_missing & (goes_right == side)] for side in (0, 1)]
    lighter = int(np.argmin(np.bincount(goes_right, sample.weights[rows])))
    node, operands = np.zeros((), NODE), np.empty(0)
    if not (len(known[0]) and len(known[1])):
        node["test"], first = Test.PRESENCE, int(len(known[1]) > 0)
    elif column.is_nominal:
        node["test"], first = Test.SUBSET, lighter
        operands = np.unique(known[first])
    else:
        node["test"], first = Test.THRESHOLD, int(known[1][0] < known[0][0])
        node["threshold"] = midpoint(known[first].max(), known[1 - first].min(), column.grid)
    missing_side = int(goes_right[is_missing][0]) if is_missing.any() else 1 - lighter
    node["feature"], node["n_children"], node["n_operands"] = feature, 2, len(operands)
    node["missing_branch"] = missing_side != first
    return node, operands, first


def shrunk(tree: Tree) -> Tree:
    """Hierarchical shrinkage: the less a test gains beyond chance, the nearer its children stay to it."""
    mean, error = tree.stats[:, MEAN], tree.stats[:, SQUARED_ERROR]
    by_chance = _GAIN_BY_CHANCE * error[tree.is_leaf].sum() / max(tree.weight[0] - tree.n_leaves, 1)
    if by_chance == 0:
        return tree
    shrinkage = by_chance / (by_chance + np.maximum(error - tree.sum_over_children(error), 0))
    excess = np.zeros(tree.n_nodes)
    for node, parent in enumerate(tree.parent[1:].tolist(), start=1):
        excess[node] = excess[parent] + shrinkage[parent] * (mean[node] - mean[parent])
    return replace(tree, output=(mean - excess)[:, None])
