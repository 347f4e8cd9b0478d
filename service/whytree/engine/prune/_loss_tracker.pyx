"""Keeps a tree's exact loss on a sample while nodes are collapsed into leaves, without predicting again.

The loss is the weighted cost of the answers, log loss or squared error. A row that follows one path adds
to the loss of just one leaf, so such *whole* rows are summed per node once. A row that a missing value
*splits* gets a blend of leaves, so it is listed at every node that it reaches, and its blend is kept
up to date.
"""

from libc.math cimport log
from libc.stdint cimport int32_t

from whytree.engine.model._nodes cimport EVERY_BRANCH, LEAF, Node, branch_of

import numpy as np

from whytree.engine.measure.metrics import LEAST_PROBABILITY
from whytree.engine.model.decision_rule import TIE


cdef class LossTracker:
    cdef Node[::1] nodes
    cdef const double[::1] operands, node_weight, targets, weights, class_factors
    cdef const double[:, ::1] output, values
    cdef const double[:, ::1] costs, risks
    cdef const Py_ssize_t[::1] answers
    cdef bint regression, by_risk, log_loss
    cdef double loss, tie, least_probability
    # Of whole rows: the loss if the node were a leaf, and the loss below it as the tree stands.
    cdef double[::1] as_leaf, below
    # Split rows are numbered by their place in `split_rows`. Node i lists those in first[i]..first[i + 1].
    cdef const Py_ssize_t[::1] split_rows
    cdef Py_ssize_t[::1] first
    cdef int32_t[::1] listed
    cdef double[::1] listed_share, trial
    cdef double[:, ::1] blend
    # What `walk` found:
    cdef int32_t[::1] reached
    cdef double[::1] reached_share

    def __init__(self, model, sample, bint log_loss=False):
        tree, rule = model.tree, model.decision_rule
        self.nodes = tree.nodes.copy()
        self.operands, self.node_weight, self.output = tree.operands, tree.weight, tree.output
        self.values, self.targets, self.weights = sample.values, sample.targets, rule.weights(sample)
        self.regression, self.tie = model.is_regression, TIE
        self.log_loss, self.least_probability = log_loss, LEAST_PROBABILITY
        if log_loss:
            self.weights, self.class_factors = sample.weights, rule.class_factors(model.priors)
        elif not self.regression:
            self.costs = np.roll(rule.cost_table(tree.output.shape[1]), 1, axis=0)  # an unseen class is -1
            self.answers = rule.least_costly(tree.output)
            self.by_risk, self.risks = rule.risks is not None, rule.risks
        self.reached = np.empty(tree.n_nodes, dtype=np.int32)
        self.reached_share = np.empty(tree.n_nodes)
        self.trial = np.empty(tree.output.shape[1])
        outputs, leaves = model.predict(sample.values)
        if model.formulas:
            self.as_leaf = model.node_errors(sample)
        else:
            self.sum_whole_rows(leaves)
        self.below = tree.sum_over_leaves(self.as_leaf.base)
        self.loss = self.below[0]
        self.split_rows = np.flatnonzero(leaves < 0)
        self.blend = outputs[leaves < 0]
        self.list_split_rows()

    def whole_row_losses(self):
        return self.as_leaf.base

    def collapse(self, const Py_ssize_t[::1] order):
        """Collapses these nodes, children before parents. Returns the loss at the start and after each."""
        cdef double[::1] losses = np.empty(order.shape[0] + 1)
        cdef Py_ssize_t i
        losses[0] = self.loss
        with nogil:
            for i in range(order.shape[0]):
                self.change(order[i], True)
                losses[i + 1] = max(self.loss, 0)
        return losses.base

    def collapse_where_no_worse(self):
        """From the bottom up, collapses each node unless that adds to the loss. Flags the leaves."""
        cdef Py_ssize_t node
        for node in range(self.nodes.shape[0] - 1, -1, -1):
            if self.nodes[node].test != LEAF and self.change(node, False) <= 1e-12 * self.as_leaf[node]:
                self.change(node, True)
        return self.nodes.base["test"] == LEAF

    cdef inline double merit(self, const double* output, Py_ssize_t label) noexcept nogil:
        cdef double risk = 0
        cdef Py_ssize_t actual
        if not self.by_risk:
            return output[label]
        for actual in range(self.output.shape[1]):
            risk += output[actual] * self.risks[actual, label]
        return -risk

    cdef Py_ssize_t decide(self, const double* output) noexcept nogil:
        """As `DecisionRule.least_costly`."""
        cdef Py_ssize_t label
        cdef double best = self.merit(output, 0)
        for label in range(1, self.output.shape[1]):
            best = max(best, self.merit(output, label))
        label = 0
        while self.merit(output, label) < best - self.tie:
            label += 1
        return label

    cdef double weighted_log_loss(self, const double* output, Py_ssize_t label) noexcept nogil:
        """As `total_loss`, for one row."""
        cdef double total = 0
        cdef Py_ssize_t other
        if label < 0:
            return 0
        for other in range(self.output.shape[1]):
            total += output[other] * self.class_factors[other]
        cdef double reweighted = output[label] * self.class_factors[label] / total
        return -self.class_factors[label] * log(max(reweighted, self.least_probability))

    cdef inline double row_loss(self, const double* output, Py_ssize_t row) noexcept nogil:
        if self.regression:
            return self.weights[row] * (output[0] - self.targets[row]) ** 2
        if self.log_loss:
            return self.weights[row] * self.weighted_log_loss(output, <Py_ssize_t>self.targets[row])
        return self.weights[row] * self.costs[<Py_ssize_t>self.targets[row] + 1, self.decide(output)]

    cdef inline double leaf_loss(self, int32_t node, Py_ssize_t row) noexcept nogil:
        if self.regression or self.log_loss:
            return self.row_loss(&self.output[node, 0], row)
        return self.weights[row] * self.costs[<Py_ssize_t>self.targets[row] + 1, self.answers[node]]

    cdef sum_whole_rows(self, const int32_t[::1] leaves):
        cdef Py_ssize_t row
        cdef int32_t node
        self.as_leaf = np.zeros(self.nodes.shape[0])
        with nogil:
            for row in range(leaves.shape[0]):
                node = leaves[row]
                while node >= 0:
                    self.as_leaf[node] += self.leaf_loss(node, row)
                    node = self.nodes[node].parent

    cdef list_split_rows(self):
        cdef Py_ssize_t[::1] cursor = np.zeros(self.nodes.shape[0] + 1, dtype=np.intp)
        cdef Py_ssize_t split, i
        cdef int32_t node
        for split in range(self.split_rows.shape[0]):
            self.loss += self.row_loss(&self.blend[split, 0], self.split_rows[split])
            for i in range(self.walk(0, self.split_rows[split], 1)):
                cursor[self.reached[i] + 1] += 1
        self.first = np.cumsum(cursor)
        cursor = np.array(self.first)
        self.listed = np.empty(self.first[self.nodes.shape[0]], dtype=np.int32)
        self.listed_share = np.empty(self.listed.shape[0])
        for split in range(self.split_rows.shape[0]):
            for i in range(self.walk(0, self.split_rows[split], 1)):
                node = self.reached[i]
                self.listed[cursor[node]] = split
                self.listed_share[cursor[node]] = self.reached_share[i]
                cursor[node] += 1

    cdef Py_ssize_t walk(self, int32_t top, Py_ssize_t row, double share) noexcept nogil:
        """Finds every node that a row reaches from `top` down, and counts them."""
        cdef Py_ssize_t done = 0, n = 1
        cdef const Node* node
        cdef int32_t branch, child
        cdef double total
        self.reached[0], self.reached_share[0] = top, share
        while done < n:
            node, share = &self.nodes[self.reached[done]], self.reached_share[done]
            done += 1
            if node.test == LEAF:
                continue
            branch = branch_of(node, &self.operands[0], &self.values[0, row], self.values.shape[1])
            if branch != EVERY_BRANCH:
                self.reached[n], self.reached_share[n] = node.first_child + branch, share
                n += 1
                continue
            total = 0
            for child in range(node.first_child, node.first_child + node.n_children):
                total += self.node_weight[child]
            for child in range(node.first_child, node.first_child + node.n_children):
                if self.node_weight[child] > 0:
                    self.reached[n], self.reached_share[n] = child, share * self.node_weight[child] / total
                    n += 1
        return n

    cdef double change(self, int32_t node, bint apply) noexcept nogil:
        """What collapsing `node` adds to the loss. Its children must have been looked at before."""
        cdef Py_ssize_t entry, split, row, i, j, width = self.output.shape[1]
        cdef int32_t child, first_child = self.nodes[node].first_child
        self.below[node] = 0
        for child in range(first_child, first_child + self.nodes[node].n_children):
            self.below[node] += self.below[child]
        cdef double added = self.as_leaf[node] - self.below[node]
        for entry in range(self.first[node], self.first[node + 1]):
            split = self.listed[entry]
            row = self.split_rows[split]
            for j in range(width):
                self.trial[j] = self.blend[split, j] + self.listed_share[entry] * self.output[node, j]
            for i in range(self.walk(node, row, self.listed_share[entry])):
                for j in range(width if self.nodes[self.reached[i]].test == LEAF else 0):
                    self.trial[j] -= self.reached_share[i] * self.output[self.reached[i], j]
            added += self.row_loss(&self.trial[0], row) - self.row_loss(&self.blend[split, 0], row)
            for j in range(width if apply else 0):
                self.blend[split, j] = self.trial[j]
        if apply:
            self.nodes[node].test = LEAF
            self.below[node] = self.as_leaf[node]
            self.loss += added
        return added
