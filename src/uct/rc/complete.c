/* The end of a request: its completion, or the loss of its connection or endpoint. */
#include "tx.h"
#include "uct/verbs/error.h"

#include <sched.h>

/* The held buffers and the pool's free ones are linked alike, so they move as one run. */
static UCS_F_ALWAYS_INLINE void retire_buffers(skiff_rc_conn_t *conn, uint64_t number)
{
    skiff_rc_held_t *held = &conn->tx.held;
    skiff_rc_buffer_t *first = STAILQ_FIRST(&held->buffers);
    skiff_rc_buffer_t *last = NULL;
    skiff_rc_buffer_t *rest = first;
    unsigned count = 0;

    _Static_assert(offsetof(skiff_rc_buffer_t, link) == 0, "the pool's link is the first word");
    for (; rest != NULL && rest->number <= number; rest = STAILQ_NEXT(rest, link)) {
        last = rest;
        count++;
    }
    if (last == NULL) {
        return;
    }
    STAILQ_FIRST(&held->buffers) = rest;
    if (rest == NULL) {
        STAILQ_INIT(&held->buffers);
    }
    held->buffer_count -= count;
    skiff_send_pool_put_run(&conn->iface->tx.buffers, first, last, count);
}

static UCS_F_NOINLINE void retire_ops(skiff_rc_conn_t *conn)
{
    ucs_list_link_t *ops = &conn->tx.held.ops;

    while (!ucs_list_is_empty(ops)) {
        skiff_rc_op_t *op = ucs_list_head(ops, skiff_rc_op_t, link);
        uct_completion_t *comp = op->comp;
        ucs_status_t status;

        /* A loop that goes on stays at the head, and so holds back the flushes behind it. */
        if (skiff_rc_tx_awaits(conn, op->number) ||
            (ucs_unlikely(op == conn->tx.loop.op) && skiff_rc_loop_repeat(conn))) {
            break;
        }
        status = conn->ops_fail ? conn->status : UCS_OK;
        ucs_list_del(&op->link);
        if (op->unpack != NULL && status == UCS_OK) {
            op->unpack(op->unpack_arg, (char *)op->buffer + op->skip, op->length);
        }
        skiff_rc_op_free(conn, op);
        if (comp != NULL) {
            skiff_complete(comp, status);
        }
    }
}

/* Ends the requests up to this one. One that is not signalled ends with the next that is. */
static UCS_F_ALWAYS_INLINE void retire(skiff_rc_conn_t *conn, uint64_t number)
{
    skiff_rc_iface_tx_t *shared = &conn->iface->tx;
    skiff_rc_tx_t *tx = &conn->tx;

    shared->spare_slots += (int)(number - tx->sq.completed);
    tx->sq.completed = number;
    if (number >= tx->order.last_read) {
        tx->conditions &= ~SKIFF_RC_READING;
    }
    retire_buffers(conn, number);
    skiff_rc_tx_check(conn);
    if (!ucs_list_is_empty(&tx->held.ops)) {
        retire_ops(conn);
    }
}

void skiff_rc_tx_fail(skiff_rc_conn_t *conn, enum ibv_wc_status status, enum ibv_wc_status cause)
{
    skiff_rc_conn_fail(conn, skiff_wc_status(cause), "%s: %s", ibv_wc_status_str(status),
                       skiff_wc_advice(cause));
}

static UCS_F_ALWAYS_INLINE uint64_t request_number(const skiff_rc_conn_t *conn,
                                                   const struct ibv_wc *wc)
{
    const skiff_rc_tx_t *tx = &conn->tx;

    return conn->iface->direct
               ? skiff_mlx5_sq_completed(&tx->poster.mlx5, tx->sq.completed, wc->wr_id)
               : wc->wr_id / 2;
}

/* The completion is copied first: whatever is called may fetch from the queue, and so move it. */
static UCS_F_NOINLINE void complete_by_fabric(skiff_rc_conn_t *conn, const struct ibv_wc *place,
                                              uint64_t number)
{
    const struct ibv_wc wc = *place;
    skiff_rc_sq_t *sq = &conn->tx.sq;

    /* A provider may flush a request although it has refused it. */
    if (ucs_unlikely(number > sq->posted)) {
        skiff_rc_tx_fail(conn, wc.status, wc.status);
        return;
    }
    sq->reported = ucs_max(sq->reported, number);
    number = conn->iface->fabric->complete(conn, &wc, number);
    if (skiff_rc_tx_awaits(conn, number)) {
        retire(conn, number);
    }
}

/* Where the device reports losses, its successful completions come in order and need no judging. */
void skiff_rc_tx_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc)
{
    uint64_t number = request_number(conn, wc);

    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS || conn->state != SKIFF_RC_CONN_READY ||
                     !conn->iface->fabric->reports_losses)) {
        complete_by_fabric(conn, wc, number);
        return;
    }
    conn->tx.sq.reported = number;
    retire(conn, number);
}

/* Decides whether what the device has said nothing of is lost, and whether anyone is to be told. */
static void judge_unreported(skiff_rc_conn_t *conn)
{
    const skiff_rc_tx_t *tx = &conn->tx;
    const skiff_rc_op_t *op;

    /* A close message has accounted for the active messages. */
    bool lost = skiff_rc_tx_is_unconfirmed(conn) && !conn->peer_closed;

    /* On iWARP the window is fixed, so credits show what the peer has consumed. */
    bool all_consumed =
        (uint8_t)(conn->rx.last.credits - tx->flow.credits_needed) == conn->hello.window - 1;

    /* A put has also arrived if the peer has consumed a send behind it. */
    conn->ops_fail |= tx->order.last_rma > tx->order.arrived &&
                      (tx->order.last_rma > tx->order.last_send || !all_consumed);
    ucs_list_for_each (op, &tx->held.ops, link) {
        lost |= op->ep != NULL && (op->zero_copy || op->buffer != NULL || conn->ops_fail);
    }
    if (lost) {
        conn->ops_fail = true;
        skiff_rc_conn_lose(conn);
    }
}

void skiff_rc_tx_abandon(skiff_rc_conn_t *conn)
{
    skiff_rc_sq_t *sq = &conn->tx.sq;

    judge_unreported(conn);
    conn->iface->retry_due = true; /* others may be waiting for its buffers */
    sq->signalled = sq->reported = sq->posted;
    retire(conn, sq->posted);
}

/* Waits until the device has finished a request, and leaves the completion for progress. */
static bool wait_for_device(skiff_rc_conn_t *conn, uint64_t number)
{
    skiff_cq_t *cq = &conn->iface->cq;
    skiff_deadline_t deadline =
        skiff_deadline(skiff_now(), skiff_nanoseconds(conn->iface->config.linger));
    unsigned seen = 0;

    do {
        skiff_cq_fetch(cq);
        for (; cq->first + seen < cq->last; seen++) {
            const struct ibv_wc *wc = &cq->backlog[cq->first + seen];

            if (wc->qp_num == conn->qp->qp_num && !skiff_rc_is_receive(wc->wr_id) &&
                request_number(conn, wc) == number) {
                return true;
            }
        }
        sched_yield();
    } while (!skiff_deadline_has_passed(&deadline, skiff_now()));
    return false;
}

/* The same for all requests up to it. Reads are counted where later requests can pass them. */
static bool wait_for_all(skiff_rc_conn_t *conn, uint64_t number)
{
    const skiff_rc_tx_t *tx = &conn->tx;

    return (tx->order.reads == 0 || wait_for_device(conn, tx->order.last_read)) &&
           (tx->sq.reported >= number || wait_for_device(conn, number));
}

static skiff_rc_op_t *last_op(skiff_rc_conn_t *conn, uct_ep_h ep, bool zero_copy)
{
    skiff_rc_op_t *last = NULL;
    skiff_rc_op_t *op;

    ucs_list_for_each (op, &conn->tx.held.ops, link) {
        last = op->ep == ep && (op->zero_copy || !zero_copy) ? op : last;
    }
    return last;
}

skiff_rc_op_t *skiff_rc_tx_last_op(skiff_rc_conn_t *conn, uct_ep_h ep)
{
    return last_op(conn, ep, false);
}

void skiff_rc_tx_disown(skiff_rc_conn_t *conn, uct_ep_h ep)
{
    const skiff_rc_op_t *last = last_op(conn, ep, true);
    skiff_rc_op_t *op;

    /* Other endpoints share the queue pair, so stopping it is the last resort. */
    if (last != NULL && skiff_rc_tx_awaits(conn, last->number) &&
        !wait_for_all(conn, last->number)) {
        skiff_rc_conn_fail(conn, UCS_ERR_ENDPOINT_TIMEOUT,
                           "an endpoint was destroyed while its zero-copy operations were stalled; "
                           "flush it first");
    }

    ucs_list_for_each (op, &conn->tx.held.ops, link) {
        uct_completion_t *comp = op->comp;

        if (op->ep == ep) {
            op->ep = NULL;
            op->comp = NULL;
            op->unpack = NULL;
            if (comp != NULL) {
                skiff_complete(comp, UCS_ERR_CANCELED);
            }
        }
    }
}
