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

static UCS_F_ALWAYS_INLINE void skiff_rc_count_slots(skiff_rc_conn_t *conn, int slots)
{
    conn->tx.sq.posted += slots;
    conn->iface->tx.spare_slots -= slots;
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

        /*
         * A ring record has at least 20 bytes, so a write that fits one block always reaches that
         * block's last segment.
         */
        skiff_mlx5_wqe_post(&poster->mlx5, draft.index, draft.data - offset, how.one_block,
                            how.one_block && how.write ? SKIFF_MLX5_BLOCK : offset + size);
        return UCS_OK;
    }
#endif
    (void)how;
    (void)draft;
    (void)size;
    error = ibv_post_send(conn->qp, &poster->verbs.wr, &poster->verbs.refused);
    if (ucs_likely(error == 0)) {
        return UCS_OK;
    }
    skiff_rc_count_slots(conn, -1);
    return skiff_rc_tx_refused(conn, SKIFF_RC_KIND_AM, error);
}

/* Requests may go unsignalled for one interval from the last signal, while the queue has room. */
static inline void skiff_rc_sq_set_unsignalled_end(skiff_rc_sq_t *sq,
                                                   const skiff_rc_iface_tx_t *shared)
{
    sq->unsignalled_end =
        ucs_min(sq->signalled + shared->past_signal, sq->completed + shared->past_completion);
}

/* Returns the next request's flags. It is signalled if that is due, or if signal is set. */
static UCS_F_ALWAYS_INLINE unsigned skiff_rc_post_flags(skiff_rc_conn_t *conn, bool signal)
{
    skiff_rc_tx_t *tx = &conn->tx;
    unsigned flags = 0;

    skiff_assert(skiff_rc_tx_has_slots(conn));
    if (signal || tx->sq.posted >= tx->sq.unsignalled_end ||
        skiff_rc_tx_slots_are_scarce(conn->iface)) {
        flags = IBV_SEND_SIGNALED;
    }
    if (ucs_unlikely(tx->order.fence_next)) {
        tx->order.fence_next = false;
        flags |= IBV_SEND_FENCE;
    }
    return flags;
}

/* Records a request that has been posted with these flags. */
static UCS_F_ALWAYS_INLINE void skiff_rc_posted(skiff_rc_conn_t *conn, enum skiff_rc_kind kind,
                                                unsigned flags, unsigned slots)
{
    skiff_rc_tx_t *tx = &conn->tx;

    if (kind == SKIFF_RC_KIND_CONTROL) {
        tx->sq.user_before_control = skiff_rc_tx_last_user(conn);
        tx->sq.last_control = tx->sq.posted + slots;
    } else {
        skiff_pending_end_turn(&tx->pending);
    }
    skiff_rc_count_slots(conn, slots);
    if ((flags & IBV_SEND_SIGNALED) != 0) {
        tx->sq.signalled = tx->sq.posted;
        tx->held.unsignalled_buffers = 0;
        skiff_rc_sq_set_unsignalled_end(&tx->sq, &conn->iface->tx);
    }
    if (kind == SKIFF_RC_KIND_RMA) { /* each of those sets a condition */
        tx->order.last_rma = tx->sq.posted;
    } else {
        tx->sq.clear_end = tx->conditions == 0 ? tx->sq.unsignalled_end : 0;
    }
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_by_verbs(skiff_rc_conn_t *conn,
                                                               struct ibv_send_wr *wr,
                                                               enum skiff_rc_kind kind)
{
    unsigned flags = wr->send_flags;
    int error;

    wr->wr_id = skiff_rc_wr_id(conn->tx.sq.posted + 1);
    error = ibv_post_send(conn->qp, wr, &conn->tx.poster.verbs.refused);
    if (ucs_unlikely(error != 0)) {
        return skiff_rc_tx_refused(conn, kind, error);
    }
    skiff_rc_posted(conn, kind, flags, 1);
    return UCS_OK;
}

/* Posts any request. The connection has slots. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                                                      enum skiff_rc_kind kind, bool signal)
{
    wr->send_flags |= skiff_rc_post_flags(conn, signal);
    if (!conn->iface->direct) {
        return skiff_rc_post_by_verbs(conn, wr, kind);
    }
    skiff_rc_posted(conn, kind, wr->send_flags,
                    skiff_mlx5_sq_post(&conn->tx.poster.mlx5, conn->tx.sq.posted, wr));
    return UCS_OK;
}

/* A request whose local bytes lie in a send buffer, or are inline. */
typedef struct {
    enum ibv_wr_opcode opcode;
    enum skiff_rc_kind kind;
    bool signal;
    bool clear; /* the caller has seen that the connection is clear, and buffers are not scarce */
    const char *data;
    size_t size;
    uint64_t address; /* a send has neither of these two */
    uint32_t rkey;
    uint64_t compare_add; /* an atomic's operands, as verbs names them */
    uint64_t swap;
} skiff_rc_transfer_t;

static UCS_F_ALWAYS_INLINE bool skiff_rc_is_atomic(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* wr has one part, with its key set, and no next request. */
static UCS_F_ALWAYS_INLINE struct ibv_send_wr *skiff_rc_wr_fill(struct ibv_send_wr *wr,
                                                                struct ibv_sge *sge,
                                                                const skiff_rc_transfer_t *transfer,
                                                                unsigned flags)
{
    sge->addr = (uintptr_t)transfer->data;
    sge->length = transfer->size;
    wr->opcode = transfer->opcode;
    wr->send_flags = flags;
    if (skiff_rc_is_atomic(transfer->opcode)) {
        wr->wr.atomic.remote_addr = transfer->address;
        wr->wr.atomic.rkey = transfer->rkey;
        wr->wr.atomic.compare_add = transfer->compare_add;
        wr->wr.atomic.swap = transfer->swap;
    } else if (transfer->opcode != IBV_WR_SEND) {
        wr->wr.rdma.remote_addr = transfer->address;
        wr->wr.rdma.rkey = transfer->rkey;
    }
    return wr;
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_pointer(skiff_rc_conn_t *conn,
                                                              const skiff_rc_transfer_t *transfer,
                                                              unsigned flags)
{
    skiff_rc_iface_tx_t *shared = &conn->iface->tx;

#ifdef HAVE_MLX5DV
    if (conn->iface->direct) { /* the compiler keeps this request in registers */
        struct ibv_sge sge = {.lkey = shared->sge.lkey};
        struct ibv_send_wr wr = {.sg_list = &sge};

        skiff_rc_posted(conn, transfer->kind, flags,
                        skiff_mlx5_post_pointer(&conn->tx.poster.mlx5, conn->tx.sq.posted,
                                                skiff_rc_wr_fill(&wr, &sge, transfer, flags)));
        return UCS_OK;
    }
#endif
    return skiff_rc_post_by_verbs(
        conn, skiff_rc_wr_fill(&shared->wr, &shared->sge, transfer, flags), transfer->kind);
}

/* Posts a write from the caller's memory, inline. Only direct and one_block of how are read. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_inline_write(
    skiff_rc_conn_t *conn, skiff_rc_inline_t how, const skiff_rc_transfer_t *transfer)
{
    unsigned flags = IBV_SEND_INLINE | (transfer->signal ? IBV_SEND_SIGNALED : 0);
    skiff_rc_iface_tx_t *shared = &conn->iface->tx;

#ifdef HAVE_MLX5DV
    if (how.direct) {
        struct ibv_sge sge;
        struct ibv_send_wr wr = {.sg_list = &sge};

        skiff_rc_posted(conn, transfer->kind, flags,
                        skiff_mlx5_post_inline_write(&conn->tx.poster.mlx5, conn->tx.sq.posted,
                                                     how.one_block,
                                                     skiff_rc_wr_fill(&wr, &sge, transfer, flags)));
        return UCS_OK;
    }
#endif
    (void)how;
    return skiff_rc_post_by_verbs(
        conn, skiff_rc_wr_fill(&shared->wr, &shared->sge, transfer, flags), transfer->kind);
}

/* Records a read or an atomic. Its reply will prove that the puts before it are visible. */
static UCS_F_ALWAYS_INLINE void skiff_rc_fetch_posted(skiff_rc_conn_t *conn,
                                                      enum ibv_wr_opcode opcode)
{
    skiff_rc_order_t *order = &conn->tx.order;

    skiff_rc_tx_set_condition(conn, SKIFF_RC_READING |
                                        (skiff_rc_is_atomic(opcode) ? SKIFF_RC_AFTER_PUT : 0));
    order->last_read = conn->tx.sq.posted;
    order->put_before_read = skiff_rc_is_atomic(opcode);
    order->flush_reads = false;
    if (!skiff_rc_is_atomic(opcode)) {
        order->reads += conn->iface->fabric->counts_reads;
    }
}

/* Has op wait for the request that has just been posted with this status, or else frees it. */
static UCS_F_ALWAYS_INLINE void skiff_rc_op_posted(skiff_rc_conn_t *conn, skiff_rc_op_t *op,
                                                   ucs_status_t status)
{
    skiff_rc_tx_t *tx = &conn->tx;

    op->number = tx->sq.posted;
    if (ucs_likely(status == UCS_OK)) {
        ucs_list_add_tail(&tx->held.ops, &op->link);
    } else {
        skiff_rc_op_free(conn, op);
    }
}

/*
 * Posts a read or an atomic, signalled, and returns UCS_INPROGRESS or an error. Its reply goes to a
 * send buffer, which op then holds.
 */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_fetch(skiff_rc_conn_t *conn,
                                                            skiff_rc_op_t *op,
                                                            skiff_rc_transfer_t transfer)
{
    unsigned flags = skiff_rc_post_flags(conn, true);
    ucs_status_t status;

    transfer.kind = SKIFF_RC_KIND_RMA;
    transfer.data = op->buffer = skiff_send_pool_get(&conn->iface->tx.buffers);
    conn->tx.held.buffer_count++;
    status = skiff_rc_post_pointer(conn, &transfer, flags);
    if (ucs_likely(status == UCS_OK)) {
        skiff_rc_fetch_posted(conn, transfer.opcode);
    }
    skiff_rc_op_posted(conn, op, status);
    return ucs_likely(status == UCS_OK) ? UCS_INPROGRESS : status;
}

/* tx.c: posts a transfer that is short enough to be inline, and frees its buffer. */
ucs_status_t skiff_rc_post_buffer_inline(skiff_rc_conn_t *conn, skiff_rc_buffer_t *buffer,
                                         const skiff_rc_transfer_t *transfer);

/* Posts a transfer from a send buffer. It owns the buffer, even on failure. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_post_buffer(skiff_rc_conn_t *conn,
                                                             skiff_rc_buffer_t *buffer,
                                                             skiff_rc_transfer_t transfer)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_held_t *held = &conn->tx.held;
    ucs_status_t status;
    unsigned flags;
    bool signal;

    if (ucs_unlikely(transfer.size <= iface->tx.max_inline)) {
        skiff_rc_transfer_t copy = transfer; /* or the other case would have to store it too */

        return skiff_rc_post_buffer_inline(conn, buffer, &copy);
    }
    signal = ++held->unsignalled_buffers >= SKIFF_RC_BUFFER_SHARE || transfer.signal ||
             transfer.size >= iface->fabric->signal_size;
    if (transfer.clear) {
        flags = signal ? IBV_SEND_SIGNALED : 0;
    } else {
        flags = skiff_rc_post_flags(conn, signal || skiff_rc_tx_buffers_are_scarce(iface));
    }
    status = skiff_rc_post_pointer(conn, &transfer, flags);
    if (ucs_unlikely(status != UCS_OK)) {
        skiff_send_pool_put(&conn->iface->tx.buffers, buffer);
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
