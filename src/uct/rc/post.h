/*
 * Posting a request, through verbs or directly. Nothing above this file knows which.
 *
 * Any request can go as an ibv_send_wr. An inline active message on a connection that is clear
 * needs no decisions, so it is built in place: between skiff_rc_inline_open() and _post().
 */
#ifndef SKIFF_RC_POST_H
#define SKIFF_RC_POST_H

#include "tx.h"

#ifdef HAVE_MLX5DV
#include "uct/mlx5/wqe.h"
#endif

/* How an inline message goes. Callers give constants, so each combination is compiled by itself. */
typedef struct {
    bool direct;
    bool write;     /* into the ring, and not by send/receive */
    bool one_block; /* it is short enough for a WQE of 64 bytes */
} skiff_rc_inline_t;

static UCS_F_ALWAYS_INLINE void skiff_rc_count_slots(skiff_rc_conn_t *conn, unsigned slots)
{
    conn->tx.sq.posted += slots;
    conn->iface->tx.spare_slots -= (int)slots;
    skiff_rc_tx_check(conn);
}

/* An inline message that is being built. */
typedef struct {
    char *data;
    uint64_t index; /* of its WQE */
} skiff_rc_draft_t;

/* It has size bytes. address is the peer's, for a write. */
static UCS_F_ALWAYS_INLINE skiff_rc_draft_t skiff_rc_inline_open(skiff_rc_conn_t *conn,
                                                                 skiff_rc_inline_t how, size_t size,
                                                                 uint64_t address)
{
    skiff_rc_poster_t *poster = &conn->tx.poster;
    skiff_rc_draft_t draft = {(char *)conn->iface->tx.stage, conn->tx.sq.posted};

#ifdef HAVE_MLX5DV
    if (how.direct) {
        uint8_t opcode = how.write ? MLX5_OPCODE_RDMA_WRITE : MLX5_OPCODE_SEND;
        char *wqe = skiff_mlx5_wqe_open(&poster->mlx5, draft.index, how.one_block, opcode);

        skiff_rc_count_slots(
            conn, skiff_mlx5_blocks(how.one_block, skiff_mlx5_inline_offset(opcode) + size));
        if (how.write) {
            skiff_mlx5_set_address(wqe, address);
        }
        skiff_mlx5_set_inline(wqe, opcode, size);
        draft.data = wqe + skiff_mlx5_inline_offset(opcode);
        return draft;
    }
#endif
    skiff_rc_count_slots(conn, 1);
    poster->verbs.sge.length = size;
    if (how.write) {
        poster->verbs.wr.wr.rdma.remote_addr = address;
    }
    return draft;
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_inline_post(skiff_rc_conn_t *conn,
                                                             skiff_rc_inline_t how,
                                                             skiff_rc_draft_t draft, size_t size)
{
    skiff_rc_poster_t *poster = &conn->tx.poster;
    int error;

#ifdef HAVE_MLX5DV
    if (how.direct) {
        uint8_t opcode = how.write ? MLX5_OPCODE_RDMA_WRITE : MLX5_OPCODE_SEND;
        size_t offset = skiff_mlx5_inline_offset(opcode);

        skiff_mlx5_wqe_post(&poster->mlx5, draft.index, draft.data - offset, how.one_block, opcode,
                            offset + size);
        return UCS_OK;
    }
#endif
    (void)how;
    (void)draft;
    (void)size;
    error = ibv_post_send(conn->qp, &poster->verbs.wr, &poster->verbs.refused);
    return ucs_likely(error == 0) ? UCS_OK : skiff_rc_tx_refused(conn, SKIFF_RC_KIND_AM, error);
}

/* Sets only the fields that are read. Clearing the whole struct would cost as much as the post. */
static inline void skiff_rc_wr_init(struct ibv_send_wr *wr, enum ibv_wr_opcode opcode,
                                    uint64_t address, uint32_t rkey)
{
    wr->next = NULL;
    wr->opcode = opcode;
    wr->send_flags = 0;
    wr->imm_data = 0;
    wr->wr.rdma.remote_addr = address;
    wr->wr.rdma.rkey = rkey;
}

/* Requests may go unsignalled for one interval from the last signal, while the queue has room. */
static inline void skiff_rc_sq_set_unsignalled_end(skiff_rc_sq_t *sq,
                                                   const skiff_rc_iface_tx_t *shared)
{
    sq->unsignalled_end =
        ucs_min(sq->signalled + shared->signal_interval - 1,
                sq->completed + shared->queue_slots - 2UL * shared->request_slots + 1);
}

/* The connection has slots. A request is signalled if it is due, or if the caller says so. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                                                      enum skiff_rc_kind kind, bool signal)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    uint64_t last_user = skiff_rc_tx_last_user(conn);
    int error = 0;

    skiff_assert(skiff_rc_tx_has_slots(conn));
    signal =
        signal || tx->sq.posted >= tx->sq.unsignalled_end || skiff_rc_tx_slots_are_scarce(iface);
    if (signal) {
        wr->send_flags |= IBV_SEND_SIGNALED;
    }
    if (ucs_unlikely(tx->order.fence_next)) {
        wr->send_flags |= IBV_SEND_FENCE;
        tx->order.fence_next = false;
    }

    if (iface->direct) {
        skiff_rc_count_slots(conn, skiff_mlx5_sq_post(&tx->poster.mlx5, tx->sq.posted, wr));
    } else {
        skiff_rc_count_slots(conn, 1);
        wr->wr_id = skiff_rc_wr_id(tx->sq.posted);
        error = ibv_post_send(conn->qp, wr, &tx->poster.verbs.refused);
    }
    if (ucs_unlikely(error != 0)) {
        return skiff_rc_tx_refused(conn, kind, error);
    }

    if (kind == SKIFF_RC_KIND_CONTROL) {
        tx->sq.user_before_control = last_user;
        tx->sq.last_control = tx->sq.posted;
    } else {
        skiff_pending_end_turn(&tx->pending);
    }
    if (kind == SKIFF_RC_KIND_RMA) {
        tx->order.last_rma = tx->sq.posted;
    }
    if (signal) {
        tx->sq.signalled = tx->sq.posted;
        tx->held.unsignalled_buffers = 0;
        skiff_rc_sq_set_unsignalled_end(&tx->sq, &iface->tx);
    }
    tx->sq.clear_end = tx->conditions == 0 ? tx->sq.unsignalled_end : 0;
    return UCS_OK;
}

/* Posts the bytes [data, data + size) of a send buffer, inline if they fit. It owns the buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_buffer(skiff_rc_conn_t *conn,
                                                             struct ibv_send_wr *wr,
                                                             enum skiff_rc_kind kind, bool signal,
                                                             skiff_rc_buffer_t *buffer, void *data,
                                                             size_t size)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_held_t *held = &conn->tx.held;
    bool is_inline = size <= iface->tx.max_inline;
    ucs_status_t status;

    wr->sg_list = &iface->tx.sge;
    wr->num_sge = 1;
    iface->tx.sge.addr = (uintptr_t)data;
    iface->tx.sge.length = size;
    if (is_inline) {
        wr->send_flags = IBV_SEND_INLINE;
    } else {
        signal = signal || ++held->unsignalled_buffers >= SKIFF_RC_BUFFER_SHARE ||
                 skiff_rc_tx_buffers_are_scarce(iface) || size >= iface->fabric->signal_size;
    }

    status = skiff_rc_post(conn, wr, kind, signal);
    if (is_inline || ucs_unlikely(status != UCS_OK)) {
        skiff_send_pool_put(&iface->tx.buffers, buffer);
        return status;
    }
    buffer->number = conn->tx.sq.posted;
    STAILQ_INSERT_TAIL(&held->buffers, buffer, link);
    held->buffer_count++;
    return UCS_OK;
}

/* Frames the payload of a send buffer for send/receive, and returns where the message starts. */
static UCS_F_ALWAYS_INLINE char *skiff_rc_frame_send(skiff_rc_conn_t *conn, unsigned type,
                                                     skiff_rc_buffer_t *buffer, size_t length)
{
    char *message = buffer->payload - sizeof(skiff_rc_header_t);

    *(skiff_word_t *)message = skiff_rc_tx_header(conn, type, length).word;
    conn->tx.conditions &= ~SKIFF_RC_AFTER_PUT;
    return message;
}

#endif
