/* The end of a request: its completion, or the loss of its connection or endpoint. */
#include "qp.h"
#include "tx.h"
#include "uct/verbs/error.h"

#include <sched.h>

/* Ends the operations up to a request. One that is not signalled ends with the next that is. */
static void retire(skiff_rc_conn_t *conn, uint32_t number)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    skiff_rc_buffer_t *buffer;

    iface->tx.room += number - tx->completed;
    tx->completed = number;
    while ((buffer = STAILQ_FIRST(&tx->held)) != NULL &&
           !skiff_rc_tx_awaits(conn, buffer->number)) {
        STAILQ_REMOVE_HEAD(&tx->held, link);
        tx->buffers--;
        skiff_send_pool_put(&iface->tx.buffers, buffer);
    }
    while (!ucs_list_is_empty(&tx->ops)) {
        skiff_rc_op_t *op = ucs_list_head(&tx->ops, skiff_rc_op_t, link);
        ucs_status_t status = tx->broken ? conn->status : UCS_OK;
        uct_completion_t *comp = op->comp;

        if (skiff_rc_tx_awaits(conn, op->number)) {
            break;
        }
        ucs_list_del(&op->link);
        if (op->unpack != NULL && status == UCS_OK) {
            op->unpack(op->unpack_arg, op->buffer, op->length);
        }
        skiff_rc_op_free(conn, op);
        if (comp != NULL) {
            skiff_complete(comp, status);
        }
    }
}

static UCS_F_NOINLINE void complete_with_error(skiff_rc_conn_t *conn, const struct ibv_wc *wc)
{
    enum skiff_rc_kind kind = wc->wr_id % SKIFF_RC_KINDS;

    /* That is how software iWARP says that TCP was reset. */
    enum ibv_wc_status cause =
        conn->iface->iwarp && wc->status == IBV_WC_LOC_QP_OP_ERR ? IBV_WC_WR_FLUSH_ERR : wc->status;

    skiff_rc_conn_fail(conn, skiff_wc_status(cause), "%s: %s", ibv_wc_status_str(wc->status),
                       skiff_wc_advice(cause));

    /* A goodbye has settled which messages were lost, and the flush of any other is no loss. */
    if (!conn->iface->iwarp &&
        (kind == SKIFF_RC_KIND_RMA || (kind != SKIFF_RC_KIND_CONTROL && !conn->peer_closed))) {
        conn->tx.broken = true;
        skiff_rc_conn_lose(conn);
    }
}

/* Returns the number up to which all requests are now known to be over. */
static UCS_F_NOINLINE uint32_t complete_on_iwarp(skiff_rc_conn_t *conn, const struct ibv_wc *wc,
                                                 uint32_t number)
{
    skiff_rc_tx_t *tx = &conn->tx;

    if (conn->state == SKIFF_RC_CONN_FAILED) { /* the device has let go, and the rest must wait */
        if (skiff_rc_tx_awaits(conn, number) &&
            (!tx->overtaken || (int32_t)(number - tx->overtaker) > 0)) {
            tx->overtaker = number;
            tx->overtaken = true;
        }
        tx->reads = 0;
        return tx->completed;
    }
    tx->silence = 0;
    if (wc->opcode != IBV_WC_RDMA_READ) {
        tx->overtaker = number;
        tx->overtaken = tx->reads != 0;
        return tx->overtaken ? tx->completed : number;
    }
    tx->confirmed = number;
    tx->rma_unconfirmed &= (int32_t)(tx->last_rma - number) > 0;
    tx->overtaken &= (int32_t)(tx->overtaker - number) > 0;
    if (--tx->reads != 0) {
        return number;
    }
    tx->read_limit = skiff_rc_qp_depth(conn->iface, conn->hello.reads);
    number = tx->overtaken ? tx->overtaker : number;
    tx->overtaken = false;
    return number;
}

void skiff_rc_tx_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc)
{
    uint32_t number = (uint32_t)(wc->wr_id / SKIFF_RC_KINDS);

    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS)) {
        complete_with_error(conn, wc);
    }
    if (conn->iface->iwarp) {
        number = complete_on_iwarp(conn, wc, number);
    }
    if (wc->wr_id != SKIFF_RC_KIND_QUICK && skiff_rc_tx_awaits(conn, number)) {
        retire(conn, number);
    }
}

/* Decides whether what the device has said nothing of is lost, and whether anyone is to be told. */
static void judge_the_rest(skiff_rc_conn_t *conn)
{
    skiff_rc_tx_t *tx = &conn->tx;
    bool lost = skiff_rc_tx_is_unconfirmed(conn) && !conn->peer_closed;
    const skiff_rc_op_t *op;

    /* A goodbye has accounted for the messages. A put has arrived if a send behind it has been
     * read. */
    tx->broken |= tx->rma_unconfirmed && (tx->rma_before_am || tx->sends != conn->rx.last.send_ack);
    ucs_list_for_each (op, &tx->ops, link) {
        lost |= op->ep != NULL && (op->zero_copy || op->unpack != NULL || tx->broken);
    }
    if (lost) {
        tx->broken = true;
        skiff_rc_conn_lose(conn);
    }
}

void skiff_rc_tx_abandon(skiff_rc_conn_t *conn)
{
    skiff_rc_tx_settle(conn);
    judge_the_rest(conn);
    conn->iface->kicked = true; /* others may be waiting for its buffers */
    conn->tx.signalled = conn->tx.posted;
    retire(conn, conn->tx.posted);
}

/* Waits until the device has finished a request, and leaves the completion for progress. */
static bool wait_for_device(skiff_rc_conn_t *conn, uint32_t number)
{
    skiff_cq_t *cq = &conn->iface->cq;
    skiff_deadline_t deadline =
        skiff_deadline(skiff_now(), skiff_nanoseconds(conn->iface->config.linger));
    unsigned seen = 0;

    do {
        skiff_cq_fetch(cq);
        for (; cq->first + seen < cq->last; seen++) {
            const struct ibv_wc *wc = &cq->backlog[cq->first + seen];

            if (wc->qp_num == conn->qp->qp_num && wc->wr_id % SKIFF_RC_KINDS >= SKIFF_RC_KIND_AM &&
                wc->wr_id / SKIFF_RC_KINDS == number) {
                return true;
            }
        }
        sched_yield();
    } while (!skiff_deadline_has_passed(&deadline, skiff_now()));
    return false;
}

/* The same for all requests up to it. */
static bool wait_for_all(skiff_rc_conn_t *conn, uint32_t number)
{
    const skiff_rc_tx_t *tx = &conn->tx;

    return (tx->reads == 0 || wait_for_device(conn, tx->last_read)) &&
           ((tx->overtaken && (int32_t)(tx->overtaker - number) >= 0) ||
            wait_for_device(conn, number));
}

static skiff_rc_op_t *last_op(skiff_rc_conn_t *conn, uct_ep_h ep, bool zero_copy)
{
    skiff_rc_op_t *last = NULL;
    skiff_rc_op_t *op;

    ucs_list_for_each (op, &conn->tx.ops, link) {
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

    ucs_list_for_each (op, &conn->tx.ops, link) {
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
