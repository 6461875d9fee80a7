/*
 * InfiniBand and RoCE. The peer's device acknowledges each request before it completes, requests
 * complete in order, and the device keeps fences, the limit on reads and the time-out by itself.
 */
#include "tx.h"

static void ib_start(skiff_rc_conn_t *conn)
{
    conn->tx.order.arrived = UINT64_MAX;
    conn->tx.order.read_limit = UINT_MAX;
}

static void ib_fence_reads(skiff_rc_conn_t *conn)
{
    conn->tx.order.fence_next = true;
}

/* All requests behind one that fails are flushed, so that one shows what is lost. */
static UCS_F_NOINLINE void ib_fail(skiff_rc_conn_t *conn, const struct ibv_wc *wc, uint64_t number)
{
    const skiff_rc_order_t *order = &conn->tx.order;

    /* bnxt_re and irdma also flush unsignalled requests that have arrived. */
    bool has_arrived = conn->peer_closed && !conn->ops_fail &&
                       order->last_send >= order->last_rma && order->last_read < number;
    bool loses_rma = number != 0 && order->last_rma >= number && !has_arrived;
    bool loses_user = skiff_rc_tx_last_user(conn) >= ucs_max(number, 1);

    skiff_rc_tx_fail(conn, wc->status, wc->status);

    /* A close message has said which active messages were lost, and any other has arrived. */
    if (loses_rma || (loses_user && !conn->peer_closed)) {
        conn->ops_fail = true;
        skiff_rc_conn_lose(conn);
    }
}

static uint64_t ib_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc, uint64_t number)
{
    if (ucs_unlikely(wc->status != IBV_WC_SUCCESS)) {
        ib_fail(conn, wc, number);
    }
    return number;
}

static bool ib_is_reset(int error)
{
    (void)error;
    return false;
}

static void ib_watch(skiff_rc_iface_t *iface, uint64_t now)
{
    (void)iface;
    (void)now;
}

static bool ib_needs_watch(const skiff_rc_iface_t *iface)
{
    (void)iface;
    return false;
}

const skiff_rc_fabric_t skiff_rc_infiniband = {.max_rma = 1UL << 30,
                                               .min_read = 0,
                                               .probe_size = sizeof(uint64_t),
                                               .signal_size = SIZE_MAX,
                                               .reports_losses = true,
                                               .counts_reads = false,
                                               .start = ib_start,
                                               .fence_reads = ib_fence_reads,
                                               .complete = ib_complete,
                                               .is_reset = ib_is_reset,
                                               .watch = ib_watch,
                                               .needs_watch = ib_needs_watch};
