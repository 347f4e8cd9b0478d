# The best test of one feature, from its histogram.
#
# Rows with gradients G and hessians H, in all, are best moved by the *step* -G / (H + l2), kept within their
# node's bounds. Their *merit* is twice the loss that this step saves; a test *gains* the merit it adds.
# Bins are put in a line (numbers by size, categories by step), and every cut of the line is tried.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from whytree.engine.learn.boosting._histograms cimport Sums, add_sums, subtract_sums
from whytree.engine.model._nodes cimport PRESENCE, SUBSET, THRESHOLD

# These mirror binning.py.
cdef enum:
    MISSING = 0
    RARE = 1
    FIRST_CATEGORY = 2
    N_BINS = 256

cdef struct Params:
    double gradient_unit  # the value of 1 in fixed point
    double hessian_unit
    double l2
    double min_leaf  # in fixed point

cdef struct Region:
    Sums total
    double low  # the bounds of a step
    double high

cdef struct Split:
    double merit
    Sums first  # of branch 0
    int32_t test
    int32_t feature
    int32_t edge
    uint8_t branches[N_BINS]  # by bin


cdef inline double step_of(const Params* params, const Region* region, const Sums* sums) noexcept nogil:
    cdef double curvature = sums.hessian * params.hessian_unit + params.l2
    return min(max(-sums.gradient * params.gradient_unit / curvature, region.low), region.high)


cdef inline double merit_of(const Params* params, const Sums* sums, double step) noexcept nogil:
    cdef double curvature = sums.hessian * params.hessian_unit + params.l2
    return -step * (2 * params.gradient_unit * sums.gradient + curvature * step)


cdef inline bint improves(
    const Params* params, const Region* region, Sums first, int direction, Split* best
) noexcept nogil:
    """Whether setting `first` apart is allowed and beats `best`, which then takes its merit."""
    cdef Sums second = without(region.total, &first)
    if first.weight < params.min_leaf or second.weight < params.min_leaf:
        return False
    # Most cuts fall short even with unbounded steps, and that can be checked without a division.
    cdef double g1 = first.gradient * params.gradient_unit
    cdef double g2 = second.gradient * params.gradient_unit
    cdef double h1 = first.hessian * params.hessian_unit + params.l2
    cdef double h2 = second.hessian * params.hessian_unit + params.l2
    if g1 * g1 * h2 + g2 * g2 * h1 < best.merit * h1 * h2:
        return False
    cdef double first_step = step_of(params, region, &first), second_step = step_of(params, region, &second)
    cdef double merit = merit_of(params, &first, first_step) + merit_of(params, &second, second_step)
    if merit <= best.merit + 1e-12 * abs(best.merit):
        return False
    if direction and direction * (second_step - first_step) <= 0:
        return False
    best.merit, best.first = merit, first
    return True


cdef inline int best_cut(
    const Params* params,
    const Region* region,
    const Sums* bins,
    const uint8_t* line,
    int length,
    int direction,
    Split* best,
) noexcept nogil:
    """How many bins of `line` go to branch 0, or 0 if no cut beats `best`. Places missing values too."""
    cdef Sums first = Sums(0, 0, 0), with_missing = bins[MISSING]
    cdef bint has_missing = bins[MISSING].weight > 0
    cdef int at, cut = 0, missing_branch = 0
    for at in range(length - 1):
        add_sums(&first, bins + line[at])
        if improves(params, region, first, direction, best):
            cut, missing_branch = at + 1, 1
        if has_missing:
            add_sums(&with_missing, bins + line[at])
            if improves(params, region, with_missing, direction, best):
                cut, missing_branch = at + 1, 0
    if cut:
        memset(best.branches, 1, N_BINS)
        best.branches[MISSING] = missing_branch if has_missing else is_lighter(region, &best.first)
    return cut


cdef inline bint is_lighter(const Region* region, const Sums* first) noexcept nogil:
    return first.weight < region.total.weight - first.weight


cdef inline bint try_threshold(
    const Params* params, const Region* region, const Sums* bins, int n_bins, int direction, Split* best
) noexcept nogil:
    cdef uint8_t line[N_BINS]
    cdef int at, length = 0
    for at in range(1, n_bins):
        line[length] = at
        length += bins[at].weight > 0
    cdef int cut = best_cut(params, region, bins, line, length, direction, best)
    if cut:
        # The middle one of the edges between the two sides.
        best.test, best.edge = THRESHOLD, (line[cut - 1] + line[cut] - 1) // 2 - 1
        memset(&best.branches[1], 0, best.edge + 1)
    return cut > 0


cdef inline bint try_subset(
    const Params* params, const Region* region, const Sums* counted, int n_bins, Split* best
) noexcept nogil:
    """Categories lighter than `min_leaf` share one bin, since each alone would be placed by noise."""
    cdef Sums bins[N_BINS]
    cdef uint8_t line[N_BINS]
    cdef double steps[N_BINS]
    cdef int at, place, length = 0
    bins[MISSING], bins[RARE] = counted[MISSING], counted[RARE]
    for at in range(n_bins - 1, MISSING, -1):
        if at != RARE:
            if counted[at].weight < params.min_leaf:
                add_sums(&bins[RARE], counted + at)
                continue
            bins[at] = counted[at]
        elif bins[RARE].weight == 0:
            continue
        steps[at] = step_of(params, region, &bins[at])
        place = length
        while place and steps[line[place - 1]] >= steps[at]:
            line[place] = line[place - 1]
            place -= 1
        line[place] = at
        length += 1
    cdef int cut = best_cut(params, region, bins, line, length, 0, best)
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
    const Params* params, const Region* region, const Sums* bins, Split* best
) noexcept nogil:
    if not improves(params, region, without(region.total, bins + MISSING), 0, best):
        return False
    best.test = PRESENCE
    memset(best.branches, 0, N_BINS)
    best.branches[MISSING] = 1
    return True


cdef inline Sums without(Sums total, const Sums* part) noexcept nogil:
    subtract_sums(&total, part)
    return total
