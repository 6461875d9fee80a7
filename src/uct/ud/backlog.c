/* What waits on an endpoint: pending requests for room, and flushes for acknowledgements. */
#include "ep.h"
#include "tx.h"
#include "uct/verbs/flushes.h"

#include <stdlib.h>

skiff_ud_backlog_t *skiff_ud_backlog_get(skiff_ud_ep_t *ep)
{
    if (ep->backlog == NULL && (ep->backlog = calloc(1, sizeof(*ep->backlog))) != NULL) {
        ep->backlog->ep = ep;
        skiff_pending_init(&ep->backlog->pending);
        ucs_list_head_init(&ep->backlog->flushes);
        skiff_dispatch_schedule(&skiff_ud_iface(ep->super.iface)->waiting, &ep->backlog->pending);
    }
    return ep->backlog;
}

void skiff_ud_backlog_abandon(skiff_ud_ep_t *ep)
{
    skiff_ud_backlog_t *backlog = ep->backlog;

    if (backlog == NULL) {
        return;
    }
    skiff_pending_abandon(&backlog->pending, &ep->super);
    ep->backlog = NULL;
    backlog->ep = NULL;
    skiff_flushes_fail(&backlog->flushes, UCS_ERR_CANCELED);
}

static ucs_status_t ep_send_status(skiff_ud_ep_t *ep, bool behind_pending)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    ucs_status_t status;

    skiff_ud_lock(iface);
    status = skiff_ud_ep_readiness(ep, behind_pending);
    skiff_ud_unlock(iface);
    return status;
}

/* Of a flush that waits for the packets before seq. */
static ucs_status_t flush_status(void *backlog, uint64_t seq)
{
    const skiff_ud_ep_t *ep = ((skiff_ud_backlog_t *)backlog)->ep;
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    ucs_status_t status;

    skiff_ud_lock(iface);
    status = ep->status;
    if (status == UCS_OK && !skiff_ud_window_has_passed(&ep->peer->window, seq)) {
        status = UCS_INPROGRESS;
    }
    skiff_ud_unlock(iface);
    return status;
}

/* Any callback may destroy the endpoint. */
static bool backlog_begin_turn(skiff_pending_t *queue, unsigned *count)
{
    skiff_ud_backlog_t *backlog = ucs_container_of(queue, skiff_ud_backlog_t, pending);
    const skiff_ud_hooks_t *hooks;
    ucs_status_t status;

    (void)count;
    skiff_flushes_progress(&backlog->flushes, flush_status, backlog);
    if (backlog->ep == NULL || skiff_pending_is_empty(queue)) {
        return false;
    }
    hooks = skiff_ud_iface(backlog->ep->super.iface)->hooks;
    status = hooks != NULL ? hooks->readiness(backlog->ep) : ep_send_status(backlog->ep, false);
    if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE) {
        skiff_pending_fail(queue, NULL, status); /* the user's own requests wait to be purged */
    }
    return status == UCS_OK;
}

static bool backlog_has_work(skiff_pending_t *queue)
{
    const skiff_ud_backlog_t *backlog = ucs_container_of(queue, skiff_ud_backlog_t, pending);

    return backlog->ep != NULL &&
           (!skiff_pending_is_empty(queue) || !ucs_list_is_empty(&backlog->flushes));
}

static void backlog_free(skiff_pending_t *queue)
{
    skiff_ud_backlog_t *backlog = ucs_container_of(queue, skiff_ud_backlog_t, pending);

    if (backlog->ep != NULL) {
        backlog->ep->backlog = NULL;
    }
    free(backlog);
}

void skiff_ud_backlogs_run(skiff_ud_iface_t *iface)
{
    static const skiff_dispatch_ops_t ops = {backlog_begin_turn, backlog_has_work, backlog_free};

    skiff_dispatch(&iface->waiting, &ops);
}

void skiff_ud_backlogs_close(skiff_ud_iface_t *iface)
{
    while (!ucs_list_is_empty(&iface->waiting)) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that extracting moves the head
        skiff_pending_t *queue = ucs_list_extract_head(&iface->waiting, skiff_pending_t, link);
        skiff_ud_ep_t *ep = ucs_container_of(queue, skiff_ud_backlog_t, pending)->ep;

        if (ep != NULL) {
            skiff_ud_ep_destroy(&ep->super);
        }
        backlog_free(queue);
    }
}

ucs_status_t skiff_ud_ep_pending_add(uct_ep_h uct_ep, uct_pending_req_t *request, unsigned flags)
{
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);

    /* UCP takes any error but "busy" as fatal. Its retry of the operation gets the real one. */
    (void)flags;
    if (ep_send_status(ep, true) != UCS_ERR_NO_RESOURCE || skiff_ud_backlog_get(ep) == NULL) {
        return UCS_ERR_BUSY;
    }
    skiff_pending_add(&ep->backlog->pending, uct_ep, request);
    return UCS_OK;
}

void skiff_ud_ep_pending_purge(uct_ep_h uct_ep, uct_pending_purge_callback_t cb, void *arg)
{
    skiff_ud_backlog_t *backlog = skiff_ud_ep(uct_ep)->backlog;

    if (backlog != NULL) {
        skiff_pending_purge(&backlog->pending, uct_ep, cb, arg);
    }
}

/* A probe is answered at once, where an acknowledgement would wait for data to ride on. */
ucs_status_t skiff_ud_peer_flush(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    if (peer->window.in_flight == 0) {
        return UCS_OK;
    }
    if (!peer->flush_asked) {
        peer->flush_asked = skiff_ud_tx_probe(iface, peer);
    }
    return UCS_INPROGRESS;
}

ucs_status_t skiff_ud_ep_await_acks(skiff_ud_ep_t *ep, uct_completion_t *comp)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    ucs_status_t status;
    uint32_t seq;

    skiff_ud_lock(iface);
    status = ep->status == UCS_OK ? skiff_ud_peer_flush(iface, ep->peer) : ep->status;
    seq = ep->peer->window.next_seq;
    skiff_ud_unlock(iface);
    if (status != UCS_INPROGRESS || comp == NULL) {
        return status;
    }
    return skiff_ud_backlog_get(ep) != NULL ? skiff_flushes_add(&ep->backlog->flushes, comp, seq)
                                            : UCS_ERR_NO_MEMORY;
}

ucs_status_t skiff_ud_ep_flush(uct_ep_h uct_ep, unsigned flags, uct_completion_t *comp)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    ucs_status_t status;

    skiff_ud_lock(iface);
    if (flags & UCT_FLUSH_FLAG_CANCEL) {
        skiff_ud_ep_cancel(ep);
    }
    status = ep->status;
    skiff_ud_unlock(iface);

    if (status == UCS_OK) {
        return skiff_ud_ep_is_blocked(ep) ? UCS_ERR_NO_RESOURCE : skiff_ud_ep_await_acks(ep, comp);
    }
    if (ep->backlog != NULL) {
        skiff_pending_fail(&ep->backlog->pending, NULL, status);
    }
    return status == UCS_ERR_CANCELED || (flags & UCT_FLUSH_FLAG_CANCEL) ? UCS_OK : status;
}

/* As with UCX's own UD transports, the caller polls. Failures go to the error handlers. */
ucs_status_t skiff_ud_iface_flush(uct_iface_h uct_iface, unsigned flags, uct_completion_t *comp)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_iface);
    const skiff_ud_backlog_t *backlog;
    bool flushed;

    (void)flags;
    if (comp != NULL) {
        return UCS_ERR_UNSUPPORTED;
    }
    skiff_ud_lock(iface);
    flushed = skiff_ud_tx_is_flushed(iface) || iface->broken;
    ucs_list_for_each (backlog, &iface->waiting, pending.link) {
        flushed &= skiff_pending_is_empty(&backlog->pending) || backlog->ep->status != UCS_OK;
    }
    skiff_ud_unlock(iface);
    return flushed ? UCS_OK : UCS_INPROGRESS;
}
