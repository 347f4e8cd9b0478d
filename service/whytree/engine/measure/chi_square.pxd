cdef double independence_p_value(
    const double* table, Py_ssize_t n_rows, Py_ssize_t n_columns, double* column_sums, double* statistic
) noexcept nogil
