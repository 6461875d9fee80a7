/* A connection's send queue: room, credits, signalling, completions, and control messages. */
#ifndef SKIFF_RC_TX_H
#define SKIFF_RC_TX_H

#include "iface.h"

/* A send buffer holds a payload behind room for any framing, and has a ring unit to spare. */
typedef struct skiff_rc_buffer {
    STAILQ_ENTRY(skiff_rc_buffer) link; /* while the request with this number holds it */
    uint64_t number;
    char framing[SKIFF_RING_FRAMING];
    char payload[];
} skiff_rc_buffer_t;

/* Buffers that a connection may always have, and the most that it holds with no CQE due. */
#define SKIFF_RC_BUFFER_SHARE 8

/* Whose a request is. That decides what its failure costs the user. */
enum skiff_rc_kind {
    SKIFF_RC_KIND_AM,
    SKIFF_RC_KIND_RMA,
    SKIFF_RC_KIND_CONTROL
};

/* What is left to do when an endpoint's request has completed. */
typedef struct skiff_rc_op {
    union {
        ucs_list_link_t link;
        struct skiff_rc_op *next_free;
    };
    uint64_t number;
    bool zero_copy; /* the request uses the caller's memory */
    uint8_t skip;   /* bytes that a widened get has read before those that it was asked for */
    uct_ep_h ep;
    uct_completion_t *comp;
    void *buffer;
    uct_unpack_callback_t unpack;
    void *unpack_arg;
    size_t length; /* of a get */
} skiff_rc_op_t;

ucs_status_t skiff_rc_tx_init(skiff_rc_iface_t *iface);
ucs_status_t skiff_rc_tx_register(skiff_rc_iface_t *iface); /* the send buffers */
void skiff_rc_tx_cleanup(skiff_rc_iface_t *iface);

/* The connection has come up. */
void skiff_rc_tx_start(skiff_rc_conn_t *conn);

/* The peer has granted a ring, whose shape tx.ring holds, or has asked for it back. */
void skiff_rc_tx_use_ring(skiff_rc_conn_t *conn, const skiff_rc_grant_t *grant, uint16_t position);
void skiff_rc_tx_drop_ring(skiff_rc_conn_t *conn);

/* Clearing a condition takes nothing more: the next post opens the fast path again. */
static inline void skiff_rc_tx_set_condition(skiff_rc_conn_t *conn, unsigned conditions)
{
    conn->tx.conditions |= conditions;
    conn->tx.sq.clear_end = 0;
}

/* Whether the request with this number has yet to complete. */
static inline bool skiff_rc_tx_awaits(const skiff_rc_conn_t *conn, uint64_t number)
{
    return number > conn->tx.sq.completed;
}

static inline bool skiff_rc_tx_expects_cqe(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_awaits(conn, conn->tx.sq.signalled);
}

static inline bool skiff_rc_tx_ends_unsignalled(const skiff_rc_conn_t *conn)
{
    return conn->tx.sq.posted != conn->tx.sq.signalled;
}

/* The number of the user's last request. */
static inline uint64_t skiff_rc_tx_last_user(const skiff_rc_conn_t *conn)
{
    const skiff_rc_sq_t *sq = &conn->tx.sq;

    return sq->last_control != sq->posted ? sq->posted : sq->user_before_control;
}

/* Whether something of the user's may be lost with no error completion to say so. */
static inline bool skiff_rc_tx_is_unconfirmed(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_last_user(conn) > conn->tx.order.arrived;
}

/* Whether only a further read could show that all requests up to this one have arrived. */
static inline bool skiff_rc_tx_needs_read_for(const skiff_rc_conn_t *conn, uint64_t number)
{
    return number > conn->tx.order.arrived && number > conn->tx.order.last_read;
}

/* Whether the send queue and the CQ have room for one request. */
static inline bool skiff_rc_tx_has_slots(const skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_tx_t *shared = &conn->iface->tx;
    const skiff_rc_tx_t *tx = &conn->tx;

    return tx->sq.posted - tx->sq.completed + shared->request_slots <= shared->queue_slots &&
           shared->spare_slots + shared->reserve_slots >= (int)shared->request_slots &&
           tx->order.reads < tx->order.read_limit;
}

/*
 * A request that is not signalled keeps its slots and buffer until a later one completes, which on
 * an idle connection is never. So only the first half of each is given to such requests.
 */
static inline bool skiff_rc_tx_slots_are_scarce(const skiff_rc_iface_t *iface)
{
    return iface->tx.spare_slots < SKIFF_MLX5_MAX_BLOCKS;
}

static inline bool skiff_rc_tx_buffers_are_scarce(const skiff_rc_iface_t *iface)
{
    return iface->tx.buffers.available <= iface->tx.scarce_buffers;
}

/* Slots and a buffer. The last buffers are shared out, so that a stalled peer cannot take all. */
static inline bool skiff_rc_tx_has_room(const skiff_rc_conn_t *conn)
{
    return conn->state == SKIFF_RC_CONN_READY && skiff_rc_tx_has_slots(conn) &&
           conn->iface->tx.buffers.available != 0 &&
           (conn->tx.held.buffer_count < SKIFF_RC_BUFFER_SHARE ||
            !skiff_rc_tx_buffers_are_scarce(conn->iface));
}

/* Whether an active message may be posted now, unsignalled, with no further check of the queue. */
static UCS_F_ALWAYS_INLINE bool skiff_rc_tx_is_clear(const skiff_rc_conn_t *conn)
{
    return conn->tx.sq.posted < conn->tx.sq.clear_end && !skiff_rc_tx_slots_are_scarce(conn->iface);
}

/* Whether the connection is up, and nothing waits that an operation could overtake. */
static UCS_F_ALWAYS_INLINE bool skiff_rc_tx_is_open(const skiff_rc_conn_t *conn)
{
    return (conn->tx.conditions & (SKIFF_RC_NOT_READY | SKIFF_RC_SCHEDULED)) == 0;
}

/* Like skiff_rc_tx_is_clear(), for a put, get or atomic. The caller sees to a fence that is due. */
static UCS_F_ALWAYS_INLINE bool skiff_rc_tx_is_clear_for_rma(const skiff_rc_conn_t *conn)
{
    const skiff_rc_order_t *order = &conn->tx.order;

    return skiff_rc_tx_is_open(conn) && conn->tx.sq.posted < conn->tx.sq.unsignalled_end &&
           !skiff_rc_tx_slots_are_scarce(conn->iface) && order->reads < order->read_limit &&
           order->fence_epoch == conn->iface->tx.fence_epoch;
}

/* Whether a get or an atomic also finds a send buffer to spare, and a free operation. */
static UCS_F_ALWAYS_INLINE bool skiff_rc_tx_can_fetch(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_is_clear_for_rma(conn) && !skiff_rc_tx_buffers_are_scarce(conn->iface) &&
           conn->iface->tx.free_ops != NULL;
}

/*
 * Whether the peer has room for another active message by send/receive. It can take credits back.
 */
static inline bool skiff_rc_tx_has_credit(const skiff_rc_conn_t *conn)
{
    return (int8_t)(conn->rx.last.credits - conn->tx.flow.credits_needed) >= 0;
}

static inline bool skiff_rc_tx_can_send(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_has_room(conn) && skiff_rc_tx_has_credit(conn);
}

/* Gives the next message its place in the sequence, and the latest acknowledgements. */
static inline skiff_rc_header_t skiff_rc_tx_header(skiff_rc_conn_t *conn, unsigned type,
                                                   size_t length)
{
    skiff_rc_flow_t *flow = &conn->tx.flow;
    skiff_rc_header_t header = {flow->next.word + ((uint64_t)(type - SKIFF_RC_AM) << 56) + length};

    flow->next.seq++;
    flow->last = header;
    return header;
}

/* Checks the invariants of the sending half, in a build that has assertions. */
static inline void skiff_rc_tx_check(const skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_tx_t *shared = &conn->iface->tx;
    const skiff_rc_tx_t *tx = &conn->tx;

    skiff_assert(tx->sq.completed <= tx->sq.posted && tx->sq.signalled <= tx->sq.posted);
    skiff_assert(tx->sq.posted - tx->sq.completed <= shared->queue_slots);
    skiff_assert(shared->spare_slots >= -shared->reserve_slots);
    skiff_assert(!(tx->conditions & SKIFF_RC_NOT_READY) == (conn->state == SKIFF_RC_CONN_READY));
    skiff_assert(!(tx->conditions & SKIFF_RC_SCHEDULED) == !tx->pending.scheduled);
    skiff_assert(!(tx->conditions & SKIFF_RC_READING) == (tx->order.last_read <= tx->sq.completed));
    skiff_assert(tx->pending.scheduled || skiff_pending_is_empty(&tx->pending) ||
                 conn->state == SKIFF_RC_CONN_FAILED);
    skiff_assert(tx->conditions == 0 || tx->sq.clear_end == 0);
    skiff_assert(tx->ring.first != 0 || tx->ring.limit == 0);
    skiff_assert(!skiff_rc_tx_is_clear(conn) || skiff_rc_tx_has_slots(conn));
}

/* Adds a free operation. Returns false, having logged it, when memory has run out. */
bool skiff_rc_ops_grow(skiff_rc_iface_t *iface);

/* The caller has seen that one is free. */
static inline skiff_rc_op_t *skiff_rc_op_take(skiff_rc_iface_t *iface, uct_ep_h ep,
                                              uct_completion_t *comp)
{
    skiff_rc_op_t *op = iface->tx.free_ops;

    iface->tx.free_ops = op->next_free;
    op->ep = ep;
    op->comp = comp;
    op->zero_copy = false;
    op->skip = 0;
    op->buffer = NULL;
    op->unpack = NULL;
    return op;
}

/* Returns NULL when memory has run out. */
static inline skiff_rc_op_t *skiff_rc_op_create(skiff_rc_iface_t *iface, uct_ep_h ep,
                                                uct_completion_t *comp)
{
    return iface->tx.free_ops != NULL || skiff_rc_ops_grow(iface)
               ? skiff_rc_op_take(iface, ep, comp)
               : NULL;
}

static inline void skiff_rc_op_free(skiff_rc_conn_t *conn, skiff_rc_op_t *op)
{
    skiff_rc_iface_tx_t *shared = &conn->iface->tx;

    if (op->buffer != NULL) {
        conn->tx.held.buffer_count--;
        skiff_send_pool_put(&shared->buffers, op->buffer);
    }
    op->next_free = shared->free_ops;
    shared->free_ops = op;
}

/* Posts wr, signalled. It owns op, which may be NULL for a read, even on failure. */
ucs_status_t skiff_rc_tx_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                              enum skiff_rc_kind kind, skiff_rc_op_t *op);

/* Fails the connection because ibv_post_send() has, and returns the status. */
ucs_status_t skiff_rc_tx_refused(skiff_rc_conn_t *conn, enum skiff_rc_kind kind, int error);

/* Reads a word from the peer. Its completion proves that all before it is visible there. */
ucs_status_t skiff_rc_tx_probe(skiff_rc_conn_t *conn);

/* The same, if the connection is ready and has room. */
void skiff_rc_tx_try_probe(skiff_rc_conn_t *conn);

/* The active messages that have been sent, and those that have been delivered. Both wrap. */
static inline uint16_t skiff_rc_conn_sent(const skiff_rc_conn_t *conn)
{
    return conn->tx.flow.next.seq - conn->tx.flow.controls;
}

static inline uint16_t skiff_rc_conn_delivered(const skiff_rc_conn_t *conn)
{
    return conn->rx.expected.seq - conn->rx.controls;
}

/* Sends a control message, now or once there is room. */
void skiff_rc_tx_owe(skiff_rc_conn_t *conn, enum skiff_rc_type type);
void skiff_rc_tx_send_owed(skiff_rc_conn_t *conn);

/* Once all that it has posted is complete, the peer can destroy its QP with no error here. */
static inline void skiff_rc_tx_mute(skiff_rc_conn_t *conn)
{
    conn->tx.flow.muted = true;
    conn->tx.flow.owed = 0;
}

/* flush.c: puts what is posted next behind all that has been. */
void skiff_rc_conn_fence(skiff_rc_conn_t *conn);

/* atomic.c: a compare-and-swap of the loop has ended. Returns whether it has posted another. */
bool skiff_rc_loop_repeat(skiff_rc_conn_t *conn);

/* complete.c */
void skiff_rc_tx_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc);

/* Fails the connection for an error completion. cause is what that status means on this fabric. */
void skiff_rc_tx_fail(skiff_rc_conn_t *conn, enum ibv_wc_status status, enum ibv_wc_status cause);

/* Ends the operations of a connection whose QP is gone. */
void skiff_rc_tx_abandon(skiff_rc_conn_t *conn);

/* Cancels the callbacks of an endpoint that is going, and keeps the device off its memory. */
void skiff_rc_tx_disown(skiff_rc_conn_t *conn, uct_ep_h ep);

/* The last of an endpoint's operations that has yet to end, or NULL. */
skiff_rc_op_t *skiff_rc_tx_last_op(skiff_rc_conn_t *conn, uct_ep_h ep);

#endif
