"""A tree while it is being changed.

New nodes go to the end of the array, and those that are cut off stay where they are. So a node keeps its id
from one edit to the next, until `arranged` puts the tree in order.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whytree.engine.model import _order
from whytree.engine.model._routing import Router
from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import EVERY_BRANCH, NODE, Nodes, Tree, assemble


class Reaching(NamedTuple):
    """The rows at a node, and the weight that each has there."""

    rows: Positions
    weights: Floats

    def of(self, sample: Sample) -> Sample:
        return replace(sample.take(self.rows), weights=self.weights)


class Draft:
    def __init__(self, nodes: Nodes, operands: Floats, sample: Sample) -> None:
        self.nodes, self.operands, self.sample = nodes.copy(), operands.copy(), sample

    def children(self, node: int) -> range:
        first = int(self.nodes["first_child"][node])
        return range(first, first + int(self.nodes["n_children"][node]))

    def path(self, node: int) -> list[int] | None:
        """From the root to the node; None if the node has been cut off."""
        path = [node]
        while path[-1]:
            if path[-1] not in self.children(parent := int(self.nodes["parent"][path[-1]])):
                return None
            path.append(parent)
        return path[::-1]

    def reaching(self, node: int) -> Reaching:
        path, at = self.path(node), Reaching(np.arange(self.sample.n_rows), self.sample.weights)
        assert path is not None
        for parent, child in pairwise(path):
            at = self.divided(parent, at)[child - self.children(parent).start]
        return at

    def divided(self, node: int, at: Reaching) -> list[Reaching]:
        """By branch. A row that the test splits goes down each, by that branch's share of the other rows."""
        router = Router(self.nodes, self.operands, np.empty(0), np.empty((0, 1)))
        branches, n_branches = router.branches(node, self.sample.values, at.rows), len(self.children(node))
        order = np.argsort(branches, kind="stable")
        split, *own = np.split(order, np.searchsorted(branches[order], np.arange(n_branches)))
        if not len(split) or self.nodes["missing_branch"][node] != EVERY_BRANCH:
            return [Reaching(at.rows[each], at.weights[each]) for each in own]
        known = [at.weights[each].sum() for each in own]
        shares, parts = np.array(known) / (sum(known) or 1), []
        for each, share in zip(own, shares.tolist(), strict=True):
            shared = split if share else split[:0]
            weights = np.append(at.weights[each], at.weights[shared] * share)
            parts.append(Reaching(at.rows[np.append(each, shared)], weights))
        return parts

    def below(self, node: int) -> Iterator[tuple[int, Reaching]]:
        """The node and all under it, parents first, as they are when each is reached."""
        waiting = [(node, self.reaching(node))]
        while waiting:
            yield (last := waiting.pop())
            if children := self.children(last[0]):
                waiting += reversed(list(zip(children, self.divided(*last), strict=True)))

    def collapse(self, node: int) -> None:
        self._put(node, np.zeros(1, NODE))

    def lift(self, node: int, child: int) -> None:
        """Puts one of the node's children in its place."""
        self._put(node, self.nodes[child : child + 1].copy())

    def graft(self, node: int, nodes: Nodes, operands: Floats) -> None:
        """Replaces what is under the node by a tree."""
        shift, nodes = len(self.nodes) - 1, nodes.copy()
        for link in ("first_child", "parent"):
            nodes[link] += shift
        nodes["first_operand"] += len(self.operands)
        self.nodes, self.operands = np.append(self.nodes, nodes[1:]), np.append(self.operands, operands)
        self._put(node, nodes[:1])

    def arranged(self) -> tuple[Tree, Ints]:
        """The tree with its rows counted, and each of its nodes' id in the draft."""
        sample = self.sample
        stats = np.zeros((len(self.nodes), 3 if sample.is_regression else sample.n_classes))
        for node, at in self.below(0):
            stats[node] = stats_of(sample, at)
        return assemble(
            self.nodes, self.operands, stats, regression=sample.is_regression
        ), _order.breadth_first(self.nodes)

    def _put(self, node: int, one: Nodes) -> None:
        one["parent"] = self.nodes["parent"][node]
        self.nodes[node] = one[0]
        self.nodes["parent"][list(self.children(node))] = node


def stats_of(sample: Sample, at: Reaching) -> Floats:
    """One row of `Tree.stats`."""
    targets, weight = sample.targets[at.rows], at.weights.sum()
    if not sample.is_regression:
        return np.bincount(targets.astype(np.intp), at.weights, sample.n_classes).astype(np.float64)
    if not weight:
        return np.zeros(3)
    mean = targets[0] + np.average(
        targets - targets[0], weights=at.weights
    )  # equal targets are their own mean
    return np.array([weight, mean, (at.weights * np.square(targets - mean)).sum()])
