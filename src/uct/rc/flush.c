/* Flush, fence and check. docs/wire.md says what a flush proves, and how. */
#include "ep.h"
#include "tx.h"
#include "uct/verbs/flushes.h"

/* On a failed connection, the probe's completion comes behind the errors of all that was lost. */
static bool needs_probe(const skiff_rc_conn_t *conn)
{
    if (conn->state == SKIFF_RC_CONN_FAILED) {
        return skiff_rc_tx_ends_unsignalled(conn) && conn->iface->fabric->reports_losses;
    }
    return skiff_rc_tx_ends_unsignalled(conn) || conn->tx.order.flush_reads ||
           skiff_rc_tx_needs_read_for(conn, skiff_rc_tx_last_user(conn));
}

/* Notes how many puts a flush covers, so that the last of the next as many is signalled. */
static UCS_F_ALWAYS_INLINE void end_batch(skiff_rc_order_t *order)
{
    if (order->puts != 0) {
        order->batch = order->flush_reads ? 0 : order->puts;
        order->puts = 0;
    }
}

/* UCT_FLUSH_FLAG_REMOTE takes no completion's word for it that a put or an atomic is visible. */
static void take_flags(skiff_rc_order_t *order, unsigned flags)
{
    order->flush_reads |= (flags & UCT_FLUSH_FLAG_REMOTE) != 0 && order->put_before_read;
}

/* Sees to it that a completion will follow all that was posted. */
static ucs_status_t conn_flush(skiff_rc_conn_t *conn)
{
    bool failed;

    end_batch(&conn->tx.order);
    if (needs_probe(conn)) {
        if (skiff_rc_tx_has_slots(conn)) {
            skiff_rc_tx_probe(conn);
        } else if (conn->state == SKIFF_RC_CONN_FAILED) {
            skiff_rc_conn_lose(conn);
        } else {
            return UCS_ERR_NO_RESOURCE;
        }
    }

    /* Where no completion says what was lost, skiff_rc_tx_abandon() does once the QP is gone. */
    failed = conn->state == SKIFF_RC_CONN_FAILED;
    if (skiff_rc_tx_expects_cqe(conn) ||
        (failed && conn->qp != NULL && !conn->iface->fabric->reports_losses)) {
        return UCS_INPROGRESS;
    }
    return conn->lost || conn->ops_fail ? skiff_rc_conn_lose(conn) : UCS_OK;
}

static UCS_F_ALWAYS_INLINE void flush_wait_for(skiff_rc_op_t *op, uint64_t number,
                                               ucs_list_link_t *behind)
{
    op->number = number;
    ucs_list_insert_after(behind, &op->link);
}

/* Has comp called when the request with this number has completed. */
static ucs_status_t flush_enqueue(skiff_rc_ep_t *ep, uct_completion_t *comp, uint64_t number,
                                  ucs_list_link_t *behind)
{
    skiff_rc_op_t *op;

    if (comp != NULL) {
        op = skiff_rc_op_create(ep->conn->iface, &ep->super, comp);
        if (op == NULL) {
            return UCS_ERR_NO_MEMORY;
        }
        flush_wait_for(op, number, behind);
    }
    return UCS_INPROGRESS;
}

/* The same for the last request that is signalled. */
static ucs_status_t flush_enqueue_last(skiff_rc_ep_t *ep, uct_completion_t *comp)
{
    skiff_rc_tx_t *tx = &ep->conn->tx;

    return flush_enqueue(ep, comp, tx->sq.signalled, tx->held.ops.prev);
}

/*
 * The QP is shared, so nothing is withdrawn. The flush waits only for what touches the caller's
 * memory, here or at the peer: a put that found its target freed would fail the whole connection.
 */
static ucs_status_t flush_cancelled(skiff_rc_ep_t *ep, uct_completion_t *comp)
{
    skiff_rc_conn_t *conn = ep->conn;
    skiff_rc_tx_t *tx = &conn->tx;
    skiff_rc_op_t *last;

    conn->iface->retry_due |= skiff_pending_fail(&tx->pending, &ep->super, UCS_ERR_CANCELED) != 0;
    if (ep->has_put && conn->state == SKIFF_RC_CONN_READY) {
        if (tx->order.flush_reads || tx->order.last_rma > tx->sq.signalled) {
            if (!skiff_rc_tx_has_slots(conn)) {
                return UCS_ERR_NO_RESOURCE;
            }
            skiff_rc_tx_probe(conn);
        }
        if ((tx->conditions & SKIFF_RC_READING) != 0 ||
            skiff_rc_tx_awaits(conn, tx->order.last_rma)) {
            return flush_enqueue_last(ep, comp);
        }
        ep->has_put = false;
    }
    last = skiff_rc_tx_last_op(conn, &ep->super);
    return last != NULL ? flush_enqueue(ep, comp, last->number, &last->link) : UCS_OK;
}

/* Any flush of an endpoint can go this way. */
static UCS_F_NOINLINE ucs_status_t flush_general(uct_ep_h uct_ep, unsigned flags,
                                                 uct_completion_t *comp)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    skiff_rc_conn_t *conn = ep->conn;
    ucs_status_t status;

    if (flags & UCT_FLUSH_FLAG_CANCEL) {
        skiff_rc_ep_cancel(ep);
    }
    if (conn == NULL) {
        return UCS_OK;
    }
    if (ep->cancelled) {
        return flush_cancelled(ep, comp);
    }

    if (conn->state != SKIFF_RC_CONN_FAILED && skiff_pending_blocks(&conn->tx.pending, uct_ep)) {
        return UCS_ERR_NO_RESOURCE;
    }
    take_flags(&conn->tx.order, flags);
    status = conn_flush(conn);
    return status == UCS_INPROGRESS ? flush_enqueue_last(ep, comp) : status;
}

/* As a rule the last request is signalled, and the flush has only to wait for it. */
ucs_status_t skiff_rc_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;
    skiff_rc_tx_t *tx = &conn->tx;

    if (ucs_unlikely(flags != UCT_FLUSH_FLAG_LOCAL || comp == NULL || !skiff_rc_tx_is_open(conn) ||
                     skiff_rc_tx_ends_unsignalled(conn) || tx->order.flush_reads ||
                     tx->sq.posted > tx->order.arrived || conn->iface->tx.free_ops == NULL)) {
        return flush_general(ep, flags, comp);
    }
    if (!skiff_rc_tx_expects_cqe(conn)) {
        end_batch(&tx->order);
        return UCS_OK;
    }
    flush_wait_for(skiff_rc_op_take(conn->iface, ep, comp), tx->sq.signalled, tx->held.ops.prev);
    end_batch(&tx->order);
    return UCS_INPROGRESS;
}

static ucs_status_t check_start(skiff_rc_ep_t *ep, uct_completion_t *comp)
{
    ucs_status_t status = skiff_rc_ep_begin(ep);
    skiff_rc_conn_t *conn = ep->conn;

    if (conn != NULL && !ep->cancelled) {
        conn->checked = true;
    }

    /* Keepalives go one at a time: on Soft-RoCE each new request puts the time-out off. */
    if (status != UCS_OK || (comp == NULL && skiff_rc_tx_expects_cqe(conn))) {
        return status;
    }
    status = skiff_rc_tx_probe(conn);
    if (status != UCS_OK || comp == NULL) {
        return status;
    }
    return flush_enqueue_last(ep, comp);
}

static ucs_status_t check_step(skiff_deferred_t *check)
{
    return skiff_deferred_started(check, check_start(skiff_rc_ep(check->ep), check->comp));
}

ucs_status_t skiff_rc_ep_check(uct_ep_h uct_ep, unsigned flags, uct_completion_t *comp)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    ucs_status_t status = check_start(ep, comp);

    (void)flags;
    if (status != UCS_ERR_NO_RESOURCE) {
        return status;
    }
    if (comp == NULL) { /* UCP's keepalive. Whatever holds the connection up tests it as well. */
        return UCS_OK;
    }
    skiff_rc_conn_schedule(ep->conn);
    return skiff_pending_defer_check(&ep->conn->tx.pending, uct_ep, comp, check_step);
}

/* Failures are not the interface's: they go to the endpoints' error handlers. */
static bool conn_is_flushed(skiff_rc_conn_t *conn, bool anew)
{
    conn->flush.wanted |= anew;
    if (conn->flush.wanted &&
        (conn->state == SKIFF_RC_CONN_FAILED || skiff_pending_is_empty(&conn->tx.pending)) &&
        conn_flush(conn) != UCS_ERR_NO_RESOURCE) {
        conn->flush.wanted = false;
        conn->flush.target = conn->tx.sq.signalled;
    }
    return !conn->flush.wanted && !skiff_rc_tx_awaits(conn, conn->flush.target);
}

/* Of what was posted when it was last asked anew, or by the time no request was pending. */
static bool iface_is_flushed(skiff_rc_iface_t *iface, bool anew)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;
    bool flushed = true;

    ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
        flushed &= conn_is_flushed(conn, anew);
    }
    ucs_list_for_each (conn, &iface->failed, iface_link) {
        flushed &= conn_is_flushed(conn, anew);
    }
    return flushed;
}

ucs_status_t skiff_rc_iface_flush(uct_iface_h uct_iface, unsigned flags, uct_completion_t *comp)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);
    skiff_rc_conn_t *conn;

    if (flags != UCT_FLUSH_FLAG_LOCAL) {
        ucs_list_for_each (conn, &iface->conns, iface_link) {
            take_flags(&conn->tx.order, flags);
        }
    }
    return iface_is_flushed(iface, true) ? UCS_OK : skiff_flushes_add(&iface->flushes, comp, 0);
}

static ucs_status_t iface_flush_status(void *iface, uint64_t mark)
{
    (void)mark; /* each connection keeps its own */
    return iface_is_flushed(iface, false) ? UCS_OK : UCS_INPROGRESS;
}

void skiff_rc_iface_progress_flushes(skiff_rc_iface_t *iface)
{
    skiff_flushes_progress(&iface->flushes, iface_flush_status, iface);
}

/*
 * An active message needs no fence against puts, since the first one behind a put goes by send.
 * Nor does one on the fast path need a fence against reads: none is outstanding then. An atomic
 * needs none against puts either, since its region is never relaxed-ordered.
 */
void skiff_rc_conn_fence(skiff_rc_conn_t *conn)
{
    skiff_rc_order_t *order = &conn->tx.order;

    order->fence_epoch = conn->iface->tx.fence_epoch;
    order->fence_puts |= order->put_before_read;
    if ((conn->tx.conditions & SKIFF_RC_READING) != 0) {
        conn->iface->fabric->fence_reads(conn);
    }
}

ucs_status_t skiff_rc_ep_fence(uct_ep_h ep, unsigned flags)
{
    (void)flags;
    if (skiff_rc_ep(ep)->conn != NULL) {
        skiff_rc_conn_fence(skiff_rc_ep(ep)->conn);
    }
    return UCS_OK;
}

/* Each connection catches up at its next operation. */
ucs_status_t skiff_rc_iface_fence(uct_iface_h iface, unsigned flags)
{
    (void)flags;
    skiff_rc_iface(iface)->tx.fence_epoch++;
    return UCS_OK;
}
