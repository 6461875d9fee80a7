#include "scratch.h"

#include <stdlib.h>

skiff_scratch_cache_t skiff_scratch_cache;

skiff_scratch_t *skiff_scratch_create(size_t size, unsigned order)
{
    size_t room = order <= SKIFF_SCRATCH_MAX_ORDER ? 1UL << order : size;
    skiff_scratch_t *scratch = room <= LONG_MAX ? malloc(sizeof(*scratch) + room) : NULL;

    if (scratch == NULL) {
        skiff_out_of_memory();
        return NULL;
    }
    scratch->order = order;
    return scratch;
}

/* Frees buffers, the largest first, until the cache holds no more than that. */
static void shrink_to(size_t size)
{
    skiff_scratch_cache_t *cache = &skiff_scratch_cache;

    for (unsigned order = SKIFF_SCRATCH_MAX_ORDER; cache->size > size; order--) {
        while (cache->size > size && cache->free[order] != NULL) {
            skiff_scratch_t *scratch = cache->free[order];

            cache->free[order] = scratch->next;
            cache->size -= 1UL << order;
            free(scratch);
        }
    }
}

/* The cache is full. The buffer that has just been used is likelier to be needed than the rest. */
void skiff_scratch_evict(skiff_scratch_t *scratch)
{
    if (scratch->order > SKIFF_SCRATCH_MAX_ORDER) {
        free(scratch);
        return;
    }
    shrink_to((1UL << SKIFF_SCRATCH_MAX_ORDER) - (1UL << scratch->order));
    scratch->next = skiff_scratch_cache.free[scratch->order];
    skiff_scratch_cache.free[scratch->order] = scratch;
    skiff_scratch_cache.size += 1UL << scratch->order;
}

void skiff_scratch_finalize(void)
{
    shrink_to(0);
}
