/*
 * A zero-copy put or get on memory that could not be registered, or a get that has to be widened.
 * It goes through the send buffers, a segment at a time. It stays at the head of the pending queue,
 * so nothing overtakes it.
 */
#include "ep.h"

#include <stdlib.h>

typedef struct {
    skiff_deferred_t super;
    bool get;
    uint64_t address; /* at the peer, of the next byte */
    uct_rkey_t rkey;
    size_t next; /* the first part that is not done */
    size_t count;
    struct iovec parts[SKIFF_RC_MAX_SGE];
} bounce_t;

static void unpack_bytes(void *to, const void *data, size_t length)
{
    memcpy(to, data, length);
}

static ucs_status_t bounce_step(skiff_deferred_t *deferred)
{
    bounce_t *bounce = ucs_derived_of(deferred, bounce_t);
    struct iovec *part = &bounce->parts[bounce->next];
    uct_ep_h ep = deferred->ep;
    size_t length = ucs_min(part->iov_len, skiff_rc_iface(ep->iface)->config.segment_size);
    ucs_status_t status;

    if (bounce->get) {
        status = skiff_rc_ep_get_bcopy(ep, unpack_bytes, part->iov_base, length, bounce->address,
                                       bounce->rkey, deferred->comp);
        status = skiff_deferred_started(deferred, status);
    } else {
        status = skiff_rc_ep_put_short(ep, part->iov_base, length, bounce->address, bounce->rkey);
    }
    if (status != UCS_OK) {
        return status;
    }

    bounce->address += length;
    part->iov_base = UCS_PTR_BYTE_OFFSET(part->iov_base, length);
    part->iov_len -= length;
    if (part->iov_len != 0 || ++bounce->next < bounce->count) {
        return UCS_INPROGRESS;
    }

    /* A fence that the user has asked for meanwhile would not cover the later segments. */
    skiff_rc_conn_fence(skiff_rc_ep(ep)->conn);
    return UCS_OK;
}

ucs_status_t skiff_rc_ep_bounce(skiff_rc_ep_t *ep, const struct ibv_send_wr *wr,
                                const uct_iov_t *iov, size_t iovcnt, uct_completion_t *comp)
{
    bounce_t *bounce = malloc(sizeof(*bounce));

    if (bounce == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *bounce = (bounce_t){
        .super = {.ep = &ep->super, .comp = comp, .step = bounce_step, .under_way = true},
        .get = wr->opcode == IBV_WR_RDMA_READ,
        .address = wr->wr.rdma.remote_addr,
        .rkey = wr->wr.rdma.rkey,
        .count = iovcnt};
    for (size_t i = 0; i < iovcnt; i++) {
        bounce->parts[i] = (struct iovec){iov[i].buffer, skiff_iov_length(&iov[i])};
    }
    skiff_pending_defer(&ep->conn->tx.pending, &bounce->super);
    skiff_rc_conn_schedule(ep->conn);
    ep->conn->iface->retry_due = true;
    return UCS_INPROGRESS;
}
