"""Finds the bins of a column of numbers."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint8_t

cdef enum:
    AT_ONCE = 8


def find_bins(const double[::1] cells, const double[::1] edges, uint8_t[::1] bins):
    """Fills `bins` with 0 for a missing cell, or else 1 more than the number of `edges` below it."""
    cdef double padded[256]
    cdef double batch[AT_ONCE]
    cdef Py_ssize_t below[AT_ONCE]
    cdef Py_ssize_t n_rows = cells.shape[0], turn, first, at, step
    with nogil:
        for at in range(256):
            padded[at] = edges[at] if at < edges.shape[0] else INFINITY
        # Binary searches with no branch to mispredict, several at once so that their reads overlap.
        for turn in range((n_rows + AT_ONCE - 1) // AT_ONCE):
            first, step = turn * AT_ONCE, 128
            for at in range(AT_ONCE):
                batch[at], below[at] = cells[min(first + at, n_rows - 1)], 0
            while step:
                for at in range(AT_ONCE):
                    below[at] += step if padded[below[at] + step - 1] < batch[at] else 0
                step >>= 1
            for at in range(min(AT_ONCE, n_rows - first)):
                bins[first + at] = below[at] + (not isnan(batch[at]))
