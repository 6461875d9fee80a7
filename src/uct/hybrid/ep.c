#include "ep.h"

#include "fetch.h"

#include <stdlib.h>

#define SKIFF_HYBRID_MOST_BACKOFF 6

/* The peer's interface is RC alone if its address is not one of the UD engine's. */
ucs_status_t skiff_hybrid_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    const skiff_ud_iface_addr_t *address = (const skiff_ud_iface_addr_t *)params->iface_addr;
    ucs_status_t status;

    if ((params->field_mask & UCT_EP_PARAM_FIELD_IFACE_ADDR) != 0 &&
        address->version != SKIFF_HYBRID_WIRE_VERSION) {
        ucs_error("skiff: the peer has another Skiff release, or a port without UD or without RC. "
                  "Run one release everywhere, and if some ports have no UD, set "
                  "UCX_SKIFF_RC_CONNECT=rdmacm everywhere");
        return UCS_ERR_UNREACHABLE;
    }
    status = skiff_ud_ep_create(params, ep_p);
    if (status == UCS_OK && (params->field_mask & UCT_EP_PARAM_FIELD_PATH_INDEX) != 0) {
        skiff_hybrid_ep(*ep_p)->path = params->path_index % SKIFF_MAX_PATHS;
    }
    return status;
}

void skiff_hybrid_ep_destroy(uct_ep_h uct_ep)
{
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(uct_ep);

    ep->cancelled = true;
    ep->route = SKIFF_HYBRID_LOOK_UP;
    if (ep->rc != NULL) {
        skiff_rc_ep_destroy(ep->rc);
    }
    skiff_hybrid_fetches_disown(ep, UCS_ERR_CANCELED);
    skiff_ud_ep_destroy(uct_ep);
}

ucs_status_t skiff_hybrid_ep_link(skiff_hybrid_ep_t *ep, uint64_t *id, skiff_hybrid_link_t **link)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_ep_iface(ep);
    ucs_status_t status;

    skiff_ud_lock(&iface->ud);
    status = ep->ud.status;
    *id = ep->ud.peer->id;
    skiff_ud_unlock(&iface->ud);
    *link = skiff_hybrid_link_find(iface, *id);
    return status;
}

static bool is_on_rc(const skiff_hybrid_link_t *link)
{
    return link != NULL && link->sw.state == SKIFF_SWITCH_ON_RC;
}

/* A connection may have failed with no loss, and then the peer goes back to UD. */
static ucs_status_t ep_check(skiff_hybrid_ep_t *ep, uint64_t *id, skiff_hybrid_link_t **link_p)
{
    ucs_status_t status = ep->cancelled ? UCS_ERR_CANCELED : skiff_hybrid_ep_link(ep, id, link_p);
    skiff_hybrid_link_t *link = status == UCS_OK ? *link_p : NULL;

    if (link == NULL) {
        return status;
    }
    if (is_on_rc(link) && skiff_hybrid_link_conn(link, ep->path)->state == SKIFF_RC_CONN_FAILED) {
        return UCS_ERR_NO_RESOURCE;
    }
    return skiff_switch_holds_sends(&link->sw) || link->fenced ? UCS_ERR_NO_RESOURCE : UCS_OK;
}

ucs_status_t skiff_hybrid_ep_readiness(skiff_hybrid_ep_t *ep, bool for_any)
{
    skiff_ud_iface_t *ud = &skiff_hybrid_ep_iface(ep)->ud;
    skiff_hybrid_link_t *link = NULL;
    uint64_t id;
    ucs_status_t status = ep_check(ep, &id, &link);

    if (status != UCS_OK) {
        return status;
    }
    if (is_on_rc(link)) {
        const skiff_rc_conn_t *conn = skiff_hybrid_link_conn(link, ep->path);

        return skiff_rc_tx_has_room(conn) && skiff_pending_is_empty(&conn->tx.pending) &&
                       (!for_any || skiff_rc_tx_has_credit(conn))
                   ? UCS_OK
                   : UCS_ERR_NO_RESOURCE;
    }
    if (for_any && link != NULL && !skiff_hybrid_can_fetch(link)) {
        return UCS_ERR_NO_RESOURCE;
    }
    skiff_ud_lock(ud);
    status = skiff_ud_ep_readiness(&ep->ud, false);
    skiff_ud_unlock(ud);
    return status;
}

/* A peer that stays busy on UD has found no QP at one end, so it asks less and less often. */
static void ep_count(skiff_hybrid_ep_t *ep, uint64_t id, size_t length)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_ep_iface(ep);
    size_t messages = length / SKIFF_HYBRID_UNIT + 1;
    skiff_hybrid_link_t *link;
    uint16_t now;

    if (ep->counting && ep->countdown > (ssize_t)messages) {
        ep->countdown = (int16_t)(ep->countdown - messages);
        return;
    }
    now = skiff_now() / SKIFF_MSEC;
    if (ep->counting &&
        (uint16_t)(now - ep->since) <= iface->config.idle * 1e3 * (1U << ep->backoff)) {
        ep->backoff += ep->backoff < SKIFF_HYBRID_MOST_BACKOFF;
        if (iface->cap.most != 0 && (link = skiff_hybrid_link_get(iface, id)) != NULL) {
            skiff_switch_promote(&link->sw);
            skiff_hybrid_link_wake(link);
        }
    } else {
        ep->backoff = 0;
    }
    ep->counting = true;
    ep->since = now;
    ep->countdown = (int16_t)ucs_min(iface->config.threshold << ep->backoff, INT16_MAX);
}

/* It joins the link's connection itself: the engine would start another if that had just failed. */
static ucs_status_t ep_join_rc(skiff_hybrid_ep_t *ep, skiff_hybrid_link_t *link)
{
    skiff_rc_ep_t *rc = skiff_hybrid_rc_ep_create(link, ep->path % link->paths);

    if (rc == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    skiff_rc_ep_bind(rc, skiff_hybrid_link_conn(link, ep->path));
    rc->owner = ep;
    ep->rc = &rc->super;
    ep->counting = false;
    return UCS_OK;
}

ucs_status_t skiff_hybrid_ep_route(skiff_hybrid_ep_t *ep, size_t length, uct_ep_h *rc)
{
    skiff_hybrid_link_t *link = NULL;
    uint64_t id = 0;
    ucs_status_t status = ep_check(ep, &id, &link);

    *rc = NULL;
    if (status != UCS_OK) {
        return status;
    }
    if (skiff_ud_ep_is_blocked(&ep->ud)) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (!is_on_rc(link)) {
        ep_count(ep, id, length);
        ep->route = SKIFF_HYBRID_BY_UD; /* the UD engine minds the backlog itself */
        return UCS_OK;
    }
    if (ep->rc == NULL && (status = ep_join_rc(ep, link)) != UCS_OK) {
        return status;
    }
    ep->route = ep->ud.backlog == NULL ? SKIFF_HYBRID_BY_RC : SKIFF_HYBRID_LOOK_UP;
    *rc = ep->rc;
    return UCS_OK;
}

/* Returns NULL if memory is short. */
static skiff_pending_t *ep_queue(skiff_hybrid_ep_t *ep)
{
    skiff_ud_backlog_t *backlog = skiff_ud_backlog_get(&ep->ud);

    ep->route = SKIFF_HYBRID_LOOK_UP;
    skiff_hybrid_hurry(skiff_hybrid_ep_iface(ep));
    return backlog != NULL ? &backlog->pending : NULL;
}

ucs_status_t skiff_hybrid_ep_pending_add(uct_ep_h uct_ep, uct_pending_req_t *request,
                                         unsigned flags)
{
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(uct_ep);
    ucs_status_t status = skiff_hybrid_ep_readiness(ep, true);
    bool waits =
        status == UCS_ERR_NO_RESOURCE || (status == UCS_OK && skiff_ud_ep_is_blocked(&ep->ud));
    skiff_pending_t *queue = waits ? ep_queue(ep) : NULL;

    /* UCP takes any error but "busy" as fatal. Its retry of the operation gets the real one. */
    (void)flags;
    if (queue == NULL) {
        return UCS_ERR_BUSY;
    }
    skiff_pending_add(queue, uct_ep, request);
    return UCS_OK;
}

ucs_status_t skiff_hybrid_ep_defer(skiff_hybrid_ep_t *ep, skiff_deferred_t *deferred)
{
    skiff_pending_t *queue = ep_queue(ep);

    if (queue == NULL) {
        free(deferred);
        return UCS_ERR_NO_MEMORY;
    }
    skiff_pending_defer(queue, deferred);
    return UCS_INPROGRESS;
}
