# A histogram holds the sums of gradients, hessians and weights in each bin of each feature. They are fixed
# point, so they are the same in any order and on any number of threads, and can be subtracted exactly.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset


cdef struct Sums:
    int64_t gradient
    uint32_t hessian
    uint32_t weight

cdef struct Layout:
    Py_ssize_t n_features
    Py_ssize_t stride  # places from one feature's first bin to the next one's
    const int32_t* n_bins

cdef extern from *:
    """
    /* One 128-bit instruction for all three sums. No sum overflows 32 bits, so nothing carries over. */
    typedef unsigned long long Lanes __attribute__((vector_size(16), aligned(8), may_alias));
    #define add_sums(sum, part) (*(Lanes*)(sum) += *(const Lanes*)(part))
    #define subtract_sums(sum, part) (*(Lanes*)(sum) -= *(const Lanes*)(part))
    """
    void add_sums(Sums* total, const Sums* part) noexcept nogil
    void subtract_sums(Sums* total, const Sums* part) noexcept nogil
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

cdef enum:
    ROWS_AHEAD = 16
    BATCH = 8


cdef inline void clear(const Layout* layout, Sums* histogram) noexcept nogil:
    cdef Py_ssize_t feature
    for feature in range(layout.n_features):
        memset(histogram + feature * layout.stride, 0, layout.n_bins[feature] * sizeof(Sums))


cdef inline void merge(const Layout* layout, Sums* histogram, const Sums* part, int sign) noexcept nogil:
    cdef Py_ssize_t feature, at
    for feature in range(layout.n_features):
        for at in range(feature * layout.stride, feature * layout.stride + layout.n_bins[feature]):
            if sign > 0:
                add_sums(histogram + at, part + at)
            else:
                subtract_sums(histogram + at, part + at)


cdef inline void count(
    const Layout* layout,
    Sums* histogram,
    const uint8_t* by_row,
    const Sums* row_sums,
    const int32_t* rows,
    Py_ssize_t n_rows,
) noexcept nogil:
    """Adds the sums of `rows` to their bins. Most of boosting's time is spent here."""
    cdef Py_ssize_t n_features = layout.n_features, stride = layout.stride, at, feature, ahead, _
    cdef const uint8_t* bins
    cdef Sums* first
    cdef Sums sums
    for at in range(n_rows):
        ahead = rows[min(at + ROWS_AHEAD, n_rows - 1)]
        prefetch(by_row + ahead * n_features)
        prefetch(by_row + ahead * n_features + n_features - 1)
        prefetch(row_sums + ahead)
        sums, bins, first = row_sums[rows[at]], by_row + rows[at] * n_features, histogram
        for _ in range(n_features >> 2):
            for feature in range(4):
                add_sums(first + feature * stride + bins[feature], &sums)
            first += 4 * stride
            bins += 4
        for feature in range(n_features & 3):
            add_sums(first + feature * stride + bins[feature], &sums)


cdef inline void count_run(
    const Layout* layout,
    Sums* histogram,
    const uint8_t* by_feature,
    Py_ssize_t stride,
    const Sums* row_sums,
    Py_ssize_t n_rows,
) noexcept nogil:
    """`count` for rows that follow one another. The bins of four features stay in the fastest cache."""
    cdef Py_ssize_t n_features = layout.n_features, n_places = layout.stride, row, feature, _
    cdef const uint8_t* bins = by_feature
    cdef Sums sums
    for _ in range(n_features >> 2):
        for row in range(n_rows):
            sums = row_sums[row]
            for feature in range(4):
                add_sums(histogram + feature * n_places + bins[feature * stride + row], &sums)
        histogram += 4 * n_places
        bins += 4 * stride
    for row in range(n_rows if n_features & 3 else 0):
        sums = row_sums[row]
        for feature in range(n_features & 3):
            add_sums(histogram + feature * n_places + bins[feature * stride + row], &sums)


cdef inline Py_ssize_t divide(
    int32_t* rows, Py_ssize_t n_rows, const uint8_t* bins, const uint8_t* branches, int32_t* spare
) noexcept nogil:
    """Moves the rows of branch 0 to the front, and returns their number. Both sides keep their order."""
    cdef Py_ssize_t at, turn, side, n_second = 0
    cdef int32_t batch[BATCH]
    cdef Py_ssize_t sides[BATCH]
    # A batch is read before any of it is written, so that no read waits to learn where a write goes.
    for turn in range(n_rows // BATCH):
        for at in range(BATCH):
            batch[at] = rows[turn * BATCH + at]
            sides[at] = branches[bins[batch[at]]]
        for at in range(BATCH):
            rows[turn * BATCH + at - n_second] = spare[n_second] = batch[at]
            n_second += sides[at]
    for at in range(n_rows - n_rows % BATCH, n_rows):
        side = branches[bins[rows[at]]]
        rows[at - n_second] = spare[n_second] = rows[at]
        n_second += side
    memcpy(rows + n_rows - n_second, spare, n_second * sizeof(int32_t))
    return n_rows - n_second
