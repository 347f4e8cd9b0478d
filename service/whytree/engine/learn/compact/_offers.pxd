from whytree.engine.learn.compact._drafts cimport Draft, Rows, Task, Test


cdef struct Offer:
    Test test
    Test halving  # the cut nearest the median, on an ordered feature
    double gain  # less the price of a test's size beyond 1; -INFINITY where there is no test


cdef Py_ssize_t gather_offers(const Task* task, Rows rows, double* counts, Offer* offers) noexcept nogil
cdef void retest(const Task* task, Draft* draft, Rows rows, double* counts) noexcept nogil
