/*
 * A connection's send queue: room, signalling, completions, and control messages.
 *
 * On iWARP a send or a write is complete once it has left, and only a read shows that it has
 * arrived. Linux's software iWARP also completes them ahead of an earlier read, and answers none of
 * the peer's reads while a request waits for one of its own. So there we count the reads, hold back
 * completions that may be early, and never post a request that would have to wait.
 */
#ifndef SKIFF_RC_TX_H
#define SKIFF_RC_TX_H

#include "iface.h"

/* A send buffer holds a payload behind room for any framing, and some to spare. */
typedef struct skiff_rc_buffer {
    STAILQ_ENTRY(skiff_rc_buffer) link; /* while the request with this number holds it */
    uint32_t number;
    uint64_t framing[SKIFF_RING_FRAMING / sizeof(uint64_t)];
    char payload[];
} skiff_rc_buffer_t;

#define SKIFF_RC_TAILROOM 16

/* Where so many words of framing go. */
static inline uint64_t *skiff_rc_buffer_lead(skiff_rc_buffer_t *buffer, size_t words)
{
    return (uint64_t *)buffer->payload - words;
}

/* Buffers that a connection may always have, and the most that it holds with no signal due. */
#define SKIFF_RC_BUFFER_SHARE 8

/* What is left to do when an endpoint's work request has completed. */
typedef struct {
    ucs_list_link_t link;
    uint32_t number;
    bool zero_copy; /* the request uses the caller's memory */
    uct_ep_h ep;
    uct_completion_t *comp;
    void *buffer;
    uct_unpack_callback_t unpack;
    void *unpack_arg;
    size_t length;
} skiff_rc_op_t;

ucs_status_t skiff_rc_tx_init(skiff_rc_iface_t *iface);
void skiff_rc_tx_cleanup(skiff_rc_iface_t *iface);

/* Takes back the quick messages that were not used. Until then, the counts are ahead of the truth.
 */
static inline void skiff_rc_tx_settle(skiff_rc_conn_t *conn)
{
    conn->tx.quick_sends = 0;
    if (conn->tx.quick != 0) {
        conn->tx.posted -= conn->tx.quick;
        conn->iface->tx.room += conn->tx.quick;
        conn->iface->counters.ring_sent -= conn->tx.quick;
        conn->tx.quick = 0;
    }
}

/* Allows quick messages again, if nothing forbids them. The connection is settled. */
void skiff_rc_tx_quicken(skiff_rc_conn_t *conn);

/* Whether the request with this number has yet to complete. */
static inline bool skiff_rc_tx_awaits(const skiff_rc_conn_t *conn, uint32_t number)
{
    return number - conn->tx.completed - 1 < conn->tx.posted - conn->tx.completed;
}

/* For any one operation. That may take two requests: a fenced put does. */
static inline bool skiff_rc_tx_has_slots(const skiff_rc_conn_t *conn)
{
    return conn->tx.posted - conn->tx.completed + 2 <= conn->iface->config.tx_queue_len &&
           conn->iface->tx.room >= 2 && conn->tx.reads < conn->tx.read_limit;
}

/* Has the next request wait for all earlier reads. */
static inline void skiff_rc_tx_fence_reads(skiff_rc_conn_t *conn)
{
    if (!conn->iface->iwarp) {
        conn->tx.fence_reads = true;
    } else if (conn->tx.reads != 0) {
        conn->tx.read_limit = 1;
    }
}

/* The number of the user's last request. For these three, the connection is settled. */
static inline uint32_t skiff_rc_tx_last_user(const skiff_rc_conn_t *conn)
{
    return conn->tx.last_control != conn->tx.posted ? conn->tx.posted : conn->tx.last_user;
}

/* Whether something of the user's may be lost with no failed completion to say so. */
static inline bool skiff_rc_tx_is_unconfirmed(const skiff_rc_conn_t *conn)
{
    return conn->iface->iwarp && (int32_t)(skiff_rc_tx_last_user(conn) - conn->tx.confirmed) > 0;
}

/* Whether only a further read could show that all of the user's has arrived. */
static inline bool skiff_rc_tx_needs_read(const skiff_rc_conn_t *conn)
{
    return conn->tx.put_before_read ||
           (conn->iface->iwarp && (int32_t)(skiff_rc_tx_last_user(conn) - conn->tx.last_read) > 0);
}

/* On iWARP no failed completion says what was lost: skiff_rc_tx_abandon() works it out. */
static inline bool skiff_rc_tx_awaits_verdict(const skiff_rc_conn_t *conn)
{
    return conn->iface->iwarp && conn->state == SKIFF_RC_CONN_FAILED && conn->qp != NULL;
}

/*
 * A request that is not signalled keeps its room and buffer until a later one completes, which on
 * an idle connection is never. So only the first half of each is given to such requests.
 */
static inline bool skiff_rc_tx_room_is_scarce(const skiff_rc_iface_t *iface)
{
    return iface->tx.room < iface->tx.scarce_room;
}

static inline bool skiff_rc_tx_buffers_are_scarce(const skiff_rc_iface_t *iface)
{
    return iface->tx.buffers.available < iface->config.tx_buffers / 2;
}

/* Slots and a buffer. The last buffers are shared out, so that a stalled peer cannot take all. */
static inline bool skiff_rc_tx_has_room(const skiff_rc_conn_t *conn)
{
    return conn->state == SKIFF_RC_CONN_READY && skiff_rc_tx_has_slots(conn) &&
           conn->iface->tx.buffers.available != 0 &&
           (conn->tx.buffers < SKIFF_RC_BUFFER_SHARE ||
            !skiff_rc_tx_buffers_are_scarce(conn->iface));
}

static inline unsigned skiff_rc_tx_unread(const skiff_rc_conn_t *conn)
{
    return (uint8_t)(conn->tx.sends - conn->rx.last.send_ack);
}

static inline bool skiff_rc_tx_has_credit(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_unread(conn) < conn->hello.window;
}

/* Whether either end has turned the fast path off. */
static inline bool skiff_rc_tx_shuns_rings(const skiff_rc_conn_t *conn)
{
    return !conn->iface->config.fast_path || !conn->hello.wants_rings;
}

static inline bool skiff_rc_tx_can_send(const skiff_rc_conn_t *conn)
{
    return skiff_rc_tx_has_room(conn) && skiff_rc_tx_has_credit(conn);
}

/* Gives the next message its place in the sequence, and the latest acknowledgements. */
static inline skiff_rc_header_t skiff_rc_tx_header(skiff_rc_conn_t *conn, unsigned type,
                                                   size_t length)
{
    skiff_rc_header_t header = {conn->tx.next.word | (uint64_t)type << 56 | length};

    conn->tx.next.seq++;
    conn->tx.last = header;
    return header;
}

/* Sets only what verbs reads: clearing the whole struct would cost as much as the rest of a post.
 */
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

/* Returns NULL, having logged it, when memory has run out. */
skiff_rc_op_t *skiff_rc_op_create(skiff_rc_iface_t *iface, uct_ep_h ep, uct_completion_t *comp);
void skiff_rc_op_free(skiff_rc_conn_t *conn, skiff_rc_op_t *op);

/* Posts wr, signalled. It owns op, which may be NULL for a read, even on failure. */
ucs_status_t skiff_rc_tx_post(skiff_rc_conn_t *conn, struct ibv_send_wr *wr,
                              enum skiff_rc_kind kind, skiff_rc_op_t *op);

void skiff_rc_tx_count_on_iwarp(skiff_rc_tx_t *tx, enum ibv_wr_opcode opcode,
                                enum skiff_rc_kind kind);

/* Fails the connection because ibv_post_send() has, and returns the status. */
ucs_status_t skiff_rc_tx_refused(skiff_rc_conn_t *conn, enum skiff_rc_kind kind, int error);

/* Reads a word from the peer. Its completion proves that all before it is visible there. */
ucs_status_t skiff_rc_tx_probe(skiff_rc_conn_t *conn);

/* The same, if the connection is ready and has room. */
void skiff_rc_tx_try_probe(skiff_rc_conn_t *conn);

void skiff_rc_tx_owe(skiff_rc_conn_t *conn, enum skiff_rc_type type);
void skiff_rc_tx_send_owed(skiff_rc_conn_t *conn);

/* flush.c: puts what is posted next behind all that has been. */
void skiff_rc_conn_fence(skiff_rc_conn_t *conn);

/* complete.c */
void skiff_rc_tx_complete(skiff_rc_conn_t *conn, const struct ibv_wc *wc);

/* Ends the operations of a connection whose queue pair is gone. */
void skiff_rc_tx_abandon(skiff_rc_conn_t *conn);

/* Cancels the callbacks of an endpoint that is going, and keeps the device off its memory. */
void skiff_rc_tx_disown(skiff_rc_conn_t *conn, uct_ep_h ep);

/* The last of an endpoint's operations that has yet to end, or NULL. */
skiff_rc_op_t *skiff_rc_tx_last_op(skiff_rc_conn_t *conn, uct_ep_h ep);

#endif
