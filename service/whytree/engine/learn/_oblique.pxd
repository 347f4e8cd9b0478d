from libc.stdint cimport int32_t

from whytree.engine.learn._criteria cimport Candidate, Search
from whytree.engine.learn._directions cimport MOST_TERMS, Directions
from whytree.engine.learn._rows cimport Entry, Rows


cdef struct Projected:
    double value
    Py_ssize_t slot

cdef struct Combination:
    Candidate candidate
    double threshold
    int32_t n_terms
    double terms[2 * MOST_TERMS]  # (feature, weight) pairs


cdef class ObliqueSplitter:
    cdef Directions directions
    cdef const double[:, ::1] values
    cdef Py_ssize_t terms_per_test
    cdef Projected* projected
    cdef Entry* entries
    cdef Combination best

    cdef bint beats(self, Search* search, const Rows* rows, double gain) noexcept nogil
    cdef Combination tried(
        self, Search* search, const Rows* rows, const Combination* exact, int n_digits
    ) noexcept nogil
