"""Sends rows from the root to their leaves."""

from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport EVERY_BRANCH, LEAF, PAIRS_WORTH_THE_GIL, Node, branch_of

import numpy as np


cdef struct Visit:
    int32_t node
    double share


cdef struct Traveller:
    int32_t row
    int32_t place  # in the answer


cdef struct Span:
    # The rows from `start` to `stop` stand at `node`, and take one of `n_branches` from `first_branch` on.
    int32_t node
    int32_t first_branch
    int32_t n_branches
    int32_t start
    int32_t stop


cdef enum:
    FEW_ROWS = 2
    BATCH = 64


cdef (int32_t, int32_t) divide(
    Node node, const double* operands, const double* values, Py_ssize_t stride, int32_t middle,
    Traveller* rows, int32_t n, Traveller* spare,
) noexcept nogil:
    """Puts the rows of the branches below `middle` first, and the others next, and counts both.

    Rows that a missing value splits are dropped.
    """
    cdef int32_t n_first = 0, n_second = 0, start = 0, size, i
    cdef Traveller batch[BATCH]
    cdef int32_t branches[BATCH]
    # A batch is tested before any of it is moved, so that no read waits to learn where a write goes.
    while start < n:
        size = min(n - start, <int32_t>BATCH)
        for i in range(size):
            batch[i] = rows[start + i]
            branches[i] = branch_of(&node, operands, values + batch[i].row, stride)
        for i in range(size):
            rows[n_first] = spare[n_second] = batch[i]
            n_first += <uint32_t>branches[i] < <uint32_t>middle
            n_second += branches[i] >= middle
        start += size
    memcpy(rows + n_first, spare, n_second * sizeof(Traveller))
    return n_first, n_second


cdef class Router:
    """Holds one tree's arrays, which it trusts. Safe to share between threads."""

    cdef const Node[::1] nodes
    cdef const double[::1] operands
    cdef const double[::1] weight
    cdef const double[:, ::1] output

    def __init__(self, nodes, operands, weight, output):
        self.nodes = nodes
        self.operands = operands
        self.weight = weight
        self.output = output

    cdef inline int32_t descend(self, int32_t at, const double* row, Py_ssize_t stride) noexcept nogil:
        """The leaf below `at`, or the first node where a missing value splits the row."""
        cdef const Node* nodes = &self.nodes[0]
        cdef int32_t branch
        while nodes[at].test != LEAF:
            branch = branch_of(nodes + at, &self.operands[0], row, stride)
            if branch == EVERY_BRANCH:
                break
            at = nodes[at].first_child + branch
        return at

    cdef int descend_all(
        self, const double[:, ::1] values, const Py_ssize_t* chosen, int32_t[::1] ends
    ) except -1 nogil:
        """The leaves of the `chosen` rows, or if NULL of all. A row that is split gets an inner node.

        The rows at a node are tested together, which reads one column in order and mispredicts no branch.
        """
        cdef Py_ssize_t n = ends.shape[0], stride = values.shape[1], n_spans = n > 0, i
        cdef Traveller* rows = <Traveller*>allocated((n + 1) * (2 * sizeof(Traveller) + sizeof(Span)))
        cdef Traveller* spare = rows + n
        cdef Span* spans = <Span*>(spare + n)
        cdef Span span
        cdef int32_t half, n_first, n_second
        for i in range(n):
            rows[i], ends[i] = Traveller(chosen[i] if chosen != NULL else i, i), 0
        spans[0] = Span(0, 0, self.nodes[0].n_children, 0, n)
        while n_spans:
            n_spans -= 1
            span = spans[n_spans]
            if span.n_branches == 1:
                span.node = self.nodes[span.node].first_child + span.first_branch
                span.first_branch, span.n_branches = 0, self.nodes[span.node].n_children
            if span.n_branches < 2 or span.stop - span.start <= FEW_ROWS:
                for i in range(span.start, span.stop):
                    ends[rows[i].place] = self.descend(span.node, &values[0, rows[i].row], stride)
                continue
            half = span.n_branches // 2
            n_first, n_second = divide(
                self.nodes[span.node], &self.operands[0], &values[0, 0], stride, span.first_branch + half,
                rows + span.start, span.stop - span.start, spare,
            )
            spans[n_spans] = Span(span.node, span.first_branch, half, span.start, span.start + n_first)
            n_spans += n_first > 0
            span.first_branch += half
            span.n_branches -= half
            span.start += n_first
            span.stop = span.start + n_second
            spans[n_spans] = span
            n_spans += n_second > 0
        free(rows)
        return 0

    cdef Py_ssize_t spread(self, const double* row, Py_ssize_t stride, Visit* visits) noexcept nogil:
        """Writes the leaves reached, in rule order, to the front of `visits` and counts them.

        `visits` has room for every node; its far end serves as the stack.
        """
        cdef Py_ssize_t n_reached = 0, top = self.nodes.shape[0] - 1
        cdef int32_t at, child, first, last
        cdef double share, total
        visits[top] = Visit(0, 1.0)
        while top < self.nodes.shape[0]:
            at = self.descend(visits[top].node, row, stride)
            share = visits[top].share
            top += 1
            if self.nodes[at].test == LEAF:
                visits[n_reached] = Visit(at, share)
                n_reached += 1
                continue
            first = self.nodes[at].first_child
            last = first + self.nodes[at].n_children - 1
            total = 0
            for child in range(first, last + 1):
                total += self.weight[child]
            for child in range(last, first - 1, -1):
                if self.weight[child] > 0:
                    top -= 1
                    visits[top] = Visit(child, share * self.weight[child] / total)
        return n_reached

    def predict(self, const double[:, ::1] values):
        """Each row's output, and its leaf: -1 where the output is a blend of several."""
        cdef Py_ssize_t n_rows = values.shape[1], width = self.output.shape[1], row, j, i
        outputs_array = np.zeros((n_rows, width))
        leaves_array = np.empty(n_rows, dtype=np.int32)
        cdef double[:, ::1] outputs = outputs_array
        cdef int32_t[::1] leaves = leaves_array
        cdef Visit* visits = NULL
        cdef int32_t leaf
        if n_rows < PAIRS_WORTH_THE_GIL:
            self.descend_all(values, NULL, leaves)
        else:
            with nogil:
                self.descend_all(values, NULL, leaves)
        for row in range(n_rows):
            leaf = leaves[row]
            if self.nodes[leaf].test == LEAF:
                for j in range(width):
                    outputs[row, j] = self.output[leaf, j]
                continue
            leaves[row] = -1
            if visits == NULL:
                visits = <Visit*>allocated(self.nodes.shape[0] * sizeof(Visit))
            for i in range(self.spread(&values[0, row], n_rows, visits)):
                for j in range(width):
                    outputs[row, j] += visits[i].share * self.output[visits[i].node, j]
        free(visits)
        return outputs_array, leaves_array

    def leaves(self, const double[:, ::1] values, const Py_ssize_t[::1] rows):
        """The leaves of some rows, in a tree that splits none."""
        cdef int32_t[::1] leaves = np.empty(rows.shape[0], dtype=np.int32)
        with nogil:
            self.descend_all(values, &rows[0], leaves)
        return leaves.base

    def branches(self, Py_ssize_t node, const double[:, ::1] values, const Py_ssize_t[::1] rows):
        """The branch that each of some rows takes at one test, or EVERY_BRANCH."""
        cdef int32_t[::1] branches = np.empty(rows.shape[0], dtype=np.int32)
        cdef Py_ssize_t stride = values.shape[1], i
        for i in range(rows.shape[0]):
            branches[i] = branch_of(&self.nodes[node], &self.operands[0], &values[0, rows[i]], stride)
        return branches.base

    def count_reached(self, const double[:, ::1] values, double most):
        """How many leaves each row reaches. It stops after the row that takes their sum past `most`."""
        cdef int32_t[::1] counts = np.empty(values.shape[1], dtype=np.int32)
        cdef Visit* visits = <Visit*>allocated(self.nodes.shape[0] * sizeof(Visit))
        cdef Py_ssize_t row = 0
        with nogil:
            while row < values.shape[1] and most >= 0:
                counts[row] = self.spread(&values[0, row], values.shape[1], visits)
                most -= counts[row]
                row += 1
        free(visits)
        return counts.base[:row]

    def reach(self, const double[:, ::1] values, Py_ssize_t row):
        """The leaves that one row reaches, and its share in each."""
        cdef Visit[::1] visits = np.empty(self.nodes.shape[0], dtype=_VISIT)
        n_reached = self.spread(&values[0, row], values.shape[1], &visits[0])
        reached = visits.base[:n_reached]
        return reached["node"].copy(), reached["share"].copy()


_VISIT = np.dtype([("node", np.int32), ("share", np.float64)], align=True)
