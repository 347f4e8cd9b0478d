from libc.stdint cimport int32_t

from whytree.engine.learn._criteria cimport Candidate, Search


cdef struct Group:
    double key
    double weight
    double* sums
    int32_t category  # -1 for the missing values
    bint on_left

cdef struct Groups:
    Group* items
    double* sums
    Py_ssize_t n


cdef void best_multiway(Search* search, Groups* groups, Candidate* best) noexcept nogil
cdef void best_subset(Search* search, Groups* groups, Candidate* best) noexcept nogil
cdef void sort_by_category(Groups* groups) noexcept nogil
