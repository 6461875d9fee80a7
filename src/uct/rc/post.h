/* Posting one request: its number, its signalling, and the buffer that it holds. */
#ifndef SKIFF_RC_POST_H
#define SKIFF_RC_POST_H

#include "tx.h"

/*
 * Linux's software iWARP lends the pages of an unsignalled request of this size to TCP, which may
 * still be reading them when a later request has completed. It copies those of a signalled one.
 */
#define SKIFF_RC_LENT_SIZE 4096

/* The connection is settled, and has room. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                                                      enum skiff_rc_kind kind, bool signal)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    uint32_t number = tx->posted + 1;
    int error;

    wr->wr_id = (uint64_t)number * SKIFF_RC_KINDS + kind;
    if (signal || number - tx->signalled >= iface->tx.signal_interval ||
        skiff_rc_tx_room_is_scarce(iface) || (tx->owed & UCS_BIT(SKIFF_RC_CLOSE)) != 0) {
        wr->send_flags |= IBV_SEND_SIGNALED;
    }
    if (ucs_unlikely(tx->fence_reads)) {
        wr->send_flags |= IBV_SEND_FENCE;
        tx->fence_reads = false;
    }

    error = ibv_post_send(conn->qp, wr, &tx->refused);
    if (ucs_unlikely(error != 0)) {
        return skiff_rc_tx_refused(conn, kind, error);
    }

    if (kind == SKIFF_RC_KIND_CONTROL) {
        tx->last_user = skiff_rc_tx_last_user(conn);
        tx->last_control = number;
    } else {
        skiff_pending_end_turn(&tx->pending);
    }
    tx->posted = number;
    iface->tx.room--;
    if (wr->send_flags & IBV_SEND_SIGNALED) {
        tx->signalled = number;
        tx->idle_buffers = 0;
    }
    if (iface->iwarp) {
        skiff_rc_tx_count_on_iwarp(tx, wr->opcode, kind);
    }
    return UCS_OK;
}

/* Posts the bytes [data, data + size) of a send buffer, inline if they fit. It owns the buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_buffer(skiff_rc_conn_t *conn,
                                                             struct ibv_send_wr *wr,
                                                             enum skiff_rc_kind kind,
                                                             skiff_rc_buffer_t *buffer, void *data,
                                                             size_t size)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    ucs_status_t status;

    wr->sg_list = &iface->tx.sge;
    wr->num_sge = 1;
    iface->tx.sge.addr = (uintptr_t)data;
    iface->tx.sge.length = size;
    if (size <= iface->tx.max_inline) {
        wr->send_flags = IBV_SEND_INLINE;
        status = skiff_rc_post(conn, wr, kind, false);
        skiff_send_pool_put(&iface->tx.buffers, buffer);
        return status;
    }

    status = skiff_rc_post(conn, wr, kind,
                           ++tx->idle_buffers >= SKIFF_RC_BUFFER_SHARE ||
                               skiff_rc_tx_buffers_are_scarce(iface) ||
                               (size >= SKIFF_RC_LENT_SIZE && iface->iwarp));
    if (ucs_unlikely(status != UCS_OK)) {
        skiff_send_pool_put(&iface->tx.buffers, buffer);
        return status;
    }
    buffer->number = tx->posted;
    STAILQ_INSERT_TAIL(&tx->held, buffer, link);
    tx->buffers++;
    return UCS_OK;
}

/* Sends the payload of a send buffer by send/receive. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_send(skiff_rc_conn_t *conn,
                                                           enum skiff_rc_kind kind, unsigned type,
                                                           skiff_rc_buffer_t *buffer, size_t length)
{
    uint64_t *header = skiff_rc_buffer_lead(buffer, 1);
    struct ibv_send_wr wr;

    skiff_rc_wr_init(&wr, IBV_WR_SEND, 0, 0);
    *header = skiff_rc_tx_header(conn, type, length).word;
    conn->tx.put_before_send = false;
    return skiff_rc_post_buffer(conn, &wr, kind, buffer, header, sizeof(*header) + length);
}

#endif
