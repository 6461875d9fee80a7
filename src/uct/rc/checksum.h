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

/* The same, most of which an unrolled loop does with the widest vectors. */
SKIFF_INLINE skiff_pair_t skiff_sum_long(skiff_pair_t sum, const char *next, const char *end)
{
    const size_t block = 8 * SKIFF_VECTOR_SIZE;
    skiff_vector_t wide = {0};

    for (; next + block - 32 < end; next += block) {
#pragma GCC unroll 8
        for (size_t done = 0; done < block; done += SKIFF_VECTOR_SIZE) {
            wide += skiff_sum_vector(*(const skiff_vector_t *)(next + done));
        }
    }
    sum += skiff_sum_narrow(wide);
    return next < end ? skiff_sum_short(sum, next, end) : sum;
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
 * Copies more than 8 bytes, and returns their sum. The last load overlaps the one before, so
 * nothing beyond them is touched. If the sum is not used, the compiler leaves only the copy.
 */
SKIFF_INLINE skiff_pair_t skiff_copy_and_sum(char *to, const char *from, size_t length)
{
    skiff_vector_t sum;
    skiff_vector_t tail;
    size_t last = length - SKIFF_VECTOR_SIZE;
    size_t done = SKIFF_VECTOR_SIZE;

    if (length <= 16) {
        uint64_t first = *(skiff_word_t *)to = *(const skiff_word_t *)from;
        uint64_t rest = *(skiff_word_t *)(to + length - 8) =
            *(const skiff_word_t *)(from + length - 8);

        return skiff_sum_pair((skiff_pair_t){first, rest >> (16 - length) * 8});
    }
    if (length <= SKIFF_VECTOR_SIZE) {
        skiff_pair_t first = *(skiff_pair_t *)to = *(const skiff_pair_t *)from;
        skiff_pair_t rest = *(skiff_pair_t *)(to + length - 16) =
            *(const skiff_pair_t *)(from + length - 16);

        return skiff_sum_pair(first) +
               skiff_sum_pair(rest & *(const skiff_pair_t *)skiff_mask_after(32 - length));
    }

    sum = skiff_copy_vector(to, from);
    for (; done < last; done += SKIFF_VECTOR_SIZE) {
        sum += skiff_copy_vector(to + done, from + done);
        __asm__("" : "+r"(done)); /* or the compiler turns a plain copy into a call to memcpy() */
    }
    tail = *(skiff_vector_t *)(to + last) = *(const skiff_vector_t *)(from + last);
    return skiff_sum_narrow(
        sum + skiff_sum_vector(tail & *(const skiff_vector_t *)skiff_mask_after(done - last)));
}

/* The same for a long copy, most of which an unrolled loop does. */
SKIFF_INLINE skiff_pair_t skiff_copy_and_sum_long(char *to, const char *from, size_t length)
{
    const size_t block = 8 * SKIFF_VECTOR_SIZE;
    const char *end = from + length;
    skiff_vector_t sum = {0};

    for (; from + block + 8 < end; from += block, to += block) {
#pragma GCC unroll 8
        for (size_t done = 0; done < block; done += SKIFF_VECTOR_SIZE) {
            sum += skiff_copy_vector(to + done, from + done);
        }
    }
    return skiff_sum_narrow(sum) + skiff_copy_and_sum(to, from, end - from);
}

#endif
