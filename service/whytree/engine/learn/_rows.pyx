"""The rows at a node, and how a split hands them to its children.

A node numbers its rows from 0: these are its *slots*. `cases[slot]` holds the weight and the target, and
`row[slot]` the position in the table. For each column the node keeps a list of *entries*, (rank, slot) pairs
sorted by rank with the missing values last. Splitting a list stably keeps it sorted, so the table is sorted
only once; numbering the slots afresh keeps a small node's cases together in the cache.

    list of one column   (0, s2) (1, s0) (1, s3) (4, s1)      branches of s0..s3: 0 1 1 0
    child 0              (1, s0) (1, s1)                      its s0, s1 were s0, s3
    child 1              (0, s1) (4, s0)                      its s0, s1 were s1, s2
"""

from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from whytree.engine.learn._avx2 cimport partition_avx2, has_avx2
from whytree.engine.model._buffers cimport allocated
from whytree.engine.model._nodes cimport EVERY_BRANCH

cdef Entry RANK_BITS = (<Entry>0xFFFFFFFFU) << 32

# A block's users are counted atomically, since two threads may hold parts of it.
cdef extern from *:
    "#define add_users(count, n) __atomic_add_fetch(count, n, __ATOMIC_ACQ_REL)"
    Py_ssize_t add_users(Py_ssize_t* count, Py_ssize_t n) noexcept nogil


cdef int reserve(Rows* rows, Py_ssize_t n, Py_ssize_t n_columns) except -1 nogil:
    rows.block = <Block*>allocated(
        sizeof(Block) + n * (n_columns * sizeof(Entry) + sizeof(Case) + sizeof(int32_t))
    )
    rows.block.n_users = 1
    rows.n = rows.stride = n
    rows.entries = <Entry*>(rows.block + 1)
    rows.cases = <Case*>(rows.entries + n * n_columns)
    rows.row = <int32_t*>(rows.cases + n)
    return 0


cdef void release(Rows* rows) noexcept nogil:
    if rows.block != NULL:
        if add_users(&rows.block.n_users, -1) == 0:
            free(rows.block)
        rows.block = NULL


cdef void partition(
    Rows* rows, Py_ssize_t n_columns, int32_t* branch, Entry* scratch, Rows* children
) noexcept nogil:
    """Splits in place between branches 0 and 1. Overwrites `branch`; `scratch` holds 3 entries per row.

    The larger branch is the *left* here. It stays at the front, so only the smaller is copied twice.
    """
    cdef Py_ssize_t n = rows.n, n_left = 0, n_right = 0, i, column, right
    cdef Case* right_cases = <Case*>scratch
    cdef int32_t* right_row = <int32_t*>(right_cases + n)
    cdef uint32_t* destination = <uint32_t*>branch  # the new slot, then one bit for the side
    cdef uint32_t side, moved
    cdef Entry* entries
    cdef Py_ssize_t n_vectorised = n - n % 4 if has_avx2() else 0
    cdef uint32_t n_second = 0
    for i in range(n):
        n_second += branch[i]
    cdef bint larger = n_second > n - n_second
    # Each item is written to both sides and only one cursor advances: a branch here would be unpredictable.
    for i in range(n):
        side = branch[i] ^ larger
        rows.cases[n_left] = right_cases[n_right] = rows.cases[i]
        rows.row[n_left] = right_row[n_right] = rows.row[i]
        destination[i] = (n_right if side else n_left) << 1 | side
        n_right += side
        n_left += 1 - side
    memcpy(rows.cases + n_left, right_cases, n_right * sizeof(Case))
    memcpy(rows.row + n_left, right_row, n_right * sizeof(int32_t))
    for column in range(n_columns):
        entries = rows.entries + column * rows.stride
        right = partition_avx2(entries, n_vectorised, destination, scratch) if n_vectorised else 0
        for i in range(n_vectorised, n):
            moved = destination[slot_of(entries[i])]
            entries[i - right] = scratch[right] = entries[i] & RANK_BITS | moved >> 1
            right += moved & 1
        memcpy(entries + n_left, scratch, n_right * sizeof(Entry))
    add_users(&rows.block.n_users, 2)
    children[larger] = Rows(rows.block, n_left, rows.stride, rows.entries, rows.cases, rows.row)
    children[1 - larger] = Rows(
        rows.block, n_right, rows.stride, rows.entries + n_left, rows.cases + n_left, rows.row + n_left
    )


cdef int distribute(
    Rows* rows, Py_ssize_t n_columns, const int32_t* branch, const double* shares, Py_ssize_t n_children,
    Rows* children,
) except -1 nogil:
    """Copies the rows to any number of children. A row marked EVERY_BRANCH goes to each that has a share.

    Such rows take the first slots of every child, so that one new slot number serves for all of them.
    """
    cdef Py_ssize_t n_shared = 0, n_filled = 0, i, j, child, column
    cdef int32_t* slot = <int32_t*>allocated((rows.n + 2 * n_children) * sizeof(int32_t))
    cdef int32_t* filled = slot + rows.n
    cdef int32_t* cursor = filled + n_children
    cdef Entry entry
    try:
        for i in range(rows.n):
            if branch[i] == EVERY_BRANCH:
                slot[i] = n_shared
                n_shared += 1
        for child in range(n_children):
            cursor[child] = n_shared
        for i in range(rows.n):
            if branch[i] != EVERY_BRANCH:
                slot[i] = cursor[branch[i]]
                cursor[branch[i]] += 1
        for child in range(n_children):
            if cursor[child] > n_shared:
                reserve(children + child, cursor[child], n_columns)
                filled[n_filled] = child
                n_filled += 1
        for i in range(rows.n):
            if branch[i] != EVERY_BRANCH:
                children[branch[i]].cases[slot[i]] = rows.cases[i]
                children[branch[i]].row[slot[i]] = rows.row[i]
                continue
            for j in range(n_filled):
                child = filled[j]
                children[child].cases[slot[i]] = rows.cases[i]
                children[child].cases[slot[i]].weight *= shares[child]
                children[child].row[slot[i]] = rows.row[i]
        for column in range(n_columns):
            for j in range(n_filled):
                cursor[filled[j]] = 0
            for i in range(rows.n):
                entry = rows.entries[column * rows.stride + i]
                child = branch[slot_of(entry)]
                entry = entry & RANK_BITS | <uint32_t>slot[slot_of(entry)]
                if child != EVERY_BRANCH:
                    append(children + child, column, cursor + child, entry)
                    continue
                for j in range(n_filled):
                    append(children + filled[j], column, cursor + filled[j], entry)
    finally:
        free(slot)
    return 0


cdef inline void append(Rows* rows, Py_ssize_t column, int32_t* cursor, Entry entry) noexcept nogil:
    rows.entries[column * rows.stride + cursor[0]] = entry
    cursor[0] += 1
