"""Sends rows through many trees, none of which splits a row."""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport LEAF, PAIRS_WORTH_THE_GIL, Node, branch_of

import numpy as np


cdef struct Member:
    const Node* nodes
    const double* operands
    const double* effects
    Py_ssize_t width
    Py_ssize_t first_column


cdef enum:
    N_LANES = 32


cdef struct Lane:
    # One row on its way down one tree.
    const Member* member
    const Node* node
    Py_ssize_t row


cdef struct Walk:
    # Goes through the pairs of tree and row, rows first. `member` and `row` are the next pair.
    const Member* member
    const Member* end
    Py_ssize_t row
    Py_ssize_t start
    Py_ssize_t stop


cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil


cdef inline int descend(Walk* walk, Lane* lanes, const double* values, Py_ssize_t stride) noexcept nogil:
    """Takes the next pairs to their leaves, and returns how many lanes they fill.

    The lanes move in step, so that their waits for memory overlap: a forest is far larger than the cache.
    """
    cdef Lane* moving[N_LANES]
    cdef Lane* lane
    cdef int n_lanes = 0, n_moving, n_left, i
    while n_lanes < N_LANES and walk.member < walk.end and walk.row < walk.stop:
        lanes[n_lanes] = Lane(walk.member, walk.member.nodes, walk.row)
        moving[n_lanes] = lanes + n_lanes
        n_lanes += 1
        walk.row += 1
        if walk.row == walk.stop:
            walk.row = walk.start
            walk.member += 1
    n_moving = n_lanes
    while n_moving:
        n_left = 0
        for i in range(n_moving):
            lane = moving[i]
            if lane.node.test != LEAF:
                lane.node = lane.member.nodes + lane.node.first_child + branch_of(
                    lane.node, lane.member.operands, values + lane.row, stride
                )
                prefetch(lane.node)
                prefetch(&lane.node.missing_branch)
                moving[n_left] = lane
                n_left += 1
        n_moving = n_left
    return n_lanes


cdef void add_all(Walk* walk, const double[:, ::1] values, double[:, ::1] scores) noexcept nogil:
    cdef const double* effect
    cdef Lane[N_LANES] lanes
    cdef Lane lane
    cdef Py_ssize_t n_lanes = N_LANES, j
    while n_lanes == N_LANES:
        n_lanes = descend(walk, lanes, &values[0, 0], values.shape[1])
        for lane in lanes[:n_lanes]:
            effect = lane.member.effects + (lane.node - lane.member.nodes) * lane.member.width
            for j in range(lane.member.width):
                scores[lane.row, lane.member.first_column + j] += effect[j]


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
        cdef Walk walk = Walk(self.members, self.members + self.n_trees, start, start, stop)
        if (stop - start) * self.n_trees < PAIRS_WORTH_THE_GIL:
            add_all(&walk, values, scores)
            return
        with nogil:
            add_all(&walk, values, scores)

    def leaves(self, const double[:, ::1] values):
        cdef Walk walk = Walk(self.members, self.members + self.n_trees, 0, 0, values.shape[1])
        cdef int32_t[:, ::1] leaves = np.empty((self.n_trees, values.shape[1]), dtype=np.int32)
        cdef Lane[N_LANES] lanes
        cdef Lane lane
        cdef Py_ssize_t n_lanes = N_LANES
        while n_lanes == N_LANES:
            n_lanes = descend(&walk, lanes, &values[0, 0], values.shape[1])
            for lane in lanes[:n_lanes]:
                leaves[lane.member - self.members, lane.row] = lane.node - lane.member.nodes
        return leaves.base.T
