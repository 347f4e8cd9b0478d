from whytree.engine.learn.compact._linked_tree cimport Node, Rows, Task, Test


cdef struct Split:
    Test test
    Test median_cut  # the cut nearest the median, on an ordered feature
    double gain  # less the price of a test's size beyond 1; -INFINITY where there is no test


cdef Py_ssize_t find_splits(const Task* task, Rows rows, double* counts, Split* splits) noexcept nogil
cdef void retest(const Task* task, Node* node, Rows rows, double* counts) noexcept nogil
