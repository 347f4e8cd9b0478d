"""Pearson's test of independence, without a continuity correction."""

from libc.math cimport erfc, exp, lgamma, log, sqrt

import numpy as np


cdef double upper_tail(double statistic, Py_ssize_t freedom) noexcept nogil:
    """P(chi-square >= statistic). Whole degrees of freedom make it a finite sum of Poisson-like terms."""
    if freedom == 0 or statistic <= 0:
        return 1.0
    cdef double half = statistic / 2
    cdef double power = 0.5 * (freedom % 2)
    cdef double tail = erfc(sqrt(half)) if freedom % 2 else 0.0
    while 2 * power < freedom:
        tail += exp(power * log(half) - half - lgamma(power + 1))
        power += 1
    return min(tail, 1.0)


cdef double independence_p_value(
    const double* table, Py_ssize_t n_rows, Py_ssize_t n_columns, double* column_sums, double* statistic
) noexcept nogil:
    """Empty rows and columns add no degrees of freedom. `column_sums` is scratch space."""
    cdef Py_ssize_t row, column, n_filled_rows = 0, n_filled_columns = 0
    cdef double total = 0, row_sum, expected
    statistic[0] = 0
    for column in range(n_columns):
        column_sums[column] = 0
        for row in range(n_rows):
            column_sums[column] += table[row * n_columns + column]
        total += column_sums[column]
        n_filled_columns += column_sums[column] > 0
    for row in range(n_rows):
        row_sum = 0
        for column in range(n_columns):
            row_sum += table[row * n_columns + column]
        if row_sum <= 0:
            continue
        n_filled_rows += 1
        for column in range(n_columns):
            expected = row_sum * column_sums[column] / total
            if expected > 0:
                statistic[0] += (table[row * n_columns + column] - expected) ** 2 / expected
    return upper_tail(statistic[0], max(n_filled_rows - 1, 0) * max(n_filled_columns - 1, 0))


def chi_square_test(table):
    """The statistic and the p-value of a two-way table of counts."""
    cdef const double[:, ::1] counts = np.ascontiguousarray(table, dtype=np.float64)
    cdef double[::1] scratch = np.empty(counts.shape[1] + 1)
    cdef double statistic
    p_value = independence_p_value(&counts[0, 0], counts.shape[0], counts.shape[1], &scratch[0], &statistic)
    return statistic, p_value


def chi_square_tail(double statistic, Py_ssize_t freedom):
    return upper_tail(statistic, freedom)
