"""The best oblique test at a node: a threshold on a weighted sum of numeric features.

Weights are rounded before a sum is tried, and rows are summed as `branch_of` will sum them. So the test that
is scored is the test that is shown and applied.
"""

from libc.math cimport fabs, isnan
from libc.stdio cimport snprintf
from libc.stdlib cimport free, strtod

from whytree.engine.learn._criteria cimport class_rank, count_classes, enter_entries, gain_of
from whytree.engine.learn._cuts cimport best_cut
from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport LEAF, weighted_sum

cdef int MOST_CLASSES_TRIED = 4
cdef double PRICE_OF_A_TERM = 0.05  # the share by which each further term must raise the gain
cdef double PRICE_OF_A_DIGIT = 0.01
cdef double NOISE = 1e-13  # sums closer than this share of their terms differ by rounding alone


cdef double rounded(double number, int n_digits) noexcept nogil:
    cdef char digits[32]
    snprintf(digits, sizeof(digits), "%.*g", n_digits, number)
    return strtod(digits, NULL) + 0.0


cdef double short_threshold(double low, double high) noexcept nogil:
    """The middle of a gap, rounded as far as keeps it in the gap's middle half."""
    cdef double middle = low / 2 + high / 2, threshold
    cdef int n_digits
    for n_digits in range(1, 18):
        threshold = rounded(middle, n_digits)
        if low <= threshold < high and fabs(threshold - middle) <= high / 4 - low / 4:
            return threshold
    return low


cdef Projected* merge_sort(Projected* items, Projected* spare, Py_ssize_t n) noexcept nogil:
    """Returns whichever array ends up sorted. Unlike `qsort` it is stable, and calls nothing to compare."""
    cdef Py_ssize_t width = 1, out, left, middle, right, stop
    cdef bint from_right
    while width < n:
        out = 0
        while out < n:
            left = out
            middle = right = min(out + width, n)
            stop = min(middle + width, n)
            while left < middle and right < stop:
                from_right = items[right].value < items[left].value
                spare[out] = items[right if from_right else left]
                right += from_right
                left += 1 - from_right
                out += 1
            left = left if left < middle else right
            while out < stop:
                spare[out] = items[left]
                left += 1
                out += 1
        items, spare = spare, items
        width *= 2
    return items


cdef bint is_heavy(const Search* search, Py_ssize_t label) noexcept nogil:
    """Whether a class is among the node's heaviest. Of two classes, one stands for both."""
    cdef Py_ssize_t n_present = count_classes(search, search.sums)
    cdef Py_ssize_t n_tried = 1 if n_present == 2 else min(n_present, MOST_CLASSES_TRIED)
    return class_rank(search, search.sums, label) < n_tried


cdef class ObliqueSplitter:
    def __init__(self, sample, Py_ssize_t terms_per_test):
        self.directions = Directions(sample, sample.n_rows)
        self.values = sample.values
        self.terms_per_test = min(terms_per_test, MOST_TERMS)
        self.projected = <Projected*>allocated(2 * self.values.shape[1] * sizeof(Projected))
        self.entries = <Entry*>allocated(self.values.shape[1] * sizeof(Entry))

    def __dealloc__(self):
        free(self.projected)
        free(self.entries)

    cdef bint beats(self, Search* search, const Rows* rows, double gain) noexcept nogil:
        """Whether a sum is worth its terms beside an ordinary test with this gain. It is left in `best`."""
        cdef Combination exact, winner, trial
        cdef double merit
        cdef Py_ssize_t label
        winner.n_terms = 0
        self.directions.enter(search, rows)
        for label in range(search.width):
            if not (search.regression or (search.sums[label] > 0 and is_heavy(search, label))):
                continue
            self.directions.aim(label)
            while self.directions.n_chosen < self.terms_per_test and self.directions.add_term():
                exact.n_terms = self.directions.n_chosen
                if exact.n_terms < 2 or not self.directions.fit(exact.terms):
                    continue
                trial = self.tried(search, rows, &exact, 2)
                merit = trial.candidate.gain / (1 + PRICE_OF_A_TERM * (exact.n_terms - 1))
                if merit > gain + search.tolerance / search.weight:
                    gain, winner, self.best = merit, exact, trial
        if winner.n_terms == 0:
            return False
        trial = self.tried(search, rows, &winner, 1)
        if trial.candidate.gain >= self.best.candidate.gain - search.tolerance / search.weight:
            self.best = trial
        trial = self.tried(search, rows, &winner, 3)
        if trial.candidate.gain > self.best.candidate.gain * (1 + PRICE_OF_A_DIGIT):
            self.best = trial
        return True

    cdef Combination tried(
        self, Search* search, const Rows* rows, const Combination* exact, int n_digits
    ) noexcept nogil:
        """The sum with its weights rounded, at its best threshold. The gain is 0 where it has none."""
        cdef Combination trial = exact[0]
        cdef Py_ssize_t n_known = 0, n_missing = 0, i
        cdef const double* row
        cdef double value, noise
        cdef Entry rank = 0
        for i in range(trial.n_terms):
            trial.terms[2 * i + 1] = rounded(trial.terms[2 * i + 1], n_digits)
        for i in range(rows.n):
            row = &self.values[0, rows.row[i]]
            value = weighted_sum(trial.terms, 2 * trial.n_terms, row, self.values.shape[1])
            if isnan(value):
                n_missing += 1
                self.entries[rows.n - n_missing] = (<Entry>0xFFFFFFFFU) << 32 | i
            else:
                self.projected[n_known] = Projected(value, i)
                n_known += 1
        cdef const Projected* ordered = merge_sort(self.projected, self.projected + n_known, n_known)
        for i in range(n_known):
            value = self.values[<Py_ssize_t>trial.terms[0], rows.row[ordered[i].slot]]
            noise = NOISE * (fabs(value) + fabs(ordered[i].value))
            rank += i > 0 and ordered[i].value - ordered[i - 1].value > noise
            self.entries[i] = rank << 32 | ordered[i].slot
        trial.candidate.test = LEAF
        trial.candidate.gain = 0
        if rank > 0:
            enter_entries(search, self.entries, rows.n)
            best_cut(search, &trial.candidate)
        if trial.candidate.test != LEAF:
            trial.candidate.gain = gain_of(search, trial.candidate.purity)
            i = trial.candidate.cut
            trial.threshold = short_threshold(ordered[i].value, ordered[i + 1].value)
        return trial
