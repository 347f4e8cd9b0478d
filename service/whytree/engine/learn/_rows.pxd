from libc.stdint cimport int32_t, uint32_t, uint64_t

# The high half of an entry is the rank of a value in its column, the low half is a slot.
ctypedef uint64_t Entry

cdef struct Case:
    double weight
    double target

cdef struct Block:
    Py_ssize_t n_users

cdef struct Rows:
    Block* block
    Py_ssize_t n
    Py_ssize_t stride
    Entry* entries
    Case* cases
    int32_t* row


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return entry >> 32


cdef inline uint32_t slot_of(Entry entry) noexcept nogil:
    return <uint32_t>entry


cdef inline bint is_missing(Entry entry) noexcept nogil:
    return rank_of(entry) == 0xFFFFFFFFU


cdef int reserve(Rows* rows, Py_ssize_t n, Py_ssize_t n_columns) except -1 nogil
cdef void release(Rows* rows) noexcept nogil
cdef void partition(
    Rows* rows, Py_ssize_t n_columns, int32_t* branch, Entry* scratch, Rows* children
) noexcept nogil
cdef int distribute(
    Rows* rows, Py_ssize_t n_columns, const int32_t* branch, const double* shares, Py_ssize_t n_children,
    Rows* children,
) except -1 nogil
