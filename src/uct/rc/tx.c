#include "tx.h"

#include "post.h"
#include "uct/verbs/error.h"

#include <stdlib.h>

static const ucs_mpool_ops_t op_pool_ops = {.chunk_alloc = ucs_mpool_chunk_malloc,
                                            .chunk_release = ucs_mpool_chunk_free};

ucs_status_t skiff_rc_tx_init(skiff_rc_iface_t *iface)
{
    skiff_md_t *md = iface->super.port.md;
    ucs_mpool_params_t params;
    ucs_status_t status;

    iface->tx.room = iface->config.budget;
    iface->tx.scarce_room = iface->config.budget / 2;
    iface->tx.signal_interval = ucs_min(iface->config.tx_queue_len, iface->config.budget) / 4;

    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(skiff_rc_op_t);
    params.alignment = sizeof(void *);
    params.ops = &op_pool_ops;
    params.name = "skiff_rc operations";
    status = ucs_mpool_init(&params, &iface->tx.ops);
    if (status != UCS_OK) {
        iface->tx.ops.data = NULL;
        return status;
    }

    status = skiff_region_create(md, SKIFF_RC_PROBE_SIZE,
                                 IBV_ACCESS_REMOTE_READ | skiff_md_sink_access(md),
                                 UCS_LOG_LEVEL_ERROR, "flushes", &iface->tx.probe);
    if (status != UCS_OK) {
        return status;
    }
    status = skiff_send_pool_init(&iface->tx.buffers, md, iface->config.tx_buffers,
                                  sizeof(skiff_rc_buffer_t) + iface->config.segment_size +
                                      SKIFF_RC_TAILROOM,
                                  skiff_md_sink_access(md));
    if (status == UCS_OK) {
        iface->tx.sge.lkey = iface->tx.buffers.mr->lkey;
    }
    return status;
}

void skiff_rc_tx_cleanup(skiff_rc_iface_t *iface)
{
    skiff_region_destroy(iface->tx.buffers.mr);
    skiff_region_destroy(iface->tx.probe);
    if (iface->tx.ops.data != NULL) {
        ucs_mpool_cleanup(&iface->tx.ops, 1);
    }
}

static void quicken_ring(skiff_rc_conn_t *conn, unsigned count)
{
    skiff_rc_tx_t *tx = &conn->tx;
    size_t inline_room = (size_t)conn->iface->tx.max_inline / 8 * 8;
    size_t longest = ucs_min((size_t)tx->ring.max_length, conn->iface->config.segment_size);

    if (inline_room < SKIFF_RING_UNIT || longest < SKIFF_RING_ONE_UNIT) {
        return;
    }
    tx->quick = count;
    tx->quick_max = ucs_min(inline_room - SKIFF_RING_FRAMING, longest) - sizeof(uint64_t);
    tx->quick_wr.opcode = IBV_WR_RDMA_WRITE;
    tx->quick_end = tx->ring_position + skiff_ring_straight(&tx->ring, tx->ring_position,
                                                            conn->rx.last.ring_ack, tx->ring.mask);
    tx->quick_origin =
        tx->ring_address - (uint64_t)(tx->ring_position & ~tx->ring.mask) * SKIFF_RING_UNIT;
    tx->posted += count;
    conn->iface->tx.room -= count;
    conn->iface->counters.ring_sent += count;
}

/* Nothing is counted in advance: there may be thousands of these connections, most of them idle. */
static void quicken_sends(skiff_rc_conn_t *conn, unsigned count)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    bool off = skiff_rc_tx_shuns_rings(conn);
    size_t longest = ucs_min((size_t)iface->tx.max_inline,
                             sizeof(skiff_rc_header_t) + iface->config.segment_size);

    if (!off) { /* a longer one has another reason */
        longest = ucs_min(longest, sizeof(skiff_rc_header_t) + skiff_rc_iface_ring_max(iface));
    }
    if (longest < sizeof(skiff_rc_header_t) + SKIFF_RING_ONE_UNIT ||
        !skiff_rc_tx_has_credit(conn)) {
        return;
    }
    tx->quick_sends = ucs_min(count, conn->hello.window - skiff_rc_tx_unread(conn));
    tx->quick_max = longest - sizeof(skiff_rc_header_t) - sizeof(uint64_t);
    tx->quick_reason = off ? &iface->counters.ring_off : &iface->counters.ring_absent;
    tx->quick_wr.opcode = IBV_WR_SEND;
}

void skiff_rc_tx_quicken(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    unsigned count;

    if (tx->put_before_send || skiff_rc_tx_awaits(conn, tx->last_read) ||
        !skiff_pending_is_empty(&tx->pending) || conn->state != SKIFF_RC_CONN_READY ||
        skiff_rc_tx_room_is_scarce(iface)) {
        return;
    }

    /* Up to the request that must be signalled, which takes the general path. */
    count = ucs_min(iface->tx.signal_interval - 1 - (tx->posted - tx->signalled),
                    iface->config.tx_queue_len - (tx->posted - tx->completed));
    if (tx->ring_address != 0) {
        quicken_ring(conn, count);
    } else {
        quicken_sends(conn, count);
    }
}

skiff_rc_op_t *skiff_rc_op_create(skiff_rc_iface_t *iface, uct_ep_h ep, uct_completion_t *comp)
{
    skiff_rc_op_t *op = ucs_mpool_get(&iface->tx.ops);

    if (op != NULL) {
        *op = (skiff_rc_op_t){.ep = ep, .comp = comp};
    }
    return op;
}

void skiff_rc_op_free(skiff_rc_conn_t *conn, skiff_rc_op_t *op)
{
    if (op->buffer != NULL) {
        conn->tx.buffers--;
        skiff_send_pool_put(&conn->iface->tx.buffers, op->buffer);
    }
    ucs_mpool_put(op);
}

ucs_status_t skiff_rc_tx_refused(skiff_rc_conn_t *conn, enum skiff_rc_kind kind, int error)
{
    /*
     * Some devices take no request once the peer has hung up. Software iWARP fails a post with
     * its socket's error, or with -1, before the queue pair's state shows that.
     */
    if (skiff_qp_has_failed(conn->qp) ||
        (conn->iface->iwarp && abs(error) != EINVAL && abs(error) != ENOMEM)) {
        skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET, "%s",
                           skiff_wc_advice(IBV_WC_WR_FLUSH_ERR));
        return kind == SKIFF_RC_KIND_CONTROL && conn->iface->iwarp ? conn->status
                                                                   : skiff_rc_conn_lose(conn);
    }
    skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "the device refused a request: %s",
                       strerror(abs(error)));
    return skiff_rc_conn_lose(conn);
}

void skiff_rc_tx_count_on_iwarp(skiff_rc_tx_t *tx, enum ibv_wr_opcode opcode,
                                enum skiff_rc_kind kind)
{
    tx->reads += opcode == IBV_WR_RDMA_READ;
    if (kind == SKIFF_RC_KIND_RMA) {
        tx->last_rma = tx->posted;
        tx->rma_unconfirmed = tx->rma_before_am = true;
    } else if (kind == SKIFF_RC_KIND_AM && opcode == IBV_WR_SEND) {
        tx->rma_before_am = false;
    }
}

ucs_status_t skiff_rc_tx_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                              enum skiff_rc_kind kind, skiff_rc_op_t *op)
{
    bool read = wr->opcode == IBV_WR_RDMA_READ;
    ucs_status_t status = skiff_rc_post(conn, wr, kind, true);

    if (status == UCS_OK && read) {
        conn->tx.last_read = conn->tx.posted;
        conn->tx.put_before_read = false;
    } else if (status == UCS_OK && wr->opcode == IBV_WR_SEND) {
        conn->tx.put_before_send = false;
    }
    if (op != NULL) {
        conn->tx.buffers += op->buffer != NULL;
        op->number = conn->tx.posted;
        if (status == UCS_OK) {
            ucs_list_add_tail(&conn->tx.ops, &op->link);
        } else {
            skiff_rc_op_free(conn, op);
        }
    }
    return status;
}

_Static_assert(SKIFF_RC_PROBE_SIZE >= SKIFF_RC_MIN_IWARP_READ, "a probe is too short for iWARP");

ucs_status_t skiff_rc_tx_probe(skiff_rc_conn_t *conn)
{
    const struct ibv_mr *probe = conn->iface->tx.probe;
    uint32_t length = conn->iface->iwarp ? SKIFF_RC_PROBE_SIZE : sizeof(uint64_t);
    struct ibv_sge sge = {(uintptr_t)probe->addr, length, probe->lkey};
    struct ibv_send_wr wr = {.sg_list = &sge,
                             .num_sge = 1,
                             .opcode = IBV_WR_RDMA_READ,
                             .wr.rdma = {conn->hello.probe_address, conn->hello.probe_rkey}};

    /* Behind a put it speaks for the user: if it fails, that put may never have become visible. */
    bool for_user =
        conn->tx.put_before_read && conn->state == SKIFF_RC_CONN_READY && !conn->iface->iwarp;

    return skiff_rc_tx_post(conn, &wr, for_user ? SKIFF_RC_KIND_AM : SKIFF_RC_KIND_CONTROL, NULL);
}

void skiff_rc_tx_try_probe(skiff_rc_conn_t *conn)
{
    skiff_rc_tx_settle(conn);
    if (conn->state == SKIFF_RC_CONN_READY && skiff_rc_tx_has_slots(conn)) {
        skiff_rc_tx_probe(conn);
    }
}

static size_t pack_grant(const skiff_rc_conn_t *conn, void *payload)
{
    *(skiff_rc_grant_t *)payload =
        (skiff_rc_grant_t){.address = (uintptr_t)conn->rx.ring_base,
                           .rkey = conn->rx.ring_mr->rkey,
                           .size = conn->iface->config.ring_size,
                           .max_length = conn->rx.ring.max_length,
                           .ordered = skiff_ring_is_ordered(&conn->rx.ring)};
    return sizeof(skiff_rc_grant_t);
}

static size_t pack_control(const skiff_rc_conn_t *conn, unsigned type, void *payload)
{
    switch (type) {
    case SKIFF_RC_GRANT:
        return pack_grant(conn, payload);
    case SKIFF_RC_CLOSE:
        ((skiff_rc_goodbye_t *)payload)->arrived = conn->rx.expected.seq - conn->rx.controls;
        return sizeof(skiff_rc_goodbye_t);
    default:
        return 0;
    }
}

/* They need no credit: the protocol itself bounds how many can be unread. */
void skiff_rc_tx_send_owed(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;

    while (conn->tx.owed != 0 && skiff_rc_tx_has_room(conn)) {
        unsigned type = __builtin_ctz(conn->tx.owed);
        skiff_rc_buffer_t *buffer = skiff_send_pool_get(&iface->tx.buffers);

        skiff_rc_post_send(conn, SKIFF_RC_KIND_CONTROL, type, buffer,
                           pack_control(conn, type, buffer->payload));
        conn->tx.controls++;
        conn->tx.owed &= ~(UCS_BIT(type) | UCS_BIT(SKIFF_RC_CREDIT));
        iface->counters.control_sent++;
        if (type == SKIFF_RC_CLOSE) {
            conn->tx.closed = true;
            conn->tx.owed = 0;
        }
    }
}

void skiff_rc_tx_owe(skiff_rc_conn_t *conn, enum skiff_rc_type type)
{
    if (conn->state == SKIFF_RC_CONN_FAILED || conn->tx.closed) {
        return;
    }
    conn->tx.owed |= UCS_BIT(type);
    skiff_rc_tx_settle(conn);
    skiff_rc_tx_send_owed(conn);
    if (conn->tx.owed != 0) {
        skiff_rc_conn_schedule(conn);
    }
}
