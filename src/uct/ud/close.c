/* The last words of an interface. Its background thread has stopped, and nothing is delivered. */
#include "rx.h"
#include "tx.h"

/* The least wait for the device to send the close packets, which needs no peer. */
#define SKIFF_UD_CLOSE_TIME   (100 * SKIFF_MSEC)
#define SKIFF_UD_CLOSE_COPIES 4 /* since nothing answers one */

static void linger_step(skiff_ud_iface_t *iface)
{
    if (skiff_ud_rx_poll(iface, SKIFF_UD_PROGRESS) == 0) {
        sched_yield();
    }
    skiff_ud_sweep(iface, SKIFF_UD_PROGRESS);
    skiff_ud_rx_release(iface, iface->rx.ready);
    iface->rx.ready = NULL;
    iface->rx.ready_end = &iface->rx.ready;
}

/* Waits until so many slots of the send queue are free. What comes in is no longer looked at. */
static void await_slots(skiff_ud_iface_t *iface, unsigned slots)
{
    skiff_deadline_t deadline = skiff_deadline(skiff_now(), SKIFF_UD_CLOSE_TIME);
    skiff_cq_t *cq = &iface->udqp.cq;

    while (iface->tx.end - iface->tx.posted < slots && !iface->broken) {
        for (skiff_cq_fetch(cq); skiff_cq_has_backlog(cq);) {
            const struct ibv_wc *wc = skiff_cq_next(cq);

            if (wc->status == IBV_WC_SUCCESS && (wc->wr_id & SKIFF_UD_WR_SEND) != 0) {
                skiff_ud_tx_complete(iface, wc->wr_id);
            }
        }
        iface->broken = skiff_deadline_has_passed(&deadline, skiff_now());
        sched_yield();
    }
}

/* It carries the last acknowledgement, for which the peer could not ask again. */
static void peer_send_close(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    unsigned copies = peer->knows_us ? SKIFF_UD_CLOSE_COPIES : 1;

    while (copies-- > 0 && peer->status == UCS_OK && (peer->open || peer->knows_us)) {
        await_slots(iface, 1);
        skiff_ud_tx_control(iface, peer, SKIFF_UD_CLOSE, NULL);
    }
}

void skiff_ud_linger(skiff_ud_iface_t *iface)
{
    skiff_deadline_t deadline =
        skiff_deadline(skiff_now(), skiff_nanoseconds(iface->config.linger));

    skiff_ud_rx_recycle(iface);
    do {
        linger_step(iface);
    } while (!skiff_ud_tx_is_flushed(iface) && !iface->broken &&
             !skiff_deadline_has_passed(&deadline, skiff_now()));
    if (!skiff_ud_tx_is_flushed(iface)) {
        ucs_warn("skiff: %s closes with %u packets that were not acknowledged within "
                 "UCX_SKIFF_UD_LINGER: flush before closing",
                 iface->super.port.name, iface->config.tx_buffers - iface->tx.buffers.available);
    }

    skiff_ud_peers_visit(iface, peer_send_close);
    if (iface->tx.until_signal == iface->tx.signal_interval) { /* the last was signalled */
        await_slots(iface, iface->config.tx_queue_len);
    }
}
