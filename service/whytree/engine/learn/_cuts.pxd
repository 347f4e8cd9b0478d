from whytree.engine.learn._criteria cimport Candidate, Search


cdef void best_cut(Search* search, Candidate* best) noexcept nogil
