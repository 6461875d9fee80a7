/* The life of a connection: adoption from the background thread, retries and failure. */
#include "conn.h"

#include "credits.h"
#include "ep.h"
#include "qp.h"
#include "rings.h"
#include "tx.h"
#include "uct/verbs/dispatch.h"

#include <stdarg.h>
#include <stdlib.h>

skiff_rc_conn_t *skiff_rc_conn_create(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer)
{
    size_t size = skiff_align_up(sizeof(skiff_rc_conn_t), SKIFF_CACHE_LINE);
    skiff_rc_conn_t *conn = aligned_alloc(SKIFF_CACHE_LINE, size);

    if (conn != NULL) {
        *conn = (skiff_rc_conn_t){.iface = iface,
                                  .peer = *peer,
                                  .rx.expected.type = SKIFF_RC_AM,
                                  .tx.flow.next.type = SKIFF_RC_AM,
                                  .tx.conditions = SKIFF_RC_NOT_READY};
        skiff_rc_config_ring(&iface->config, false, iface->direct, &conn->rx.reader.ring);
        STAILQ_INIT(&conn->tx.held.buffers);
        ucs_list_head_init(&conn->eps);
        ucs_list_head_init(&conn->busy.link);
        ucs_list_head_init(&conn->tx.held.ops);
        ucs_list_head_init(&conn->link.timer_link);
        skiff_pending_init(&conn->tx.pending);
    }
    return conn;
}

skiff_rc_conn_t *skiff_rc_conn_find(skiff_rc_iface_t *iface, uint32_t qp_num)
{
    khiter_t slot = kh_get(skiff_rc_qps, &iface->by_qp, qp_num);

    if (ucs_unlikely(slot == kh_end(&iface->by_qp))) {
        /* A peer can send as soon as the background thread has answered it. */
        skiff_rc_conns_update(iface);
        slot = kh_get(skiff_rc_qps, &iface->by_qp, qp_num);
    }
    return slot != kh_end(&iface->by_qp) ? kh_value(&iface->by_qp, slot) : NULL;
}

static void conn_index(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    int result;
    khiter_t slot = kh_put(skiff_rc_qps, &iface->by_qp, conn->qp->qp_num, &result);

    if (result != UCS_KH_PUT_FAILED) {
        conn->indexed = true;
        iface->recent = NULL;
        kh_value(&iface->by_qp, slot) = conn;
    } else {
        skiff_rc_conn_fail(conn, UCS_ERR_NO_MEMORY, "this process is out of memory");
        skiff_rc_conn_lose(conn);
    }
}

unsigned skiff_rc_conns_update(skiff_rc_iface_t *iface)
{
    skiff_rc_news_t news;
    unsigned count = 0;

    for (; skiff_rc_cm_next_news(&iface->cm, &news); count++) {
        skiff_rc_conn_t *conn = news.conn;

        if (conn->state == SKIFF_RC_CONN_NEW) {
            conn->state = SKIFF_RC_CONN_CONNECTING;
            ucs_list_add_tail(&iface->conns, &conn->iface_link);
            skiff_rc_credits_adopt(conn);
            iface->sweep_countdown -= iface->sweep_countdown != 0;
        }
        if (news.status == UCS_ERR_EXCEEDS_LIMIT) {
            iface->sweep_countdown = 0;
        }
        if (news.has_qp && !conn->indexed) {
            conn_index(conn);
        }
        if (news.status != UCS_OK) {
            skiff_rc_conn_fail(conn, news.status, "%s", conn->link.reason);
        } else if (news.established && conn->state == SKIFF_RC_CONN_CONNECTING) {
            conn->state = SKIFF_RC_CONN_READY;
            skiff_rc_tx_start(conn);
            iface->counters.connections++;
            iface->retry_due = true;
        }
    }
    return count;
}

void skiff_rc_conn_schedule(skiff_rc_conn_t *conn)
{
    skiff_rc_tx_set_condition(conn, SKIFF_RC_SCHEDULED);
    conn->iface->cq_countdown = 1;
    skiff_dispatch_schedule(&conn->iface->scheduled, &conn->tx.pending);
}

void skiff_rc_conn_fail(skiff_rc_conn_t *conn, ucs_status_t status, const char *format, ...)
{
    va_list args;

    if (conn->state == SKIFF_RC_CONN_FAILED) {
        return;
    }
    va_start(args, format);
    vsnprintf(conn->reason, sizeof(conn->reason), format, args);
    va_end(args);

    skiff_rc_cm_forget(conn);
    ucs_debug("skiff: %s: the connection to %s stops: %s", conn->iface->super.port.name,
              skiff_rc_conn_peer_name(conn).text, conn->reason);
    skiff_rc_rings_forget(conn);
    if (conn->qp != NULL) {
        skiff_rc_qp_stop(conn->qp);
    }

    /* A peer that has sent CLOSE fails the check that is under way, or else the next one. */
    if (conn->checked && !ucs_list_is_empty(&conn->eps) &&
        (!conn->peer_closed || skiff_rc_tx_expects_cqe(conn))) {
        conn->ops_fail = conn->lost = true;
    }
    conn->deadline = skiff_deadline(skiff_now(), SKIFF_RC_DRAIN_TIME);
    conn->state = SKIFF_RC_CONN_FAILED;
    skiff_rc_tx_set_condition(conn, SKIFF_RC_NOT_READY);
    conn->status = status;
    ucs_list_del(&conn->iface_link);
    ucs_list_add_tail(&conn->iface->failed, &conn->iface_link);
    skiff_rc_conn_schedule(conn);
    conn->iface->retry_due = true;
    if (conn->iface->conn_fails != NULL) {
        conn->iface->conn_fails(conn);
    }
}

/* The hybrid has an endpoint of its own on each connection. */
static bool conn_has_users(const skiff_rc_conn_t *conn)
{
    const skiff_rc_ep_t *ep;

    ucs_list_for_each (ep, &conn->eps, conn_link) {
        if (conn->iface->owner == NULL || ep->owner != NULL) {
            return true;
        }
    }
    return false;
}

static void conn_log_loss(skiff_rc_conn_t *conn)
{
    const skiff_port_t *port = &conn->iface->super.port;

    /* If the peer has closed and so have our endpoints, nobody has waited for what was sent. */
    bool awaited = !conn->peer_closed || conn_has_users(conn);

    if (conn->lost && !conn->logged) {
        conn->logged = true;
        ucs_log(awaited ? UCS_LOG_LEVEL_ERROR : UCS_LOG_LEVEL_DIAG,
                "skiff: the connection from %s (%s) to %s has failed: %s", port->name,
                skiff_address_text(&port->address).text, skiff_rc_conn_peer_name(conn).text,
                conn->reason);
    }
}

/* It logs at once: a caller that gets the status may end without another progress call. */
ucs_status_t skiff_rc_conn_lose(skiff_rc_conn_t *conn)
{
    conn->lost = true;
    conn_log_loss(conn);
    skiff_rc_conn_schedule(conn);
    conn->iface->retry_due = true;
    return conn->status;
}

skiff_rc_peer_name_t skiff_rc_conn_peer_name(const skiff_rc_conn_t *conn)
{
    skiff_address_text_t address = skiff_address_text(&conn->peer.port);
    skiff_rc_peer_name_t name;

    if (conn->hello.pid != 0) {
        snprintf(name.text, sizeof(name.text), "process %u on %.*s (%s)", conn->hello.pid,
                 (int)sizeof(conn->hello.host), conn->hello.host, address.text);
    } else {
        snprintf(name.text, sizeof(name.text), "the peer (%s)", address.text);
    }
    return name;
}

static unsigned conn_report(skiff_rc_conn_t *conn)
{
    unsigned count = 0;

    conn_log_loss(conn);
    while (conn->lost && skiff_rc_ep_report_next(conn)) {
        count++;
    }
    return count;
}

static skiff_rc_conn_t *conn_of_queue(skiff_pending_t *queue)
{
    return ucs_container_of(queue, skiff_rc_conn_t, tx.pending);
}

/* On a failed connection each request runs, to learn of the error. */
static bool conn_begin_turn(skiff_pending_t *queue, unsigned *count)
{
    skiff_rc_conn_t *conn = conn_of_queue(queue);

    if (conn->state == SKIFF_RC_CONN_FAILED) {
        if (!conn->deferred_ended) { /* that walks the whole queue, and none can be added now */
            conn->deferred_ended = true;
            conn->lost |= skiff_pending_fail(queue, NULL, conn->status) != 0;
        }
        *count += conn_report(conn);
        return true;
    }
    skiff_rc_tx_send_owed(conn);
    return skiff_rc_tx_has_room(conn);
}

static bool conn_has_work(skiff_pending_t *queue)
{
    skiff_rc_conn_t *conn = conn_of_queue(queue);

    if (conn->state == SKIFF_RC_CONN_FAILED) {
        return false;
    }
    if (!skiff_pending_is_empty(queue)) {
        /* If the request waits for something other than us, no event will say when to retry. */
        conn->iface->retry_due |= skiff_rc_tx_can_send(conn);
        return true;
    }
    return conn->tx.flow.owed != 0 ||
           (conn->state == SKIFF_RC_CONN_READY && !skiff_rc_tx_has_credit(conn));
}

static void conn_unscheduled(skiff_pending_t *queue)
{
    conn_of_queue(queue)->tx.conditions &= ~SKIFF_RC_SCHEDULED;
}

unsigned skiff_rc_conns_dispatch(skiff_rc_iface_t *iface)
{
    static const skiff_dispatch_ops_t ops = {conn_begin_turn, conn_has_work, conn_unscheduled};

    return skiff_dispatch(&iface->scheduled, &ops);
}
