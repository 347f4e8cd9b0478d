# The thread that grows a tree posts the parts of a step to this queue, and it and its helpers claim them.
#
# A tree has some sixty steps, many shorter than waking a thread takes. So helpers poll for the whole tree,
# and yield their core between polls. A part that no helper claims is done by the thread that posted it.

cdef struct WorkQueue:
    Py_ssize_t n_unclaimed
    Py_ssize_t n_unfinished
    Py_ssize_t is_closed

cdef extern from *:
    """
    #include <sched.h>
    #define read_shared(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define write_shared(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    #define count_down(place) __atomic_sub_fetch(place, 1, __ATOMIC_ACQ_REL)
    #define compare_and_swap(place, old, new) __sync_bool_compare_and_swap(place, old, new)
    """
    Py_ssize_t read_shared(const Py_ssize_t* place) noexcept nogil
    void write_shared(Py_ssize_t* place, Py_ssize_t value) noexcept nogil
    void count_down(Py_ssize_t* place) noexcept nogil
    bint compare_and_swap(Py_ssize_t* place, Py_ssize_t old, Py_ssize_t new) noexcept nogil
    int sched_yield() noexcept nogil


cdef inline void post(WorkQueue* queue, Py_ssize_t n_parts) noexcept nogil:
    write_shared(&queue.n_unfinished, n_parts)
    write_shared(&queue.n_unclaimed, n_parts)


cdef inline Py_ssize_t claim(WorkQueue* queue) noexcept nogil:
    """A part, or -1 if none is left."""
    cdef Py_ssize_t n = read_shared(&queue.n_unclaimed)
    while n and not compare_and_swap(&queue.n_unclaimed, n, n - 1):
        n = read_shared(&queue.n_unclaimed)
    return n - 1


cdef inline void finish(WorkQueue* queue) noexcept nogil:
    count_down(&queue.n_unfinished)


cdef inline void await_all(const WorkQueue* queue) noexcept nogil:
    while read_shared(&queue.n_unfinished):
        sched_yield()


cdef inline void close_queue(WorkQueue* queue) noexcept nogil:
    write_shared(&queue.is_closed, True)


cdef inline bint stays_open(const WorkQueue* queue) noexcept nogil:
    """Yields the core, and says whether more parts may be posted."""
    sched_yield()
    return not read_shared(&queue.is_closed)
