"""Squared error and log loss. Scores and derivatives are `[column, row]`.

There is one column for regression, one for two classes (the log-odds of class 1), or else one per class.
"""

from libc.math cimport exp, log, log1p
from libc.stdint cimport int32_t


def differentiate(
    bint is_regression,
    const double[::1] targets,
    const double[:, ::1] scores,
    double[:, ::1] gradients,
    double[:, ::1] hessians,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Fills in the first and second derivatives of the loss for the rows from `start` to `stop`."""
    cdef Py_ssize_t width = scores.shape[0], row, column
    cdef double share, top, total
    with nogil:
        for row in range(start, stop):
            if is_regression:
                gradients[0, row], hessians[0, row] = scores[0, row] - targets[row], 1
            elif width == 1:
                share = 1 / (1 + exp(-scores[0, row]))
                gradients[0, row], hessians[0, row] = share - targets[row], share * (1 - share)
            else:
                top, total = highest(scores, row), 0
                for column in range(width):
                    gradients[column, row] = exp(scores[column, row] - top)
                    total += gradients[column, row]
                for column in range(width):
                    share = gradients[column, row] / total
                    gradients[column, row] = share - (targets[row] == column)
                    hessians[column, row] = share * (1 - share)


def total_loss(
    bint is_regression,
    const double[::1] targets,
    const double[:, ::1] scores,
    const int32_t[::1] rows,
    const double[::1] weights,
):
    """Of `rows`, which have `weights`."""
    cdef Py_ssize_t width = scores.shape[0], at, row, column
    cdef double loss, top, total = 0
    with nogil:
        for at in range(rows.shape[0]):
            row = rows[at]
            if is_regression:
                loss = (scores[0, row] - targets[row]) * (scores[0, row] - targets[row])
            elif width == 1:
                loss = scores[0, row] * (1 - 2 * targets[row])
                loss = max(loss, 0) + log1p(exp(-abs(loss)))
            else:
                top, loss = highest(scores, row), 0
                for column in range(width):
                    loss += exp(scores[column, row] - top)
                loss = log(loss) + top - scores[<Py_ssize_t>targets[row], row]
            total += weights[at] * loss
    return total


cdef inline double highest(const double[:, ::1] scores, Py_ssize_t row) noexcept nogil:
    cdef double top = scores[0, row]
    cdef Py_ssize_t column
    for column in range(1, scores.shape[0]):
        top = max(top, scores[column, row])
    return top
