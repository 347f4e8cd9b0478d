"""Counts the rows that rules cover: one rule by itself, and a list of them. A set of rows is a bit array."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, uint64_t

from whytree.engine.prune._bound cimport Confidence, estimated_errors

from statistics import NormalDist

import numpy as np


cdef extern from *:
    int count_ones "__builtin_popcountll"(uint64_t) noexcept nogil
    int lowest_one "__builtin_ctzll"(uint64_t) noexcept nogil


cdef inline Py_ssize_t next_row(const uint64_t[::1] rows, Py_ssize_t* word, uint64_t* left) noexcept nogil:
    """Steps through a set, and gives -1 at its end. `left` is the rest of the word in hand."""
    while not left[0]:
        word[0] += 1
        if word[0] == rows.shape[0]:
            return -1
        left[0] = rows[word[0]]
    cdef Py_ssize_t row = 64 * word[0] + lowest_one(left[0])
    left[0] &= left[0] - 1
    return row


cdef class RuleGeneraliser:
    """Estimates accuracy by C4.5's pessimistic bound, or without a `confidence` by Laplace's rule."""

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


cdef class DecisionList:
    """A list under construction, and the rule that decides each row. It starts as a default alone.

    A row loses `weights[row] * costs[labels[row], answer]`. Rules are numbered as they come, from the
    default's 0, so that a new one touches only its own rows.
    """

    cdef const double[::1] weights
    cdef const double[:, ::1] costs
    cdef const Py_ssize_t[::1] labels
    cdef int32_t[::1] deciders, answers  # by row
    cdef Py_ssize_t[::1] places  # by rule

    def __init__(self, labels, weights, costs, default):
        self.labels, self.weights, self.costs = labels, weights, costs
        self.deciders = np.zeros(len(labels), dtype=np.int32)
        self.answers = np.full(len(labels), default, dtype=np.int32)
        self.places = np.zeros(1, dtype=np.intp)

    cdef inline double saved(self, Py_ssize_t row, Py_ssize_t label) noexcept:
        cdef const double* costs = &self.costs[self.labels[row], 0]
        return self.weights[row] * (costs[self.answers[row]] - costs[label])

    def loss(self):
        cdef double total = 0
        cdef Py_ssize_t row
        for row in range(self.labels.shape[0]):
            total += self.weights[row] * self.costs[self.labels[row], self.answers[row]]
        return total

    def saving(self, const uint64_t[::1] rows, Py_ssize_t label):
        """What the rows would save with `label` for their answer."""
        cdef double total = 0
        cdef Py_ssize_t word = -1, row
        cdef uint64_t left = 0
        while (row := next_row(rows, &word, &left)) >= 0:
            total += self.saved(row, label)
        return total

    def savings(self, const uint64_t[::1] rows, Py_ssize_t label, const double[::1] codes, n_categories):
        """The same for each category of a feature, whose cells are `codes`."""
        cdef double[::1] totals = np.zeros(n_categories)
        cdef Py_ssize_t word = -1, row
        cdef uint64_t left = 0
        while (row := next_row(rows, &word, &left)) >= 0:
            if not isnan(codes[row]):
                totals[<Py_ssize_t>codes[row]] += self.saved(row, label)
        return totals.base

    def best_place(self, const uint64_t[::1] rows, Py_ssize_t label):
        """The most that a rule would save, and the last place where it does."""
        cdef double[::1] by_place = np.zeros(self.places.shape[0])
        cdef double saving = 0, best = -INFINITY
        cdef Py_ssize_t word = -1, row, place, chosen = 0
        cdef uint64_t left = 0
        while (row := next_row(rows, &word, &left)) >= 0:
            by_place[self.places[self.deciders[row]]] += self.saved(row, label)
        for place in range(by_place.shape[0] - 1, -1, -1):
            saving += by_place[place]
            if saving > best + 1e-9:
                best, chosen = saving, place
        return best, chosen

    def insert(self, const uint64_t[::1] rows, int32_t label, Py_ssize_t place):
        cdef Py_ssize_t word = -1, row
        cdef uint64_t left = 0
        while (row := next_row(rows, &word, &left)) >= 0:
            if self.places[self.deciders[row]] >= place:
                self.deciders[row], self.answers[row] = self.places.shape[0], label
        places = self.places.base
        self.places = np.append(places + (places >= place), place)
