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

static bool am_is_valid(uint8_t id, size_t short_length)
{
    return id < UCT_AM_ID_MAX && short_length <= SKIFF_UD_MAX_SHORT;
}

static UCS_F_ALWAYS_INLINE bool am_may_go(const skiff_ud_iface_t *iface, const skiff_ud_ep_t *ep)
{
    return ep->backlog == NULL && skiff_ud_tx_can_send(iface, ep->peer);
}

/* With UCS_OK, the caller has the lock and may take a buffer, and the peer is active. */
static UCS_F_ALWAYS_INLINE ucs_status_t am_begin(skiff_ud_iface_t *iface, skiff_ud_ep_t *ep,
                                                 uint8_t id, size_t short_length)
{
    ucs_status_t status;

    if (ucs_unlikely(!am_is_valid(id, short_length))) {
        return am_refuse(id, short_length);
    }
    skiff_ud_lock(iface);
    if (ucs_unlikely(!am_may_go(iface, ep))) {
        status = skiff_ud_ep_readiness(ep, true);
        if (status != UCS_OK) {
            skiff_ud_unlock(iface);
            return status;
        }
        if (ep->backlog != NULL) {
            skiff_pending_end_turn(&ep->backlog->pending);
        }
    }
    skiff_ud_activate(iface, ep->peer);
    return UCS_OK;
}

static char *am_payload(skiff_ud_packet_t *packet)
{
    return (char *)(skiff_ud_tx_header(packet) + 1);
}

/* Gives the packet its header, and its place in the window. */
static UCS_F_ALWAYS_INLINE void am_number(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                          skiff_ud_packet_t *packet, uint8_t type, size_t length)
{
    skiff_ud_header_t *header = skiff_ud_tx_header(packet);

    header->word = skiff_ud_link(iface->address.id, peer->id) + SKIFF_UD_DATA + type;
    if (ucs_unlikely(skiff_ud_window_send(&peer->window, packet, header) ||
                     iface->tx.buffers.available <= iface->tx.reserve)) {
        header->word |= SKIFF_UD_ASK;
    }
    packet->length = sizeof(*header) + length;
    peer->ack_aged = false;
    peer->flush_asked = false;
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_post(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                                skiff_ud_packet_t *packet)
{
    int error;

    skiff_ud_tx_prepare(iface, peer, skiff_ud_tx_header(packet), packet->length);
    error = skiff_ud_tx_post(iface);
    if (ucs_unlikely(error != 0)) {
        skiff_ud_tx_refused(iface, error);
        return UCS_ERR_IO_ERROR;
    }
    if (ucs_unlikely(peer->window.next_seq % SKIFF_UD_PROBE_INTERVAL == 0)) {
        skiff_ud_tx_probe(iface, peer);
    }
    return UCS_OK;
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_finish(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                                  skiff_ud_packet_t *packet, uint8_t id,
                                                  size_t length)
{
    ucs_status_t status;

    am_number(iface, peer, packet, id, length);
    iface->counters.send_sent++;
    status = am_post(iface, peer, packet);
    skiff_ud_unlock(iface);
    return status;
}

static UCS_F_ALWAYS_INLINE ucs_status_t am_short_locked(skiff_ud_iface_t *iface,
                                                        skiff_ud_peer_t *peer, uint8_t id,
                                                        uint64_t header, const void *payload,
                                                        size_t length)
{
    skiff_ud_packet_t *packet = skiff_send_pool_get(&iface->tx.buffers);

    memcpy(am_payload(packet), &header, sizeof(header));
    skiff_copy_short(am_payload(packet) + sizeof(header), payload, length);
    return am_finish(iface, peer, packet, id, sizeof(header) + length);
}

static UCS_F_NOINLINE ucs_status_t am_short_general(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                    const void *payload, unsigned length)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);

    return am_begin(iface, ep, id, sizeof(header) + length)
               ?: am_short_locked(iface, ep->peer, id, header, payload, length);
}

/* It calls nothing before the post, so that it need not save its arguments. */
ucs_status_t skiff_ud_ep_am_short(uct_ep_h uct_ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);

    if (ucs_likely(am_is_valid(id, sizeof(header) + length) && skiff_ud_try_lock(iface))) {
        if (ucs_likely(am_may_go(iface, ep) && ep->peer->queued)) {
            return am_short_locked(iface, ep->peer, id, header, payload, length);
        }
        skiff_ud_unlock(iface);
    }
    return am_short_general(uct_ep, id, header, payload, length);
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

/* A place in a list of buffers. */
typedef struct {
    const char *from;
    size_t left; /* in this buffer */
    const uct_iov_t *next;
} iov_cursor_t;

/* Copies the next bytes, which the list must have. */
static UCS_F_ALWAYS_INLINE void iov_take(char *to, size_t size, iov_cursor_t *cursor)
{
    while (cursor->left < size) {
        if (cursor->left != 0) {
            to = mempcpy(to, cursor->from, cursor->left);
            size -= cursor->left;
        }
        cursor->from = cursor->next->buffer;
        cursor->left = skiff_iov_length(cursor->next++);
    }
    memcpy(to, cursor->from, size);
    cursor->from += size;
    cursor->left -= size;
}

static ucs_status_t am_send_parts(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, uint8_t id,
                                  const uct_iov_t *iov, size_t length)
{
    size_t room = skiff_ud_payload_to(iface, &peer->route->address) - sizeof(skiff_ud_part_t);
    iov_cursor_t cursor = {iov->buffer, skiff_iov_length(iov), iov + 1};

    for (size_t offset = 0; offset < length && !iface->broken; offset += room) {
        skiff_ud_packet_t *packet = skiff_send_pool_get(&iface->tx.buffers);
        skiff_ud_part_t *part = (skiff_ud_part_t *)am_payload(packet);
        size_t size = ucs_min(room, length - offset);

        *part = (skiff_ud_part_t){offset, length};
        iov_take((char *)(part + 1), size, &cursor);
        am_number(iface, peer, packet, SKIFF_UD_PART | id, sizeof(*part) + size);
        if (skiff_ud_tx_has_slot(iface)) { /* or else it is found to be lost, and resent */
            am_post(iface, peer, packet);
        }
    }
    iface->counters.send_sent++;
    skiff_ud_unlock(iface);
    return iface->broken ? UCS_ERR_IO_ERROR : UCS_OK;
}

/*
 * Runs the user's callback without the lock. Meanwhile the background thread only frees buffers,
 * but it may fail the peer, or fill the send queue. Returns the length or an error.
 */
static UCS_F_ALWAYS_INLINE ssize_t am_pack(skiff_ud_iface_t *iface, skiff_ud_ep_t *ep,
                                           uct_pack_callback_t pack, void *buffer, void *arg)
{
    size_t length;

    iface->tx.packing = true;
    skiff_ud_unlock(iface);
    length = pack(buffer, arg);
    skiff_ud_lock(iface);
    iface->tx.packing = false;
    if (ucs_unlikely(!ep->peer->open)) {
        return skiff_ud_ep_readiness(ep, false);
    }
    skiff_ud_activate(iface, ep->peer);
    return (ssize_t)length;
}

/* Unlocks. A packet that finds the send queue full is found to be lost, and is retransmitted. */
static UCS_F_ALWAYS_INLINE ssize_t am_finish_packed(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                                    skiff_ud_packet_t *packet, uint8_t id,
                                                    size_t length)
{
    ucs_status_t status = UCS_OK;

    am_number(iface, peer, packet, id, length);
    iface->counters.send_sent++;
    if (ucs_likely(skiff_ud_tx_has_slot(iface))) {
        status = am_post(iface, peer, packet);
    }
    skiff_ud_unlock(iface);
    return status == UCS_OK ? (ssize_t)length : status;
}

/* It may go in parts, as to a port with a smaller MTU: UCP asks only the sender for the limit. */
static UCS_F_NOINLINE ssize_t am_bcopy_narrow(skiff_ud_iface_t *iface, skiff_ud_ep_t *ep,
                                              uint8_t id, uct_pack_callback_t pack, void *arg)
{
    ucs_status_t status = skiff_ud_ep_readiness(ep, false);
    char *data = iface->stage;
    ssize_t length = status == UCS_OK ? am_pack(iface, ep, pack, data, arg) : status;
    skiff_ud_packet_t *packet;

    if (length < 0) {
        skiff_ud_unlock(iface);
        return length;
    }
    if ((size_t)length > skiff_ud_payload_to(iface, &ep->peer->route->address)) {
        status = am_send_parts(iface, ep->peer, id,
                               &(uct_iov_t){.buffer = data, .length = length, .count = 1}, length);
        return status == UCS_OK ? length : status;
    }
    packet = skiff_send_pool_get(&iface->tx.buffers);
    memcpy(am_payload(packet), data, length);
    return am_finish_packed(iface, ep->peer, packet, id, length);
}

ssize_t skiff_ud_ep_am_bcopy(uct_ep_h uct_ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    ucs_status_t status = am_begin(iface, ep, id, 0);
    skiff_ud_packet_t *packet;
    ssize_t length;

    (void)flags;
    if (status != UCS_OK) {
        return status;
    }
    if (ucs_unlikely(skiff_ud_max_parts(iface, &ep->peer->route->address) > 1)) {
        return am_bcopy_narrow(iface, ep, id, pack, arg);
    }
    packet = skiff_send_pool_get(&iface->tx.buffers);
    length = am_pack(iface, ep, pack, am_payload(packet), arg);
    if (ucs_unlikely(length < 0)) {
        skiff_send_pool_put(&iface->tx.buffers, packet);
        skiff_ud_unlock(iface);
        return length;
    }
    return am_finish_packed(iface, ep->peer, packet, id, length);
}

ucs_status_t skiff_ud_ep_am_gather(skiff_ud_ep_t *ep, uint8_t id, const uct_iov_t *iov,
                                   size_t iovcnt)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    size_t length = skiff_iov_total(iov, iovcnt);
    ucs_status_t status = length <= iface->max_message ? am_begin(iface, ep, id, 0)
                                                       : skiff_refuse("an active message's length",
                                                                      length, iface->max_message);
    skiff_ud_packet_t *packet;

    if (status != UCS_OK) {
        return status;
    }
    if (length <= skiff_ud_payload_to(iface, &ep->peer->route->address)) {
        packet = skiff_send_pool_get(&iface->tx.buffers);
        skiff_iov_copy(am_payload(packet), iov, iovcnt);
        return am_finish(iface, ep->peer, packet, id, length);
    }
    if (!skiff_ud_tx_has_room_for_parts(iface, ep->peer)) {
        skiff_ud_unlock(iface);
        return UCS_ERR_NO_RESOURCE;
    }
    return am_send_parts(iface, ep->peer, id, iov, length);
}

ssize_t skiff_ud_ep_pack(skiff_ud_ep_t *ep, uct_pack_callback_t pack, void *buffer, void *arg)
{
    return am_pack(skiff_ud_iface(ep->super.iface), ep, pack, buffer, arg);
}

bool skiff_ud_service_has_buffer(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    if (iface->tx.packing) {
        return false;
    }
    if (!peer->open) {
        skiff_ud_tx_open(iface, peer);
    }
    return peer->open && iface->tx.buffers.available != 0 &&
           peer->window.in_flight < SKIFF_UD_MAX_WINDOW;
}

bool skiff_ud_service_has_room(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    return skiff_ud_service_has_buffer(iface, peer) && skiff_ud_tx_can_send(iface, peer);
}

ucs_status_t skiff_ud_service_send(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, uint8_t id,
                                   struct iovec head, struct iovec data)
{
    skiff_ud_packet_t *packet = skiff_send_pool_get(&iface->tx.buffers);

    memcpy(am_payload(packet), head.iov_base, head.iov_len);
    if (data.iov_len != 0) {
        memcpy(am_payload(packet) + head.iov_len, data.iov_base, data.iov_len);
    }
    skiff_ud_activate(iface, peer);
    am_number(iface, peer, packet, SKIFF_UD_PART | id, head.iov_len + data.iov_len);
    return skiff_ud_tx_has_slot(iface) ? am_post(iface, peer, packet) : UCS_OK;
}

/*
 * An empty packet is acknowledged like any other, but is not delivered. If a packet is already in
 * flight, its ACK serves as well.
 */
static ucs_status_t check_start(skiff_ud_ep_t *ep, uct_completion_t *comp)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    ucs_status_t status = am_begin(iface, ep, 0, 0);

    if (status != UCS_OK) {
        return status;
    }
    if (ep->peer->window.in_flight == 0) {
        skiff_ud_packet_t *packet = skiff_send_pool_get(&iface->tx.buffers);

        am_number(iface, ep->peer, packet, SKIFF_UD_PART, 0);
        status = am_post(iface, ep->peer, packet);
    }
    skiff_ud_unlock(iface);
    return status == UCS_OK && comp != NULL ? skiff_ud_ep_await_acks(ep, comp) : status;
}

static ucs_status_t check_step(skiff_deferred_t *check)
{
    return skiff_deferred_started(check, check_start(skiff_ud_ep(check->ep), check->comp));
}

ucs_status_t skiff_ud_ep_check(uct_ep_h uct_ep, unsigned flags, uct_completion_t *comp)
{
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);
    ucs_status_t status = check_start(ep, comp);

    (void)flags;
    if (status != UCS_ERR_NO_RESOURCE) {
        return status;
    }
    if (comp == NULL) { /* UCP's keepalive would stop at a peer that has no room */
        return UCS_OK;
    }
    if (skiff_ud_backlog_get(ep) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    return skiff_pending_defer_check(&ep->backlog->pending, uct_ep, comp, check_step);
}
