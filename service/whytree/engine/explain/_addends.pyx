"""A model as a sum of trees (its *addends*), and what the paths of a row through them add up to."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport EVERY_BRANCH, LEAF, OBLIQUE, PAIRS_WORTH_THE_GIL, Node, branch_of

import numpy as np


cdef struct Visit:
    int32_t node
    double share


cdef struct Lead:
    double push
    double weight


cdef class Addends:
    """`effects[t][leaf]` is added to the scores from `first_columns[t]` on."""

    def __init__(self, trees, effects, first_columns):
        cdef const Node[::1] nodes
        cdef const double[::1] operands, weight
        cdef double[::1] share
        cdef double[:, ::1] expected
        self.n_addends, self.width, self.arrays = len(trees), effects[0].shape[1], []
        self.addends = <Addend*>allocated(self.n_addends * sizeof(Addend))
        for t, tree in enumerate(trees):
            nodes, operands, weight = tree.nodes, tree.operands, tree.weight
            share, expected = np.ones(len(nodes)), np.array(effects[t], dtype=np.float64, order="C")
            self.arrays.append((nodes, operands, weight, share, expected))
            _average_upwards(nodes, weight, share, expected)
            self.addends[t] = Addend(
                &nodes[0], &operands[0], &weight[0], &share[0], &expected[0, 0], len(nodes), first_columns[t]
            )
            self.most_nodes = max(self.most_nodes, len(nodes))

    def __dealloc__(self):
        free(self.addends)

    def at_roots(self):
        """[addend, column]: what each addend adds on average."""
        return np.array([arrays[4][0] for arrays in self.arrays])

    def credit(self, const double[:, ::1] values, const Py_ssize_t[::1] columns, const int32_t[::1] only):
        """[row, feature]: how far the tests on a feature moved the expected score in the row's column.

        `only` names for each row the one addend to walk.
        """
        cdef Py_ssize_t n_rows = values.shape[1], row, t
        credits_array = np.zeros((n_rows, values.shape[0]))
        cdef double[:, ::1] credits = credits_array
        cdef Visit* stack = <Visit*>allocated(self.most_nodes * sizeof(Visit))
        cdef bint walks_all = only is None
        for t in range(self.n_addends):
            for row in range(n_rows):
                if (walks_all or only[row] == t) and self.adds_to(t, columns[row]):
                    _credit(
                        self.addends + t, self.width, columns[row], &values[0, row], n_rows, stack,
                        &credits[row, 0],
                    )
        free(stack)
        return credits_array

    def strongest(
        self, const int32_t[:, :] leaves, const Py_ssize_t[::1] columns, const double[::1] directions,
        bint from_root,
    ):
        """For each row, the addend that moves its column furthest in its direction, and the leaf there.

        A move is measured from 0, or `from_root`. The heavier leaf wins a tie, then the earlier addend.
        """
        cdef int32_t[:, ::1] found = np.zeros((2, leaves.shape[0]), dtype=np.int32)
        if leaves.shape[0] * self.n_addends < PAIRS_WORTH_THE_GIL:
            _find_strongest(self, leaves, columns, directions, from_root, found)
        else:
            with nogil:
                _find_strongest(self, leaves, columns, directions, from_root, found)
        return found.base

    def tally(self, const int32_t[:, :] leaves, const int32_t[::1] ballots, Py_ssize_t n_classes):
        """[row, class]: the addends that vote for it. `ballots` has the class of every node, tree by tree."""
        cdef Py_ssize_t n_rows = leaves.shape[0], first = 0, row, t
        votes_array = np.zeros((n_rows, n_classes), dtype=np.int32)
        cdef int32_t[:, ::1] votes = votes_array
        for t in range(self.n_addends):
            for row in range(n_rows):
                votes[row, ballots[first + leaves[row, t]]] += 1
            first += self.addends[t].n_nodes
        return votes_array


cdef int _find_strongest(
    Addends model, const int32_t[:, :] leaves, const Py_ssize_t[::1] columns, const double[::1] directions,
    bint from_root, int32_t[:, ::1] found,
) except -1 nogil:
    cdef Py_ssize_t n_rows = leaves.shape[0], width = model.width, row, t, column
    cdef Addend addend
    cdef double push
    cdef int32_t leaf
    cdef Lead* leads = <Lead*>allocated(n_rows * sizeof(Lead))
    for row in range(n_rows):
        leads[row] = Lead(-INFINITY, -INFINITY)
    for t in range(model.n_addends):
        addend = model.addends[t]
        for row in range(n_rows):
            column, leaf = columns[row] - addend.first_column, leaves[row, t]
            if <size_t>column >= <size_t>width:
                continue
            push = addend.expected[leaf * width + column] - (addend.expected[column] if from_root else 0)
            push *= directions[row]
            if push >= leads[row].push and (
                push > leads[row].push or addend.weight[leaf] > leads[row].weight
            ):
                leads[row] = Lead(push, addend.weight[leaf])
                found[0, row], found[1, row] = t, leaf
    free(leads)
    return 0


cdef void _average_upwards(
    const Node[::1] nodes, const double[::1] weight, double[::1] share, double[:, ::1] expected
) noexcept nogil:
    cdef Py_ssize_t at, child, first, end, j
    cdef double total
    for at in range(nodes.shape[0] - 1, -1, -1):
        if nodes[at].test == LEAF:
            continue
        first = nodes[at].first_child
        end = first + nodes[at].n_children
        total = 0
        for child in range(first, end):
            total += weight[child]
        for j in range(expected.shape[1]):
            expected[at, j] = 0
        for child in range(first, end):
            share[child] = weight[child] / total if total > 0 else 1.0 / (end - first)
            for j in range(expected.shape[1]):
                expected[at, j] += share[child] * expected[child, j]


cdef void _credit(
    const Addend* addend, Py_ssize_t width, Py_ssize_t column, const double* row, Py_ssize_t stride,
    Visit* stack, double* credits,
) noexcept nogil:
    """A test that splits the row earns nothing: the blend of its branches is what was expected before it."""
    cdef const double* expected = addend.expected + column - addend.first_column
    cdef const Node* node
    cdef Py_ssize_t n_waiting = 1
    cdef int32_t at, branch, child, i
    cdef double share, move
    stack[0] = Visit(0, 1.0)
    while n_waiting:
        n_waiting -= 1
        at, share = stack[n_waiting].node, stack[n_waiting].share
        while addend.nodes[at].test != LEAF:
            node = addend.nodes + at
            branch = branch_of(node, addend.operands, row, stride)
            if branch == EVERY_BRANCH:
                for child in range(node.first_child, node.first_child + node.n_children):
                    stack[n_waiting] = Visit(child, share * addend.share[child])
                    n_waiting += 1
                break
            child = node.first_child + branch
            move = share * (expected[child * width] - expected[at * width])
            if node.test == OBLIQUE:
                for i in range(0, node.n_operands, 2):
                    credits[<Py_ssize_t>addend.operands[node.first_operand + i]] += (
                        move / (node.n_operands // 2)
                    )
            else:
                credits[node.feature] += move
            at = child
