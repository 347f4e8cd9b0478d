"""Reads those numbers of a CSV file that are spelt just as they would be written back.

`12` and `0.25` are. `012`, `1.50` and `1e3` are not, and neither is any cell of over 15 characters. Fewer
digits than that fit a float exactly, as does the power of ten, so one division rounds as a parser would.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

PADDING = bytes(8)  # follows a block, since its bytes are looked at a *word* of eight at a time

cdef enum:
    LONGEST = 15
    MOST_ZEROS = 4  # in 0.0001; a smaller number is written with an exponent

cdef uint64_t POWERS[LONGEST]
POWERS[:] = [10 ** int(power) for power in range(LONGEST)]

cdef extern from *:
    """
    #define ONES 0x0101010101010101ULL
    #define HIGHS 0x8080808080808080ULL
    #define in_file_order(word) (PY_LITTLE_ENDIAN ? (word) : __builtin_bswap64(word))
    """
    const uint64_t ONES, HIGHS
    uint64_t in_file_order(uint64_t word) noexcept nogil
    int lowest_bit "__builtin_ctzll"(uint64_t word) noexcept nogil


cdef inline uint64_t word_at(const uint8_t* at) noexcept nogil:
    """With the first byte lowest."""
    cdef uint64_t word
    memcpy(&word, at, 8)
    return in_file_order(word)


cdef inline Py_ssize_t add_digits(const uint8_t* at, uint64_t* number) noexcept nogil:
    """Appends a run of digits, and counts them. A loop would mispredict the end of nearly every run."""
    cdef uint64_t word, others
    cdef Py_ssize_t n = 8, n_in_all = 0
    while n == 8:
        word = word_at(at + n_in_all) ^ (ONES * c'0')
        others = ((word + ONES * 118) | word) & HIGHS  # the bytes above 9
        n = lowest_bit(others) >> 3 if others else 8
        word = word << (32 - 4 * n) << (32 - 4 * n)
        # Neighbours join into numbers of two digits, then four, then eight.
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFULL
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFULL
        number[0] = number[0] * POWERS[n] + <uint32_t>(word * 10000 + (word >> 32))
        n_in_all += n
    return n_in_all


cdef inline Py_ssize_t read_number(const uint8_t* cell, bint may_have_point, double* value) noexcept nogil:
    """Returns the length of the number or the gap, or -1 if its spelling is not the usual one."""
    cdef Py_ssize_t n_signs = cell[0] == c'-', n_decimals = 0
    cdef uint64_t digits = 0
    cdef Py_ssize_t n_whole = add_digits(cell + n_signs, &digits), length = n_signs + n_whole
    if n_whole == 0:
        value[0] = NAN
        return -n_signs
    if may_have_point and cell[length] == c'.':
        n_decimals = add_digits(cell + length + 1, &digits)
        length += 1 + n_decimals
        if n_decimals == 0 or cell[length - 1] == c'0':
            return -1
    if (length > LONGEST) | ((cell[n_signs] == c'0') & (n_whole > 1)) | (n_signs & (digits == 0)):
        return -1
    if n_decimals > MOST_ZEROS and digits < POWERS[n_decimals - MOST_ZEROS]:
        return -1
    value[0] = <double>(<int64_t>digits * (1 - 2 * n_signs)) / <int64_t>POWERS[n_decimals]
    return length


cdef inline uint64_t first_of(uint64_t word, uint8_t byte) noexcept nogil:
    """Its lowest set bit is in the first such byte."""
    word ^= ONES * byte
    return (word - ONES) & ~word & HIGHS


cdef inline const uint8_t* end_of_cell(const uint8_t* at, const uint8_t* end, uint8_t mark) noexcept nogil:
    cdef bint is_quoted = False
    cdef uint64_t word, found
    while at < end:
        word = word_at(at)
        found = first_of(word, c'"') | (0 if is_quoted else first_of(word, mark) | first_of(word, c'\n'))
        at += lowest_bit(found) >> 3 if found else 8
        if found and at[0] != c'"':
            return at
        is_quoted ^= found != 0
        at += found != 0
    return end


def read_usual(
    bytes block, uint8_t mark, const int32_t[::1] slots, const uint8_t[::1] have_points,
    double[:, ::1] numbers, Py_ssize_t row,
):
    """Fills `numbers[slot, row]` from the block's whole rows, which have standard quoting and one width.

    `slots` has one for each column, or -1. A gap becomes NaN. Returns the next row, the bytes used, where the
    other cells belong in the flattened `numbers`, and those cells as a CSV file of one column.
    """
    cdef const uint8_t* first = block
    cdef const uint8_t* end = first + <Py_ssize_t>(len(block) - len(PADDING))
    cdef const uint8_t* line = first
    cdef const uint8_t* at = first
    cdef const uint8_t* stop
    cdef int64_t[::1] places = np.empty(len(block) // 2 + 1, dtype=np.int64)
    cdef uint8_t[::1] others = np.empty(len(block) + 1, dtype=np.uint8)
    cdef Py_ssize_t n_rows = numbers.shape[1], column = 0, slot, length
    cdef Py_ssize_t n_others = 0, n_bytes = 0, n_whole_others = 0, n_whole_bytes = 0
    cdef bint is_quoted
    with nogil:
        while row < n_rows:
            slot, is_quoted = slots[column], at[0] == c'"'
            length = read_number(at + is_quoted, have_points[slot], &numbers[slot, row]) if slot >= 0 else -1
            if is_quoted:
                length = length + 2 if length >= 0 and at[length + 1] == c'"' else -1
            if length >= 0 and at[length] == c'\r':
                length += 1
            stop = at + length
            if length < 0 or (stop[0] != mark and stop[0] != c'\n'):
                stop = end_of_cell(at, end, mark)
                if stop == end:
                    break
                if slot >= 0:
                    memcpy(&others[n_bytes], at, stop - at)
                    n_bytes += stop - at + 1
                    others[n_bytes - 1], places[n_others] = c'\n', slot * n_rows + row
                    n_others += 1
            at, column = stop + 1, column + 1
            if column == slots.shape[0]:
                line, column, row = at, 0, row + 1
                n_whole_others, n_whole_bytes = n_others, n_bytes
    return row, line - first, places.base[:n_whole_others].copy(), others.base[:n_whole_bytes].tobytes()
