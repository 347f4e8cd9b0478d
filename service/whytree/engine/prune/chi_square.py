"""Chi-square pruning: from the bottom up, a test goes unless it, or one below it, is significant.

A test was the best of all that were tried at its node, and its p-value allows for that.
"""

from math import comb, inf, log

import numpy as np

from whytree.engine.measure.significance import best_of, cut_p_value, plain_p_value, subset_p_value
from whytree.engine.model.columns import Column
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import Test
from whytree.engine.prune.method import Pruned, PruningData, subtree


def prune(model: TreeModel, _data: PruningData, *, significance: float) -> Pruned:
    tree = model.tree
    kept = np.zeros(tree.n_nodes, dtype=bool)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        kept[node] = kept[tree.children(node)].any() or p_value(model, node) <= significance
    return subtree(model, ~kept)


def p_value(model: TreeModel, node: int) -> float:
    """Corrected first for the tests tried on its feature, and then for the number of features."""
    tree = model.tree
    test, table = tree.nodes["test"][node], tree.stats[tree.children(node)]
    column, n_rows, n_terms = model.features[tree.nodes["feature"][node]], float(table.sum()), 1
    n_cuts = min(_n_values(column), n_rows) - 1
    if test == Test.OBLIQUE:
        n_terms = len(tree.terms_of(node))
        own = cut_p_value(table, n_rows - 1, n_terms)
    elif test == Test.THRESHOLD or (test == Test.SUBSET and column.is_ordinal):
        own = cut_p_value(table, n_cuts)
    elif test == Test.SUBSET:
        own = subset_p_value(table, len(column.categories))
    elif test in (Test.INTERVALS, Test.RANGE):
        n_choices = comb(max(round(n_cuts), 1), len(tree.operands_of(node)))
        own = best_of(plain_p_value(table), log(max(n_choices, 1)))
    else:
        own = plain_p_value(table)
    return best_of(own, log(comb(len(model.features), n_terms)))


def _n_values(column: Column) -> float:
    """At most, by its range and precision."""
    return len(column.categories) or ((column.high - column.low) / column.step + 1 if column.step else inf)
