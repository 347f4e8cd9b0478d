"""The tree that the search rewrites: linked nodes, whose tests are sets of bins.

Its *cost* is the loss at its leaves plus a price for each test. For numbers the loss is the squared
error. For classes it is the log loss, where the aim is to rank, or else the mean of the mistakes and the
Brier score: mistakes alone are blind to most small changes, and the Brier score alone spends leaves on tests
that change no answer. Each loss is linear in a row's weight and amount, up to a term that no tree changes,
so a leaf keeps only the coefficients, its `loss_rates`.
"""

from libc.math cimport INFINITY, log
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from whytree.engine.model._buffers cimport allocated


cdef Node* blank(const Task* task) except NULL nogil:
    cdef Node* node = <Node*>allocated(sizeof(Node) + task.width * sizeof(double))
    memset(node, 0, sizeof(Node))
    node.loss_rates = <double*>(node + 1)
    return node


cdef void fit_as_leaf(const Task* task, Node* node, Rows rows) noexcept nogil:
    """Sets what the node would answer and lose as a leaf."""
    cdef double* sums = node.loss_rates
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
    node.weight = weight
    node.mean = mean = amount / weight
    if task.regression:
        sums[0], sums[1] = mean * mean, -2 * mean
        node.own_loss = squares - amount * mean
    elif task.log_loss and task.width == 2:
        mean = (amount + task.smoothing / 2) / (weight + task.smoothing)
        sums[0] = -log(1 - mean)
        sums[1] = -log(mean) - sums[0]
        node.own_loss = weight * sums[0] + amount * sums[1]
    elif task.log_loss:
        node.own_loss = 0
        for i in range(1, task.width):
            amount = sums[i]
            sums[i] = -log((amount + task.smoothing / (task.width - 1)) / (weight + task.smoothing))
            node.own_loss += amount * sums[i]
    elif task.width == 2:
        sums[0] = mean * mean + 0.5 * (mean > 0.5)
        sums[1] = 1 - 2 * mean + (-0.5 if mean > 0.5 else 0.5)
        node.own_loss = weight * sums[0] + amount * sums[1]
    else:
        for i in range(1, task.width):
            sums[i] /= weight
            purity += sums[i] * sums[i]
            if sums[i] > sums[likeliest]:
                likeliest = i
        node.own_loss = weight * (1 - (purity + sums[likeliest]) / 2)
        for i in range(1, task.width):
            sums[i] = -sums[i] - 0.5 * (i == likeliest)
        sums[0] = 1 + purity / 2


cdef void make_leaf(Node* node) noexcept nogil:
    discard(node.children[0])
    discard(node.children[1])
    node.children[0] = node.children[1] = NULL
    node.n_leaves = 1
    node.cost = node.own_loss


cdef Node* new_leaf(const Task* task, Rows rows) except NULL nogil:
    cdef Node* leaf = blank(task)
    fit_as_leaf(task, leaf, rows)
    make_leaf(leaf)
    return leaf


cdef Node* copied(const Task* task, const Node* node) except NULL nogil:
    cdef Node* copy = blank(task)
    copy[0] = node[0]
    copy.loss_rates = <double*>(copy + 1)
    memcpy(copy.loss_rates, node.loss_rates, task.width * sizeof(double))
    if node.children[0] != NULL:
        copy.children[0] = copied(task, node.children[0])
        copy.children[1] = copied(task, node.children[1])
    return copy


cdef void discard(Node* node) noexcept nogil:
    if node != NULL:
        discard(node.children[0])
        discard(node.children[1])
        free(node.least_costs)
        free(node)


cdef void partition(const Task* task, const Test* test, Rows rows, Rows* sides) noexcept nogil:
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


cdef void add_up(const Task* task, Node* node) noexcept nogil:
    node.n_leaves = node.children[0].n_leaves + node.children[1].n_leaves
    node.cost = node.children[0].cost + node.children[1].cost + task.price * node.test.size


cdef void prune(const Task* task, Node* node) noexcept nogil:
    """Adds up a node whose children are done, and makes it a leaf unless they cost less."""
    add_up(task, node)
    if node.own_loss <= node.cost or breaks_monotonicity(task, node):
        make_leaf(node)


cdef inline bint breaks_monotonicity(const Task* task, const Node* node) noexcept nogil:
    cdef Py_ssize_t feature = node.test.feature
    cdef int low = node.test.right >> 1 & 1, high = node.test.right >> (task.n_bins[feature] - 1) & 1
    return task.directions[feature] * (node.children[high].mean - node.children[low].mean) < 0


cdef bint is_too_light(const Task* task, Rows rows) noexcept nogil:
    cdef double support = 0
    cdef Py_ssize_t i
    for i in range(rows.n):
        support += task.cases[rows.at[i]].support
        if support >= task.min_support:
            return False
    return True


cdef Node* refitted(const Task* task, Node* node, Rows rows) noexcept nogil:
    """Takes over `node`, and returns it fitted to `rows`, less the tests that are not worth their price."""
    cdef Rows sides[2]
    cdef Node* other
    cdef int side
    if node.children[0] == NULL:
        fit_as_leaf(task, node, rows)
        make_leaf(node)
        return node
    partition(task, &node.test, rows, sides)
    for side in range(2):
        if is_too_light(task, sides[side]):
            other = node.children[1 - side]
            node.children[1 - side] = NULL
            discard(node)
            return refitted(task, other, rows)
    fit_as_leaf(task, node, rows)
    for side in range(2):
        node.children[side] = refitted(task, node.children[side], sides[side])
    prune(task, node)
    return node


cdef int trim(const Task* task, Node* node, Py_ssize_t most_leaves) except -1 nogil:
    """Leaves the cheapest subtree that has at most so many leaves."""
    if node.n_leaves > most_leaves:
        list_least_costs(task, node, most_leaves)
        cut_to(task, node, most_leaves)
    return 0


cdef int list_least_costs(const Task* task, Node* node, Py_ssize_t most_leaves) except -1 nogil:
    cdef Py_ssize_t n = min(node.n_leaves, most_leaves), n_leaves, n_left
    free(node.least_costs)
    node.least_costs = <double*>allocated((n + 1) * sizeof(double))
    node.least_costs[1] = node.own_loss
    if n > 1:
        list_least_costs(task, node.children[0], n - 1)
        list_least_costs(task, node.children[1], n - 1)
    for n_leaves in range(2, n + 1):
        node.least_costs[n_leaves] = min(node.own_loss, best_share(task, node, n_leaves, &n_left))
    return 0


cdef double best_share(
    const Task* task, const Node* node, Py_ssize_t n_leaves, Py_ssize_t* best_left
) noexcept nogil:
    """The least cost with the node's test kept, and how many of the leaves the left side then gets."""
    cdef const Node* left = node.children[0]
    cdef const Node* right = node.children[1]
    cdef double least = INFINITY, cost
    cdef Py_ssize_t n_left
    for n_left in range(max(1, n_leaves - right.n_leaves), min(left.n_leaves, n_leaves - 1) + 1):
        cost = left.least_costs[n_left] + right.least_costs[n_leaves - n_left]
        if cost < least:
            least, best_left[0] = cost, n_left
    return least + task.price * node.test.size


cdef void cut_to(const Task* task, Node* node, Py_ssize_t n_leaves) noexcept nogil:
    cdef Py_ssize_t n_left = 0
    free(node.least_costs)
    node.least_costs = NULL
    if n_leaves == 1 or node.own_loss <= best_share(task, node, n_leaves, &n_left):
        make_leaf(node)
        return
    cut_to(task, node.children[0], n_left)
    cut_to(task, node.children[1], n_leaves - n_left)
    add_up(task, node)
