/*
 * The public interface of the Skiff plugin, beside UCT's own: counters, limits for UCP's
 * registration cache, and multicast groups. All but multicast need -luct_skiff.
 */
#ifndef SKIFF_H
#define SKIFF_H

#include <uct/api/uct.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What an interface has done since it was opened. Later releases only add fields at the end. */
typedef struct skiff_counters {
    uint64_t ring_sent; /* active messages, by path */
    uint64_t ring_received;
    uint64_t send_sent; /* all of them, for skiff_ud and skiff_mc */
    uint64_t send_received;
    uint64_t ring_full; /* those of send_sent that found the peer's ring full */
    uint64_t puts;
    uint64_t gets;
    uint64_t control_sent;   /* credits, acknowledgements, probes, and messages about rings */
    uint64_t rings_granted;  /* to peers */
    uint64_t rings_returned; /* by peers */
    uint64_t connections;    /* made, in either direction */
    uint64_t handshake_resends;
    uint64_t foreign_dropped; /* packets of another job, group or earlier peer, or malformed */
    uint64_t ud_resent;
    uint64_t ud_timeouts;   /* each sends a probe; only what that shows to be lost is resent */
    uint64_t ud_backoffs;   /* times that a window was halved */
    uint64_t ud_duplicates; /* received */
    uint64_t mc_joins;
    uint64_t ring_off;    /* these and ring_full are why each of send_sent took no ring */
    uint64_t ring_absent; /* the peer had granted none */
    uint64_t ring_too_long;
    uint64_t ring_behind_put;    /* a write could have overtaken the put */
    uint64_t rdmacm_connections; /* those of connections that RDMA-CM has made */
    uint64_t direct_connections; /* those that post to mlx5's queues without the verbs library */
    uint64_t atomics;
    uint64_t atomic_retries; /* further compare-and-swaps, for and, or, xor and swap */
    uint64_t ud_peers;       /* the peers of "skiff", by the path that each is on or has ended on */
    uint64_t rc_peers;
    uint64_t ring_peers;
    uint64_t promotions; /* from UD to RC */
    uint64_t demotions;
    uint64_t most_qps; /* the most RC QPs at once */
    uint64_t ud_rma;   /* puts, gets and atomics that have gone over UD */
} skiff_counters_t;

/*
 * Fills in the counters of a Skiff interface. size is sizeof(*counters). Call it from a thread
 * that may progress the interface. Returns UCS_ERR_UNSUPPORTED for another transport's interface.
 * For "skiff" it gives the sum of both engines.
 */
__attribute__((visibility("default"))) ucs_status_t
skiff_iface_counters(uct_iface_h iface, skiff_counters_t *counters, size_t size);

/*
 * The same for the sum over the interfaces of a transport, such as "skiff_rc", that are closed. The
 * engines of "skiff" count as "skiff_rc" and "skiff_ud", so it has only the fields from ud_peers
 * on.
 */
__attribute__((visibility("default"))) ucs_status_t
skiff_closed_counters(const char *transport, skiff_counters_t *counters, size_t size);

/* The paths that a skiff_rc interface has chosen. */
typedef struct {
    int rdmacm;            /* it connects through RDMA-CM, and not over UD */
    int fast_path;         /* it grants rings */
    int ordered;           /* the last ring that it has granted needs no checksum */
    const char *why_verbs; /* NULL if it posts directly. It lasts as long as the interface. */
} skiff_rc_paths_t;

__attribute__((visibility("default"))) skiff_rc_paths_t skiff_rc_iface_paths(uct_iface_h iface);

/* Values for UCX_RCACHE_MAX_REGIONS and UCX_RCACHE_MAX_SIZE. SIZE_MAX is no limit. */
typedef struct {
    size_t regions;
    size_t bytes;
} skiff_cache_limits_t;

/*
 * What UCP's registration cache may keep in each of so many processes on this host, by the
 * devices' limits and 'ulimit -l'. UCP itself sets no bound.
 */
__attribute__((visibility("default"))) skiff_cache_limits_t skiff_cache_limits(unsigned processes);

typedef struct {
    char text[256];
} skiff_mc_reason_t;

/*
 * Joins a multicast group on a skiff_mc interface. It may wait for the subnet manager.
 *
 * An active message on the endpoint goes to every other interface that is in the group, and may be
 * lost, repeated or reordered. The handler is not told the group. uct_ep_destroy() leaves.
 *
 * A group is any number that its members agree on. Draw it at random: many numbers share each
 * network address, and it is the number that keeps their messages apart.
 *
 * A failure leaves its cause and remedy in reason, or in UCX's log if that is NULL. The status is
 * UCS_ERR_EXCEEDS_LIMIT if the device or the subnet is out of groups.
 */
static inline ucs_status_t skiff_mc_join(uct_iface_h iface, uint64_t group,
                                         skiff_mc_reason_t *reason, uct_ep_h *ep_p)
{
    uct_ep_params_t params;

    params.field_mask =
        UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_IFACE_ADDR | UCT_EP_PARAM_FIELD_USER_DATA;
    params.iface = iface;
    params.iface_addr = (const uct_iface_addr_t *)&group;
    params.user_data = reason;
    return uct_ep_create(&params, ep_p);
}

#ifdef __cplusplus
}
#endif

#endif
