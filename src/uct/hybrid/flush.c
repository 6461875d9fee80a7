/*
 * Flush and fence. A change of path drains the old one, so only the present path has anything to
 * wait for. Over UD, a put or an atomic has been carried out when it is acknowledged.
 */
#include "ep.h"
#include "fetch.h"

/* Waits for the ACKs of all that has been sent, and for the endpoint's replies. */
static ucs_status_t flush_ud(skiff_hybrid_ep_t *ep, skiff_hybrid_link_t *link,
                             uct_completion_t *comp)
{
    ucs_status_t status = skiff_ud_ep_await_acks(&ep->ud, comp);

    if (UCS_STATUS_IS_ERR(status) || link == NULL || !skiff_hybrid_ep_is_fetching(link, ep)) {
        return status;
    }
    if (comp == NULL) {
        return UCS_INPROGRESS;
    }
    if (skiff_hybrid_fetch_add(link, ep, (skiff_hybrid_sink_t){.comp = comp}) != UCS_INPROGRESS) {
        uct_completion_update_status(comp, UCS_ERR_NO_MEMORY);
        return status == UCS_OK ? UCS_ERR_NO_MEMORY : status;
    }
    comp->count += status == UCS_INPROGRESS;
    return UCS_INPROGRESS;
}

/* As on RC, it waits for puts and gets: one that found its target freed would fail the peer. */
static ucs_status_t flush_cancelled(skiff_hybrid_ep_t *ep, uct_completion_t *comp)
{
    skiff_hybrid_link_t *link;
    uint64_t id;
    ucs_status_t status = skiff_hybrid_ep_link(ep, &id, &link);

    ep->cancelled = true;
    ep->route = SKIFF_HYBRID_LOOK_UP;
    if (ep->ud.backlog != NULL) {
        skiff_pending_fail(&ep->ud.backlog->pending, NULL, status ?: UCS_ERR_CANCELED);
    }
    if (status != UCS_OK) {
        skiff_hybrid_fetches_disown(ep, status);
    }

    /* Once it has left RC, all there is over. */
    if (ep->rc != NULL && (link == NULL || link->sw.state != SKIFF_SWITCH_LEFT)) {
        return skiff_rc_ep_flush(ep->rc, UCT_FLUSH_FLAG_CANCEL, comp);
    }
    status = status == UCS_OK && ep->has_rma ? flush_ud(ep, link, comp) : UCS_OK;
    return status == UCS_INPROGRESS || status == UCS_ERR_NO_MEMORY ? status : UCS_OK;
}

static UCS_F_NOINLINE ucs_status_t flush_routed(skiff_hybrid_ep_t *ep, unsigned flags,
                                                uct_completion_t *comp)
{
    skiff_hybrid_link_t *link;
    ucs_status_t status;
    uint64_t id;

    if (ep->cancelled || (flags & UCT_FLUSH_FLAG_CANCEL) != 0) {
        return flush_cancelled(ep, comp);
    }
    status = skiff_hybrid_ep_link(ep, &id, &link);
    if (status != UCS_OK) {
        return skiff_ud_ep_flush(&ep->ud.super, flags, comp);
    }
    if (skiff_ud_ep_is_blocked(&ep->ud) ||
        (link != NULL && link->sw.state == SKIFF_SWITCH_LEAVING)) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (link != NULL && link->sw.state == SKIFF_SWITCH_ON_RC) {
        return ep->rc != NULL ? skiff_rc_ep_flush(ep->rc, flags, comp) : UCS_OK;
    }
    return flush_ud(ep, link, comp);
}

static ucs_status_t ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    return skiff_hybrid_ep_is_on_rc(ep) && (flags & UCT_FLUSH_FLAG_CANCEL) == 0
               ? skiff_rc_ep_flush(skiff_hybrid_ep(ep)->rc, flags, comp)
               : flush_routed(skiff_hybrid_ep(ep), flags, comp);
}

/* As with skiff_ud, the caller polls. */
static ucs_status_t iface_flush(uct_iface_h uct_iface, unsigned flags, uct_completion_t *comp)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(uct_iface);
    ucs_status_t status = skiff_ud_iface_flush(uct_iface, flags, comp);
    const skiff_hybrid_link_t *link;

    if (UCS_STATUS_IS_ERR(status)) {
        return status;
    }
    if (iface->rc_started &&
        skiff_rc_iface_flush(&iface->rc->super.super.super, flags, NULL) != UCS_OK) {
        return UCS_INPROGRESS;
    }
    ucs_list_for_each (link, &iface->links, among_all) {
        status = ucs_list_is_empty(&link->fetches) ? status : UCS_INPROGRESS;
    }
    return status;
}

/* The target carries out all else in order, but reads a get's data only when it can send that. */
static void link_fence(skiff_hybrid_link_t *link)
{
    if (link != NULL && !link->fenced && !ucs_list_is_empty(&link->fetches)) {
        link->fenced = true;
        skiff_hybrid_link_divert(link);
    }
}

static ucs_status_t ep_fence(uct_ep_h uct_ep, unsigned flags)
{
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(uct_ep);
    skiff_hybrid_link_t *link;
    uint64_t id;

    skiff_hybrid_ep_iface(ep)->fences++;
    if (!skiff_hybrid_ep_is_on_rc(uct_ep) && skiff_hybrid_ep_link(ep, &id, &link) == UCS_OK) {
        link_fence(link);
    }
    return ep->rc != NULL ? skiff_rc_ep_fence(ep->rc, flags) : UCS_OK;
}

static ucs_status_t iface_fence(uct_iface_h uct_iface, unsigned flags)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(uct_iface);
    skiff_hybrid_link_t *link;

    iface->fences++;
    ucs_list_for_each (link, &iface->links, among_all) {
        link_fence(link);
    }
    return iface->rc_started ? skiff_rc_iface_fence(&iface->rc->super.super.super, flags) : UCS_OK;
}

/* A peer that lives answers over UD, whichever path its messages take. */
static ucs_status_t ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    if (skiff_hybrid_ep(ep)->cancelled) {
        return UCS_ERR_CANCELED;
    }
    skiff_hybrid_ep(ep)->route = SKIFF_HYBRID_LOOK_UP; /* the check may have to wait its turn */
    skiff_hybrid_hurry(skiff_hybrid_iface(ep->iface));
    return skiff_ud_ep_check(ep, flags, comp);
}

void skiff_hybrid_set_flush_ops(uct_iface_ops_t *ops)
{
    ops->ep_flush = ep_flush;
    ops->ep_fence = ep_fence;
    ops->ep_check = ep_check;
    ops->iface_flush = iface_flush;
    ops->iface_fence = iface_fence;
}
