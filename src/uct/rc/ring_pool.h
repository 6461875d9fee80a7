/*
 * Memory for rings. Each ring is a region of its own, so its key opens no other ring, and dies when
 * the ring comes back. Mapping and registering take system calls, so UCX's background thread keeps
 * a few rings ready, and destroys those that have been used.
 */
#ifndef SKIFF_RC_RING_POOL_H
#define SKIFF_RC_RING_POOL_H

#include "uct/verbs/md.h"

#include <pthread.h>

#define SKIFF_RC_SPARE_RINGS 2

typedef struct skiff_rc_ring_memory {
    ucs_list_link_t link;
    struct ibv_mr *mr; /* zeroed when it is taken */
} skiff_rc_ring_memory_t;

typedef struct {
    skiff_md_t *md;
    size_t ring_size;
    int fd; /* wakes the background thread; -1 if the pool has not started */
    bool warned;

    pthread_mutex_t lock; /* for all below */
    ucs_list_link_t spare;
    ucs_list_link_t used;
    bool exhausted; /* the last attempt to make a ring has failed */
} skiff_rc_ring_pool_t;

/* Sets up what cannot fail, and what the cleanup needs. */
void skiff_rc_ring_pool_init(skiff_rc_ring_pool_t *pool);
ucs_status_t skiff_rc_ring_pool_start(skiff_rc_ring_pool_t *pool, skiff_md_t *md, size_t ring_size);
void skiff_rc_ring_pool_cleanup(skiff_rc_ring_pool_t *pool);

/* Returns NULL if none is ready. One soon will be, unless *exhausted says that memory is short. */
skiff_rc_ring_memory_t *skiff_rc_ring_pool_take(skiff_rc_ring_pool_t *pool, bool *exhausted);
void skiff_rc_ring_pool_return(skiff_rc_ring_pool_t *pool, skiff_rc_ring_memory_t *memory);

#endif
