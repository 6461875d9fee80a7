/* Sending active messages. Each is copied into a packet, which is kept until it is acknowledged. */
#include "ep.h"
#include "tx.h"

_Static_assert(UCT_AM_ID_MAX == SKIFF_UD_AM_ID + 1, "the wire has a type for each id");

static UCS_F_NOINLINE ucs_status_t am_refuse(uint8_t id, size_t length)
{
    return id >= UCT_AM_ID_MAX
               ? skiff_refuse("an active message's id", id, UCT_AM_ID_MAX - 1)
               : skiff_refuse("a short active message's length", length, SKIFF_UD_MAX_SHORT);
}

/* With UCS_OK, the caller has the lock and may take a buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t am_begin(skiff_ud_iface_t *iface, skiff_ud_ep_t *ep,
                                                 uint8_t id, size_t short_length)
{
    ucs_status_t status;

    if (ucs_unlikely(id >= UCT_AM_ID_MAX || short_length > SKIFF_UD_MAX_SHORT)) {
        return am_refuse(id, short_length);
    }
    skiff_ud_lock(iface);
    if (ucs_likely(ep->backlog == NULL && skiff_ud_tx_can_send(iface, ep->peer))) {
        return UCS_OK;
    }
    status = skiff_ud_ep_check(ep, true);
    if (status != UCS_OK) {
        skiff_ud_unlock(iface);
    }
    return status;
}

static char *am_payload(skiff_ud_packet_t *packet)
{
    return (char *)(skiff_ud_tx_header(packet) + 1);
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_finish(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                                  skiff_ud_packet_t *packet, uint8_t id,
                                                  size_t length)
{
    skiff_ud_header_t *header = skiff_ud_tx_header(packet);
    int error;

    header->word = skiff_ud_link(iface->address.id, peer->id) | SKIFF_UD_DATA | id;
    if (ucs_unlikely(skiff_ud_window_send(&peer->window, packet, header) ||
                     iface->tx.buffers.available <= iface->tx.reserve)) {
        header->word |= SKIFF_UD_ASK;
    }
    packet->length = sizeof(*header) + length;
    peer->ack_aged = false;
    peer->flush_asked = false;
    iface->counters.send_sent++;
    skiff_ud_activate(iface, peer);

    skiff_ud_tx_prepare(iface, peer, header, packet->length);
    error = skiff_ud_tx_post(iface);
    if (ucs_unlikely(error != 0)) {
        skiff_ud_tx_refused(iface, error);
    } else if (ucs_unlikely(peer->window.next_seq % SKIFF_UD_PROBE_INTERVAL == 0)) {
        skiff_ud_tx_probe(iface, peer);
    }
    skiff_ud_unlock(iface);
    return ucs_likely(error == 0) ? UCS_OK : UCS_ERR_IO_ERROR;
}

ucs_status_t skiff_ud_ep_am_short(uct_ep_h uct_ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    ucs_status_t status = am_begin(iface, ep, id, sizeof(header) + length);
    skiff_ud_packet_t *packet;

    if (status != UCS_OK) {
        return status;
    }
    packet = skiff_send_pool_get(&iface->tx.buffers);
    memcpy(am_payload(packet), &header, sizeof(header));
    skiff_copy_short(am_payload(packet) + sizeof(header), payload, length);
    return am_finish(iface, ep->peer, packet, id, sizeof(header) + length);
}

ucs_status_t skiff_ud_ep_am_short_iov(uct_ep_h uct_ep, uint8_t id, const uct_iov_t *iov,
                                      size_t iovcnt)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    size_t length = skiff_iov_total(iov, iovcnt);
    ucs_status_t status = am_begin(iface, ep, id, length);
    skiff_ud_packet_t *packet;

    if (status != UCS_OK) {
        return status;
    }
    packet = skiff_send_pool_get(&iface->tx.buffers);
    skiff_iov_copy(am_payload(packet), iov, iovcnt);
    return am_finish(iface, ep->peer, packet, id, length);
}

ssize_t skiff_ud_ep_am_bcopy(uct_ep_h uct_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    ucs_status_t status = am_begin(iface, ep, id, 0);
    skiff_ud_packet_t *packet;
    size_t length;
    const skiff_address_t *port;

    (void)flags;
    if (status != UCS_OK) {
        return status;
    }
    packet = skiff_send_pool_get(&iface->tx.buffers);
    length = pack(am_payload(packet), arg);

    /* The peer's port would drop it, however often it was resent. */
    port = &ep->peer->route->address;
    if (ucs_unlikely(length > skiff_ud_max_payload(port))) {
        skiff_send_pool_put(&iface->tx.buffers, packet);
        skiff_ud_unlock(iface);
        ucs_error("skiff: an active message of %zu bytes is beyond the %zu that the peer's MTU "
                  "allows: set UCX_SKIFF_UD_MTU=%u",
                  length, skiff_ud_max_payload(port), skiff_address_mtu(port));
        return UCS_ERR_INVALID_PARAM;
    }
    status = am_finish(iface, ep->peer, packet, id, length);
    return status == UCS_OK ? (ssize_t)length : status;
}
