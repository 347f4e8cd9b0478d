# Where the thread that grows a tree posts the parts of a step, for itself and its helpers to claim.
#
# A tree has some sixty steps, many shorter than waking a thread takes. So helpers stay awake for the whole
# tree, and yield their core between looks. A part that no helper gets to is done by the poster.

cdef struct Board:
    Py_ssize_t n_unclaimed
    Py_ssize_t n_unfinished
    Py_ssize_t is_closed

cdef extern from *:
    """
    #include <sched.h>
    #define read_shared(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define write_shared(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    #define count_down(place) __atomic_sub_fetch(place, 1, __ATOMIC_ACQ_REL)
    #define swap_if_still(place, old, new) __sync_bool_compare_and_swap(place, old, new)
    """
    Py_ssize_t read_shared(const Py_ssize_t* place) noexcept nogil
    void write_shared(Py_ssize_t* place, Py_ssize_t value) noexcept nogil
    void count_down(Py_ssize_t* place) noexcept nogil
    bint swap_if_still(Py_ssize_t* place, Py_ssize_t old, Py_ssize_t new) noexcept nogil
    int sched_yield() noexcept nogil


cdef inline void post(Board* board, Py_ssize_t n_parts) noexcept nogil:
    write_shared(&board.n_unfinished, n_parts)
    write_shared(&board.n_unclaimed, n_parts)


cdef inline Py_ssize_t claim(Board* board) noexcept nogil:
    """A part, or -1 if none is left."""
    cdef Py_ssize_t n = read_shared(&board.n_unclaimed)
    while n and not swap_if_still(&board.n_unclaimed, n, n - 1):
        n = read_shared(&board.n_unclaimed)
    return n - 1


cdef inline void finish(Board* board) noexcept nogil:
    count_down(&board.n_unfinished)


cdef inline void await_all(const Board* board) noexcept nogil:
    while read_shared(&board.n_unfinished):
        sched_yield()


cdef inline void close_board(Board* board) noexcept nogil:
    write_shared(&board.is_closed, True)


cdef inline bint idle(const Board* board) noexcept nogil:
    """Says whether more may be posted."""
    sched_yield()
    return not read_shared(&board.is_closed)
