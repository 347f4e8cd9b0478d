"""Chooses a node's test: finds each column's best candidate, and the criterion picks among them."""

from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from whytree.engine.learn._categories cimport Group, best_multiway, best_subset, sort_by_category
from whytree.engine.learn._criteria cimport (
    FRACTIONAL,
    LEARNED,
    add_case,
    enter_entries,
    gain_of,
    least,
    purity,
    two_way_information,
    within_bounds,
)
from whytree.engine.learn._cuts cimport best_cut
from whytree.engine.learn._directions cimport MOST_TERMS
from whytree.engine.learn._intervals cimport MOST_RANGES, best_intervals
from whytree.engine.learn._random cimport next_bits
from whytree.engine.learn._ranges cimport MOST_MARKS, Span, best_range
from whytree.engine.learn._rows cimport Case, rank_of, slot_of
from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport (
    EVERY_BRANCH,
    INTERVALS,
    LEAF,
    MULTIWAY,
    OBLIQUE,
    PRESENCE,
    RANGE,
    SUBSET,
    THRESHOLD,
)
from whytree.engine.model.thresholds cimport midpoint

import numpy as np


cdef class Splitter:
    def __init__(self, table, growth, double total_weight, double min_leaf):
        self.values = table.sample.values
        self.n_categories = table.n_categories
        self.is_ordinal = table.is_ordinal
        self.is_flag = table.is_flag
        self.missing = growth.missing_policy
        self.grids = table.grids
        self.n_log_n = table.n_log_n if growth.uses_entropy else np.zeros(1)
        # C4.5 keeps columns with very many categories out of the average gain, which they would inflate.
        ordinary = table.n_categories < 0.3 * total_weight
        self.in_average = (ordinary | ~ordinary.any()).view(np.uint8)
        self.multiway = growth.categorical == "multiway"
        self.intervals = growth.numeric == "intervals"
        if growth.terms_per_test > 1:
            self.oblique = ObliqueSplitter(table.sample, growth.terms_per_test)
        self.by_ratio = growth.criterion == "gain_ratio"
        self.min_gain = growth.min_gain
        self.directions = np.array(growth.monotone or [0] * self.values.shape[0], dtype=np.int32)
        self.max_features = growth.max_features or self.values.shape[0]
        self.untried = np.empty(self.values.shape[0], dtype=np.int32)

        cdef Search* search = &self.search
        cdef Py_ssize_t width = max(table.sample.n_classes, 1)
        search.regression = table.sample.is_regression
        search.entropy = growth.uses_entropy
        search.quinlan = growth.quinlan
        search.bounded = any(growth.monotone)
        search.width = width
        search.min_leaf = min_leaf
        search.n_log_n = &self.n_log_n[0]
        search.sums = <double*>allocated(5 * width * sizeof(double))
        search.known_sums = search.sums + width
        search.missing_sums = search.sums + 2 * width
        search.left = search.sums + 3 * width
        search.right = search.sums + 4 * width

        cdef Py_ssize_t most_groups = table.n_categories.max(initial=0) + 1
        self.groups.items = <Group*>allocated(most_groups * sizeof(Group))
        self.groups.sums = <double*>allocated(most_groups * width * sizeof(double))
        self.ranges.sums = <double*>allocated(MOST_RANGES * width * sizeof(double))
        if growth.numeric == "range":
            self.marks = <double*>allocated((MOST_MARKS + 1) * (width + 1) * sizeof(double))
        self.operands = <double*>allocated((most_groups + MOST_RANGES + 2 * MOST_TERMS) * sizeof(double))
        self.candidates = <Candidate*>allocated(self.values.shape[0] * sizeof(Candidate))

    def __dealloc__(self):
        free(self.search.sums)
        free(self.groups.items)
        free(self.groups.sums)
        free(self.ranges.sums)
        free(self.marks)
        free(self.operands)
        free(self.candidates)

    cdef bint enter(self, const Rows* rows, double* stats, double low, double high) noexcept nogil:
        """Sums up a node's rows, writes its `stats`, and says whether its targets differ at all."""
        cdef Search* search = &self.search
        cdef const Case* cases = rows.cases
        cdef double weight = 0, shift = 0, squared_error = 0, zeros = 0, ones = 0
        cdef bint whole = search.entropy, mixed = False
        cdef bint has_two_classes = search.width == 2
        cdef Py_ssize_t i
        for i in range(rows.n):
            weight += cases[i].weight
            mixed |= cases[i].target != cases[0].target
            if has_two_classes:  # in registers: a sum in memory makes each row wait for the last
                zeros += cases[i].weight * (1 - cases[i].target)
                ones += cases[i].weight * cases[i].target
            else:
                shift += cases[i].weight * (cases[i].target - cases[0].target)
        for i in range(rows.n if whole else 0):
            whole &= cases[i].weight == <long long>cases[i].weight
        search.cases = cases
        search.weight = weight
        search.whole = whole and weight < self.n_log_n.shape[0]
        search.centre = cases[0].target + shift / weight if search.regression and weight > 0 else 0
        search.low, search.high = low - search.centre, high - search.centre
        if has_two_classes:
            search.sums[0], search.sums[1] = zeros, ones
        else:
            memset(search.sums, 0, search.width * sizeof(double))
            for i in range(rows.n):
                add_case(search, search.sums, cases + i)
        if search.regression:
            for i in range(rows.n):
                squared_error += cases[i].weight * (cases[i].target - search.centre) ** 2
            stats[0], stats[1], stats[2] = weight, search.centre, squared_error
            search.tolerance = 1e-11 * squared_error
        else:
            for i in range(search.width):
                stats[i] = search.sums[i]
            search.tolerance = (1e-6 if search.quinlan else 1e-11) * weight
        return mixed

    cdef bint choose(
        self, const Rows* rows, Py_ssize_t most_branches, uint64_t* random, Node* node
    ) noexcept nogil:
        """Writes the best test of the node last entered into `node`, if there is one."""
        cdef Py_ssize_t n_untried = self.values.shape[0], n_found = 0, feature, pick
        cdef bint sampling = self.max_features < n_untried
        for feature in range(n_untried):
            self.untried[feature] = feature
            self.candidates[feature].test = LEAF
        # Columns without a valid test do not count toward `max_features`, or a bad draw would end growth.
        while n_untried and n_found < self.max_features:
            pick = next_bits(random) % n_untried if sampling else n_untried - 1
            feature = self.untried[pick]
            n_untried -= 1
            self.untried[pick] = self.untried[n_untried]
            self.search_column(rows, feature, most_branches)
            n_found += self.candidates[feature].test != LEAF
        feature = self.winner()
        if self.oblique is not None and self.choose_oblique(rows, feature, node):
            return True
        if feature >= 0:
            self.describe(rows, feature, most_branches, node)
        return feature >= 0

    cdef bint choose_oblique(self, const Rows* rows, Py_ssize_t rival, Node* node) noexcept nogil:
        """Writes an oblique test, if one beats the candidate of the column `rival`, which may be -1."""
        cdef const Candidate* best = &self.oblique.best.candidate
        cdef double bar = self.candidates[rival].gain if rival >= 0 else 0
        self.search.missing = self.missing
        if not self.oblique.beats(&self.search, rows, bar) or best.gain < self.min_gain * (1 - 1e-9):
            return False
        if self.by_ratio and bar > 0:
            if best.gain / best.split_info < bar / self.candidates[rival].split_info:
                return False
        self.adopt(best, <Py_ssize_t>self.oblique.best.terms[0], node)
        node.test = OBLIQUE
        node.threshold = self.oblique.best.threshold
        node.n_operands = 2 * self.oblique.best.n_terms
        memcpy(self.operands, self.oblique.best.terms, node.n_operands * sizeof(double))
        return True

    cdef void enter_column(self, const Rows* rows, Py_ssize_t feature) noexcept nogil:
        # A column with one value and gaps can only be tested for whether it is missing.
        self.search.missing = LEARNED if self.is_flag[feature] else self.missing
        self.search.direction = self.directions[feature]
        enter_entries(&self.search, rows.entries + feature * rows.stride, rows.n)

    cdef void search_column(
        self, const Rows* rows, Py_ssize_t feature, Py_ssize_t most_branches
    ) noexcept nogil:
        cdef Search* search = &self.search
        cdef Candidate* best = self.candidates + feature
        cdef double lighter, apart, split_info
        best.test = LEAF
        self.enter_column(rows, feature)
        if search.n_known == 0:
            return
        if self.n_categories[feature] == 0:
            if rank_of(search.entries[0]) != rank_of(search.entries[search.n_known - 1]):
                best_cut(search, best)
                if self.intervals and not self.is_ordinal[feature]:  # a set of levels has two branches
                    best_intervals(search, &self.ranges, most_branches, best)
                elif self.marks != NULL and best.test != LEAF and not self.is_ordinal[feature]:
                    best_range(search, self.marks, best)
        elif rank_of(search.entries[0]) != rank_of(search.entries[rows.n - 1]):
            if not self.multiway:
                best_subset(search, &self.groups, best)
            elif self.n_categories[feature] <= most_branches:
                best_multiway(search, &self.groups, best)

        lighter = min(search.known_weight, search.missing_weight)
        cdef Py_ssize_t last = search.width - 1
        if search.missing == LEARNED and lighter >= least(search.min_leaf) and within_bounds(
            search, search.known_sums[last], search.known_weight, search.sums[last], search.weight
        ):
            apart = purity(search, search.known_sums, search.known_weight)
            apart += purity(search, search.missing_sums, search.missing_weight)
            if best.test == LEAF or apart > best.purity + search.tolerance:
                split_info = two_way_information(search, search.known_weight)
                best[0] = Candidate(PRESENCE, 1, 0, apart, 0, split_info)
        if best.test == LEAF:
            return

        best.gain = gain_of(search, best.purity)
        cdef bint unpaid = search.quinlan and best.test in (THRESHOLD, INTERVALS, RANGE) and best.gain == 0
        if unpaid or best.gain < self.min_gain * (1 - 1e-9):
            best.test = LEAF

    cdef Py_ssize_t winner(self) noexcept nogil:
        """The column with the best candidate, the first of equals; -1 if none will do."""
        cdef Py_ssize_t n_features = self.values.shape[0], feature, winner = -1, n_averaged = 0
        cdef double bar = 0, merit, best = -INFINITY, tolerance = self.search.tolerance / self.search.weight
        cdef const Candidate* candidate
        if self.by_ratio:
            # A tiny split information inflates the ratio, so only gains of at least the average compete.
            for feature in range(n_features):
                if self.candidates[feature].test != LEAF and self.in_average[feature]:
                    bar += self.candidates[feature].gain
                    n_averaged += 1
            if n_averaged == 0 and self.search.quinlan:
                return -1
            bar = bar / max(n_averaged, 1) - 1e-3
        if self.search.quinlan:
            best = 0
        for feature in range(n_features):
            candidate = self.candidates + feature
            if candidate.test == LEAF or candidate.gain < bar:
                continue
            merit = candidate.gain / candidate.split_info if self.by_ratio else candidate.gain
            if merit > best + tolerance:
                best = merit
                winner = feature
        return winner

    cdef void adopt(self, const Candidate* best, Py_ssize_t feature, Node* node) noexcept nogil:
        self.gain = best.gain
        memset(node, 0, sizeof(Node))
        node.test = best.test
        node.feature = feature
        node.n_children = self.n_categories[feature] if best.test == MULTIWAY else 2
        node.missing_branch = EVERY_BRANCH if self.search.missing == FRACTIONAL else best.missing_branch

    cdef double cut_after(self, const Rows* rows, Py_ssize_t feature, Py_ssize_t entry) noexcept nogil:
        return midpoint(
            self.values[feature, rows.row[slot_of(self.search.entries[entry])]],
            self.values[feature, rows.row[slot_of(self.search.entries[entry + 1])]],
            self.grids[feature],
        )

    cdef void describe(
        self, const Rows* rows, Py_ssize_t feature, Py_ssize_t most_branches, Node* node
    ) noexcept nogil:
        cdef Candidate best = self.candidates[feature]
        cdef const Group* group
        cdef Span span
        cdef Py_ssize_t i
        self.enter_column(rows, feature)
        self.adopt(&best, feature, node)
        if best.test == THRESHOLD:
            node.threshold = self.cut_after(rows, feature, best.cut)
        elif best.test == INTERVALS:
            best_intervals(&self.search, &self.ranges, most_branches, &best)  # later columns reused `ranges`
            node.n_children = self.ranges.n
            node.n_operands = self.ranges.n - 1
            for i in range(node.n_operands):
                self.operands[i] = self.cut_after(rows, feature, self.ranges.items[i].stop - 1)
        elif best.test == RANGE:
            span = best_range(&self.search, self.marks, &best)
            node.n_operands = 2
            self.operands[0] = self.cut_after(rows, feature, span.first - 1)
            self.operands[1] = self.cut_after(rows, feature, span.stop - 1)
        elif best.test == SUBSET:
            best_subset(&self.search, &self.groups, &best)  # later columns have overwritten the groups
            sort_by_category(&self.groups)
            for i in range(self.groups.n):
                group = self.groups.items + i
                if group.on_left and group.category >= 0:
                    self.operands[node.n_operands] = group.category
                    node.n_operands += 1
