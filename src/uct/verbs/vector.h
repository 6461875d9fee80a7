/*
 * The widest vector that this file is compiled for. The data path is compiled a second time for
 * AVX2, and an interface picks one of the two when it opens.
 */
#ifndef SKIFF_VERBS_VECTOR_H
#define SKIFF_VERBS_VECTOR_H

#include <stddef.h>
#include <stdint.h>

#define SKIFF_INLINE static inline __attribute__((always_inline))

/* The name of an external symbol that each compilation of the data path defines for itself. */
#ifdef SKIFF_FOR_AVX2
#define SKIFF_VARIANT(name) name##_avx2
#else
#define SKIFF_VARIANT(name) name
#endif

#ifdef __AVX2__
#define SKIFF_VECTOR_SIZE 32UL
#else
#define SKIFF_VECTOR_SIZE 16UL
#endif

/* All of these may lie at any address, and over any type. */
typedef uint64_t skiff_vector_t
    __attribute__((vector_size(SKIFF_VECTOR_SIZE), aligned(1), may_alias));
typedef uint64_t skiff_pair_t __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t skiff_word_t __attribute__((aligned(1), may_alias));
typedef uint32_t skiff_half_t __attribute__((aligned(1), may_alias));

/* Loads up to 8 bytes into the low end of a word, and reads nothing beyond them. */
SKIFF_INLINE uint64_t skiff_load_short(const char *from, size_t length)
{
    const uint8_t *bytes = (const uint8_t *)from;

    if (__builtin_expect(length == 8, 1)) {
        return *(const skiff_word_t *)from;
    }
    if (length >= 4) {
        return *(const skiff_half_t *)from | (uint64_t) * (const skiff_half_t *)(from + length - 4)
                                                 << (length - 4) * 8;
    }
    if (length == 0) {
        return 0;
    }
    return bytes[0] | (uint64_t)bytes[length / 2] << length / 2 * 8 |
           (uint64_t)bytes[length - 1] << (length - 1) * 8;
}

#endif
