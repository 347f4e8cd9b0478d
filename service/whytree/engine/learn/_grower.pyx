"""Grows one tree, without the GIL.

A *bud* is a leaf whose best test is known but not yet applied. Buds wait in a heap. Under `max_leaves` the
one that gains most opens first; otherwise the smallest does, which frees memory soonest and changes nothing.
For the same reason a grower can then *shed* a bud to a new grower, for another thread to carry on.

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
from whytree.engine.learn._rows cimport Case, Entry, Rows, deal, halve, is_missing, release, reserve, slot_of
from whytree.engine.learn._splitter cimport Splitter
from whytree.engine.measure.chi_square cimport independence_p_value
from whytree.engine.model._buffers cimport allocated, resized
from whytree.engine.model._nodes cimport EVERY_BRANCH, PRESENCE, THRESHOLD, Node, branch_of

import numpy as np

from whytree.engine.model.tree import NODE


cdef struct Bounds:
    double low
    double high

cdef struct Bud:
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


cdef inline bint precedes(const Bud* a, const Bud* b) noexcept nogil:
    return a.priority > b.priority or (a.priority == b.priority and a.node < b.node)


cdef class Grower:
    cdef object table, growth
    cdef Splitter splitter
    cdef const double[:, ::1] values
    cdef Py_ssize_t max_depth, max_leaves, n_leaves, n_stats, most_children
    cdef bint best_first
    cdef double min_leaf, min_split, significance, total_weight, settled_weight

    cdef readonly Py_ssize_t n_nodes
    cdef Py_ssize_t node_capacity, n_operands, n_buds
    cdef Node* nodes
    cdef double* stats
    cdef double* operands
    cdef Bud* buds

    # Scratch space for one split:
    cdef int32_t* branch
    cdef Entry* scratch
    cdef double* shares
    cdef Bounds* bounds
    cdef Rows* children

    def __init__(self, table, growth, const double[::1] weights, uint64_t seed, bint in_place):
        """Rows of weight 0 are left out. `in_place` saves a copy of the table's entries, and spoils them."""
        positive = np.asarray(weights)[np.asarray(weights) > 0]
        cdef Py_ssize_t n_rows = len(positive)
        self.min_leaf, self.min_split = growth.minimums(positive.min())
        self.total_weight = positive.sum()
        del positive
        self.equip(table, growth, weights.shape[0])
        cdef Entry[:, ::1] entries = table.entries
        cdef const double[::1] targets = table.sample.targets
        with nogil:
            self.gather_root(entries, targets, weights, n_rows, in_place and n_rows == weights.shape[0])
            self.sprout(0, self.children, 0, seed, Bounds(-INFINITY, INFINITY))

    cdef equip(self, table, growth, Py_ssize_t n_rows):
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
        for i in range(self.n_buds):
            release(&self.buds[i].rows)
        for i in range(self.most_children if self.children != NULL else 0):
            release(self.children + i)
        free(self.nodes)
        free(self.stats)
        free(self.operands)
        free(self.buds)
        free(self.branch)
        free(self.scratch)
        free(self.shares)
        free(self.bounds)
        free(self.children)

    def advance(self, Py_ssize_t work):
        """Opens buds until about `work` cells are handled. Says whether any are left."""
        cdef Bud bud
        with nogil:
            while self.n_buds and work > 0:
                bud = self.pop()
                work -= bud.rows.n * self.values.shape[0] + bud.test.n_children * self.n_stats
                try:
                    self.open(&bud)
                finally:
                    release(&bud.rows)
        return self.n_buds > 0

    def shed(self):
        """The node of the largest bud, and a grower that has it as its root. None if no bud can be spared."""
        if self.best_first or self.n_buds < 2:
            return None
        cdef Py_ssize_t largest = self.n_buds - 1, i
        for i in range(self.n_buds // 2, self.n_buds):
            if precedes(self.buds + largest, self.buds + i):
                largest = i
        cdef Bud bud = self.buds[largest]
        cdef Grower heir = Grower.__new__(Grower)
        heir.min_leaf, heir.min_split, heir.total_weight = self.min_leaf, self.min_split, self.total_weight
        heir.equip(self.table, self.growth, bud.rows.n)
        heir.keep_operands(&bud.test, self.operands + bud.test.first_operand)
        node, bud.node = bud.node, 0
        heir.push(bud)
        self.n_buds -= 1
        if largest < self.n_buds:
            self.sift_up(largest, self.buds[self.n_buds])
        return node, heir

    @property
    def progress(self):
        """Its share of the whole tree's work that is done."""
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
        cdef Py_ssize_t n = 0, row, column, i
        cdef Entry entry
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
            n = i = 0
            while n < n_rows:
                entry = entries[column, i]
                root.entries[column * n_rows + n] = entry >> 32 << 32 | <uint32_t>slot[slot_of(entry)]
                n += slot[slot_of(entry)] >= 0
                i += 1
        return 0

    cdef int add_nodes(self, Py_ssize_t n) except -1 nogil:
        if self.n_nodes + n > self.node_capacity:
            self.node_capacity = 2 * (self.n_nodes + n)
            self.nodes = <Node*>resized(self.nodes, self.node_capacity * sizeof(Node))
            self.stats = <double*>resized(self.stats, self.node_capacity * self.n_stats * sizeof(double))
            self.buds = <Bud*>resized(self.buds, self.node_capacity * sizeof(Bud))
        memset(self.nodes + self.n_nodes, 0, n * sizeof(Node))
        memset(self.stats + self.n_nodes * self.n_stats, 0, n * self.n_stats * sizeof(double))
        self.n_nodes += n
        return 0

    cdef int sprout(
        self, int32_t node, Rows* rows, int32_t depth, uint64_t random, Bounds bounds
    ) except -1 nogil:
        """Records a new leaf and, if it can be split, queues it as a bud. Takes over `rows`."""
        cdef Bud bud
        cdef Py_ssize_t most_branches = self.max_leaves - self.n_leaves + 1
        cdef bint mixed = self.splitter.enter(rows, self.stats + node * self.n_stats, bounds.low, bounds.high)
        bud.weight = self.splitter.search.weight
        if not (
            mixed
            and depth < self.max_depth
            and most_branches >= 2
            and bud.weight >= least(self.min_split)
            and self.splitter.choose(rows, most_branches, &random, &bud.test)
        ):
            self.settled_weight += bud.weight
            release(rows)
            return 0
        self.keep_operands(&bud.test, self.splitter.operands)
        bud.priority = self.splitter.gain * bud.weight if self.best_first else -rows.n
        bud.node = node
        bud.depth = depth
        bud.bounds = bounds
        bud.random = random
        bud.rows = rows[0]
        rows.block = NULL
        self.push(bud)
        return 0

    cdef int keep_operands(self, Node* test, const double* operands) except -1 nogil:
        if test.n_operands:
            test.first_operand = self.n_operands
            self.n_operands += test.n_operands
            self.operands = <double*>resized(self.operands, self.n_operands * sizeof(double))
            memcpy(self.operands + test.first_operand, operands, test.n_operands * sizeof(double))
        return 0

    cdef int open(self, Bud* bud) except -1 nogil:
        cdef Py_ssize_t n_children = bud.test.n_children, n_columns = self.values.shape[0], child
        if self.n_leaves + n_children - 1 > self.max_leaves:
            # Other buds have used up the room for this test; one with fewer branches may still fit.
            return self.sprout(bud.node, &bud.rows, bud.depth, bud.random, bud.bounds)
        cdef bint shared = self.route(bud)
        if self.significance < 1 and self.p_value(bud) > self.significance:
            self.settled_weight += bud.weight
            return 0
        if shared or n_children > 2:
            deal(&bud.rows, n_columns, self.branch, self.shares, n_children, self.children)
        else:
            halve(&bud.rows, n_columns, self.branch, self.scratch, self.children)
        release(&bud.rows)
        if not self.bound_children(bud):
            for child in range(n_children):
                release(self.children + child)
            self.settled_weight += bud.weight
            return 0
        bud.test.first_child = self.n_nodes
        self.add_nodes(n_children)
        self.nodes[bud.node] = bud.test
        self.n_leaves += n_children - 1
        for child in range(n_children):
            if self.children[child].block != NULL:
                self.sprout(
                    bud.test.first_child + child,
                    self.children + child,
                    bud.depth + 1,
                    next_bits(&bud.random),
                    self.bounds[child],
                )
        return 0

    cdef bint bound_children(self, const Bud* bud) noexcept nogil:
        """Fills `bounds`, or says that the children break the bud's. The search cannot always foresee that."""
        cdef Py_ssize_t child
        for child in range(bud.test.n_children):
            self.bounds[child] = bud.bounds
            if self.splitter.search.bounded and self.children[child].block != NULL:
                if not bud.bounds.low <= mean_of(self.children + child) <= bud.bounds.high:
                    return False
        cdef int direction = self.splitter.directions[bud.test.feature]
        if direction == 0 or bud.test.test == PRESENCE:
            return True
        cdef Py_ssize_t lower = direction < 0, upper = direction > 0
        cdef double below = mean_of(self.children + lower), above = mean_of(self.children + upper)
        # A little room is left between the sides, so that rounding never puts two leaves out of order.
        self.bounds[lower].high = below + (above - below) * 0.499999
        self.bounds[upper].low = below + (above - below) * 0.500001
        return above - below > 1e-14 * max(abs(above), abs(below))

    cdef bint route(self, Bud* bud) noexcept nogil:
        """Fills `branch` and `shares`. Says whether some row goes down every branch."""
        cdef Node test = bud.test
        cdef bint drawn = self.splitter.missing == PROBABILISTIC and test.test != PRESENCE, shared = False
        cdef Py_ssize_t i, child
        cdef double known = 0
        cdef const Entry* ordered = bud.rows.entries + test.feature * bud.rows.stride
        if test.test == THRESHOLD and not is_missing(ordered[bud.rows.n - 1]):
            self.route_in_order(bud, ordered)
            return False
        if drawn:
            test.missing_branch = EVERY_BRANCH
        for i in range(bud.rows.n):
            self.branch[i] = branch_of(
                &test, self.operands, &self.values[0, bud.rows.row[i]], self.values.shape[1]
            )
            shared |= self.branch[i] == EVERY_BRANCH
        if not shared:
            return False
        memset(self.shares, 0, test.n_children * sizeof(double))
        for i in range(bud.rows.n):
            if self.branch[i] != EVERY_BRANCH:
                self.shares[self.branch[i]] += bud.rows.cases[i].weight
                known += bud.rows.cases[i].weight
        for child in range(test.n_children):
            self.shares[child] /= known
        for i in range(bud.rows.n if drawn else 0):
            if self.branch[i] == EVERY_BRANCH:
                self.branch[i] = self.draw_branch(bud)
        return not drawn

    cdef void route_in_order(self, const Bud* bud, const Entry* ordered) noexcept nogil:
        """Bisects the tested column's list, and so reads few of its cells, which lie far apart."""
        cdef Py_ssize_t low = 0, high = bud.rows.n, i
        cdef const double* row
        while low < high:
            i = (low + high) >> 1
            row = &self.values[0, bud.rows.row[slot_of(ordered[i])]]
            if branch_of(&bud.test, self.operands, row, self.values.shape[1]):
                high = i
            else:
                low = i + 1
        for i in range(bud.rows.n):
            self.branch[slot_of(ordered[i])] = i >= low

    cdef double p_value(self, const Bud* bud) except -1 nogil:
        """Of the class being independent of the branch, among the rows that take a single one."""
        cdef Py_ssize_t n_cells = bud.test.n_children * self.n_stats, i
        cdef double* table = <double*>allocated((n_cells + self.n_stats) * sizeof(double))
        cdef const Case* cases = bud.rows.cases
        cdef double statistic, p_value
        memset(table, 0, n_cells * sizeof(double))
        for i in range(bud.rows.n):
            if self.branch[i] != EVERY_BRANCH:
                table[self.branch[i] * self.n_stats + <Py_ssize_t>cases[i].target] += cases[i].weight
        p_value = independence_p_value(table, bud.test.n_children, self.n_stats, table + n_cells, &statistic)
        free(table)
        return p_value

    cdef int32_t draw_branch(self, Bud* bud) noexcept nogil:
        cdef double left = next_fraction(&bud.random)
        cdef int32_t child
        for child in range(bud.test.n_children):
            left -= self.shares[child]
            if left < 0:
                return child
        return bud.test.missing_branch  # the shares summed to a hair under 1

    cdef void push(self, Bud bud) noexcept nogil:
        self.n_buds += 1
        self.sift_up(self.n_buds - 1, bud)

    cdef void sift_up(self, Py_ssize_t at, Bud bud) noexcept nogil:
        while at and precedes(&bud, self.buds + (at - 1) // 2):
            self.buds[at] = self.buds[(at - 1) // 2]
            at = (at - 1) // 2
        self.buds[at] = bud

    cdef Bud pop(self) noexcept nogil:
        cdef Bud first = self.buds[0]
        cdef Py_ssize_t at = 0, child = 1
        self.n_buds -= 1
        while child < self.n_buds:
            child += child + 1 < self.n_buds and precedes(self.buds + child + 1, self.buds + child)
            if not precedes(self.buds + child, self.buds + self.n_buds):
                break
            self.buds[at] = self.buds[child]
            at = child
            child = 2 * at + 1
        self.buds[at] = self.buds[self.n_buds]
        return first
