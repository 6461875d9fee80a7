#include "rx.h"

#include "ep.h"
#include "rings.h"
#include "tx.h"
#include "uct/verbs/error.h"
#include "watch.h"

#define SKIFF_RC_CQ_INTERVAL    16   /* progress calls that busy rings may keep from the CQ */
#define SKIFF_RC_CLOCK_INTERVAL 128  /* polls of the CQ to each look at the clock */
#define SKIFF_RC_IDLE_ERASE     1024 /* bytes of a ring that are worth erasing in an idle poll */

void skiff_rc_rx_seek(skiff_rc_conn_t *conn, uint16_t position)
{
    skiff_rc_rx_t *rx = &conn->rx;
    int calm = skiff_ring_straight(&rx->ring, position, conn->tx.last.ring_ack, rx->ring.mask / 2);

    conn->tx.next.ring_ack = position;
    rx->head = (uint64_t *)(rx->ring_base + skiff_ring_offset(&rx->ring, position));
    rx->calm_until = rx->head + SKIFF_RING_UNIT_WORDS * ucs_min(calm, rx->ring.mask / 4);
    rx->erase_from = rx->head + SKIFF_RC_IDLE_ERASE / sizeof(uint64_t);
}

bool skiff_rc_rx_ring_has_record(const skiff_rc_conn_t *conn)
{
    skiff_rc_header_t header;

    return conn->rx.ring_base != NULL &&
           skiff_ring_landed(&conn->rx.ring, conn->rx.head, conn->rx.expected, &header) != NULL;
}

static UCS_F_ALWAYS_INLINE void deliver(skiff_rc_iface_t *iface, skiff_rc_header_t header,
                                        void *payload)
{
    skiff_iface_deliver(&iface->super, (header.word >> 56) - SKIFF_RC_AM, payload, header.length);
}

/*
 * Erases what has been read, so that it can be acknowledged. Doing that for each record would hold
 * up the reply: a post waits for earlier stores, and these need the lines that the device has.
 */
static UCS_F_NOINLINE void ring_erase(skiff_rc_conn_t *conn)
{
    skiff_rc_rx_t *rx = &conn->rx;
    uint16_t position = conn->tx.next.ring_ack;
    char *first = rx->ring_base + skiff_ring_offset(&rx->ring, position);
    size_t size = (char *)rx->head - first;

    /* In parts that libc clears by vector stores. Callgrind counts each byte of a string store. */
    for (size_t done = 0; done < size; done += SKIFF_RC_IDLE_ERASE) {
        memset(first + done, 0, ucs_min(size - done, SKIFF_RC_IDLE_ERASE));
    }
    skiff_rc_rx_seek(conn, skiff_ring_wrap(&rx->ring, position + size / SKIFF_RING_UNIT));
    if ((uint16_t)(conn->tx.next.ring_ack - conn->tx.last.ring_ack) > rx->ring.mask / 2) {
        skiff_rc_tx_owe(conn, SKIFF_RC_CREDIT);
    }
}

/* Delivers the next record, if it has landed. */
static UCS_F_ALWAYS_INLINE bool ring_receive(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn)
{
    skiff_rc_rx_t *rx = &conn->rx;
    skiff_rc_header_t header;
    void *payload = skiff_ring_landed(&rx->ring, rx->head, rx->expected, &header);

    if (payload == NULL) {
        return false;
    }
    rx->expected.seq++;
    rx->last = header;
    rx->traffic++;
    iface->counters.ring_received++;
    deliver(iface, header, payload);

    /* Only now may the room be acknowledged: the handler could have sent, and still be reading. */
    rx->head += skiff_ring_record_units(rx->last.length) * SKIFF_RING_UNIT_WORDS;
    if (ucs_unlikely(rx->head > rx->calm_until)) {
        ring_erase(conn);
    }
    return true;
}

static UCS_F_NOINLINE void protocol_error(skiff_rc_conn_t *conn, const char *what)
{
    conn->rx.refused = true;
    skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "it sent %s; check its memory for corruption", what);
    skiff_rc_conn_lose(conn);
}

static void receive_grant(skiff_rc_conn_t *conn, skiff_rc_header_t header, const void *payload)
{
    const skiff_rc_grant_t *grant = payload;
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_tx_t *tx = &conn->tx;

    if (header.length != sizeof(*grant) || tx->ring_address != 0 || !iface->cm.hello.wants_rings ||
        !skiff_ring_init(&tx->ring, grant->size, grant->max_length, grant->ordered != 0) ||
        (header.ring_ack & tx->ring.mask) > tx->ring.last_start) {
        protocol_error(conn, "a ring that is malformed or unwanted");
        return;
    }
    skiff_rc_tx_settle(conn);
    tx->ring_address = grant->address;
    tx->ring_position = header.ring_ack;
    tx->quick_wr.wr.rdma.rkey = grant->rkey;
}

/*
 * Completions cannot tell what a closing peer has missed. Its device acknowledges messages until
 * the QP is gone, and ours may flush one that has arrived. So the goodbye counts them.
 */
static void receive_goodbye(skiff_rc_conn_t *conn, skiff_rc_header_t header, const void *payload)
{
    const skiff_rc_goodbye_t *goodbye = payload;
    uint16_t missed;

    if (header.length != sizeof(*goodbye)) {
        protocol_error(conn, "a goodbye that is malformed");
        return;
    }
    missed = conn->tx.next.seq - conn->tx.controls - goodbye->arrived;
    conn->peer_closed = true;
    if (missed == 0) {
        skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET, "it has closed its interface");
        return;
    }
    skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET,
                       "it has closed its interface, and missed the last %u of the messages sent",
                       missed);
    conn->tx.broken = true;
    skiff_rc_conn_lose(conn);
}

static void receive_control(skiff_rc_conn_t *conn, skiff_rc_header_t header, const void *payload)
{
    switch (header.type) {
    case SKIFF_RC_GRANT:
        receive_grant(conn, header, payload);
        break;
    case SKIFF_RC_REVOKE:
        skiff_rc_tx_settle(conn);
        conn->tx.ring_address = 0;
        skiff_rc_tx_owe(conn, SKIFF_RC_RELEASE);
        break;
    case SKIFF_RC_RELEASE:
        if (!conn->rx.revoked || (conn->tx.owed & UCS_BIT(SKIFF_RC_REVOKE)) != 0) {
            protocol_error(conn, "back a ring that it was not asked for");
            break;
        }
        conn->iface->counters.rings_returned++;
        skiff_rc_rings_reclaim(conn);
        break;
    case SKIFF_RC_CLOSE:
        receive_goodbye(conn, header, payload);
        break;
    case SKIFF_RC_CREDIT:
        break;
    default:
        protocol_error(conn, "a message of an unknown type");
    }
}

/* Returns whether the message was the hello that a call through RDMA-CM starts with. */
static UCS_F_NOINLINE bool receive_first(skiff_rc_conn_t *conn, const void *message, size_t size)
{
    bool is_hello = conn->rx.awaits_hello;
    skiff_rc_hello_t hello;

    if (is_hello) {
        if (!skiff_rc_hello_parse(message, size, &hello) || hello.from.id != conn->peer.iface.id ||
            hello.version != SKIFF_RC_WIRE_VERSION || hello.refusal != SKIFF_RC_REFUSED_NOTHING) {
            protocol_error(conn, "no hello");
            return true;
        }
        conn->hello = hello;
        conn->rx.awaits_hello = false;
    }
    if (conn->state == SKIFF_RC_CONN_CONNECTING) {
        skiff_rc_cm_confirm(conn);
        skiff_rc_conns_update(conn->iface);
    }
    return is_hello;
}

/* Sees to all but the active message that is due. Returns whether the message is now such a one. */
static UCS_F_NOINLINE bool receive_unusual(skiff_rc_conn_t *conn, const skiff_rc_header_t *message,
                                           size_t size)
{
    skiff_rc_header_t header = *message;

    if (conn->state != SKIFF_RC_CONN_READY &&
        (conn->rx.refused || receive_first(conn, message, size))) {
        return false;
    }

    /* This completion proves that the records before the message have landed. They go first. */
    while (header.seq != conn->rx.expected.seq) {
        if (conn->rx.ring_base == NULL || !ring_receive(conn->iface, conn)) {
            protocol_error(conn, "a message out of sequence");
            return false;
        }
    }
    if (size != sizeof(header) + header.length) {
        protocol_error(conn, "a message of the wrong length");
        return false;
    }
    if ((uint8_t)(header.type - SKIFF_RC_AM) < SKIFF_RC_AM_IDS) {
        return true;
    }
    conn->rx.expected.seq++;
    conn->rx.controls++;
    conn->rx.last = header;
    receive_control(conn, header, message + 1);
    return false;
}

static UCS_F_ALWAYS_INLINE void receive(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn,
                                        skiff_rc_header_t *message, size_t size)
{
    if (ucs_unlikely(conn->state != SKIFF_RC_CONN_READY ||
                     (message->word & SKIFF_RING_EXPECTED_BITS) != conn->rx.expected.word ||
                     size != sizeof(*message) + message->length) &&
        !receive_unusual(conn, message, size)) {
        return;
    }
    conn->rx.last = *message;
    conn->rx.expected.seq++;
    conn->tx.next.send_ack++;
    iface->counters.send_received++;
    deliver(iface, conn->rx.last, message + 1);
    if (ucs_unlikely((uint8_t)(conn->tx.next.send_ack - conn->tx.last.send_ack) * 2U >=
                     iface->config.window)) {
        skiff_rc_tx_owe(conn, SKIFF_RC_CREDIT);
    }
    if (iface->config.fast_path && conn->rx.last.length <= skiff_rc_iface_ring_max(iface)) {
        skiff_rc_rings_note(conn);
    }
}

/* A receive that is only flushed has cost nothing: peers may leave at any time. */
static UCS_F_NOINLINE void receive_failed(skiff_rc_conn_t *conn, enum ibv_wc_status status)
{
    if (conn->state == SKIFF_RC_CONN_FAILED) {
        return;
    }
    if (status == IBV_WC_WR_FLUSH_ERR) {
        skiff_rc_conn_fail(conn, skiff_wc_status(status), "%s", skiff_wc_advice(status));
        return;
    }
    skiff_rc_conn_fail(conn, skiff_wc_status(status), "a receive ended in %s: %s",
                       ibv_wc_status_str(status), skiff_wc_advice(status));
    skiff_rc_conn_lose(conn);
}

static UCS_F_ALWAYS_INLINE void receive_repost(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn,
                                               uint64_t buffer)
{
    if (iface->receives.srq != NULL) {
        skiff_recv_pool_put(&iface->receives, buffer);
    } else if (conn != NULL && conn->state != SKIFF_RC_CONN_FAILED &&
               ucs_unlikely(skiff_recv_pool_put(conn->rx.receives, buffer) != UCS_OK)) {
        skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "the device refused receives");
        skiff_rc_conn_lose(conn);
    }
}

static UCS_F_ALWAYS_INLINE skiff_rc_conn_t *conn_of(skiff_rc_iface_t *iface, uint32_t qp_num)
{
    if (ucs_unlikely(iface->recent == NULL || iface->recent_qp_num != qp_num)) {
        iface->recent = skiff_rc_conn_find(iface, qp_num);
        iface->recent_qp_num = qp_num;
    }
    return iface->recent;
}

/* A send's completion, or a receive that has failed. */
static UCS_F_NOINLINE void complete_other(skiff_rc_iface_t *iface, const struct ibv_wc *place)
{
    struct ibv_wc wc = *place;
    skiff_rc_conn_t *conn = conn_of(iface, wc.qp_num);

    if (wc.wr_id % SKIFF_RC_KINDS == SKIFF_RC_KIND_RECV) {
        if (conn != NULL) {
            receive_failed(conn, wc.status);
        }
        receive_repost(iface, conn, wc.wr_id);
    } else if (conn != NULL) {
        skiff_rc_tx_complete(conn, &wc);
    }
}

/* wc is read first: whatever is called may fetch from the queue, and so move it. */
static UCS_F_ALWAYS_INLINE void complete(skiff_rc_iface_t *iface, const struct ibv_wc *wc)
{
    uint64_t buffer = wc->wr_id;
    size_t size = wc->byte_len;
    skiff_rc_conn_t *conn;

    if (ucs_unlikely(buffer % SKIFF_RC_KINDS != SKIFF_RC_KIND_RECV ||
                     wc->status != IBV_WC_SUCCESS)) {
        complete_other(iface, wc);
        return;
    }
    conn = conn_of(iface, wc->qp_num);
    if (ucs_likely(conn != NULL)) {
        receive(iface, conn, (skiff_rc_header_t *)(uintptr_t)buffer, size);
    }
    receive_repost(iface, conn, buffer);
}

static UCS_F_NOINLINE void keep_house(skiff_rc_iface_t *iface)
{
    uint64_t now = skiff_now();

    iface->clock_countdown = SKIFF_RC_CLOCK_INTERVAL;
    if (now >= iface->next_period) {
        iface->next_period = now + skiff_rc_rings_period(iface);
        skiff_rc_rings_review(iface);
    }
    if (now >= iface->next_watch) {
        iface->next_watch = now + SKIFF_RC_WATCH_INTERVAL;
        skiff_rc_watch(iface, now);
        skiff_rc_conns_reap(iface, now);
    }
}

/* Retries what has waited, now that something has happened. */
static UCS_F_NOINLINE unsigned progress_waiters(skiff_rc_iface_t *iface, unsigned count)
{
    if (count != 0 || iface->kicked) {
        iface->kicked = false;
        if (!ucs_list_is_empty(&iface->waiting)) {
            count += skiff_rc_conns_dispatch(iface);
        }
        skiff_rc_iface_end_flushes(iface, UCS_OK);
    }
    if (!ucs_list_is_empty(&iface->waiting)) {
        iface->cq_countdown = 1;
    }
    return count;
}

/* All but the rings. count is what they have delivered. */
static UCS_F_NOINLINE unsigned progress_rest(skiff_rc_iface_t *iface, unsigned count)
{
    if (ucs_unlikely(atomic_load_explicit(&iface->cm.has_news, memory_order_relaxed))) {
        count += skiff_rc_conns_update(iface);
    }

    skiff_cq_fetch(&iface->cq);
    for (; skiff_cq_has_backlog(&iface->cq); count++) {
        complete(iface, skiff_cq_next(&iface->cq));
    }

    iface->cq_countdown = SKIFF_RC_CQ_INTERVAL;
    if (ucs_unlikely(iface->kicked || !ucs_list_is_empty(&iface->waiting) ||
                     !ucs_list_is_empty(&iface->tx.flushes))) {
        count = progress_waiters(iface, count);
    }
    if (ucs_unlikely(--iface->clock_countdown == 0)) {
        keep_house(iface);
    }
    return count;
}

static UCS_F_ALWAYS_INLINE unsigned progress_after_rings(skiff_rc_iface_t *iface, unsigned count)
{
    return --iface->cq_countdown != 0 ? count : progress_rest(iface, count);
}

/* The rings from this one on, once one has had work. count is what has been delivered. */
static UCS_F_NOINLINE unsigned progress_further_rings(skiff_rc_iface_t *iface,
                                                      skiff_rc_conn_t *conn, unsigned count)
{
    for (; conn != NULL; conn = conn->rx.next_holder) {
        if (ring_receive(iface, conn)) {
            count++;
        } else if (conn->rx.head >= conn->rx.erase_from) {
            ring_erase(conn);
        }
    }
    return count != 0 ? progress_after_rings(iface, count) : progress_rest(iface, 0);
}

/* One record from each ring. A second look would mostly find nothing, and delay the caller. */
unsigned skiff_rc_iface_progress(uct_iface_h uct_iface)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);

    for (skiff_rc_conn_t *conn = iface->rings.holders; conn != NULL; conn = conn->rx.next_holder) {
        if (ring_receive(iface, conn)) {
            return conn->rx.next_holder == NULL
                       ? progress_after_rings(conn->iface, 1)
                       : progress_further_rings(conn->iface, conn->rx.next_holder, 1);
        }
        if (ucs_unlikely(conn->rx.head >= conn->rx.erase_from)) {
            return progress_further_rings(iface, conn, 0);
        }
    }
    return progress_rest(iface, 0);
}
