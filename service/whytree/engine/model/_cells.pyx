"""Copies and checks the cells that need no interpreting, in rows given as dicts or in columns of numbers.

NumPy and Polars would let go of the GIL for each column, which costs a busy web worker more than the copy.
"""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, fabs, isnan

import numpy as np


def plain_cells(rows, tuple names, tuple codes):
    """`values[column, row]`, and the (row, column) of each cell that is left as NaN, in reading order.

    `codes[column]` gives the cell for each text that is known; None marks a column of numbers.
    """
    cdef Py_ssize_t n_columns = len(names), place = 0, column
    values_array = np.empty((n_columns, len(rows)))
    cdef double[:, ::1] values = values_array
    cdef list left = []
    cdef dict row
    if len(rows) > 1:  # parsed rows share their keys, and a lookup by the very same object compares no text
        keys = {key: key for key in rows[0]}
        names = tuple([keys.get(name, name) for name in names])
    for row in rows:
        for column in range(n_columns):
            if not _copy(PyDict_GetItemWithError(row, names[column]), codes[column], &values[column, place]):
                values[column, place] = NAN
                left.append((place, column))
        place += 1
    return values_array, left


cdef inline bint _copy(PyObject* found, dict codes, double* cell) except -1:
    if found == NULL:
        return False
    value = <object>found
    if value is None:
        cell[0] = NAN
    elif codes is None:
        if type(value) is not float and not (type(value) is int and -1e308 < value < 1e308):
            return False
        cell[0] = value
        return -1e308 < cell[0] < 1e308
    elif type(value) is str and value in codes:
        cell[0] = codes[value]
    else:
        return False
    return True


def has_gap(const double[:, :] cells):
    cdef Py_ssize_t column, row
    for column in range(cells.shape[0]):
        for row in range(cells.shape[1]):
            if isnan(cells[column, row]):
                return True
    return False


def count_outside(const double[:, :] cells, const double[::1] lows, const double[::1] highs):
    cdef Py_ssize_t n_outside = 0, column, row
    for column in range(cells.shape[0]):
        for row in range(cells.shape[1]):
            n_outside += (cells[column, row] < lows[column]) | (cells[column, row] > highs[column])
    return n_outside


def count_finite(const double[::1] cells):
    cdef Py_ssize_t n_finite = 0, row
    for row in range(cells.shape[0]):
        n_finite += fabs(cells[row]) < INFINITY
    return n_finite


def copy_numbers(const double[::1] cells, double[::1] out):
    """False if any is infinite."""
    cdef Py_ssize_t n_infinite = 0, row
    for row in range(cells.shape[0]):
        out[row] = cells[row]
        n_infinite += fabs(cells[row]) == INFINITY
    return not n_infinite
