"""Breiman's weakest-link sequence, in one pass from the bottom up.

A *cluster* is a set of tests that fall together. It saves some cost for the leaves that it adds, and falls
when the price of a leaf, alpha, reaches the ratio of the two. A node's own test starts a cluster. A cluster
below cannot outlast it, so one that would is joined to it. The clusters below a node wait in a skew heap,
strongest on top, which makes the sequence O(n log n) where finding one weakest link after another is O(n²).
"""

from libc.stdint cimport int32_t

from whytree.engine.model._nodes cimport Node

import numpy as np


cdef int32_t meld(int32_t a, int32_t b, double[::1] alpha, int32_t[::1] left, int32_t[::1] right) noexcept:
    cdef int32_t top = -1, rest
    cdef int32_t* hook = &top
    while a >= 0 and b >= 0:
        if alpha[a] < alpha[b]:
            a, b = b, a
        hook[0] = a
        rest = right[a]
        right[a] = left[a]
        hook = &left[a]
        a = rest
    hook[0] = max(a, b)
    return top


def link_strengths(const Node[::1] nodes, const double[::1] costs):
    """For each node, the least alpha at which it has no children. `costs` are the nodes' own, as leaves."""
    cdef Py_ssize_t n = nodes.shape[0]
    cdef double[::1] alpha = np.zeros(n), saved = np.zeros(n), added = np.zeros(n)
    cdef int32_t[::1] heap = np.full(n, -1, dtype=np.int32)
    cdef int32_t[::1] left = heap.copy(), right = heap.copy()
    cdef int32_t node, child, top
    for node in range(n - 1, -1, -1):
        if nodes[node].n_children == 0:
            continue
        saved[node], added[node], top = costs[node], nodes[node].n_children - 1, -1
        for child in range(nodes[node].first_child, nodes[node].first_child + nodes[node].n_children):
            saved[node] -= costs[child]
            top = meld(top, heap[child], alpha, left, right)
        while top >= 0 and alpha[top] > saved[node] / added[node]:
            saved[node] += saved[top]
            added[node] += added[top]
            top = meld(left[top], right[top], alpha, left, right)
        alpha[node] = saved[node] / added[node]
        heap[node] = meld(top, node, alpha, left, right)
    for node in range(n):
        alpha[node] = max(alpha[node], 0)
        if node:
            alpha[node] = min(alpha[node], alpha[nodes[node].parent])
    return alpha.base
