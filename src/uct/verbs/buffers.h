/* Registered memory of the transport's own: regions, send buffers and receive buffers. */
#ifndef SKIFF_VERBS_BUFFERS_H
#define SKIFF_VERBS_BUFFERS_H

#include "md.h"

/* Receives are posted again in batches of up to so many, and of a fifth of the queue. */
#define SKIFF_RECV_BATCH 16
#define SKIFF_RECV_SHARE 5

/* Maps and registers zeroed pages that hold nothing else. purpose goes into the error line. */
ucs_status_t skiff_region_create(skiff_md_t *md, size_t size, unsigned access,
                                 ucs_log_level_t level, const char *purpose, struct ibv_mr **mr_p);
void skiff_region_destroy(struct ibv_mr *mr);

/* The same in steps, for pages of which only the first may be registered until they are needed. */
ucs_status_t skiff_pages_map(skiff_md_t *md, size_t size, unsigned access, ucs_log_level_t level,
                             const char *purpose, void **pages_p);
ucs_status_t skiff_pages_register(skiff_md_t *md, void *pages, size_t size, unsigned access,
                                  ucs_log_level_t level, const char *purpose, struct ibv_mr **mr_p);
void skiff_pages_deregister(struct ibv_mr *mr); /* NULL is allowed */

/* A fixed number of send buffers, so that no flood makes the transport grow. */
typedef struct {
    void *free_list;
    unsigned available;
    struct ibv_mr *mr;
} skiff_send_pool_t;

ucs_status_t skiff_send_pool_init(skiff_send_pool_t *pool, skiff_md_t *md, unsigned count,
                                  size_t size, unsigned access);

/* The caller has seen that one is available. */
static inline void *skiff_send_pool_get(skiff_send_pool_t *pool)
{
    void *buffer = pool->free_list;

    skiff_assert(pool->available != 0);
    memcpy(&pool->free_list, buffer, sizeof(pool->free_list));
    pool->available--;
    return buffer;
}

/* Gives back buffers whose first words link each to the next. */
static inline void skiff_send_pool_put_run(skiff_send_pool_t *pool, void *first, void *last,
                                           unsigned count)
{
    memcpy(last, &pool->free_list, sizeof(pool->free_list));
    pool->free_list = first;
    pool->available += count;
}

static inline void skiff_send_pool_put(skiff_send_pool_t *pool, void *buffer)
{
    skiff_send_pool_put_run(pool, buffer, buffer, 1);
}

/* The buffers of an SRQ or of one queue pair. The wr_id of a receive is its buffer's address. */
typedef struct {
    struct ibv_srq *srq; /* or NULL, and then qp is used */
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    struct ibv_mr *const *parts;  /* if there are several regions: adjacent, and of one length */
    struct skiff_recv_slot *next; /* those before it wait to be posted */
    struct skiff_recv_slot *end;  /* of a batch */
    struct skiff_recv_slot {
        struct ibv_recv_wr wr;
        struct ibv_sge sge;
    } slots[SKIFF_RECV_BATCH];
} skiff_recv_pool_t;

/* Posts count buffers to the queue that the caller has set. Each has headroom in front of it. */
ucs_status_t skiff_recv_pool_init(skiff_recv_pool_t *pool, skiff_md_t *md, unsigned count,
                                  size_t headroom, size_t size);

/* The same in two steps, for a caller that registers the buffers itself. */
void skiff_recv_pool_prepare(skiff_recv_pool_t *pool, unsigned count, size_t size, uint32_t lkey);
ucs_status_t skiff_recv_pool_add(skiff_recv_pool_t *pool, const char *first, unsigned count,
                                 size_t stride);

ucs_status_t skiff_recv_pool_post(skiff_recv_pool_t *pool);

/* Hands a buffer back. It is posted again with the rest of its batch. */
static inline ucs_status_t skiff_recv_pool_put(skiff_recv_pool_t *pool, uint64_t buffer)
{
    struct skiff_recv_slot *slot = pool->next++;

    slot->wr.wr_id = slot->sge.addr = buffer;
    return slot + 1 == pool->end ? skiff_recv_pool_post(pool) : UCS_OK;
}

#endif
