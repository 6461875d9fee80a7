/* Taking packets in, and progress, which delivers them. */
#ifndef SKIFF_UD_RX_H
#define SKIFF_UD_RX_H

#include "timer.h"

unsigned skiff_ud_iface_progress(uct_iface_h iface);

/*
 * Delivers now all that has been acknowledged to one peer, and returns false if a hook has stopped
 * that. No other delivery may be under way.
 */
bool skiff_ud_rx_deliver_from(skiff_ud_iface_t *iface, uint64_t sender);

/* The caller of these holds the lock. Polling takes one batch of completions, and counts them. */
unsigned skiff_ud_rx_poll(skiff_ud_iface_t *iface, enum skiff_ud_caller caller);
void skiff_ud_rx_release(skiff_ud_iface_t *iface, skiff_ud_packet_t *list);

static inline void skiff_ud_rx_recycle(skiff_ud_iface_t *iface)
{
    if (iface->rx.spent != NULL) {
        skiff_ud_rx_release(iface, iface->rx.spent);
        iface->rx.spent = NULL;
    }
}

/* The other half stays posted, so that probes are heard however long the owner is away. */
static inline bool skiff_ud_rx_has_room(const skiff_ud_iface_t *iface)
{
    return iface->rx.kept < iface->config.rx_queue_len / 2;
}

#endif
