"""Grows one tree on gradients, always splitting the leaf that gains most.

The rows lie in one *shard* per thread, in which every node has a *span*. For a split, a thread divides one
span and counts the lighter child's rows; the heavier child's histogram is what remains of the parent's.
Tallies choose the tests. The leaves' values then come from sums of floats, in the order of the rows.
"""

from libc.math cimport ceil, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from whytree.engine.learn._random cimport next_bits, next_fraction
from whytree.engine.learn.boosting._board cimport Board, await_all, claim, close_board, finish, idle, post
from whytree.engine.learn.boosting._histograms cimport Layout, Tally, add_tally, clear, count, divide, merge
from whytree.engine.learn.boosting._splits cimport (
    MISSING,
    Region,
    Rules,
    Split,
    is_lighter,
    merit_of,
    step_of,
    try_presence,
    try_subset,
    try_threshold,
    without,
)
from whytree.engine.model._nodes cimport LEAF, PRESENCE, SUBSET, THRESHOLD, Node

import numpy as np

from whytree.engine.model.tree import NODE

cdef enum:
    CELLS_WORTH_A_THREAD = 200_000
    HISTOGRAM_BYTES = 64 << 20
    N_PASSING = 2  # histograms for two siblings that find no room to keep theirs

cdef enum Task:
    COUNT_ROOT
    DIVIDE_AND_COUNT
    COUNT
    # These fill no histogram.
    FIND_LEAVES
    ADD_OUTPUTS
    SEARCH

cdef struct Bud:
    Region region
    Split split
    double gain
    int32_t parent
    int32_t first_child  # 0 in a leaf
    int32_t depth
    int32_t slot  # of its histogram
    # Over the rows drawn for this tree.
    double gradient
    double hessian
    # Over all training rows.
    double support
    double residual
    double squares
    double output

cdef struct Span:
    int32_t start
    int32_t stop


cdef class Grower:
    cdef object table, crew, memory
    cdef const uint8_t[:, ::1] by_row, by_feature
    cdef const uint8_t[::1] is_categorical
    cdef const int32_t[::1] monotone, n_bins
    cdef const double[::1] weights, support, gradients, hessians
    cdef double[::1] scores
    cdef int32_t[::1] rows, spare, leaf_of, bounds
    cdef int32_t[:, ::1] feature_orders  # one for each of two siblings, and the last one drawn
    cdef uint8_t[::1] is_drawn
    cdef Tally* tallies
    cdef Tally* histograms
    cdef Bud* buds
    cdef Span* spans
    cdef Layout layout
    cdef Rules rules
    cdef readonly Py_ssize_t n_shards
    cdef Py_ssize_t n_slots, n_slots_used, n_nodes, most_nodes, max_depth, max_features
    cdef double learning_rate, subsample, longest_step, weight_scale
    cdef uint64_t random, row_draws
    # What the threads are to do next.
    cdef Board board
    cdef Task task
    cdef Py_ssize_t counted
    cdef bint subtracts

    def __init__(self, table, settings, weights, support, monotone, double longest_step, seed, crew):
        n_rows, n_features = table.by_row.shape
        self.table, self.crew, self.memory = table, crew, []
        self.by_row, self.by_feature = table.by_row, table.by_feature
        self.is_categorical, self.n_bins = table.is_categorical, table.n_bins
        self.weights, self.support, self.monotone = weights, support, monotone
        self.learning_rate, self.subsample = settings.learning_rate, settings.subsample
        self.longest_step = longest_step
        self.max_features, self.random = settings.max_features, seed % 2**64
        self.most_nodes = 2 * min(settings.max_leaves, n_rows) - 1
        self.max_depth = self.most_nodes if settings.max_depth is None else settings.max_depth

        cdef int exponent
        frexp(weights.sum(), &exponent)
        self.weight_scale = ldexp(1, min(31 - exponent, 1000))  # a power of two keeps whole weights exact
        self.rules.l2 = settings.l2
        self.rules.min_leaf = max(settings.min_leaf * self.weight_scale * (1 - 1e-12), 1)

        # An odd stride keeps the same bin of all features from competing for one place in the cache.
        self.layout = Layout(n_features, table.n_bins.max() | 1, &self.n_bins[0])
        histogram_bytes = n_features * self.layout.stride * sizeof(Tally)
        self.n_shards = max(1, min(crew.size, n_rows * n_features // CELLS_WORTH_A_THREAD))
        self.n_slots = N_PASSING + min(settings.max_leaves, HISTOGRAM_BYTES // histogram_bytes)
        self.histograms = <Tally*>self.reserve((self.n_slots + self.n_shards - 1) * histogram_bytes)
        self.tallies = <Tally*>self.reserve(n_rows * sizeof(Tally))
        self.buds = <Bud*>self.reserve(self.most_nodes * sizeof(Bud))
        self.spans = <Span*>self.reserve(self.n_shards * self.most_nodes * sizeof(Span))
        self.bounds = np.linspace(0, n_rows, self.n_shards + 1).astype(np.int32)
        self.rows, self.spare, self.leaf_of = np.empty((3, n_rows), dtype=np.int32)
        self.is_drawn = np.empty(n_rows, dtype=np.uint8)
        self.feature_orders = np.tile(np.arange(n_features, dtype=np.int32), (3, 1))

    cdef void* reserve(self, Py_ssize_t n_bytes) except NULL:
        cdef uint8_t[::1] block = np.zeros(n_bytes, dtype=np.uint8)
        self.memory.append(block.base)
        return &block[0]

    def grow(self, const double[::1] gradients, const double[::1] hessians, double[::1] scores):
        """Grows a tree, and adds its output to the `scores` of all rows, those without weight too."""
        self.gradients, self.hessians, self.scores = gradients, hessians, scores
        self.board = Board(0, 0, False)
        self.crew.run(self.take_part, self.n_shards)

    def take_part(self, Py_ssize_t place):
        """The first thread leads, and the others help."""
        with nogil:
            if place == 0:
                self.lead()
                close_board(&self.board)
            else:
                while idle(&self.board):
                    self.work_off()

    cdef void lead(self) noexcept nogil:
        cdef Py_ssize_t node, best
        self.plant()
        while self.n_nodes < self.most_nodes:
            best = -1
            for node in range(self.n_nodes):
                if self.buds[node].first_child == 0 and self.buds[node].split.test != LEAF:
                    if best < 0 or self.buds[node].gain > self.buds[best].gain:
                        best = node
            if best < 0:
                break
            self.split(best)
        self.share_out(FIND_LEAVES, 0)
        self.settle()
        self.share_out(ADD_OUTPUTS, 0)

    cdef void plant(self) noexcept nogil:
        cdef double gradient = 0, hessian = 0
        cdef Py_ssize_t row, at
        for row in range(self.weights.shape[0]):
            gradient += abs(self.gradients[row]) * self.weights[row]
            hessian += self.hessians[row] * self.weights[row]
        self.rules.gradient_unit = max(ldexp(gradient, -62), 1e-300)
        self.rules.hessian_unit = max(ldexp(hessian, -31), 1e-300)
        self.row_draws = next_bits(&self.random)
        self.n_nodes, self.n_slots_used = 0, N_PASSING
        cdef Bud* root = self.sprout(-1, Region(Tally(0, 0, 0), -self.longest_step, self.longest_step))
        root.slot = self.free_slot()
        self.share_out(COUNT_ROOT, 0)
        for at in range(self.n_bins[0]):
            add_tally(&root.region.total, self.histogram(root.slot) + at)
        if self.max_depth > 0:
            self.draw_features(root, 0)
            self.search(root, 0)

    cdef Bud* sprout(self, Py_ssize_t parent, Region region) noexcept nogil:
        cdef Bud* bud = self.buds + self.n_nodes
        self.n_nodes += 1
        bud.region, bud.parent, bud.first_child, bud.split.test = region, parent, 0, LEAF
        bud.depth = self.buds[parent].depth + 1 if parent >= 0 else 0
        bud.gradient = bud.hessian = bud.support = bud.residual = bud.squares = 0
        return bud

    cdef int32_t free_slot(self) noexcept nogil:
        if self.n_slots_used == self.n_slots:
            return 0
        self.n_slots_used += 1
        return self.n_slots_used - 1

    cdef inline Tally* histogram(self, Py_ssize_t slot) noexcept nogil:
        return self.histograms + slot * self.layout.n_features * self.layout.stride

    cdef void split(self, Py_ssize_t node) noexcept nogil:
        cdef Bud* bud = self.buds + node
        cdef Region first = bud.region, second = bud.region
        first.total, second.total = bud.split.first, without(bud.region.total, &bud.split.first)
        cdef double first_step = step_of(&self.rules, &first, &first.total)
        cdef double second_step = step_of(&self.rules, &second, &second.total)
        if self.monotone[bud.split.feature] and bud.split.test != PRESENCE:
            # No leaf below one side may pass a leaf below the other.
            if first_step < second_step:
                first.high = second.low = (first_step + second_step) / 2
            else:
                first.low = second.high = (first_step + second_step) / 2
        bud.first_child = self.n_nodes
        self.sprout(node, first)
        self.sprout(node, second)
        cdef bint heavy_branch = is_lighter(&bud.region, &first.total)
        cdef Py_ssize_t heavy = bud.first_child + heavy_branch, light = bud.first_child + 1 - heavy_branch
        self.buds[light].slot = self.free_slot()
        self.share_out(DIVIDE_AND_COUNT, light)
        if self.n_nodes == self.most_nodes or bud.depth + 1 == self.max_depth:
            return
        self.subtracts = bud.slot >= N_PASSING
        self.buds[heavy].slot = bud.slot if self.subtracts else 1
        if not self.subtracts:
            self.share_out(COUNT, heavy)
        self.draw_features(self.buds + light, 0)
        self.draw_features(self.buds + heavy, 1)
        self.run(SEARCH, light, 2)

    cdef void search_sibling(self, bint is_heavy) noexcept nogil:
        cdef Bud* light = self.buds + self.counted
        cdef Py_ssize_t first = self.buds[light.parent].first_child
        cdef Bud* heavy = self.buds + first + (self.counted == first)
        if is_heavy and self.subtracts:
            merge(&self.layout, self.histogram(heavy.slot), self.histogram(light.slot), -1)
        self.search(heavy if is_heavy else light, is_heavy)

    cdef void draw_features(self, const Bud* bud, Py_ssize_t order) noexcept nogil:
        cdef Py_ssize_t n_features = self.layout.n_features, at, other
        cdef int32_t* drawn = &self.feature_orders[2, 0]
        if self.max_features < n_features and bud.region.total.weight >= 2 * self.rules.min_leaf:
            for at in range(n_features):
                other = at + next_bits(&self.random) % (n_features - at)
                drawn[at], drawn[other] = drawn[other], drawn[at]
                self.feature_orders[order, at] = drawn[at]

    cdef void search(self, Bud* bud, Py_ssize_t order) noexcept nogil:
        """Tries the first `max_features` features of a draw, and the others only if those offer no test."""
        cdef Py_ssize_t at
        cdef Tally* total = &bud.region.total
        if total.weight < 2 * self.rules.min_leaf:
            return
        cdef double merit = merit_of(&self.rules, total, step_of(&self.rules, &bud.region, total))
        bud.split.merit = merit + 1e-9 * abs(merit)
        for at in range(self.layout.n_features):
            if at >= self.max_features and bud.split.test != LEAF:
                break
            self.try_feature(bud, self.feature_orders[order, at])
        bud.gain = bud.split.merit - merit

    cdef void try_feature(self, Bud* bud, Py_ssize_t feature) noexcept nogil:
        cdef const Tally* bins = self.histogram(bud.slot) + feature * self.layout.stride
        cdef int n_bins = self.n_bins[feature], direction = self.monotone[feature]
        cdef bint is_better
        if self.is_categorical[feature]:
            is_better = try_subset(&self.rules, &bud.region, bins, n_bins, &bud.split)
        else:
            is_better = try_threshold(&self.rules, &bud.region, bins, n_bins, direction, &bud.split)
        if try_presence(&self.rules, &bud.region, bins, &bud.split) or is_better:
            bud.split.feature = feature

    cdef void share_out(self, Task task, Py_ssize_t counted) noexcept nogil:
        """Does a task on every shard. The last counts into the node's histogram, the others apart."""
        cdef Py_ssize_t shard
        self.run(task, counted, self.n_shards)
        for shard in range(self.n_shards - 1 if task < FIND_LEAVES else 0):
            merge(&self.layout, self.histogram_of(self.n_shards - 1), self.histogram_of(shard), 1)

    cdef inline Tally* histogram_of(self, Py_ssize_t shard) noexcept nogil:
        cdef bint is_last = shard == self.n_shards - 1
        return self.histogram(self.buds[self.counted].slot if is_last else self.n_slots + shard)

    cdef void run(self, Task task, Py_ssize_t counted, Py_ssize_t n_parts) noexcept nogil:
        self.task, self.counted = task, counted
        post(&self.board, n_parts)
        self.work_off()
        await_all(&self.board)

    cdef void work_off(self) noexcept nogil:
        cdef Py_ssize_t part = claim(&self.board)
        while part >= 0:
            if self.task == SEARCH:
                self.search_sibling(part == 0)
            else:
                self.work(part)
            finish(&self.board)
            part = claim(&self.board)

    cdef void work(self, Py_ssize_t shard) noexcept nogil:
        cdef Span* spans = self.spans + shard * self.most_nodes
        cdef Bud* parent
        cdef Span span
        cdef int32_t middle, row
        if self.task == ADD_OUTPUTS:
            for row in range(self.bounds[shard], self.bounds[shard + 1]):
                self.scores[row] += self.buds[self.leaf_of[row]].output
            return
        if self.task == FIND_LEAVES:
            self.find_leaves(shard, spans)
            return
        if self.task == COUNT_ROOT:
            spans[0] = self.draw(self.bounds[shard], self.bounds[shard + 1])
        elif self.task == DIVIDE_AND_COUNT:
            parent = self.buds + self.buds[self.counted].parent
            span = spans[self.buds[self.counted].parent]
            middle = span.start + divide(
                &self.rows[span.start],
                span.stop - span.start,
                &self.by_feature[parent.split.feature, 0],
                parent.split.branches,
                &self.spare[span.start],
            )
            spans[parent.first_child] = Span(span.start, middle)
            spans[parent.first_child + 1] = Span(middle, span.stop)
        span = spans[self.counted]
        cdef const int32_t* rows = &self.rows[span.start]
        cdef Tally* histogram = self.histogram_of(shard)
        clear(&self.layout, histogram)
        count(&self.layout, histogram, &self.by_row[0, 0], self.tallies, rows, span.stop - span.start)

    cdef Span draw(self, int32_t start, int32_t stop) noexcept nogil:
        """Lists and tallies the rows that the tree learns from. No tally's weight or hessian is 0."""
        cdef double per_gradient = 1 / self.rules.gradient_unit, per_hessian = 1 / self.rules.hessian_unit
        cdef double weight
        cdef int32_t row, end = start
        cdef uint64_t state
        cdef bint is_drawn
        for row in range(start, stop):
            weight, state = self.weights[row], self.row_draws + row
            is_drawn = (weight > 0) & (self.subsample == 1 or next_fraction(&state) < self.subsample)
            self.tallies[row] = Tally(
                <int64_t>(self.gradients[row] * weight * per_gradient),
                <uint32_t>(self.hessians[row] * weight * per_hessian) + 1,
                max(<uint32_t>ceil(weight * self.weight_scale), 1),
            )
            self.is_drawn[row], self.rows[end] = is_drawn, row
            end += is_drawn
        return Span(start, end)

    cdef void find_leaves(self, Py_ssize_t shard, const Span* spans) noexcept nogil:
        cdef Py_ssize_t node, at, row
        cdef Bud* bud
        for node in range(self.n_nodes):
            if self.buds[node].first_child == 0:
                for at in range(spans[node].start, spans[node].stop):
                    self.leaf_of[self.rows[at]] = node
        if spans[0].stop == self.bounds[shard + 1]:
            return
        for row in range(self.bounds[shard], self.bounds[shard + 1]):
            if not self.is_drawn[row]:
                bud = self.buds
                while bud.first_child:
                    at = self.by_row[row, bud.split.feature]
                    bud = self.buds + bud.first_child + bud.split.branches[at]
                self.leaf_of[row] = bud - self.buds

    cdef void settle(self) noexcept nogil:
        """A leaf's output is its shrunk step, and an inner node's the mean output of its rows.

        `squares` ends as a leaf's squared error, and as an inner node's children's plus its gain.
        """
        cdef Py_ssize_t row, node
        cdef Bud* bud
        cdef Bud* first
        cdef double gradient, weight, step
        for row in range(self.weights.shape[0]):
            bud, gradient = self.buds + self.leaf_of[row], self.gradients[row]
            weight = self.weights[row] * self.is_drawn[row]
            bud.gradient += weight * gradient
            bud.hessian += weight * self.hessians[row]
            weight = self.support[row]
            bud.support += weight
            bud.residual -= weight * gradient
            bud.squares += weight * gradient * gradient
        for node in range(self.n_nodes - 1, -1, -1):
            bud = self.buds + node
            if bud.first_child:
                first = self.buds + bud.first_child
                bud.support = first.support + first[1].support
                bud.residual = first.residual + first[1].residual
                bud.squares = first.squares + first[1].squares + bud.gain
                weight = first.support / bud.support
                bud.output = weight * first.output + (1 - weight) * first[1].output
            else:
                step = -bud.gradient / max(bud.hessian + self.rules.l2, 1e-300)
                bud.output = self.learning_rate * min(max(step, bud.region.low), bud.region.high) + 0.0
                bud.squares = max(bud.squares - bud.residual * bud.residual / bud.support, 0)

    def arrays(self):
        """The last tree in breadth-first order: nodes yet to be linked, operands, stats and outputs."""
        cdef Node[::1] nodes = np.zeros(self.n_nodes, NODE)
        cdef double[:, ::1] stats = np.empty((self.n_nodes, 3)), output = np.empty((self.n_nodes, 1))
        cdef Py_ssize_t at, category
        cdef const double[::1] meanings
        cdef Bud* bud
        order, operands = [0], []
        for at in range(self.n_nodes):
            bud = self.buds + <Py_ssize_t>order[at]
            stats[at, 0], stats[at, 1], stats[at, 2] = bud.support, bud.residual / bud.support, bud.squares
            output[at, 0] = bud.output
            if bud.first_child == 0:
                continue
            order += [bud.first_child, bud.first_child + 1]
            nodes[at].test, nodes[at].feature, nodes[at].n_children = bud.split.test, bud.split.feature, 2
            nodes[at].missing_branch = bud.split.branches[MISSING]
            meanings = self.table.meanings[bud.split.feature]
            if bud.split.test == THRESHOLD:
                nodes[at].threshold = meanings[bud.split.edge]
            elif bud.split.test == SUBSET:
                for category in range(meanings.shape[0]):
                    if bud.split.branches[<int>meanings[category]] == 0:
                        operands.append(category)
                        nodes[at].n_operands += 1
        return nodes.base, np.array(operands, dtype=np.float64), stats.base, output.base
