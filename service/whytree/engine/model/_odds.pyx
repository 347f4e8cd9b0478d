"""From a card's scores to probabilities. NumPy's own power differs in the last digit between processors."""

from libc.math cimport pow

import numpy as np


def probabilities(const double[::1] scores, double even_odds, double points_to_double_odds, Py_ssize_t event):
    """`[row, class]`, of two classes."""
    cdef double[:, ::1] outputs = np.empty((scores.shape[0], 2))
    cdef Py_ssize_t row
    for row in range(scores.shape[0]):
        outputs[row, event] = 1 / (1 + pow(2, -(scores[row] - even_odds) / points_to_double_odds))
        outputs[row, 1 - event] = 1 - outputs[row, event]
    return outputs.base
