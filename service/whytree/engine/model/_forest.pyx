"""Sends rows through many trees, none of which splits a row."""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport LEAF, Node, branch_of

import numpy as np


cdef struct Member:
    const Node* nodes
    const double* operands
    const double* effects
    Py_ssize_t width
    Py_ssize_t first_column


cdef inline int32_t leaf_of(const Member* member, const double* row, Py_ssize_t stride) noexcept nogil:
    cdef int32_t at = 0
    while member.nodes[at].test != LEAF:
        at = member.nodes[at].first_child + branch_of(member.nodes + at, member.operands, row, stride)
    return at


cdef class Forest:
    """Points into the trees' arrays, which it trusts. Safe to share between threads."""

    cdef Member* members
    cdef Py_ssize_t n_trees
    cdef object arrays

    def __init__(self, trees, effects, first_columns):
        cdef const Node[::1] nodes
        cdef const double[::1] operands
        cdef const double[:, ::1] added
        self.arrays = (trees, effects)
        self.n_trees = len(trees)
        self.members = <Member*>allocated(self.n_trees * sizeof(Member))
        for t, tree in enumerate(trees):
            nodes, operands, added = tree.nodes, tree.operands, effects[t]
            self.members[t] = Member(&nodes[0], &operands[0], &added[0, 0], added.shape[1], first_columns[t])

    def __dealloc__(self):
        free(self.members)

    def add_effects(
        self, const double[:, ::1] values, double[:, ::1] scores, Py_ssize_t start, Py_ssize_t stop
    ):
        """Adds every tree's effect to the scores of the rows from `start` to `stop`."""
        cdef const Member* member
        cdef const double* effect
        cdef Py_ssize_t t, row, j
        with nogil:
            for t in range(self.n_trees):
                member = self.members + t
                for row in range(start, stop):
                    effect = member.effects + leaf_of(member, &values[0, row], values.shape[1]) * member.width
                    for j in range(member.width):
                        scores[row, member.first_column + j] += effect[j]

    def leaves(self, const double[:, ::1] values):
        cdef int32_t[:, ::1] leaves = np.empty((values.shape[1], self.n_trees), dtype=np.int32)
        cdef Py_ssize_t t, row
        with nogil:
            for t in range(self.n_trees):
                for row in range(values.shape[1]):
                    leaves[row, t] = leaf_of(self.members + t, &values[0, row], values.shape[1])
        return leaves.base
