"""Estimates a rule's accuracy and drops the conditions that it can spare. A set of rows is a bit array."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from whytree.engine.prune._bound cimport Confidence, estimated_errors

from statistics import NormalDist

import numpy as np


cdef extern from *:
    int count_ones "__builtin_popcountll"(uint64_t) noexcept nogil
    int lowest_one "__builtin_ctzll"(uint64_t) noexcept nogil


cdef class Judge:
    """With a `confidence` it judges by the pessimistic bound, else by (right + 1) / (all + 2)."""

    cdef const double[::1] weights
    cdef bint unweighted, pessimistic
    cdef Confidence confidence

    def __init__(self, weights, confidence):
        self.weights = weights
        self.unweighted = (weights == 1).all()
        self.pessimistic = confidence is not None
        if self.pessimistic:
            self.confidence = Confidence(confidence, NormalDist().inv_cdf(1 - confidence))

    cdef inline double weigh(self, uint64_t rows, Py_ssize_t word) noexcept:
        cdef double weight = 0
        if self.unweighted:
            return count_ones(rows)
        while rows:
            weight += self.weights[64 * word + lowest_one(rows)]
            rows &= rows - 1
        return weight

    cdef double accuracy(self, double weight, double errors) noexcept:
        if not self.pessimistic:
            return (weight - errors + 1) / (weight + 2)
        return 1 - estimated_errors(self.confidence, weight, errors) / weight if weight > 0 else 0

    def generalise(self, const uint64_t[:, ::1] conditions, const uint64_t[::1] right):
        """The conditions that stay, and the rule's estimated accuracy. One always stays.

        `conditions[i]` are the rows that meet condition i, and `right` those of the rule's class.
        Each round drops the condition that leaves the best estimate, unless that is below the present one.
        """
        cdef Py_ssize_t[::1] kept = np.arange(conditions.shape[0])
        cdef Py_ssize_t n_kept = conditions.shape[0], word, i, weakest
        # By place in `kept`, the rows that only that condition keeps out: their weight, and the errors.
        cdef double[:, ::1] barred = np.empty((n_kept, 2))
        cdef uint64_t fail_none, fail_one, rows
        cdef double weight, errors, present, best, estimate
        while True:
            weight = errors = 0
            barred[:, :] = 0
            for word in range(conditions.shape[1]):
                fail_none, fail_one = conditions[kept[0], word], ~conditions[kept[0], word]
                if word == conditions.shape[1] - 1 and self.weights.shape[0] % 64:
                    fail_one &= (<uint64_t>1 << self.weights.shape[0] % 64) - 1
                for i in range(1, n_kept):
                    rows = conditions[kept[i], word]
                    fail_one = fail_one & rows | fail_none & ~rows
                    fail_none &= rows
                if fail_none:
                    weight += self.weigh(fail_none, word)
                    errors += self.weigh(fail_none & ~right[word], word)
                for i in range(n_kept if fail_one else 0):
                    rows = fail_one & ~conditions[kept[i], word]
                    if rows:
                        barred[i, 0] += self.weigh(rows, word)
                        barred[i, 1] += self.weigh(rows & ~right[word], word)
            present, best, weakest = self.accuracy(weight, errors), -INFINITY, 0
            for i in range(n_kept):
                estimate = self.accuracy(weight + barred[i, 0], errors + barred[i, 1])
                if estimate >= best:
                    best, weakest = estimate, i
            if n_kept == 1 or best < present - 1e-12:
                return kept.base[:n_kept].tolist(), present
            n_kept -= 1
            for i in range(weakest, n_kept):
                kept[i] = kept[i + 1]
