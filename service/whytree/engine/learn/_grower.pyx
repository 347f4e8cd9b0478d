"""Grows one tree, without the GIL.

The *frontier* is a heap of the leaves whose best test is known but not yet applied. Under `max_leaves` the
leaf that gains most is split first. Otherwise the order does not change the tree, so the smallest goes first,
which frees memory soonest, and a leaf can be detached for another thread to grow.

A test on a monotone feature puts a *bound* between the means of its branches, and no test below them may
cross it. So the tree is monotone, and so is any subtree, while each leaf answers as its own rows do.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from whytree.engine.learn._criteria cimport PROBABILISTIC, least
from whytree.engine.learn._intervals cimport MOST_RANGES
from whytree.engine.learn._random cimport next_bits, next_fraction
from whytree.engine.learn._rows cimport (
    Case, Entry, Rows, distribute, is_missing, partition, rank_of, release, reserve, slot_of
)
from whytree.engine.learn._splitter cimport Splitter
from whytree.engine.measure.chi_square cimport independence_p_value
from whytree.engine.model._buffers cimport allocated, resized
from whytree.engine.model._nodes cimport EVERY_BRANCH, MULTIWAY, PRESENCE, SUBSET, THRESHOLD, Node, branch_of

import numpy as np

from whytree.engine.model.tree import NODE


cdef struct Bounds:
    double low
    double high

cdef struct FrontierLeaf:
    Bounds bounds
    double priority
    double weight
    int32_t node
    int32_t depth
    uint64_t random
    Node test
    Rows rows


cdef double mean_of(const Rows* rows) noexcept nogil:
    cdef double weight = 0, total = 0
    cdef Py_ssize_t i
    for i in range(rows.n):
        weight += rows.cases[i].weight
        total += rows.cases[i].weight * rows.cases[i].target
    return total / weight


cdef inline bint precedes(const FrontierLeaf* a, const FrontierLeaf* b) noexcept nogil:
    return a.priority > b.priority or (a.priority == b.priority and a.node < b.node)


cdef class Grower:
    cdef object table, growth
    cdef Splitter splitter
    cdef const double[:, ::1] values
    cdef Py_ssize_t max_depth, max_leaves, n_leaves, n_stats, most_children
    cdef bint best_first
    cdef double min_leaf, min_split, significance, total_weight, settled_weight

    cdef readonly Py_ssize_t n_nodes
    cdef Py_ssize_t node_capacity, n_operands, n_queued
    cdef Node* nodes
    cdef double* stats
    cdef double* operands
    cdef FrontierLeaf* frontier

    # Scratch space for one split:
    cdef int32_t* branch
    cdef Entry* scratch
    cdef double* shares
    cdef Bounds* bounds
    cdef Rows* children

    def __init__(self, table, growth, const double[::1] weights, uint64_t seed, bint in_place):
        """Rows of weight 0 are left out. `in_place` reorders the table's entries instead of a copy."""
        positive = np.compress(np.asarray(weights) > 0, weights)
        cdef Py_ssize_t n_rows = len(positive)
        self.min_leaf, self.min_split = growth.minimums(positive.min())
        self.total_weight = positive.sum()
        del positive
        self.set_up(table, growth, weights.shape[0])
        cdef Entry[:, ::1] entries = table.entries
        cdef const double[::1] targets = table.sample.targets
        with nogil:
            self.gather_root(entries, targets, weights, n_rows, in_place and n_rows == weights.shape[0])
            self.add_leaf(0, self.children, 0, seed, Bounds(-INFINITY, INFINITY))

    cdef set_up(self, table, growth, Py_ssize_t n_rows):
        self.table, self.growth = table, growth
        self.splitter = Splitter(table, growth, self.total_weight, self.min_leaf)
        self.values = table.sample.values
        self.best_first = growth.max_leaves is not None
        self.max_depth = 2**31 - 1 if growth.max_depth is None else growth.max_depth
        self.max_leaves = growth.max_leaves or 2**31 - 1
        self.significance = growth.significance or 1
        self.n_stats = table.sample.n_classes or 3
        self.most_children = table.n_categories.max(initial=MOST_RANGES)
        self.branch = <int32_t*>allocated(n_rows * sizeof(int32_t))
        self.scratch = <Entry*>allocated(3 * n_rows * sizeof(Entry))
        self.shares = <double*>allocated(self.most_children * sizeof(double))
        self.bounds = <Bounds*>allocated(self.most_children * sizeof(Bounds))
        self.children = <Rows*>allocated(self.most_children * sizeof(Rows))
        memset(self.children, 0, self.most_children * sizeof(Rows))
        self.operands = <double*>allocated(0)
        self.add_nodes(1)
        self.n_leaves = 1

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_queued):
            release(&self.frontier[i].rows)
        for i in range(self.most_children if self.children != NULL else 0):
            release(self.children + i)
        free(self.nodes)
        free(self.stats)
        free(self.operands)
        free(self.frontier)
        free(self.branch)
        free(self.scratch)
        free(self.shares)
        free(self.bounds)
        free(self.children)

    def advance(self, Py_ssize_t work):
        """Splits leaves until about `work` cells are handled. Says whether any are left to split."""
        cdef FrontierLeaf leaf
        with nogil:
            while self.n_queued and work > 0:
                leaf = self.pop()
                work -= leaf.rows.n * self.values.shape[0] + leaf.test.n_children * self.n_stats
                try:
                    self.split(&leaf)
                finally:
                    release(&leaf.rows)
        return self.n_queued > 0

    def detach_subtree(self):
        """Takes the frontier's largest leaf, if it can be spared: its node, and a new grower rooted there."""
        if self.best_first or self.n_queued < 2:
            return None
        cdef Py_ssize_t largest = self.n_queued - 1, i
        for i in range(self.n_queued // 2, self.n_queued):
            if precedes(self.frontier + largest, self.frontier + i):
                largest = i
        cdef FrontierLeaf leaf = self.frontier[largest]
        cdef Grower other = Grower.__new__(Grower)
        other.min_leaf, other.min_split, other.total_weight = self.min_leaf, self.min_split, self.total_weight
        other.set_up(self.table, self.growth, leaf.rows.n)
        other.keep_operands(&leaf.test, self.operands + leaf.test.first_operand)
        node, leaf.node = leaf.node, 0
        other.push(leaf)
        self.n_queued -= 1
        if largest < self.n_queued:
            self.sift_up(largest, self.frontier[self.n_queued])
        return node, other

    @property
    def progress(self):
        """The share of the whole tree's work that this grower has done."""
        return max(self.settled_weight / self.total_weight, <double>self.n_leaves / self.max_leaves)

    def arrays(self):
        """The nodes in order of creation, the operands and the stats."""
        return (
            np.frombuffer((<char*>self.nodes)[:self.n_nodes * sizeof(Node)], NODE),
            np.frombuffer((<char*>self.operands)[:self.n_operands * sizeof(double)]),
            np.frombuffer((<char*>self.stats)[:self.n_nodes * self.n_stats * sizeof(double)]).reshape(
                self.n_nodes, self.n_stats
            ),
        )

    cdef int gather_root(
        self, Entry[:, ::1] entries, const double[::1] targets, const double[::1] weights, Py_ssize_t n_rows,
        bint in_place,
    ) except -1 nogil:
        cdef Rows* root = self.children
        cdef int32_t* slot = self.branch
        cdef Py_ssize_t n = 0, row, column
        cdef const Entry* source
        cdef Entry* target
        cdef Entry* end
        cdef int32_t own
        reserve(root, n_rows, 0 if in_place else entries.shape[0])
        for row in range(weights.shape[0]):
            slot[row] = n if weights[row] > 0 else -1
            if weights[row] > 0:
                root.cases[n] = Case(weights[row], targets[row])
                root.row[n] = row
                n += 1
        if in_place:
            root.entries = &entries[0, 0]
            return 0
        for column in range(entries.shape[0]):
            source, target = &entries[column, 0], root.entries + column * n_rows
            end = target + n_rows
            while target < end:
                own = slot[slot_of(source[0])]
                target[0] = source[0] >> 32 << 32 | <uint32_t>own
                target += own >= 0
                source += 1
        return 0

    cdef int add_nodes(self, Py_ssize_t n) except -1 nogil:
        if self.n_nodes + n > self.node_capacity:
            self.node_capacity = 2 * (self.n_nodes + n)
            self.nodes = <Node*>resized(self.nodes, self.node_capacity * sizeof(Node))
            self.stats = <double*>resized(self.stats, self.node_capacity * self.n_stats * sizeof(double))
            self.frontier = <FrontierLeaf*>resized(self.frontier, self.node_capacity * sizeof(FrontierLeaf))
        memset(self.nodes + self.n_nodes, 0, n * sizeof(Node))
        memset(self.stats + self.n_nodes * self.n_stats, 0, n * self.n_stats * sizeof(double))
        self.n_nodes += n
        return 0

    cdef int add_leaf(
        self, int32_t node, Rows* rows, int32_t depth, uint64_t random, Bounds bounds
    ) except -1 nogil:
        """Records a new leaf and, if it can be split, adds it to the frontier. Takes over `rows`."""
        cdef FrontierLeaf leaf
        cdef Py_ssize_t most_branches = self.max_leaves - self.n_leaves + 1
        cdef bint mixed = self.splitter.enter(rows, self.stats + node * self.n_stats, bounds.low, bounds.high)
        leaf.weight = self.splitter.search.weight
        if not (
            mixed
            and depth < self.max_depth
            and most_branches >= 2
            and leaf.weight >= least(self.min_split)
            and self.splitter.choose(rows, most_branches, &random, &leaf.test)
        ):
            self.settled_weight += leaf.weight
            release(rows)
            return 0
        self.keep_operands(&leaf.test, self.splitter.operands)
        leaf.priority = self.splitter.gain * leaf.weight if self.best_first else -rows.n
        leaf.node = node
        leaf.depth = depth
        leaf.bounds = bounds
        leaf.random = random
        leaf.rows = rows[0]
        rows.block = NULL
        self.push(leaf)
        return 0

    cdef int keep_operands(self, Node* test, const double* operands) except -1 nogil:
        if test.n_operands:
            test.first_operand = self.n_operands
            self.n_operands += test.n_operands
            self.operands = <double*>resized(self.operands, self.n_operands * sizeof(double))
            memcpy(self.operands + test.first_operand, operands, test.n_operands * sizeof(double))
        return 0

    cdef int split(self, FrontierLeaf* leaf) except -1 nogil:
        cdef Py_ssize_t n_children = leaf.test.n_children, n_columns = self.values.shape[0], child
        if self.n_leaves + n_children - 1 > self.max_leaves:
            # Other leaves have used up the room for this test; one with fewer branches may still fit.
            return self.add_leaf(leaf.node, &leaf.rows, leaf.depth, leaf.random, leaf.bounds)
        cdef bint shared = self.route(leaf)
        if self.significance < 1 and self.p_value(leaf) > self.significance:
            self.settled_weight += leaf.weight
            return 0
        if shared or n_children > 2:
            distribute(&leaf.rows, n_columns, self.branch, self.shares, n_children, self.children)
        else:
            partition(&leaf.rows, n_columns, self.branch, self.scratch, self.children)
        release(&leaf.rows)
        if not self.bound_children(leaf):
            for child in range(n_children):
                release(self.children + child)
            self.settled_weight += leaf.weight
            return 0
        leaf.test.first_child = self.n_nodes
        self.add_nodes(n_children)
        self.nodes[leaf.node] = leaf.test
        self.n_leaves += n_children - 1
        for child in range(n_children):
            if self.children[child].block != NULL:
                self.add_leaf(
                    leaf.test.first_child + child,
                    self.children + child,
                    leaf.depth + 1,
                    next_bits(&leaf.random),
                    self.bounds[child],
                )
        return 0

    cdef bint bound_children(self, const FrontierLeaf* leaf) noexcept nogil:
        """Fills `bounds`. False if a child's mean is out of its parent's, which the search can miss."""
        cdef Py_ssize_t child
        for child in range(leaf.test.n_children):
            self.bounds[child] = leaf.bounds
            if self.splitter.search.bounded and self.children[child].block != NULL:
                if not leaf.bounds.low <= mean_of(self.children + child) <= leaf.bounds.high:
                    return False
        cdef int direction = self.splitter.directions[leaf.test.feature]
        if direction == 0 or leaf.test.test == PRESENCE:
            return True
        cdef Py_ssize_t lower = direction < 0, upper = direction > 0
        cdef double below = mean_of(self.children + lower), above = mean_of(self.children + upper)
        # A little room is left between the sides, so that rounding never puts two leaves out of order.
        self.bounds[lower].high = below + (above - below) * 0.499999
        self.bounds[upper].low = below + (above - below) * 0.500001
        return above - below > 1e-14 * max(abs(above), abs(below))

    cdef bint route(self, FrontierLeaf* leaf) noexcept nogil:
        """Fills `branch` and `shares`. Says whether some row goes down every branch."""
        cdef Node test = leaf.test
        cdef bint drawn = self.splitter.missing == PROBABILISTIC and test.test != PRESENCE, shared = False
        cdef Py_ssize_t i, child
        cdef double known = 0
        cdef const Entry* ordered = leaf.rows.entries + test.feature * leaf.rows.stride
        if drawn:
            test.missing_branch = EVERY_BRANCH
        if test.test == THRESHOLD:
            self.route_in_order(&test, &leaf.rows, ordered)
        elif test.test == SUBSET or test.test == MULTIWAY:
            self.route_by_category(&test, &leaf.rows, ordered)
        else:
            for i in range(leaf.rows.n):
                self.branch[i] = self.branch_at(&test, &leaf.rows, i)
        for i in range(leaf.rows.n if test.missing_branch == EVERY_BRANCH else 0):
            shared |= self.branch[i] == EVERY_BRANCH
        if not shared:
            return False
        memset(self.shares, 0, test.n_children * sizeof(double))
        for i in range(leaf.rows.n):
            if self.branch[i] != EVERY_BRANCH:
                self.shares[self.branch[i]] += leaf.rows.cases[i].weight
                known += leaf.rows.cases[i].weight
        for child in range(test.n_children):
            self.shares[child] /= known
        for i in range(leaf.rows.n if drawn else 0):
            if self.branch[i] == EVERY_BRANCH:
                self.branch[i] = self.draw_branch(leaf)
        return not drawn

    cdef inline int32_t branch_at(self, const Node* test, const Rows* rows, Py_ssize_t slot) noexcept nogil:
        return branch_of(test, self.operands, &self.values[0, rows.row[slot]], self.values.shape[1])

    cdef void route_in_order(self, const Node* test, const Rows* rows, const Entry* ordered) noexcept nogil:
        """Bisects the tested column's list, and so reads few of its cells, which lie far apart."""
        cdef Py_ssize_t low = 0, n_known = rows.n, high, i
        while n_known and is_missing(ordered[n_known - 1]):
            n_known -= 1
            self.branch[slot_of(ordered[n_known])] = test.missing_branch
        high = n_known
        while low < high:
            i = (low + high) >> 1
            if self.branch_at(test, rows, slot_of(ordered[i])):
                high = i
            else:
                low = i + 1
        for i in range(n_known):
            self.branch[slot_of(ordered[i])] = i >= low

    cdef void route_by_category(
        self, const Node* test, const Rows* rows, const Entry* ordered
    ) noexcept nogil:
        """Tests one row of each category."""
        cdef int32_t branch = 0
        cdef Py_ssize_t i
        for i in range(rows.n):
            if i == 0 or rank_of(ordered[i]) != rank_of(ordered[i - 1]):
                branch = self.branch_at(test, rows, slot_of(ordered[i]))
            self.branch[slot_of(ordered[i])] = branch

    cdef double p_value(self, const FrontierLeaf* leaf) except -1 nogil:
        """Of a chi-square test of class against branch, among the rows that take a single branch."""
        cdef Py_ssize_t n_cells = leaf.test.n_children * self.n_stats, i
        cdef double* table = <double*>allocated((n_cells + self.n_stats) * sizeof(double))
        cdef const Case* cases = leaf.rows.cases
        cdef double statistic, p_value
        memset(table, 0, n_cells * sizeof(double))
        for i in range(leaf.rows.n):
            if self.branch[i] != EVERY_BRANCH:
                table[self.branch[i] * self.n_stats + <Py_ssize_t>cases[i].target] += cases[i].weight
        p_value = independence_p_value(table, leaf.test.n_children, self.n_stats, table + n_cells, &statistic)
        free(table)
        return p_value

    cdef int32_t draw_branch(self, FrontierLeaf* leaf) noexcept nogil:
        cdef double left = next_fraction(&leaf.random)
        cdef int32_t child
        for child in range(leaf.test.n_children):
            left -= self.shares[child]
            if left < 0:
                return child
        return leaf.test.missing_branch  # the shares summed to just under 1

    cdef void push(self, FrontierLeaf leaf) noexcept nogil:
        self.n_queued += 1
        self.sift_up(self.n_queued - 1, leaf)

    cdef void sift_up(self, Py_ssize_t at, FrontierLeaf leaf) noexcept nogil:
        while at and precedes(&leaf, self.frontier + (at - 1) // 2):
            self.frontier[at] = self.frontier[(at - 1) // 2]
            at = (at - 1) // 2
        self.frontier[at] = leaf

    cdef FrontierLeaf pop(self) noexcept nogil:
        cdef FrontierLeaf first = self.frontier[0]
        cdef Py_ssize_t at = 0, child = 1
        self.n_queued -= 1
        while child < self.n_queued:
            child += child + 1 < self.n_queued and precedes(self.frontier + child + 1, self.frontier + child)
            if not precedes(self.frontier + child, self.frontier + self.n_queued):
                break
            self.frontier[at] = self.frontier[child]
            at = child
            child = 2 * at + 1
        self.frontier[at] = self.frontier[self.n_queued]
        return first
