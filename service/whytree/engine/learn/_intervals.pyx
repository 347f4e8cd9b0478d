"""Cuts an ordered column into several ranges, after Fayyad and Irani (1993).

A range is cut where the class entropy falls most, if that saves more bits than it takes to describe the cut.
The cuts that save most are made first, so a limit on the branches keeps the best.
"""

from libc.math cimport INFINITY, log2, pow
from libc.string cimport memmove, memset

from whytree.engine.learn._criteria cimport (
    LEARNED,
    MOST_COMMON,
    add_case,
    count_classes,
    gain_from_missing,
    information,
    places_missing,
    purity,
)
from whytree.engine.learn._cuts cimport best_cut
from whytree.engine.learn._rows cimport Case, slot_of
from whytree.engine.model._nodes cimport INTERVALS, LEAF


cdef double add_up(const Search* search, Py_ssize_t first, Py_ssize_t stop, double* sums) noexcept nogil:
    """Writes the sums of some entries, and returns their weight."""
    cdef const Case* case
    cdef double weight = 0
    cdef Py_ssize_t i
    memset(sums, 0, search.width * sizeof(double))
    for i in range(first, stop):
        case = search.cases + slot_of(search.entries[i])
        weight += case.weight
        add_case(search, sums, case)
    return weight


cdef double class_bits(const Search* search, const double* sums, double weight) noexcept nogil:
    """The classes present, times their entropy."""
    return -count_classes(search, sums) * purity(search, sums, weight) / weight


cdef void find_cut(const Search* search, Range* span) noexcept nogil:
    """Sums up a range, and finds its cut if one passes the MDL test."""
    cdef Search within = search[0]
    cdef Candidate found
    cdef double cost, weight
    span.weight = add_up(search, span.first, span.stop, span.sums)
    span.cut = -1
    cdef int n_classes = count_classes(search, span.sums)
    if n_classes < 2:
        return
    within.entropy = True
    within.quinlan = False
    within.entries += span.first
    within.n_known = span.stop - span.first
    within.weight = within.known_weight = span.weight
    within.sums = within.known_sums = span.sums
    within.missing_weight = 0
    found.test = LEAF
    best_cut(&within, &found)
    if found.test == LEAF:
        return
    span.gain = found.purity - purity(&within, span.sums, span.weight)
    # The second and third terms are log2(3^k - 2), in a form that many classes cannot overflow.
    cost = log2(max(span.weight - 1, 1)) + n_classes * log2(3) + log2(1 - 2 * pow(3, -n_classes))
    cost -= class_bits(&within, span.sums, span.weight)
    weight = add_up(&within, 0, found.cut + 1, within.left)
    cost += class_bits(&within, within.left, weight)
    weight = add_up(&within, found.cut + 1, within.n_known, within.left)
    cost += class_bits(&within, within.left, weight)
    if span.gain > max(cost, search.tolerance):
        span.cut = span.first + found.cut


cdef void divide(const Search* search, Ranges* ranges, Py_ssize_t most_ranges) noexcept nogil:
    cdef Range* span
    cdef Py_ssize_t i
    ranges.n = 1
    ranges.items[0] = Range(0, search.n_known, 0, ranges.sums, -1, 0)
    find_cut(search, ranges.items)
    while ranges.n < most_ranges:
        span = NULL
        for i in range(ranges.n):
            if ranges.items[i].cut < 0:
                continue
            if span == NULL or ranges.items[i].gain > span.gain + search.tolerance:
                span = ranges.items + i
        if span == NULL:
            return
        memmove(span + 1, span, (&ranges.items[0] + ranges.n - span) * sizeof(Range))
        span[0].stop = span[1].first = span.cut + 1
        span[1].sums = ranges.sums + ranges.n * search.width
        ranges.n += 1
        find_cut(search, span)
        find_cut(search, span + 1)


cdef Py_ssize_t missing_branch(const Search* search, const Ranges* ranges) noexcept nogil:
    cdef double passed = 0, best = -INFINITY, merit, weight
    cdef Py_ssize_t i, branch = 0
    cdef bint learns = search.missing == LEARNED and search.missing_weight > 0
    for i in range(ranges.n):
        weight = ranges.items[i].weight
        passed += weight
        if search.missing == MOST_COMMON and 2 * passed >= search.known_weight * (1 - 1e-12):
            return i
        merit = gain_from_missing(search, ranges.items[i].sums, weight) if learns else weight
        if merit > best + search.tolerance:
            best, branch = merit, i
    return branch


cdef void best_intervals(
    Search* search, Ranges* ranges, Py_ssize_t most_branches, Candidate* best
) noexcept nogil:
    """Replaces `best`, the column's best threshold, where three or more ranges pass MDL and beat it."""
    divide(search, ranges, min(most_branches, MOST_RANGES))
    if ranges.n < 3:
        return
    cdef Py_ssize_t branch = missing_branch(search, ranges), i
    cdef double joined = search.missing_weight if places_missing(search) else 0
    cdef Range taker = ranges.items[branch]
    cdef double total = gain_from_missing(search, taker.sums, taker.weight) if joined else 0
    cdef double split_info = information(search, search.missing_weight - joined)
    for i in range(ranges.n):
        total += purity(search, ranges.items[i].sums, ranges.items[i].weight)
        split_info += information(search, ranges.items[i].weight + (joined if i == branch else 0))
    if search.quinlan and search.entropy:
        total -= (ranges.n - 1) * log2(max(search.known_weight - 1, 1))  # as a threshold pays for its one cut
    if best.test == LEAF or total > best.purity + search.tolerance:
        best.test = INTERVALS
        best.missing_branch = branch
        best.purity = total
        best.split_info = split_info
