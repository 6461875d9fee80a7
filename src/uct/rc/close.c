/* The end of connections: freeing those that have failed, and closing all those of an interface. */
#include "credits.h"
#include "ep.h"
#include "qp.h"
#include "rings.h"
#include "rx.h"
#include "tx.h"

#include <sched.h>
#include <stdlib.h>

/*
 * A QP's number may be given out again, and must then bring no completion of the old QP. Not every
 * provider cleans the CQ, and mlx5's does not once the CQ is driven directly.
 */
static void conn_purge_completions(skiff_rc_iface_t *iface, uint32_t qp_num)
{
    skiff_cq_t *cq = &iface->cq;
    unsigned kept;

    skiff_cq_fetch_all(cq);
    kept = cq->first;
    for (const struct ibv_wc *wc = &cq->backlog[cq->first]; wc < &cq->backlog[cq->last]; wc++) {
        if (wc->qp_num != qp_num) {
            cq->backlog[kept++] = *wc;
        } else if (skiff_rc_is_receive(wc->wr_id) && iface->receives.srq != NULL) {
            skiff_rc_srq_repost(iface, wc->wr_id);
        }
    }
    cq->last = kept;
}

static void conn_destroy_qp(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    uint32_t qp_num = conn->qp->qp_num;

    if (conn->indexed) {
        iface->recent = NULL;
        kh_del(skiff_rc_qps, &iface->by_qp, kh_get(skiff_rc_qps, &iface->by_qp, qp_num));
        conn->indexed = false;
    }

    /* irdma's provider follows a pointer in a CQE to its QP, so none may outlive that. */
    if (conn->state != SKIFF_RC_CONN_FAILED) {
        skiff_rc_qp_stop(conn->qp);
    }
    skiff_cq_fetch_all(&iface->cq);
    pthread_mutex_lock(&iface->cm.lock);
    skiff_rc_qp_release(conn);
    conn_purge_completions(iface, qp_num);
    pthread_mutex_unlock(&iface->cm.lock);
    skiff_rc_rings_reclaim(conn);
    skiff_rc_tx_abandon(conn);
}

/* If it went before it had left the SRQ, the receive buffers that it took would never come back. */
static bool conn_has_drained(skiff_rc_conn_t *conn, uint64_t now)
{
    const skiff_qp_events_t *events = conn->qp->qp_context;
    bool quiet = !conn->iface->fabric->reports_losses ||
                 ((conn->qp->srq == NULL || events->left_srq) && !skiff_rc_tx_expects_cqe(conn));

    return (quiet || skiff_deadline_has_passed(&conn->deadline, now)) &&
           !skiff_rc_rx_ring_has_record(conn) && !skiff_cq_holds(&conn->iface->cq, conn->qp);
}

static void conn_remove(skiff_rc_conn_t *conn)
{
    if (conn->tx.pending.scheduled) {
        ucs_list_del(&conn->tx.pending.link);
    }
    skiff_rc_credits_forget(conn);
    ucs_list_del(&conn->iface_link);
    free(conn);
}

void skiff_rc_conns_reap(skiff_rc_iface_t *iface, uint64_t now)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    ucs_list_for_each_safe (conn, next, &iface->failed, iface_link) {
        if (conn->qp != NULL && conn_has_drained(conn, now)) {
            conn_destroy_qp(conn);
        }
        if (conn->qp == NULL && ucs_list_is_empty(&conn->eps) && !conn->tx.pending.scheduled) {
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

/*
 * Returns whether there is more to wait for. Where only a read shows that a message has arrived,
 * one precedes the close message, which lets the peer hang up, and another follows it.
 */
static bool conn_send_close(skiff_rc_conn_t *conn)
{
    const skiff_rc_tx_t *tx = &conn->tx;

    if (conn->state != SKIFF_RC_CONN_READY) {
        return false;
    }
    if (!skiff_rc_tx_is_unconfirmed(conn)) {
        skiff_rc_tx_owe(conn, SKIFF_RC_CLOSE);
    }
    if (skiff_rc_tx_needs_read_for(conn,
                                   tx->flow.closed ? tx->sq.posted : skiff_rc_tx_last_user(conn))) {
        skiff_rc_tx_try_probe(conn);
        return true;
    }
    return !tx->flow.closed || skiff_rc_tx_expects_cqe(conn);
}

/* So that CLOSE counts all that has arrived. A peer that floods us does not hold this up. */
static void iface_drain(skiff_rc_iface_t *iface)
{
    size_t most_unread = iface->config.ring_size / SKIFF_RING_UNIT + iface->config.cq_size;

    while (most_unread != 0 && uct_iface_progress(&iface->super.super.super) != 0) {
        most_unread--;
    }
}

/* A message reported as sent may still be in the send queue, which closing would discard. */
static void conns_linger(skiff_rc_iface_t *iface)
{
    skiff_deadline_t deadline =
        skiff_deadline(skiff_now(), skiff_nanoseconds(iface->config.linger));
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;
    bool sending;

    for (unsigned id = 0; id < UCT_AM_ID_MAX; id++) {
        iface->super.super.am[id].cb = discard_message;
    }
    iface->super.handlers = iface->super.super.am;
    iface->config.fast_path = false;
    iface_drain(iface);
    do {
        if (uct_iface_progress(&iface->super.super.super) == 0) {
            sched_yield();
        }
        sending = false;
        ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
            sending |= conn_send_close(conn);
        }
    } while (sending && !skiff_deadline_has_passed(&deadline, skiff_now()));

    ucs_list_for_each (conn, &iface->conns, iface_link) {
        if (skiff_rc_tx_awaits(conn, skiff_rc_tx_last_user(conn)) ||
            skiff_rc_tx_is_unconfirmed(conn)) {
            ucs_warn("skiff: %s is closing, and %s has not confirmed all that was sent within "
                     "UCX_SKIFF_RC_LINGER (%g s): flush before closing, or raise it",
                     iface->super.port.name, skiff_rc_conn_peer_name(conn).text,
                     iface->config.linger);
        }
    }
    skiff_rc_conns_reap(iface, skiff_now());
    skiff_rc_conns_dispatch(iface); /* reports those that failed last */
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

    iface->rings.next_owner = NULL;
    ucs_list_splice_tail(&iface->failed, &iface->conns);
    ucs_list_for_each_safe (conn, next, &iface->failed, iface_link) {
        skiff_rc_cm_forget(conn);
        if (conn->qp != NULL) {
            conn_destroy_qp(conn);
        }
        conn_remove(conn);
    }
}
