"""Chi-square pruning: from the bottom up, a test goes unless it, or one below it, is significant."""

import numpy as np

from whytree.engine.measure.chi_square import chi_square_test
from whytree.engine.model.models import TreeModel
from whytree.engine.prune.method import Evidence, Pruned, subtree


def prune(model: TreeModel, _evidence: Evidence, *, significance: float) -> Pruned:
    tree = model.tree
    kept = np.zeros(tree.n_nodes, dtype=bool)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        children = tree.children(node)
        below = slice(children.start, children.stop)
        kept[node] = kept[below].any() or chi_square_test(tree.stats[below])[1] <= significance
    return subtree(model, ~kept)
