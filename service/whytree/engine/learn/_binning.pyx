"""Finds the bins of a column of numbers."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint8_t


def find_bins(const double[::1] cells, const double[::1] edges, uint8_t[::1] bins):
    """Fills `bins` with 0 for a missing cell, or else 1 more than the number of `edges` below it."""
    cdef double padded[256]
    cdef Py_ssize_t row, at, step
    cdef double cell
    with nogil:
        for at in range(256):
            padded[at] = edges[at] if at < edges.shape[0] else INFINITY
        for row in range(cells.shape[0]):
            cell, at = cells[row], 0
            for step in range(7, -1, -1):  # a binary search with no branch to mispredict
                at += <Py_ssize_t>(padded[at + (1 << step) - 1] < cell) << step
            bins[row] = 0 if isnan(cell) else at + 1
