from whytree.engine.learn._criteria cimport Candidate, Search

cdef enum:
    MOST_RANGES = 32

cdef struct Range:
    Py_ssize_t first  # entries first..stop-1
    Py_ssize_t stop
    double weight
    double* sums
    Py_ssize_t cut  # the last entry on the left of the cut that it would take, or -1
    double gain  # of that cut, in bits

cdef struct Ranges:
    Range items[MOST_RANGES]  # ascending
    Py_ssize_t n
    double* sums  # room for those of MOST_RANGES ranges


cdef void best_intervals(
    Search* search, Ranges* ranges, Py_ssize_t most_branches, Candidate* best
) noexcept nogil
