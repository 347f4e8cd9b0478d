"""Where a threshold lies between two neighbouring values."""

from libc.math cimport floor
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod


cpdef double midpoint(double low, double high, double grid=0.0) noexcept nogil:
    """A short number t with low <= t < high. With a `grid` (dates), t is a multiple of it."""
    cdef char digits[32]
    cdef double middle = low / 2 + high / 2  # low + high can overflow
    cdef double tidy
    if grid > 0:
        tidy = floor(middle / grid) * grid
    else:
        snprintf(digits, sizeof(digits), "%.15g", middle)
        tidy = strtod(digits, NULL)
    if low <= tidy < high:
        return tidy + 0.0  # turns -0.0 into 0.0
    return middle if low <= middle < high else low
