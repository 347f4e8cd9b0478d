from libc.stdint cimport int32_t, uint8_t, uint64_t

cdef enum:
    N_BINS = 64  # so that a set of bins is one machine word

# A row adds `weight` to sums[0], and `amount` to sums[slot]. With more than two classes, each has a slot.
# Otherwise there is one, and the amount is the weight times the target or the probability of class 1.
cdef struct Case:
    double weight
    double amount
    double support  # what it counts toward `min_leaf`: nothing, if it is synthetic
    Py_ssize_t slot

cdef struct Task:
    const uint8_t* bins  # [row, feature]
    const Case* cases
    const uint8_t* is_categorical
    const int32_t* n_bins
    const int32_t* directions  # 1 or -1 where the mean may only rise or fall with a feature
    Py_ssize_t n_features
    Py_ssize_t width  # of the sums
    bint regression
    bint log_loss
    double smoothing  # under log loss: the weight added to a leaf, so that no probability is 0
    double min_support  # of a leaf
    double min_weight  # that a leaf with that support can have
    double price  # of an ordinary test

cdef struct Rows:
    int32_t* at
    Py_ssize_t n

cdef struct Test:
    uint64_t right  # one bit for each bin that goes to branch 1
    int32_t feature
    double size  # in ordinary tests

cdef struct Node:
    Test test
    Node* children[2]  # NULL in a leaf
    Py_ssize_t n_leaves
    double cost  # the leaves' losses and the tests' prices
    double weight
    double mean  # of the target, or the probability of class 1
    double own_loss  # as a leaf
    double* loss_rates  # as a leaf: a row's loss is weight * loss_rates[0] + amount * loss_rates[slot]
    double* least_costs  # while trimming: by the number of leaves


cdef inline bint side_of(const Task* task, const Test* test, Py_ssize_t row) noexcept nogil:
    return test.right >> task.bins[row * task.n_features + test.feature] & 1


cdef inline double loss_of(const Task* task, const Node* node, Py_ssize_t row) noexcept nogil:
    cdef const Case* case = task.cases + row
    while node.children[0] != NULL:
        node = node.children[side_of(task, &node.test, row)]
    return case.weight * node.loss_rates[0] + case.amount * node.loss_rates[case.slot]


cdef Node* new_leaf(const Task* task, Rows rows) except NULL nogil
cdef Node* copied(const Task* task, const Node* node) except NULL nogil
cdef void discard(Node* node) noexcept nogil
cdef void partition(const Task* task, const Test* test, Rows rows, Rows* sides) noexcept nogil
cdef void add_up(const Task* task, Node* node) noexcept nogil
cdef void prune(const Task* task, Node* node) noexcept nogil
cdef Node* refitted(const Task* task, Node* node, Rows rows) noexcept nogil
cdef int trim(const Task* task, Node* node, Py_ssize_t most_leaves) except -1 nogil
