from whytree.engine.learn._criteria cimport Candidate, Search

cdef enum:
    MOST_MARKS = 64

cdef struct Span:
    Py_ssize_t first  # entries first..stop-1 are inside
    Py_ssize_t stop
    double purity
    double weight  # of branch 0
    bint takes_missing


cdef Span best_range(Search* search, double* scratch, Candidate* best) noexcept nogil
