/* The send queue: posting packets, resending them, and freeing their buffers. Under the lock. */
#ifndef SKIFF_UD_TX_H
#define SKIFF_UD_TX_H

#include "timer.h"

/* A receive's wr_id is an aligned address. A send's has this bit. */
#define SKIFF_UD_WR_SEND 1

void skiff_ud_tx_init(skiff_ud_iface_t *iface);
ucs_status_t
skiff_ud_tx_register(skiff_ud_iface_t *iface); /* the buffers, before the first packet */
void skiff_ud_tx_cleanup(skiff_ud_iface_t *iface);

/*
 * Creates the address handle and sends the first packet. It may fail the peer, or leave it closed
 * if there is no room to send.
 */
void skiff_ud_tx_open(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Returns false if it could not be sent. probe may be NULL. */
bool skiff_ud_tx_control(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, enum skiff_ud_type type,
                         const skiff_ud_probe_t *probe);
bool skiff_ud_tx_probe(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);
void skiff_ud_tx_resend_lost(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Posts the prepared request, with a completion. resent is the packet that it repeats, or NULL. */
int skiff_ud_tx_post_signalled(skiff_ud_iface_t *iface, const skiff_ud_packet_t *resent);
void skiff_ud_tx_complete(skiff_ud_iface_t *iface, uint64_t wr_id);

/* Frees the packets of a peer that has failed, once a completion shows that they have left. */
void skiff_ud_tx_abandon(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, skiff_ud_packet_t *list);

/* After an error of the queue pair itself, which has been logged: fails every peer. */
void skiff_ud_break(skiff_ud_iface_t *iface);
void skiff_ud_tx_refused(skiff_ud_iface_t *iface, int error);

static inline skiff_ud_header_t *skiff_ud_tx_header(skiff_ud_packet_t *packet)
{
    return (skiff_ud_header_t *)(packet + 1);
}

static inline bool skiff_ud_tx_has_slot(const skiff_ud_iface_t *iface)
{
    return iface->tx.posted != iface->tx.end;
}

static inline bool skiff_ud_tx_is_flushed(const skiff_ud_iface_t *iface)
{
    return iface->tx.buffers.mr == NULL ||
           iface->tx.buffers.available + iface->tx.abandoned_count == iface->config.tx_buffers;
}

/* A few stalled peers must not take all the buffers. */
static inline bool skiff_ud_tx_can_send(const skiff_ud_iface_t *iface, const skiff_ud_peer_t *peer)
{
    return peer->open && skiff_ud_window_has_room(&peer->window) && skiff_ud_tx_has_slot(iface) &&
           (ucs_likely(iface->tx.buffers.available > iface->tx.reserve) ||
            (iface->tx.buffers.available != 0 && peer->window.in_flight == 0));
}

/* All parts of a message go at once, even beyond the window, but not beyond what the peer keeps. */
static inline bool skiff_ud_tx_has_room_for_parts(const skiff_ud_iface_t *iface,
                                                  const skiff_ud_peer_t *peer)
{
    unsigned parts = skiff_ud_max_parts(iface, &peer->route->address);

    return iface->tx.buffers.available >= parts &&
           peer->window.in_flight + parts <= SKIFF_UD_MAX_WINDOW;
}

static inline void skiff_ud_tx_prepare(skiff_ud_iface_t *iface, const skiff_ud_peer_t *peer,
                                       const void *data, unsigned length)
{
    iface->tx.sge.addr = (uintptr_t)data;
    iface->tx.sge.length = length;
    iface->tx.wr.send_flags = length <= iface->udqp.max_inline ? IBV_SEND_INLINE : 0;
    iface->tx.wr.wr.ud.ah = peer->route->ah;
    iface->tx.wr.wr.ud.remote_qpn = peer->qp_num;
    iface->tx.posted++;
}

/* Returns what verbs does. */
static inline int skiff_ud_tx_post(skiff_ud_iface_t *iface)
{
    return ucs_likely(--iface->tx.until_signal != 0)
               ? ibv_post_send(iface->udqp.qp, &iface->tx.wr, &iface->tx.refused)
               : skiff_ud_tx_post_signalled(iface, NULL);
}

/*
 * Frees a list of packets. An acknowledgement proves that the device has read one that was sent
 * once. One that was resent waits for that request's completion.
 */
static inline void skiff_ud_tx_release(skiff_ud_iface_t *iface, skiff_ud_packet_t *list)
{
    while (list != NULL) {
        skiff_ud_packet_t *packet = list;

        list = packet->next;
        if (ucs_likely(packet->resends == 0)) {
            skiff_send_pool_put(&iface->tx.buffers, packet);
        } else {
            packet->acknowledged = true;
        }
    }
}

#endif
