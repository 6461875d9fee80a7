/*
 * iWARP. A send or a write is complete once it has left, and only a read shows that it has arrived.
 *
 * Linux's software iWARP also completes them ahead of an earlier read, and answers none of the
 * peer's reads while a request waits for one of its own. So this file counts the reads, holds back
 * completions that may be early, and never lets a request be posted that would have to wait.
 */
#include "qp.h"
#include "tx.h"

#include <errno.h>
#include <stdlib.h>

/* Only a completion shows that the link is alive, so no request may take long. */
#define SKIFF_RC_IWARP_MAX_RMA (1UL << 20)

/*
 * Software iWARP answers a shorter read from the wrong address space if its target is interrupted
 * in a post, and then ends the connection.
 */
#define SKIFF_RC_IWARP_MIN_READ 33

/*
 * Software iWARP lends the pages of an unsignalled request of this size to TCP, which may still be
 * reading them when a later request has completed. It copies those of a signalled one.
 */
#define SKIFF_RC_IWARP_LENT_SIZE 4096

_Static_assert(SKIFF_RC_PROBE_SIZE >= SKIFF_RC_IWARP_MIN_READ, "a probe is too short");
_Static_assert(SKIFF_IWARP_READ_BLOCK >= SKIFF_RC_IWARP_MIN_READ, "a widened get is too short");

static void iwarp_start(skiff_rc_conn_t *conn)
{
    conn->tx.order.read_limit = skiff_rc_qp_depth(conn->iface, conn->hello.reads);
}

static void iwarp_fence_reads(skiff_rc_conn_t *conn)
{
    if (conn->tx.order.reads != 0) {
        conn->tx.order.read_limit = 1;
    }
}

static uint64_t iwarp_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc, uint64_t number)
{
    skiff_rc_order_t *order = &conn->tx.order;
    const skiff_rc_sq_t *sq = &conn->tx.sq;

    if (wc->status !=
        IBV_WC_SUCCESS) { /* software iWARP reports a TCP reset as an operation error */
        skiff_rc_tx_fail(conn, wc->status,
                         wc->status == IBV_WC_LOC_QP_OP_ERR ? IBV_WC_WR_FLUSH_ERR : wc->status);
    }
    if (conn->state == SKIFF_RC_CONN_FAILED) { /* skiff_rc_tx_abandon() works out what was lost */
        order->reads = 0;
        return sq->completed;
    }

    conn->silent_timeouts = 0;
    if (wc->opcode != IBV_WC_RDMA_READ) {
        return order->reads != 0 ? sq->completed : number;
    }
    order->arrived = number;
    if (--order->reads != 0) {
        return number;
    }
    iwarp_start(conn); /* lifts a fence */
    return sq->reported;
}

/*
 * Software iWARP fails a post with its socket's error, or with -1, before the QP's state shows that
 * the connection has been reset.
 */
static bool iwarp_is_reset(int error)
{
    return abs(error) != EINVAL && abs(error) != ENOMEM;
}

static bool awaits_answer(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_is_unconfirmed(conn) || skiff_rc_tx_expects_cqe(conn);
}

static void watch_silence(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;

    if (!awaits_answer(conn)) {
        conn->silent_timeouts = 0;
    } else if (!skiff_rc_tx_expects_cqe(conn)) {
        skiff_rc_tx_try_probe(conn);
        conn->silent_timeouts = 1;
    } else if (conn->silent_timeouts <= iface->config.retry_count) {
        /* Software iWARP overlooks what arrives while it accepts, until more follows. */
        skiff_rc_tx_try_probe(conn);
        conn->silent_timeouts++;
    } else if (!skiff_cq_holds(&iface->cq, conn->qp)) {
        skiff_rc_conn_fail(conn, UCS_ERR_ENDPOINT_TIMEOUT,
                           "no answer within UCX_SKIFF_RC_TIMEOUT and UCX_SKIFF_RC_RETRY_COUNT: "
                           "the peer has ended, or the link to it is down");
    }
}

/* TCP retransmits for a quarter of an hour, so the retry count is kept here. */
static void iwarp_watch(skiff_rc_iface_t *iface, uint64_t now)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    if (now >= iface->timers.next_timeout) {
        iface->timers.next_timeout = now + skiff_nanoseconds(iface->config.timeout);
        ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
            watch_silence(conn);
        }
    }
}

static bool iwarp_needs_watch(const skiff_rc_iface_t *iface)
{
    const skiff_rc_conn_t *conn;

    ucs_list_for_each (conn, &iface->conns, iface_link) {
        if (awaits_answer(conn)) {
            return true;
        }
    }
    return false;
}

const skiff_rc_fabric_t skiff_rc_iwarp = {.max_rma = SKIFF_RC_IWARP_MAX_RMA,
                                          .min_read = SKIFF_RC_IWARP_MIN_READ,
                                          .probe_size = SKIFF_RC_PROBE_SIZE,
                                          .signal_size = SKIFF_RC_IWARP_LENT_SIZE,
                                          .reports_losses = false,
                                          .counts_reads = true,
                                          .start = iwarp_start,
                                          .fence_reads = iwarp_fence_reads,
                                          .complete = iwarp_complete,
                                          .is_reset = iwarp_is_reset,
                                          .watch = iwarp_watch,
                                          .needs_watch = iwarp_needs_watch};
