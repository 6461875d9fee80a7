#include "rings.h"

#include "rx.h"
#include "tx.h"

#define SKIFF_RC_IDLE_PERIODS 4
#define SKIFF_RC_MAX_HOLDOFF  65536

uint64_t skiff_rc_rings_period(const skiff_rc_iface_t *iface)
{
    return skiff_nanoseconds(iface->config.ring_idle) / SKIFF_RC_IDLE_PERIODS;
}

/* If the pool has no ring ready, the peer's next message brings another attempt. */
static void ring_grant(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_reader_t *reader = &conn->rx.reader;
    skiff_rc_rings_t *rings = &iface->rings;
    bool exhausted;

    skiff_assert(reader->base == NULL && rings->count < iface->config.max_rings);
    reader->memory = skiff_rc_ring_pool_take(&iface->ring_pool, &exhausted);
    if (reader->memory == NULL) {
        rings->holdoff = exhausted ? SKIFF_RC_MAX_HOLDOFF : 0;
        return;
    }
    reader->base = reader->memory->mr->addr;
    skiff_rc_rx_seek(conn, conn->tx.flow.next.ring_ack);
    conn->rx.traffic.quiet_periods = 0;
    reader->next = rings->first;
    rings->first = conn;
    rings->count++;
    iface->counters.rings_granted++;
    skiff_rc_rings_forget(conn);
    skiff_rc_tx_owe(conn, SKIFF_RC_GRANT);
}

/* The ring is polled until its peer has answered, since more records may be on their way. */
static void ring_revoke(skiff_rc_conn_t *conn)
{
    if (!conn->rx.reader.revoked) {
        conn->rx.reader.revoked = true;
        skiff_rc_tx_owe(conn, SKIFF_RC_REVOKE);
    }
}

void skiff_rc_rings_reclaim(skiff_rc_conn_t *conn)
{
    skiff_rc_rings_t *rings = &conn->iface->rings;
    skiff_rc_reader_t *reader = &conn->rx.reader;
    skiff_rc_conn_t **place = &rings->first;

    if (reader->base == NULL) {
        return;
    }
    while (*place != conn) {
        place = &(*place)->rx.reader.next;
    }
    *place = reader->next;
    rings->count--;

    skiff_rc_ring_pool_return(&conn->iface->ring_pool, reader->memory);
    reader->memory = NULL;
    reader->base = NULL;
    reader->revoked = false;
    conn->rx.traffic.since_ring = 0;
    if (rings->next_owner != NULL) {
        ring_grant(rings->next_owner);
        rings->next_owner = NULL;
    }
}

void skiff_rc_rings_forget(skiff_rc_conn_t *conn)
{
    skiff_rc_rings_t *rings = &conn->iface->rings;

    if (rings->busiest == conn) {
        rings->busiest = NULL;
    }
    if (rings->next_owner == conn) {
        rings->next_owner = NULL;
    }
}

void skiff_rc_rings_note(skiff_rc_conn_t *conn)
{
    const skiff_rc_config_t *config = &conn->iface->config;
    skiff_rc_rings_t *rings = &conn->iface->rings;
    skiff_rc_traffic_t *traffic = &conn->rx.traffic;

    if (traffic->period != rings->period) {
        traffic->period = rings->period;
        traffic->in_period = 0;
    }
    traffic->in_period++;
    traffic->since_ring += traffic->since_ring < config->ring_threshold;

    if (rings->holdoff != 0) {
        rings->holdoff--;
    } else if (conn->rx.reader.base == NULL && traffic->since_ring == config->ring_threshold &&
               conn->hello.wants_rings && conn->state == SKIFF_RC_CONN_READY) {
        if (rings->count < config->max_rings) {
            ring_grant(conn);
        } else if (rings->busiest == NULL ||
                   traffic->in_period > rings->busiest->rx.traffic.in_period) {
            rings->busiest = conn;
        }
    }
}

void skiff_rc_rings_review(skiff_rc_iface_t *iface)
{
    skiff_rc_rings_t *rings = &iface->rings;
    skiff_rc_conn_t *least_busy = NULL;
    uint64_t least = 0;

    rings->period++;
    for (skiff_rc_conn_t *conn = rings->first; conn != NULL; conn = conn->rx.reader.next) {
        skiff_rc_traffic_t *traffic = &conn->rx.traffic;

        traffic->quiet_periods = traffic->in_period == 0 ? traffic->quiet_periods + 1 : 0;
        if (traffic->quiet_periods >= SKIFF_RC_IDLE_PERIODS) {
            ring_revoke(conn);
        } else if (!conn->rx.reader.revoked && (least_busy == NULL || traffic->in_period < least)) {
            least_busy = conn;
            least = traffic->in_period;
        }
        traffic->in_period = 0;
        traffic->period = rings->period;
    }
    if (rings->busiest == NULL) {
        return;
    }

    /* Moving a ring costs three control messages and a registration, so it takes a clear lead. */
    rings->next_owner = rings->busiest;
    if (least_busy != NULL &&
        rings->busiest->rx.traffic.in_period >= 2 * least + iface->config.ring_threshold) {
        ring_revoke(least_busy);
    }
    rings->busiest = NULL;
}

void skiff_rc_rings_suspend(skiff_rc_iface_t *iface)
{
    skiff_rc_rings_t *rings = &iface->rings;
    bool revoked_any = false;

    for (skiff_rc_conn_t *conn = rings->first; conn != NULL; conn = conn->rx.reader.next) {
        revoked_any |= !conn->rx.reader.revoked;
        ring_revoke(conn);
    }

    /* To avoid churn in a process that sleeps between bursts, grants back off exponentially. */
    if (revoked_any) {
        rings->backoff = ucs_min(2 * rings->backoff + iface->config.ring_threshold,
                                 (unsigned)SKIFF_RC_MAX_HOLDOFF);
    }
    rings->holdoff = rings->backoff;
    rings->busiest = NULL;
    rings->next_owner = NULL;
}
