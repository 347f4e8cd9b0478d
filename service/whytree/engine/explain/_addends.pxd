from whytree.engine.model._nodes cimport Node


cdef struct Addend:
    const Node* nodes
    const double* operands
    const double* weight
    const double* share     # of each node in the training weight of its parent
    const double* expected  # [node, column]: the mean effect of the leaves below
    Py_ssize_t n_nodes
    Py_ssize_t first_column


cdef class Addends:
    cdef Addend* addends
    cdef Py_ssize_t n_addends, width, most_nodes
    cdef list arrays

    cdef inline bint adds_to(self, Py_ssize_t addend, Py_ssize_t column) noexcept nogil:
        return 0 <= column - self.addends[addend].first_column < self.width
