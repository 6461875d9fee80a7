#include "rx.h"

#include "credits.h"
#include "ep.h"
#include "rings.h"
#include "tx.h"
#include "uct/verbs/error.h"
#include "watch.h"

#define SKIFF_RC_CQ_INTERVAL    16   /* progress calls that busy rings may keep from the CQ */
#define SKIFF_RC_CLOCK_INTERVAL 128  /* polls of the CQ to each look at the clock */
#define SKIFF_RC_IDLE_ERASE     1024 /* bytes of a ring that are worth erasing in an idle poll */

/* Erasing is due at the ring's end, when a quarter has been read, and when a credit is. */
void skiff_rc_rx_seek(skiff_rc_conn_t *conn, uint16_t position)
{
    skiff_rc_reader_t *reader = &conn->rx.reader;
    const skiff_ring_t *ring = &reader->ring;
    int units = skiff_ring_straight(ring, position, conn->tx.flow.last.ring_ack, ring->mask / 2);

    conn->tx.flow.next.ring_ack = position;
    reader->head = reader->base + skiff_ring_offset(ring, position);
    reader->erase_limit = reader->head + (size_t)ucs_min(units, ring->mask / 4) * SKIFF_RING_UNIT;
    reader->idle_erase = reader->head + SKIFF_RC_IDLE_ERASE;
}

void skiff_rc_rx_erase(skiff_rc_conn_t *conn)
{
    const skiff_rc_reader_t *reader = &conn->rx.reader;
    const skiff_rc_flow_t *flow = &conn->tx.flow;
    char *first = reader->base + skiff_ring_offset(&reader->ring, flow->next.ring_ack);
    size_t size = reader->head - first;

    skiff_assert(first <= reader->head &&
                 reader->head <= reader->base + conn->iface->config.ring_size);
    memset(first, 0, size);
    skiff_rc_rx_seek(conn,
                     skiff_ring_wrap(&reader->ring, flow->next.ring_ack + size / SKIFF_RING_UNIT));
    if ((uint16_t)(flow->next.ring_ack - flow->last.ring_ack) > reader->ring.mask / 2) {
        skiff_rc_tx_owe(conn, SKIFF_RC_CREDIT);
    }
}

bool skiff_rc_rx_ring_has_record(const skiff_rc_conn_t *conn)
{
    const skiff_rc_reader_t *reader = &conn->rx.reader;
    skiff_rc_header_t header;

    return reader->base != NULL &&
           skiff_ring_landed(&reader->ring, reader->head, conn->rx.expected, &header) != NULL;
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
    skiff_ring_t ring;

    if (header.length != sizeof(*grant) || conn->tx.ring.first != 0 ||
        !conn->iface->cm.hello.wants_rings || grant->address == 0 ||
        grant->address > UINT64_MAX / 2 ||
        !skiff_ring_init(&ring, grant->size, grant->max_length, grant->ordered != 0) ||
        (header.ring_ack & ring.mask) > ring.last_start) {
        protocol_error(conn, "a ring that is malformed or unwanted");
        return;
    }
    conn->tx.ring.ring = ring;
    skiff_rc_tx_use_ring(conn, grant, header.ring_ack);
}

/*
 * Completions cannot tell what a closing peer has missed. Its device acknowledges messages until
 * the QP is gone, and ours may flush one that has arrived. So CLOSE counts them.
 */
static void receive_close(skiff_rc_conn_t *conn, skiff_rc_header_t header, const void *payload)
{
    const skiff_rc_close_t *message = payload;
    uint16_t missed;

    if (header.length != sizeof(*message)) {
        protocol_error(conn, "a close message that is malformed");
        return;
    }
    missed = skiff_rc_conn_sent(conn) - message->arrived;
    conn->peer_closed = true;
    if (missed == 0) {
        skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET, "it has closed its interface");
        return;
    }
    skiff_rc_conn_fail(conn, UCS_ERR_CONNECTION_RESET,
                       "it has closed its interface, and missed the last %u of the messages sent",
                       missed);
    conn->ops_fail = true;
    skiff_rc_conn_lose(conn);
}

static void receive_control(skiff_rc_conn_t *conn, skiff_rc_header_t header, const void *payload)
{
    switch (header.type) {
    case SKIFF_RC_GRANT:
        receive_grant(conn, header, payload);
        break;
    case SKIFF_RC_REVOKE:
        skiff_rc_tx_drop_ring(conn);
        skiff_rc_tx_owe(conn, SKIFF_RC_RELEASE);
        break;
    case SKIFF_RC_RELEASE:
        if (!conn->rx.reader.revoked || (conn->tx.flow.owed & UCS_BIT(SKIFF_RC_REVOKE)) != 0) {
            protocol_error(conn, "back a ring that it was not asked for");
            break;
        }
        conn->iface->counters.rings_returned++;
        skiff_rc_rings_reclaim(conn);
        break;
    case SKIFF_RC_CLOSE:
        receive_close(conn, header, payload);
        break;
    case SKIFF_RC_CREDIT:
        break;
    case SKIFF_RC_ENTER:
        if (conn->iface->peer_enters != NULL) {
            conn->iface->peer_enters(conn);
            break;
        }
        /* fall through */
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
        if (conn->rx.reader.base == NULL || !skiff_rc_rx_poll_ring(conn->iface, conn)) {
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
    conn->tx.flow.next.credits++;
    iface->counters.send_received++;
    skiff_rc_rx_deliver(iface, conn->rx.last, message + 1);
    if (ucs_unlikely(skiff_rc_credits_are_due(conn))) {
        skiff_rc_credits_return(conn);
    }
    if (conn->rx.last.length <= conn->rx.reader.ring.max_length && iface->config.fast_path) {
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
        skiff_rc_srq_repost(iface, buffer);
    } else if (conn != NULL && conn->state != SKIFF_RC_CONN_FAILED &&
               ucs_unlikely(skiff_recv_pool_put(conn->rx.receives, buffer) != UCS_OK)) {
        skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "the device refused receives");
        skiff_rc_conn_lose(conn);
    }
}

static UCS_F_ALWAYS_INLINE bool is_recent(const skiff_rc_iface_t *iface, uint32_t qp_num)
{
    return iface->recent != NULL && iface->recent_qp_num == qp_num;
}

static UCS_F_ALWAYS_INLINE skiff_rc_conn_t *conn_of(skiff_rc_iface_t *iface, uint32_t qp_num)
{
    if (ucs_unlikely(!is_recent(iface, qp_num))) {
        iface->recent = skiff_rc_conn_find(iface, qp_num);
        iface->recent_qp_num = qp_num;
    }
    return iface->recent;
}

/* A receive that has failed, or a send's completion on another QP than the last. */
static UCS_F_NOINLINE void complete_other(skiff_rc_iface_t *iface, const struct ibv_wc *place)
{
    struct ibv_wc wc = *place;
    skiff_rc_conn_t *conn = conn_of(iface, wc.qp_num);

    if (skiff_rc_is_receive(wc.wr_id)) {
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

    if (ucs_unlikely(!skiff_rc_is_receive(buffer) || wc->status != IBV_WC_SUCCESS)) {
        if (!skiff_rc_is_receive(buffer) && is_recent(iface, wc->qp_num)) {
            skiff_rc_tx_complete(iface->recent, wc);
        } else {
            complete_other(iface, wc);
        }
        return;
    }
    conn = conn_of(iface, wc->qp_num);
    if (ucs_likely(conn != NULL)) {
        receive(iface, conn, (skiff_rc_header_t *)(uintptr_t)buffer, size);
    }
    receive_repost(iface, conn, buffer);
}

static UCS_F_NOINLINE void run_timers(skiff_rc_iface_t *iface)
{
    uint64_t now = skiff_now();

    iface->timers.countdown = SKIFF_RC_CLOCK_INTERVAL;
    if (now >= iface->timers.next_ring_review) {
        iface->timers.next_ring_review = now + skiff_rc_rings_period(iface);
        skiff_rc_rings_review(iface);
    }
    if (now >= iface->timers.next_watch) {
        iface->timers.next_watch = now + SKIFF_RC_WATCH_INTERVAL;
        skiff_rc_watch(iface, now);
        skiff_rc_conns_reap(iface, now);
    }
}

/* Retries what has waited, now that something has happened. */
static UCS_F_NOINLINE unsigned retry_scheduled(skiff_rc_iface_t *iface, unsigned count)
{
    if (count != 0 || iface->retry_due) {
        iface->retry_due = false;
        if (!ucs_list_is_empty(&iface->scheduled)) {
            count += skiff_rc_conns_dispatch(iface);
        }
        skiff_rc_iface_progress_flushes(iface);
    }
    if (!ucs_list_is_empty(&iface->scheduled)) {
        iface->cq_countdown = 1;
    }
    return count;
}

unsigned skiff_rc_rx_poll_cq(skiff_rc_iface_t *iface, unsigned count)
{
    if (ucs_unlikely(atomic_load_explicit(&iface->cm.has_news, memory_order_relaxed))) {
        count += skiff_rc_conns_update(iface);
    }

    skiff_cq_fetch(&iface->cq);
    for (; skiff_cq_has_backlog(&iface->cq); count++) {
        complete(iface, skiff_cq_next(&iface->cq));
    }

    iface->cq_countdown = SKIFF_RC_CQ_INTERVAL;
    if (ucs_unlikely(iface->retry_due || !ucs_list_is_empty(&iface->scheduled) ||
                     !ucs_list_is_empty(&iface->flushes))) {
        count = retry_scheduled(iface, count);
    }
    if (ucs_unlikely(--iface->timers.countdown == 0)) {
        run_timers(iface);
    } else if (count != 0) {
        return count;
    }
    return iface->lend_turn != NULL ? iface->lend_turn(iface, count) : count;
}
