# The best test of one feature, from its histogram.
#
# Rows with gradients G and hessians H, in all, are best moved by the *step* -G / (H + l2), kept within their
# node's bounds. Their *merit* is twice the loss that this step saves; a test *gains* the merit it adds.
# Bins are put in a line (numbers by size, categories by step), and every cut of the line is tried.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from whytree.engine.learn.boosting._histograms cimport Tally, add_tally, subtract_tally
from whytree.engine.model._nodes cimport PRESENCE, SUBSET, THRESHOLD

# These mirror binning.py.
cdef enum:
    MISSING = 0
    RARE = 1
    FIRST_CATEGORY = 2
    N_BINS = 256

cdef struct Rules:
    double gradient_unit  # what 1 in a tally stands for
    double hessian_unit
    double l2
    double min_leaf  # as a tally's weight

cdef struct Region:
    Tally total
    double low  # the bounds of a step
    double high

cdef struct Split:
    double merit
    Tally first  # of branch 0
    int32_t test
    int32_t feature
    int32_t edge
    uint8_t branches[N_BINS]  # by bin


cdef inline double step_of(const Rules* rules, const Region* region, const Tally* tally) noexcept nogil:
    cdef double step = -tally.gradient * rules.gradient_unit / (tally.hessian * rules.hessian_unit + rules.l2)
    return min(max(step, region.low), region.high)


cdef inline double merit_of(const Rules* rules, const Tally* tally, double step) noexcept nogil:
    cdef double curvature = tally.hessian * rules.hessian_unit + rules.l2
    return -step * (2 * rules.gradient_unit * tally.gradient + curvature * step)


cdef inline bint improves(
    const Rules* rules, const Region* region, Tally first, int direction, Split* best
) noexcept nogil:
    """Whether setting `first` apart is allowed and beats `best`, which then takes its merit."""
    cdef Tally second = without(region.total, &first)
    if first.weight < rules.min_leaf or second.weight < rules.min_leaf:
        return False
    # Most cuts fall short even with unbounded steps, which shows without a division.
    cdef double pull = first.gradient * rules.gradient_unit
    cdef double other_pull = second.gradient * rules.gradient_unit
    cdef double bend = first.hessian * rules.hessian_unit + rules.l2
    cdef double other_bend = second.hessian * rules.hessian_unit + rules.l2
    if pull * pull * other_bend + other_pull * other_pull * bend < best.merit * bend * other_bend:
        return False
    cdef double first_step = step_of(rules, region, &first), second_step = step_of(rules, region, &second)
    cdef double merit = merit_of(rules, &first, first_step) + merit_of(rules, &second, second_step)
    if merit <= best.merit + 1e-12 * abs(best.merit):
        return False
    if direction and direction * (second_step - first_step) <= 0:
        return False
    best.merit, best.first = merit, first
    return True


cdef inline int best_cut(
    const Rules* rules,
    const Region* region,
    const Tally* bins,
    const uint8_t* line,
    int length,
    int direction,
    Split* best,
) noexcept nogil:
    """How many bins of `line` go to branch 0, or 0 if no cut beats `best`. Places missing values too."""
    cdef Tally first = Tally(0, 0, 0), with_missing = bins[MISSING]
    cdef bint has_missing = bins[MISSING].weight > 0
    cdef int at, cut = 0, missing_branch = 0
    for at in range(length - 1):
        add_tally(&first, bins + line[at])
        if improves(rules, region, first, direction, best):
            cut, missing_branch = at + 1, 1
        if has_missing:
            add_tally(&with_missing, bins + line[at])
            if improves(rules, region, with_missing, direction, best):
                cut, missing_branch = at + 1, 0
    if cut:
        memset(best.branches, 1, N_BINS)
        best.branches[MISSING] = missing_branch if has_missing else is_lighter(region, &best.first)
    return cut


cdef inline bint is_lighter(const Region* region, const Tally* first) noexcept nogil:
    return first.weight < region.total.weight - first.weight


cdef inline bint try_threshold(
    const Rules* rules, const Region* region, const Tally* bins, int n_bins, int direction, Split* best
) noexcept nogil:
    cdef uint8_t line[N_BINS]
    cdef int at, length = 0
    for at in range(1, n_bins):
        line[length] = at
        length += bins[at].weight > 0
    cdef int cut = best_cut(rules, region, bins, line, length, direction, best)
    if cut:
        # The middle one of the edges between the two sides.
        best.test, best.edge = THRESHOLD, (line[cut - 1] + line[cut] - 1) // 2 - 1
        memset(&best.branches[1], 0, best.edge + 1)
    return cut > 0


cdef inline bint try_subset(
    const Rules* rules, const Region* region, const Tally* counted, int n_bins, Split* best
) noexcept nogil:
    """Categories lighter than a leaf move as one, lest each be placed by its own noise, and go unlisted."""
    cdef Tally bins[N_BINS]
    cdef uint8_t line[N_BINS]
    cdef double steps[N_BINS]
    cdef int at, place, length = 0
    bins[MISSING], bins[RARE] = counted[MISSING], counted[RARE]
    for at in range(n_bins - 1, MISSING, -1):
        if at != RARE:
            if counted[at].weight < rules.min_leaf:
                add_tally(&bins[RARE], counted + at)
                continue
            bins[at] = counted[at]
        elif bins[RARE].weight == 0:
            continue
        steps[at] = step_of(rules, region, &bins[at])
        place = length
        while place and steps[line[place - 1]] >= steps[at]:
            line[place] = line[place - 1]
            place -= 1
        line[place] = at
        length += 1
    cdef int cut = best_cut(rules, region, bins, line, length, 0, best)
    if not cut:
        return False
    best.test = SUBSET
    for at in range(cut):
        best.branches[line[at]] = 0
    # Branch 1 takes whatever is not listed, so it must be the rare categories' side, or else the heavier.
    if best.branches[RARE] == 0 if bins[RARE].weight else not is_lighter(region, &best.first):
        for at in range(length):
            best.branches[line[at]] ^= 1
        best.branches[MISSING] ^= 1
        best.first = without(region.total, &best.first)
    return True


cdef inline bint try_presence(
    const Rules* rules, const Region* region, const Tally* bins, Split* best
) noexcept nogil:
    if not improves(rules, region, without(region.total, bins + MISSING), 0, best):
        return False
    best.test = PRESENCE
    memset(best.branches, 0, N_BINS)
    best.branches[MISSING] = 1
    return True


cdef inline Tally without(Tally total, const Tally* part) noexcept nogil:
    subtract_tally(&total, part)
    return total
