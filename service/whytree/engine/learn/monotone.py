"""Makes a tree monotone in some features, and every subtree that pruning can cut from it too.

The grower only takes cuts on such a feature that go the right way. That is not enough: a leaf deep on the low
side could still answer above one on the high side. So each such test puts a bound between its two sides.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from whytree.engine.model.arrays import Ints
from whytree.engine.model.tree import Test, Tree


def clipped(tree: Tree, directions: Ints) -> Tree:
    value = tree.output[:, -1].copy()
    low, high = np.full(tree.n_nodes, -np.inf), np.full(tree.n_nodes, np.inf)
    direction = directions[tree.nodes["feature"]] * (tree.nodes["test"] == Test.THRESHOLD)
    levels = np.split(np.arange(tree.n_nodes), np.flatnonzero(np.diff(tree.depth)) + 1)
    for above, level in pairwise(levels):
        low[level], high[level] = low[tree.parent[level]], high[tree.parent[level]]
        value[level] = value[level].clip(low[level], high[level])
        tests = above[direction[above] != 0]
        lower = tree.nodes["first_child"][tests] + (direction[tests] < 0)
        upper = tree.nodes["first_child"][tests] + (direction[tests] > 0)
        high[lower] = low[upper] = (value[lower] + value[upper]) / 2
        value[level] = value[level].clip(low[level], high[level])
    return replace(tree, output=np.column_stack([1 - value, value] if tree.output.shape[1] == 2 else [value]))
