"""Looks for the cheapest tree at a given price per test.

From the root down, the subtree at each node is compared with these candidates, and the cheapest stays:

- itself, with its leaves grown greedily
- either child's subtree, raised to take all the node's rows
- itself, with either child's test pulled to the top
- greedy trees under the best tests of the `effort` best features
- at the root and at leaves, a greedy tree under the test that looks best two levels down

First, each of a candidate's tests is chosen afresh with the rest of it fixed. That is tree alternating
optimisation (Carreira-Perpiñán and Tavallali, 2018).
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free

from whytree.engine.learn.compact._linked_tree cimport (
    N_BINS,
    Case,
    Node,
    Rows,
    Task,
    Test,
    add_up,
    copied,
    discard,
    partition,
    loss_of,
    new_leaf,
    prune,
    refitted,
    trim,
)
from whytree.engine.learn.compact._splitting cimport Split, find_splits, retest
from whytree.engine.model._buffers cimport allocated

import numpy as np

CASE = np.dtype([("weight", np.float64), ("amount", np.float64), ("support", np.float64), ("slot", np.intp)])

# Greedy growth stops at a test that gains less than this share of its price. Later tests seldom repay it.
cdef double LEAST_GAIN = 0.5
cdef double SMOOTHING = 0.5  # in rows
cdef Py_ssize_t LOOKAHEADS_PER_EFFORT = 16


cdef class Search:
    cdef Task task
    cdef Node* root
    cdef object owners  # of the memory that `task` points into
    cdef int32_t[::1] rows
    cdef double[::1] counts
    cdef Split* splits
    cdef Split* ranked
    cdef Py_ssize_t effort, max_depth, max_leaves
    cdef readonly Py_ssize_t n_leaves
    cdef readonly double first_loss

    def __init__(
        self, table, const Case[::1] cases, *, n_rows, n_classes, log_loss, const int32_t[::1] directions,
        min_leaf, effort, max_depth, max_leaves,
    ):
        """Learns from the first `n_rows` rows. It starts with one leaf, which has `first_loss`."""
        cdef const uint8_t[:, ::1] bins = table.by_row
        cdef const uint8_t[::1] is_categorical = table.is_categorical
        cdef const int32_t[::1] n_bins = table.n_bins
        cdef Py_ssize_t n_features = bins.shape[1], width = n_classes + 1 if n_classes > 2 else 2
        learnt = np.asarray(cases)[:n_rows]
        real = learnt[learnt["support"] > 0]
        min_leaf *= 1 - 1e-7  # so that rounding in a sum of fractions does not fail it
        self.owners = table, cases, directions
        self.task = Task(
            &bins[0, 0], &cases[0], &is_categorical[0], &n_bins[0], &directions[0], n_features, width,
            n_classes == 0, log_loss and n_classes > 0, real["weight"].mean() * SMOOTHING,
            min_leaf, min_leaf * (real["weight"] / real["support"]).min(), 0,
        )
        self.rows = np.arange(n_rows, dtype=np.int32)
        self.counts = np.zeros((n_features * N_BINS + 3) * width)
        self.splits = <Split*>allocated(2 * n_features * sizeof(Split))
        self.ranked = self.splits + n_features
        self.effort, self.max_depth, self.max_leaves = effort, max_depth, max_leaves
        self.root = new_leaf(&self.task, self.all_rows())
        self.n_leaves, self.first_loss = 1, self.root.own_loss

    def __dealloc__(self):
        discard(self.root)
        free(self.splits)

    def improve_at(self, double price):
        """One pass over the tree as the last pass left it."""
        self.task.price = price
        with nogil:
            self.root = refitted(&self.task, self.root, self.all_rows())
            self.n_leaves = self.root.n_leaves
            self.improve(&self.root, self.all_rows(), self.max_depth)

    def loss_on(self, Py_ssize_t first, Py_ssize_t stop):
        """The loss on a range of rows. In regression, less the weighted sum of their squared targets."""
        cdef double total = 0
        cdef Py_ssize_t row
        for row in range(first, stop):
            total += loss_of(&self.task, self.root, row)
        return total

    def snapshot(self):
        return snapshot_of(self.root)

    cdef inline Rows all_rows(self) noexcept nogil:
        return Rows(&self.rows[0], self.rows.shape[0])

    cdef int improve(self, Node** place, Rows rows, Py_ssize_t n_levels) except -1 nogil:
        cdef Rows sides[2]
        cdef int side
        if n_levels == 0 or place[0].own_loss <= self.task.price:
            return 0
        if place[0].n_leaves > 1:
            self.rearrange(place, rows, n_levels)
        self.regrow(place, rows, n_levels)
        if place[0].n_leaves > 1:
            partition(&self.task, &place[0].test, rows, sides)
            for side in range(2):
                self.improve(&place[0].children[side], sides[side], n_levels - 1)
            add_up(&self.task, place[0])
        return 0

    cdef int rearrange(self, Node** place, Rows rows, Py_ssize_t n_levels) except -1 nogil:
        cdef Node* other = self.extended(copied(&self.task, place[0]), rows, n_levels)
        cdef int side
        self.keep_cheaper(place, other, rows, n_levels)
        for side in range(2):
            if has_test_below(place[0], side):
                other = refitted(&self.task, copied(&self.task, place[0].children[side]), rows)
                self.keep_cheaper(place, other, rows, n_levels)
            if has_test_below(place[0], side):
                other = self.with_new_root(place[0].children[side].test, place[0], rows)
                self.keep_cheaper(place, other, rows, n_levels)
        return 0

    cdef int regrow(self, Node** place, Rows rows, Py_ssize_t n_levels) except -1 nogil:
        cdef Py_ssize_t n_splits = self.rank_splits(rows), i
        cdef Node* other
        for i in range(min(n_splits, self.effort)):
            self.keep_cheaper(place, self.grown_under(self.ranked[i].test, rows, n_levels), rows, n_levels)
        if n_splits > 1 and n_levels > 1 and (place[0].n_leaves == 1 or place == &self.root):
            other = self.grown_under(self.best_lookahead(rows, n_splits), rows, n_levels)
            self.keep_cheaper(place, other, rows, n_levels)
        return 0

    cdef int keep_cheaper(self, Node** place, Node* other, Rows rows, Py_ssize_t n_levels) except -1 nogil:
        """Takes over `other`, and puts it in `place` if it turns out cheaper."""
        trim(&self.task, other, self.max_leaves - self.n_leaves + place[0].n_leaves)
        self.retest_all(other, rows)
        other = refitted(&self.task, other, rows)
        if other.cost < place[0].cost - 1e-6 * self.task.price and depth_of(other) <= n_levels:
            self.n_leaves += other.n_leaves - place[0].n_leaves
            place[0], other = other, place[0]
        discard(other)
        return 0

    cdef void retest_all(self, Node* node, Rows rows) noexcept nogil:
        cdef Rows sides[2]
        if node.n_leaves > 1:
            retest(&self.task, node, rows, &self.counts[0])
            partition(&self.task, &node.test, rows, sides)
            self.retest_all(node.children[0], sides[0])
            self.retest_all(node.children[1], sides[1])

    cdef Py_ssize_t rank_splits(self, Rows rows) noexcept nogil:
        """Fills `ranked`, best first, and says how many features have a test."""
        cdef Py_ssize_t n = 0, feature, i
        find_splits(&self.task, rows, &self.counts[0], self.splits)
        for feature in range(self.task.n_features):
            if self.splits[feature].gain > -INFINITY:
                i = n
                while i and self.ranked[i - 1].gain < self.splits[feature].gain:
                    self.ranked[i] = self.ranked[i - 1]
                    i -= 1
                self.ranked[i] = self.splits[feature]
                n += 1
        return n

    cdef Test best_lookahead(self, Rows rows, Py_ssize_t n_splits) noexcept nogil:
        """The median cut after which the best tests gain most. It may gain nothing itself, as in parity."""
        cdef Rows sides[2]
        cdef Py_ssize_t i, best = 0, feature
        cdef double gain, most = -INFINITY
        cdef int side
        for i in range(min(n_splits, LOOKAHEADS_PER_EFFORT * self.effort)):
            partition(&self.task, &self.ranked[i].median_cut, rows, sides)
            gain = 0
            for side in range(2):
                feature = find_splits(&self.task, sides[side], &self.counts[0], self.splits)
                gain += self.splits[feature].gain if feature >= 0 else 0
            if gain > most:
                most, best = gain, i
        return self.ranked[best].median_cut

    cdef Node* extended(self, Node* node, Rows rows, Py_ssize_t n_levels) except NULL nogil:
        """Grows the leaves greedily, in place."""
        cdef Py_ssize_t feature
        if node.children[0] == NULL:
            if n_levels == 0 or node.own_loss <= self.task.price:
                return node
            feature = find_splits(&self.task, rows, &self.counts[0], self.splits)
            if feature < 0 or self.splits[feature].gain < LEAST_GAIN * self.task.price:
                return node
            node.test = self.splits[feature].test
        self.extend_sides(node, rows, n_levels)
        prune(&self.task, node)
        return node

    cdef Node* grown_under(self, Test test, Rows rows, Py_ssize_t n_levels) except NULL nogil:
        cdef Node* node = new_leaf(&self.task, rows)
        node.test = test
        self.extend_sides(node, rows, n_levels)
        add_up(&self.task, node)
        return node

    cdef int extend_sides(self, Node* node, Rows rows, Py_ssize_t n_levels) except -1 nogil:
        cdef Rows sides[2]
        cdef int side
        partition(&self.task, &node.test, rows, sides)
        for side in range(2):
            if node.children[side] == NULL:
                node.children[side] = new_leaf(&self.task, sides[side])
            self.extended(node.children[side], sides[side], n_levels - 1)
        return 0

    cdef Node* with_new_root(self, Test test, const Node* below, Rows rows) except NULL nogil:
        """`test`, with all of `below` on both sides. Refitting drops what it has made needless."""
        cdef Node* node = new_leaf(&self.task, rows)
        node.test = test
        node.children[0] = copied(&self.task, below)
        node.children[1] = copied(&self.task, below)
        return refitted(&self.task, node, rows)


cdef inline bint has_test_below(const Node* node, int side) noexcept nogil:
    return node.n_leaves > 1 and node.children[side].n_leaves > 1


cdef Py_ssize_t depth_of(const Node* node) noexcept nogil:
    if node.n_leaves == 1:
        return 0
    return 1 + max(depth_of(node.children[0]), depth_of(node.children[1]))


cdef snapshot_of(const Node* node):
    if node.children[0] == NULL:
        return None
    return node.test.feature, node.test.right, snapshot_of(node.children[0]), snapshot_of(node.children[1])
