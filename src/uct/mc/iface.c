/* Opening, describing and closing an interface, and the tables through which UCT calls it. */
#include "iface.h"

#include "uct/verbs/flushes.h"
#include "uct/verbs/listing.h"
#include "uct/verbs/memlock.h"

#include <inttypes.h>

#define SKIFF_MC_OVERHEAD 105e-9 /* as for any datagram */
#define SKIFF_MC_INLINE   124

/* With neither of the flags for connecting, UCP leaves the transport out of its addresses. */
static ucs_status_t iface_query(uct_iface_h uct_iface, uct_iface_attr_t *attr)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_iface);

    skiff_iface_query(&iface->super, attr);
    attr->cap.flags = UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PENDING |
                      UCT_IFACE_FLAG_CB_SYNC | UCT_IFACE_FLAG_INTER_NODE;
    attr->cap.am.max_short = skiff_mc_max_payload(iface);
    attr->cap.am.max_bcopy = skiff_mc_max_payload(iface);
    attr->cap.am.max_iov = SIZE_MAX;
    attr->overhead = SKIFF_MC_OVERHEAD;
    return UCS_OK;
}

static void iface_progress_enable(uct_iface_h uct_iface, unsigned flags)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_iface);

    iface->progress_flags |= flags & ~UCT_PROGRESS_THREAD_SAFE;
    if (iface->udqp.qp != NULL) {
        uct_base_iface_progress_enable(uct_iface, flags);
    }
}

static void iface_progress_disable(uct_iface_h iface, unsigned flags)
{
    skiff_mc_iface(iface)->progress_flags &= ~flags;
    uct_base_iface_progress_disable(iface, flags);
}

static skiff_counters_t iface_counters(skiff_iface_t *iface)
{
    return ucs_derived_of(iface, skiff_mc_iface_t)->counters;
}

ucs_status_t skiff_mc_iface_start(skiff_mc_iface_t *iface)
{
    const skiff_port_t *port = &iface->super.port;
    const skiff_udqp_params_t params = {.qkey = SKIFF_MC_QKEY,
                                        .sends = iface->config.tx_queue_len,
                                        .receives = iface->config.rx_queue_len,
                                        .mtu = SKIFF_UDQP_ANY_MTU,
                                        .max_inline = SKIFF_MC_INLINE};
    ucs_status_t status;
    uint64_t id = 0;

    if (iface->udqp.qp != NULL) {
        return UCS_OK;
    }
    skiff_memlock_expect((params.sends + params.receives) * params.mtu);
    if ((status = skiff_draw_id(&id)) != UCS_OK ||
        (status = skiff_udqp_init(&iface->udqp, port, &params)) != UCS_OK ||
        (status = skiff_send_pool_init(&iface->buffers, port->md, params.sends,
                                       skiff_address_mtu(&port->address), 0)) != UCS_OK) {
        skiff_udqp_cleanup(&iface->udqp);
        return status;
    }
    iface->header.version = SKIFF_MC_VERSION;
    memcpy(iface->header.sender, &id, sizeof(iface->header.sender));
    uct_base_iface_progress_enable(&iface->super.super.super, iface->progress_flags);
    return UCS_OK;
}

static void iface_close(uct_iface_h uct_iface)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_iface);
    const skiff_counters_t *counters = &iface->counters;

    skiff_totals_add(skiff_mc_tl.name, counters);
    if (counters->mc_joins != 0) {
        ucs_info("skiff_mc/%s: mc_sent=%" PRIu64 " mc_received=%" PRIu64 " mc_joins=%" PRIu64
                 " foreign_dropped=%" PRIu64,
                 iface->super.port.name, counters->send_sent, counters->send_received,
                 counters->mc_joins, counters->foreign_dropped);
    }
    uct_base_iface_progress_disable(uct_iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    skiff_flushes_fail(&iface->flushes, UCS_ERR_CANCELED);
    while (!ucs_list_is_empty(&iface->eps)) {
        uct_ep_destroy(&ucs_list_head(&iface->eps, skiff_mc_ep_t, link)->super);
    }
    skiff_udqp_cleanup(&iface->udqp);
    skiff_region_destroy(iface->buffers.mr);
    kh_destroy_inplace(skiff_mc_groups, &iface->groups);
    skiff_iface_free(&iface->super);
}

static const skiff_transport_ops_t transport_ops = {
    .uct =
        {
            .ep_am_short = skiff_mc_ep_am_short,
            .ep_am_short_iov = skiff_mc_ep_am_short_iov,
            .ep_am_bcopy = skiff_mc_ep_am_bcopy,
            .ep_pending_add = skiff_mc_ep_pending_add,
            .ep_pending_purge = skiff_mc_ep_pending_purge,
            .ep_flush = skiff_mc_ep_flush,
            .ep_create = skiff_mc_ep_create,
            .ep_destroy = skiff_mc_ep_destroy,
            .iface_flush = skiff_mc_iface_flush,
            .iface_progress_enable = iface_progress_enable,
            .iface_progress_disable = iface_progress_disable,
            .iface_progress = skiff_mc_iface_progress,
            .iface_close = iface_close,
            .iface_query = iface_query,
        },
    .ep_is_connected = skiff_mc_ep_is_connected,
    .counters = iface_counters,
    .size = sizeof(skiff_mc_iface_t),
};

static ucs_status_t iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    skiff_mc_config_t settings = *ucs_derived_of(config, const skiff_mc_config_t);
    skiff_mc_range_t range;
    ucs_status_t status = skiff_mc_config_check(&settings, ucs_derived_of(md, skiff_md_t), &range);
    skiff_mc_iface_t *iface;

    if (status != UCS_OK || (status = skiff_iface_create(&transport_ops, md, worker, params, config,
                                                         iface_p)) != UCS_OK) {
        return status;
    }
    iface = skiff_mc_iface(*iface_p);
    iface->config = settings;
    iface->range = range;
    skiff_pending_init(&iface->pending);
    ucs_list_head_init(&iface->scheduled);
    ucs_list_head_init(&iface->flushes);
    ucs_list_head_init(&iface->eps);
    ucs_list_head_init(&iface->members);
    return UCS_OK;
}

static ucs_status_t query_devices(uct_md_h uct_md, uct_tl_device_resource_t **devices_p,
                                  unsigned *count_p)
{
    static const skiff_listing_t listing = {"skiff_mc", IBV_QPT_UD, 3, NULL};
    const skiff_md_t *md = ucs_derived_of(uct_md, skiff_md_t);

    if (md->attr.max_mcast_grp == 0) {
        ucs_diag("skiff: skiff_mc cannot use %s: it has no multicast", md->name);
        return UCS_ERR_NO_DEVICE;
    }
    return skiff_ports_list(uct_md, &listing, devices_p, count_p);
}

uct_tl_t skiff_mc_tl = {.name = "skiff_mc",
                        .query_devices = query_devices,
                        .iface_open = iface_open,
                        .config = {.name = "skiff_mc transport",
                                   .prefix = "SKIFF_MC_",
                                   .table = skiff_mc_config_table,
                                   .size = sizeof(skiff_mc_config_t)}};
