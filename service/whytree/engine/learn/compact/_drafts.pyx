"""A *draft* is a tree that is still being rewritten: linked nodes, whose tests are sets of bins.

Its *cost* is the loss at its leaves plus a price for each test. For numbers the loss is the squared
error. For classes it is the log loss, where the aim is to rank, or else the mean of the mistakes and the
Brier score: mistakes alone are blind to most small changes, and the Brier score alone spends leaves on tests
that change no answer. Each loss is linear in a row's weight and amount, up to a term that no tree changes,
so a leaf keeps a *tariff* from which any row's loss follows.
"""

from libc.math cimport INFINITY, log
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from whytree.engine.model._buffers cimport allocated


cdef Draft* blank(const Task* task) except NULL nogil:
    cdef Draft* draft = <Draft*>allocated(sizeof(Draft) + task.width * sizeof(double))
    memset(draft, 0, sizeof(Draft))
    draft.tariff = <double*>(draft + 1)
    return draft


cdef void weigh(const Task* task, Draft* draft, Rows rows) noexcept nogil:
    """Sets what the node would answer and lose as a leaf."""
    cdef double* sums = draft.tariff
    cdef double weight = 0, amount = 0, squares = 0, mean, purity = 0
    cdef Py_ssize_t i, likeliest = 1
    cdef const Case* case
    memset(sums, 0, task.width * sizeof(double))
    for i in range(rows.n):
        case = task.cases + rows.at[i]
        weight += case.weight
        if task.width > 2:
            sums[case.slot] += case.amount
        else:
            amount += case.amount
            if task.regression:
                squares += case.amount * case.amount / case.weight
    draft.weight = weight
    draft.mean = mean = amount / weight
    if task.regression:
        sums[0], sums[1] = mean * mean, -2 * mean
        draft.own_loss = squares - amount * mean
    elif task.log_loss and task.width == 2:
        mean = (amount + task.smoothing / 2) / (weight + task.smoothing)
        sums[0] = -log(1 - mean)
        sums[1] = -log(mean) - sums[0]
        draft.own_loss = weight * sums[0] + amount * sums[1]
    elif task.log_loss:
        draft.own_loss = 0
        for i in range(1, task.width):
            amount = sums[i]
            sums[i] = -log((amount + task.smoothing / (task.width - 1)) / (weight + task.smoothing))
            draft.own_loss += amount * sums[i]
    elif task.width == 2:
        sums[0] = mean * mean + 0.5 * (mean > 0.5)
        sums[1] = 1 - 2 * mean + (-0.5 if mean > 0.5 else 0.5)
        draft.own_loss = weight * sums[0] + amount * sums[1]
    else:
        for i in range(1, task.width):
            sums[i] /= weight
            purity += sums[i] * sums[i]
            if sums[i] > sums[likeliest]:
                likeliest = i
        draft.own_loss = weight * (1 - (purity + sums[likeliest]) / 2)
        for i in range(1, task.width):
            sums[i] = -sums[i] - 0.5 * (i == likeliest)
        sums[0] = 1 + purity / 2


cdef void make_leaf(Draft* draft) noexcept nogil:
    discard(draft.children[0])
    discard(draft.children[1])
    draft.children[0] = draft.children[1] = NULL
    draft.n_leaves = 1
    draft.cost = draft.own_loss


cdef Draft* new_leaf(const Task* task, Rows rows) except NULL nogil:
    cdef Draft* leaf = blank(task)
    weigh(task, leaf, rows)
    make_leaf(leaf)
    return leaf


cdef Draft* copied(const Task* task, const Draft* draft) except NULL nogil:
    cdef Draft* copy = blank(task)
    copy[0] = draft[0]
    copy.tariff = <double*>(copy + 1)
    memcpy(copy.tariff, draft.tariff, task.width * sizeof(double))
    if draft.children[0] != NULL:
        copy.children[0] = copied(task, draft.children[0])
        copy.children[1] = copied(task, draft.children[1])
    return copy


cdef void discard(Draft* draft) noexcept nogil:
    if draft != NULL:
        discard(draft.children[0])
        discard(draft.children[1])
        free(draft.least_costs)
        free(draft)


cdef void divide(const Task* task, const Test* test, Rows rows, Rows* sides) noexcept nogil:
    """Reorders `rows` in place, so that each side is a part of them."""
    cdef Py_ssize_t n_left = 0, i
    cdef int32_t row
    for i in range(rows.n):
        row = rows.at[i]
        rows.at[i] = rows.at[n_left]
        rows.at[n_left] = row
        n_left += 1 - side_of(task, test, row)
    sides[0] = Rows(rows.at, n_left)
    sides[1] = Rows(rows.at + n_left, rows.n - n_left)


cdef void add_up(const Task* task, Draft* draft) noexcept nogil:
    draft.n_leaves = draft.children[0].n_leaves + draft.children[1].n_leaves
    draft.cost = draft.children[0].cost + draft.children[1].cost + task.price * draft.test.size


cdef void prune(const Task* task, Draft* draft) noexcept nogil:
    """Adds up a node whose children are done, and makes it a leaf unless they pay."""
    add_up(task, draft)
    if draft.own_loss <= draft.cost or goes_the_wrong_way(task, draft):
        make_leaf(draft)


cdef inline bint goes_the_wrong_way(const Task* task, const Draft* draft) noexcept nogil:
    cdef Py_ssize_t feature = draft.test.feature
    cdef int low = draft.test.right >> 1 & 1, high = draft.test.right >> (task.n_bins[feature] - 1) & 1
    return task.directions[feature] * (draft.children[high].mean - draft.children[low].mean) < 0


cdef bint is_too_light(const Task* task, Rows rows) noexcept nogil:
    cdef double support = 0
    cdef Py_ssize_t i
    for i in range(rows.n):
        support += task.cases[rows.at[i]].support
        if support >= task.min_support:
            return False
    return True


cdef Draft* refitted(const Task* task, Draft* draft, Rows rows) noexcept nogil:
    """Takes over `draft`, and returns it fitted to `rows`, without the tests that no longer pay."""
    cdef Rows sides[2]
    cdef Draft* heir
    cdef int side
    if draft.children[0] == NULL:
        weigh(task, draft, rows)
        make_leaf(draft)
        return draft
    divide(task, &draft.test, rows, sides)
    for side in range(2):
        if is_too_light(task, sides[side]):
            heir = draft.children[1 - side]
            draft.children[1 - side] = NULL
            discard(draft)
            return refitted(task, heir, rows)
    weigh(task, draft, rows)
    for side in range(2):
        draft.children[side] = refitted(task, draft.children[side], sides[side])
    prune(task, draft)
    return draft


cdef int trim(const Task* task, Draft* draft, Py_ssize_t most_leaves) except -1 nogil:
    """Leaves the cheapest subtree that has at most so many leaves."""
    if draft.n_leaves > most_leaves:
        list_least_costs(task, draft, most_leaves)
        cut_to(task, draft, most_leaves)
    return 0


cdef int list_least_costs(const Task* task, Draft* draft, Py_ssize_t most_leaves) except -1 nogil:
    cdef Py_ssize_t n = min(draft.n_leaves, most_leaves), n_leaves, n_left
    free(draft.least_costs)
    draft.least_costs = <double*>allocated((n + 1) * sizeof(double))
    draft.least_costs[1] = draft.own_loss
    if n > 1:
        list_least_costs(task, draft.children[0], n - 1)
        list_least_costs(task, draft.children[1], n - 1)
    for n_leaves in range(2, n + 1):
        draft.least_costs[n_leaves] = min(draft.own_loss, best_share(task, draft, n_leaves, &n_left))
    return 0


cdef double best_share(
    const Task* task, const Draft* draft, Py_ssize_t n_leaves, Py_ssize_t* best_left
) noexcept nogil:
    """The least cost with the node's test kept, and how many of the leaves the left side then gets."""
    cdef const Draft* left = draft.children[0]
    cdef const Draft* right = draft.children[1]
    cdef double least = INFINITY, cost
    cdef Py_ssize_t n_left
    for n_left in range(max(1, n_leaves - right.n_leaves), min(left.n_leaves, n_leaves - 1) + 1):
        cost = left.least_costs[n_left] + right.least_costs[n_leaves - n_left]
        if cost < least:
            least, best_left[0] = cost, n_left
    return least + task.price * draft.test.size


cdef void cut_to(const Task* task, Draft* draft, Py_ssize_t n_leaves) noexcept nogil:
    cdef Py_ssize_t n_left = 0
    free(draft.least_costs)
    draft.least_costs = NULL
    if n_leaves == 1 or draft.own_loss <= best_share(task, draft, n_leaves, &n_left):
        make_leaf(draft)
        return
    cut_to(task, draft.children[0], n_left)
    cut_to(task, draft.children[1], n_leaves - n_left)
    add_up(task, draft)
