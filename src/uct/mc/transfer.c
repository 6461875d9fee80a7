/* Sending to a group, and delivering what the groups bring. Every send is signalled. */
#include "iface.h"
#include "uct/verbs/error.h"
#include "uct/verbs/flushes.h"

#include <sched.h>

#define SKIFF_MC_WR_SEND   1 /* in a wr_id, which is otherwise an aligned buffer */
#define SKIFF_MC_SEND_TIME SKIFF_SEC

static bool can_send(const skiff_mc_iface_t *iface, const uct_ep_t *ep)
{
    return iface->buffers.available != 0 && !skiff_pending_blocks(&iface->pending, ep);
}

/* With UCS_OK, the caller fills in the payload behind *header_p. */
static UCS_F_ALWAYS_INLINE ucs_status_t am_begin(uct_ep_h ep, uint8_t id, size_t length,
                                                 skiff_mc_header_t **header_p)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(ep->iface);

    if (ucs_unlikely(skiff_mc_ep(ep)->cancelled)) {
        return UCS_ERR_CANCELED;
    }
    if (ucs_unlikely(id >= UCT_AM_ID_MAX)) {
        return skiff_refuse("an active message's id", id, UCT_AM_ID_MAX - 1);
    }
    if (ucs_unlikely(length > skiff_mc_max_payload(iface))) {
        return skiff_refuse("an active message's length", length, skiff_mc_max_payload(iface));
    }
    if (ucs_unlikely(iface->broken || !can_send(iface, ep))) {
        return iface->broken ? UCS_ERR_IO_ERROR : UCS_ERR_NO_RESOURCE;
    }
    skiff_pending_end_turn(&iface->pending);
    *header_p = skiff_send_pool_get(&iface->buffers);
    **header_p = iface->header;
    (*header_p)->am_id = id;
    return UCS_OK;
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_finish(skiff_mc_ep_t *ep, skiff_mc_header_t *header,
                                                  size_t length)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(ep->super.iface);
    struct ibv_sge sge = {(uintptr_t)header, sizeof(*header) + length, iface->buffers.mr->lkey};
    struct ibv_send_wr wr; /* a device reads only the fields that the opcode uses */
    struct ibv_send_wr *bad;
    int error;

    wr.wr_id = sge.addr | SKIFF_MC_WR_SEND;
    wr.next = NULL;
    wr.sg_list = &sge;
    wr.num_sge = 1;
    wr.opcode = IBV_WR_SEND;
    wr.send_flags =
        IBV_SEND_SIGNALED | (sge.length <= iface->udqp.max_inline ? IBV_SEND_INLINE : 0);
    wr.imm_data = 0;
    wr.wr.ud.ah = ep->member->ah;
    wr.wr.ud.remote_qpn = SKIFF_MC_QP_NUM;
    wr.wr.ud.remote_qkey = SKIFF_MC_QKEY;
    header->group = ep->group;
    error = ibv_post_send(iface->udqp.qp, &wr, &bad);
    if (ucs_unlikely(error != 0)) {
        skiff_send_pool_put(&iface->buffers, header);
        iface->broken = true;
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "post a multicast on %s",
                                 iface->super.port.name);
    }
    iface->counters.send_sent++;
    return UCS_OK;
}

ucs_status_t skiff_mc_ep_am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt)
{
    size_t length = skiff_iov_total(iov, iovcnt);
    skiff_mc_header_t *header = NULL;
    ucs_status_t status = am_begin(ep, id, length, &header);

    if (header == NULL) {
        return status;
    }
    skiff_iov_copy((char *)(header + 1), iov, iovcnt);
    return am_finish(skiff_mc_ep(ep), header, length);
}

ucs_status_t skiff_mc_ep_am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length)
{
    const uct_iov_t iov[] = {{.buffer = &header, .length = sizeof(header), .count = 1},
                             {.buffer = (void *)payload, .length = length, .count = 1}};

    return skiff_mc_ep_am_short_iov(ep, id, iov, ucs_static_array_size(iov));
}

ssize_t skiff_mc_ep_am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags)
{
    skiff_mc_header_t *header = NULL;
    ucs_status_t status = am_begin(ep, id, 0, &header);
    size_t length;

    (void)flags;
    if (header == NULL) {
        return status;
    }
    length = pack(header + 1, arg);
    status = am_finish(skiff_mc_ep(ep), header, length);
    return status == UCS_OK ? (ssize_t)length : status;
}

ucs_status_t skiff_mc_ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(ep->iface);

    (void)flags;
    if (iface->broken || skiff_mc_ep(ep)->cancelled || can_send(iface, ep)) {
        return UCS_ERR_BUSY;
    }
    skiff_pending_add(&iface->pending, ep, request);
    skiff_dispatch_schedule(&iface->scheduled, &iface->pending);
    return UCS_OK;
}

void skiff_mc_ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t cb, void *arg)
{
    skiff_pending_purge(&skiff_mc_iface(ep->iface)->pending, ep, cb, arg);
}

/* A flush means that the packets have left, and says nothing of their arrival. */
ucs_status_t skiff_mc_iface_flush(uct_iface_h uct_iface, unsigned flags, uct_completion_t *comp)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_iface);

    (void)flags;
    if (iface->broken) {
        return UCS_ERR_IO_ERROR;
    }
    return iface->completed == iface->counters.send_sent
               ? UCS_OK
               : skiff_flushes_add(&iface->flushes, comp, iface->counters.send_sent);
}

/* Every send is a copy, so cancelling has nothing to wait for. */
ucs_status_t skiff_mc_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    skiff_mc_ep(ep)->cancelled |= (flags & UCT_FLUSH_FLAG_CANCEL) != 0;
    if (skiff_mc_ep(ep)->cancelled) {
        return UCS_OK;
    }
    return skiff_pending_blocks(&skiff_mc_iface(ep->iface)->pending, ep)
               ? UCS_ERR_NO_RESOURCE
               : skiff_mc_iface_flush(ep->iface, flags, comp);
}

static ucs_status_t flush_status(void *owner, uint64_t sends)
{
    const skiff_mc_iface_t *iface = owner;

    if (iface->broken) {
        return UCS_ERR_IO_ERROR;
    }
    return sends <= iface->completed ? UCS_OK : UCS_INPROGRESS;
}

void skiff_mc_await_sends(skiff_mc_iface_t *iface)
{
    skiff_deadline_t deadline = skiff_deadline(skiff_now(), SKIFF_MC_SEND_TIME);
    skiff_cq_t *cq = &iface->udqp.cq;

    for (;;) {
        uint64_t completed = iface->completed;

        for (unsigned i = cq->first; i < cq->last; i++) {
            completed += cq->backlog[i].wr_id & SKIFF_MC_WR_SEND;
        }
        if (completed == iface->counters.send_sent ||
            skiff_deadline_has_passed(&deadline, skiff_now())) {
            return;
        }
        sched_yield();
        skiff_cq_fetch(cq);
    }
}

/* Most processes are in one group, which is then found without hashing. */
static bool has_joined(const skiff_mc_iface_t *iface, uint64_t group)
{
    return (!ucs_list_is_empty(&iface->eps) &&
            ucs_list_head(&iface->eps, skiff_mc_ep_t, link)->group == group) ||
           kh_get(skiff_mc_groups, &iface->groups, group) != kh_end(&iface->groups);
}

static void receive(skiff_mc_iface_t *iface, const struct ibv_wc *wc)
{
    skiff_mc_header_t *header = skiff_udqp_data(wc);
    size_t length = skiff_udqp_length(wc);
    bool well_formed = length >= sizeof(*header) && header->version == SKIFF_MC_VERSION &&
                       header->am_id < UCT_AM_ID_MAX;

    if (well_formed && memcmp(header->sender, iface->header.sender, sizeof(header->sender)) == 0) {
        return;
    }
    if (!well_formed || !has_joined(iface, header->group)) {
        iface->counters.foreign_dropped++;
        return;
    }
    iface->counters.send_received++;
    skiff_iface_deliver(&iface->super, header->am_id, header + 1, length - sizeof(*header));
}

static void complete(skiff_mc_iface_t *iface, const struct ibv_wc *wc)
{
    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS) && !iface->broken) {
        ucs_error("skiff: a multicast request on %s ended in %s; see the kernel's log",
                  iface->super.port.name, ibv_wc_status_str(wc->status));
        iface->broken = true;
    }
    if ((wc->wr_id & SKIFF_MC_WR_SEND) != 0) {
        skiff_send_pool_put(&iface->buffers, (void *)(uintptr_t)(wc->wr_id - SKIFF_MC_WR_SEND));
        iface->completed++;
    } else if (wc->status == IBV_WC_SUCCESS) {
        receive(iface, wc);
        skiff_recv_pool_put(&iface->udqp.receives, wc->wr_id);
    }
}

static bool pending_begin_turn(skiff_pending_t *queue, unsigned *count)
{
    (void)count;
    return ucs_container_of(queue, skiff_mc_iface_t, pending)->buffers.available != 0;
}

static bool pending_has_work(skiff_pending_t *queue)
{
    return !skiff_pending_is_empty(queue);
}

static UCS_F_NOINLINE void waiters_resume(skiff_mc_iface_t *iface)
{
    static const skiff_dispatch_ops_t ops = {pending_begin_turn, pending_has_work, NULL};

    skiff_dispatch(&iface->scheduled, &ops);
    skiff_flushes_progress(&iface->flushes, flush_status, iface);
}

unsigned skiff_mc_iface_progress(uct_iface_h uct_iface)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_iface);
    unsigned count = 0;

    if (iface->udqp.qp == NULL) {
        return 0;
    }
    for (skiff_cq_fetch(&iface->udqp.cq); skiff_cq_has_backlog(&iface->udqp.cq); count++) {
        struct ibv_wc wc = skiff_cq_take(&iface->udqp.cq);

        complete(iface, &wc);
    }
    if (ucs_unlikely(iface->pending.scheduled || !ucs_list_is_empty(&iface->flushes))) {
        waiters_resume(iface);
    }
    return count;
}
