"""Grows one tree on gradients, always splitting the leaf that gains most.

The rows lie in one *shard* per thread, in which every node has a *span*. For a split, a thread divides one
span and counts the lighter child's rows; the heavier child's histogram is what remains of the parent's.
Fixed-point sums choose the tests. The leaves' values then come from sums of floats, in row order
within each *stripe* of the table. The stripes do not depend on the number of threads, so neither do the sums.
"""

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from whytree.engine.learn._random cimport next_bits, next_fraction
from whytree.engine.learn.boosting._work_queue cimport (
    WorkQueue, await_all, claim, close_queue, finish, stays_open, post
)
from whytree.engine.learn.boosting._histograms cimport (
    Layout, Sums, add_sums, clear, count, count_run, divide, merge
)
from whytree.engine.learn.boosting._splits cimport (
    MISSING,
    Region,
    Params,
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
    ROWS_PER_STRIPE = 32_768
    MOST_STRIPES = 16
    ROWS_PER_RUN = 16_384  # their sums are still in the cache when they are counted
    HISTOGRAM_BYTES = 64 << 20
    N_TEMPORARY = 2  # histograms for two siblings, when there is no room to keep theirs

cdef enum Task:
    COUNT_ROOT
    DIVIDE_AND_COUNT
    COUNT
    # These fill no histogram.
    DIVIDE
    FIND_LEAVES
    ADD_OUTPUTS
    # These are not done by shard.
    SUM_ROOT
    SUM_LEAVES
    SEARCH

cdef struct Totals:
    # Over the rows drawn for this tree.
    double gradient
    double hessian
    # Over all training rows.
    double support
    double residual
    double squares

cdef struct TreeNode:
    Region region
    Split split
    double gain
    int32_t parent
    int32_t first_child  # 0 in a leaf
    int32_t depth
    int32_t slot  # of its histogram
    double support
    double residual
    double squares
    double output

cdef struct Span:
    int32_t start
    int32_t stop


cdef class Grower:
    cdef object table, pool, memory
    cdef const uint8_t[:, ::1] by_row, by_feature
    cdef const uint8_t[::1] is_categorical
    cdef const int32_t[::1] monotone, n_bins
    cdef const double[::1] weights, support, gradients, hessians
    cdef double[::1] scores
    cdef int32_t[::1] rows, spare, leaf_of, bounds
    cdef int32_t[:, ::1] feature_orders  # one for each of two siblings, and the last one drawn
    cdef uint8_t[::1] is_drawn
    cdef Sums* row_sums
    cdef Sums* histograms
    cdef TreeNode* nodes
    cdef Span* spans
    cdef Totals* totals  # by stripe and node
    cdef Layout layout
    cdef Params params
    cdef readonly Py_ssize_t n_shards
    cdef Py_ssize_t n_stripes, n_slots, n_slots_used, n_nodes, most_nodes, max_depth, max_features
    cdef double learning_rate, subsample, longest_step, weight_scale
    cdef uint64_t random, row_draws
    # What the threads are to do next.
    cdef WorkQueue queue
    cdef Task task
    cdef Py_ssize_t counted
    cdef bint subtracts

    def __init__(self, table, settings, weights, support, monotone, double longest_step, seed, pool):
        n_rows, n_features = table.by_row.shape
        self.table, self.pool, self.memory = table, pool, []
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
        self.params.l2 = settings.l2
        self.params.min_leaf = max(settings.min_leaf * self.weight_scale * (1 - 1e-12), 1)

        # An odd stride keeps the same bin of all features from competing for one place in the cache.
        self.layout = Layout(n_features, table.n_bins.max() | 1, &self.n_bins[0])
        histogram_bytes = n_features * self.layout.stride * sizeof(Sums)
        self.n_shards = max(1, min(pool.size, n_rows * n_features // CELLS_WORTH_A_THREAD))
        self.n_slots = N_TEMPORARY + min(settings.max_leaves, HISTOGRAM_BYTES // histogram_bytes)
        self.histograms = <Sums*>self.reserve((self.n_slots + self.n_shards - 1) * histogram_bytes)
        self.row_sums = <Sums*>self.reserve(n_rows * sizeof(Sums))
        self.nodes = <TreeNode*>self.reserve(self.most_nodes * sizeof(TreeNode))
        self.spans = <Span*>self.reserve(self.n_shards * self.most_nodes * sizeof(Span))
        self.n_stripes = min(max(n_rows // ROWS_PER_STRIPE, 1), MOST_STRIPES)
        self.totals = <Totals*>self.reserve(self.n_stripes * self.most_nodes * sizeof(Totals))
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
        self.queue = WorkQueue(0, 0, False)
        self.pool.run(self.run_thread, self.n_shards)

    def run_thread(self, Py_ssize_t thread):
        """Thread 0 grows the tree. The others take parts of its steps from the queue."""
        with nogil:
            if thread == 0:
                self.grow_tree()
                close_queue(&self.queue)
            else:
                while stays_open(&self.queue):
                    self.drain_queue()

    cdef void grow_tree(self) noexcept nogil:
        cdef Py_ssize_t node_id, best
        self.add_root()
        while self.n_nodes < self.most_nodes:
            best = -1
            for node_id in range(self.n_nodes):
                if self.nodes[node_id].first_child == 0 and self.nodes[node_id].split.test != LEAF:
                    if best < 0 or self.nodes[node_id].gain > self.nodes[best].gain:
                        best = node_id
            if best < 0:
                break
            self.split(best)
        self.run_on_shards(FIND_LEAVES, 0)
        self.set_outputs()
        self.run_on_shards(ADD_OUTPUTS, 0)

    cdef void add_root(self) noexcept nogil:
        cdef Py_ssize_t at
        self.run(SUM_ROOT, 0, self.n_stripes)
        cdef Totals sizes = self.totals_of(0)
        self.params.gradient_unit = max(ldexp(sizes.gradient, -62), 1e-300)
        self.params.hessian_unit = max(ldexp(sizes.hessian, -31), 1e-300)
        self.row_draws = next_bits(&self.random)
        self.n_nodes, self.n_slots_used = 0, N_TEMPORARY
        cdef TreeNode* root = self.add_node(-1, Region(Sums(0, 0, 0), -self.longest_step, self.longest_step))
        root.slot = self.free_slot()
        self.run_on_shards(COUNT_ROOT, 0)
        for at in range(self.n_bins[0]):
            add_sums(&root.region.total, self.histogram(root.slot) + at)
        if self.max_depth > 0:
            self.draw_features(root, 0)
            self.search(root, 0)

    cdef TreeNode* add_node(self, Py_ssize_t parent, Region region) noexcept nogil:
        cdef TreeNode* node = self.nodes + self.n_nodes
        self.n_nodes += 1
        node.region, node.parent, node.first_child, node.split.test = region, parent, 0, LEAF
        node.depth = self.nodes[parent].depth + 1 if parent >= 0 else 0
        return node

    cdef int32_t free_slot(self) noexcept nogil:
        if self.n_slots_used == self.n_slots:
            return 0
        self.n_slots_used += 1
        return self.n_slots_used - 1

    cdef inline Sums* histogram(self, Py_ssize_t slot) noexcept nogil:
        return self.histograms + slot * self.layout.n_features * self.layout.stride

    cdef void split(self, Py_ssize_t node_id) noexcept nogil:
        cdef TreeNode* node = self.nodes + node_id
        cdef Region first = node.region, second = node.region
        first.total, second.total = node.split.first, without(node.region.total, &node.split.first)
        cdef double first_step = step_of(&self.params, &first, &first.total)
        cdef double second_step = step_of(&self.params, &second, &second.total)
        if self.monotone[node.split.feature] and node.split.test != PRESENCE:
            # No leaf below one side may pass a leaf below the other.
            if first_step < second_step:
                first.high = second.low = (first_step + second_step) / 2
            else:
                first.low = second.high = (first_step + second_step) / 2
        node.first_child = self.n_nodes
        self.add_node(node_id, first)
        self.add_node(node_id, second)
        cdef bint heavy_branch = is_lighter(&node.region, &first.total)
        cdef Py_ssize_t heavy = node.first_child + heavy_branch, light = node.first_child + 1 - heavy_branch
        if self.n_nodes == self.most_nodes or node.depth + 1 == self.max_depth:
            self.run_on_shards(DIVIDE, light)
            return
        self.nodes[light].slot = self.free_slot()
        self.run_on_shards(DIVIDE_AND_COUNT, light)
        self.subtracts = node.slot >= N_TEMPORARY
        self.nodes[heavy].slot = node.slot if self.subtracts else 1
        if not self.subtracts:
            self.run_on_shards(COUNT, heavy)
        self.draw_features(self.nodes + light, 0)
        self.draw_features(self.nodes + heavy, 1)
        self.run(SEARCH, light, 2)

    cdef void search_sibling(self, bint is_heavy) noexcept nogil:
        cdef TreeNode* light = self.nodes + self.counted
        cdef Py_ssize_t first = self.nodes[light.parent].first_child
        cdef TreeNode* heavy = self.nodes + first + (self.counted == first)
        if is_heavy and self.subtracts:
            merge(&self.layout, self.histogram(heavy.slot), self.histogram(light.slot), -1)
        self.search(heavy if is_heavy else light, is_heavy)

    cdef void draw_features(self, const TreeNode* node, Py_ssize_t order) noexcept nogil:
        cdef Py_ssize_t n_features = self.layout.n_features, at, other
        cdef int32_t* drawn = &self.feature_orders[2, 0]
        if self.max_features < n_features and node.region.total.weight >= 2 * self.params.min_leaf:
            for at in range(n_features):
                other = at + next_bits(&self.random) % (n_features - at)
                drawn[at], drawn[other] = drawn[other], drawn[at]
                self.feature_orders[order, at] = drawn[at]

    cdef void search(self, TreeNode* node, Py_ssize_t order) noexcept nogil:
        """Tries the first `max_features` features of a draw, and the others only if those have no test."""
        cdef Py_ssize_t at
        cdef Sums* total = &node.region.total
        if total.weight < 2 * self.params.min_leaf:
            return
        cdef double merit = merit_of(&self.params, total, step_of(&self.params, &node.region, total))
        node.split.merit = merit + 1e-9 * abs(merit)
        for at in range(self.layout.n_features):
            if at >= self.max_features and node.split.test != LEAF:
                break
            self.try_feature(node, self.feature_orders[order, at])
        node.gain = node.split.merit - merit

    cdef void try_feature(self, TreeNode* node, Py_ssize_t feature) noexcept nogil:
        cdef const Sums* bins = self.histogram(node.slot) + feature * self.layout.stride
        cdef int n_bins = self.n_bins[feature], direction = self.monotone[feature]
        cdef bint is_better
        if self.is_categorical[feature]:
            is_better = try_subset(&self.params, &node.region, bins, n_bins, &node.split)
        else:
            is_better = try_threshold(&self.params, &node.region, bins, n_bins, direction, &node.split)
        if try_presence(&self.params, &node.region, bins, &node.split) or is_better:
            node.split.feature = feature

    cdef void run_on_shards(self, Task task, Py_ssize_t counted) noexcept nogil:
        """Does a task on every shard. The last fills the node's histogram, and the rest are added to it."""
        cdef Py_ssize_t shard
        self.run(task, counted, self.n_shards)
        for shard in range(self.n_shards - 1 if task < DIVIDE else 0):
            merge(&self.layout, self.histogram_of(self.n_shards - 1), self.histogram_of(shard), 1)

    cdef inline Sums* histogram_of(self, Py_ssize_t shard) noexcept nogil:
        cdef bint is_last = shard == self.n_shards - 1
        return self.histogram(self.nodes[self.counted].slot if is_last else self.n_slots + shard)

    cdef void run(self, Task task, Py_ssize_t counted, Py_ssize_t n_parts) noexcept nogil:
        self.task, self.counted = task, counted
        post(&self.queue, n_parts)
        self.drain_queue()
        await_all(&self.queue)

    cdef void drain_queue(self) noexcept nogil:
        cdef Py_ssize_t part = claim(&self.queue)
        while part >= 0:
            if self.task == SEARCH:
                self.search_sibling(part == 0)
            elif self.task >= SUM_ROOT:
                self.sum_stripe(part)
            else:
                self.work_on_shard(part)
            finish(&self.queue)
            part = claim(&self.queue)

    cdef void work_on_shard(self, Py_ssize_t shard) noexcept nogil:
        cdef Span* spans = self.spans + shard * self.most_nodes
        cdef TreeNode* parent
        cdef Span span
        cdef int32_t middle, row
        if self.task == ADD_OUTPUTS:
            for row in range(self.bounds[shard], self.bounds[shard + 1]):
                self.scores[row] += self.nodes[self.leaf_of[row]].output
            return
        if self.task == FIND_LEAVES:
            self.find_leaves(shard, spans)
            return
        if self.task == COUNT_ROOT:
            spans[0] = self.count_root(shard)
            return
        if self.task != COUNT:
            parent = self.nodes + self.nodes[self.counted].parent
            span = spans[self.nodes[self.counted].parent]
            middle = span.start + divide(
                &self.rows[span.start],
                span.stop - span.start,
                &self.by_feature[parent.split.feature, 0],
                parent.split.branches,
                &self.spare[span.start],
            )
            spans[parent.first_child] = Span(span.start, middle)
            spans[parent.first_child + 1] = Span(middle, span.stop)
        if self.task == DIVIDE:
            return
        span = spans[self.counted]
        cdef const int32_t* rows = &self.rows[span.start]
        cdef Sums* histogram = self.histogram_of(shard)
        clear(&self.layout, histogram)
        count(&self.layout, histogram, &self.by_row[0, 0], self.row_sums, rows, span.stop - span.start)

    cdef Span count_root(self, Py_ssize_t shard) noexcept nogil:
        """Returns the span of the rows that are drawn."""
        cdef Sums* histogram = self.histogram_of(shard)
        cdef int32_t start = self.bounds[shard], stop, first, end = start
        clear(&self.layout, histogram)
        while start < self.bounds[shard + 1]:
            stop, first = start + min(self.bounds[shard + 1] - start, <int32_t>ROWS_PER_RUN), end
            end += self.draw(start, stop, &self.rows[end])
            if 4 * (end - first) < 3 * (stop - start):
                count(
                    &self.layout, histogram, &self.by_row[0, 0], self.row_sums, &self.rows[first], end - first
                )
            else:
                count_run(
                    &self.layout, histogram, &self.by_feature[0, start], self.by_feature.shape[1],
                    self.row_sums + start, stop - start,
                )
            start = stop
        return Span(self.bounds[shard], end)

    cdef int32_t draw(self, int32_t start, int32_t stop, int32_t* drawn) noexcept nogil:
        """Lists the rows that are drawn, and counts them. Their sums are in fixed point, and the others' 0.

        No weight or hessian rounds to 0.
        """
        cdef double per_gradient = 1 / self.params.gradient_unit, per_hessian = 1 / self.params.hessian_unit
        cdef double subsample = self.subsample, weight_scale = self.weight_scale, weight
        cdef const double* weights = &self.weights[0]
        cdef const double* gradients = &self.gradients[0]
        cdef const double* hessians = &self.hessians[0]
        cdef Sums* row_sums = self.row_sums
        cdef uint8_t* flags = &self.is_drawn[0]
        cdef int32_t row, n_drawn = 0
        cdef int64_t whole
        cdef uint64_t state, row_draws = self.row_draws
        cdef bint is_drawn
        for row in range(start, stop):
            weight, state = weights[row], row_draws + row
            is_drawn = (weight > 0) & (subsample == 1 or next_fraction(&state) < subsample)
            weight *= is_drawn
            whole = <int64_t>(weight * weight_scale)
            whole += <int64_t>(whole < weight * weight_scale)
            row_sums[row] = Sums(
                <int64_t>(gradients[row] * weight * per_gradient),
                <int64_t>(hessians[row] * weight * per_hessian) + is_drawn,
                max(whole, <int64_t>is_drawn),
            )
            flags[row], drawn[n_drawn] = is_drawn, row
            n_drawn += is_drawn
        return n_drawn

    cdef void sum_stripe(self, Py_ssize_t stripe) noexcept nogil:
        """For the root, the sizes that fixed point must hold. For the leaves, their totals."""
        cdef Py_ssize_t n_rows = self.weights.shape[0], row
        cdef Py_ssize_t start = n_rows * stripe // self.n_stripes
        cdef Py_ssize_t stop = n_rows * (stripe + 1) // self.n_stripes
        cdef Totals* totals = self.totals + stripe * self.most_nodes
        cdef Totals* own
        cdef double gradient = 0, hessian = 0, weight
        if self.task == SUM_ROOT:
            for row in range(start, stop):
                gradient += abs(self.gradients[row]) * self.weights[row]
                hessian += self.hessians[row] * self.weights[row]
            totals[0] = Totals(gradient, hessian, 0, 0, 0)
            return
        memset(totals, 0, self.n_nodes * sizeof(Totals))
        for row in range(start, stop):
            own, gradient = totals + self.leaf_of[row], self.gradients[row]
            weight = self.weights[row] * self.is_drawn[row]
            own.gradient += weight * gradient
            own.hessian += weight * self.hessians[row]
            weight = self.support[row]
            own.support += weight
            own.residual -= weight * gradient
            own.squares += weight * gradient * gradient

    cdef Totals totals_of(self, Py_ssize_t node_id) noexcept nogil:
        cdef Totals whole = self.totals[node_id]
        cdef const Totals* part
        cdef Py_ssize_t stripe
        for stripe in range(1, self.n_stripes):
            part = self.totals + stripe * self.most_nodes + node_id
            whole.gradient += part.gradient
            whole.hessian += part.hessian
            whole.support += part.support
            whole.residual += part.residual
            whole.squares += part.squares
        return whole

    cdef void find_leaves(self, Py_ssize_t shard, const Span* spans) noexcept nogil:
        cdef Py_ssize_t node_id, at, row
        cdef TreeNode* node
        for node_id in range(self.n_nodes):
            if self.nodes[node_id].first_child == 0:
                for at in range(spans[node_id].start, spans[node_id].stop):
                    self.leaf_of[self.rows[at]] = node_id
        if spans[0].stop == self.bounds[shard + 1]:
            return
        for row in range(self.bounds[shard], self.bounds[shard + 1]):
            if not self.is_drawn[row]:
                node = self.nodes
                while node.first_child:
                    at = self.by_row[row, node.split.feature]
                    node = self.nodes + node.first_child + node.split.branches[at]
                self.leaf_of[row] = node - self.nodes

    cdef void set_outputs(self) noexcept nogil:
        """A leaf's output is its shrunk step, and an inner node's the mean output of its rows.

        `squares` ends as a leaf's squared error, and as an inner node's children's plus its gain.
        """
        cdef Py_ssize_t node_id
        cdef TreeNode* node
        cdef TreeNode* first
        cdef Totals own
        cdef double weight, step
        self.run(SUM_LEAVES, 0, self.n_stripes)
        for node_id in range(self.n_nodes - 1, -1, -1):
            node = self.nodes + node_id
            if node.first_child:
                first = self.nodes + node.first_child
                node.support = first.support + first[1].support
                node.residual = first.residual + first[1].residual
                node.squares = first.squares + first[1].squares + node.gain
                weight = first.support / node.support
                node.output = weight * first.output + (1 - weight) * first[1].output
            else:
                own = self.totals_of(node_id)
                node.support, node.residual = own.support, own.residual
                step = -own.gradient / max(own.hessian + self.params.l2, 1e-300)
                node.output = self.learning_rate * min(max(step, node.region.low), node.region.high) + 0.0
                node.squares = max(own.squares - own.residual * own.residual / own.support, 0)

    def arrays(self):
        """The last tree in breadth-first order: nodes yet to be linked, operands, stats and outputs."""
        cdef Node[::1] flat = np.zeros(self.n_nodes, NODE)
        cdef double[:, ::1] stats = np.empty((self.n_nodes, 3)), output = np.empty((self.n_nodes, 1))
        cdef Py_ssize_t at, category
        cdef const double[::1] meanings
        cdef TreeNode* node
        order, operands = [0], []
        for at in range(self.n_nodes):
            node = self.nodes + <Py_ssize_t>order[at]
            stats[at, 0], stats[at, 1] = node.support, node.residual / node.support
            stats[at, 2], output[at, 0] = node.squares, node.output
            if node.first_child == 0:
                continue
            order += [node.first_child, node.first_child + 1]
            flat[at].test, flat[at].feature, flat[at].n_children = node.split.test, node.split.feature, 2
            flat[at].missing_branch = node.split.branches[MISSING]
            meanings = self.table.meanings[node.split.feature]
            if node.split.test == THRESHOLD:
                flat[at].threshold = meanings[node.split.edge]
            elif node.split.test == SUBSET:
                for category in range(meanings.shape[0]):
                    if node.split.branches[<int>meanings[category]] == 0:
                        operands.append(category)
                        flat[at].n_operands += 1
        return flat.base, np.array(operands, dtype=np.float64), stats.base, output.base
