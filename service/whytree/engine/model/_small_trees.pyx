"""Sends many rows through many small trees, a *block* of rows at a time.

Each cell first becomes one byte, its *rank*: 0 if it is missing, or else 1 more than the number of the
model's thresholds on that feature that lie below it. A cell is above a threshold exactly where its rank is
above the threshold's, so nothing is rounded. A feature with too many thresholds for a byte has several
*scales*, each with some of them.

A row's place in a tree is one byte too. The tests are taken in order, parents first, and each moves the rows
that stand at it:

    ranks  3 1 2 3      places  0 0 0 0
    node 0, above rank 1: to 2, else to 1      2 1 2 2
    node 2, above rank 2: to 4, else to 3      4 1 3 4

That does more tests than walking would, but with no branch, so compilers do 16 rows in one instruction on
any processor. For a test of categories, or of presence, the byte is the category's *code*, and a table has
what `branch_of` says of each code. Other tests ask `branch_of` itself, for the rows that stand at them.
"""

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport int8_t, int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memset

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport LEAF, PRESENCE, SUBSET, THRESHOLD, Node, branch_of
from whytree.engine.model._ranks cimport AT_ONCE, rank_several

import numpy as np

MOST_NODES = 256

cdef enum:
    BLOCK = 256
    MOST_CUTS = 254
    N_BYTES = 256
    OTHER = 255  # the code of any value but the first `MOST_CUTS` categories

cdef struct Scale:
    Py_ssize_t feature
    Py_ssize_t first_step  # of the binary search; 0 in a scale of codes
    double cuts[N_BYTES]  # ascending, then infinite

cdef struct Step:
    # A row is above the threshold where its rank plus `shift`, as a signed byte, is above `cut`. The shift
    # takes a missing value to the lowest byte or to the highest.
    const uint8_t* moves  # by code; NULL for a threshold
    int32_t scale  # -1 for a test that has none
    uint8_t node
    uint8_t to_first_child
    uint8_t shift
    int8_t cut

cdef struct Member:
    const Step* steps
    Py_ssize_t n_steps
    const Node* nodes
    const double* operands
    const double* effects
    Py_ssize_t width
    Py_ssize_t first_column


cdef void rank_block(const Scale* scale, const double* given, Py_ssize_t n, uint8_t* ranks) noexcept nogil:
    cdef double cells[BLOCK]
    cdef Py_ssize_t turn
    memcpy(cells, given, n * sizeof(double))
    memset(cells + n, 0, (BLOCK - n) * sizeof(double))
    for turn in range(BLOCK // AT_ONCE):
        rank_several(scale.cuts, scale.first_step, cells + turn * AT_ONCE, ranks + turn * AT_ONCE)


cdef void code_block(const double* cells, Py_ssize_t n, uint8_t* codes) noexcept nogil:
    cdef Py_ssize_t i
    memset(codes, 0, BLOCK)
    for i in range(n):
        if 0 <= cells[i] < MOST_CUTS and <int>cells[i] == cells[i]:
            codes[i] = <int>cells[i] + 1
        elif not isnan(cells[i]):
            codes[i] = OTHER


cdef void find_leaves(
    const Member* member, const uint8_t* all_ranks, const double* rows, Py_ssize_t stride, Py_ssize_t n,
    uint8_t* leaves,
) noexcept nogil:
    cdef uint8_t places[BLOCK]  # on the stack, so that the compiler knows that it overlaps nothing
    cdef uint8_t moves[BLOCK]
    cdef const uint8_t* ranks
    cdef uint8_t* place
    cdef const Node* node
    cdef Step step
    cdef uint8_t move
    cdef Py_ssize_t i
    memset(places, 0, BLOCK)
    for step in member.steps[:member.n_steps]:
        if step.scale < 0:
            node, place = member.nodes + step.node, <uint8_t*>memchr(places, step.node, n)
            while place != NULL:
                i = place - places
                places[i] = node.first_child + branch_of(node, member.operands, rows + i, stride)
                place = <uint8_t*>memchr(place, step.node, n - i)
            continue
        ranks = all_ranks + step.scale * BLOCK
        if step.moves == NULL:
            for i in range(BLOCK):
                move = step.to_first_child + (<int8_t>(ranks[i] + step.shift) > step.cut)
                places[i] += move if places[i] == step.node else 0
            continue
        for i in range(BLOCK):
            moves[i] = step.moves[ranks[i]]
        for i in range(BLOCK):
            move = moves[i]
            places[i] += move if places[i] == step.node else 0
    memcpy(leaves, places, BLOCK)


cdef void add_effects(
    const Member* member, const uint8_t* leaves, Py_ssize_t n, double* scores, Py_ssize_t n_columns
) noexcept nogil:
    cdef const double* effects = member.effects
    cdef Py_ssize_t width = member.width, i, j
    if n_columns == 1:
        for i in range(n):
            scores[i] += effects[leaves[i]]
        return
    for j in range(width):
        for i in range(n):
            scores[i * n_columns + member.first_column + j] += effects[leaves[i] * width + j]


cdef class SmallTrees:
    """As `Forest`, with the same answers to the last bit, for trees of at most `MOST_NODES` nodes."""

    cdef Member* members
    cdef Scale* scales
    cdef Step* steps
    cdef Py_ssize_t n_trees, n_scales
    cdef list arrays

    def __init__(self, trees, effects, first_columns):
        cdef const Node[::1] nodes
        cdef const double[::1] operands
        cdef const double[:, ::1] added
        cdef Py_ssize_t at, n_steps = 0, first_step
        self.arrays, self.n_trees = [trees, effects], len(trees)
        self.members = <Member*>allocated(self.n_trees * sizeof(Member))
        self.steps = <Step*>allocated(sum([len(tree.nodes) for tree in trees]) * sizeof(Step))
        cuts, coded = {}, set()
        for tree in trees:
            nodes, operands = tree.nodes, tree.operands
            for at in range(nodes.shape[0]):
                if nodes[at].test == THRESHOLD:
                    cuts.setdefault(nodes[at].feature, set()).add(nodes[at].threshold)
                elif goes_by_code(&nodes[at], &operands[0]):
                    coded.add(nodes[at].feature)
        places = self.make_scales(cuts, coded)
        for t, tree in enumerate(trees):
            nodes, operands, added, first_step = tree.nodes, tree.operands, effects[t], n_steps
            for at in range(nodes.shape[0]):
                if nodes[at].test != LEAF:
                    self.steps[n_steps] = self.step_at(nodes[at], at, &operands[0], places)
                    n_steps += 1
            self.members[t] = Member(
                self.steps + first_step, n_steps - first_step, &nodes[0], &operands[0], &added[0, 0],
                added.shape[1], first_columns[t],
            )

    cdef dict make_scales(self, dict cuts, set coded):
        """Returns the scale of each coded feature, and the scale and rank of each (feature, threshold)."""
        cdef Scale* scale
        cdef Py_ssize_t at
        runs, places = [], {}
        for feature, thresholds in cuts.items():
            ordered = sorted(thresholds)
            runs += [(feature, ordered[at:at + MOST_CUTS]) for at in range(0, len(ordered), MOST_CUTS)]
        self.scales = <Scale*>allocated((len(coded) + len(runs)) * sizeof(Scale))
        for feature in coded:
            scale, places[feature] = self.scales + self.n_scales, self.n_scales
            scale.feature, scale.first_step = feature, 0
            self.n_scales += 1
        for feature, run in runs:
            scale = self.scales + self.n_scales
            scale.feature, scale.first_step = feature, 1 << (int(len(run)).bit_length() - 1)
            for at in range(N_BYTES):
                scale.cuts[at] = run[at] if at < len(run) else INFINITY
            for at, threshold in enumerate(run):
                places[feature, threshold] = self.n_scales, at + 1
            self.n_scales += 1
        return places

    cdef Step step_at(self, Node node, Py_ssize_t at, const double* operands, dict places):
        cdef Step step = Step(NULL, -1, at, node.first_child - at, 0, 0)
        cdef int rank, code, is_missing_above = node.missing_branch == 1
        cdef uint8_t[::1] moves
        cdef double cell
        if node.test == THRESHOLD:
            step.scale, rank = places[node.feature, node.threshold]
            step.shift, step.cut = 128 - is_missing_above, rank - 128 - is_missing_above
        elif goes_by_code(&node, operands):
            moves = np.empty(N_BYTES, dtype=np.uint8)
            self.arrays.append(moves.base)
            step.scale, step.moves = places[node.feature], &moves[0]
            for code in range(N_BYTES):
                cell = code - 1 if code else NAN
                moves[code] = step.to_first_child + branch_of(&node, operands, &cell, 0)
        return step

    def __dealloc__(self):
        free(self.members)
        free(self.scales)
        free(self.steps)

    def add_effects(
        self, const double[:, ::1] values, double[:, ::1] scores, Py_ssize_t start, Py_ssize_t stop
    ):
        with nogil:
            self.send(values, start, stop, &scores[0, 0], scores.shape[1], NULL)

    def leaves(self, const double[:, ::1] values):
        cdef int32_t[:, ::1] leaves = np.empty((self.n_trees, values.shape[1]), dtype=np.int32)
        with nogil:
            self.send(values, 0, values.shape[1], NULL, 0, &leaves[0, 0])
        return leaves.base.T

    cdef int send(
        self, const double[:, ::1] values, Py_ssize_t start, Py_ssize_t stop, double* scores,
        Py_ssize_t n_columns, int32_t* by_tree,
    ) except -1 nogil:
        """Adds to `scores`, or else fills `by_tree` with the leaves."""
        cdef uint8_t* ranks = <uint8_t*>allocated(self.n_scales * BLOCK)
        cdef uint8_t leaves[BLOCK]
        cdef const double* cells
        cdef Py_ssize_t stride = values.shape[1], n, at, i
        while start < stop:
            n = min(<Py_ssize_t>BLOCK, stop - start)
            for at in range(self.n_scales):
                cells = &values[self.scales[at].feature, start]
                if self.scales[at].first_step:
                    rank_block(self.scales + at, cells, n, ranks + at * BLOCK)
                else:
                    code_block(cells, n, ranks + at * BLOCK)
            for at in range(self.n_trees):
                find_leaves(self.members + at, ranks, &values[0, start], stride, n, leaves)
                if scores != NULL:
                    add_effects(self.members + at, leaves, n, scores + start * n_columns, n_columns)
                    continue
                for i in range(n):
                    by_tree[at * stride + start + i] = leaves[i]
            start += n
        free(ranks)
        return 0


cdef bint goes_by_code(const Node* node, const double* operands) noexcept:
    if node.test == SUBSET:
        return node.n_operands == 0 or operands[node.first_operand + node.n_operands - 1] < MOST_CUTS
    return node.test == PRESENCE
