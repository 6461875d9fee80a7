/*
 * Adds up bytes with vector instructions, for the rings of devices that promise no placement order.
 * A sum is kept in the 64-bit lanes of a vector until its end.
 */
#ifndef SKIFF_RC_CHECKSUM_H
#define SKIFF_RC_CHECKSUM_H

#include "uct/verbs/vector.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

/* Each lane of the result is the sum of the 8 bytes in that lane. */
SKIFF_INLINE skiff_pair_t skiff_sum_pair(skiff_pair_t bytes)
{
#if defined(__SSE2__)
    return (skiff_pair_t)_mm_sad_epu8(_mm_setzero_si128(), (__m128i)bytes);
#elif defined(__ARM_NEON)
    return (skiff_pair_t)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)bytes)));
#else
    skiff_pair_t quarters = (bytes & 0x00ff00ff00ff00ff) + (bytes >> 8 & 0x00ff00ff00ff00ff);

    return quarters * 0x0001000100010001 >> 48;
#endif
}

SKIFF_INLINE skiff_vector_t skiff_sum_vector(skiff_vector_t bytes)
{
#ifdef __AVX2__
    return (skiff_vector_t)_mm256_sad_epu8(_mm256_setzero_si256(), (__m256i)bytes);
#else
    return skiff_sum_pair(bytes);
#endif
}

SKIFF_INLINE skiff_pair_t skiff_sum_narrow(skiff_vector_t sum)
{
#ifdef __AVX2__
    return (skiff_pair_t)_mm256_castsi256_si128((__m256i)sum) +
           (skiff_pair_t)_mm256_extracti128_si256((__m256i)sum, 1);
#else
    return sum;
#endif
}

SKIFF_INLINE uint32_t skiff_sum_total(skiff_pair_t sum)
{
    return (uint32_t)(sum + (skiff_pair_t){sum[1], sum[1]})[0];
}

/* Adds [next, end) to sum, and what follows it up to a multiple of 32 bytes. It is not empty. */
SKIFF_INLINE skiff_pair_t skiff_sum_short(skiff_pair_t sum, const char *next, const char *end)
{
    do {
        sum += skiff_sum_pair(((const skiff_pair_t *)next)[0]);
        sum += skiff_sum_pair(((const skiff_pair_t *)next)[1]);
        next += 2 * sizeof(sum);
    } while (next < end);
    return sum;
}

/* The same with the widest vectors. size is a multiple of 32. */
SKIFF_INLINE skiff_pair_t skiff_sum_long(skiff_pair_t sum, const char *next, size_t size)
{
    const size_t block = 8 * SKIFF_VECTOR_SIZE;
    const char *end = next + size;
    skiff_vector_t wide = {0};

    for (const char *blocks_end = end - size % block; next != blocks_end; next += block) {
#pragma GCC unroll 8
        for (size_t done = 0; done < block; done += SKIFF_VECTOR_SIZE) {
            wide += skiff_sum_vector(*(const skiff_vector_t *)(next + done));
        }
    }
    for (; next != end; next += SKIFF_VECTOR_SIZE) {
        wide += skiff_sum_vector(*(const skiff_vector_t *)next);
    }
    return sum + skiff_sum_narrow(wide);
}

/* Points to so many zero bytes, up to 32, that are followed by bytes of all ones. */
SKIFF_INLINE const char *skiff_mask_after(size_t zeros)
{
    static const uint64_t bytes[]
        __attribute__((aligned(64))) = {0, 0, 0, 0, ~0ULL, ~0ULL, ~0ULL, ~0ULL};

    return (const char *)bytes + 32 - zeros;
}

/* Copies one vector, and returns its sum. */
SKIFF_INLINE skiff_vector_t skiff_copy_vector(char *to, const char *from)
{
    return skiff_sum_vector(*(skiff_vector_t *)to = *(const skiff_vector_t *)from);
}

/*
 * Copies what is left of [0, length) from done on, and adds it to sum. length is at least a vector.
 * The last load overlaps the one before, so that nothing beyond the end is touched.
 */
SKIFF_INLINE skiff_pair_t skiff_copy_and_sum_rest(char *to, const char *from, size_t done,
                                                  size_t length, skiff_vector_t sum)
{
    size_t last = length - SKIFF_VECTOR_SIZE;
    skiff_vector_t tail;

    for (; done < last; done += SKIFF_VECTOR_SIZE) {
        sum += skiff_copy_vector(to + done, from + done);
        __asm__("" : "+r"(done)); /* or the compiler turns a plain copy into a call to memcpy() */
    }
    tail = *(skiff_vector_t *)(to + last) = *(const skiff_vector_t *)(from + last);
    tail &= *(const skiff_vector_t *)skiff_mask_after(done - last);
    return skiff_sum_narrow(sum + skiff_sum_vector(tail));
}

/*
 * Copies more than 8 bytes, and returns their sum. If the caller ignores the sum, the compiler
 * keeps only the copy.
 */
SKIFF_INLINE skiff_pair_t skiff_copy_and_sum(char *to, const char *from, size_t length)
{
    uint64_t first;
    uint64_t rest;

    if (length > SKIFF_VECTOR_SIZE) {
        return skiff_copy_and_sum_rest(to, from, SKIFF_VECTOR_SIZE, length,
                                       skiff_copy_vector(to, from));
    }
    if (length > 16) {
        skiff_pair_t low = *(skiff_pair_t *)to = *(const skiff_pair_t *)from;
        skiff_pair_t high = *(skiff_pair_t *)(to + length - 16) =
            *(const skiff_pair_t *)(from + length - 16);

        return skiff_sum_pair(low) +
               skiff_sum_pair(high & *(const skiff_pair_t *)skiff_mask_after(32 - length));
    }
    first = *(skiff_word_t *)to = *(const skiff_word_t *)from;
    rest = *(skiff_word_t *)(to + length - 8) = *(const skiff_word_t *)(from + length - 8);
    return skiff_sum_pair((skiff_pair_t){first, rest >> (16 - length) * 8});
}

/* The same for 32 bytes or more, most of which an unrolled loop does. */
SKIFF_INLINE skiff_pair_t skiff_copy_and_sum_long(char *to, const char *from, size_t length)
{
    const size_t block = 8 * SKIFF_VECTOR_SIZE;
    skiff_vector_t sum = {0};
    size_t done = 0;

    for (; done != length / block * block; done += block) {
#pragma GCC unroll 8
        for (size_t part = 0; part < block; part += SKIFF_VECTOR_SIZE) {
            sum += skiff_copy_vector(to + done + part, from + done + part);
        }
    }
    return done == length ? skiff_sum_narrow(sum)
                          : skiff_copy_and_sum_rest(to, from, done, length, sum);
}

#endif
