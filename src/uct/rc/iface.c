/* Opening, describing and closing an interface, and the tables through which UCT calls it. */
#include "iface.h"

#include "data_path.h"
#include "ep.h"
#include "event.h"
#include "qp.h"
#include "tx.h"
#include "uct/verbs/error.h"
#include "uct/verbs/flushes.h"
#include "uct/verbs/listing.h"
#include "uct/verbs/memlock.h"
#include "watch.h"

#include <inttypes.h>
#include <stdlib.h>

/*
 * Processor time for a message at one end. UCX rates its own verbs transport at 75 ns, and the
 * one that bypasses the verbs library at 40.
 */
#define SKIFF_RC_OVERHEAD_SEND 75e-9
#define SKIFF_RC_OVERHEAD_RING 50e-9

/* What UCX adds for each peer to the latency of any transport with a queue pair for each. */
#define SKIFF_RC_PEER_LATENCY 1e-9

/* What UCX adds to the latency of a request whose data the adapter has to fetch. */
#define SKIFF_RC_FETCH_LATENCY 350e-9

/* The share of the link at which a message that is cut into segments is rated. */
#define SKIFF_RC_SEGMENTED_SHARE 0.75

static void iface_query_caps(const skiff_rc_iface_t *iface, uct_iface_attr_t *attr)
{
    size_t segment = iface->config.segment_size;
    size_t mtu = skiff_address_mtu(&iface->super.port.address);

    attr->cap.flags = UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PUT_SHORT |
                      UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY |
                      UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_PENDING |
                      UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_CB_SYNC |
                      UCT_IFACE_FLAG_PUT_AM_ORDER | UCT_IFACE_FLAG_INTER_NODE |
                      UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE | UCT_IFACE_FLAG_EP_CHECK |
                      (iface->tx.max_sge > 1 ? UCT_IFACE_FLAG_AM_ZCOPY : 0);
    attr->cap.event_flags =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;

    attr->cap.am.max_short = segment;
    attr->cap.am.max_bcopy = segment;
    attr->cap.am.max_zcopy = segment;
    attr->cap.am.max_hdr = segment / 2;
    attr->cap.am.max_iov = SKIFF_RC_MAX_AM_IOV;
    attr->cap.am.opt_zcopy_align = SKIFF_CACHE_LINE;
    attr->cap.am.align_mtu = mtu;

    attr->cap.put.max_short = segment;
    attr->cap.put.max_bcopy = segment;
    attr->cap.put.max_zcopy = skiff_rc_rma_max_length(iface);
    attr->cap.put.max_iov = iface->tx.max_sge;
    attr->cap.put.opt_zcopy_align = SKIFF_CACHE_LINE;
    attr->cap.put.align_mtu = mtu;

    attr->cap.get.max_bcopy = segment;
    attr->cap.get.min_zcopy = iface->fabric->min_read;
    attr->cap.get.max_zcopy = skiff_rc_rma_max_length(iface);
    attr->cap.get.max_iov = skiff_rc_get_max_iov(iface);
    attr->cap.get.opt_zcopy_align = SKIFF_CACHE_LINE;
    attr->cap.get.align_mtu = mtu;
}

/*
 * UCP takes a transport for atomics only if it has all of these. None has 32 bits: built from a
 * 64-bit one, it could undo what the target's processor writes to the other half of the word.
 */
static void iface_query_atomics(uct_iface_attr_t *attr)
{
    attr->cap.flags |= UCT_IFACE_FLAG_ATOMIC_DEVICE;
    attr->cap.atomic64.op_flags = UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_AND) |
                                  UCS_BIT(UCT_ATOMIC_OP_OR) | UCS_BIT(UCT_ATOMIC_OP_XOR);
    attr->cap.atomic64.fop_flags =
        attr->cap.atomic64.op_flags | UCS_BIT(UCT_ATOMIC_OP_SWAP) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
}

static ucs_status_t iface_query(uct_iface_h uct_iface, uct_iface_attr_t *attr)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);

    skiff_iface_query(&iface->super, attr);
    iface_query_caps(iface, attr);
    if (iface->atomics) {
        iface_query_atomics(attr);
    }
    attr->overhead = iface->config.fast_path ? SKIFF_RC_OVERHEAD_RING : SKIFF_RC_OVERHEAD_SEND;
    attr->latency.m = SKIFF_RC_PEER_LATENCY;
    attr->iface_addr_len = sizeof(skiff_rc_iface_addr_t);
    if (iface->config.connect == SKIFF_RC_CONNECT_RDMACM) {
        attr->iface_addr_len += skiff_rc_listener_size(&iface->cm.rdmacm.address);
    }
    return UCS_OK;
}

/*
 * UCP picks a protocol by these. It takes the receiver's copy of a segment to be free when the link
 * is the slower, as it is for a rank that shares an adapter. Were segments rated like RDMA, it
 * would then send eagerly up to half a megabyte or more.
 */
ucs_status_t skiff_rc_iface_estimate(uct_iface_h iface, uct_perf_attr_t *attr)
{
    ucs_status_t status = uct_base_iface_estimate_perf(iface, attr);
    uct_ppn_bandwidth_t *path = skiff_ucx_path_bandwidth(attr);
    const skiff_port_t *port = &skiff_iface(iface)->port;
    uint64_t fields = attr->field_mask;
    double share = 1;
    bool reads;

    if (status != UCS_OK || !(fields & UCT_PERF_ATTR_FIELD_OPERATION)) {
        return status;
    }
    reads = attr->operation == UCT_EP_OP_GET_BCOPY || attr->operation == UCT_EP_OP_GET_ZCOPY;
    if (attr->operation == UCT_EP_OP_AM_BCOPY || attr->operation == UCT_EP_OP_AM_ZCOPY) {
        share = SKIFF_RC_SEGMENTED_SHARE;
    }
    if (fields & UCT_PERF_ATTR_FIELD_BANDWIDTH) {
        double bandwidth = attr->bandwidth.shared * share;

        attr->bandwidth.shared =
            ucs_min(bandwidth, port->num_paths * skiff_port_path_bandwidth(port, bandwidth, reads));
    }
    if (path != NULL) {
        path->shared = skiff_port_path_bandwidth(port, path->shared * share, reads);
    }
    if ((fields & UCT_PERF_ATTR_FIELD_LATENCY) && attr->operation != UCT_EP_OP_AM_SHORT &&
        attr->operation != UCT_EP_OP_PUT_SHORT) {
        attr->latency.c += SKIFF_RC_FETCH_LATENCY;
    }
    return UCS_OK;
}

static ucs_status_t iface_get_address(uct_iface_h iface, uct_iface_addr_t *address)
{
    const skiff_rc_cm_t *cm = &skiff_rc_iface(iface)->cm;
    skiff_rc_iface_addr_t *common = (skiff_rc_iface_addr_t *)address;

    *common = cm->hello.from;
    if (common->qp_num == SKIFF_RC_BY_RDMACM) {
        memcpy(common + 1, &cm->rdmacm.address, skiff_rc_listener_size(&cm->rdmacm.address));
    }
    return UCS_OK;
}

static skiff_counters_t iface_counters(skiff_iface_t *base)
{
    skiff_rc_iface_t *iface = ucs_derived_of(base, skiff_rc_iface_t);
    skiff_counters_t counters = iface->counters;

    counters.send_sent = counters.ring_off + counters.ring_absent + counters.ring_too_long +
                         counters.ring_behind_put + counters.ring_full;
    if (iface->direct) {
        counters.direct_connections = counters.connections;
    }
    if (iface->config.connect == SKIFF_RC_CONNECT_RDMACM) {
        counters.rdmacm_connections = counters.connections;
    }
    skiff_rc_cm_count(&iface->cm, &counters);
    return counters;
}

/* It has no connections. Its opening may have stopped anywhere. */
void skiff_rc_iface_destroy(skiff_rc_iface_t *iface)
{
    skiff_rc_events_cleanup(iface);
    skiff_rc_cm_cleanup(iface);
    skiff_rc_ring_pool_cleanup(&iface->ring_pool);
    skiff_rc_qp_domain_cleanup(iface);
    skiff_rc_queues_close(iface);
    skiff_rc_tx_cleanup(iface);
    kh_destroy_inplace(skiff_rc_qps, &iface->by_qp);
    skiff_iface_free(&iface->super);
}

static void iface_close(uct_iface_h uct_iface)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);
    skiff_counters_t counters = iface_counters(&iface->super);

    skiff_totals_add(skiff_rc_tl.name, &counters);
    if (counters.connections != 0) {
        ucs_info("skiff_rc/%s: ring_sent=%" PRIu64 " ring_received=%" PRIu64 " send_sent=%" PRIu64
                 " send_received=%" PRIu64 " ring_full=%" PRIu64 " puts=%" PRIu64 " gets=%" PRIu64
                 " atomics=%" PRIu64 " connections=%" PRIu64,
                 iface->super.port.name, counters.ring_sent, counters.ring_received,
                 counters.send_sent, counters.send_received, counters.ring_full, counters.puts,
                 counters.gets, counters.atomics, counters.connections);
    }
    uct_base_iface_progress_disable(uct_iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    skiff_rc_cm_stop(&iface->cm);
    skiff_flushes_fail(&iface->flushes, UCS_ERR_CANCELED);
    skiff_rc_conns_close(iface);
    skiff_rc_iface_destroy(iface);
}

/* choose_data_path() adds the active messages and progress. */
static const skiff_transport_ops_t transport_ops = {
    .uct =
        {
            .ep_put_short = skiff_rc_ep_put_short,
            .ep_put_bcopy = skiff_rc_ep_put_bcopy,
            .ep_put_zcopy = skiff_rc_ep_put_zcopy,
            .ep_get_bcopy = skiff_rc_ep_get_bcopy,
            .ep_get_zcopy = skiff_rc_ep_get_zcopy,
            .ep_atomic64_post = skiff_rc_ep_atomic_post,
            .ep_atomic64_fetch = skiff_rc_ep_atomic_fetch,
            .ep_atomic_cswap64 = skiff_rc_ep_atomic_cswap,
            .ep_pending_add = skiff_rc_ep_pending_add,
            .ep_pending_purge = skiff_rc_ep_pending_purge,
            .ep_flush = skiff_rc_ep_flush,
            .ep_check = skiff_rc_ep_check,
            .ep_fence = skiff_rc_ep_fence,
            .ep_create = skiff_rc_ep_create,
            .ep_destroy = skiff_rc_ep_destroy,
            .iface_flush = skiff_rc_iface_flush,
            .iface_fence = skiff_rc_iface_fence,
            .iface_event_fd_get = skiff_rc_iface_event_fd_get,
            .iface_event_arm = skiff_rc_iface_event_arm,
            .iface_close = iface_close,
            .iface_query = iface_query,
            .iface_get_address = iface_get_address,
        },
    .ep_is_connected = skiff_rc_ep_is_connected,
    .estimate = skiff_rc_iface_estimate,
    .counters = iface_counters,
    .size = sizeof(skiff_rc_iface_t),
};

skiff_rc_paths_t skiff_rc_iface_paths(uct_iface_h uct_iface)
{
    const skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);
    const skiff_rc_conn_t *conn = iface->rings.first;

    return (skiff_rc_paths_t){.rdmacm = iface->config.connect == SKIFF_RC_CONNECT_RDMACM,
                              .fast_path = iface->config.fast_path,
                              .ordered = conn != NULL && conn->rx.reader.ring.ordered,
                              .why_verbs = iface->direct ? NULL : iface->mlx5.obstacle};
}

static void choose_data_path(skiff_rc_iface_t *iface)
{
    uct_iface_ops_t *ops = &iface->super.super.super.ops;

    if (iface->super.port.md->relaxed_ordering) {
        ops->ep_put_short = skiff_rc_ep_put_short_relaxed;
    }
#ifdef HAVE_AVX2_VARIANT
    if (__builtin_cpu_supports("avx2")) {
        skiff_rc_set_am_ops_avx2(ops, iface->direct);
        ops->iface_progress = skiff_rc_progress_avx2;
        return;
    }
#endif
    skiff_rc_set_am_ops(ops, iface->direct);
    ops->iface_progress = skiff_rc_progress;
}

static size_t locked_memory(const skiff_rc_config_t *config)
{
    size_t receives = config->own_receives != 0 ? config->own_receives : config->rx_queue_len;
    size_t size = (config->tx_buffers + receives) * config->segment_size;

    if (config->connect == SKIFF_RC_CONNECT_UD) {
        size += SKIFF_DATAGRAM_RECEIVES * SKIFF_UDQP_ANY_MTU;
    }
    return size;
}

ucs_status_t skiff_rc_iface_grow(skiff_rc_iface_t *iface)
{
    ucs_status_t status = UCS_OK;

    if (iface->tx.buffers.mr != NULL) {
        return UCS_OK;
    }
    skiff_memlock_expect(locked_memory(&iface->config));
    if (iface->config.connect == SKIFF_RC_CONNECT_UD) {
        status = skiff_udqp_grow(&iface->cm.datagram.udqp, iface->super.port.md);
    }
    if (status == UCS_OK) {
        status = skiff_rc_srq_fill(iface);
    }
    return status == UCS_OK ? skiff_rc_tx_register(iface) : status;
}

static ucs_status_t iface_open_resources(skiff_rc_iface_t *iface)
{
    const skiff_rc_config_t *config = &iface->config;
    ucs_status_t status = skiff_rc_qp_domain_init(iface);

    skiff_memlock_expect(locked_memory(config));
    if (status == UCS_OK) {
        status = skiff_rc_queues_open(iface);
    }
    if (status == UCS_OK) {
        status = skiff_rc_tx_init(iface);
    }
    if (status == UCS_OK) {
        status = skiff_rc_cm_start(iface);
    }
    return status;
}

ucs_status_t skiff_rc_iface_start(skiff_rc_iface_t *iface)
{
    ucs_status_t status = iface_open_resources(iface);

    if (status != UCS_OK) {
        return status;
    }
    choose_data_path(iface);
    skiff_rc_watch(iface, skiff_now()); /* sets the first sweep */
    status = skiff_rc_events_init(iface);
    if (status == UCS_OK && iface->config.fast_path) {
        status = skiff_rc_ring_pool_start(&iface->ring_pool, iface->super.port.md,
                                          iface->config.ring_size);
    }
    if (status != UCS_OK) {
        skiff_rc_cm_stop(&iface->cm);
    }
    return status;
}

ucs_status_t skiff_rc_iface_create(uct_md_h md, uct_worker_h worker,
                                   const uct_iface_params_t *params,
                                   const skiff_rc_config_t *config, skiff_rc_iface_t **iface_p)
{
    uct_iface_h base;
    ucs_status_t status =
        skiff_iface_create(&transport_ops, md, worker, params, &config->super.super, &base);
    skiff_rc_iface_t *iface;

    if (status != UCS_OK) {
        return status;
    }
    iface = skiff_rc_iface(base);
    iface->config = *config;
    iface->tx.max_sge = ucs_min(iface->super.port.md->attr.max_sge, SKIFF_RC_MAX_SGE);
    iface->fabric = iface->super.port.md->iwarp ? &skiff_rc_iwarp : &skiff_rc_infiniband;
    iface->mlx5.is_device = skiff_mlx5_obstacle(iface->super.port.md) == NULL;
    iface->atomics = skiff_md_has_atomics(iface->super.port.md);
    iface->cq_countdown = 1;
    iface->timers.countdown = 1;
    iface->events.timer_fd = -1;
    ucs_list_head_init(&iface->scheduled);
    ucs_list_head_init(&iface->conns);
    ucs_list_head_init(&iface->failed);
    ucs_list_head_init(&iface->flushes);
    ucs_list_head_init(&iface->credits.busy);
    skiff_rc_ring_pool_init(&iface->ring_pool);
    skiff_rc_cm_init(&iface->cm);

    status = skiff_rc_config_check(&iface->config, &iface->super.port, iface->mlx5.is_device);
    if (status != UCS_OK) {
        skiff_rc_iface_destroy(iface);
        return status;
    }
    *iface_p = iface;
    return UCS_OK;
}

static ucs_status_t iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    skiff_rc_iface_t *iface;
    ucs_status_t status = skiff_rc_iface_create(
        md, worker, params, ucs_derived_of(config, const skiff_rc_config_t), &iface);

    if (status == UCS_OK && (status = skiff_rc_iface_start(iface)) != UCS_OK) {
        skiff_rc_iface_destroy(iface);
    }
    *iface_p = status == UCS_OK ? &iface->super.super.super : NULL;
    return status;
}

static ucs_status_t query_devices(uct_md_h md, uct_tl_device_resource_t **devices_p,
                                  unsigned *count_p)
{
    static const skiff_listing_t listing = {"skiff_rc", IBV_QPT_RC, 1, NULL};

    return skiff_ports_list(md, &listing, devices_p, count_p);
}

uct_tl_t skiff_rc_tl = {.name = "skiff_rc",
                        .query_devices = query_devices,
                        .iface_open = iface_open,
                        .config = {.name = "skiff_rc transport",
                                   .prefix = "SKIFF_RC_",
                                   .table = skiff_rc_config_table,
                                   .size = sizeof(skiff_rc_config_t)}};
