/* A link's term on RC: what each step of the switch does to the two engines. */
#include "ep.h"
#include "uct/ud/tx.h"

static skiff_hybrid_link_t *link_of(skiff_switch_t *sw)
{
    return ucs_container_of(sw, skiff_hybrid_link_t, sw);
}

static bool term_reserve(skiff_switch_t *sw)
{
    return skiff_hybrid_cap_reserve(link_of(sw));
}

static bool term_is_idle(skiff_switch_t *sw)
{
    return skiff_hybrid_link_is_idle(link_of(sw));
}

/* It goes even if the window is full, which a stream would keep it for ever. */
static bool term_send(skiff_switch_t *sw, enum skiff_switch_message message)
{
    skiff_hybrid_link_t *link = link_of(sw);
    skiff_ud_iface_t *ud = &link->iface->ud;
    skiff_hybrid_notice_t notice = {.header.kind = message};
    skiff_ud_peer_t *peer;
    bool has_room;

    if (message == SKIFF_SWITCH_SAYS_OFFER) {
        notice.offer.port = link->iface->rc->super.port.address;
        notice.offer.iface = link->iface->rc->cm.hello.from;
        notice.offer.paths = link->reserved;
    }
    for (unsigned path = 0; path < link->paths; path++) {
        notice.sent[path] = skiff_rc_conn_sent(skiff_hybrid_link_conn(link, path));
    }
    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    has_room = peer != NULL && skiff_ud_service_has_buffer(ud, peer);
    if (has_room) {
        skiff_ud_service_send(ud, peer, 0, (struct iovec){&notice, sizeof(notice)},
                              (struct iovec){0});
    }
    skiff_ud_unlock(ud);
    return has_room;
}

skiff_rc_ep_t *skiff_hybrid_rc_ep_create(skiff_hybrid_link_t *link, unsigned path)
{
    uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR |
                                            UCT_EP_PARAM_FIELD_IFACE_ADDR |
                                            UCT_EP_PARAM_FIELD_PATH_INDEX,
                              .iface = &link->iface->rc->super.super.super,
                              .dev_addr = (const uct_device_addr_t *)&link->offer.offer.port,
                              .iface_addr = (const uct_iface_addr_t *)&link->offer.offer.iface,
                              .path_index = path};
    uct_ep_h ep;

    return skiff_rc_ep_create(&params, &ep) == UCS_OK ? skiff_rc_ep(ep) : NULL;
}

static unsigned agreed_paths(const skiff_hybrid_link_t *link)
{
    return ucs_min(link->reserved, link->offer.offer.paths);
}

static void term_connect(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);

    while (link->paths < agreed_paths(link)) {
        skiff_rc_ep_t *ep = skiff_hybrid_rc_ep_create(link, link->paths);

        if (ep == NULL) {
            return;
        }

        /* An offer that names the engine of another peer must not get that peer's connection. */
        if (skiff_rc_ep_attach(ep) != UCS_OK || ep->conn->ud_peer != 0) {
            skiff_rc_ep_destroy(&ep->super);
            return;
        }
        ep->conn->ud_peer = link->id;
        link->eps[link->paths++] = ep;
    }
}

/* A peer that computes, or has left, lets a handshake end. Any other cause will come again. */
static void warn_of_failed_connect(skiff_hybrid_iface_t *iface, const skiff_rc_conn_t *conn)
{
    if (conn->status == UCS_ERR_UNREACHABLE && !iface->has_warned) {
        iface->has_warned = true;
        ucs_warn("skiff: %s stays on UD, which is slower, because RC cannot connect: %s",
                 skiff_rc_conn_peer_name(conn).text, conn->reason);
    }
}

static enum skiff_switch_connection term_connection(skiff_switch_t *sw)
{
    const skiff_hybrid_link_t *link = link_of(sw);
    enum skiff_switch_connection result = SKIFF_SWITCH_UP;

    for (unsigned path = 0; path < link->paths; path++) {
        const skiff_rc_conn_t *conn = skiff_hybrid_link_conn(link, path);

        if (conn->state == SKIFF_RC_CONN_FAILED) {
            if (sw->state == SKIFF_SWITCH_CONNECTING) {
                warn_of_failed_connect(link->iface, conn);
            }
            return SKIFF_SWITCH_DOWN;
        }
        result = conn->state == SKIFF_RC_CONN_READY ? result : SKIFF_SWITCH_PENDING;
    }
    return link->paths == agreed_paths(link) ? result : SKIFF_SWITCH_DOWN;
}

static void term_hold(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);
    skiff_ud_iface_t *ud = &link->iface->ud;
    skiff_ud_peer_t *peer;

    link->awaited = true;
    skiff_hybrid_link_divert(link);
    if (sw->state == SKIFF_SWITCH_LEAVING) {
        for (unsigned path = 0; path < link->paths; path++) {
            skiff_rc_tx_mute(skiff_hybrid_link_conn(link, path));
        }
        return;
    }
    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    if (peer != NULL) {
        link->last_by_ud = peer->window.next_seq;
        skiff_ud_peer_flush(ud, peer);
    }
    skiff_ud_unlock(ud);
}

static bool ud_has_drained(const skiff_hybrid_link_t *link)
{
    skiff_ud_iface_t *ud = &link->iface->ud;
    const skiff_ud_peer_t *peer;
    bool drained;

    skiff_ud_lock(ud);
    peer = skiff_ud_peer_find(&ud->peers, link->id);
    drained = peer != NULL && peer->status == UCS_OK &&
              skiff_ud_window_has_passed(&peer->window, link->last_by_ud);
    skiff_ud_unlock(ud);
    return drained && ucs_list_is_empty(&link->fetches);
}

/* UD acknowledges what it has yet to deliver. The marker makes the peer deliver that first. */
static bool term_enter(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);
    unsigned owed = 0;

    if (!link->entered && !ud_has_drained(link)) {
        return false;
    }
    for (unsigned path = 0; path < link->paths; path++) {
        skiff_rc_conn_t *conn = skiff_hybrid_link_conn(link, path);

        if (!link->entered) {
            skiff_rc_tx_owe(conn, SKIFF_RC_ENTER);
        }
        owed |= conn->tx.flow.owed & UCS_BIT(SKIFF_RC_ENTER);
    }
    link->iface->counters.promotions += !link->entered;
    link->entered = true;
    link->reviewed_at = skiff_now();
    link->awaited = owed != 0;
    return owed == 0;
}

/* The puts must be visible too, since a message over UD may be the next to tell of them. */
static bool term_leave(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);
    ucs_status_t error = UCS_OK;
    bool over = true;

    for (unsigned path = 0; path < link->paths; path++) {
        ucs_status_t status =
            skiff_rc_ep_flush(&link->eps[path]->super, UCT_FLUSH_FLAG_REMOTE, NULL);

        if (status == UCS_INPROGRESS || status == UCS_ERR_NO_RESOURCE ||
            !skiff_pending_is_empty(&link->eps[path]->conn->tx.pending)) {
            over = false;
        } else if (status != UCS_OK) {
            error = status;
        }
    }
    if (over && error != UCS_OK) {
        skiff_hybrid_link_fail(link, error);
    }
    return over;
}

/* The peer's device has had an ACK for each of them, so they lie in the CQ or the ring. */
static bool term_has_caught_up(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);
    skiff_ud_iface_t *ud = &link->iface->ud;
    unsigned lacking = 0;
    bool hopeless = false;

    for (unsigned path = 0; path < link->paths; path++) {
        const skiff_rc_conn_t *conn = skiff_hybrid_link_conn(link, path);
        uint16_t count = link->left->sent[path] - skiff_rc_conn_delivered(conn);

        lacking += count;
        hopeless |= count != 0 && conn->state == SKIFF_RC_CONN_FAILED && conn->qp == NULL;
    }
    if (lacking == 0) {
        return true;
    }
    link->iface->catching_up = true;
    if (lacking != link->lacking) {
        link->lacking = lacking;
        link->catch_up = skiff_deadline(skiff_now(), skiff_nanoseconds(ud->config.timeout));
    }
    if (!hopeless && !skiff_deadline_has_passed(&link->catch_up, skiff_now())) {
        return false;
    }
    skiff_ud_lock(ud);
    skiff_ud_peer_refuse(ud, link->id);
    skiff_ud_unlock(ud);
    return true;
}

void skiff_hybrid_link_count(const skiff_hybrid_link_t *link, skiff_counters_t *counters)
{
    if (link->entered) {
        const skiff_rc_conn_t *conn = skiff_hybrid_link_conn(link, 0);
        bool has_ring = conn->tx.ring.first != 0 || conn->rx.reader.base != NULL;

        counters->ring_peers += has_ring;
        counters->rc_peers += !has_ring;
    }
}

/* The RC engine destroys the QP once that has drained, and until then delivers what has arrived. */
static void conn_drop(skiff_rc_conn_t *conn)
{
    const skiff_rc_ep_t *rc;

    ucs_list_for_each (rc, &conn->eps, conn_link) {
        if (rc->owner != NULL) {
            skiff_hybrid_ep(rc->owner)->rc = NULL;
        }
    }
    skiff_rc_ep_destroy_all(conn);
    skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET, "it has been demoted to UD");
}

static void term_close(skiff_switch_t *sw)
{
    skiff_hybrid_link_t *link = link_of(sw);

    if (sw->peer_gone) {
        skiff_hybrid_link_count(link, &link->iface->counters);
    } else {
        link->iface->counters.demotions += link->entered;
    }
    skiff_hybrid_cap_release(link);
    while (link->paths != 0) {
        conn_drop(link->eps[--link->paths]->conn);
    }
    link->entered = false;
    link->lacking = 0;
}

const skiff_switch_ops_t skiff_hybrid_switch_ops = {.reserve = term_reserve,
                                                    .send = term_send,
                                                    .connect = term_connect,
                                                    .connection = term_connection,
                                                    .hold = term_hold,
                                                    .enter = term_enter,
                                                    .leave = term_leave,
                                                    .has_caught_up = term_has_caught_up,
                                                    .is_idle = term_is_idle,
                                                    .close = term_close};
