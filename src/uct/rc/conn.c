/* The life of a connection: adoption from the background thread, retries, failure and closing. */
#include "conn.h"

#include "ep.h"
#include "qp.h"
#include "rings.h"
#include "rx.h"
#include "tx.h"
#include "uct/verbs/error.h"

#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>

ucs_status_t skiff_rc_conn_create(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer,
                                  skiff_rc_conn_t **conn_p)
{
    size_t size = skiff_align_up(sizeof(skiff_rc_conn_t), SKIFF_CACHE_LINE);
    skiff_rc_conn_t *conn = aligned_alloc(SKIFF_CACHE_LINE, size);
    ucs_status_t status;

    if (conn == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "allocate a connection");
    }
    *conn = (skiff_rc_conn_t){.iface = iface, .peer = *peer, .rx.expected.type = SKIFF_RC_AM};
    ucs_list_head_init(&conn->eps);
    ucs_list_head_init(&conn->tx.ops);
    skiff_pending_init(&conn->tx.pending);

    status = skiff_rc_qp_create(conn);
    if (status != UCS_OK) {
        skiff_rc_conn_free(conn);
        return status;
    }
    *conn_p = conn;
    return UCS_OK;
}

void skiff_rc_conn_free(skiff_rc_conn_t *conn)
{
    if (conn->qp != NULL) {
        ibv_destroy_qp(conn->qp);
    }
    free(conn);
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

static void conn_adopt(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    int result;
    khiter_t slot = kh_put(skiff_rc_qps, &iface->by_qp, conn->qp->qp_num, &result);

    conn->state = SKIFF_RC_CONN_CONNECTING;
    ucs_list_add_tail(&iface->conns, &conn->iface_link);
    if (result != UCS_KH_PUT_FAILED) {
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
            conn_adopt(conn);
        }
        if (news.status != UCS_OK) {
            skiff_rc_conn_fail(conn, news.status, "%s", conn->link.reason);
        } else if (news.established && conn->state == SKIFF_RC_CONN_CONNECTING) {
            conn->state = SKIFF_RC_CONN_READY;
            iface->counters.connections++;
            iface->kicked = true;
        }
    }
    return count;
}

void skiff_rc_conn_schedule(skiff_rc_conn_t *conn)
{
    if (!conn->waiting) {
        conn->waiting = true;
        ucs_list_add_tail(&conn->iface->waiting, &conn->waiting_link);
    }
}

void skiff_rc_conn_fail(skiff_rc_conn_t *conn, ucs_status_t status, const char *format, ...)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};
    va_list args;

    if (conn->state == SKIFF_RC_CONN_FAILED) {
        return;
    }
    va_start(args, format);
    vsnprintf(conn->reason, sizeof(conn->reason), format, args);
    va_end(args);
    ucs_debug("skiff: %s: queue pair 0x%x stops: %s", conn->iface->super.port.name,
              conn->qp->qp_num, conn->reason);

    skiff_rc_cm_forget(conn);
    skiff_rc_tx_settle(conn);
    skiff_rc_rings_forget(conn);
    ibv_modify_qp(conn->qp, &attr, IBV_QP_STATE);
    conn->state = SKIFF_RC_CONN_FAILED;
    conn->status = status;
    ucs_list_del(&conn->iface_link);
    ucs_list_add_tail(&conn->iface->failed, &conn->iface_link);
    skiff_rc_conn_schedule(conn);
    conn->iface->kicked = true;
}

ucs_status_t skiff_rc_conn_lose(skiff_rc_conn_t *conn)
{
    conn->lost = true;
    skiff_rc_conn_schedule(conn);
    conn->iface->kicked = true;
    return conn->status;
}

typedef struct {
    char text[160];
} peer_name_t;

static peer_name_t conn_peer_name(const skiff_rc_conn_t *conn)
{
    skiff_address_text_t address = skiff_address_text(&conn->peer.port);
    peer_name_t name;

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
    const skiff_port_t *port = &conn->iface->super.port;
    unsigned count = 0;

    if (conn->lost && !conn->logged) {
        conn->logged = true;
        ucs_error("skiff: the connection from %s (%s) to %s has failed: %s", port->name,
                  skiff_address_text(&port->address).text, conn_peer_name(conn).text, conn->reason);
    }
    while (conn->lost && skiff_rc_ep_report_next(conn)) {
        count++;
    }
    return count;
}

/* Returns how many pending requests and error handlers ran. */
static unsigned conn_dispatch(skiff_rc_conn_t *conn)
{
    skiff_pending_t *pending = &conn->tx.pending;
    unsigned count = 0;

    skiff_rc_tx_settle(conn);
    if (conn->state == SKIFF_RC_CONN_FAILED) {
        count += conn_report(conn);
    } else {
        skiff_rc_tx_send_owed(conn);
    }

    /* On a failed connection each request runs to learn of the error. */
    while (!skiff_pending_is_empty(pending) &&
           (conn->state == SKIFF_RC_CONN_FAILED || skiff_rc_tx_has_room(conn))) {
        ucs_status_t status = skiff_pending_run(pending);

        skiff_rc_tx_settle(conn);
        if (UCS_STATUS_IS_ERR(status)) {
            /* If it waits for something other than us, no event of ours will say when to retry. */
            conn->iface->kicked |= skiff_rc_tx_can_send(conn);
            break;
        }
        count++;
    }

    if (conn->state != SKIFF_RC_CONN_FAILED &&
        (!skiff_pending_is_empty(pending) || conn->tx.owed != 0 ||
         (conn->state == SKIFF_RC_CONN_READY && !skiff_rc_tx_has_credit(conn)))) {
        skiff_rc_conn_schedule(conn);
    }
    return count;
}

unsigned skiff_rc_conns_dispatch(skiff_rc_iface_t *iface)
{
    UCS_LIST_HEAD(round);
    unsigned count = 0;

    ucs_list_splice_tail(&round, &iface->waiting);
    ucs_list_head_init(&iface->waiting);
    while (!ucs_list_is_empty(&round)) {
        skiff_rc_conn_t *conn = ucs_list_extract_head(&round, skiff_rc_conn_t, waiting_link);
        unsigned ran;

        conn->waiting = false;
        ran = conn_dispatch(conn);
        count += ran;
        if (ran == 0 && conn->waiting) { /* first in line for the buffers that come back next */
            ucs_list_del(&conn->waiting_link);
            ucs_list_add_head(&iface->waiting, &conn->waiting_link);
        }
    }
    return count;
}

static void conn_destroy_qp(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    khiter_t slot = kh_get(skiff_rc_qps, &iface->by_qp, conn->qp->qp_num);

    if (slot != kh_end(&iface->by_qp)) {
        kh_del(skiff_rc_qps, &iface->by_qp, slot);
    }
    ibv_destroy_qp(conn->qp);
    conn->qp = NULL;
    skiff_rc_rings_reclaim(conn);
    skiff_rc_tx_abandon(conn);
}

/*
 * A queue pair may go once the device has said that it has left the SRQ, and the completion queue
 * has been empty since. Sooner, and the receive buffers that it took would never come back.
 */
static bool conn_has_drained(skiff_rc_conn_t *conn)
{
    if (!conn->events.left_srq || skiff_rc_tx_awaits(conn, conn->tx.signalled) ||
        skiff_rc_rx_ring_has_record(conn)) {
        return false;
    }
    skiff_cq_fetch(&conn->iface->cq);
    return !skiff_cq_has_backlog(&conn->iface->cq);
}

static void conn_remove(skiff_rc_conn_t *conn)
{
    if (conn->waiting) {
        ucs_list_del(&conn->waiting_link);
    }
    ucs_list_del(&conn->iface_link);
    skiff_rc_conn_free(conn);
}

void skiff_rc_conns_reap(skiff_rc_iface_t *iface)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    ucs_list_for_each_safe (conn, next, &iface->failed, iface_link) {
        if (conn->qp != NULL && conn_has_drained(conn)) {
            conn_destroy_qp(conn);
        }
        if (conn->qp == NULL && ucs_list_is_empty(&conn->eps) && !conn->waiting) {
            conn_remove(conn);
        }
    }
}

static ucs_status_t discard_message(void *arg, void *data, size_t length, unsigned flags)
{
    (void)arg;
    (void)data;
    (void)length;
    (void)flags;
    return UCS_OK;
}

static bool conns_are_sending(skiff_rc_iface_t *iface)
{
    skiff_rc_conn_t *conn;

    ucs_list_for_each (conn, &iface->conns, iface_link) {
        if (conn->tx.owed != 0 || skiff_rc_tx_awaits(conn, conn->tx.signalled)) {
            return true;
        }
    }
    return false;
}

/* A message reported as sent may still be in the send queue, which closing would discard. */
static void conns_linger(skiff_rc_iface_t *iface)
{
    uint64_t deadline = skiff_now() + skiff_nanoseconds(iface->config.linger);
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    for (unsigned id = 0; id < UCT_AM_ID_MAX; id++) {
        iface->super.super.am[id].cb = discard_message;
    }
    iface->config.fast_path = false;
    ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
        if (conn->state == SKIFF_RC_CONN_READY) {
            skiff_rc_tx_owe(conn, SKIFF_RC_CLOSE);
        }
    }
    while (conns_are_sending(iface) && skiff_now() < deadline) {
        if (skiff_rc_iface_progress(&iface->super.super.super) == 0) {
            sched_yield();
        }
    }
    ucs_list_for_each (conn, &iface->conns, iface_link) {
        if (conn->tx.owed != 0 || skiff_rc_tx_awaits(conn, conn->tx.last_user)) {
            ucs_warn("skiff: %s is closing, and %s has not confirmed all that was sent within "
                     "UCX_SKIFF_RC_LINGER (%g s): flush before closing, or raise it",
                     iface->super.port.name, conn_peer_name(conn).text, iface->config.linger);
        }
    }
}

void skiff_rc_conns_close(skiff_rc_iface_t *iface)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    skiff_rc_conns_update(iface);
    ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
        skiff_rc_ep_destroy_all(conn);
    }
    ucs_list_for_each (conn, &iface->failed, iface_link) {
        skiff_rc_ep_destroy_all(conn);
    }
    conns_linger(iface);

    iface->rings.heir = NULL;
    ucs_list_splice_tail(&iface->failed, &iface->conns);
    ucs_list_for_each_safe (conn, next, &iface->failed, iface_link) {
        if (conn->qp != NULL) {
            conn_destroy_qp(conn);
        }
        conn_remove(conn);
    }
}
