# The inner loop of `partition` in _rows.pyx, four entries at a time, on processors that have AVX2.
# A test defines WHYTREE_PORTABLE, to compile and run what other processors get.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from *:
    """
    #if defined(__x86_64__) && !defined(WHYTREE_PORTABLE)
    #include <immintrin.h>

    /* Moves the entries whose bit is set in `chosen` to the front. */
    __attribute__((target("avx2"))) static inline __m256i to_front(__m256i four, int chosen) {
        #define PLACES(a, b, c, d) {2 * a, 2 * a + 1, 2 * b, 2 * b + 1, 2 * c, 2 * c + 1, 2 * d, 2 * d + 1}
        static const int orders[16][8] = {
            PLACES(0, 0, 0, 0), PLACES(0, 0, 0, 0), PLACES(1, 0, 0, 0), PLACES(0, 1, 0, 0),
            PLACES(2, 0, 0, 0), PLACES(0, 2, 0, 0), PLACES(1, 2, 0, 0), PLACES(0, 1, 2, 0),
            PLACES(3, 0, 0, 0), PLACES(0, 3, 0, 0), PLACES(1, 3, 0, 0), PLACES(0, 1, 3, 0),
            PLACES(2, 3, 0, 0), PLACES(0, 2, 3, 0), PLACES(1, 2, 3, 0), PLACES(0, 1, 2, 3),
        };
        return _mm256_permutevar8x32_epi32(four, _mm256_loadu_si256((const __m256i*)orders[chosen]));
    }

    __attribute__((target("avx2"))) static Py_ssize_t partition_avx2(
        uint64_t* entries, Py_ssize_t n, const uint32_t* destination, uint64_t* right
    ) {
        Py_ssize_t n_right = 0;
        for (const uint64_t* at = entries; at < entries + n; at += 4) {
            __m128i moves = _mm_setr_epi32(
                destination[(uint32_t)at[0]], destination[(uint32_t)at[1]],
                destination[(uint32_t)at[2]], destination[(uint32_t)at[3]]
            );
            int sides = _mm_movemask_ps(_mm_castsi128_ps(_mm_slli_epi32(moves, 31)));
            __m256i slots = _mm256_cvtepu32_epi64(_mm_srli_epi32(moves, 1));
            __m256i four = _mm256_blend_epi32(_mm256_loadu_si256((const __m256i*)at), slots, 0x55);
            _mm256_storeu_si256((__m256i*)(at - n_right), to_front(four, sides ^ 15));
            _mm256_storeu_si256((__m256i*)(right + n_right), to_front(four, sides));
            n_right += __builtin_popcount(sides);
        }
        return n_right;
    }
    #define has_avx2() __builtin_cpu_supports("avx2")
    #else
    #define partition_avx2(entries, n, destination, right) 0
    #define has_avx2() 0
    #endif
    """
    bint has_avx2() noexcept nogil
    # `n` is a multiple of four. Returns how many went to `right`.
    Py_ssize_t partition_avx2(
        uint64_t* entries, Py_ssize_t n, const uint32_t* destination, uint64_t* right
    ) noexcept nogil
