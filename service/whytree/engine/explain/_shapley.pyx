"""Exact path-dependent Shapley values, in one walk over each tree.

Of the rows at a leaf, the tests on feature j let through the share `known[j]` where the row's value is given,
and `unknown[j]`, by training weight, where it is not. With f_j(t) = t known[j] + (1 - t) unknown[j], a leaf
of value v gives feature i

    v * integral from 0 to 1 of (known[i] - unknown[i]) / f_i(t) * (the product of all f_j(t)) dt,

because Shapley's weights are Beta integrals. That is a polynomial of degree below the number of features on
the path, so Gauss-Legendre points integrate it exactly, without the cancellation that unwinding a long path
suffers. The walk carries the product down and the leaves' sum up. Each branch credits its feature with the
*change* in the quotient, so that only the last test of a feature on a path counts in the end.
"""

cimport cython
from libc.stdint cimport int32_t

from whytree.engine.explain._addends cimport Addend, Addends
from whytree.engine.model._nodes cimport EVERY_BRANCH, LEAF, Node, branch_of

import numpy as np


# The node at one depth of the walk, and its feature's shares before its test.
cdef struct Frame:
    double known
    double unknown
    int32_t node
    int32_t taken
    int32_t next_branch


_FRAME = np.dtype(
    [(name, np.float64) for name in ("known", "unknown")]
    + [(name, np.int32) for name in ("node", "taken", "next_branch")],
    align=True,
)


@cython.final
cdef class _Walk:
    cdef const double[::1] points, weights
    cdef double[::1] known, unknown
    cdef double[:, ::1] products, sums, changes  # [depth, point]
    cdef Frame[::1] frames

    def __init__(self, n_features, depth, points, weights):
        self.points, self.weights = points, weights
        self.known, self.unknown = np.ones((2, n_features))
        self.products, self.sums, self.changes = np.ones((3, depth + 1, len(points)))
        self.frames = np.empty(depth + 1, _FRAME)

    cdef void add(
        self, const Addend* addend, Py_ssize_t width, Py_ssize_t column, const double* row, Py_ssize_t stride,
        double* credits,
    ) noexcept nogil:
        cdef const double* effect = addend.expected + column - addend.first_column
        cdef Py_ssize_t depth = 0, n_points = self.points.shape[0], q
        cdef Frame* frame
        cdef const Node* node
        cdef int32_t branch, child
        cdef double known, unknown
        if addend.nodes[0].test == LEAF:
            return
        self.enter(addend, 0, 0, row, stride)
        while depth >= 0:
            frame = &self.frames[depth]
            node = addend.nodes + frame.node
            if frame.next_branch == node.n_children:
                self.known[node.feature], self.unknown[node.feature] = frame.known, frame.unknown
                depth -= 1
                if depth >= 0:
                    credits[addend.nodes[node.parent].feature] += self.come_up(depth)
                continue
            branch = frame.next_branch
            frame.next_branch += 1
            child = node.first_child + branch
            unknown = frame.unknown * addend.share[child]
            if frame.taken == EVERY_BRANCH:
                known = frame.known * addend.share[child]
            else:
                known = frame.known if frame.taken == branch else 0.0
            if known == 0 and unknown == 0:
                continue
            self.go_down(depth, known, unknown)
            if addend.nodes[child].test == LEAF:
                for q in range(n_points):
                    self.sums[depth + 1, q] = effect[child * width] * self.products[depth + 1, q]
                credits[node.feature] += self.come_up(depth)
            else:
                self.known[node.feature], self.unknown[node.feature] = known, unknown
                depth += 1
                self.enter(addend, depth, child, row, stride)

    cdef inline void enter(
        self, const Addend* addend, Py_ssize_t depth, int32_t at, const double* row, Py_ssize_t stride
    ) noexcept nogil:
        cdef const Node* node = addend.nodes + at
        cdef Py_ssize_t q
        cdef int32_t taken = branch_of(node, addend.operands, row, stride)
        self.frames[depth] = Frame(self.known[node.feature], self.unknown[node.feature], at, taken, 0)
        for q in range(self.points.shape[0]):
            self.sums[depth, q] = 0

    cdef inline void go_down(self, Py_ssize_t depth, double known, double unknown) noexcept nogil:
        cdef double was_unknown = self.frames[depth].unknown, was_gap = self.frames[depth].known - was_unknown
        cdef double gap = known - unknown, before, after
        cdef Py_ssize_t q
        for q in range(self.points.shape[0]):
            before = 1 / (was_unknown + self.points[q] * was_gap)
            after = unknown + self.points[q] * gap
            self.products[depth + 1, q] = self.products[depth, q] * after * before
            self.changes[depth, q] = gap / after - was_gap * before

    cdef inline double come_up(self, Py_ssize_t depth) noexcept nogil:
        """Returns what the branch just left earns."""
        cdef double credit = 0
        cdef Py_ssize_t q
        for q in range(self.points.shape[0]):
            credit += self.weights[q] * self.changes[depth, q] * self.sums[depth + 1, q]
            self.sums[depth, q] += self.sums[depth + 1, q]
        return credit


def shapley_values(
    Addends addends, const double[:, ::1] values, const Py_ssize_t[::1] columns, Py_ssize_t depth,
    points, weights
):
    """[row, feature], for the score in each row's column. `depth` is that of the deepest addend."""
    cdef Py_ssize_t n_rows = values.shape[1], row, t
    cdef _Walk walk = _Walk(values.shape[0], depth, points, weights)
    credits_array = np.zeros((n_rows, values.shape[0]))
    cdef double[:, ::1] credits = credits_array
    with nogil:
        for t in range(addends.n_addends):
            for row in range(n_rows):
                if addends.adds_to(t, columns[row]):
                    walk.add(
                        addends.addends + t, addends.width, columns[row], &values[0, row], n_rows,
                        &credits[row, 0],
                    )
    return credits_array
