#include "buffers.h"

#include "error.h"
#include "memlock.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t whole_pages(size_t size)
{
    return skiff_align_up(size, (size_t)getpagesize());
}

static ucs_status_t pages_refused(skiff_md_t *md, size_t size, ucs_log_level_t level,
                                  const char *purpose)
{
    ucs_status_t status =
        skiff_registration_failed(level, errno, &md->attr, "register %zu KiB for %s on %s",
                                  whole_pages(size) >> 10, purpose, md->name);

    assert(status != UCS_OK);
    return status;
}

ucs_status_t skiff_pages_map(skiff_md_t *md, size_t size, unsigned access, ucs_log_level_t level,
                             const char *purpose, void **pages_p)
{
    /* Pages that peers access are never to be copied on write. The rest may be huge pages. */
    int sharing = (access & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)) != 0 ? MAP_SHARED
                                                                                     : MAP_PRIVATE;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED) {
        return pages_refused(md, size, level, purpose);
    }

    /* Or a fork could leave the device and this process looking at different pages. */
    madvise(pages, size, MADV_DONTFORK);
    *pages_p = pages;
    return UCS_OK;
}

ucs_status_t skiff_pages_register(skiff_md_t *md, void *pages, size_t size, unsigned access,
                                  ucs_log_level_t level, const char *purpose, struct ibv_mr **mr_p)
{
    *mr_p =
        skiff_memlock_register(SKIFF_REGION_TRANSPORT, md->pd, pages, whole_pages(size), access);
    return *mr_p != NULL ? UCS_OK : pages_refused(md, size, level, purpose);
}

void skiff_pages_deregister(struct ibv_mr *mr)
{
    int error = mr != NULL ? skiff_memlock_deregister(SKIFF_REGION_TRANSPORT, mr) : 0;

    if (error != 0) {
        skiff_log_call(UCS_LOG_LEVEL_WARN, error, "deregister %zu bytes at %p", mr->length,
                       mr->addr);
    }
}

ucs_status_t skiff_region_create(skiff_md_t *md, size_t size, unsigned access,
                                 ucs_log_level_t level, const char *purpose, struct ibv_mr **mr_p)
{
    void *pages = NULL;
    ucs_status_t status = skiff_pages_map(md, size, access, level, purpose, &pages);

    *mr_p = NULL;
    if (status == UCS_OK &&
        (status = skiff_pages_register(md, pages, size, access, level, purpose, mr_p)) != UCS_OK) {
        munmap(pages, size);
    }
    return status;
}

void skiff_region_destroy(struct ibv_mr *mr)
{
    if (mr != NULL) {
        void *pages = mr->addr;
        size_t length = mr->length;

        skiff_pages_deregister(mr);
        munmap(pages, length);
    }
}

ucs_status_t skiff_send_pool_init(skiff_send_pool_t *pool, skiff_md_t *md, unsigned count,
                                  size_t size, unsigned access)
{
    size_t stride = skiff_align_up(size, SKIFF_CACHE_LINE);
    ucs_status_t status = skiff_region_create(md, count * stride, access, UCS_LOG_LEVEL_ERROR,
                                              "send buffers", &pool->mr);

    while (status == UCS_OK && count-- > 0) {
        skiff_send_pool_put(pool, (char *)pool->mr->addr + count * stride);
    }
    return status;
}

static UCS_F_NOINLINE void recv_pool_set_keys(skiff_recv_pool_t *pool)
{
    const struct ibv_mr *first = pool->parts[0];

    for (struct skiff_recv_slot *slot = pool->slots; slot < pool->next; slot++) {
        slot->sge.lkey =
            pool->parts[(slot->sge.addr - (uintptr_t)first->addr) / first->length]->lkey;
    }
}

ucs_status_t skiff_recv_pool_post(skiff_recv_pool_t *pool)
{
    struct ibv_recv_wr *last;
    struct ibv_recv_wr *next;
    struct ibv_recv_wr *bad;
    int error;

    if (pool->next == pool->slots) {
        return UCS_OK;
    }
    if (ucs_unlikely(pool->parts != NULL)) {
        recv_pool_set_keys(pool);
    }
    last = &pool->next[-1].wr;
    next = last->next;
    last->next = NULL;
    error = pool->srq != NULL ? ibv_post_srq_recv(pool->srq, &pool->slots->wr, &bad)
                              : ibv_post_recv(pool->qp, &pool->slots->wr, &bad);
    last->next = next;
    pool->next = pool->slots;

    /* Some devices refuse what others would flush. The completion queue tells of that failure. */
    return error == 0 || (pool->srq == NULL && skiff_qp_has_failed(pool->qp))
               ? UCS_OK
               : skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "post receives");
}

void skiff_recv_pool_prepare(skiff_recv_pool_t *pool, unsigned count, size_t size, uint32_t lkey)
{
    pool->next = pool->slots;
    pool->end = pool->slots + ucs_min(count / SKIFF_RECV_SHARE, SKIFF_RECV_BATCH);
    for (struct skiff_recv_slot *slot = pool->slots; slot < pool->end; slot++) {
        slot->sge = (struct ibv_sge){.length = size, .lkey = lkey};
        slot->wr = (struct ibv_recv_wr){
            .next = slot + 1 < pool->end ? &slot[1].wr : NULL, .sg_list = &slot->sge, .num_sge = 1};
    }
}

ucs_status_t skiff_recv_pool_add(skiff_recv_pool_t *pool, const char *first, unsigned count,
                                 size_t stride)
{
    ucs_status_t status = UCS_OK;

    for (unsigned i = 0; status == UCS_OK && i < count; i++) {
        status = skiff_recv_pool_put(pool, (uintptr_t)(first + i * stride));
    }
    return status == UCS_OK ? skiff_recv_pool_post(pool) : status;
}

ucs_status_t skiff_recv_pool_init(skiff_recv_pool_t *pool, skiff_md_t *md, unsigned count,
                                  size_t headroom, size_t size)
{
    size_t stride = skiff_align_up(headroom + size, SKIFF_CACHE_LINE);
    ucs_status_t status = skiff_region_create(md, count * stride, IBV_ACCESS_LOCAL_WRITE,
                                              UCS_LOG_LEVEL_ERROR, "receive buffers", &pool->mr);

    if (status != UCS_OK) {
        return status;
    }
    skiff_recv_pool_prepare(pool, count, size, pool->mr->lkey);
    return skiff_recv_pool_add(pool, (char *)pool->mr->addr + headroom, count, stride);
}
