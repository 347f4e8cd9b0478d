# What the split search shares: the criteria, the node being searched, and a column's best test.
#
# A group of rows is summed up as its weight and its *sums*: the weight of each class or, in regression, one
# weighted sum of the target less the node's mean. Its *purity* is additive over groups, and the purity
# that a split adds, divided by the node's weight, is the split's gain. Gini and variance share one formula.

from libc.math cimport log2
from libc.stdint cimport int32_t
from libc.string cimport memset

from whytree.engine.learn._rows cimport Case, Entry, is_missing, slot_of

# The order of `MISSING_POLICIES` in growth.py.
cdef enum:
    FRACTIONAL = 0
    LEARNED = 1
    MOST_COMMON = 2
    PROBABILISTIC = 3

cdef struct Search:
    # The same for the whole tree:
    bint regression
    bint entropy
    bint quinlan
    bint bounded  # whether any feature is monotone
    Py_ssize_t width  # of the sums
    double min_leaf
    const double* n_log_n  # for whole n
    # The node:
    const Case* cases
    double weight
    double* sums
    double centre
    double low  # the bounds on a branch's mean, or its share of class 1, less `centre`
    double high
    double tolerance  # purities closer than this tie
    bint whole  # every weight is a whole number, and their sum is within `n_log_n`
    # The column:
    const Entry* entries
    int missing
    int direction  # 1 or -1 where the mean, or the share of class 1, must rise or fall across a cut
    Py_ssize_t n_known
    double known_weight
    double* known_sums
    double missing_weight
    double* missing_sums
    # Scratch space for sums:
    double* left
    double* right

cdef struct Candidate:
    int32_t test  # LEAF where the column has no valid test
    int32_t missing_branch
    Py_ssize_t cut  # for a threshold, the last entry on the left
    double purity
    double gain
    double split_info


cdef inline double n_log_n(const Search* search, double n) noexcept nogil:
    if search.whole:
        return search.n_log_n[<Py_ssize_t>n]
    return n * log2(n) if n > 0 else 0


cdef inline double purity(const Search* search, const double* sums, double weight) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t j
    if weight <= 0:
        return 0
    if search.entropy:
        for j in range(search.width):
            total += n_log_n(search, sums[j])
        return total - n_log_n(search, weight)
    for j in range(search.width):
        total += sums[j] * sums[j]
    return total / weight


cdef inline double gain_from_missing(const Search* search, const double* sums, double weight) noexcept nogil:
    """The purity that a group gains by taking in the missing values. Overwrites `search.left`."""
    cdef Py_ssize_t j
    for j in range(search.width):
        search.left[j] = sums[j] + search.missing_sums[j]
    return purity(search, search.left, weight + search.missing_weight) - purity(search, sums, weight)


cdef inline Py_ssize_t count_classes(const Search* search, const double* sums) noexcept nogil:
    cdef Py_ssize_t n_classes = 0, j
    for j in range(search.width):
        n_classes += sums[j] > 0
    return n_classes


cdef inline Py_ssize_t class_rank(const Search* search, const double* sums, Py_ssize_t label) noexcept nogil:
    """From 0 for the heaviest class, and the first of equals."""
    cdef Py_ssize_t rank = 0, j
    for j in range(search.width):
        rank += sums[j] > sums[label] or (sums[j] == sums[label] and j < label)
    return rank


cdef inline void add_case(const Search* search, double* sums, const Case* case) noexcept nogil:
    if search.regression:
        sums[0] += case.weight * (case.target - search.centre)
    else:
        sums[<Py_ssize_t>case.target] += case.weight


cdef inline bint within_bounds(
    const Search* search, double left_sum, double left, double total_sum, double total
) noexcept nogil:
    """For a division in two, by the last of the sums and the weight: of the left side, and of both."""
    return not search.bounded or (
        search.low * left <= left_sum <= search.high * left
        and search.low * (total - left) <= total_sum - left_sum <= search.high * (total - left)
    )


cdef inline bint places_missing(const Search* search) noexcept nogil:
    """Whether this column has missing values here that join one branch, and so count in a split's purity."""
    return search.missing_weight > 0 and (search.missing == LEARNED or search.missing == MOST_COMMON)


cdef inline void enter_entries(Search* search, const Entry* entries, Py_ssize_t n_rows) noexcept nogil:
    """Makes a sorted list of the node's rows the column that is searched."""
    cdef const Case* case
    cdef Py_ssize_t j
    search.entries = entries
    search.n_known = n_rows
    search.missing_weight = 0
    memset(search.missing_sums, 0, search.width * sizeof(double))
    while search.n_known and is_missing(entries[search.n_known - 1]):
        search.n_known -= 1
        case = search.cases + slot_of(entries[search.n_known])
        search.missing_weight += case.weight
        add_case(search, search.missing_sums, case)
    search.known_weight = search.weight - search.missing_weight
    for j in range(search.width):
        search.known_sums[j] = search.sums[j] - search.missing_sums[j]


cdef inline Py_ssize_t median_entry(const Search* search) noexcept nogil:
    cdef double weight = 0
    cdef Py_ssize_t i
    for i in range(search.n_known):
        weight += search.cases[slot_of(search.entries[i])].weight
        if 2 * weight >= search.known_weight * (1 - 1e-12):
            return i
    return search.n_known - 1


cdef inline double gain_of(const Search* search, double after) noexcept nogil:
    """Of a test on this column whose branches have the purity `after`."""
    cdef double before
    if places_missing(search):
        before = purity(search, search.sums, search.weight)
    else:
        before = purity(search, search.known_sums, search.known_weight)
    return (after - before) / search.weight if after - before > search.tolerance else 0


cdef inline double least(double weight) noexcept nogil:
    """A minimum weight, eased so that rounding in a sum of fractions does not fail it."""
    return weight * (1 - 1e-7)


cdef inline double information(const Search* search, double weight) noexcept nogil:
    """One branch's term of the split information."""
    return -weight / search.weight * log2(weight / search.weight) if weight > 0 else 0


cdef inline double two_way_information(const Search* search, double left_weight) noexcept nogil:
    """The split information of a binary test. Rows that join neither side count as a third branch."""
    cdef double apart = 0 if places_missing(search) else search.missing_weight
    return (
        information(search, left_weight)
        + information(search, search.weight - apart - left_weight)
        + information(search, apart)
    )
