"""NumPy's argmax lets go of the GIL even for one row, which costs a busy web worker two thread switches."""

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
