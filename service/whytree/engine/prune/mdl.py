"""Minimum description length: the subtree that takes the fewest bits to send, with its exceptions.

With k classes, p features, n rows at a node and e of them outside its class, the code spends these bits:

    any node    1, for leaf or test
    a leaf      log k for its class, log(n + 1) for e, log C(n, e) for which rows, e log(k - 1) for theirs
    a test      log p, plus log(n - 1) for each cut, or log(2^(c - 1) - 1) for a subset of c categories
    each further term of an oblique test    log p, and 8 for its weight
"""

from math import lgamma, log, log2

from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import Test
from whytree.engine.prune.method import Pruned, PruningData, subtree

BITS_PER_WEIGHT = 8  # of a term in an oblique test: a sign and two digits


def prune(model: TreeModel, _data: PruningData) -> Pruned:
    tree, n_classes = model.reweighted_tree, len(model.class_keys)
    weights = tree.stats.sum(axis=1)
    errors = (weights - tree.stats.max(axis=1)).tolist()
    as_leaf = [_leaf_bits(*counts, n_classes) for counts in zip(weights.tolist(), errors, strict=True)]
    as_grown, fewest = as_leaf.copy(), as_leaf.copy()
    cut = tree.is_leaf.copy()
    for node in reversed(range(tree.n_nodes)):
        if children := tree.children(node):
            own = _test_bits(model, node, weights[node])
            as_grown[node] = own + sum(as_grown[child] for child in children)
            kept = own + sum(fewest[child] for child in children)
            cut[node] = as_leaf[node] <= kept + 1e-9
            fewest[node] = min(as_leaf[node], kept)
    return subtree(model, cut, bits={"before": as_grown[0], "after": fewest[0]})


def _leaf_bits(weight: float, errors: float, n_classes: int) -> float:
    which_rows = (lgamma(weight + 1) - lgamma(errors + 1) - lgamma(weight - errors + 1)) / log(2)
    return 1 + log2(n_classes) + log2(weight + 1) + which_rows + errors * log2(max(n_classes - 1, 1))


def _test_bits(model: TreeModel, node: int, weight: float) -> float:
    test = model.tree.nodes[node]
    bits = 1 + log2(len(model.features))
    column = model.features[test["feature"]]
    if test["test"] == Test.THRESHOLD:
        bits += log2(max(weight - 1, 1))
    elif test["test"] in (Test.INTERVALS, Test.RANGE):
        bits += int(test["n_operands"]) * log2(max(weight - 1, 1))
    elif test["test"] == Test.OBLIQUE:
        n_further = len(model.tree.terms_of(node)) - 1
        bits += log2(max(weight - 1, 1)) + n_further * (log2(len(model.features)) + BITS_PER_WEIGHT)
    elif test["test"] == Test.SUBSET:
        n_gaps = len(column.categories) - 1
        bits += log2(n_gaps if column.is_ordinal else 2**n_gaps - 1)
    return bits
