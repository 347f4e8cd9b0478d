"""Sorts a column, several times as fast as NumPy's argsort, and with equal values in row order.

A value's *key* is an integer that sorts as the value does. The rows are radix sorted by the top 32 bits of
the keys' range. Rows that tie on those are sorted again, by the bits of their own narrower range.
"""

from libc.math cimport isnan
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from whytree.engine.learn._rows cimport Entry, rank_of, slot_of

import numpy as np

cdef enum:
    DIGIT_BITS = 11
    N_DIGITS = 1 << DIGIT_BITS
    FEW = 64


def rank_cells(const double[::1] cells, bint is_categorical, Entry[::1] entries):
    """Fills `entries` with `rank << 32 | row` in ascending order. A category's rank is its position."""
    cdef Entry[::1] spare = np.empty(cells.shape[0], dtype=np.uint64)
    cdef Py_ssize_t n_known = 0, at, row
    cdef uint64_t next_rank = 0
    with nogil:
        for row in range(cells.shape[0]):
            entries[n_known] = row
            n_known += not isnan(cells[row])
        at = n_known
        for row in range(cells.shape[0] if n_known < cells.shape[0] else 0):
            if isnan(cells[row]):
                entries[at] = (<Entry>0xFFFFFFFFU) << 32 | row
                at += 1
        rank(&cells[0], &entries[0], n_known, &spare[0], &next_rank)
        for at in range(n_known if is_categorical else 0):
            entries[at] = (<Entry>cells[slot_of(entries[at])]) << 32 | slot_of(entries[at])


cdef inline uint64_t key_of(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # turns -0.0 into 0.0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ (-(bits >> 63) | (<uint64_t>1) << 63)


cdef void rank(
    const double* cells, Entry* entries, Py_ssize_t n, Entry* spare, uint64_t* next_rank
) noexcept nogil:
    """Orders and ranks entries that come in row order."""
    cdef uint64_t low = <uint64_t>-1, high = 0, key
    cdef Py_ssize_t shift = 0, at, stop = 0, start
    for at in range(n):
        key = key_of(cells[slot_of(entries[at])])
        low, high = min(low, key), max(high, key)
    while (high - low) >> shift >> 32:
        shift += 1
    if n and low < high:
        for at in range(n):
            entries[at] = (key_of(cells[slot_of(entries[at])]) - low) >> shift << 32 | slot_of(entries[at])
        if n > FEW:
            radix_sort(entries, n, spare)
        else:
            insertion_sort(entries, n)
    while stop < n:
        start = stop
        stop += 1
        while stop < n and rank_of(entries[stop]) == rank_of(entries[start]):
            stop += 1
        if shift and stop - start > 1:
            rank(cells, entries + start, stop - start, spare, next_rank)
            continue
        for at in range(start, stop):
            entries[at] = next_rank[0] << 32 | slot_of(entries[at])
        next_rank[0] += 1


cdef void insertion_sort(Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t at, place
    cdef Entry entry
    for at in range(1, n):
        entry, place = entries[at], at
        while place and entries[place - 1] > entry:
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry


cdef void radix_sort(Entry* entries, Py_ssize_t n, Entry* spare) noexcept nogil:
    """Stable, by the high halves."""
    cdef uint32_t places[3][N_DIGITS]
    cdef uint32_t total
    cdef Entry* source = entries
    cdef Entry* target = spare
    cdef Py_ssize_t at, turn, digit
    memset(places, 0, sizeof(places))
    for at in range(n):
        for turn in range(3):
            places[turn][digit_of(entries[at], turn)] += 1
    for turn in range(3):
        if places[turn][digit_of(source[0], turn)] == n:
            continue
        total = 0
        for digit in range(N_DIGITS):
            places[turn][digit], total = total, total + places[turn][digit]
        for at in range(n):
            digit = digit_of(source[at], turn)
            target[places[turn][digit]] = source[at]
            places[turn][digit] += 1
        source, target = target, source
    if source != entries:
        memcpy(entries, source, n * sizeof(Entry))


cdef inline Py_ssize_t digit_of(Entry entry, Py_ssize_t turn) noexcept nogil:
    return entry >> (32 + turn * DIGIT_BITS) & (N_DIGITS - 1)
