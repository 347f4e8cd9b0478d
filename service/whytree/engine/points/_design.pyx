"""A linear model whose inputs are 0 or 1. Its *terms* are the base, which always holds, and the rules.

The sums are made here and not by BLAS, whose results depend on the processor and the number of threads.
"""

from libc.math cimport exp, log1p
from libc.stdint cimport uint8_t

import numpy as np


cdef class Design:
    """Made from `holds[term, row]`, for at most 256 terms."""

    def __init__(self, const uint8_t[:, ::1] holds):
        cdef Py_ssize_t row, term, at = 0
        self.n_terms = holds.shape[0]
        self.starts = np.zeros(holds.shape[1] + 1, dtype=np.int32)
        self.terms = np.empty(np.count_nonzero(holds) + 1, dtype=np.uint8)
        with nogil:
            for row in range(holds.shape[1]):
                for term in range(holds.shape[0]):
                    self.terms[at] = term  # overwritten unless it holds, which saves a branch
                    at += holds[term, row]
                self.starts[row + 1] = at

    def expand(
        self, const double[::1] points, const double[::1] targets, const double[::1] weights, bint is_squared
    ):
        """The loss, its two derivatives by each row's score, and its two derivatives by the points."""
        cdef Py_ssize_t n_rows = targets.shape[0], row, at, other
        cdef double[::1] gradients = np.empty(n_rows), hessians = np.empty(n_rows)
        cdef double[::1] slope = np.zeros(self.n_terms)
        cdef double[:, ::1] curvature = np.zeros((self.n_terms, self.n_terms))
        cdef double loss = 0, score, odds, gradient, hessian
        cdef double* line
        with nogil:
            for row in range(n_rows):
                score = 0
                for at in range(self.starts[row], self.starts[row + 1]):
                    score += points[self.terms[at]]
                if is_squared:
                    gradient, hessian = weights[row] * (score - targets[row]), weights[row]
                    loss += gradient * (score - targets[row]) / 2
                else:
                    odds = exp(-abs(score))
                    gradient = weights[row] * ((1 if score > 0 else odds) / (1 + odds) - targets[row])
                    hessian = weights[row] * odds / ((1 + odds) * (1 + odds))
                    loss += weights[row] * (max(score, 0) + log1p(odds) - score * targets[row])
                gradients[row], hessians[row] = gradient, hessian
                for at in range(self.starts[row], self.starts[row + 1]):
                    slope[self.terms[at]] += gradient
                    line = &curvature[self.terms[at], 0]
                    for other in range(self.starts[row], at + 1):
                        line[self.terms[other]] += hessian
            for at in range(self.n_terms):
                for other in range(at):
                    curvature[other, at] = curvature[at, other]
        return loss, gradients.base, hessians.base, slope.base, curvature.base


def inverted(matrix):
    """Of a positive definite matrix, by Gauss and Jordan. Such a matrix needs no pivoting."""
    cdef double[:, ::1] inverse = np.array(matrix, dtype=np.float64, order="C")
    cdef Py_ssize_t size = inverse.shape[0], pivot, line, column
    cdef double factor
    with nogil:
        for pivot in range(size):
            factor, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1
            for column in range(size):
                inverse[pivot, column] *= factor
            for line in range(size):
                if line != pivot:
                    factor, inverse[line, pivot] = inverse[line, pivot], 0
                    for column in range(size):
                        inverse[line, column] -= factor * inverse[pivot, column]
    return inverse.base
