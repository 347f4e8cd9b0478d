from libc.stdint cimport int32_t, uint8_t


cdef class Design:
    # The terms that hold for row r are `terms[starts[r]:starts[r + 1]]`, in ascending order.
    cdef int32_t[::1] starts
    cdef uint8_t[::1] terms
    cdef Py_ssize_t n_terms
