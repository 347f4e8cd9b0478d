"""Tests rows against the conditions of a rule list or a scorecard."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t

from whytree.engine.model._nodes cimport count_below, weighted_sum

import numpy as np


# Mirrors `CLAUSE` in rule_list.py.
cdef struct Clause:
    double low
    double high
    int32_t feature
    int32_t or_missing
    int32_t first_operand
    int32_t n_categories
    int32_t n_terms
    int32_t n_holes


cdef class Matcher:
    """Holds arrays that it trusts. Safe to share between threads."""

    cdef const Clause[::1] clauses
    cdef const double[::1] operands

    def __init__(self, clauses, operands):
        self.clauses = clauses
        self.operands = operands

    cdef inline bint admits(self, const Clause* clause, const double* row, Py_ssize_t stride) noexcept nogil:
        cdef const double* listed = &self.operands[0] + clause.first_operand
        cdef double value = row[clause.feature * stride]
        if clause.n_terms:
            value = weighted_sum(listed, 2 * clause.n_terms, row, stride)
        if isnan(value):
            return clause.or_missing
        if clause.n_categories < 0:
            # A value is in a hole if an odd number of the holes' ends lie below it.
            if count_below(listed, 2 * clause.n_holes, value) & 1:
                return False
            return clause.low < value <= clause.high
        cdef int32_t position = count_below(listed, clause.n_categories, value)
        return position < clause.n_categories and listed[position] == value

    cdef inline bint admit(self, const Clause* first, int n, const double* row, Py_ssize_t stride) noexcept:
        cdef int at
        for at in range(n):
            if not self.admits(first + at, row, stride):
                return False
        return True

    def first_matches(self, const double[:, ::1] values, const int32_t[::1] n_conditions):
        """Each row's first matching rule. The last rule must have no conditions."""
        cdef int32_t[::1] matches = np.empty(values.shape[1], dtype=np.int32)
        cdef const Clause* clause
        cdef Py_ssize_t row
        cdef int32_t rule
        for row in range(values.shape[1]):
            clause = &self.clauses[0]
            for rule in range(n_conditions.shape[0]):
                if self.admit(clause, n_conditions[rule], &values[0, row], values.shape[1]):
                    matches[row] = rule
                    break
                clause += n_conditions[rule]
        return matches.base

    def all_matches(self, const double[:, ::1] values, const int32_t[::1] n_conditions):
        """`[row, rule]`: whether the rule holds."""
        cdef uint8_t[:, ::1] flags = np.empty((values.shape[1], n_conditions.shape[0]), dtype=np.uint8)
        cdef const Clause* clause
        cdef Py_ssize_t row, rule
        for row in range(values.shape[1]):
            clause = &self.clauses[0]
            for rule in range(n_conditions.shape[0]):
                flags[row, rule] = self.admit(clause, n_conditions[rule], &values[0, row], values.shape[1])
                clause += n_conditions[rule]
        return flags.base.view(bool)

    def totals(
        self, const double[:, ::1] values, const int32_t[::1] n_conditions, const double[::1] points, base
    ):
        """For each row, `base` plus the points of the rules that hold."""
        cdef double[::1] totals = np.empty(values.shape[1])
        cdef const Clause* clause
        cdef Py_ssize_t row, rule
        cdef double total, start = base
        for row in range(values.shape[1]):
            clause, total = &self.clauses[0], start
            for rule in range(n_conditions.shape[0]):
                if self.admit(clause, n_conditions[rule], &values[0, row], values.shape[1]):
                    total += points[rule]
                clause += n_conditions[rule]
            totals[row] = total
        return totals.base

    def holds(self, const double[:, ::1] values, Py_ssize_t clause):
        """Flags the rows that meet one condition."""
        cdef uint8_t[::1] flags = np.empty(values.shape[1], dtype=np.uint8)
        cdef Py_ssize_t row
        for row in range(values.shape[1]):
            flags[row] = self.admits(&self.clauses[clause], &values[0, row], values.shape[1])
        return flags.base.view(bool)
