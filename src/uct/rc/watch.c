#include "watch.h"

#include "tx.h"
#include "uct/verbs/error.h"

#define SKIFF_RC_LEAST_SWEEP 64

/* Credit does not come from a peer that has died, and with nothing in flight no error does. */
static void watch_credit(skiff_rc_conn_t *conn, uint64_t now)
{
    if (now >= conn->tx.flow.probe_at && !skiff_rc_tx_has_credit(conn) &&
        !skiff_rc_tx_expects_cqe(conn)) {
        conn->tx.flow.probe_at = now + skiff_nanoseconds(conn->iface->config.timeout);
        skiff_rc_tx_try_probe(conn);
    }
}

/* The background thread cannot time this last step: it does not see the completion queue. */
static void watch_hello(skiff_rc_conn_t *conn, uint64_t now)
{
    skiff_rc_iface_t *iface = conn->iface;

    if (conn->deadline.timeout == 0) {
        conn->deadline = skiff_deadline(now, skiff_nanoseconds(iface->config.connect_timeout));
    } else if (skiff_deadline_has_passed(&conn->deadline, now) &&
               !skiff_cq_holds(&iface->cq, conn->qp)) {
        skiff_rc_conn_fail(
            conn, UCS_ERR_ENDPOINT_TIMEOUT,
            "it has connected, and sent no hello within "
            "UCX_SKIFF_RC_CONNECT_TIMEOUT: the link to it is down, or " SKIFF_STOPPED_PEER);
    }
}

/*
 * A peer that has died in silence would keep its queue pair and receives for ever. Each sweep
 * waits for as many new peers as it has probed, or for a quarter of the places if they are limited.
 */
static void sweep_idle_peers(skiff_rc_iface_t *iface)
{
    unsigned count = SKIFF_RC_LEAST_SWEEP;
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
        if (ucs_list_is_empty(&conn->eps) && !skiff_rc_tx_expects_cqe(conn)) {
            skiff_rc_tx_try_probe(conn);
        }
        count++;
    }
    iface->sweep_countdown =
        iface->receives.srq != NULL ? count : ucs_min(count, iface->config.max_peers / 4 + 1);
}

void skiff_rc_watch(skiff_rc_iface_t *iface, uint64_t now)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    if (iface->cq.broken || iface->super.port.md->failed) {
        ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
            skiff_rc_conn_fail(conn, UCS_ERR_IO_ERROR, "the device has failed; see the line above");
            skiff_rc_conn_lose(conn);
        }
    }

    ucs_list_for_each (conn, &iface->scheduled, tx.pending.link) {
        if (conn->state == SKIFF_RC_CONN_READY) {
            watch_credit(conn, now);
        } else if (conn->state == SKIFF_RC_CONN_CONNECTING && conn->indexed &&
                   conn->rx.awaits_hello) {
            watch_hello(conn, now);
        }
    }

    if (iface->sweep_countdown == 0) {
        sweep_idle_peers(iface);
    }

    /* Idle connections give back what their unsignalled requests hold. */
    if (skiff_rc_tx_slots_are_scarce(iface) || skiff_rc_tx_buffers_are_scarce(iface)) {
        ucs_list_for_each_safe (conn, next, &iface->conns, iface_link) {
            if (skiff_rc_tx_ends_unsignalled(conn)) {
                skiff_rc_tx_try_probe(conn);
            }
        }
    }

    iface->fabric->watch(iface, now);
}

uint64_t skiff_rc_watch_delay(skiff_rc_iface_t *iface)
{
    skiff_rc_conn_t *conn;

    ucs_list_for_each (conn, &iface->failed, iface_link) {
        if (conn->qp != NULL) {
            return SKIFF_RC_WATCH_INTERVAL;
        }
    }
    if (ucs_list_is_empty(&iface->scheduled) && !iface->fabric->needs_watch(iface)) {
        return 0;
    }
    return skiff_nanoseconds(iface->config.timeout);
}
