/* Sending active messages: the quick paths, into the ring or by send, and the general path. */
#include "ep.h"
#include "post.h"

_Static_assert(UCT_AM_ID_MAX == SKIFF_RC_AM_IDS, "the wire has a type for each id");

static UCS_F_ALWAYS_INLINE ucs_status_t am_begin(skiff_rc_ep_t *ep, uint8_t id, size_t length)
{
    size_t limit = skiff_rc_iface(ep->super.iface)->config.segment_size;
    ucs_status_t status;

    if (ucs_unlikely(id >= UCT_AM_ID_MAX)) {
        return skiff_refuse("an active message's id", id, UCT_AM_ID_MAX - 1);
    }
    if (ucs_unlikely(length > limit)) {
        return skiff_refuse("an active message's length", length, limit);
    }

    /* It needs a credit even with a ring: what is packed later may not fit there. */
    status = skiff_rc_ep_begin(ep);
    if (ucs_unlikely(status == UCS_OK && !skiff_rc_tx_has_credit(ep->conn))) {
        skiff_rc_conn_schedule(ep->conn); /* to be probed, even if the caller only retries */
        return UCS_ERR_NO_RESOURCE;
    }
    return status;
}

/* A write may become visible before an earlier one, such as a put. A receive's completion may not.
 */
static bool suits_ring(const skiff_rc_tx_t *tx, size_t length)
{
    return tx->ring_address != 0 && length <= tx->ring.max_length && !tx->put_before_send;
}

/* Counts a message that goes by send/receive, and why. */
static UCS_F_ALWAYS_INLINE void count_send(skiff_rc_conn_t *conn, size_t length)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_counters_t *counters = &iface->counters;
    skiff_rc_tx_t *tx = &conn->tx;

    tx->sends++;
    counters->send_sent++;
    if (skiff_rc_tx_shuns_rings(conn)) {
        counters->ring_off++;
    } else if (length >
               (tx->ring_address != 0 ? tx->ring.max_length : skiff_rc_iface_ring_max(iface))) {
        counters->ring_too_long++;
    } else if (tx->ring_address == 0) {
        counters->ring_absent++;
    } else if (tx->put_before_send) {
        counters->ring_behind_put++;
    } else {
        counters->ring_full++;
    }
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_post(skiff_rc_conn_t *conn, uint8_t id,
                                                skiff_rc_buffer_t *buffer, size_t length)
{
    skiff_rc_tx_t *tx = &conn->tx;
    uint16_t next = skiff_ring_advance(&tx->ring, tx->ring_position, length);
    struct ibv_send_wr wr;
    uint64_t *record;

    if (!suits_ring(tx, length) || !skiff_ring_has_room(&tx->ring, next, conn->rx.last.ring_ack)) {
        count_send(conn, length);
        return skiff_rc_post_send(conn, SKIFF_RC_KIND_AM, SKIFF_RC_AM + id, buffer, length);
    }
    record = skiff_rc_buffer_lead(buffer, tx->ring.lead);
    skiff_rc_wr_init(&wr, IBV_WR_RDMA_WRITE,
                     tx->ring_address + skiff_ring_offset(&tx->ring, tx->ring_position),
                     tx->quick_wr.wr.rdma.rkey);
    skiff_ring_seal(&tx->ring, record, skiff_rc_tx_header(conn, SKIFF_RC_AM + id, length));
    tx->ring_position = next;
    conn->iface->counters.ring_sent++;
    return skiff_rc_post_buffer(conn, &wr, SKIFF_RC_KIND_AM, buffer, record,
                                skiff_ring_record_size(length));
}

/* Sends the payload of a send buffer: through the ring if it may, else by send. */
static ucs_status_t am_finish(skiff_rc_conn_t *conn, uint8_t id, skiff_rc_buffer_t *buffer,
                              size_t length)
{
    ucs_status_t status = am_post(conn, id, buffer, length);

    /* The next message is probably like this one. */
    if (length <= conn->iface->tx.max_inline) {
        skiff_rc_tx_quicken(conn);
    }
    return status;
}

static UCS_F_NOINLINE ucs_status_t am_short_general(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                    const void *payload, unsigned length)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    ucs_status_t status = am_begin(ep, id, sizeof(header) + length);
    skiff_rc_buffer_t *buffer;

    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    memcpy(buffer->payload, &header, sizeof(header));
    if (length != 0) {
        memcpy(buffer->payload + sizeof(header), payload, length);
    }
    return am_finish(ep->conn, id, buffer, sizeof(header) + length);
}

static UCS_F_ALWAYS_INLINE ucs_status_t quick_post(skiff_rc_conn_t *conn)
{
    int error = ibv_post_send(conn->qp, &conn->tx.quick_wr, &conn->tx.refused);

    return ucs_likely(error == 0) ? UCS_OK : skiff_rc_tx_refused(conn, SKIFF_RC_KIND_QUICK, error);
}

/* Without a ring: one inline send from a prepared request. */
static UCS_F_ALWAYS_INLINE ucs_status_t quick_send(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                   const void *payload, unsigned length)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(uct_ep)->quick_conn;
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;
    size_t total = sizeof(header) + length;

    if (ucs_unlikely(tx->quick_sends == 0 || skiff_rc_tx_room_is_scarce(iface) ||
                     id >= UCT_AM_ID_MAX)) {
        return am_short_general(uct_ep, id, header, payload, length);
    }

    iface->tx.room--;
    iface->counters.send_sent++;
    ++*tx->quick_reason;
    tx->quick_sends--;
    tx->posted++;
    tx->sends++;
    tx->quick_sge.length = sizeof(skiff_rc_header_t) + total;
    iface->tx.stage[0] = skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total).word;
    iface->tx.stage[1] = header;
    skiff_copy_short((char *)&iface->tx.stage[2], payload, length);
    return quick_post(conn);
}

static UCS_F_ALWAYS_INLINE void quick_pack(bool ordered, uint64_t *record, uint64_t wire,
                                           uint64_t header, const void *payload, size_t length)
{
    uint64_t *body = record + (ordered ? 1 : 2);

    body[0] = header;
    skiff_copy_short((char *)&body[1], payload, length);
    skiff_ring_frame(ordered, record, wire, sizeof(header) + length);
}

/* The fast path: one inline write from a prepared request. skiff_rc_tx_quicken() did the checks. */
static UCS_F_ALWAYS_INLINE ucs_status_t quick_write(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                    const void *payload, unsigned length)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(uct_ep)->quick_conn;
    skiff_rc_tx_t *tx = &conn->tx;
    size_t total = sizeof(header) + length;
    size_t units = skiff_ring_record_units(total);
    uint64_t *record;
    uint64_t wire;

    if (ucs_unlikely(id >= UCT_AM_ID_MAX || tx->ring_position + units > tx->quick_end)) {
        return am_short_general(uct_ep, id, header, payload, length);
    }

    tx->quick--;
    tx->quick_wr.wr.rdma.remote_addr =
        tx->quick_origin + (size_t)tx->ring_position * SKIFF_RING_UNIT;
    tx->ring_position += units;
    tx->quick_sge.length = skiff_ring_record_size(total);
    record = (uint64_t *)(uintptr_t)tx->quick_sge.addr;
    wire = skiff_rc_tx_header(conn, SKIFF_RC_AM + id, total).word;
    if (skiff_ring_is_ordered(&tx->ring)) {
        quick_pack(true, record, wire, header, payload, length);
    } else {
        quick_pack(false, record, wire, header, payload, length);
    }
    return quick_post(conn);
}

/* The length is within quick_max, or no quick message is allowed. */
static UCS_F_ALWAYS_INLINE ucs_status_t am_short_quick(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                       const void *payload, unsigned length)
{
    return ucs_likely(skiff_rc_ep(uct_ep)->quick_conn->tx.quick != 0)
               ? quick_write(uct_ep, id, header, payload, length)
               : quick_send(uct_ep, id, header, payload, length);
}

static UCS_F_NOINLINE ucs_status_t am_short_units(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                  const void *payload, unsigned length)
{
    return am_short_quick(uct_ep, id, header, payload, length);
}

/* The copy for a record of one unit needs no loop, and so has fewer registers to save. */
ucs_status_t skiff_rc_ep_am_short(uct_ep_h uct_ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length)
{
    if (ucs_likely(length <= SKIFF_RING_ONE_UNIT - sizeof(header))) {
        return am_short_quick(uct_ep, id, header, payload, length);
    }
    return length <= skiff_rc_ep(uct_ep)->quick_conn->tx.quick_max
               ? am_short_units(uct_ep, id, header, payload, length)
               : am_short_general(uct_ep, id, header, payload, length);
}

static UCS_F_NOINLINE ucs_status_t am_short_gather(uct_ep_h uct_ep, uint8_t id,
                                                   const uct_iov_t *iov, size_t iovcnt)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    size_t length = skiff_iov_total(iov, iovcnt);
    ucs_status_t status = am_begin(ep, id, length);
    skiff_rc_buffer_t *buffer;

    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    skiff_iov_copy(buffer->payload, iov, iovcnt);
    return am_finish(ep->conn, id, buffer, length);
}

/* UCP's active messages come as a word of header and a payload, which the quick paths can send. */
ucs_status_t skiff_rc_ep_am_short_iov(uct_ep_h uct_ep, uint8_t id, const uct_iov_t *iov,
                                      size_t iovcnt)
{
    uint64_t header;

    if (iovcnt != 2 || skiff_iov_length(&iov[0]) != sizeof(header) ||
        skiff_iov_length(&iov[1]) > UINT_MAX) {
        return am_short_gather(uct_ep, id, iov, iovcnt);
    }
    memcpy(&header, iov[0].buffer, sizeof(header));
    return skiff_rc_ep_am_short(uct_ep, id, header, iov[1].buffer, skiff_iov_length(&iov[1]));
}

ssize_t skiff_rc_ep_am_bcopy(uct_ep_h uct_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    ucs_status_t status = am_begin(ep, id, 0);
    size_t length;
    skiff_rc_buffer_t *buffer;

    (void)flags;
    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    length = pack(buffer->payload, arg);
    status = am_finish(ep->conn, id, buffer, length);
    return status == UCS_OK ? (ssize_t)length : status;
}

ucs_status_t skiff_rc_ep_am_zcopy(uct_ep_h uct_ep, uint8_t id, const void *header,
                                  unsigned header_length, const uct_iov_t *iov, size_t iovcnt,
                                  unsigned flags, uct_completion_t *comp)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_ep->iface);
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    struct ibv_sge sge[SKIFF_RC_MAX_SGE];
    struct ibv_send_wr wr = {.sg_list = sge, .opcode = IBV_WR_SEND};
    skiff_rc_header_t *wire;
    ucs_status_t status;
    skiff_rc_op_t *op;
    size_t length = skiff_iov_total(iov, iovcnt);

    (void)flags;
    if (iovcnt > SKIFF_RC_MAX_AM_IOV) {
        return skiff_refuse("the number of buffers", iovcnt, SKIFF_RC_MAX_AM_IOV);
    }
    status = am_begin(ep, id, header_length + length);
    if (status != UCS_OK) {
        return status;
    }

    /*
     * UCP turns to zero-copy from a few hundred bytes, but the ring saves more than the copy costs.
     * A message is also copied if the device cannot gather it.
     */
    if (suits_ring(&ep->conn->tx, header_length + length) || iovcnt >= iface->tx.max_sge ||
        (wr.num_sge = 1 + skiff_rc_ep_gather(&sge[1], iov, iovcnt, false)) == 0) {
        const uct_iov_t first = {.buffer = (void *)header, .length = header_length, .count = 1};
        skiff_rc_buffer_t *buffer = skiff_send_pool_get(&iface->tx.buffers);

        skiff_iov_copy(buffer->payload, &first, 1);
        skiff_iov_copy(buffer->payload + header_length, iov, iovcnt);
        return am_finish(ep->conn, id, buffer, header_length + length);
    }
    op = skiff_rc_op_create(iface, uct_ep, comp);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    op->zero_copy = true;
    wire = op->buffer = skiff_send_pool_get(&iface->tx.buffers);
    *wire = skiff_rc_tx_header(ep->conn, SKIFF_RC_AM + id, header_length + length);
    if (header_length != 0) {
        memcpy(wire + 1, header, header_length);
    }
    sge[0] = (struct ibv_sge){(uintptr_t)wire, sizeof(*wire) + header_length,
                              iface->tx.buffers.mr->lkey};
    count_send(ep->conn, header_length + length);
    status = skiff_rc_tx_post(ep->conn, &wr, SKIFF_RC_KIND_AM, op);
    return status == UCS_OK ? UCS_INPROGRESS : status;
}
