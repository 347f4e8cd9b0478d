"""The one tree structure that every learner makes.

Nodes lie in one array in breadth-first order, so a parent comes before its children, siblings are neighbours,
and equal trees have equal arrays. A node's *test* picks one of its *branches*; what a test needs beyond a
threshold are its *operands*, a slice of one shared array.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from whytree.engine.memos import without_memos
from whytree.engine.model import _order
from whytree.engine.model._routing import Router
from whytree.engine.model.arrays import Flags, Floats, Ints, Positions


class Test(IntEnum):
    LEAF = 0
    THRESHOLD = 1  # branch 0 up to and including the threshold, branch 1 above it
    MULTIWAY = 2  # one branch per category
    SUBSET = 3  # branch 0 for the categories among the operands, branch 1 for the others
    PRESENCE = 4  # branch 0 for any value, branch 1 for none
    INTERVALS = 5  # the operands are ascending cuts; branch k is above cut k - 1, up to and including cut k
    OBLIQUE = 6  # a threshold on a weighted sum; the operands are (feature, weight) pairs, `feature` first
    RANGE = 7  # branch 0 above the first operand, up to and including the second; branch 1 on either side


# A weighted sum of features, as (feature, weight) pairs in the order in which they are added.
Terms = tuple[tuple[int, float], ...]


# As a `missing_branch`: the row goes down all branches, each by its share of the training weight.
EVERY_BRANCH = -1

_LINKS = ("test", "feature", "first_child", "n_children", "missing_branch", "first_operand", "n_operands")
NODE = np.dtype([("threshold", np.float64), *((name, np.int32) for name in (*_LINKS, "parent"))])
Nodes = NDArray[np.void]

# The columns of `Tree.stats` in regression.
WEIGHT, MEAN, SQUARED_ERROR = range(3)


@dataclass(frozen=True, eq=False)
class Tree:
    """`stats[node]` are facts of its training rows: each class's weight, or (weight, mean, squared error).

    `weight[node]` is what the grower weighed there, and `output[node]` is what the node answers as a leaf:
    class probabilities, or one value. Both start from the facts, and a learner may move them.
    """

    nodes: Nodes
    operands: Floats
    stats: Floats
    weight: Floats
    output: Floats

    __getstate__ = without_memos

    @cached_property
    def router(self) -> Router:
        return Router(self.nodes, self.operands, self.weight, self.output)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def is_leaf(self) -> Flags:
        is_leaf: Flags = self.nodes["n_children"] == 0
        return is_leaf

    @property
    def is_blending(self) -> Flags:
        """The nodes that send a row without their value down every branch."""
        blending: Flags = (self.nodes["missing_branch"] == EVERY_BRANCH) & ~self.is_leaf
        return blending

    @cached_property
    def splits_rows(self) -> bool:
        return bool(self.is_blending.any())

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @cached_property
    def parent(self) -> Ints:
        return np.ascontiguousarray(self.nodes["parent"], dtype=np.int32)

    @cached_property
    def depth(self) -> Ints:
        return _order.depths(self.nodes)

    @cached_property
    def levels(self) -> list[Positions]:
        """The nodes at each depth."""
        return np.split(np.arange(self.n_nodes), np.flatnonzero(np.diff(self.depth)) + 1)

    @cached_property
    def reading_order(self) -> Ints:
        return _order.depth_first(self.nodes)

    @cached_property
    def leaves(self) -> Ints:
        """The leaves in the order of their rules."""
        return self.reading_order[self.is_leaf[self.reading_order]]

    def children(self, node: int) -> range:
        first = int(self.nodes["first_child"][node])
        return range(first, first + int(self.nodes["n_children"][node]))

    def operands_of(self, node: int) -> Floats:
        first = self.nodes["first_operand"][node]
        return self.operands[first : first + self.nodes["n_operands"][node]]

    def sum_over_children(self, amounts: Floats) -> Floats:
        return np.bincount(self.parent[1:], amounts[1:], minlength=self.n_nodes).astype(np.float64)

    def sum_over_leaves(self, amounts: Floats) -> Floats:
        return _order.sum_over_leaves(self.nodes, np.ascontiguousarray(amounts, dtype=np.float64))

    def terms_of(self, node: int) -> Terms:
        """Of an oblique test."""
        pairs = self.operands_of(node).reshape(-1, 2).tolist()
        return tuple((int(feature), weight) for feature, weight in pairs)

    def tested_features(self, among: list[int] | None = None) -> set[int]:
        """The features that the tree tests: anywhere, or at the inner nodes `among`."""
        nodes = np.flatnonzero(~self.is_leaf) if among is None else np.array(among, dtype=np.intp)
        sums = nodes[self.nodes["test"][nodes] == Test.OBLIQUE].tolist()
        summed = {feature for node in sums for feature, _ in self.terms_of(node)}
        return summed.union(self.nodes["feature"][nodes].tolist())

    def rescaled(self, factors: Floats) -> "Tree":
        """A classification tree with each class's counts multiplied. Whole counts come back whole."""
        counts = self.stats * factors
        counts = np.where(np.isclose(counts, counts.round(), rtol=1e-10, atol=0), counts.round(), counts)
        return assemble(self.nodes, self.operands, counts, regression=False)

    def cut(self, at: Flags) -> "Tree":
        """The subtree in which the flagged nodes are leaves."""
        nodes = self.nodes.copy()
        nodes["n_children"][at] = 0
        kept, nodes, operands = _arranged(nodes, self.operands)
        return Tree(nodes, operands, self.stats[kept], self.weight[kept], self.output[kept])

    def without(self, leaves: Flags) -> tuple[Nodes, Floats]:
        """A binary tree's nodes and operands, once these leaves' siblings have replaced their parents."""
        nodes = self.nodes.copy()
        for leaf in np.flatnonzero(leaves)[::-1].tolist():
            sibling = sum(self.children(parent := self.parent.item(leaf))) - leaf
            nodes[parent] = nodes[sibling]
        return _arranged(nodes, self.operands)[1:]


def link(nodes: Nodes) -> None:
    """Fills in, in place, the positions that follow from breadth-first order."""
    n_children, n_operands = nodes["n_children"], nodes["n_operands"]
    nodes["first_child"] = np.cumsum(n_children) - n_children + 1
    nodes["first_operand"] = np.cumsum(n_operands) - n_operands
    nodes["parent"][0] = -1
    nodes["parent"][1:] = np.repeat(np.arange(len(nodes)), n_children)


def _arranged(nodes: Nodes, operands: Floats) -> tuple[Ints, Nodes, Floats]:
    """Drops what cannot be reached and puts the rest in order. Also returns each node's old position."""
    kept = _order.breadth_first(nodes)
    words = np.ascontiguousarray(nodes).view(np.int32).reshape(len(nodes), -1)  # NumPy copies records slowly
    words = words.take(kept, axis=0) * (nodes["n_children"][kept] != 0)[:, None]
    nodes = words.view(NODE).ravel()
    old_first = nodes["first_operand"].copy()
    link(nodes)
    shift = np.repeat(old_first - nodes["first_operand"], nodes["n_operands"])
    return kept, nodes, operands[np.arange(len(shift)) + shift]


def assemble(nodes: Nodes, operands: Floats, stats: Floats, *, regression: bool) -> Tree:
    """A tree from nodes in any order, root first. A leaf with no rows answers as its parent does."""
    kept, nodes, operands = _arranged(nodes, operands)
    stats = stats.take(kept, axis=0)
    weight = stats[:, WEIGHT].copy() if regression else stats.sum(axis=1)
    empty = weight <= 0
    output = stats[:, [MEAN]] if regression else stats / np.where(empty, 1, weight)[:, None]
    output[empty] = output[nodes["parent"][empty]]
    return Tree(nodes, operands, stats, weight, np.ascontiguousarray(output))
