"""Counts rows into a tree's nodes, given the leaf at which each ends."""

import numpy as np

from whytree.engine.model._order import sum_over_leaves
from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Nodes, Tree


def node_totals(nodes: Nodes, leaves: Ints, amounts: Floats) -> Floats:
    """For each node, the sum over the rows that pass it."""
    return sum_over_leaves(nodes, np.bincount(leaves, amounts, len(nodes)).astype(np.float64))


def node_means(nodes: Nodes, leaves: Ints, cells: Floats, weights: Floats) -> Floats:
    """`[node, column]` of `cells[row, column]`, and 0 where no row passes."""
    sums = np.column_stack([node_totals(nodes, leaves, weights * column) for column in cells.T])
    weight = node_totals(nodes, leaves, weights)
    means: Floats = sums / np.where(weight > 0, weight, 1)[:, None]
    return means


def node_stats(nodes: Nodes, leaves: Ints, sample: Sample) -> Floats:
    """As `Tree.stats`."""
    targets, weights = sample.targets, sample.weights
    if not sample.is_regression:
        return np.column_stack(
            [node_totals(nodes, leaves, weights * (targets == label)) for label in range(sample.n_classes)]
        )
    weight, mean = (
        node_totals(nodes, leaves, weights),
        node_means(nodes, leaves, targets[:, None], weights)[:, 0],
    )
    # A second pass takes out the first one's rounding, so that equal targets have their own value as mean.
    mean += np.bincount(leaves, weights * (targets - mean[leaves]), len(nodes)) / np.where(
        weight > 0, weight, 1
    )
    error = np.bincount(leaves, weights * np.square(targets - mean[leaves]), len(nodes))
    for node in range(len(nodes) - 1, 0, -1):
        parent = nodes["parent"][node]
        error[parent] += error[node] + weight[node] * (mean[node] - mean[parent]) ** 2
    return np.column_stack([weight, mean, error])


def smoothed(tree: Tree, strength: float) -> Floats:
    """Outputs in which each node's own rows are joined by so much weight of its parent's new output."""
    output = tree.output.copy()
    for level in tree.levels[1:]:
        pull = strength / np.maximum(tree.weight[level] + strength, np.finfo(np.float64).tiny)
        output[level] += pull[:, None] * (output[tree.parent[level]] - output[level])
    return output


def contradicted(tree: Tree, output: Floats, decision_rule: DecisionRule) -> Flags:
    """The nodes of a classification tree whose own rows call for another class than `output` does."""
    shares = _shares(tree)
    # A hair's move settles a tie among the rows in the output's favour.
    own = decision_rule.least_costly(shares + 1e-6 * (output - shares))
    is_moved = np.abs(output - shares).max(axis=1) > 1e-5
    flags: Flags = (decision_rule.least_costly(output) != own) & is_moved & (tree.weight > 0)
    return flags


def held_back(tree: Tree, output: Floats, decision_rule: DecisionRule) -> Floats:
    """Shrunk probabilities, drawn back toward a node's own shares until both give the same answer."""
    output, shares = output.copy(), _shares(tree)
    while (nodes := contradicted(tree, output, decision_rule)).any():
        output[nodes] = shares[nodes] + 0.9 * (output[nodes] - shares[nodes])
    return output


def _shares(tree: Tree) -> Floats:
    shares: Floats = tree.stats / np.where(tree.weight > 0, tree.weight, 1)[:, None]
    return shares
