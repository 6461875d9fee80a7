/* The progress call. It polls each ring, and then the CQ unless the rings have kept it busy. */
#include "data_path.h"
#include "rx.h"

static UCS_F_ALWAYS_INLINE unsigned after_delivery(skiff_rc_iface_t *iface, unsigned count)
{
    return --iface->cq_countdown != 0 ? count : skiff_rc_rx_poll_cq(iface, count);
}

/* The rings from this one on, once one has had work. count is what has been delivered. */
static UCS_F_NOINLINE unsigned poll_further_rings(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn,
                                                  unsigned count)
{
    for (; conn != NULL; conn = conn->rx.reader.next) {
        if (skiff_rc_rx_poll_ring(iface, conn)) {
            count++;
        } else if (conn->rx.reader.head >= conn->rx.reader.idle_erase) {
            skiff_rc_rx_erase(conn);
        }
    }
    return count != 0 ? after_delivery(iface, count) : skiff_rc_rx_poll_cq(iface, 0);
}

static UCS_F_ALWAYS_INLINE unsigned deliver_first(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn,
                                                  bool ordered, skiff_rc_header_t header)
{
    char *record = conn->rx.reader.head;

    if (ucs_unlikely(!skiff_ring_is_whole(ordered, record, header))) {
        return poll_further_rings(iface, conn->rx.reader.next, 0);
    }
    skiff_rc_rx_take_record(iface, conn, header, skiff_ring_payload(ordered, record));
    if (ucs_unlikely(conn->rx.reader.next != NULL)) {
        return poll_further_rings(conn->iface, conn->rx.reader.next, 1);
    }
    return after_delivery(conn->iface, 1);
}

/* Only a long sum takes the wide vectors, and the stack frame that they need. */
static UCS_F_NOINLINE unsigned deliver_first_long(skiff_rc_iface_t *iface, skiff_rc_conn_t *conn,
                                                  skiff_rc_header_t header)
{
    if (header.length <= SKIFF_RING_SHORT_SUM) {
        __builtin_unreachable();
    }
    return deliver_first(iface, conn, false, header);
}

/*
 * It takes one record from each ring: a second look would mostly find nothing, and delay the
 * caller. This loop ends at the first ring with work, so little has to be kept over the handler's
 * call.
 */
unsigned SKIFF_VARIANT(skiff_rc_progress)(uct_iface_h uct_iface)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);

    for (skiff_rc_conn_t *conn = iface->rings.first; conn != NULL; conn = conn->rx.reader.next) {
        const skiff_rc_reader_t *reader = &conn->rx.reader;
        skiff_rc_header_t header;

        if (reader->ring.ordered) {
            if (skiff_ring_has_begun(&reader->ring, true, reader->head, conn->rx.expected,
                                     &header)) {
                return deliver_first(iface, conn, true, header);
            }
        } else if (skiff_ring_has_begun(&reader->ring, false, reader->head, conn->rx.expected,
                                        &header)) {
            return header.length <= SKIFF_RING_SHORT_SUM ? deliver_first(iface, conn, false, header)
                                                         : deliver_first_long(iface, conn, header);
        }
        if (ucs_unlikely(reader->head >= reader->idle_erase)) {
            return poll_further_rings(iface, conn, 0);
        }
    }
    return skiff_rc_rx_poll_cq(iface, 0);
}
