"""Each feature's best test for a node's rows, read off one histogram per feature.

`counts` is scratch space for the histograms, `[feature, bin, sum]`, and three more sets of sums. It is all
zeros between calls. Bin 0 holds the missing values.
"""

from libc.math cimport INFINITY, fabs, log, log2
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from whytree.engine.learn.compact._linked_tree cimport N_BINS, Case, loss_of, side_of

cdef uint64_t ONE = 1
cdef double BITS_OF_A_CUT = log2(N_BINS)
cdef double SIZE_PER_BIT = 0.1
cdef double[N_BINS + 1] LOG_FACTORIAL
LOG_FACTORIAL[0] = 0
for _n in range(1, N_BINS + 1):
    LOG_FACTORIAL[_n] = LOG_FACTORIAL[_n - 1] + log2(_n)


cdef inline double subset_size(Py_ssize_t n_all, Py_ssize_t n_chosen) noexcept nogil:
    """A subset that takes more bits to name than a cut does fits more noise, and takes longer to read."""
    cdef double bits = LOG_FACTORIAL[n_all] - LOG_FACTORIAL[n_chosen] - LOG_FACTORIAL[n_all - n_chosen]
    return 1 + SIZE_PER_BIT * max(bits - BITS_OF_A_CUT, 0)


cdef void count(const Task* task, Rows rows, double* counts) noexcept nogil:
    cdef Py_ssize_t n_features = task.n_features, width = task.width, i, feature
    cdef const uint8_t* bins
    cdef double* sums
    cdef Case case
    for i in range(rows.n):
        case = task.cases[rows.at[i]]
        bins = task.bins + rows.at[i] * n_features
        if width == 2:
            for feature in range(n_features):
                sums = counts + (feature * N_BINS + bins[feature]) * 2
                sums[0] += case.weight
                sums[1] += case.amount
        else:
            for feature in range(n_features):
                sums = counts + (feature * N_BINS + bins[feature]) * width
                sums[0] += case.weight
                sums[case.slot] += case.amount


cdef struct Scan:
    const double* counts  # of one feature
    double* all
    double* left
    double* right
    double before  # the purity of all rows together
    Py_ssize_t n
    uint8_t order[N_BINS]  # the bins that hold rows


cdef inline double log_likelihood(const Task* task, const double* sums) noexcept nogil:
    cdef double total = 0, other = sums[0] - sums[1]
    cdef Py_ssize_t j
    for j in range(1, task.width):
        if sums[j] > 0:
            total += sums[j] * log(sums[j] / sums[0])
    if task.width == 2 and other > 0:
        total += other * log(other / sums[0])
    return total


cdef inline double gain_at(const Task* task, const Scan* scan) noexcept nogil:
    """The drop in squared error, entropy or Gini impurity, weighted, with `scan.left` split off."""
    cdef double left = scan.left[0], right = scan.all[0] - left, left_squares = 0, right_squares = 0
    cdef Py_ssize_t j
    if left < task.min_weight or right < task.min_weight:
        return -INFINITY
    if task.log_loss:
        for j in range(task.width):
            scan.right[j] = scan.all[j] - scan.left[j]
        return log_likelihood(task, scan.left) + log_likelihood(task, scan.right) - scan.before
    for j in range(1, task.width):
        left_squares += scan.left[j] * scan.left[j]
        right_squares += (scan.all[j] - scan.left[j]) * (scan.all[j] - scan.left[j])
    cdef double gain = (left_squares * right + right_squares * left) / (left * right) - scan.before
    return gain if task.regression or task.width > 2 else 2 * gain


cdef void try_order(const Task* task, Scan* scan, Split* split) noexcept nogil:
    """Moves the bins to the left one by one."""
    cdef bint categorical = task.is_categorical[split.test.feature], is_cut
    cdef int direction = task.directions[split.test.feature]
    cdef double size = 1, gain, least_skew = INFINITY
    cdef uint64_t left = 0
    cdef Py_ssize_t i, j
    memset(scan.left, 0, task.width * sizeof(double))
    for i in range(scan.n - 1):
        left |= ONE << scan.order[i]
        if categorical:
            size = subset_size(scan.n, i + 1)
        elif scan.order[i]:
            # The cut lies halfway across the empty bins that follow.
            j = (scan.order[i] + max(<int>scan.order[i + 1] - 1, scan.order[i])) // 2
            left |= ((ONE << j) << 1) - 2
        for j in range(task.width):
            scan.left[j] += scan.counts[scan.order[i] * task.width + j]
        gain = gain_at(task, scan) - task.price * (size - 1)
        is_cut = not categorical and scan.order[i] and scan.order[i + 1]
        if is_cut and direction * (scan.left[1] * scan.all[0] - scan.all[1] * scan.left[0]) > 0:
            gain = -INFINITY
        if gain > split.gain:
            split.gain, split.test.right, split.test.size = gain, ~left, size
            if 2 * scan.left[0] > scan.all[0]:
                split.test.right &= ~unseen(scan, categorical)
        if gain > -INFINITY and not categorical and fabs(2 * scan.left[0] - scan.all[0]) < least_skew:
            least_skew = fabs(2 * scan.left[0] - scan.all[0])
            split.median_cut = Test(~left, split.test.feature, size)


cdef inline uint64_t unseen(const Scan* scan, bint categorical) noexcept nogil:
    """The empty bins that could go to either side. They join the heavier one."""
    cdef uint64_t seen = 0
    cdef Py_ssize_t i
    if not categorical:
        return scan.counts[0] == 0
    for i in range(scan.n):
        seen |= ONE << scan.order[i]
    return ~seen


cdef void sort_by_share(const Task* task, Scan* scan, Py_ssize_t slot) noexcept nogil:
    cdef double shares[N_BINS]
    cdef const double* sums
    cdef Py_ssize_t i, j
    cdef uint8_t moved
    for i in range(scan.n):
        moved = scan.order[i]
        sums = scan.counts + moved * task.width
        shares[moved] = sums[slot] / sums[0]
        j = i
        while j and shares[scan.order[j - 1]] > shares[moved]:
            scan.order[j] = scan.order[j - 1]
            j -= 1
        scan.order[j] = moved


cdef void find_split(const Task* task, Scan* scan, Split* split) noexcept nogil:
    cdef Py_ssize_t i, slot
    if not task.is_categorical[split.test.feature]:
        try_order(task, scan, split)
        if scan.order[0] == 0:  # once more, with the missing values on the right
            for i in range(scan.n - 1):
                scan.order[i] = scan.order[i + 1]
            scan.order[scan.n - 1] = 0
            try_order(task, scan, split)
    elif scan.n == 2:
        try_order(task, scan, split)
    else:
        for slot in range(1, task.width):
            # One order is exact for one slot. With more, each of the commoner classes gives an order.
            if task.width == 2 or scan.all[slot] * task.width >= scan.all[0]:
                sort_by_share(task, scan, slot)
                try_order(task, scan, split)


cdef Py_ssize_t find_splits(const Task* task, Rows rows, double* counts, Split* splits) noexcept nogil:
    """Fills one split per feature. Returns the best feature, the first of equals, or -1 if none has one."""
    cdef Py_ssize_t width = task.width, feature, best = -1, i, j
    cdef double* own
    cdef Scan scan
    count(task, rows, counts)
    scan.all = counts + task.n_features * N_BINS * width
    scan.left = scan.all + width
    scan.right = scan.left + width
    scan.before = 0
    for i in range(task.n_bins[0]):
        for j in range(width if counts[i * width] > 0 else 0):
            scan.all[j] += counts[i * width + j]
    for j in range(1, width):
        scan.before += scan.all[j] * scan.all[j] / scan.all[0]
    if task.log_loss:
        scan.before = log_likelihood(task, scan.all)
    for feature in range(task.n_features):
        scan.counts = own = counts + feature * N_BINS * width
        scan.n = 0
        for i in range(task.n_bins[feature]):
            scan.order[scan.n] = i
            scan.n += own[i * width] > 0
        splits[feature].gain = -INFINITY
        splits[feature].test.feature = feature
        if scan.n > 1:
            find_split(task, &scan, splits + feature)
        if task.is_categorical[feature]:
            splits[feature].median_cut = splits[feature].test
        if splits[feature].gain > (splits[best].gain if best >= 0 else -INFINITY):
            best = feature
        memset(own, 0, task.n_bins[feature] * width * sizeof(double))
    memset(scan.all, 0, 3 * width * sizeof(double))
    return best


cdef void retest(const Task* task, Node* node, Rows rows, double* counts) noexcept nogil:
    """Gives a node the cheapest test for its two subtrees as they are.

    A row's *saving* is its loss on the left less its loss on the right. The best test sends most of it right.
    """
    cdef Py_ssize_t n_features = task.n_features, i, feature
    cdef double saving, best = -task.price * node.test.size, total = 0
    cdef const uint8_t* bins
    cdef double* savings
    cdef Py_ssize_t row
    for i in range(rows.n):
        row = rows.at[i]
        saving = loss_of(task, node.children[0], row) - loss_of(task, node.children[1], row)
        best += saving * side_of(task, &node.test, row)
        total += saving
        bins = task.bins + row * n_features
        for feature in range(n_features):
            counts[feature * N_BINS + bins[feature]] += saving
    best += 1e-6 * task.price  # rounding alone changes no test
    for feature in range(n_features):
        savings = counts + feature * N_BINS
        if task.is_categorical[feature]:
            best = retest_categories(task, node, feature, savings, best)
        else:
            best = retest_cuts(task, node, feature, savings, total, best)
        memset(savings, 0, N_BINS * sizeof(double))


cdef double retest_categories(
    const Task* task, Node* node, Py_ssize_t feature, const double* savings, double best
) noexcept nogil:
    cdef bint heavier = node.children[1].weight > node.children[0].weight
    cdef Py_ssize_t n_right = 0, n_left = 0, i
    cdef uint64_t right = 0
    cdef double saved = 0, size
    for i in range(task.n_bins[feature]):
        n_right += savings[i] > 0
        n_left += savings[i] < 0
        saved += max(savings[i], 0)
        right |= <uint64_t>(savings[i] > 0 or (savings[i] == 0 and heavier)) << i
    if n_left == 0 or n_right == 0:
        return best
    size = subset_size(n_left + n_right, n_left)
    if saved - task.price * size <= best:
        return best
    node.test = Test(right, feature, size)
    return saved - task.price * size


cdef double retest_cuts(
    const Task* task, Node* node, Py_ssize_t feature, const double* savings, double total, double best
) noexcept nogil:
    """The low values may go either way, and so may the missing ones."""
    cdef bint heavier = node.children[1].weight > node.children[0].weight
    cdef uint64_t missing = savings[0] > 0 or (savings[0] == 0 and heavier), low = 0
    cdef double low_sum = 0, known_sum = total - savings[0], saved
    cdef Py_ssize_t i
    for i in range(1, task.n_bins[feature]):
        low |= ONE << i
        low_sum += savings[i]
        saved = max(savings[0], 0) + max(low_sum, known_sum - low_sum) - task.price
        if saved > best:
            best = saved
            node.test = Test((low if 2 * low_sum > known_sum else ~low & ~ONE) | missing, feature, 1)
    return best
