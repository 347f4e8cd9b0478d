"""Finds the best new rule among some rows: those that meet a *stem*, cut once more on one feature.

`screen` ranks a stem's features cheaply, as a tree would. `scan` then values each cut of one feature by what
it would save after all points had been fitted again, to second order. With g and h the rows' gradients and
hessians, A the loss's curvature in the points, and b[t] the sum of h where both the cut and term t hold:

    u = A⁻¹ b        novelty = Σh + ridge - b·u        gain = (Σg)² / (2 × novelty)

The same figures give the gain from putting the cut in the place of any one rule. A set of bins is a mask.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from whytree.engine.points._design cimport Design

import numpy as np

cdef enum:
    N_BINS = 64
    # Where a line of sums has its gradients and its real rows. Then come b, and then u.
    GRADIENT = 0
    SUPPORT = 1
    TERMS = 2


cdef struct Move:
    double gain
    uint64_t mask
    int32_t replaced


cdef class Scanner:
    """For one fit of the points. Prices are in loss: `refunds[term]` is what a rule pays beyond the least."""

    cdef const uint8_t[:, ::1] by_row, by_feature
    cdef const uint8_t[::1] is_categorical
    cdef const int32_t[::1] n_bins
    cdef const double[::1] gradients, hessians, support, points, refunds
    cdef const double[:, ::1] inverse
    cdef Design design
    cdef Py_ssize_t n_terms, width
    cdef double ridge, least_support, category_price, gap_price, total_hessian
    # `lines` has each bin's sums; `running` those of the bins passed, `total` of all, `side` of a cut.
    cdef double[:, ::1] lines
    cdef double[::1] running, total, side, reciprocals
    cdef Move addition, exchange

    def __init__(self, table, fit, support, refunds, *, ridge, least_support, category_price, gap_price):
        self.by_row, self.by_feature = table.by_row, table.by_feature
        self.is_categorical, self.n_bins = table.is_categorical, table.n_bins
        self.points, _, self.gradients, self.hessians, self.inverse, self.design = fit
        self.support, self.refunds, self.total_hessian = support, refunds, fit.hessians.sum()
        self.ridge, self.least_support = ridge, least_support
        self.category_price, self.gap_price = category_price, gap_price
        self.n_terms = len(fit.points)
        self.width = TERMS + 2 * self.n_terms
        self.lines = np.empty((N_BINS, self.width))
        self.running, self.total, self.side = np.empty((3, self.width))
        self.reciprocals = 1 / fit.inverse.diagonal()

    def histograms(self, const int32_t[::1] rows):
        """`[feature, bin]`: the sums of the gradients and of the hessians."""
        cdef double[:, :, ::1] sums = np.zeros((self.by_row.shape[1], N_BINS, 2))
        cdef Py_ssize_t at, feature
        cdef const uint8_t* bins
        cdef double* cell
        cdef double gradient, hessian
        with nogil:
            for at in range(rows.shape[0]):
                bins = &self.by_row[rows[at], 0]
                gradient, hessian = self.gradients[rows[at]], self.hessians[rows[at]]
                for feature in range(self.by_row.shape[1]):
                    cell = &sums[feature, bins[feature], 0]
                    cell[0] += gradient
                    cell[1] += hessian
        return sums.base

    def screen(self, const double[:, :, ::1] sums):
        """From a stem's histograms: for each feature, a rough gain, and its best cut's lower side."""
        cdef double[::1] gains = np.zeros(sums.shape[0])
        cdef uint64_t[::1] masks = np.zeros(sums.shape[0], dtype=np.uint64)
        cdef int32_t[N_BINS] order
        cdef double[N_BINS] keys
        cdef Py_ssize_t feature, at, n_bins, turn
        cdef double all_g, all_h, g, h, gain, prior
        cdef uint64_t mask
        with nogil:
            for feature in range(sums.shape[0]):
                n_bins, all_g, all_h = self.n_bins[feature], 0, 0
                for at in range(n_bins):
                    all_g, all_h = all_g + sums[feature, at, 0], all_h + sums[feature, at, 1]
                prior = all_h / (4 * n_bins) + self.ridge
                for at in range(n_bins):
                    keys[at] = at
                    if self.is_categorical[feature]:
                        keys[at] = sums[feature, at, 0] / (sums[feature, at, 1] + prior)
                for turn in range(1 + (not self.is_categorical[feature] and sums[feature, 0, 1] > 0)):
                    if turn:
                        keys[0] = N_BINS  # the missing values go with the high ones this time
                    sort_by(keys, order, n_bins)
                    g, h, mask = 0, 0, 0
                    for at in range(n_bins - 1):
                        g, h = g + sums[feature, order[at], 0], h + sums[feature, order[at], 1]
                        mask |= bit(order[at])
                        gain = self.rough_gain(g, h, all_g - g, all_h - h)
                        if self.is_categorical[feature]:
                            gain -= self.category_price * min(at, n_bins - 2 - at)
                        if gain > gains[feature]:
                            gains[feature], masks[feature] = gain, mask
        return gains.base, masks.base

    cdef inline double rough_gain(self, double g, double h, double rest_g, double rest_h) noexcept nogil:
        """The most of: both sides as rules, where the stem is one already; and either side on its own."""
        cdef double both = g * g / (h + self.ridge) + rest_g * rest_g / (rest_h + self.ridge)
        both -= (g + rest_g) * (g + rest_g) / (h + rest_h + self.ridge)
        return max(both, self.alone(g, h), self.alone(rest_g, rest_h)) / 2

    cdef inline double alone(self, double g, double h) noexcept nogil:
        return g * g / (max(h * (1 - h / self.total_hessian), 0) + self.ridge)

    def scan(
        self,
        const int32_t[::1] rows,
        Py_ssize_t feature,
        Py_ssize_t owner,
        int sign,
        int direction,
        double stem_price,
        double cut_price,
    ):
        """The best addition and the best exchange, each as (gain, mask, the term replaced).

        `owner` is the term that has this stem and feature now, or 0. `sign` is the one that the stem's points
        must have, and `direction` the way that the score must move with the feature; either may be 0.
        """
        self.addition = self.exchange = Move(-INFINITY, 0, 0)
        with nogil:
            self.count(rows, feature)
            if owner and rows.shape[0] < self.by_row.shape[0]:
                self.consider(&self.total[0], ~<uint64_t>0, sign, stem_price)
            if self.is_categorical[feature]:
                self.try_sets(self.n_bins[feature], owner, sign, stem_price + cut_price)
            else:
                self.try_cuts(self.n_bins[feature], sign, direction, stem_price + cut_price)
        return [(move.gain, move.mask, move.replaced) for move in (self.addition, self.exchange)]

    cdef void count(self, const int32_t[::1] rows, Py_ssize_t feature) noexcept nogil:
        cdef Py_ssize_t at, row, term, other, n_terms = self.n_terms
        cdef const int32_t* starts = &self.design.starts[0]
        cdef const uint8_t* terms = &self.design.terms[0]
        cdef double* line
        cdef double amount
        memset(&self.lines[0, 0], 0, self.n_bins[feature] * self.width * sizeof(double))
        memset(&self.total[0], 0, self.width * sizeof(double))
        for at in range(rows.shape[0]):
            row = rows[at]
            line, amount = &self.lines[self.by_feature[feature, row], 0], self.hessians[row]
            line[GRADIENT] += self.gradients[row]
            line[SUPPORT] += self.support[row]
            for term in range(starts[row], starts[row + 1]):
                line[TERMS + terms[term]] += amount
        for at in range(self.n_bins[feature]):
            line = &self.lines[at, 0]
            for term in range(n_terms):
                amount = line[TERMS + term]
                if amount:
                    for other in range(n_terms):
                        line[TERMS + n_terms + other] += amount * self.inverse[term, other]
            self.combine(&self.total[0], &self.total[0], line, 1)

    cdef void try_cuts(self, Py_ssize_t n_bins, int sign, int direction, double price) noexcept nogil:
        cdef double* below = &self.running[0]
        cdef double* side = &self.side[0]
        cdef double* gaps = &self.lines[0, 0]
        cdef bint has_gaps = gaps[TERMS] > 0
        cdef uint64_t mask = 0
        cdef Py_ssize_t at
        memset(below, 0, self.width * sizeof(double))
        if has_gaps:
            self.consider(gaps, 1, sign, price)
            self.consider(self.combine(side, &self.total[0], gaps, -1), ~<uint64_t>1, sign, price)
        for at in range(1, n_bins - 1):
            mask |= bit(at)
            if self.lines[at, TERMS] == 0:
                continue
            self.combine(below, below, &self.lines[at, 0], 1)
            if sign * direction <= 0:
                self.consider(below, mask, sign or -direction, price)
                if has_gaps:
                    self.combine(side, below, gaps, 1)
                    self.consider(side, mask | 1, sign or -direction, price + self.gap_price)
            if sign * direction >= 0:
                self.combine(side, &self.total[0], below, -1)
                if has_gaps:
                    self.consider(side, ~mask, sign or direction, price + self.gap_price)
                    self.combine(side, side, gaps, -1)
                self.consider(side, ~(mask | 1), sign or direction, price)

    cdef void try_sets(self, Py_ssize_t n_bins, Py_ssize_t owner, int sign, double price) noexcept nogil:
        """Each category alone, and the first few from either end in order of the points that they want."""
        cdef int32_t[N_BINS] order
        cdef double[N_BINS] keys
        cdef double prior = self.total[TERMS] / (4 * n_bins) + self.ridge, wanted, listing
        cdef Py_ssize_t at, turn, n_listed
        cdef int32_t category
        cdef uint64_t mask
        for at in range(n_bins):
            wanted = -self.lines[at, GRADIENT]
            if owner:  # as if that rule were gone
                wanted += self.points[owner] * (
                    self.lines[at, TERMS + owner]
                    - self.lines[at, TERMS] * self.total[TERMS + owner] / self.total[TERMS]
                )
            keys[at] = wanted / (self.lines[at, TERMS] + prior)
            if at != 1 and self.lines[at, TERMS] > 0:
                self.consider_both(&self.lines[at, 0], bit(at), sign, price)
        sort_by(keys, order, n_bins)
        for turn in range(2):
            memset(&self.running[0], 0, self.width * sizeof(double))
            mask, n_listed = 0, 0
            for at in range(n_bins):
                category = order[n_bins - 1 - at if turn else at]
                # Bin 1 has all the rare categories, which would be a long list.
                if category != 1 and self.lines[category, TERMS] > 0:
                    self.combine(&self.running[0], &self.running[0], &self.lines[category, 0], 1)
                    mask |= bit(category)
                    if n_listed:
                        listing = n_listed * self.category_price
                        self.consider_both(&self.running[0], mask, sign, price + listing)
                    n_listed += 1

    cdef void consider_both(self, const double* sums, uint64_t mask, int sign, double price) noexcept nogil:
        self.consider(sums, mask, sign, price)
        self.combine(&self.side[0], &self.total[0], sums, -1)
        self.consider(&self.side[0], ~mask, sign, price + self.gap_price)

    cdef void consider(self, const double* sums, uint64_t mask, int sign, double price) noexcept nogil:
        cdef const double* b = sums + TERMS
        cdef const double* u = b + self.n_terms
        cdef double pull = -sums[GRADIENT], novelty = b[0] + self.ridge, gain, freed, own_pull, own_novelty
        cdef Py_ssize_t term
        if sums[SUPPORT] < self.least_support:
            return
        for term in range(self.n_terms):
            novelty -= b[term] * u[term]
        novelty = max(novelty, self.ridge)
        # A copy of a rule has a novelty of two ridges, and gains only by halving that rule's penalty.
        if novelty > 3 * self.ridge and sign * pull >= 0:
            gain = pull * pull / (2 * novelty) - price
            if gain > self.addition.gain:
                self.addition = Move(gain, mask, 0)
        for term in range(1, self.n_terms):
            freed = u[term] * self.reciprocals[term]
            own_pull, own_novelty = pull + self.points[term] * freed, novelty + u[term] * freed
            gain = own_pull * own_pull / own_novelty
            gain = (gain - self.points[term] * self.points[term] * self.reciprocals[term]) / 2
            gain += self.refunds[term] - price
            if gain > self.exchange.gain and sign * own_pull >= 0 and own_novelty > 3 * self.ridge:
                self.exchange = Move(gain, mask, term)

    cdef inline double* combine(self, double* out, const double* a, const double* b, double k) noexcept nogil:
        """Writes a + k × b, and returns it."""
        cdef Py_ssize_t at
        for at in range(self.width):
            out[at] = a[at] + k * b[at]
        return out


cdef inline uint64_t bit(Py_ssize_t at) noexcept nogil:
    return <uint64_t>1 << at


cdef void sort_by(const double* keys, int32_t* order, Py_ssize_t n) noexcept nogil:
    """Stable, and quick where the keys are nearly in order."""
    cdef Py_ssize_t at, place
    for at in range(n):
        place = at
        while place and keys[order[place - 1]] > keys[at]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = at
