/*
 * Temporary buffers. A freed one is kept for the next request of its size class, so a steady
 * program calls no allocator, takes no page fault, and finds its buffers already registered.
 */
#ifndef SKIFF_MPI_SCRATCH_H
#define SKIFF_MPI_SCRATCH_H

#include "error.h"

#define SKIFF_SCRATCH_MIN_SIZE  256UL
#define SKIFF_SCRATCH_MAX_ORDER 26 /* the cache keeps at most 64 MiB */

typedef struct skiff_scratch {
    struct skiff_scratch *next; /* among the free ones, or in a list of its owner's */
    unsigned order;             /* it has room for 2^order bytes, unless it is too large to keep */
    max_align_t bytes[];
} skiff_scratch_t;

typedef struct {
    size_t size; /* of all buffers in the lists */
    skiff_scratch_t *free[CHAR_BIT * sizeof(size_t) + 1];
} skiff_scratch_cache_t;

extern SKIFF_HIDDEN skiff_scratch_cache_t skiff_scratch_cache;

skiff_scratch_t *skiff_scratch_create(size_t size, unsigned order);
void skiff_scratch_evict(skiff_scratch_t *scratch);
void skiff_scratch_finalize(void);

/* Returns NULL if there is no memory, and then has recorded that cause. */
static inline skiff_scratch_t *skiff_scratch_get(size_t size)
{
    unsigned order = 64 - __builtin_clzl((size - (size != 0)) | (SKIFF_SCRATCH_MIN_SIZE - 1));
    skiff_scratch_t *scratch = skiff_scratch_cache.free[order];

    if (ucs_unlikely(scratch == NULL)) {
        return skiff_scratch_create(size, order);
    }
    skiff_scratch_cache.free[order] = scratch->next;
    skiff_scratch_cache.size -= 1UL << order;
    return scratch;
}

static inline void skiff_scratch_put(skiff_scratch_t *scratch)
{
    size_t size = skiff_scratch_cache.size + (1UL << scratch->order);

    if (ucs_unlikely(size > 1UL << SKIFF_SCRATCH_MAX_ORDER)) {
        skiff_scratch_evict(scratch);
        return;
    }
    scratch->next = skiff_scratch_cache.free[scratch->order];
    skiff_scratch_cache.free[scratch->order] = scratch;
    skiff_scratch_cache.size = size;
}

static inline void skiff_scratch_put_list(skiff_scratch_t **list)
{
    while (*list != NULL) {
        skiff_scratch_t *scratch = *list;

        *list = scratch->next;
        skiff_scratch_put(scratch);
    }
}

/* The same as a pair like malloc() and free(), but for NULL. */
static inline void *skiff_scratch_alloc(size_t size)
{
    skiff_scratch_t *scratch = skiff_scratch_get(size);

    return scratch != NULL ? scratch->bytes : NULL;
}

static inline void skiff_scratch_free(void *bytes)
{
    skiff_scratch_put(ucs_container_of(bytes, skiff_scratch_t, bytes));
}

#endif
