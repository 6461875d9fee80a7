#include "rx.h"

#include "ep.h"
#include "parts.h"
#include "tx.h"
#include "uct/verbs/error.h"

#define SKIFF_UD_CLOCK_INTERVAL 64 /* busy progress calls to each look at the clock */

/* In a receive buffer, the route header lies between these two. */
static skiff_ud_header_t *rx_header(skiff_ud_packet_t *packet)
{
    return UCS_PTR_BYTE_OFFSET(packet + 1, sizeof(struct ibv_grh));
}

static UCS_F_ALWAYS_INLINE void rx_repost(skiff_ud_iface_t *iface, skiff_ud_packet_t *packet)
{
    skiff_recv_pool_put(&iface->udqp.receives, (uintptr_t)(packet + 1));
}

void skiff_ud_rx_release(skiff_ud_iface_t *iface, skiff_ud_packet_t *list)
{
    while (list != NULL) {
        skiff_ud_packet_t *packet = list;

        list = packet->next;
        iface->rx.kept--;
        rx_repost(iface, packet);
    }
}

/* With nothing ready, progress could make no room, so the next packet is taken all the same. */
static bool rx_is_full(const skiff_ud_iface_t *iface)
{
    return !skiff_ud_rx_has_room(iface) && iface->rx.ready != NULL;
}

static void rx_drop(skiff_ud_iface_t *iface, const skiff_ud_packet_t *packet)
{
    ucs_debug("skiff: %s: dropped a foreign packet of %u bytes", iface->super.port.name,
              packet->length);
    iface->counters.foreign_dropped++;
}

/* Returns the peer that the packet introduces, or NULL. */
static skiff_ud_peer_t *rx_hello(skiff_ud_iface_t *iface, const skiff_ud_control_t *hello,
                                 uint64_t sender)
{
    skiff_ud_peer_t *peer;

    return skiff_ud_header_type(&hello->header) == SKIFF_UD_HELLO &&
                   hello->from.iface.id == sender &&
                   hello->from.iface.version == iface->address.version &&
                   skiff_port_obstacle(&iface->super.port, &hello->from.port) == NULL &&
                   skiff_ud_peer_get(iface, &hello->from.port, &hello->from.iface, &peer) == UCS_OK
               ? peer
               : NULL;
}

static void rx_report(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                      const skiff_ud_control_t *control)
{
    skiff_ud_news_t news =
        skiff_ud_window_read(&peer->window, &iface->limits, control, skiff_ud_now());

    iface->counters.ud_backoffs += news.backed_off;
    skiff_ud_tx_release(iface, news.acknowledged);
    skiff_ud_tx_resend_lost(iface, peer);
}

/* Returns false for a type that does not exist. */
static bool rx_control(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                       const skiff_ud_control_t *control)
{
    uint8_t type = skiff_ud_header_type(&control->header);

    if (type < SKIFF_UD_HELLO || type > SKIFF_UD_RESET) {
        return false;
    }
    peer->knows_us = true;
    if (type >= SKIFF_UD_ACK && type <= SKIFF_UD_RESUME) {
        rx_report(iface, peer, control);
        return true;
    }

    skiff_ud_tx_release(iface,
                        skiff_ud_window_ack(&peer->window, &iface->limits, control->header.ack));
    if (type == SKIFF_UD_CLOSE) {
        peer->lacking = !skiff_ud_window_is_next(&peer->window, control->header.seq);
        skiff_ud_peer_retire(iface, peer);
    } else if (type == SKIFF_UD_RESET) {
        skiff_ud_peer_fail(iface, peer, UCS_ERR_CONNECTION_RESET);
    } else if (rx_is_full(iface)) {
        peer->refused = true; /* so that it is told when there is room again */
        skiff_ud_activate(iface, peer);
        skiff_ud_tx_control(iface, peer, SKIFF_UD_FULL, &control->probe);
    } else {
        skiff_ud_tx_control(iface, peer, SKIFF_UD_ECHO, &control->probe);
    }
    return true;
}

/* All but data from a peer in good standing. peer may be NULL. */
static UCS_F_NOINLINE void rx_other(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                    skiff_ud_packet_t *packet)
{
    const skiff_ud_control_t *control = (const skiff_ud_control_t *)rx_header(packet);
    bool whole = packet->length == sizeof(*control);

    if (peer == NULL && whole) {
        peer = rx_hello(iface, control, skiff_ud_sender(&control->header, iface->link_key));
    }
    if (peer != NULL && peer->status != UCS_OK) {
        if (!peer->retired && skiff_ud_header_type(&control->header) != SKIFF_UD_RESET) {
            skiff_ud_tx_control(iface, peer, SKIFF_UD_RESET, NULL);
        }
        if (skiff_ud_header_type(&control->header) != SKIFF_UD_CLOSE) { /* it comes in copies */
            rx_drop(iface, packet);
        }
    } else if (peer == NULL || !whole || !rx_control(iface, peer, control)) {
        rx_drop(iface, packet);
    }
    rx_repost(iface, packet);
}

/* Data that cannot be delivered yet. The acknowledgement tells the sender of the gap. */
static UCS_F_NOINLINE void rx_hold(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                   skiff_ud_packet_t *packet)
{
    enum skiff_ud_arrival arrival;

    if (!skiff_ud_rx_has_room(iface)) {
        peer->refused = true;
        rx_repost(iface, packet);
        return;
    }
    arrival = skiff_ud_window_hold(&peer->window, packet);
    if (arrival == SKIFF_UD_HELD) {
        iface->rx.kept++;
    } else {
        iface->counters.ud_duplicates += arrival == SKIFF_UD_DUPLICATE;
        iface->counters.foreign_dropped += arrival == SKIFF_UD_TOO_FAR;
        rx_repost(iface, packet);
    }
    skiff_ud_tx_control(iface, peer, SKIFF_UD_ACK, NULL);
}

static UCS_F_ALWAYS_INLINE void rx_make_ready(skiff_ud_iface_t *iface, skiff_ud_packet_t *packet)
{
    packet->next = NULL;
    *iface->rx.ready_end = packet;
    iface->rx.ready_end = &packet->next;
}

static bool rx_is_service(const skiff_ud_iface_t *iface, skiff_ud_packet_t *packet)
{
    return iface->hooks != NULL &&
           skiff_ud_is_service(rx_header(packet), packet->length - sizeof(skiff_ud_header_t));
}

/*
 * Accepts the next packet, and all that were held behind it. Any of them may be a service packet.
 */
static UCS_F_NOINLINE void rx_accept_all(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                         skiff_ud_packet_t *packet)
{
    bool asks = (rx_header(packet)->word & SKIFF_UD_ASK) != 0;

    iface->has_news |= peer->window.held != NULL; /* there may be more than a batch to deliver */
    for (skiff_ud_packet_t *next; packet != NULL; packet = next) {
        enum skiff_ud_service service =
            rx_is_service(iface, packet)
                ? iface->hooks->serve(iface, peer, rx_header(packet) + 1,
                                      packet->length - sizeof(skiff_ud_header_t))
                : SKIFF_UD_FOR_OWNER;

        next = service != SKIFF_UD_REFUSED ? skiff_ud_window_accept(&peer->window) : NULL;
        if (service == SKIFF_UD_FOR_OWNER) {
            rx_make_ready(iface, packet);
        } else {
            iface->timer.serving = true;
            iface->rx.kept--;
            rx_repost(iface, packet);
        }
    }
    if (asks && peer->status == UCS_OK) {
        skiff_ud_tx_control(iface, peer, SKIFF_UD_ACK, NULL);
    }
}

static UCS_F_ALWAYS_INLINE void rx_data(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                        skiff_ud_packet_t *packet, enum skiff_ud_caller caller)
{
    const skiff_ud_header_t *header = rx_header(packet);

    peer->knows_us = true;
    skiff_ud_activate(iface, peer);
    skiff_ud_tx_release(iface, skiff_ud_window_ack(&peer->window, &iface->limits, header->ack));

    /* Progress frees the next packet at once, so that one needs no room. */
    if (ucs_unlikely(!skiff_ud_window_is_next(&peer->window, header->seq) ||
                     (caller != SKIFF_UD_PROGRESS && rx_is_full(iface)))) {
        packet->seq = header->seq;
        rx_hold(iface, peer, packet);
        return;
    }

    iface->rx.kept++;
    if (ucs_unlikely((header->word & (SKIFF_UD_ASK | SKIFF_UD_PART)) != 0 ||
                     peer->window.held != NULL)) {
        rx_accept_all(iface, peer, packet);
        return;
    }
    skiff_ud_window_accept(&peer->window);
    rx_make_ready(iface, packet);
}

static UCS_F_ALWAYS_INLINE void rx_packet(skiff_ud_iface_t *iface, const struct ibv_wc *wc,
                                          enum skiff_ud_caller caller)
{
    skiff_ud_packet_t *packet = (skiff_ud_packet_t *)(uintptr_t)wc->wr_id - 1;
    const skiff_ud_header_t *header = rx_header(packet);
    uint64_t sender = skiff_ud_sender(header, iface->link_key);
    skiff_ud_peer_t *peer = iface->peers.recent;

    packet->length = skiff_udqp_length(wc);
    if (ucs_unlikely(packet->length < sizeof(*header))) {
        peer = NULL;
    } else if (peer->id != sender) {
        peer = skiff_ud_peer_find(&iface->peers, sender);
    }
    if (ucs_likely(peer != NULL && peer->status == UCS_OK && (header->word & SKIFF_UD_DATA) != 0)) {
        rx_data(iface, peer, packet, caller);
    } else {
        rx_other(iface, peer, packet);
    }
}

static UCS_F_NOINLINE void rx_failed(skiff_ud_iface_t *iface, const struct ibv_wc *wc)
{
    if (!iface->broken) {
        ucs_error("skiff: a %s on the UD queue pair of %s ended in %s; see the kernel's log",
                  (wc->wr_id & SKIFF_UD_WR_SEND) != 0 ? "send" : "receive", iface->super.port.name,
                  ibv_wc_status_str(wc->status));
        skiff_ud_break(iface);
    }
}

static UCS_F_ALWAYS_INLINE unsigned rx_poll(skiff_ud_iface_t *iface, enum skiff_ud_caller caller)
{
    const struct ibv_wc *wc;
    unsigned count = skiff_cq_drain(&iface->udqp.cq, &wc);

    for (const struct ibv_wc *end = wc + count; wc != end; wc++) {
        if (ucs_unlikely(wc->status != IBV_WC_SUCCESS)) {
            rx_failed(iface, wc);
        } else if (ucs_unlikely((wc->wr_id & SKIFF_UD_WR_SEND) != 0)) {
            skiff_ud_tx_complete(iface, wc->wr_id);
        } else {
            rx_packet(iface, wc, caller);
        }
    }
    return count;
}

unsigned skiff_ud_rx_poll(skiff_ud_iface_t *iface, enum skiff_ud_caller caller)
{
    return rx_poll(iface, caller);
}

static UCS_F_ALWAYS_INLINE skiff_ud_packet_t *rx_take_all(skiff_ud_iface_t *iface)
{
    skiff_ud_packet_t *ready = iface->rx.ready;

    iface->rx.ready = NULL;
    iface->rx.ready_end = &iface->rx.ready;
    return ready;
}

/* As many as one poll can bring. The user's loop then gets its turn, however much has piled up. */
static skiff_ud_packet_t *rx_take_batch(skiff_ud_iface_t *iface)
{
    skiff_ud_packet_t *first = iface->rx.ready;
    skiff_ud_packet_t *last = first;

    for (unsigned count = 1; last != NULL && count < SKIFF_CQ_BATCH; count++) {
        last = last->next;
    }
    if (last == NULL || last->next == NULL) {
        return rx_take_all(iface);
    }
    iface->rx.ready = last->next;
    last->next = NULL;
    return first;
}

static UCS_F_ALWAYS_INLINE void rx_deliver_whole(skiff_ud_iface_t *iface, skiff_ud_packet_t *packet)
{
    skiff_ud_header_t *header = rx_header(packet);

    iface->counters.send_received++;
    skiff_iface_deliver(&iface->super, header->word & SKIFF_UD_AM_ID, header + 1,
                        packet->length - sizeof(*header));
}

/* Puts the packets from this one on back, and cuts them off the list that is being delivered. */
static void rx_put_back(skiff_ud_iface_t *iface, skiff_ud_packet_t **list, skiff_ud_packet_t *first)
{
    skiff_ud_packet_t *last = first;

    while (*list != first) {
        list = &(*list)->next;
    }
    *list = NULL;
    while (last->next != NULL) {
        last = last->next;
    }
    iface->rx.stops++;
    skiff_ud_lock(iface);
    last->next = iface->rx.ready;
    iface->rx.ready = first;
    if (last->next == NULL) {
        iface->rx.ready_end = &last->next;
    }
    iface->has_news = true;
    skiff_ud_unlock(iface);
}

/* Delivers a list from its first part on. Returns those that it is done with. */
static UCS_F_NOINLINE skiff_ud_packet_t *
rx_deliver_any(skiff_ud_iface_t *iface, skiff_ud_packet_t *list, skiff_ud_packet_t *packet)
{
    for (; packet != NULL; packet = packet->next) {
        skiff_ud_header_t *header = rx_header(packet);
        size_t length = packet->length - sizeof(*header);

        if ((header->word & SKIFF_UD_PART) == 0) {
            rx_deliver_whole(iface, packet);
        } else if (!rx_is_service(iface, packet)) {
            skiff_ud_parts_take(iface, header, length);
        } else if (!iface->hooks->take(iface, skiff_ud_sender(header, iface->link_key), header + 1,
                                       length)) {
            rx_put_back(iface, &list, packet);
            break;
        }
    }
    return list;
}

/* Lets go of the lock, and delivers the packets. */
static UCS_F_ALWAYS_INLINE void rx_deliver(skiff_ud_iface_t *iface, skiff_ud_packet_t *ready)
{
    skiff_ud_unlock(iface);
    for (skiff_ud_packet_t *packet = ready; packet != NULL; packet = packet->next) {
        if (ucs_unlikely((rx_header(packet)->word & SKIFF_UD_PART) != 0)) {
            ready = rx_deliver_any(iface, ready, packet);
            break;
        }
        rx_deliver_whole(iface, packet);
    }
    iface->rx.spent = ready;
}

bool skiff_ud_rx_deliver_from(skiff_ud_iface_t *iface, uint64_t sender)
{
    skiff_ud_packet_t *theirs = NULL;
    skiff_ud_packet_t **end = &theirs;
    skiff_ud_packet_t *next;
    unsigned stops = iface->rx.stops;

    skiff_ud_lock(iface);
    skiff_ud_rx_recycle(iface);
    for (skiff_ud_packet_t *packet = rx_take_all(iface); packet != NULL; packet = next) {
        next = packet->next;
        if (skiff_ud_sender(rx_header(packet), iface->link_key) == sender) {
            *end = packet;
            end = &packet->next;
        } else {
            rx_make_ready(iface, packet);
        }
    }
    *end = NULL;
    iface->has_news |= theirs != NULL; /* so that progress soon reposts them */
    rx_deliver(iface, theirs);
    return iface->rx.stops == stops;
}

/* The buffers are reposted at once: the background thread needs them if the owner leaves again. */
static UCS_F_NOINLINE void rx_deliver_news(skiff_ud_iface_t *iface)
{
    skiff_ud_packet_t *batch = rx_take_batch(iface);

    iface->has_news = iface->rx.ready != NULL;
    rx_deliver(iface, batch);
    skiff_ud_lock(iface);
    skiff_ud_rx_recycle(iface);
    skiff_ud_parts_sweep(iface);
    skiff_ud_unlock(iface);
    skiff_ud_eps_dispatch(iface);
}

unsigned skiff_ud_iface_progress(uct_iface_h uct_iface)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_iface);
    unsigned count;

    skiff_ud_lock(iface);
    skiff_ud_rx_recycle(iface);
    count = rx_poll(iface, SKIFF_UD_PROGRESS);
    if (count == 0 ? iface->peers.active != NULL
                   : (iface->timer.busy_calls += (UINT8_MAX + 1) / SKIFF_UD_CLOCK_INTERVAL) == 0) {
        skiff_ud_sweep(iface, SKIFF_UD_PROGRESS);
    }
    if (ucs_unlikely(iface->has_news)) {
        rx_deliver_news(iface);
        return count + 1;
    }
    if (count == 0) {
        skiff_ud_unlock(iface);
        return 0;
    }
    rx_deliver(iface, rx_take_all(iface));
    if (ucs_unlikely(!ucs_list_is_empty(&iface->waiting))) {
        skiff_ud_eps_dispatch(iface);
    }
    return count;
}
