#include "origin.h"

#include "ep.h"
#include "uct/verbs/atomics.h"

#include <stdlib.h>

/* It stays at the head of its endpoint's pending queue, so nothing overtakes it. */
typedef struct {
    skiff_deferred_t super;
    bool get;
    unsigned fences;  /* the interface's count at its start */
    uint64_t address; /* at the peer, of the next byte */
    uct_rkey_t rkey;
    size_t next; /* the first part that is not done */
    size_t count;
    uct_iov_t parts[SKIFF_RC_MAX_SGE];
} transfer_t;

/* With UCS_OK, the caller has the lock, and room for a segment. */
static ucs_status_t ud_begin(skiff_hybrid_ep_t *ep)
{
    skiff_ud_iface_t *ud = &skiff_hybrid_ep_iface(ep)->ud;
    ucs_status_t status;

    skiff_ud_lock(ud);
    status = skiff_ud_ep_readiness(&ep->ud, false);
    if (status != UCS_OK) {
        skiff_ud_unlock(ud);
    }
    return status;
}

static void ud_end(skiff_hybrid_ep_t *ep)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_ep_iface(ep);

    skiff_ud_unlock(&iface->ud);
    iface->counters.ud_rma++;
    ep->has_rma = true;
}

/* Each packet is a put of its own. */
ssize_t skiff_hybrid_put_by_ud(skiff_hybrid_ep_t *ep, uct_pack_callback_t pack, struct iovec data,
                               uint64_t address, uct_rkey_t rkey)
{
    skiff_hybrid_header_t header = {.kind = SKIFF_HYBRID_PUT, .rkey = (uint32_t)rkey};
    skiff_ud_iface_t *ud = &skiff_hybrid_ep_iface(ep)->ud;
    ssize_t result = ud_begin(ep);
    size_t each;

    if (result != UCS_OK) {
        return result;
    }
    each = skiff_ud_payload_to(ud, &ep->ud.peer->route->address) - sizeof(header);
    if (pack != NULL) {
        result = skiff_ud_ep_pack(&ep->ud, pack, ud->stage, data.iov_base);
        data = (struct iovec){ud->stage, result};
    }
    for (size_t done = 0; result >= 0 && done < data.iov_len; done += each) {
        header.address = address + done;
        result = skiff_ud_service_send(
            ud, ep->ud.peer, SKIFF_UD_USERS, (struct iovec){&header, sizeof(header)},
            (struct iovec){(char *)data.iov_base + done, ucs_min(each, data.iov_len - done)});
    }
    ud_end(ep);
    return result >= 0 ? (ssize_t)data.iov_len : result;
}

/* If the device refuses the request, the peer fails, and that ends the fetch. */
static ucs_status_t request_send(skiff_hybrid_ep_t *ep, skiff_hybrid_sink_t sink,
                                 skiff_hybrid_request_t *request)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_ep_iface(ep);
    skiff_hybrid_link_t *link;
    uint64_t id;
    ucs_status_t status = skiff_hybrid_ep_link(ep, &id, &link);

    if (status == UCS_OK && sink.length != 0) {
        link = link != NULL ? link : skiff_hybrid_link_get(iface, id);
        if (link == NULL || !skiff_hybrid_can_fetch(link)) {
            return link == NULL ? UCS_ERR_NO_MEMORY : UCS_ERR_NO_RESOURCE;
        }
    }
    if (status != UCS_OK || (status = ud_begin(ep)) != UCS_OK) {
        return status;
    }
    request->fetches = sink.length != 0;
    status = request->fetches ? skiff_hybrid_fetch_add(link, ep, sink) : UCS_OK;
    if (!UCS_STATUS_IS_ERR(status)) {
        skiff_ud_service_send(&iface->ud, ep->ud.peer, SKIFF_UD_USERS,
                              (struct iovec){request, sizeof(*request)}, (struct iovec){0});
    }
    ud_end(ep);
    return status;
}

ucs_status_t skiff_hybrid_get_by_ud(skiff_hybrid_ep_t *ep, skiff_hybrid_sink_t sink,
                                    uint64_t address, uct_rkey_t rkey)
{
    skiff_hybrid_request_t request = {.header = {SKIFF_HYBRID_GET, 0, (uint32_t)rkey, address},
                                      .operand = sink.length};

    return sink.length != 0 ? request_send(ep, sink, &request) : UCS_OK;
}

ucs_status_t skiff_hybrid_atomic_by_ud(skiff_hybrid_ep_t *ep, skiff_hybrid_sink_t sink,
                                       skiff_hybrid_request_t request, uct_rkey_t rkey)
{
    request.header.kind = SKIFF_HYBRID_ATOMIC;
    request.header.rkey = skiff_atomic_rkey(rkey);
    return skiff_atomic_check(&skiff_hybrid_ep_iface(ep)->ud.super.port, request.header.address,
                              rkey)
               ?: request_send(ep, sink, &request);
}

/* Starts a piece of the next part, and cuts its length to what has gone. */
static ucs_status_t transfer_piece(transfer_t *transfer, uct_iov_t *piece)
{
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(transfer->super.ep);
    size_t most =
        transfer->get ? SKIFF_HYBRID_MAX_GET : skiff_hybrid_ep_iface(ep)->attr.cap.put.max_short;
    uct_completion_t *comp = transfer->super.comp;
    uct_ep_h rc;
    ucs_status_t status = skiff_hybrid_ep_route(ep, ucs_min(piece->length, most), &rc);
    ssize_t result;

    if (status != UCS_OK) {
        return status;
    }
    if (rc != NULL) {
        return (transfer->get ? uct_ep_get_zcopy : uct_ep_put_zcopy)(
            rc, piece, 1, transfer->address, transfer->rkey, comp);
    }
    piece->length = ucs_min(piece->length, most);
    if (transfer->get) {
        return skiff_hybrid_get_by_ud(
            ep, (skiff_hybrid_sink_t){piece->length, NULL, piece->buffer, comp}, transfer->address,
            transfer->rkey);
    }
    result = skiff_hybrid_put_by_ud(ep, NULL, (struct iovec){piece->buffer, piece->length},
                                    transfer->address, transfer->rkey);
    return result >= 0 ? UCS_OK : (ucs_status_t)result;
}

static ucs_status_t transfer_step(skiff_deferred_t *deferred)
{
    transfer_t *transfer = ucs_derived_of(deferred, transfer_t);
    uct_iov_t *part = &transfer->parts[transfer->next];
    uct_iov_t piece = *part;
    ucs_status_t status = skiff_deferred_started(deferred, transfer_piece(transfer, &piece));

    if (status != UCS_OK) {
        return status;
    }
    transfer->address += piece.length;
    part->buffer = UCS_PTR_BYTE_OFFSET(part->buffer, piece.length);
    part->length -= piece.length;
    if (part->length != 0 || ++transfer->next < transfer->count) {
        return UCS_INPROGRESS;
    }

    /* A fence that the user has asked for meanwhile would not cover the later pieces. */
    if (transfer->fences != skiff_hybrid_iface(deferred->ep->iface)->fences) {
        uct_ep_fence(deferred->ep, 0);
    }

    /* As on RC, a put completes when the peer has it: UCP may then say so on another port. */
    return transfer->get || deferred->comp == NULL
               ? UCS_OK
               : skiff_deferred_started(
                     deferred, skiff_ud_ep_await_acks(skiff_ud_ep(deferred->ep), deferred->comp));
}

ucs_status_t skiff_hybrid_transfer(skiff_hybrid_ep_t *ep, bool get, const uct_iov_t *iov,
                                   size_t iovcnt, uint64_t address, uct_rkey_t rkey,
                                   uct_completion_t *comp)
{
    transfer_t *transfer = malloc(sizeof(*transfer));

    if (transfer == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *transfer = (transfer_t){
        .super = {.ep = &ep->ud.super, .comp = comp, .step = transfer_step, .under_way = true},
        .get = get,
        .fences = skiff_hybrid_ep_iface(ep)->fences,
        .address = address,
        .rkey = rkey,
        .count = iovcnt};
    for (size_t i = 0; i < iovcnt; i++) {
        transfer->parts[i] =
            (uct_iov_t){iov[i].buffer, skiff_iov_length(&iov[i]), iov[i].memh, 0, 1};
    }
    return skiff_hybrid_ep_defer(ep, &transfer->super);
}
