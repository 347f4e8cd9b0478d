# A cell's *rank* among ascending cuts: 0 if it is missing, or else 1 more than the number of cuts below it.

from libc.math cimport isnan
from libc.stdint cimport uint8_t

cdef enum:
    AT_ONCE = 8


cdef inline void rank_several(
    const double* cuts, Py_ssize_t step, const double* cells, uint8_t* ranks
) noexcept nogil:
    """Ranks `AT_ONCE` cells. `step` is a power of two, and infinities pad `cuts` to twice that.

    The binary searches have no branch to mispredict, and run together so that their reads overlap.
    """
    cdef Py_ssize_t below[AT_ONCE]
    cdef Py_ssize_t i
    for i in range(AT_ONCE):
        below[i] = 0
    while step:
        for i in range(AT_ONCE):
            below[i] += step if cuts[below[i] + step - 1] < cells[i] else 0
        step >>= 1
    for i in range(AT_ONCE):
        ranks[i] = below[i] + (not isnan(cells[i]))
