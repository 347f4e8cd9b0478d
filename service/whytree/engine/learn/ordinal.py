"""Learners cut a column of ordered levels as they cut a number. The stored test lists the levels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.engine.model.columns import Column
from whytree.engine.model.tree import Test, Tree


def with_level_sets(tree: Tree, features: Sequence[Column]) -> Tree:
    """Each threshold on such a column becomes the set of the levels below it, which is branch 0."""
    ordinal = [place for place, feature in enumerate(features) if feature.is_ordinal]
    if not ordinal:
        return tree
    nodes = tree.nodes.copy()
    cuts = np.flatnonzero((nodes["test"] == Test.THRESHOLD) & np.isin(nodes["feature"], ordinal))
    # Every set is 0, 1, 2 and so on, so all can start at one place until the tree is put in order.
    n_levels = np.floor(nodes["threshold"][cuts]).astype(np.int32) + 1
    operands = np.append(tree.operands, np.arange(n_levels.max(initial=0)))
    nodes["test"][cuts], nodes["threshold"][cuts] = Test.SUBSET, 0
    nodes["first_operand"][cuts], nodes["n_operands"][cuts] = len(tree.operands), n_levels
    return replace(tree, nodes=nodes, operands=operands).cut(tree.is_leaf)
