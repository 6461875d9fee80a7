/* Receiving: records from the rings, and messages by send/receive. */
#ifndef SKIFF_RC_RX_H
#define SKIFF_RC_RX_H

#include "iface.h"

/* Starts reading a ring at a position, before which all has been erased. */
void skiff_rc_rx_seek(skiff_rc_conn_t *conn, uint16_t position);

/*
 * Erases the records that have been read, so that they can be acknowledged. Doing that for each
 * record would hold up the reply: a post waits for earlier stores, and these need the cache lines
 * that the device has just written.
 */
void skiff_rc_rx_erase(skiff_rc_conn_t *conn);

/* Whether the connection's next message lies whole in its ring. */
bool skiff_rc_rx_ring_has_record(const skiff_rc_conn_t *conn);

/* Polls the CQ, and does all else that progress does but poll the rings. It adds to count. */
unsigned skiff_rc_rx_poll_cq(skiff_rc_iface_t *iface, unsigned count);

static UCS_F_ALWAYS_INLINE void skiff_rc_rx_deliver(skiff_rc_iface_t *iface,
                                                    skiff_rc_header_t header, void *payload)
{
    skiff_iface_deliver(&iface->super, (header.word >> 56) - SKIFF_RC_AM, payload, header.length);
}

/* Delivers the record at the head of a ring, all of which has landed. */
static UCS_F_ALWAYS_INLINE void skiff_rc_rx_take_record(skiff_rc_iface_t *iface,
                                                        skiff_rc_conn_t *conn,
                                                        skiff_rc_header_t header, void *payload)
{
    skiff_rc_rx_t *rx = &conn->rx;

    rx->expected.seq++;
    rx->last = header;
    rx->traffic.in_period++;
    iface->counters.ring_received++;
    skiff_rc_rx_deliver(iface, header, payload);

    /* Only now may the room be acknowledged: the handler could have sent, and still be reading. */
    rx->reader.head += skiff_ring_record_size(rx->last.length);
    if (ucs_unlikely(rx->reader.head > rx->reader.erase_limit)) {
        skiff_rc_rx_erase(conn);
    }
}

/* Delivers the next record of a connection that has a ring, if that record has landed. */
static UCS_F_ALWAYS_INLINE bool skiff_rc_rx_poll_ring(skiff_rc_iface_t *iface,
                                                      skiff_rc_conn_t *conn)
{
    const skiff_rc_rx_t *rx = &conn->rx;
    skiff_rc_header_t header;
    void *payload = skiff_ring_landed(&rx->reader.ring, rx->reader.head, rx->expected, &header);

    if (payload != NULL) {
        skiff_rc_rx_take_record(iface, conn, header, payload);
    }
    return payload != NULL;
}

#endif
