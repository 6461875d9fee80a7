/*
 * The SRQ and its buffers. They lie in one range of addresses, which is registered part by part as
 * the queue grows. It has none until the first connection, but for those of mlx5's self-test.
 */
#include "iface.h"
#include "uct/verbs/error.h"
#include "uct/verbs/memlock.h"

#include <sys/mman.h>

#define SKIFF_RC_TRIAL_RECEIVES 2 /* a direct SRQ never posts its tail */

static size_t buffer_size(const skiff_rc_iface_t *iface)
{
    return skiff_rc_config_receive_size(&iface->config);
}

static size_t buffer_stride(const skiff_rc_iface_t *iface)
{
    return skiff_align_up(buffer_size(iface), SKIFF_CACHE_LINE);
}

static size_t part_size(const skiff_rc_iface_t *iface)
{
    return iface->config.rx_queue_len * buffer_stride(iface);
}

/* Registers the next part, and returns it, or NULL with errno set. */
static const struct ibv_mr *part_add(skiff_rc_iface_t *iface)
{
    skiff_rc_srq_t *srq = &iface->srq;
    unsigned index = srq->count / iface->config.rx_queue_len;

    srq->parts[index] = skiff_memlock_register(SKIFF_REGION_TRANSPORT, iface->super.port.md->pd,
                                               srq->buffers + index * part_size(iface),
                                               part_size(iface), IBV_ACCESS_LOCAL_WRITE);
    if (srq->parts[index] != NULL) {
        srq->count += iface->config.rx_queue_len;
    }
    return srq->parts[index];
}

static ucs_status_t part_post(skiff_rc_iface_t *iface, const struct ibv_mr *part)
{
    if (iface->direct) {
        skiff_mlx5_srq_add(&iface->mlx5.srq, part, buffer_size(iface));
        return UCS_OK;
    }
    return skiff_recv_pool_add(&iface->receives, part->addr, iface->config.rx_queue_len,
                               buffer_stride(iface));
}

static ucs_status_t buffers_refused(const skiff_rc_iface_t *iface, size_t size)
{
    const skiff_md_t *md = iface->super.port.md;

    return skiff_registration_failed(UCS_LOG_LEVEL_ERROR, errno, &md->attr,
                                     "register %zu KiB for receive buffers on %s", size >> 10,
                                     md->name);
}

ucs_status_t skiff_rc_srq_open(skiff_rc_iface_t *iface)
{
    const skiff_port_t *port = &iface->super.port;
    skiff_rc_srq_t *srq = &iface->srq;
    struct ibv_srq_init_attr init = {
        .attr = {.max_wr = iface->config.most_receives - iface->direct, .max_sge = 1}};
    size_t size = iface->config.most_receives * buffer_stride(iface);
    void *buffers;

    iface->receives.srq = ibv_create_srq(port->md->pd, &init);
    if (iface->receives.srq == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno,
                                 "create a shared receive queue of %u on %s",
                                 iface->config.most_receives, port->name);
    }
    buffers = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                   -1, 0);
    if (buffers == MAP_FAILED) {
        return buffers_refused(iface, size);
    }
    madvise(buffers, size, MADV_DONTFORK);
    *srq = (skiff_rc_srq_t){.buffers = buffers, .most = iface->config.most_receives};
    if (!iface->direct) {
        return UCS_OK;
    }
    size = SKIFF_RC_TRIAL_RECEIVES * buffer_stride(iface);
    srq->trial = skiff_memlock_register(SKIFF_REGION_TRANSPORT, port->md->pd, buffers, size,
                                        IBV_ACCESS_LOCAL_WRITE);
    return srq->trial != NULL ? UCS_OK : buffers_refused(iface, size);
}

ucs_status_t skiff_rc_srq_fill(skiff_rc_iface_t *iface)
{
    skiff_rc_srq_t *srq = &iface->srq;

    if (iface->receives.srq == NULL || srq->count != 0) {
        return UCS_OK;
    }
    if (part_add(iface) == NULL) {
        return buffers_refused(iface, part_size(iface));
    }
    skiff_recv_pool_prepare(&iface->receives, srq->count, buffer_size(iface), srq->parts[0]->lkey);
    return part_post(iface, srq->parts[0]);
}

/* Without more buffers, senders are slower and nothing is lost. So this is tried only once. */
void skiff_rc_srq_grow(skiff_rc_iface_t *iface)
{
    skiff_rc_srq_t *srq = &iface->srq;
    const struct ibv_mr *part;

    if (srq->count == srq->most) {
        return;
    }
    part = skiff_memlock_can_spare(iface->super.port.md->locked_limit, part_size(iface))
               ? part_add(iface)
               : NULL;
    if (part == NULL) {
        ucs_diag("skiff: the shared receive queue on %s stays at %u buffers, since no more can be "
                 "registered: raise 'ulimit -l'",
                 iface->super.port.name, srq->count);
        srq->most = srq->count;
        return;
    }
    iface->receives.parts = srq->parts;
    part_post(iface, part);
}

void skiff_rc_srq_close(skiff_rc_iface_t *iface)
{
    skiff_rc_srq_t *srq = &iface->srq;

    if (iface->receives.srq != NULL) {
        ibv_destroy_srq(iface->receives.srq);
    }
    for (unsigned i = 0; i < SKIFF_RC_SRQ_PARTS && srq->parts[i] != NULL; i++) {
        skiff_memlock_deregister(SKIFF_REGION_TRANSPORT, srq->parts[i]);
    }
    skiff_pages_deregister(srq->trial);
    if (srq->buffers != NULL) {
        munmap(srq->buffers, iface->config.most_receives * buffer_stride(iface));
    }
    *srq = (skiff_rc_srq_t){0};
    iface->receives = (skiff_recv_pool_t){0};
}
