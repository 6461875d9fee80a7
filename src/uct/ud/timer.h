/* All that happens with time: the sweep of the active peers, the background thread, and sleep. */
#ifndef SKIFF_UD_TIMER_H
#define SKIFF_UD_TIMER_H

#include "iface.h"

/* Who is at work, which decides what may wait and what may be kept. */
enum skiff_ud_caller {
    SKIFF_UD_PROGRESS, /* it will deliver what is ready, and is likely to come again soon */
    SKIFF_UD_STAND_IN  /* for an owner that is away */
};

ucs_status_t skiff_ud_timer_start(skiff_ud_iface_t *iface);
void skiff_ud_timer_stop(skiff_ud_iface_t *iface);

ucs_status_t skiff_ud_iface_event_fd_get(uct_iface_h iface, int *fd_p);
ucs_status_t skiff_ud_iface_event_arm(uct_iface_h iface, unsigned events);

/* The caller of these holds the lock. */
void skiff_ud_sweep(skiff_ud_iface_t *iface, enum skiff_ud_caller caller);
void skiff_ud_enqueue(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Has the sweeps look at a peer until nothing is awaited from it or owed to it. */
static inline void skiff_ud_activate(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    if (ucs_unlikely(!peer->queued)) {
        skiff_ud_enqueue(iface, peer);
    }
}

#endif
