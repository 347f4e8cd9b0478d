"""Where a threshold lies between two neighbouring values."""

from libc.math cimport fabs, floor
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
        # To 15 digits. Most midpoints are within rounding of six decimals, which spares the way through text.
        tidy = floor(middle * 1e6 + 0.5) / 1e6
        if not (fabs(middle) < 1e9 and fabs(tidy - middle) <= 2.3e-16 * fabs(middle)):
            snprintf(digits, sizeof(digits), "%.15g", middle)
            tidy = strtod(digits, NULL)
    if low <= tidy < high:
        return tidy + 0.0  # turns -0.0 into 0.0
    return middle if low <= middle < high else low
