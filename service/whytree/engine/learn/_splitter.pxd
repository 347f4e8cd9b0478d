from libc.stdint cimport int32_t, uint8_t, uint64_t

from whytree.engine.learn._categories cimport Groups
from whytree.engine.learn._criteria cimport Candidate, Search
from whytree.engine.learn._intervals cimport Ranges
from whytree.engine.learn._oblique cimport ObliqueSplitter
from whytree.engine.learn._rows cimport Rows
from whytree.engine.model._nodes cimport Node


cdef class Splitter:
    cdef Search search
    cdef Groups groups
    cdef Ranges ranges
    cdef double* marks  # NULL unless a test may be a two-way range
    cdef ObliqueSplitter oblique  # None unless tests may be oblique
    cdef Candidate* candidates
    cdef const double[:, ::1] values
    cdef const int32_t[::1] n_categories
    cdef const double[::1] grids
    cdef const double[::1] n_log_n
    cdef const uint8_t[::1] in_average, is_ordinal, is_flag
    cdef int missing
    cdef bint multiway, intervals, by_ratio
    cdef double min_gain
    cdef const int32_t[::1] directions
    cdef Py_ssize_t max_features
    cdef int32_t[::1] untried
    # The test that `choose` found:
    cdef double gain
    cdef double* operands

    cdef bint enter(self, const Rows* rows, double* stats, double low, double high) noexcept nogil
    cdef bint choose(
        self, const Rows* rows, Py_ssize_t most_branches, uint64_t* random, Node* node
    ) noexcept nogil
    cdef void enter_column(self, const Rows* rows, Py_ssize_t feature) noexcept nogil
    cdef void search_column(
        self, const Rows* rows, Py_ssize_t feature, Py_ssize_t most_branches
    ) noexcept nogil
    cdef Py_ssize_t winner(self) noexcept nogil
    cdef bint choose_oblique(self, const Rows* rows, Py_ssize_t rival, Node* node) noexcept nogil
    cdef void describe(
        self, const Rows* rows, Py_ssize_t feature, Py_ssize_t most_branches, Node* node
    ) noexcept nogil
    cdef void adopt(self, const Candidate* best, Py_ssize_t feature, Node* node) noexcept nogil
    cdef double cut_after(self, const Rows* rows, Py_ssize_t feature, Py_ssize_t entry) noexcept nogil
