# Memory for kernels that run without the GIL. Each function raises MemoryError rather than return NULL.

from libc.stdlib cimport realloc


cdef inline void* resized(void* memory, size_t n_bytes) except NULL nogil:
    memory = realloc(memory, n_bytes + 1)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline void* allocated(size_t n_bytes) except NULL nogil:
    return resized(NULL, n_bytes)
