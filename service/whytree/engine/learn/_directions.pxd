from libc.stdint cimport int32_t

from whytree.engine.learn._criteria cimport Search
from whytree.engine.learn._rows cimport Rows

cdef enum:
    MOST_TERMS = 8


cdef class Directions:
    cdef const double[:, ::1] values
    cdef const int32_t[::1] features  # the numeric ones; a *column* is a position among them
    cdef const Search* search
    cdef Py_ssize_t n_rows
    cdef double[::1] scores  # the node's cells in standard units, column after column
    cdef double[::1] spreads  # 0 for a column that is of no use at this node
    cdef double[::1] response
    # The forward selection. Variances and covariances are what the chosen columns leave unexplained.
    cdef Py_ssize_t n_chosen
    cdef Py_ssize_t chosen[MOST_TERMS]
    cdef double[:, ::1] factors
    cdef double[::1] variances, covariances
    cdef double unexplained

    cdef void enter(self, const Search* search, const Rows* rows) noexcept nogil
    cdef void aim(self, Py_ssize_t label) noexcept nogil
    cdef bint add_term(self) noexcept nogil
    cdef bint fit(self, double* terms) noexcept nogil
    cdef bint refit(self, double* slopes) noexcept nogil
    cdef double covariance(self, Py_ssize_t column, const double* other) noexcept nogil
