"""C4.5's pruning. Children first, each node keeps its subtree, becomes a leaf, or is replaced by its heaviest
child's subtree (*raising*), whichever has the fewest estimated errors. Only raising needs the training rows.
"""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport EVERY_BRANCH, LEAF, Node, branch_of
from whytree.engine.prune._bound cimport Confidence, estimated_errors

from statistics import NormalDist

import numpy as np

# The simpler choice wins unless it is estimated to make this many more errors.
cdef double MARGIN = 0.1 + 1e-6


cdef struct Item:
    int32_t row
    int32_t label
    double weight


cdef class NodeRows:
    """The training rows, or parts of them, at one node."""

    cdef Item* items
    cdef Py_ssize_t n
    cdef int32_t node
    cdef bint children_done

    def __dealloc__(self):
        free(self.items)

    cdef inline void add(self, Item item, double share) noexcept:
        item.weight *= share
        self.items[self.n] = item
        self.n += 1


cdef NodeRows rows_at(int32_t node, Py_ssize_t capacity):
    cdef NodeRows rows = NodeRows.__new__(NodeRows)
    rows.node = node
    rows.items = <Item*>allocated(capacity * sizeof(Item))
    return rows


cdef class Pruner:
    """Changes `nodes` and `counts` in place. Nodes that drop out of the tree stay in the arrays."""

    cdef Node[::1] nodes
    cdef const double[::1] operands
    cdef double[:, ::1] counts
    cdef const double[:, ::1] values
    cdef Confidence confidence
    cdef NodeRows root
    cdef bint raising
    # Without missing values, raising leaves the heaviest child's own rows where they are, so only the
    # other children's rows need be sent, on top of the counts. With them, every share is worked out afresh.
    cdef bint on_top
    cdef double[::1] estimate, trial_counts, known
    cdef int32_t[::1] branch, sizes

    def __init__(self, nodes, operands, counts, double confidence, training):
        self.nodes = nodes
        self.operands = operands
        self.counts = counts
        self.confidence = Confidence(confidence, NormalDist().inv_cdf(1 - confidence))
        self.estimate = np.zeros(len(nodes))
        self.trial_counts = np.zeros(counts.shape[1])
        self.known = np.zeros(len(nodes))
        self.sizes = np.zeros(len(nodes), dtype=np.int32)
        self.raising = training is not None
        self.root = rows_at(0, training.n_rows if self.raising else 0)
        if not self.raising:
            self.branch = self.sizes
            return
        self.values = training.values
        self.branch = np.zeros(training.n_rows, dtype=np.int32)
        self.on_top = not any(feature.has_gaps for feature in training.features)
        cdef const double[::1] targets = training.targets, weights = training.weights
        cdef int32_t row
        for row in range(targets.shape[0]):
            if weights[row] > 0:
                self.root.add(Item(row, <int32_t>targets[row], weights[row]), 1)

    def run(self):
        cdef list stack = [self.root]
        cdef NodeRows here
        if self.raising and not self.on_top:
            self.send(self.root, True)  # the grower may have drawn branches that routing does not repeat
        while stack:
            here = stack.pop()
            if self.nodes[here.node].test == LEAF:
                self.estimate[here.node] = self.as_leaf(&self.counts[here.node, 0])
            elif not here.children_done:
                here.children_done = True
                stack.append(here)
                stack.extend(self.divide(here))
            elif self.prune_node(here):
                here.children_done = False
                stack.append(here)

    cdef double as_leaf(self, const double* counts) noexcept:
        cdef double weight = 0, most = 0
        cdef Py_ssize_t label
        for label in range(self.counts.shape[1]):
            weight += counts[label]
            most = max(most, counts[label])
        return estimated_errors(self.confidence, weight, weight - most)

    cdef bint prune_node(self, NodeRows here) except -1:
        """Decides a node whose children are pruned. Says whether it raised one, and so needs another pass."""
        cdef Node* node = &self.nodes[here.node]
        cdef double leaf = self.as_leaf(&self.counts[here.node, 0]), subtree = 0, most = 0, weight, raised
        cdef int32_t child, heaviest = node.first_child
        cdef Py_ssize_t label
        cdef NodeRows moved = None
        for child in range(node.first_child, node.first_child + node.n_children):
            subtree += self.estimate[child]
            weight = 0
            for label in range(self.counts.shape[1]):
                weight += self.counts[child, label]
            if weight > most - 1e-6:
                most = weight
                heaviest = child
        raised = leaf
        if self.raising and self.nodes[heaviest].test != LEAF:
            moved = self.moved_to(heaviest, here)
            raised = self.send(moved, False)
        if leaf <= subtree + MARGIN and leaf <= raised + MARGIN:
            node.test = LEAF
            node.n_children = 0
            self.estimate[here.node] = leaf
        elif moved is not None and raised <= subtree + MARGIN:
            self.send(moved, True)
            node[0] = self.nodes[heaviest]
            return True
        else:
            self.estimate[here.node] = subtree
        return False

    cdef NodeRows moved_to(self, int32_t child, NodeRows here):
        cdef NodeRows moved = rows_at(child, here.n)
        cdef Py_ssize_t i
        for i in range(here.n):
            if not self.on_top or self.nodes[here.node].first_child + self.branch_at(here, i) != child:
                moved.add(here.items[i], 1)
        return moved

    cdef inline int32_t branch_at(self, NodeRows here, Py_ssize_t i) noexcept:
        cdef const double* row = &self.values[0, here.items[i].row]
        return branch_of(&self.nodes[here.node], &self.operands[0], row, self.values.shape[1])

    cdef double send(self, NodeRows top, bint keep_counts) except -1:
        """The estimated errors of a subtree that is fed these rows."""
        cdef list stack = [top]
        cdef NodeRows here
        cdef double total = 0
        cdef double* counts
        cdef Py_ssize_t i
        cdef bint is_leaf
        while stack:
            here = stack.pop()
            if self.on_top and here.n == 0:
                total += self.estimate[here.node]
                continue
            is_leaf = self.nodes[here.node].test == LEAF
            if is_leaf or keep_counts:
                counts = &self.counts[here.node, 0] if keep_counts else &self.trial_counts[0]
                for i in range(self.counts.shape[1]):
                    counts[i] = self.counts[here.node, i] if self.on_top else 0
                for i in range(here.n):
                    counts[here.items[i].label] += here.items[i].weight
                if is_leaf:
                    total += self.as_leaf(counts)
            if not is_leaf:
                stack.extend(self.divide(here))
        return total

    cdef list divide(self, NodeRows here):
        cdef int32_t first = self.nodes[here.node].first_child, n_children = self.nodes[here.node].n_children
        cdef int32_t child, branch
        cdef Py_ssize_t i, n_shared = 0
        cdef double all_known = 0
        for child in range(n_children):
            self.known[child] = self.sizes[child] = 0
        for i in range(here.n):
            branch = self.branch[i] = self.branch_at(here, i)
            if branch == EVERY_BRANCH:
                n_shared += 1
            else:
                self.sizes[branch] += 1
                self.known[branch] += here.items[i].weight
                all_known += here.items[i].weight
        cdef list children = []
        for child in range(n_children):
            self.known[child] = self.known[child] / all_known if all_known > 0 else 1.0 / n_children
            children.append(rows_at(first + child, self.sizes[child] + n_shared * (self.known[child] > 0)))
        for i in range(here.n):
            if self.branch[i] != EVERY_BRANCH:
                (<NodeRows>children[self.branch[i]]).add(here.items[i], 1)
                continue
            for child in range(n_children):
                if self.known[child] > 0:
                    (<NodeRows>children[child]).add(here.items[i], self.known[child])
        return children
