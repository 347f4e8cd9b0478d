"""The best threshold on an ordered column: one pass over its sorted entries, moving rows from right to left.

Growing spends most of its time in these loops, so each criterion has its own. With two classes or a
numeric target, a long column is first summed up in *blocks*. Purity is convex in the sums on the left, so
those at a block's corners bound every cut inside it, and the pass skips the blocks that cannot win.
"""

from libc.math cimport INFINITY, fabs, log2
from libc.string cimport memcpy, memset

from whytree.engine.learn._criteria cimport (
    LEARNED,
    Candidate,
    Search,
    least,
    median_entry,
    n_log_n,
    places_missing,
    two_way_information,
    within_bounds,
)
from whytree.engine.learn._rows cimport Case, Entry, rank_of, slot_of
from whytree.engine.model._nodes cimport THRESHOLD


cdef enum:
    LEAST_BLOCK = 16
    MOST_BLOCKS = 2048
    FEWEST_BLOCKS = 4

cdef struct Block:
    # On the left, before its first entry:
    double weight
    double last_sum
    double bound  # on the purity of its cuts

cdef struct Scan:
    # In: the entries start..stop-1 move left, and cuts may follow those from `first` on. What is on the left
    # already has `left_weight` and the sums `search.left`, or with one sum to follow, `last_sum`.
    Py_ssize_t start
    Py_ssize_t first
    Py_ssize_t stop
    double left_weight
    double last_sum
    double weight
    const double* sums
    double min_side
    # Out: the best cut, if it beat `purity`.
    Py_ssize_t cut
    Py_ssize_t n_cuts
    double purity
    double cut_weight


cdef inline bint is_cut(const Scan* scan, const Entry* entries, Py_ssize_t i, double left) noexcept nogil:
    return (
        rank_of(entries[i]) != rank_of(entries[i + 1])
        and i >= scan.first
        and left >= scan.min_side
        and scan.weight - left >= scan.min_side
    )


cdef inline void try_cut(Scan* scan, Py_ssize_t i, double purity, double left, double tie) noexcept nogil:
    scan.n_cuts += 1
    if purity > scan.purity + tie:
        scan.purity = purity
        scan.cut = i
        scan.cut_weight = left


cdef inline bint goes_wrong_way(
    const Search* search, const Scan* scan, double left_sum, double left
) noexcept nogil:
    return search.bounded and (
        search.direction * (scan.sums[search.width - 1] * left - left_sum * scan.weight) < 0
        or not within_bounds(search, left_sum, left, scan.sums[search.width - 1], scan.weight)
    )


cdef Scan scan_one_sum(const Search* search, Scan scan) noexcept nogil:
    """For two classes or a numeric target."""
    cdef double left = scan.left_weight, left_sum = scan.last_sum
    cdef Py_ssize_t i
    cdef const Entry* entries = search.entries
    cdef const Case* case
    for i in range(scan.start, scan.stop):
        case = search.cases + slot_of(entries[i])
        left += case.weight
        left_sum += case.weight * (case.target - search.centre)
        if is_cut(&scan, entries, i, left) and not goes_wrong_way(search, &scan, left_sum, left):
            try_cut(&scan, i, purity_of_one_sum(search, &scan, left, left_sum), left, search.tolerance)
    return scan


cdef inline double purity_of_one_sum(
    const Search* search, const Scan* scan, double left, double left_sum
) noexcept nogil:
    """Two-class Gini is twice the variance of the class number."""
    cdef double total = scan.sums[search.width - 1], right = scan.weight - left, right_sum = total - left_sum
    cdef double ones = left_sum, purity
    if search.entropy:
        return (
            (n_log_n(search, ones) + n_log_n(search, left - ones) - n_log_n(search, left))
            + (n_log_n(search, right_sum) + n_log_n(search, scan.sums[0] - (left - ones)))
            - n_log_n(search, right)
        )
    purity = (left_sum * left_sum * right + right_sum * right_sum * left) / (left * right)
    return purity if search.regression else 2 * purity + (scan.weight - 2 * total)


cdef Scan scan_blocks(const Search* search, Scan scan) noexcept nogil:
    """Finds the same cut as `scan_one_sum`, but skips the blocks that cannot hold it."""
    cdef Block blocks[MOST_BLOCKS]
    cdef Py_ssize_t stop = scan.stop, size = max(<Py_ssize_t>LEAST_BLOCK, stop // MOST_BLOCKS + 1), at, i
    cdef const Entry* entries = search.entries
    # Near-ties are settled in order, so those some way below the best are still seen.
    cdef double floor = sum_blocks(search, &scan, size, blocks) - 200 * search.tolerance
    for at in range((stop + size - 1) // size):
        scan.start, scan.stop = at * size, min(at * size + size, stop)
        if rank_of(entries[scan.start]) == rank_of(entries[scan.stop]):
            continue
        if blocks[at].bound >= max(floor, scan.purity):
            scan.left_weight, scan.last_sum = blocks[at].weight, blocks[at].last_sum
            scan = scan_one_sum(search, scan)
        elif search.quinlan:
            for i in range(scan.start, scan.stop):
                scan.n_cuts += rank_of(entries[i]) != rank_of(entries[i + 1])
    return scan


cdef double sum_blocks(const Search* search, const Scan* scan, Py_ssize_t size, Block* block) noexcept nogil:
    """Fills the blocks, and returns the best purity among the cuts that end one."""
    cdef double left = scan.left_weight, left_sum = scan.last_sum, best = -INFINITY, centre = search.centre
    cdef double weight, amount, swing, at_start = INFINITY, at_end
    cdef Py_ssize_t start = 0, stop, i
    cdef const Entry* entries = search.entries
    cdef const Case* case
    while start < scan.stop:
        stop = min(start + size, scan.stop)
        weight = amount = swing = 0
        for i in range(start, stop):
            case = search.cases + slot_of(entries[i])
            weight += case.weight
            amount += case.weight * (case.target - centre)
            swing += fabs(case.weight * (case.target - centre))
        block[0] = Block(left, left_sum, INFINITY)
        at_end = INFINITY
        if min(left + weight, scan.weight - left - weight) >= scan.min_side:
            at_end = purity_of_one_sum(search, scan, left + weight, left_sum + amount)
        # A block in which some cuts are not allowed keeps no bound, so it is never skipped.
        if max(at_start, at_end) < INFINITY and start >= scan.first:
            block.bound = max(at_start, at_end, at_corners(search, scan, block, weight, amount, swing))
        left, left_sum = left + weight, left_sum + amount
        if is_cut(scan, entries, stop - 1, left) and not goes_wrong_way(search, scan, left_sum, left):
            best = max(best, at_end)
        start, at_start = stop, at_end
        block += 1
    return best


cdef inline double at_corners(
    const Search* search, const Scan* scan, const Block* block, double weight, double amount, double swing
) noexcept nogil:
    """The purity if the block's rows came in the best order. `swing` sums the absolute amounts."""
    cdef double left = block.weight, highest = block.last_sum + (amount + swing) / 2, lowest = highest - swing
    if not search.regression:
        return max(
            purity_of_one_sum(search, scan, left + amount, block.last_sum + amount),
            purity_of_one_sum(search, scan, left + weight - amount, block.last_sum),
        )
    return max(
        purity_of_one_sum(search, scan, left, highest),
        purity_of_one_sum(search, scan, left, lowest),
        purity_of_one_sum(search, scan, left + weight, highest),
        purity_of_one_sum(search, scan, left + weight, lowest),
    )


cdef Scan scan_gini(const Search* search, Scan scan) noexcept nogil:
    cdef double left = scan.left_weight, left_squares = 0, right_squares = 0, weight, before, purity
    cdef Py_ssize_t i, label
    cdef const Entry* entries = search.entries
    for label in range(search.width):
        left_squares += search.left[label] ** 2
        right_squares += (scan.sums[label] - search.left[label]) ** 2
    for i in range(scan.start, scan.stop):
        weight = search.cases[slot_of(entries[i])].weight
        label = <Py_ssize_t>search.cases[slot_of(entries[i])].target
        before = search.left[label]
        search.left[label] = before + weight
        left += weight
        left_squares += weight * (2 * before + weight)
        right_squares -= weight * (2 * (scan.sums[label] - before) - weight)
        if is_cut(&scan, entries, i, left):
            purity = left_squares / left + right_squares / (scan.weight - left)
            try_cut(&scan, i, purity, left, search.tolerance)
    return scan


cdef Scan scan_entropy(const Search* search, Scan scan) noexcept nogil:
    cdef double left = scan.left_weight, total = 0, term, purity
    cdef double* terms = search.right
    cdef Py_ssize_t i, label
    cdef const Entry* entries = search.entries
    cdef const Case* case
    for label in range(search.width):
        terms[label] = class_term(search, scan.sums, label)
        total += terms[label]
    for i in range(scan.start, scan.stop):
        case = search.cases + slot_of(entries[i])
        label = <Py_ssize_t>case.target
        left += case.weight
        search.left[label] += case.weight
        term = class_term(search, scan.sums, label)
        total += term - terms[label]
        terms[label] = term
        if is_cut(&scan, entries, i, left):
            purity = total - n_log_n(search, left) - n_log_n(search, scan.weight - left)
            try_cut(&scan, i, purity, left, search.tolerance)
    return scan


cdef inline double class_term(const Search* search, const double* sums, Py_ssize_t label) noexcept nogil:
    return n_log_n(search, search.left[label]) + n_log_n(search, sums[label] - search.left[label])


cdef bint run(
    Search* search, Scan* scan, Py_ssize_t first, Py_ssize_t stop, bint missing_left
) noexcept nogil:
    """One pass, with the missing values on the left or not. Says whether it found a better cut."""
    cdef double before = scan.purity
    scan.start, scan.first = 0, first
    scan.stop = min(stop, search.n_known - 1)
    scan.n_cuts = 0
    scan.left_weight = search.missing_weight if missing_left else 0
    if missing_left:
        memcpy(search.left, search.missing_sums, search.width * sizeof(double))
    else:
        memset(search.left, 0, search.width * sizeof(double))
    scan.last_sum = search.left[search.width - 1]
    if search.width <= 2 and scan.stop >= FEWEST_BLOCKS * LEAST_BLOCK:
        scan[0] = scan_blocks(search, scan[0])
    elif search.width <= 2:
        scan[0] = scan_one_sum(search, scan[0])
    elif search.entropy:
        scan[0] = scan_entropy(search, scan[0])
    else:
        scan[0] = scan_gini(search, scan[0])
    return scan.purity > before


cdef void best_cut(Search* search, Candidate* best) noexcept nogil:
    cdef Py_ssize_t n = search.n_known, median, n_cuts
    cdef bint placed = places_missing(search), missing_left
    cdef Scan scan
    scan.purity = -INFINITY
    scan.weight = search.weight if placed else search.known_weight
    scan.sums = search.sums if placed else search.known_sums
    scan.min_side = search.min_leaf
    if search.quinlan:
        scan.min_side = max(search.min_leaf, min(25.0, 0.1 * search.known_weight / search.width))
    scan.min_side = least(scan.min_side)
    if not placed:
        run(search, &scan, 0, n, False)
        n_cuts = scan.n_cuts
        missing_left = 2 * scan.cut_weight >= scan.weight * (1 - 1e-12)
    elif search.missing == LEARNED:
        run(search, &scan, 0, n, False)
        n_cuts = scan.n_cuts
        missing_left = run(search, &scan, 0, n, True)
        n_cuts = max(n_cuts, scan.n_cuts)
    else:
        median = median_entry(search)
        run(search, &scan, 0, median, False)
        n_cuts = scan.n_cuts
        missing_left = run(search, &scan, median, n, True)
        n_cuts += scan.n_cuts
    if scan.purity == -INFINITY:  # no cut is allowed, or the weights are so small that every purity is NaN
        return
    best.test = THRESHOLD
    best.cut = scan.cut
    best.missing_branch = not missing_left
    best.purity = scan.purity
    best.split_info = two_way_information(search, scan.cut_weight)
    if search.quinlan and search.entropy:
        best.purity -= log2(n_cuts)  # the bits that it takes to say which cut was chosen
