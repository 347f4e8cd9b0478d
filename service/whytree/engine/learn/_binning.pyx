"""Finds the bins of a column of numbers."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from whytree.engine.model._ranks cimport AT_ONCE, rank_several


def find_bins(const double[::1] cells, const double[::1] edges, uint8_t[::1] bins):
    """Fills `bins` with 0 for a missing cell, or else 1 more than the number of `edges` below it."""
    cdef double padded[256]
    cdef double last_cells[AT_ONCE]
    cdef uint8_t last_bins[AT_ONCE]
    cdef Py_ssize_t n_turns = cells.shape[0] // AT_ONCE, n_left = cells.shape[0] % AT_ONCE, turn, at
    with nogil:
        for at in range(256):
            padded[at] = edges[at] if at < edges.shape[0] else INFINITY
        for turn in range(n_turns):
            rank_several(padded, 128, &cells[turn * AT_ONCE], &bins[turn * AT_ONCE])
        for at in range(AT_ONCE):
            last_cells[at] = cells[n_turns * AT_ONCE + at] if at < n_left else 0
        rank_several(padded, 128, last_cells, last_bins)
        for at in range(n_left):
            bins[n_turns * AT_ONCE + at] = last_bins[at]
