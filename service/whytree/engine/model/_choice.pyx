"""Each row's class, band or rule.

NumPy would let go of the GIL even for one row, which costs a busy web worker two thread switches.
"""

from libc.stdint cimport int32_t

import numpy as np


def first_best(const double[:, :] merits, double tie):
    """For each row, the first column within `tie` of its highest."""
    cdef Py_ssize_t[::1] columns = np.empty(merits.shape[0], dtype=np.intp)
    cdef Py_ssize_t row, column
    cdef double highest
    for row in range(merits.shape[0]):
        highest = merits[row, 0]
        for column in range(1, merits.shape[1]):
            highest = max(highest, merits[row, column])
        column = 0
        while merits[row, column] < highest - tie:
            column += 1
        columns[row] = column
    return columns.base


def add_bands(int32_t[::1] places, int32_t first, const double[:] measures, const double[::1] edges):
    """Moves each row whose place is `first` on by the number of the ascending `edges` that it reaches."""
    cdef Py_ssize_t row, n_reached
    for row in range(places.shape[0]):
        if places[row] == first:
            n_reached = 0
            while n_reached < edges.shape[0] and measures[row] >= edges[n_reached]:
                n_reached += 1
            places[row] += n_reached


def distinct_of(const int32_t[::1] numbers):
    """The different numbers as they first come, and the place of each among those. None is negative."""
    cdef Py_ssize_t highest = 0, row
    for row in range(numbers.shape[0]):
        highest = max(highest, numbers[row])
    cdef Py_ssize_t[::1] places = np.empty(numbers.shape[0], dtype=np.intp)
    cdef int32_t[::1] ranks = np.zeros(highest + 1, dtype=np.int32)  # from 1
    cdef list distinct = []
    for row in range(numbers.shape[0]):
        if not ranks[numbers[row]]:
            distinct.append(numbers[row])
            ranks[numbers[row]] = len(distinct)
        places[row] = ranks[numbers[row]] - 1
    return distinct, places.base
