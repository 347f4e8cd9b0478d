"""The best test on a categorical column. A *group* is the rows of one category at the node."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memset

from whytree.engine.learn._criteria cimport (
    LEARNED,
    MOST_COMMON,
    add_case,
    class_rank,
    gain_from_missing,
    information,
    least,
    places_missing,
    purity,
    two_way_information,
    within_bounds,
)
from whytree.engine.learn._rows cimport Case, Entry, rank_of, slot_of
from whytree.engine.model._nodes cimport MULTIWAY, SUBSET

cdef enum:
    MOST_GROUPS_TO_ENUMERATE = 10  # 511 subsets
    MOST_ORDERINGS = 8


cdef Py_ssize_t gather(const Search* search, Groups* groups) noexcept nogil:
    """Fills `groups` in category order, and returns the heaviest."""
    cdef Group* group
    cdef const Case* case
    cdef const Entry* entries = search.entries
    cdef Py_ssize_t i = 0, heaviest = 0
    cdef double weight, zeros, ones
    cdef uint32_t category
    groups.n = 0
    while i < search.n_known:
        group, category = groups.items + groups.n, rank_of(entries[i])
        group[0] = Group(0, 0, groups.sums + groups.n * search.width, category, False)
        groups.n += 1
        weight = zeros = ones = 0
        if search.width != 2:
            memset(group.sums, 0, search.width * sizeof(double))
        while i < search.n_known and rank_of(entries[i]) == category:
            case = search.cases + slot_of(entries[i])
            weight += case.weight
            if search.width == 2:  # in registers, as in `Splitter.enter`
                zeros += case.weight * (1 - case.target)
                ones += case.weight * case.target
            else:
                add_case(search, group.sums, case)
            i += 1
        group.weight = weight
        if search.width == 2:
            group.sums[0], group.sums[1] = zeros, ones
    for i in range(groups.n):
        if least(groups.items[i].weight) > groups.items[heaviest].weight:
            heaviest = i
    return heaviest


cdef void absorb_missing(const Search* search, Group* group) noexcept nogil:
    cdef Py_ssize_t j
    group.weight += search.missing_weight
    for j in range(search.width):
        group.sums[j] += search.missing_sums[j]


cdef Py_ssize_t large_groups_lacking(const Search* search, const Groups* groups) noexcept nogil:
    """How many more groups would have to reach `min_leaf` for a branch each to be allowed."""
    cdef Py_ssize_t n_lacking = 2 if search.quinlan else max(groups.n, 2), i
    for i in range(groups.n):
        n_lacking -= groups.items[i].weight >= least(search.min_leaf)
    return n_lacking


cdef Py_ssize_t best_for_missing(Search* search, const Groups* groups) noexcept nogil:
    """The group that loses least purity by taking the missing values, among those `min_leaf` allows."""
    cdef Py_ssize_t i, with_missing = 0, n_lacking = large_groups_lacking(search, groups)
    cdef double change, best = -INFINITY, enough = least(search.min_leaf)
    cdef const Group* group
    for i in range(groups.n):
        group = groups.items + i
        if n_lacking > 0 and not group.weight < enough <= group.weight + search.missing_weight:
            continue
        change = gain_from_missing(search, group.sums, group.weight)
        if change > best + search.tolerance:
            best = change
            with_missing = i
    return with_missing


cdef void best_multiway(Search* search, Groups* groups, Candidate* best) noexcept nogil:
    cdef Py_ssize_t with_missing = gather(search, groups), i
    best.split_info = 0
    if places_missing(search):
        if search.missing == LEARNED:
            with_missing = best_for_missing(search, groups)
        absorb_missing(search, groups.items + with_missing)
    else:
        best.split_info = information(search, search.missing_weight)
    best.purity = 0
    for i in range(groups.n):
        best.purity += purity(search, groups.items[i].sums, groups.items[i].weight)
        best.split_info += information(search, groups.items[i].weight)
    if large_groups_lacking(search, groups) <= 0:
        best.test = MULTIWAY
        best.missing_branch = groups.items[with_missing].category


cdef struct Division:
    # Groups move between the sides one at a time; `search.left` holds the sums on the left.
    const double* sums
    double weight
    double left_weight
    double best  # the purity of the best division that is allowed
    double best_of_any_size


cdef void move(Search* search, Division* division, const Group* group, double sign) noexcept nogil:
    cdef Py_ssize_t j
    division.left_weight += sign * group.weight
    for j in range(search.width):
        search.left[j] += sign * group.sums[j]


cdef void empty_left(Search* search, Division* division) noexcept nogil:
    division.left_weight = 0
    memset(search.left, 0, search.width * sizeof(double))


cdef bint improves(Search* search, Division* division) noexcept nogil:
    cdef double right_weight = division.weight - division.left_weight, total
    cdef Py_ssize_t j
    for j in range(search.width):
        search.right[j] = division.sums[j] - search.left[j]
    total = purity(search, search.left, division.left_weight) + purity(search, search.right, right_weight)
    division.best_of_any_size = max(division.best_of_any_size, total)
    if min(division.left_weight, right_weight) < least(search.min_leaf):
        return False
    j = search.width - 1
    if not within_bounds(search, search.left[j], division.left_weight, division.sums[j], division.weight):
        return False
    if total <= division.best + search.tolerance:
        return False
    division.best = total
    return True


cdef inline bint precedes(const Group* first, const Group* second) noexcept nogil:
    return first.key < second.key or (first.key == second.key and first.category < second.category)


cdef void sort_by_key(Groups* groups) noexcept nogil:
    """Shell's sort. Most nodes have a handful of groups, for which `qsort` takes several times as long."""
    cdef Py_ssize_t gap = groups.n, i, place
    cdef Group group
    while gap > 1:
        gap = gap * 5 // 11 if gap > 12 else 1
        for i in range(gap, groups.n):
            group, place = groups.items[i], i
            while place >= gap and precedes(&group, groups.items + place - gap):
                groups.items[place] = groups.items[place - gap]
                place -= gap
            groups.items[place] = group


cdef void sort_by_category(Groups* groups) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(groups.n):
        groups.items[i].key = 0
    sort_by_key(groups)


cdef void try_ordering(Search* search, Groups* groups, Division* division, Py_ssize_t label) noexcept nogil:
    """Cuts the groups in order of one class's share, or of their mean: exact for two classes or numbers."""
    cdef Py_ssize_t i, last_left = -1
    for i in range(groups.n):
        groups.items[i].key = groups.items[i].sums[label] / groups.items[i].weight
    sort_by_key(groups)
    empty_left(search, division)
    for i in range(groups.n - 1):
        move(search, division, groups.items + i, 1)
        if improves(search, division):
            last_left = i
    if last_left >= 0:
        for i in range(groups.n):
            groups.items[i].on_left = i <= last_left


cdef void try_every_subset(Search* search, Groups* groups, Division* division) noexcept nogil:
    """In Gray code order, where one subset differs from the next by a single group."""
    cdef unsigned int step, members = 0, best_members = 0
    cdef Py_ssize_t i
    empty_left(search, division)
    for step in range(1, 1U << (groups.n - 1)):
        i = 0
        while not step >> i & 1:
            i += 1
        members ^= 1U << i
        move(search, division, groups.items + i, 1 if members >> i & 1 else -1)
        if improves(search, division):
            best_members = members
    if best_members:
        for i in range(groups.n):
            groups.items[i].on_left = best_members >> i & 1


cdef void try_heaviest_classes(Search* search, Groups* groups, Division* division) noexcept nogil:
    cdef Py_ssize_t label
    for label in range(search.width):
        if division.sums[label] > 0 and class_rank(search, division.sums, label) < MOST_ORDERINGS:
            try_ordering(search, groups, division, label)


cdef void best_subset(Search* search, Groups* groups, Candidate* best) noexcept nogil:
    """Leaves `groups` with the lighter side on the left.

    Categories that have no rows here go right, and so join the heavier side.
    """
    cdef Py_ssize_t heaviest = gather(search, groups), i, n_categories_left = 0
    cdef int with_missing = groups.items[heaviest].category
    cdef Py_ssize_t n_categories = groups.n
    cdef bint placed = places_missing(search), few, flip
    cdef Division division = Division(search.known_sums, search.known_weight, 0, -INFINITY, -INFINITY)
    if placed:
        division.sums = search.sums
        division.weight = search.weight
        if search.missing == LEARNED:
            with_missing = -1
            groups.items[groups.n] = Group(0, search.missing_weight, search.missing_sums, with_missing, False)
            groups.n += 1
        else:
            absorb_missing(search, groups.items + heaviest)
    few = groups.n <= MOST_GROUPS_TO_ENUMERATE
    if search.width <= 2:
        try_ordering(search, groups, &division, search.width - 1)
        # An ordering is only sure to hold the best division while `min_leaf` does not rule that one out.
        if few and division.best_of_any_size > division.best + search.tolerance:
            try_every_subset(search, groups, &division)
    elif few:
        try_every_subset(search, groups, &division)
    else:
        try_heaviest_classes(search, groups, &division)
    if division.best == -INFINITY:
        return

    division.left_weight = 0
    for i in range(groups.n):
        if groups.items[i].on_left:
            division.left_weight += groups.items[i].weight
            n_categories_left += groups.items[i].category >= 0
    if n_categories_left == 0 or n_categories_left == n_categories:
        return  # the missing values against all others: that is the presence test
    flip = 2 * division.left_weight > division.weight
    best.test = SUBSET
    best.purity = division.best
    best.split_info = two_way_information(search, division.left_weight)
    best.missing_branch = 1
    for i in range(groups.n):
        groups.items[i].on_left ^= flip
        if groups.items[i].category == with_missing and (placed or search.missing == MOST_COMMON):
            best.missing_branch = not groups.items[i].on_left
