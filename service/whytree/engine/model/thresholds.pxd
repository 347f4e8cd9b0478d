cpdef double midpoint(double low, double high, double grid=*) noexcept nogil
