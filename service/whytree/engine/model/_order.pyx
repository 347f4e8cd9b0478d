"""Orders in which to visit a tree's nodes. None recurses, so depth is no limit."""

from libc.stdint cimport int32_t

from whytree.engine.model._nodes cimport Node

import numpy as np


def breadth_first(const Node[::1] nodes):
    """The nodes that can be reached from node 0, level by level."""
    cdef int32_t[::1] order = np.zeros(nodes.shape[0], dtype=np.int32)
    cdef Py_ssize_t done = 0, n_found = 1
    cdef int32_t branch
    while done < n_found:
        for branch in range(nodes[order[done]].n_children):
            order[n_found] = nodes[order[done]].first_child + branch
            n_found += 1
        done += 1
    return order.base[:n_found]


def depth_first(const Node[::1] nodes):
    """Each node before its children, first branch first: the order in which a tree is read."""
    cdef int32_t[::1] order = np.empty(nodes.shape[0], dtype=np.int32)
    cdef int32_t[::1] stack = np.zeros(nodes.shape[0], dtype=np.int32)
    cdef Py_ssize_t done = 0, height = 1
    cdef int32_t at, branch
    while height:
        height -= 1
        at = order[done] = stack[height]
        done += 1
        for branch in range(nodes[at].n_children - 1, -1, -1):
            stack[height] = nodes[at].first_child + branch
            height += 1
    return order.base


def depths(const Node[::1] nodes):
    cdef int32_t[::1] depth = np.zeros(nodes.shape[0], dtype=np.int32)
    cdef Py_ssize_t at
    for at in range(1, nodes.shape[0]):
        depth[at] = depth[nodes[at].parent] + 1
    return depth.base


def sum_over_leaves(const Node[::1] nodes, const double[::1] amounts):
    """For each node, the sum of `amounts` over the leaves at or below it."""
    cdef double[::1] sums = np.zeros(nodes.shape[0])
    cdef Py_ssize_t at
    for at in range(nodes.shape[0] - 1, -1, -1):
        if nodes[at].n_children == 0:
            sums[at] = amounts[at]
        if at:
            sums[nodes[at].parent] += sums[at]
    return sums.base
