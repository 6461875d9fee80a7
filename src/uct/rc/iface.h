/* The skiff_rc interface: what all connections on one port of one worker share. */
#ifndef SKIFF_RC_IFACE_H
#define SKIFF_RC_IFACE_H

#include "cm.h"
#include "conn.h"
#include "settings.h"
#include "uct/verbs/buffers.h"
#include "uct/verbs/cq.h"
#include "uct/verbs/iface.h"

#include <ucs/datastruct/mpool.h>

#define SKIFF_RC_MAX_SGE    6
#define SKIFF_RC_MAX_AM_IOV (SKIFF_RC_MAX_SGE - 1) /* the header takes one */

KHASH_MAP_INIT_INT(skiff_rc_qps, skiff_rc_conn_t *)

/* Who holds a ring, and who should. */
typedef struct {
    skiff_rc_conn_t *holders; /* a list */
    unsigned count;
    unsigned period;
    skiff_rc_conn_t *busiest; /* in this period, of the peers that have no ring */
    skiff_rc_conn_t *heir;    /* gets the next ring that comes back */
    unsigned holdoff;         /* small messages to let pass before the next grant */
    unsigned penalty;         /* what the next sleep sets holdoff to */
    bool warned;
} skiff_rc_rings_t;

struct skiff_rc_iface {
    skiff_iface_t super;
    skiff_rc_rings_t rings;
    unsigned cq_countdown; /* 1 while a connection is waiting */
    unsigned clock_countdown;
    ucs_list_link_t waiting; /* connections with work to retry */
    bool kicked;             /* retry it even though nothing has arrived */
    bool iwarp;
    skiff_cq_t cq;
    skiff_counters_t counters;

    struct {
        unsigned room; /* work requests that the completion queue could still take */
        unsigned scarce_room;
        unsigned signal_interval;
        unsigned max_inline;
        unsigned max_sge;
        unsigned fence_epoch;
        skiff_send_pool_t buffers;
        struct ibv_sge sge; /* has their key */
        ucs_mpool_t ops;
        ucs_list_link_t flushes; /* of the whole interface, that have a completion */
        struct ibv_mr *probe;
        uint64_t stage[SKIFF_RC_MAX_INLINE / 8 + 2]; /* where a quick message is put together */
    } tx;

    skiff_recv_pool_t receives; /* unused if each connection has its own */

    struct {
        struct ibv_td *thread;
        struct ibv_pd *parent; /* or NULL, and then the queue pairs have the provider's locks */
    } domain;

    struct {
        ucs_sys_event_set_t *set;
        int timer_fd; /* wakes a sleeper for what raises no event */
        bool timer_set;
    } events;

    khash_t(skiff_rc_qps) by_qp;
    skiff_rc_conn_t *recent; /* the last to be found there; or NULL */
    uint32_t recent_qp_num;
    ucs_list_link_t conns;
    ucs_list_link_t failed; /* the connections that are not in conns */
    uint64_t next_period;
    uint64_t next_watch;
    uint64_t next_silence;
    unsigned census_countdown; /* new connections until the old ones are probed */
    skiff_rc_config_t config;  /* but for what UCX parses: that points into freed memory */
    skiff_rc_cm_t cm;
};

extern uct_tl_t skiff_rc_tl;

static inline skiff_rc_iface_t *skiff_rc_iface(uct_iface_h iface)
{
    return ucs_derived_of(iface, skiff_rc_iface_t);
}

/* The longest active message that this interface takes through a ring. */
static inline size_t skiff_rc_iface_ring_max(const skiff_rc_iface_t *iface)
{
    return ucs_min(iface->config.ring_max_length, skiff_ring_longest(iface->config.ring_size));
}

#endif
