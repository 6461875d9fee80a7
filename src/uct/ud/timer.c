#include "timer.h"

#include "rx.h"
#include "tx.h"
#include "uct/verbs/error.h"
#include "uct/verbs/wakeup.h"

#include <sys/eventfd.h>

/* An acknowledgement waits one or two of these for data to ride on. */
#define SKIFF_UD_SWEEP_USEC     20
#define SKIFF_UD_PEERS_PER_USEC 4 /* so that sweeping many peers takes a bounded share of time */

static void timer_set(const skiff_ud_iface_t *iface, bool ticking)
{
    skiff_timer_set(iface->timer.timer_fd, ticking ? skiff_nanoseconds(iface->config.tick) : 0);
}

static void timer_rouse(skiff_ud_iface_t *iface)
{
    if (iface->timer.stopped) {
        iface->timer.stopped = false;
        timer_set(iface, true);
    }
}

void skiff_ud_enqueue(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    peer->queued = true;
    peer->next = iface->peers.active;
    iface->peers.active = peer;
    iface->timer.peer_activated = true;
    timer_rouse(iface);
}

static void peer_check_alarm(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, uint32_t now)
{
    switch (skiff_ud_window_tick(&peer->window, &iface->limits, now)) {
    case SKIFF_UD_SEND_PROBE:
        iface->counters.ud_timeouts++;
        skiff_ud_tx_probe(iface, peer);
        break;
    case SKIFF_UD_GIVE_UP:
        peer->blocked = peer->window.unanswered == 0;
        skiff_ud_peer_fail(iface, peer, UCS_ERR_ENDPOINT_TIMEOUT);
        break;
    case SKIFF_UD_WAIT:
        break;
    }
}

/* Returns whether the peer stays active. */
static bool peer_sweep(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, enum skiff_ud_caller caller,
                       uint32_t now)
{
    skiff_ud_window_t *window = &peer->window;

    if (peer->status != UCS_OK) {
        return false;
    }
    if (peer->refused && caller == SKIFF_UD_PROGRESS && skiff_ud_rx_has_room(iface)) {
        peer->refused = !skiff_ud_tx_control(iface, peer, SKIFF_UD_RESUME, NULL);
    }
    if (window->owes_ack && (peer->ack_aged || caller == SKIFF_UD_STAND_IN)) {
        skiff_ud_tx_control(iface, peer, SKIFF_UD_ACK, NULL);
    }
    peer->ack_aged = window->owes_ack;

    if (skiff_ud_window_awaits(window)) {
        peer_check_alarm(iface, peer, now);
        return true;
    }
    window->timing = false;
    return window->owes_ack || peer->refused;
}

void skiff_ud_sweep(skiff_ud_iface_t *iface, enum skiff_ud_caller caller)
{
    uint32_t now = skiff_ud_now();
    skiff_ud_peer_t **place = &iface->peers.active;
    unsigned count = 0;

    if (caller == SKIFF_UD_PROGRESS && now - iface->timer.swept_at < iface->timer.interval) {
        return;
    }
    for (skiff_ud_peer_t *peer; (peer = *place) != NULL; count++) {
        if (peer_sweep(iface, peer, caller, now)) {
            place = &peer->next;
            continue;
        }
        *place = peer->next;
        peer->queued = false;
        if (peer->retired) {
            skiff_ud_peer_depart(&iface->peers, peer);
        }
    }
    iface->timer.swept_at = now;
    iface->timer.interval = SKIFF_UD_SWEEP_USEC + count / SKIFF_UD_PEERS_PER_USEC;
}

static void wake_owner(skiff_ud_iface_t *iface)
{
    if (atomic_exchange(&iface->timer.sleeping, false)) {
        eventfd_write(iface->timer.event_fd, 1);
    }
}

/*
 * All that progress does, short of callbacks. A flood does not keep it for ever. Returns whether
 * the hooks need further ticks.
 */
static bool stand_in(skiff_ud_iface_t *iface)
{
    bool needs_ticks;

    for (unsigned left = iface->config.rx_queue_len / SKIFF_CQ_BATCH;
         left != 0 && skiff_ud_rx_poll(iface, SKIFF_UD_STAND_IN) != 0; left--) {
        iface->has_news = true;
    }
    needs_ticks = iface->hooks != NULL && iface->hooks->stand_in(iface);
    skiff_ud_sweep(iface, SKIFF_UD_STAND_IN);
    return needs_ticks;
}

/*
 * It ticks while there is traffic, since an event for each packet would slow the owner down. If the
 * CQ raises no events, it ticks always.
 */
static void background_handler(int fd, ucs_event_set_types_t events, void *arg)
{
    skiff_ud_iface_t *iface = arg;
    bool missed = false; /* a completion that will raise no event */
    bool quiet;

    (void)fd;
    (void)events;
    skiff_cq_clear_events(&iface->udqp.cq);
    if (!skiff_ud_try_lock(iface)) {
        wake_owner(iface); /* it may be about to sleep, and the event was its own */
        timer_set(iface, true);
        return;
    }

    iface->timer.stopped = false;
    iface->timer.serving = false;
    quiet = !stand_in(iface) && iface->peers.active == NULL && !iface->timer.peer_activated &&
            skiff_cq_has_events(&iface->udqp.cq);
    if ((quiet || iface->timer.sleeping || iface->timer.serving) &&
        skiff_cq_arm(&iface->udqp.cq) != UCS_OK) {
        iface->has_news = true;
        missed = true;
        quiet = false;
    }
    iface->timer.peer_activated = false;
    iface->timer.stopped = quiet;
    if (missed && iface->timer.serving) {
        skiff_timer_set(iface->timer.timer_fd, 1);
    } else {
        timer_set(iface, !quiet);
    }
    if (iface->has_news) {
        wake_owner(iface);
    }
    skiff_ud_unlock(iface);
}

ucs_status_t skiff_ud_timer_start(skiff_ud_iface_t *iface)
{
    ucs_status_t status;

    if ((status = skiff_event_create(&iface->timer.event_fd)) != UCS_OK ||
        (status = skiff_timer_create(&iface->timer.timer_fd)) != UCS_OK ||
        (status = skiff_background_add(iface->timer.timer_fd, background_handler, iface)) !=
            UCS_OK) {
        return status;
    }
    status = skiff_background_add(iface->udqp.cq.channel->fd, background_handler, iface);
    if (status != UCS_OK) {
        skiff_background_remove(iface->timer.timer_fd);
        return status;
    }
    timer_set(iface, true);
    return UCS_OK;
}

void skiff_ud_timer_stop(skiff_ud_iface_t *iface)
{
    skiff_background_remove(iface->udqp.cq.channel->fd);
    skiff_background_remove(iface->timer.timer_fd);
}

ucs_status_t skiff_ud_iface_event_fd_get(uct_iface_h iface, int *fd_p)
{
    *fd_p = skiff_ud_iface(iface)->timer.event_fd;
    return UCS_OK;
}

/* Any packet wakes the sleeper: one that waits to send needs the acknowledgements. */
ucs_status_t skiff_ud_iface_event_arm(uct_iface_h uct_iface, unsigned events)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_iface);
    ucs_status_t status = UCS_ERR_BUSY;
    eventfd_t count;

    (void)events;
    eventfd_read(iface->timer.event_fd, &count);
    skiff_ud_lock(iface);
    skiff_ud_rx_recycle(iface);
    if (!iface->has_news) {
        iface->timer.interval = 0;
        skiff_ud_sweep(iface, SKIFF_UD_PROGRESS); /* for those that were refused */
        skiff_ud_sweep(iface, SKIFF_UD_STAND_IN);
        iface->timer.sleeping = true;
        status = iface->has_news ? UCS_ERR_BUSY : skiff_cq_arm(&iface->udqp.cq);
    }

    /* Arming may have taken the event that was to start the ticks. */
    if (status == UCS_ERR_BUSY) {
        timer_rouse(iface);
    }
    skiff_ud_unlock(iface);
    return status;
}
