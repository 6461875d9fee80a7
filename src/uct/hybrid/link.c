/* The table of links, and what drives them: progress, the peer's packets, and its failure. */
#include "link.h"

#include "fetch.h"
#include "uct/ud/rx.h"
#include "uct/ud/tx.h"

#include <stdlib.h>

#define SKIFF_HYBRID_PINGS 8 /* in UCX_SKIFF_UD_TIMEOUT */

KHASH_IMPL(skiff_hybrid_links, uint64_t, skiff_hybrid_link_t *, 1, kh_int64_hash_func,
           kh_int64_hash_equal)

skiff_hybrid_link_t *skiff_hybrid_link_find(skiff_hybrid_iface_t *iface, uint64_t id)
{
    khiter_t slot = kh_get(skiff_hybrid_links, &iface->by_id, id);

    return slot != kh_end(&iface->by_id) ? kh_value(&iface->by_id, slot) : NULL;
}

void skiff_hybrid_link_wake(skiff_hybrid_link_t *link)
{
    if (ucs_list_is_empty(&link->among_active)) {
        ucs_list_add_tail(&link->iface->active, &link->among_active);
    }
    skiff_hybrid_hurry(link->iface);
}

skiff_hybrid_link_t *skiff_hybrid_link_get(skiff_hybrid_iface_t *iface, uint64_t id)
{
    skiff_hybrid_link_t *link = skiff_hybrid_link_find(iface, id);
    int result = UCS_KH_PUT_FAILED;
    khiter_t slot = 0;

    if (link != NULL) {
        return link;
    }
    link = malloc(sizeof(*link));
    if (link != NULL) {
        slot = kh_put(skiff_hybrid_links, &iface->by_id, id, &result);
    }
    if (result == UCS_KH_PUT_FAILED) {
        free(link);
        return NULL;
    }
    kh_value(&iface->by_id, slot) = link;
    *link = (skiff_hybrid_link_t){.sw.ops = &skiff_hybrid_switch_ops,
                                  .iface = iface,
                                  .id = id,
                                  .awaited = true,
                                  .pinged_at = skiff_ud_now()};
    ucs_list_head_init(&link->among_active);
    ucs_list_head_init(&link->fetches);
    skiff_ud_lock(&iface->ud);
    ucs_list_add_tail(&iface->links, &link->among_all);
    skiff_ud_unlock(&iface->ud);
    skiff_hybrid_link_wake(link);
    return link;
}

static void link_free(skiff_hybrid_link_t *link)
{
    skiff_hybrid_iface_t *iface = link->iface;

    kh_del(skiff_hybrid_links, &iface->by_id, kh_get(skiff_hybrid_links, &iface->by_id, link->id));
    ucs_list_del(&link->among_active);
    skiff_ud_lock(&iface->ud);
    ucs_list_del(&link->among_all);
    skiff_ud_unlock(&iface->ud);
    free(link);
}

void skiff_hybrid_links_cleanup(skiff_hybrid_iface_t *iface)
{
    skiff_hybrid_link_t *link;
    skiff_hybrid_link_t *next;

    ucs_list_for_each_safe (link, next, &iface->links, among_all) {
        skiff_hybrid_fetches_end(link, UCS_ERR_CANCELED);
        link_free(link);
    }
    kh_destroy_inplace(skiff_hybrid_links, &iface->by_id);
}

void skiff_hybrid_link_divert(skiff_hybrid_link_t *link)
{
    skiff_ud_iface_t *ud = &link->iface->ud;
    const skiff_ud_peer_t *peer;
    const skiff_rc_ep_t *rc;

    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    for (skiff_ud_ep_t *ep = peer != NULL ? peer->eps : NULL; ep != NULL; ep = ep->next) {
        skiff_hybrid_ep(&ep->super)->route = SKIFF_HYBRID_LOOK_UP;
    }
    skiff_ud_unlock(ud);

    /* Those that have failed are no longer the peer's. */
    for (unsigned path = 0; path < link->paths; path++) {
        ucs_list_for_each (rc, &skiff_hybrid_link_conn(link, path)->eps, conn_link) {
            if (rc->owner != NULL) {
                skiff_hybrid_ep(rc->owner)->route = SKIFF_HYBRID_LOOK_UP;
            }
        }
    }
}

/* The RC engine has logged the cause, if the peer had not failed before. */
void skiff_hybrid_link_fail(skiff_hybrid_link_t *link, ucs_status_t status)
{
    skiff_ud_iface_t *ud = &link->iface->ud;
    skiff_ud_peer_t *peer;

    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    if (peer != NULL && peer->status == UCS_OK) {
        peer->by_rc = true;
        skiff_ud_tx_control(ud, peer, SKIFF_UD_RESET, NULL);
        skiff_ud_peer_fail(ud, peer, status);
        skiff_ud_eps_fail(ud, peer);
    } else if (peer != NULL && peer->eps != NULL) {
        skiff_ud_peer_lose(ud, peer);
    }
    skiff_ud_unlock(ud);
}

/* What the peer had sent before it ended is delivered first. It may hold the last replies. */
static void link_check_peer(skiff_hybrid_link_t *link)
{
    skiff_ud_iface_t *ud = &link->iface->ud;
    const skiff_ud_peer_t *peer;
    ucs_status_t status;
    bool closed;

    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    status = peer != NULL ? peer->status : UCS_ERR_CONNECTION_RESET;
    closed = peer == NULL || peer->retired;
    skiff_ud_unlock(ud);
    if (status == UCS_OK || link->sw.peer_gone) {
        return;
    }
    if (!skiff_ud_rx_deliver_from(ud, link->id)) {
        skiff_hybrid_link_wake(link);
        return;
    }
    skiff_switch_lose_peer(&link->sw);

    /* A peer that has closed has said so on RC too, with a count of what has arrived. */
    for (unsigned path = 0; path < link->paths && !closed; path++) {
        skiff_rc_conn_fail(skiff_hybrid_link_conn(link, path), status,
                           "the peer has been given up");
    }
    if (!ucs_list_is_empty(&link->fetches)) {
        skiff_hybrid_link_fail(link, status);
        skiff_hybrid_fetches_end(link, status);
    }
}

void skiff_hybrid_links_progress(skiff_hybrid_iface_t *iface)
{
    skiff_hybrid_link_t *link;
    UCS_LIST_HEAD(round);

    if (atomic_exchange(&iface->has_failures, false)) {
        ucs_list_for_each (link, &iface->links, among_all) {
            skiff_hybrid_link_wake(link);
        }
    }
    ucs_list_splice_tail(&round, &iface->active);
    ucs_list_head_init(&iface->active);
    while (!ucs_list_is_empty(&round)) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that extracting moves the head
        link = ucs_list_extract_head(&round, skiff_hybrid_link_t, among_active);
        ucs_list_head_init(&link->among_active);
        link_check_peer(link);
        if (skiff_switch_advance(&link->sw)) {
            if (ucs_list_is_empty(&link->among_active)) {
                ucs_list_add_tail(&iface->active, &link->among_active);
            }
        } else if (link->sw.state == SKIFF_SWITCH_ON_UD && ucs_list_is_empty(&link->fetches)) {
            link_free(link);
        }
    }
}

static enum skiff_switch_verdict take_notice(skiff_hybrid_link_t *link,
                                             const skiff_hybrid_notice_t *notice)
{
    enum skiff_switch_message message = notice->header.kind;
    enum skiff_switch_verdict verdict;

    if (message == SKIFF_SWITCH_SAYS_OFFER &&
        (notice->offer.paths == 0 || notice->offer.iface.qp_num == SKIFF_RC_BY_RDMACM)) {
        return SKIFF_SWITCH_OUT_OF_TURN;
    }
    link->left = notice;
    verdict = skiff_switch_receive(&link->sw, message);
    if (message == SKIFF_SWITCH_SAYS_OFFER && verdict == SKIFF_SWITCH_TAKEN) {
        link->offer = *notice;
    }
    skiff_hybrid_link_wake(link);
    return verdict;
}

bool skiff_hybrid_take(skiff_ud_iface_t *ud, uint64_t sender, const void *payload, size_t length)
{
    skiff_hybrid_link_t *link = skiff_hybrid_link_get(skiff_hybrid_iface_of(ud), sender);
    const skiff_hybrid_header_t *header = payload;
    enum skiff_switch_verdict verdict = SKIFF_SWITCH_OUT_OF_TURN;

    if (link != NULL && header->kind == SKIFF_HYBRID_REPLY) {
        if (skiff_hybrid_fetch_take(link, header + 1, length - sizeof(*header))) {
            return true;
        }
    } else if (link != NULL && length == sizeof(skiff_hybrid_notice_t)) {
        verdict = take_notice(link, payload);
    }
    if (verdict == SKIFF_SWITCH_OUT_OF_TURN) {
        skiff_ud_lock(ud);
        skiff_ud_peer_refuse(ud, sender);
        skiff_ud_unlock(ud);
    }
    return verdict != SKIFF_SWITCH_LATER;
}

/* The UD engine notices a death only while a packet is unacknowledged. */
static void link_ping(skiff_hybrid_link_t *link, uint32_t now)
{
    skiff_hybrid_header_t ping = {.kind = SKIFF_HYBRID_PING};
    skiff_ud_iface_t *ud = &link->iface->ud;
    skiff_ud_peer_t *peer;

    if (now - link->pinged_at < ud->limits.patience / SKIFF_HYBRID_PINGS) {
        return;
    }
    link->pinged_at = now;
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    if (peer != NULL && peer->window.in_flight == 0 && skiff_ud_service_has_room(ud, peer)) {
        skiff_ud_service_send(ud, peer, 0, (struct iovec){&ping, sizeof(ping)}, (struct iovec){0});
    }
}

bool skiff_hybrid_links_ping(skiff_hybrid_iface_t *iface)
{
    uint32_t now = skiff_ud_now();
    skiff_hybrid_link_t *link;
    bool any = false;

    ucs_list_for_each (link, &iface->links, among_all) {
        if (link->awaited) {
            link_ping(link, now);
            any = true;
        }
    }
    return any;
}
