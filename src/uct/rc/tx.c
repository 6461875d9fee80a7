#include "tx.h"

#include "post.h"
#include "uct/verbs/error.h"

#include <stdlib.h>

ucs_status_t skiff_rc_tx_init(skiff_rc_iface_t *iface)
{
    skiff_md_t *md = iface->super.port.md;

    iface->tx.reserve_slots = (int)iface->config.budget / 2;
    iface->tx.spare_slots = (int)iface->config.budget - iface->tx.reserve_slots;
    iface->tx.past_signal = ucs_min(iface->tx.queue_slots, iface->config.budget) / 4 - 1;
    iface->tx.past_completion = iface->tx.queue_slots - 2UL * iface->tx.request_slots + 1;
    iface->tx.scarce_buffers = iface->config.tx_buffers / 2 - 1;

    return skiff_region_create(md, SKIFF_RC_PROBE_SIZE,
                               IBV_ACCESS_REMOTE_READ | skiff_md_sink_access(md),
                               UCS_LOG_LEVEL_ERROR, "flushes", &iface->tx.probe);
}

ucs_status_t skiff_rc_tx_register(skiff_rc_iface_t *iface)
{
    skiff_md_t *md = iface->super.port.md;
    ucs_status_t status = skiff_send_pool_init(&iface->tx.buffers, md, iface->config.tx_buffers,
                                               sizeof(skiff_rc_buffer_t) +
                                                   iface->config.segment_size + SKIFF_RING_UNIT,
                                               skiff_md_sink_access(md));

    if (status == UCS_OK) {
        iface->tx.sge.lkey = iface->tx.buffers.mr->lkey;
        iface->tx.wr = (struct ibv_send_wr){.sg_list = &iface->tx.sge, .num_sge = 1};
    }
    return status;
}

void skiff_rc_tx_cleanup(skiff_rc_iface_t *iface)
{
    skiff_region_destroy(iface->tx.buffers.mr);
    skiff_region_destroy(iface->tx.probe);
    while (iface->tx.free_ops != NULL) {
        free(skiff_rc_op_take(iface, NULL, NULL));
    }
}

/* Sets the fast path up for a route that writes so many bytes beside each message. */
static void route_set(skiff_rc_conn_t *conn, enum ibv_wr_opcode opcode, size_t overhead)
{
    const skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    size_t longest = ucs_min((size_t)tx->ring.ring.max_length, iface->config.segment_size);
    size_t room = iface->tx.max_inline > overhead ? iface->tx.max_inline - overhead : 0;

    room = ucs_min(room, longest);
    tx->poster.max_inline_payload = room > sizeof(uint64_t) ? room - sizeof(uint64_t) : 0;
    tx->poster.max_ring_payload = tx->ring.first != 0 ? longest - sizeof(uint64_t) : 0;
    if (room < SKIFF_RING_ONE_UNIT) {
        skiff_rc_tx_set_condition(conn, SKIFF_RC_NO_INLINE);
    } else {
        tx->conditions &= ~SKIFF_RC_NO_INLINE;
    }
    if (iface->direct) {
        skiff_mlx5_sq_set_rkey(&tx->poster.mlx5, tx->poster.ring_rkey);
    } else {
        tx->poster.verbs.sge.addr = (uintptr_t)iface->tx.stage;
        tx->poster.verbs.wr = (struct ibv_send_wr){.wr_id = skiff_rc_wr_id(0),
                                                   .sg_list = &tx->poster.verbs.sge,
                                                   .num_sge = 1,
                                                   .opcode = opcode,
                                                   .send_flags = IBV_SEND_INLINE,
                                                   .wr.rdma.rkey = tx->poster.ring_rkey};
    }
}

void skiff_rc_tx_use_ring(skiff_rc_conn_t *conn, const skiff_rc_grant_t *grant, uint16_t position)
{
    skiff_ring_writer_start(&conn->tx.ring, grant->address, position);
    conn->tx.poster.ring_rkey = grant->rkey;
    route_set(conn, IBV_WR_RDMA_WRITE, SKIFF_RING_OVERHEAD);
}

/* Until the peer grants a ring, this end's own limit says which messages would be too long. */
void skiff_rc_tx_drop_ring(skiff_rc_conn_t *conn)
{
    skiff_counters_t *counters = &conn->iface->counters;
    bool off = !conn->iface->config.fast_path || !conn->hello.wants_rings;

    conn->tx.ring = (skiff_ring_writer_t){.ring.max_length =
                                              off ? UINT16_MAX : conn->rx.reader.ring.max_length};
    conn->tx.poster.no_ring_counter = off ? &counters->ring_off : &counters->ring_absent;
    route_set(conn, IBV_WR_SEND, sizeof(skiff_rc_header_t));
}

/*
 * Stock UCX takes a put's completion for a flush on every device. Skiff does so on a ConnectX, and
 * on a device that promises placement order. Any other has to prove the put by a read.
 */
static bool puts_need_read(const skiff_rc_conn_t *conn)
{
    return !conn->iface->fabric->reports_losses ||
           !(conn->iface->mlx5.is_device || conn->rx.reader.ring.ordered);
}

void skiff_rc_tx_start(skiff_rc_conn_t *conn)
{
    conn->tx.order.puts_need_read = puts_need_read(conn);
    conn->tx.conditions &= ~SKIFF_RC_NOT_READY;
    conn->tx.flow.credits_needed = 1 - conn->hello.window;
    skiff_rc_sq_set_unsignalled_end(&conn->tx.sq, &conn->iface->tx);
    skiff_rc_tx_drop_ring(conn);
    conn->iface->fabric->start(conn);
}

bool skiff_rc_ops_grow(skiff_rc_iface_t *iface)
{
    skiff_rc_op_t *op = malloc(sizeof(*op));

    if (op == NULL) {
        skiff_log_call(UCS_LOG_LEVEL_ERROR, ENOMEM, "allocate an operation");
        return false;
    }
    op->next_free = iface->tx.free_ops;
    iface->tx.free_ops = op;
    return true;
}

/* Some devices take no request once the peer has hung up. */
ucs_status_t skiff_rc_tx_refused(skiff_rc_conn_t *conn, enum skiff_rc_kind kind, int error)
{
    const skiff_rc_fabric_t *fabric = conn->iface->fabric;

    if (!skiff_qp_has_failed(conn->qp) && !fabric->is_reset(error)) {
        skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "the device refused a request: %s",
                           strerror(abs(error)));
        return skiff_rc_conn_lose(conn);
    }
    skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET, "%s", skiff_wc_advice(IBV_WC_WR_FLUSH_ERR));
    if (kind == SKIFF_RC_KIND_CONTROL && !fabric->reports_losses) {
        return conn->status; /* skiff_rc_tx_abandon() works out whether anything was lost */
    }
    return skiff_rc_conn_lose(conn);
}

ucs_status_t skiff_rc_post_buffer_inline(skiff_rc_conn_t *conn, skiff_rc_buffer_t *buffer,
                                         const skiff_rc_transfer_t *transfer)
{
    skiff_rc_iface_tx_t *shared = &conn->iface->tx;
    struct ibv_send_wr *wr = skiff_rc_wr_fill(&shared->wr, &shared->sge, transfer, IBV_SEND_INLINE);
    ucs_status_t status = skiff_rc_post(conn, wr, transfer->kind, transfer->signal);

    skiff_send_pool_put(&shared->buffers, buffer);
    return status;
}

ucs_status_t skiff_rc_tx_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                              enum skiff_rc_kind kind, skiff_rc_op_t *op)
{
    ucs_status_t status = skiff_rc_post(conn, wr, kind, true);

    if (status == UCS_OK && wr->opcode == IBV_WR_RDMA_READ) {
        skiff_rc_fetch_posted(conn, IBV_WR_RDMA_READ);
    }
    if (op != NULL) {
        conn->tx.held.buffer_count += op->buffer != NULL;
        skiff_rc_op_posted(conn, op, status);
    }
    return status;
}

ucs_status_t skiff_rc_tx_probe(skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_t *iface = conn->iface;
    struct ibv_sge sge = {(uintptr_t)iface->tx.probe->addr, iface->fabric->probe_size,
                          iface->tx.probe->lkey};
    struct ibv_send_wr wr = {.sg_list = &sge,
                             .num_sge = 1,
                             .opcode = IBV_WR_RDMA_READ,
                             .wr.rdma = {conn->hello.probe_address, conn->hello.probe_rkey}};

    /* Behind a put it counts as the user's: if it fails, that put may never have become visible. */
    bool for_user = conn->tx.order.flush_reads && conn->state == SKIFF_RC_CONN_READY &&
                    iface->fabric->reports_losses;

    return skiff_rc_tx_post(conn, &wr, for_user ? SKIFF_RC_KIND_AM : SKIFF_RC_KIND_CONTROL, NULL);
}

void skiff_rc_tx_try_probe(skiff_rc_conn_t *conn)
{
    if (conn->state == SKIFF_RC_CONN_READY && skiff_rc_tx_has_slots(conn)) {
        skiff_rc_tx_probe(conn);
    }
}

static size_t pack_grant(const skiff_rc_conn_t *conn, void *payload)
{
    const skiff_rc_reader_t *reader = &conn->rx.reader;

    *(skiff_rc_grant_t *)payload = (skiff_rc_grant_t){.address = (uintptr_t)reader->base,
                                                      .rkey = reader->memory->mr->rkey,
                                                      .size = conn->iface->config.ring_size,
                                                      .max_length = reader->ring.max_length,
                                                      .ordered = reader->ring.ordered};
    return sizeof(skiff_rc_grant_t);
}

static size_t pack_control(const skiff_rc_conn_t *conn, unsigned type, void *payload)
{
    switch (type) {
    case SKIFF_RC_GRANT:
        return pack_grant(conn, payload);
    case SKIFF_RC_CLOSE:
        ((skiff_rc_close_t *)payload)->arrived = skiff_rc_conn_delivered(conn);
        return sizeof(skiff_rc_close_t);
    default:
        return 0;
    }
}

/* The close message is signalled, so that a closing interface can wait for it. */
static void post_control(skiff_rc_conn_t *conn, unsigned type)
{
    skiff_rc_buffer_t *buffer = skiff_send_pool_get(&conn->iface->tx.buffers);
    size_t length = pack_control(conn, type, buffer->payload);

    skiff_rc_post_buffer(
        conn, buffer,
        (skiff_rc_transfer_t){.opcode = IBV_WR_SEND,
                              .kind = SKIFF_RC_KIND_CONTROL,
                              .signal = type == SKIFF_RC_CLOSE,
                              .data = skiff_rc_frame_send(conn, type, buffer, length),
                              .size = sizeof(skiff_rc_header_t) + length});
    conn->tx.flow.controls++;
    conn->iface->counters.control_sent++;
}

/* Control messages need no credit: the protocol itself bounds how many can be unread. */
void skiff_rc_tx_send_owed(skiff_rc_conn_t *conn)
{
    skiff_rc_flow_t *flow = &conn->tx.flow;

    while (flow->owed != 0 && skiff_rc_tx_has_room(conn)) {
        unsigned type = __builtin_ctz(flow->owed);

        post_control(conn, type);
        flow->owed &= ~(UCS_BIT(type) | UCS_BIT(SKIFF_RC_CREDIT));
        if (type == SKIFF_RC_CLOSE) {
            flow->closed = true;
            flow->owed = 0;
        }
    }
}

void skiff_rc_tx_owe(skiff_rc_conn_t *conn, enum skiff_rc_type type)
{
    skiff_rc_flow_t *flow = &conn->tx.flow;

    if (conn->state == SKIFF_RC_CONN_FAILED || flow->closed ||
        (flow->muted && type != SKIFF_RC_CLOSE)) {
        return;
    }
    flow->owed |= UCS_BIT(type);
    skiff_rc_tx_send_owed(conn);
    if (flow->owed != 0) {
        skiff_rc_conn_schedule(conn);
    }
}
