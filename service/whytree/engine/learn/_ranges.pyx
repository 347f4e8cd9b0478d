"""The best test `low < x <= high` on an ordered column.

Trying every pair of cuts would take the square of the rows. So every pair of up to 64 evenly spread *marks*
is tried, and then each end of the best pair moves to its best cut while the other stays.

A second cut always gains something, even on noise. It must pay for itself, as a parameter does under BIC.
"""

from libc.math cimport INFINITY, log, log2
from libc.string cimport memcpy, memset

from whytree.engine.learn._criteria cimport (
    LEARNED,
    add_case,
    count_classes,
    least,
    median_entry,
    places_missing,
    purity,
    two_way_information,
)
from whytree.engine.learn._rows cimport Case, rank_of, slot_of
from whytree.engine.model._nodes cimport RANGE


cdef inline bint is_cut(const Search* search, Py_ssize_t before) noexcept nogil:
    return rank_of(search.entries[before - 1]) != rank_of(search.entries[before])


cdef inline void add_entry(const Search* search, double* totals, Py_ssize_t entry) noexcept nogil:
    """`totals` are a group's sums, and after them its weight."""
    cdef const Case* case = search.cases + slot_of(search.entries[entry])
    add_case(search, totals, case)
    totals[search.width] += case.weight


cdef void try_span(
    const Search* search, const double* inside, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t median,
    Span* best
) noexcept nogil:
    cdef bint placed = places_missing(search), takes_missing
    cdef const double* sums = search.sums if placed else search.known_sums
    cdef double total = search.weight if placed else search.known_weight, weight, merit
    cdef Py_ssize_t j, way
    for way in range(2 if placed and search.missing == LEARNED else 1):
        takes_missing = way == 1
        if placed and search.missing != LEARNED:
            takes_missing = first <= median and median < stop
        weight = inside[search.width] + takes_missing * search.missing_weight
        if min(weight, total - weight) < least(search.min_leaf):
            continue
        for j in range(search.width):
            search.left[j] = inside[j] + takes_missing * search.missing_sums[j]
            search.right[j] = sums[j] - search.left[j]
        merit = purity(search, search.left, weight) + purity(search, search.right, total - weight)
        if merit > best.purity + search.tolerance:
            best[0] = Span(first, stop, merit, weight, takes_missing if placed else 2 * weight >= total)


cdef void try_marks(
    const Search* search, double* inside, Py_ssize_t n_cuts, Py_ssize_t median, Span* best
) noexcept nogil:
    cdef Py_ssize_t marks[MOST_MARKS]
    cdef Py_ssize_t size = search.width + 1, n_marks = 0, n_passed = 0, i, low, high
    cdef double* below = inside + size  # the totals before each mark
    memset(inside, 0, size * sizeof(double))
    for i in range(1, search.n_known):
        add_entry(search, inside, i - 1)
        if is_cut(search, i):
            if n_passed * MOST_MARKS >= n_marks * n_cuts:
                memcpy(below + n_marks * size, inside, size * sizeof(double))
                marks[n_marks] = i
                n_marks += 1
            n_passed += 1
    for low in range(n_marks):
        for high in range(low + 1, n_marks):
            for i in range(size):
                inside[i] = below[high * size + i] - below[low * size + i]
            try_span(search, inside, marks[low], marks[high], median, best)


cdef void move_ends(const Search* search, double* inside, Py_ssize_t median, Span* best) noexcept nogil:
    cdef Py_ssize_t fixed = best.stop, i
    memset(inside, 0, (search.width + 1) * sizeof(double))
    for i in range(fixed - 1, 0, -1):
        add_entry(search, inside, i)
        if is_cut(search, i):
            try_span(search, inside, i, fixed, median, best)
    fixed = best.first
    memset(inside, 0, (search.width + 1) * sizeof(double))
    for i in range(fixed + 1, search.n_known):
        add_entry(search, inside, i - 1)
        if is_cut(search, i):
            try_span(search, inside, fixed, i, median, best)


cdef double price_of_cut(const Search* search, Py_ssize_t n_cuts) noexcept nogil:
    """A chi-square of 2 ln(n_cuts), in the units of the criterion's purity."""
    cdef double spread = 0
    cdef const Case* case
    cdef Py_ssize_t i
    if search.entropy:
        return log2(n_cuts)
    if search.regression:
        for i in range(search.n_known):
            case = search.cases + slot_of(search.entries[i])
            spread += case.weight * (case.target - search.centre) ** 2 / search.known_weight
    else:
        spread = 1 - purity(search, search.sums, search.weight) / search.weight
        spread /= max(count_classes(search, search.sums) - 1, 1)
    return 2 * log(n_cuts) * spread


cdef Span best_range(Search* search, double* scratch, Candidate* best) noexcept nogil:
    """Replaces `best`, the column's best threshold, where a range beats it by more than the price.

    `scratch` has room for MOST_MARKS + 1 totals.
    """
    cdef Span span = Span(0, 0, -INFINITY, 0, False)
    cdef Py_ssize_t n_cuts = 0, median = median_entry(search), i
    for i in range(1, search.n_known):
        n_cuts += is_cut(search, i)
    try_marks(search, scratch, n_cuts, median, &span)
    if span.purity == -INFINITY:
        return span
    if n_cuts > MOST_MARKS:
        move_ends(search, scratch, median, &span)
    # Under C4.5 a threshold has paid for its one cut already.
    span.purity -= (1 + (search.quinlan and search.entropy)) * price_of_cut(search, n_cuts)
    if span.purity > best.purity + search.tolerance:
        best.test = RANGE
        best.missing_branch = not span.takes_missing
        best.purity = span.purity
        best.split_info = two_way_information(search, span.weight)
    return span
