/*
 * Sending active messages. One goes into the peer's ring if it can, and otherwise by send/receive.
 * A short one on a connection that is clear is built inline. Any other goes through a send buffer.
 */
#include "data_path.h"
#include "ep.h"
#include "post.h"

_Static_assert(UCT_AM_ID_MAX == SKIFF_RC_AM_IDS, "the wire has a type for each id");

/* What am_short() is given. The message is the header and then the payload. */
typedef struct {
    uint64_t header;
    const char *payload;
    size_t length;
} short_message_t;

static UCS_F_NOINLINE ucs_status_t begin_with_checks(skiff_rc_ep_t *ep, uint8_t id, size_t length)
{
    size_t limit = skiff_rc_iface(ep->super.iface)->config.segment_size;
    ucs_status_t status;

    if (id >= UCT_AM_ID_MAX) {
        return skiff_refuse("an active message's id", id, UCT_AM_ID_MAX - 1);
    }
    if (length > limit) {
        return skiff_refuse("an active message's length", length, limit);
    }

    /* It needs a credit even with a ring: what is packed later may not fit there. */
    status = skiff_rc_ep_begin(ep);
    if (status == UCS_OK && !skiff_rc_tx_has_credit(ep->conn)) {
        skiff_rc_conn_schedule(ep->conn); /* to be probed, even if the caller only retries */
        return UCS_ERR_NO_RESOURCE;
    }
    return status;
}

/* Whether the connection is clear, and has a send buffer to spare. */
static UCS_F_ALWAYS_INLINE bool is_clear_with_buffer(const skiff_rc_conn_t *conn, uint8_t id)
{
    return ucs_likely(skiff_rc_tx_is_clear(conn) && !skiff_rc_tx_buffers_are_scarce(conn->iface) &&
                      id < UCT_AM_ID_MAX);
}

/* With UCS_OK, the connection has slots, a send buffer and a credit. */
static UCS_F_ALWAYS_INLINE ucs_status_t begin(skiff_rc_ep_t *ep, uint8_t id, size_t length)
{
    const skiff_rc_conn_t *conn = ep->usable_conn;

    if (ucs_likely(is_clear_with_buffer(conn, id) && skiff_rc_tx_has_credit(conn) &&
                   length <= conn->iface->config.segment_size)) {
        return UCS_OK;
    }
    return begin_with_checks(ep, id, length);
}

/* A write may become visible before an earlier one, such as a put. A send may not. */
static UCS_F_ALWAYS_INLINE bool suits_ring(const skiff_rc_tx_t *tx, size_t length)
{
    return length <= tx->ring.ring.max_length && tx->ring.first != 0 &&
           (tx->conditions & SKIFF_RC_AFTER_PUT) == 0;
}

/* Returns false if the ring is full. *address is where the record's write starts. */
static UCS_F_ALWAYS_INLINE bool take_ring_room(skiff_rc_conn_t *conn, size_t length,
                                               uint64_t *address)
{
    skiff_ring_writer_t *ring = &conn->tx.ring;

    return skiff_ring_try_reserve(ring, length, address) ||
           skiff_ring_reserve(ring, length, conn->rx.last.ring_ack, address);
}

/* Spends a credit on a message that goes by send/receive, and counts why it does. */
static UCS_F_ALWAYS_INLINE void count_send(skiff_rc_conn_t *conn, size_t length)
{
    skiff_counters_t *counters = &conn->iface->counters;
    skiff_rc_tx_t *tx = &conn->tx;

    skiff_assert(skiff_rc_tx_has_credit(conn));
    tx->flow.credits_needed++;
    if (length > tx->ring.ring.max_length) {
        counters->ring_too_long++;
    } else if (tx->ring.first == 0) {
        ++*tx->poster.no_ring_counter;
    } else if ((tx->conditions & SKIFF_RC_AFTER_PUT) != 0) {
        counters->ring_behind_put++;
    } else {
        counters->ring_full++;
    }
}

/* Posts a send buffer whose payload has been framed as a ring record. */
static UCS_F_ALWAYS_INLINE ucs_status_t write_buffer(skiff_rc_conn_t *conn,
                                                     skiff_rc_buffer_t *buffer, bool ordered,
                                                     bool clear, size_t length, uint64_t address)
{
    conn->iface->counters.ring_sent++;
    return skiff_rc_post_buffer(
        conn, buffer,
        (skiff_rc_transfer_t){.opcode = IBV_WR_RDMA_WRITE,
                              .kind = SKIFF_RC_KIND_AM,
                              .clear = clear,
                              .data = buffer->payload - skiff_ring_lead(ordered),
                              .size = length + SKIFF_RING_OVERHEAD,
                              .address = address,
                              .rkey = conn->tx.poster.ring_rkey});
}

static UCS_F_NOINLINE ucs_status_t send_buffer(skiff_rc_conn_t *conn, uint8_t id,
                                               skiff_rc_buffer_t *buffer, size_t length)
{
    ucs_status_t status;

    count_send(conn, length);
    status = skiff_rc_post_buffer(
        conn, buffer,
        (skiff_rc_transfer_t){.opcode = IBV_WR_SEND,
                              .kind = SKIFF_RC_KIND_AM,
                              .data = skiff_rc_frame_send(conn, SKIFF_RC_AM + id, buffer, length),
                              .size = sizeof(skiff_rc_header_t) + length});
    conn->tx.order.last_send = conn->tx.sq.posted;
    return status;
}

static UCS_F_NOINLINE ucs_status_t seal_and_write(skiff_rc_conn_t *conn, uint8_t id,
                                                  skiff_rc_buffer_t *buffer, size_t length,
                                                  uint64_t address)
{
    bool ordered = conn->tx.ring.ring.ordered;

    skiff_ring_seal(ordered, buffer->payload, skiff_rc_tx_header(conn, SKIFF_RC_AM + id, length));
    return write_buffer(conn, buffer, ordered, false, length, address);
}

/* Sends the payload that a send buffer has been filled with. */
static UCS_F_ALWAYS_INLINE ucs_status_t finish(skiff_rc_conn_t *conn, uint8_t id,
                                               skiff_rc_buffer_t *buffer, size_t length)
{
    uint64_t address;

    if (suits_ring(&conn->tx, length) && take_ring_room(conn, length, &address)) {
        return seal_and_write(conn, id, buffer, length, address);
    }
    return send_buffer(conn, id, buffer, length);
}

static UCS_F_ALWAYS_INLINE skiff_rc_buffer_t *fill_buffer(skiff_rc_conn_t *conn, uint64_t header,
                                                          const void *payload, size_t length)
{
    skiff_rc_buffer_t *buffer = skiff_send_pool_get(&conn->iface->tx.buffers);

    *(skiff_word_t *)buffer->payload = header;
    if (length != 0) {
        memcpy(buffer->payload + sizeof(header), payload, length);
    }
    return buffer;
}

/* Any am_short() can go this way. */
static UCS_F_NOINLINE ucs_status_t short_general(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                 const void *payload, unsigned length)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    size_t total = sizeof(header) + length;
    ucs_status_t status = begin(ep, id, total);

    if (status != UCS_OK) {
        return status;
    }
    return finish(ep->conn, id, fill_buffer(ep->conn, header, payload, length), total);
}

/* These two write a record on a connection that is clear. */
static UCS_F_NOINLINE ucs_status_t copy_and_write(skiff_rc_conn_t *conn, uint8_t id,
                                                  uint64_t header, const void *payload,
                                                  size_t length, uint64_t address)
{
    skiff_rc_buffer_t *buffer = fill_buffer(conn, header, payload, length);
    size_t total = sizeof(header) + length;

    skiff_ring_seal(true, buffer->payload, skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total));
    return write_buffer(conn, buffer, true, true, total, address);
}

/* A record with a checksum is added up as it is copied, which saves a pass over it. */
static UCS_F_NOINLINE ucs_status_t sum_and_write(skiff_rc_conn_t *conn, uint8_t id, uint64_t header,
                                                 const void *payload, size_t length,
                                                 uint64_t address)
{
    skiff_rc_buffer_t *buffer = skiff_send_pool_get(&conn->iface->tx.buffers);
    size_t total = sizeof(header) + length;
    uint64_t wire = skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total).word;
    skiff_pair_t sum = skiff_sum_pair((skiff_pair_t){wire, header});

    *(skiff_word_t *)buffer->payload = header;
    sum += skiff_copy_and_sum_long(buffer->payload + sizeof(header), payload, length);
    skiff_ring_frame(false, buffer->payload, wire, total, skiff_sum_total(sum));
    return write_buffer(conn, buffer, false, true, total, address);
}

/*
 * Sends a message that is too long to be inline. Its length is known in advance, so it needs no
 * credit if it fits the ring.
 */
static UCS_F_NOINLINE ucs_status_t short_buffered(uct_ep_h ep, uint8_t id, uint64_t header,
                                                  const void *payload, unsigned length)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;
    uint64_t address;

    if (length > conn->tx.poster.max_ring_payload || length < SKIFF_RING_UNIT ||
        !is_clear_with_buffer(conn, id) ||
        !take_ring_room(conn, sizeof(header) + length, &address)) {
        return short_general(ep, id, header, payload, length);
    }
    if (conn->tx.ring.ring.ordered) {
        return copy_and_write(conn, id, header, payload, length, address);
    }
    return sum_and_write(conn, id, header, payload, length, address);
}

/* Copies a message that is short enough to be inline, and returns its payload's sum. */
static UCS_F_ALWAYS_INLINE skiff_pair_t copy_inline(char *to, short_message_t message,
                                                    bool one_word)
{
    skiff_word_t *words = (skiff_word_t *)to;

    words[0] = message.header;
    if (!one_word) {
        return skiff_copy_and_sum((char *)&words[1], message.payload, message.length);
    }
    words[1] = skiff_load_short(message.payload, message.length);
    return skiff_sum_pair((skiff_pair_t){words[1], 0});
}

static UCS_F_ALWAYS_INLINE void frame_inline(bool ordered, char *record, uint64_t wire,
                                             short_message_t message, bool one_word)
{
    char *body = record + skiff_ring_lead(ordered);
    skiff_pair_t sum = copy_inline(body, message, one_word);

    skiff_ring_frame(ordered, body, wire, sizeof(message.header) + message.length,
                     skiff_sum_total(sum + skiff_sum_pair((skiff_pair_t){wire, message.header})));
}

static UCS_F_ALWAYS_INLINE ucs_status_t write_inline(skiff_rc_conn_t *conn, skiff_rc_inline_t how,
                                                     uint8_t id, short_message_t message,
                                                     uint64_t address)
{
    size_t total = sizeof(message.header) + message.length;
    skiff_rc_draft_t draft;
    uint64_t wire;

    conn->iface->counters.ring_sent++;
    draft = skiff_rc_inline_open(conn, how, total + SKIFF_RING_OVERHEAD, address);
    wire = skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total).word;
    if (conn->tx.ring.ring.ordered) {
        frame_inline(true, draft.data, wire, message, how.one_block);
    } else {
        frame_inline(false, draft.data, wire, message, how.one_block);
    }
    return skiff_rc_inline_post(conn, how, draft, total + SKIFF_RING_OVERHEAD);
}

static UCS_F_ALWAYS_INLINE ucs_status_t send_inline(skiff_rc_conn_t *conn, skiff_rc_inline_t how,
                                                    uint8_t id, short_message_t message)
{
    size_t total = sizeof(message.header) + message.length;
    uint64_t wire = skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total).word;
    skiff_rc_draft_t draft = skiff_rc_inline_open(conn, how, sizeof(wire) + total, 0);

    conn->tx.order.last_send = conn->tx.sq.posted;
    conn->tx.flow.credits_needed++;
    ++*conn->tx.poster.no_ring_counter;
    *(skiff_word_t *)draft.data = wire;
    copy_inline(draft.data + sizeof(wire), message, how.one_block);
    return skiff_rc_inline_post(conn, how, draft, sizeof(wire) + total);
}

/* The fast path. A payload of one word makes a record of one unit, and a WQE of one block. */
static UCS_F_ALWAYS_INLINE ucs_status_t short_inline(uct_ep_h ep, uint8_t id,
                                                     short_message_t message, bool direct,
                                                     bool one_word)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;
    size_t total = sizeof(message.header) + message.length;
    uint64_t address;

    if (ucs_unlikely(!skiff_rc_tx_is_clear(conn) || id >= UCT_AM_ID_MAX)) {
        return short_general(ep, id, message.header, message.payload, message.length);
    }

    /* Or the compiler keeps all that was tested in registers, which it then has to save. */
    ucs_compiler_fence();
    if (skiff_ring_try_reserve(&conn->tx.ring, one_word ? SKIFF_RING_ONE_UNIT : total, &address)) {
        return write_inline(conn, (skiff_rc_inline_t){direct, true, one_word}, id, message,
                            address);
    }
    if (conn->tx.ring.first == 0 && skiff_rc_tx_has_credit(conn)) {
        return send_inline(conn, (skiff_rc_inline_t){direct, false, one_word}, id, message);
    }
    return short_general(ep, id, message.header, message.payload, message.length);
}

/* Each case has a function of its own, so that it saves only the registers that it needs. */
static UCS_F_NOINLINE ucs_status_t word_by_verbs(uct_ep_h ep, uint8_t id, uint64_t header,
                                                 const void *payload, unsigned length)
{
    return short_inline(ep, id, (short_message_t){header, payload, length}, false, true);
}

static UCS_F_NOINLINE ucs_status_t word_direct(uct_ep_h ep, uint8_t id, uint64_t header,
                                               const void *payload, unsigned length)
{
    return short_inline(ep, id, (short_message_t){header, payload, length}, true, true);
}

static UCS_F_NOINLINE ucs_status_t more_by_verbs(uct_ep_h ep, uint8_t id, uint64_t header,
                                                 const void *payload, unsigned length)
{
    return short_inline(ep, id, (short_message_t){header, payload, length}, false, false);
}

static UCS_F_NOINLINE ucs_status_t more_direct(uct_ep_h ep, uint8_t id, uint64_t header,
                                               const void *payload, unsigned length)
{
    return short_inline(ep, id, (short_message_t){header, payload, length}, true, false);
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_short(uct_ep_h ep, uint8_t id, uint64_t header,
                                                 const void *payload, unsigned length, bool direct)
{
    if (length <= sizeof(uint64_t)) {
        return (direct ? word_direct : word_by_verbs)(ep, id, header, payload, length);
    }
    if (length <= skiff_rc_ep(ep)->usable_conn->tx.poster.max_inline_payload) {
        return (direct ? more_direct : more_by_verbs)(ep, id, header, payload, length);
    }
    return short_buffered(ep, id, header, payload, length);
}

static ucs_status_t am_short_by_verbs(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                      unsigned length)
{
    return am_short(ep, id, header, payload, length, false);
}

static ucs_status_t am_short_direct(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                    unsigned length)
{
    return am_short(ep, id, header, payload, length, true);
}

static UCS_F_NOINLINE ucs_status_t short_gathered(uct_ep_h uct_ep, uint8_t id, const uct_iov_t *iov,
                                                  size_t iovcnt)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    size_t length = skiff_iov_total(iov, iovcnt);
    ucs_status_t status = begin(ep, id, length);
    skiff_rc_buffer_t *buffer;

    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    skiff_iov_copy(buffer->payload, iov, iovcnt);
    return finish(ep->conn, id, buffer, length);
}

/* UCP's active messages come as a word of header and a payload, which is what am_short() takes. */
static ucs_status_t am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt)
{
    if (iovcnt != 2 || skiff_iov_length(&iov[0]) != sizeof(uint64_t) ||
        skiff_iov_length(&iov[1]) > UINT_MAX) {
        return short_gathered(ep, id, iov, iovcnt);
    }
    return uct_ep_am_short(ep, id, *(const skiff_word_t *)iov[0].buffer, iov[1].buffer,
                           skiff_iov_length(&iov[1]));
}

static ssize_t am_bcopy(uct_ep_h uct_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                        unsigned flags)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    ucs_status_t status = begin(ep, id, 0);
    skiff_rc_buffer_t *buffer;
    size_t length;

    (void)flags;
    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    length = pack(buffer->payload, arg);
    status = finish(ep->conn, id, buffer, length);
    return status == UCS_OK ? (ssize_t)length : status;
}

/* Sends the header from a send buffer, and the rest from where wr's further parts point. */
static ucs_status_t send_zero_copy(skiff_rc_ep_t *ep, uint8_t id, const uct_iov_t *header,
                                   size_t length, struct ibv_send_wr *wr, uct_completion_t *comp)
{
    skiff_rc_conn_t *conn = ep->conn;
    skiff_rc_op_t *op = skiff_rc_op_create(conn->iface, &ep->super, comp);
    skiff_rc_buffer_t *buffer;
    ucs_status_t status;

    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->zero_copy = true;
    op->buffer = buffer = skiff_send_pool_get(&conn->iface->tx.buffers);
    skiff_iov_copy(buffer->payload, header, 1);
    count_send(conn, length);
    wr->sg_list[0] =
        (struct ibv_sge){(uintptr_t)skiff_rc_frame_send(conn, SKIFF_RC_AM + id, buffer, length),
                         sizeof(skiff_rc_header_t) + header->length, conn->iface->tx.sge.lkey};
    status = skiff_rc_tx_post(conn, wr, SKIFF_RC_KIND_AM, op);
    conn->tx.order.last_send = conn->tx.sq.posted;
    return status == UCS_OK ? UCS_INPROGRESS : status;
}

static ucs_status_t am_zcopy(uct_ep_h uct_ep, uint8_t id, const void *header,
                             unsigned header_length, const uct_iov_t *iov, size_t iovcnt,
                             unsigned flags, uct_completion_t *comp)
{
    const uct_iov_t first = {.buffer = (void *)header, .length = header_length, .count = 1};
    size_t length = header_length + skiff_iov_total(iov, iovcnt);
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_ep->iface);
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    struct ibv_sge sge[SKIFF_RC_MAX_SGE];
    struct ibv_send_wr wr = {.sg_list = sge, .opcode = IBV_WR_SEND};
    skiff_rc_buffer_t *buffer;
    ucs_status_t status;

    (void)flags;
    if (iovcnt > SKIFF_RC_MAX_AM_IOV) {
        return skiff_refuse("the number of buffers", iovcnt, SKIFF_RC_MAX_AM_IOV);
    }
    status = begin(ep, id, length);
    if (status != UCS_OK) {
        return status;
    }

    /*
     * UCP turns to zero-copy from a few hundred bytes, but the ring saves more than the copy costs.
     * A message is also copied if the device cannot gather it.
     */
    if (!suits_ring(&ep->conn->tx, length) && iovcnt < iface->tx.max_sge) {
        wr.num_sge = 1 + skiff_rc_ep_gather(&sge[1], iov, iovcnt, false);
    }
    if (wr.num_sge != 0) {
        return send_zero_copy(ep, id, &first, length, &wr, comp);
    }
    buffer = skiff_send_pool_get(&iface->tx.buffers);
    skiff_iov_copy(buffer->payload, &first, 1);
    skiff_iov_copy(buffer->payload + header_length, iov, iovcnt);
    return finish(ep->conn, id, buffer, length);
}

void SKIFF_VARIANT(skiff_rc_set_am_ops)(uct_iface_ops_t *ops, bool direct)
{
    ops->ep_am_short = direct ? am_short_direct : am_short_by_verbs;
    ops->ep_am_short_iov = am_short_iov;
    ops->ep_am_bcopy = am_bcopy;
    ops->ep_am_zcopy = am_zcopy;
}
