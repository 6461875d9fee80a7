#include "ring_pool.h"

#include "uct/verbs/buffers.h"
#include "uct/verbs/wakeup.h"

#include <stdlib.h>
#include <sys/eventfd.h>

static skiff_rc_ring_memory_t *memory_create(skiff_rc_ring_pool_t *pool)
{
    skiff_rc_ring_memory_t *memory = malloc(sizeof(*memory));

    /* Never with relaxed ordering, which would void the device's promise of placement order. */
    if (memory == NULL ||
        skiff_region_create(
            pool->md, pool->ring_size, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
            pool->warned ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_WARN,
            "a fast-path ring (its peer keeps to send/receive)", &memory->mr) != UCS_OK) {
        pool->warned = true;
        free(memory);
        return NULL;
    }
    return memory;
}

static void memory_destroy_all(ucs_list_link_t *list)
{
    skiff_rc_ring_memory_t *memory;
    skiff_rc_ring_memory_t *next;

    ucs_list_for_each_safe (memory, next, list, link) {
        skiff_region_destroy(memory->mr);
        free(memory);
    }
}

/* The lock is not held over a system call, so progress never waits for one. */
static void pool_tend(skiff_rc_ring_pool_t *pool)
{
    UCS_LIST_HEAD(used);

    pthread_mutex_lock(&pool->lock);
    ucs_list_splice_tail(&used, &pool->used);
    ucs_list_head_init(&pool->used);
    pthread_mutex_unlock(&pool->lock);
    memory_destroy_all(&used);

    pthread_mutex_lock(&pool->lock);
    for (pool->exhausted = false;
         !pool->exhausted && ucs_list_length(&pool->spare) < SKIFF_RC_SPARE_RINGS;) {
        skiff_rc_ring_memory_t *memory;

        pthread_mutex_unlock(&pool->lock);
        memory = memory_create(pool);
        pthread_mutex_lock(&pool->lock);
        if (memory != NULL) {
            ucs_list_add_tail(&pool->spare, &memory->link);
        }
        pool->exhausted = memory == NULL;
    }
    pthread_mutex_unlock(&pool->lock);
}

static void pool_handler(int fd, ucs_event_set_types_t events, void *pool)
{
    eventfd_t wakeups;

    (void)events;
    eventfd_read(fd, &wakeups);
    pool_tend(pool);
}

void skiff_rc_ring_pool_init(skiff_rc_ring_pool_t *pool)
{
    pool->fd = -1;
    pthread_mutex_init(&pool->lock, NULL);
    ucs_list_head_init(&pool->spare);
    ucs_list_head_init(&pool->used);
}

ucs_status_t skiff_rc_ring_pool_start(skiff_rc_ring_pool_t *pool, skiff_md_t *md, size_t ring_size)
{
    ucs_status_t status = skiff_event_create(&pool->fd);

    if (status != UCS_OK) {
        return status;
    }
    pool->md = md;
    pool->ring_size = ring_size;
    pool_tend(pool);
    status = skiff_background_add(pool->fd, pool_handler, pool);
    if (status != UCS_OK) {
        skiff_fd_close(pool->fd);
        pool->fd = -1;
    }
    return status;
}

void skiff_rc_ring_pool_cleanup(skiff_rc_ring_pool_t *pool)
{
    if (pool->fd >= 0) {
        skiff_background_remove(pool->fd);
        skiff_fd_close(pool->fd);
    }
    memory_destroy_all(&pool->spare);
    memory_destroy_all(&pool->used);
    pthread_mutex_destroy(&pool->lock);
}

skiff_rc_ring_memory_t *skiff_rc_ring_pool_take(skiff_rc_ring_pool_t *pool, bool *exhausted)
{
    skiff_rc_ring_memory_t *memory = NULL;

    pthread_mutex_lock(&pool->lock);
    if (!ucs_list_is_empty(&pool->spare)) {
        memory = ucs_list_extract_head(&pool->spare, skiff_rc_ring_memory_t, link);
    }
    *exhausted = pool->exhausted;
    pthread_mutex_unlock(&pool->lock);
    if (memory != NULL || *exhausted) {
        eventfd_write(pool->fd, 1);
    }
    return memory;
}

void skiff_rc_ring_pool_return(skiff_rc_ring_pool_t *pool, skiff_rc_ring_memory_t *memory)
{
    pthread_mutex_lock(&pool->lock);
    ucs_list_add_tail(&pool->used, &memory->link);
    pool->exhausted = false; /* this makes room for another */
    pthread_mutex_unlock(&pool->lock);
    eventfd_write(pool->fd, 1);
}
