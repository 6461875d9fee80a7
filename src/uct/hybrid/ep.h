/* An endpoint of the hybrid: each operation goes to the engine that its peer is on. */
#ifndef SKIFF_HYBRID_EP_H
#define SKIFF_HYBRID_EP_H

#include "link.h"

ucs_status_t skiff_hybrid_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);
void skiff_hybrid_ep_destroy(uct_ep_h ep);
ucs_status_t skiff_hybrid_ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags);

/* Finds the peer's link, which may be NULL. Returns an error if the endpoint has failed. */
ucs_status_t skiff_hybrid_ep_link(skiff_hybrid_ep_t *ep, uint64_t *id, skiff_hybrid_link_t **link);

/* Whether an operation may start; with for_any, whether every kind of operation would. */
ucs_status_t skiff_hybrid_ep_readiness(skiff_hybrid_ep_t *ep, bool for_any);

/*
 * The checks that open an operation of so many bytes that is off the fast paths. With UCS_OK, *rc
 * is the endpoint to use, or NULL for UD.
 */
ucs_status_t skiff_hybrid_ep_route(skiff_hybrid_ep_t *ep, size_t length, uct_ep_h *rc);

/* Queues an operation that has been accepted, ahead of all that waits. */
ucs_status_t skiff_hybrid_ep_defer(skiff_hybrid_ep_t *ep, skiff_deferred_t *deferred);

/* term.c: an endpoint of the RC engine's to the link's peer, not yet attached; or NULL. */
skiff_rc_ep_t *skiff_hybrid_rc_ep_create(skiff_hybrid_link_t *link, unsigned path);

/* am.c and rma.c each fill in their operations, and flush.c those for flushes and fences. */
void skiff_hybrid_set_am_ops(uct_iface_ops_t *ops);
void skiff_hybrid_set_rma_ops(uct_iface_ops_t *ops);
void skiff_hybrid_set_flush_ops(uct_iface_ops_t *ops);

static inline skiff_hybrid_iface_t *skiff_hybrid_ep_iface(const skiff_hybrid_ep_t *ep)
{
    return skiff_hybrid_iface(ep->ud.super.iface);
}

static inline bool skiff_hybrid_ep_is_on_rc(uct_ep_h ep)
{
    return skiff_hybrid_ep(ep)->route == SKIFF_HYBRID_BY_RC;
}

/* Takes the result of an operation that has been routed. A pending request may make one. */
static inline ssize_t skiff_hybrid_ep_done(const skiff_hybrid_ep_t *ep, ssize_t result)
{
    if (result >= 0 && ep->ud.backlog != NULL) {
        skiff_pending_end_turn(&ep->ud.backlog->pending);
    }
    return result;
}

#endif
