"""Trees as one TreeEnsemble operator, whose tests all have two branches.

A leaf of that operator holds a single number. Here it is the leaf's position among the nodes of all the
trees, so that a tree is written once however many classes it has.
"""

from collections.abc import Sequence
from math import inf, nan
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from whytree.engine.export.onnx_graph import ML, Graph, tensor
from whytree.engine.model.tree import Terms, Test, Tree

_AT_MOST, _MEMBER = 0, 6  # the operator's BRANCH_LEQ and BRANCH_MEMBER


class _Target(NamedTuple):
    is_leaf: bool
    position: int


class _Fork(NamedTuple):
    mode: int
    column: int
    cut: float
    if_missing: bool
    if_true: _Target
    if_false: _Target


def leaves_reached(graph: Graph, trees: Sequence[Tree], cells: str, features: Sequence[int]) -> str:
    """`[row, tree]`, from `cells[row, column]` with a column for each of `features`."""
    forks = _Forks(features, trees)
    roots = [forks.add(tree, number) for number, tree in enumerate(trees)]
    if forks.sums:
        cells = graph.apply("Concat", cells, _sums(graph, cells, forks), axis=1)
    if forks.ranges:
        cells = graph.apply("Concat", cells, _outside(graph, cells, forks), axis=1)
    listed = forks.listed
    reached = graph.apply(
        "TreeEnsemble",
        cells,
        domain=ML,
        n_targets=len(trees),
        tree_roots=roots,
        nodes_modes=tensor([fork.mode for fork in listed], np.uint8),
        nodes_featureids=[fork.column for fork in listed],
        nodes_splits=tensor([fork.cut for fork in listed]),
        nodes_missing_value_tracks_true=[int(fork.if_missing) for fork in listed],
        nodes_trueleafs=[int(fork.if_true.is_leaf) for fork in listed],
        nodes_truenodeids=[fork.if_true.position for fork in listed],
        nodes_falseleafs=[int(fork.if_false.is_leaf) for fork in listed],
        nodes_falsenodeids=[fork.if_false.position for fork in listed],
        membership_values=tensor(forks.members) if forks.members else None,
        leaf_targetids=forks.leaf_trees,
        leaf_weights=tensor(forks.leaf_nodes),
    )
    return graph.apply("Cast", reached, to=TensorProto.INT64)


class _Forks:
    """After the features' columns come the sums of oblique tests, and then a flag for each range."""

    def __init__(self, features: Sequence[int], trees: Sequence[Tree]) -> None:
        self.columns = {feature: column for column, feature in enumerate(features)}
        self.sums: dict[Terms, int] = {}
        for tree in trees:
            for node in np.flatnonzero(tree.nodes["test"] == Test.OBLIQUE).tolist():
                self.sums.setdefault(tree.terms_of(node), len(self.columns) + len(self.sums))
        self.ranges: list[tuple[int, float, float]] = []
        self.listed: list[_Fork] = []
        self.members: list[float] = []
        self.leaf_trees: list[int] = []
        self.leaf_nodes: list[int] = []
        self._n_nodes = 0

    def add(self, tree: Tree, number: int) -> int:
        """Returns the position of the root."""
        # A test with k branches takes k - 1 forks, so each node's place is known before it is written.
        n_forks = np.maximum(tree.nodes["n_children"] - 1, 0)
        root = len(self.listed)
        first_forks = root + np.cumsum(n_forks) - n_forks
        leaf_places = len(self.leaf_nodes) + np.cumsum(tree.is_leaf) - 1
        places = np.where(tree.is_leaf, leaf_places, first_forks)
        targets = list(map(_Target, tree.is_leaf.tolist(), places.tolist()))
        inner = np.flatnonzero(~tree.is_leaf).tolist()
        for node in reversed(inner):
            if n_forks[node] == 0:
                targets[node] = targets[tree.children(node)[0]]
        for node in inner:
            self._add_test(tree, node, [targets[child] for child in tree.children(node)])
        if targets[0].is_leaf:
            self.listed.append(_Fork(_AT_MOST, 0, 0, False, targets[0], targets[0]))
        self.leaf_nodes += (np.flatnonzero(tree.is_leaf) + self._n_nodes).tolist()
        self.leaf_trees += [number] * tree.n_leaves
        self._n_nodes += tree.n_nodes
        self._separate_branches(root)
        return root

    def _separate_branches(self, root: int) -> None:
        """onnxruntime 1.23 misreads a root whose branches have one position, even if only one is a leaf."""
        fork = self.listed[root]
        if (position := fork.if_true.position) == fork.if_false.position:
            copy = _Target(True, len(self.leaf_nodes))
            self.leaf_nodes.append(self.leaf_nodes[position])
            self.leaf_trees.append(self.leaf_trees[position])
            self.listed[root] = (
                fork._replace(if_true=copy) if fork.if_true.is_leaf else fork._replace(if_false=copy)
            )

    def _add_test(self, tree: Tree, node: int, branches: list[_Target]) -> None:
        threshold, test, feature, _, _, missing_branch, *_ = tree.nodes[node].item()
        column, cuts = self.columns[feature], [threshold]
        if test == Test.SUBSET:
            self.members += [*tree.operands_of(node).tolist(), nan]
            self.listed.append(_Fork(_MEMBER, column, 0, missing_branch == 0, *branches))
            return
        if test == Test.OBLIQUE:
            column = self.sums[tree.terms_of(node)]
        elif test == Test.RANGE:
            low, high = tree.operands_of(node).tolist()
            self.ranges.append((column, low, high))
            column, cuts = len(self.columns) + len(self.sums) + len(self.ranges) - 1, [0]
        elif test == Test.INTERVALS:
            cuts = tree.operands_of(node).tolist()
        elif test == Test.MULTIWAY:
            cuts = list(range(len(branches)))
        elif test == Test.PRESENCE:
            cuts = [inf]
        # A search by halves among the branches from `low` up to `high`, written depth first.
        pending = [(0, len(branches))]
        while pending:
            low, high = pending.pop()
            if high - low > 1:
                middle, here = (low + high) // 2, len(self.listed)
                below = branches[low] if middle - low == 1 else _Target(False, here + 1)
                above = branches[middle] if high - middle == 1 else _Target(False, here + middle - low)
                self.listed.append(
                    _Fork(_AT_MOST, column, cuts[middle - 1], missing_branch < middle, below, above)
                )
                pending += [(middle, high), (low, middle)]


def _sums(graph: Graph, cells: str, forks: _Forks) -> str:
    """`[row, sum]`. One that overflows is missing."""
    length = max(map(len, forks.sums))
    padded = [[*terms, *[(terms[0][0], 0.0)] * (length - len(terms))] for terms in forks.sums]
    columns = np.transpose([[forks.columns[feature] for feature, _ in terms] for terms in padded])
    weights = np.transpose([[weight for _, weight in terms] for terms in padded])
    sums = graph.sum_in_order(graph.apply("Mul", graph.columns(cells, columns), graph.constant(weights)))
    return graph.apply("Where", graph.apply("IsInf", sums), graph.constant(nan), sums)


def _outside(graph: Graph, cells: str, forks: _Forks) -> str:
    """`[row, range]`: 0 inside, 1 outside, and missing where the value is."""
    columns, lows, highs = zip(*forks.ranges, strict=True)
    values = graph.columns(cells, columns)
    below = graph.apply("LessOrEqual", values, graph.constant(lows))
    above = graph.apply("Greater", values, graph.constant(highs))
    flags = graph.apply("Cast", graph.apply("Or", below, above), to=TensorProto.DOUBLE)
    return graph.apply("Where", graph.apply("IsNaN", values), values, flags)
