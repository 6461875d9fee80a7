/*
 * Which peers have a QP. One is demoted only when a busy peer needs its place, so a job that stays
 * within the cap pays for each connection once, and no timer runs. Each end judges by what it has
 * sent: the target of puts and gets sees nothing of them.
 */
#include "link.h"

#define SKIFF_HYBRID_IDLE_SHARE   4 /* an idle peer has less than this share of a busy one's rate */
#define SKIFF_HYBRID_PAYS         16 /* times the threshold: the traffic for which a promotion pays */
#define SKIFF_HYBRID_MOST_PATIENT 16

/* In requests. A large one counts as the packets that it would take over UD. */
static uint64_t link_traffic(const skiff_hybrid_link_t *link)
{
    uint64_t traffic = 0;

    for (unsigned path = 0; path < link->paths; path++) {
        const skiff_rc_tx_t *tx = &skiff_hybrid_link_conn(link, path)->tx;

        traffic += tx->sq.posted + tx->zero_copy_bytes / SKIFF_HYBRID_UNIT;
    }
    return traffic;
}

/* Since it was last asked. */
bool skiff_hybrid_link_is_idle(skiff_hybrid_link_t *link)
{
    const skiff_hybrid_config_t *config = &link->iface->config;
    uint64_t traffic = link_traffic(link);
    uint64_t now = skiff_now();
    double periods = (double)(now - link->reviewed_at) / SKIFF_SEC / config->idle;
    bool idle = (double)(traffic - link->reviewed_traffic) * SKIFF_HYBRID_IDLE_SHARE <=
                config->threshold * ucs_min(periods, SKIFF_HYBRID_IDLE_SHARE);

    link->reviewed_at = now;
    link->reviewed_traffic = traffic;
    return idle;
}

static uint64_t idle_time(const skiff_hybrid_iface_t *iface)
{
    return skiff_nanoseconds(iface->config.idle) * iface->cap.patience;
}

static void demote_one(skiff_hybrid_iface_t *iface)
{
    uint64_t since = skiff_now() - idle_time(iface);
    skiff_hybrid_link_t *link;

    ucs_list_for_each (link, &iface->links, among_all) {
        if (link->sw.state == SKIFF_SWITCH_ON_RC && (int64_t)(since - link->reviewed_at) >= 0 &&
            skiff_hybrid_link_is_idle(link) && skiff_switch_demote(&link->sw)) {
            return;
        }
    }
}

/* Those of demoted peers count until they have been destroyed. */
static unsigned qps_in_use(skiff_hybrid_iface_t *iface)
{
    unsigned count = iface->cap.reserved;
    const skiff_rc_conn_t *conn;

    ucs_list_for_each (conn, &iface->rc->failed, iface_link) {
        count += conn->qp != NULL && ucs_list_is_empty(&conn->eps);
    }
    return count;
}

bool skiff_hybrid_cap_reserve(skiff_hybrid_link_t *link)
{
    skiff_hybrid_iface_t *iface = link->iface;
    unsigned paths = ucs_min(iface->attr.dev_num_paths, iface->cap.most);
    unsigned qps;

    if (paths == 0 || !skiff_hybrid_start_rc(iface)) {
        return false;
    }
    if (iface->cap.reserved + paths > iface->cap.most) {
        demote_one(iface);
        return false;
    }
    qps = qps_in_use(iface) + paths;
    if (qps > iface->cap.most) {
        return false;
    }
    iface->counters.most_qps = ucs_max(iface->counters.most_qps, qps);
    iface->cap.reserved += paths;
    link->reserved = paths;
    link->reviewed_traffic = 0;
    return true;
}

/*
 * In a long all-to-all each peer is busy for a moment, and then idle until the next round. Such
 * promotions do not pay, and each time that they have not, idle peers keep their places for longer.
 */
static void adapt_patience(skiff_hybrid_iface_t *iface, const skiff_hybrid_link_t *link)
{
    uint64_t traffic =
        link_traffic(link) + skiff_rc_conn_delivered(skiff_hybrid_link_conn(link, 0));
    uint64_t now = skiff_now();

    if (traffic >= (uint64_t)SKIFF_HYBRID_PAYS * iface->config.threshold) {
        iface->cap.patience = 1;
    } else if (iface->cap.patience < SKIFF_HYBRID_MOST_PATIENT &&
               now - iface->cap.adapted_at >= idle_time(iface)) {
        iface->cap.patience *= 2;
        iface->cap.adapted_at = now;
    }
}

void skiff_hybrid_cap_release(skiff_hybrid_link_t *link)
{
    if (link->entered && !link->sw.peer_gone) {
        adapt_patience(link->iface, link);
    }
    link->iface->cap.reserved -= link->reserved;
    link->reserved = 0;
}
