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
        ucs_list_add_tail(&skiff_ud_iface(ep->super.iface)->waiting, &ep->backlog->link);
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
    if (!backlog->in_use) {
        ucs_list_del(&backlog->link);
    }
    while (!ucs_list_is_empty(&backlog->flushes)) {
        skiff_flushes_end_first(&backlog->flushes, UCS_ERR_CANCELED);
    }
    if (!backlog->in_use) {
        free(backlog);
    }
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
static ucs_status_t ep_flush_status(skiff_ud_ep_t *ep, uint32_t seq)
{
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

static bool backlog_run_pending(skiff_ud_backlog_t *backlog)
{
    ucs_status_t status;

    if (backlog->ep == NULL || skiff_pending_is_empty(&backlog->pending)) {
        return false;
    }
    status = ep_send_status(backlog->ep, false);
    if (status != UCS_OK) {
        if (status != UCS_ERR_NO_RESOURCE) { /* the user's own requests wait to be purged */
            skiff_pending_fail(&backlog->pending, NULL, status);
        }
        return false;
    }
    status = skiff_pending_run(&backlog->pending);
    return status == UCS_OK || status == UCS_INPROGRESS;
}

/* Any callback may destroy the endpoint. Returns whether a pending request got further. */
static bool backlog_run(skiff_ud_backlog_t *backlog)
{
    ucs_status_t status;
    bool advanced;

    backlog->in_use = true;
    while (!ucs_list_is_empty(&backlog->flushes) &&
           (status = ep_flush_status(backlog->ep, skiff_flushes_first_mark(&backlog->flushes))) !=
               UCS_INPROGRESS) {
        skiff_flushes_end_first(&backlog->flushes, status);
    }
    advanced = backlog_run_pending(backlog);
    backlog->in_use = false;
    return advanced;
}

/* In turns, one request each. Those that were served go behind those that were not. */
void skiff_ud_backlogs_run(skiff_ud_iface_t *iface)
{
    UCS_LIST_HEAD(turn);
    UCS_LIST_HEAD(served);

    ucs_list_splice_tail(&turn, &iface->waiting);
    ucs_list_head_init(&iface->waiting);
    while (!ucs_list_is_empty(&turn)) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that extracting moves the head
        skiff_ud_backlog_t *backlog = ucs_list_extract_head(&turn, skiff_ud_backlog_t, link);
        bool advanced = backlog_run(backlog);

        if (backlog->ep == NULL) {
            free(backlog);
        } else if (skiff_pending_is_empty(&backlog->pending) &&
                   ucs_list_is_empty(&backlog->flushes)) {
            backlog->ep->backlog = NULL;
            free(backlog);
        } else {
            ucs_list_add_tail(advanced ? &served : &iface->waiting, &backlog->link);
        }
        if (ucs_list_is_empty(&turn)) {
            ucs_list_splice_tail(&turn, &served);
            ucs_list_head_init(&served);
        }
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
static ucs_status_t peer_flush(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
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
    status = ep->status == UCS_OK ? peer_flush(iface, ep->peer) : ep->status;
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
    ucs_list_for_each (backlog, &iface->waiting, link) {
        flushed &= backlog->ep->status != UCS_OK || skiff_pending_is_empty(&backlog->pending);
    }
    skiff_ud_unlock(iface);
    return flushed ? UCS_OK : UCS_INPROGRESS;
}
