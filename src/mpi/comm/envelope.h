/*
 * A message's envelope, as UCP's 64-bit tag:
 *
 *   63         51  50           49          28 27       0
 *   | context    | collective | source rank  | MPI tag |
 */
#ifndef SKIFF_MPI_ENVELOPE_H
#define SKIFF_MPI_ENVELOPE_H

#include <stdint.h>

#define SKIFF_TAG_BITS       28
#define SKIFF_RANK_BITS      22
#define SKIFF_MAX_TAG        ((1 << SKIFF_TAG_BITS) - 1)
#define SKIFF_MAX_RANKS      (1 << SKIFF_RANK_BITS)
#define SKIFF_SOURCE_MASK    ((SKIFF_MAX_RANKS - 1ULL) << SKIFF_TAG_BITS)
#define SKIFF_COLLECTIVE_BIT (1ULL << (SKIFF_TAG_BITS + SKIFF_RANK_BITS))
#define SKIFF_CONTEXT_SHIFT  (SKIFF_TAG_BITS + SKIFF_RANK_BITS + 1)
#define SKIFF_CONTEXTS       (1 << (64 - SKIFF_CONTEXT_SHIFT))
#define SKIFF_CONTEXT_WORDS  (SKIFF_CONTEXTS / 32)

static inline uint64_t skiff_envelope_of_source(int source)
{
    return (uint64_t)(unsigned)source << SKIFF_TAG_BITS;
}

static inline unsigned skiff_envelope_context(uint64_t envelope)
{
    return envelope >> SKIFF_CONTEXT_SHIFT;
}

static inline int skiff_envelope_source(uint64_t envelope)
{
    return (int)((envelope & SKIFF_SOURCE_MASK) >> SKIFF_TAG_BITS);
}

static inline int skiff_envelope_tag(uint64_t envelope)
{
    return (int)(envelope & SKIFF_MAX_TAG);
}

#endif
