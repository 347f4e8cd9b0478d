# The node record, and the one function that sends a row down a branch. Growing, pruning, predicting and
# explaining all route rows through `branch_of`, which is why they cannot disagree.

from libc.math cimport NAN, isfinite, isnan
from libc.stdint cimport int32_t

# These mirror `Test`, `EVERY_BRANCH` and `NODE` in tree.py.
cdef enum:
    LEAF = 0
    THRESHOLD = 1
    MULTIWAY = 2
    SUBSET = 3
    PRESENCE = 4
    INTERVALS = 5
    OBLIQUE = 6
    RANGE = 7
    EVERY_BRANCH = -1

cdef enum:
    # With fewer pairs of tree and row, handing the GIL over costs more than the walk.
    PAIRS_WORTH_THE_GIL = 5000

cdef struct Node:
    double threshold
    int32_t test
    int32_t feature
    int32_t first_child
    int32_t n_children
    int32_t missing_branch
    int32_t first_operand
    int32_t n_operands
    int32_t parent


cdef inline int32_t count_below(const double* ascending, int32_t n, double value) noexcept nogil:
    """A binary search whose steps do not depend on the value, so that none is mispredicted."""
    cdef int32_t low = 0, half
    while n > 1:
        half = n >> 1
        low += half * (ascending[low + half - 1] < value)
        n -= half
    return low + (n == 1 and ascending[low] < value)


cdef inline double weighted_sum(
    const double* pairs, int32_t n_operands, const double* row, Py_ssize_t stride
) noexcept nogil:
    """Over (feature, weight) pairs, from the first to the last. NaN if a cell is missing or it overflows."""
    cdef double total = 0
    cdef int32_t i
    for i in range(0, n_operands, 2):
        total += pairs[i + 1] * row[<Py_ssize_t>pairs[i] * stride]
    return total if isfinite(total) else NAN


cdef inline int32_t branch_of(
    const Node* node, const double* operands, const double* row, Py_ssize_t stride
) noexcept nogil:
    """The branch for a row whose cell in column j is `row[j * stride]`, or EVERY_BRANCH."""
    cdef double value = row[node.feature * stride]
    cdef int32_t position
    if isnan(value):
        return node.missing_branch
    if node.test == THRESHOLD:
        return value > node.threshold
    if node.test == SUBSET:
        if node.n_operands == 0:
            return 1
        position = count_below(operands + node.first_operand, node.n_operands - 1, value)
        return operands[node.first_operand + position] != value
    if node.test == MULTIWAY:
        return <int32_t>value
    if node.test == INTERVALS:
        return count_below(operands + node.first_operand, node.n_operands, value)
    if node.test == RANGE:
        return not operands[node.first_operand] < value <= operands[node.first_operand + 1]
    if node.test == OBLIQUE:
        value = weighted_sum(operands + node.first_operand, node.n_operands, row, stride)
        return node.missing_branch if isnan(value) else value > node.threshold
    return 0
