/* Opening, describing and closing an interface, and the hooks through which its engines call it. */
#include "common/counters.h"
#include "ep.h"
#include "uct/rc/event.h"
#include "uct/ud/rx.h"
#include "uct/verbs/listing.h"
#include "uct/verbs/trial.h"

#include <inttypes.h>

/* The settings of the two engines, as skiff_ud and skiff_rc would have them. */
typedef struct {
    uct_iface_config_t *ud;
    uct_iface_config_t *rc;
} engine_configs_t;

static enum skiff_ud_service hook_serve(skiff_ud_iface_t *ud, skiff_ud_peer_t *peer,
                                        const void *payload, size_t length)
{
    const skiff_hybrid_header_t *header = payload;

    if (length >= sizeof(*header) && header->kind <= SKIFF_HYBRID_REPLY) {
        if (header->kind < SKIFF_SWITCH_MESSAGES || header->kind == SKIFF_HYBRID_REPLY) {
            return SKIFF_UD_FOR_OWNER;
        }
        if (header->kind != SKIFF_HYBRID_PING &&
            !skiff_hybrid_serve(&skiff_hybrid_iface_of(ud)->server, ud, peer, header, length)) {
            skiff_ud_peer_refuse(ud, peer->id);
        }
    } else {
        skiff_ud_peer_refuse(ud, peer->id);
    }
    return peer->status == UCS_OK ? SKIFF_UD_SERVED : SKIFF_UD_REFUSED;
}

static void hook_peer_failed(skiff_ud_iface_t *ud)
{
    skiff_hybrid_iface_of(ud)->has_failures = true;
    ud->has_news = true;
}

static bool hook_stand_in(skiff_ud_iface_t *ud)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface_of(ud);

    skiff_hybrid_server_reply(&iface->server, ud);
    ud->timer.serving |= iface->server.has_replies;
    return skiff_hybrid_links_ping(iface) || iface->server.has_replies;
}

static ucs_status_t hook_readiness(skiff_ud_ep_t *ep)
{
    return skiff_hybrid_ep_readiness(skiff_hybrid_ep(&ep->super), false);
}

static const skiff_ud_hooks_t hooks = {.wire_version = SKIFF_HYBRID_WIRE_VERSION,
                                       .ep_size = sizeof(skiff_hybrid_ep_t),
                                       .serve = hook_serve,
                                       .peer_failed = hook_peer_failed,
                                       .stand_in = hook_stand_in,
                                       .take = skiff_hybrid_take,
                                       .readiness = hook_readiness};

static void rc_peer_enters(skiff_rc_conn_t *conn)
{
    skiff_hybrid_iface_t *iface = conn->iface->owner;

    if (!iface->closing) {
        skiff_ud_rx_deliver_from(&iface->ud, conn->ud_peer);
    }
}

/* The next send must not find it: if nothing is lost, the peer only goes back to UD. */
static void rc_conn_fails(skiff_rc_conn_t *conn)
{
    skiff_hybrid_iface_t *iface = conn->iface->owner;
    skiff_hybrid_link_t *link =
        iface->closing ? NULL : skiff_hybrid_link_find(iface, conn->ud_peer);

    if (link != NULL) {
        skiff_hybrid_link_divert(link);
        skiff_hybrid_link_wake(link);
    }
}

/* The link reports a loss, once the connection's operations have ended. */
static ucs_status_t rc_ep_failed(void *arg, uct_ep_h ep, ucs_status_t status)
{
    (void)arg;
    (void)ep;
    (void)status;
    return UCS_OK;
}

bool skiff_hybrid_start_rc(skiff_hybrid_iface_t *iface)
{
    uct_iface_h rc;
    int fd;

    if (iface->rc_started || iface->rc == NULL) {
        return iface->rc_started;
    }
    rc = &iface->rc->super.super.super;
    if (skiff_rc_iface_start(iface->rc) != UCS_OK) {
        skiff_rc_iface_destroy(iface->rc);
    } else if (skiff_rc_cm_grow(iface->rc) != UCS_OK ||
               skiff_rc_iface_event_fd_get(rc, &fd) != UCS_OK ||
               ucs_event_set_add(iface->events, fd, UCS_EVENT_SET_EVREAD, NULL) != UCS_OK) {
        uct_iface_close(rc);
    } else {
        iface->second = (skiff_hybrid_engine_t){rc->ops.iface_progress, rc};
        iface->rc_started = true;
        return true;
    }
    ucs_warn("skiff: all peers of %s stay on UD, which is slower; see the line above",
             iface->ud.super.port.name);
    iface->rc = NULL;
    iface->cap.most = 0;
    return false;
}

static ucs_status_t iface_query(uct_iface_h iface, uct_iface_attr_t *attr)
{
    *attr = skiff_hybrid_iface(iface)->attr;
    return UCS_OK;
}

static ucs_status_t iface_event_fd_get(uct_iface_h iface, int *fd_p)
{
    return ucs_event_set_fd_get(skiff_hybrid_iface(iface)->events, fd_p);
}

static skiff_counters_t own_counters(skiff_hybrid_iface_t *iface)
{
    skiff_counters_t counters = iface->counters;
    const skiff_hybrid_link_t *link;

    ucs_list_for_each (link, &iface->links, among_all) {
        skiff_hybrid_link_count(link, &counters);
    }
    skiff_ud_lock(&iface->ud);
    counters.ud_peers = iface->ud.peers.added - counters.rc_peers - counters.ring_peers;
    skiff_ud_unlock(&iface->ud);
    return counters;
}

static skiff_counters_t iface_counters(skiff_iface_t *base)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(&base->super.super);
    skiff_counters_t total = own_counters(iface);
    skiff_counters_t engine = skiff_ud_iface_counters(base);

    skiff_counters_add(&total, &engine, sizeof(total));
    if (iface->rc_started) {
        engine = iface->rc->super.transport->counters(&iface->rc->super);
        skiff_counters_add(&total, &engine, sizeof(total));
    }
    return total;
}

/* RC goes first, so that a peer which sees the UD engine close has had all that was sent. */
static void iface_close(uct_iface_h uct_iface)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(uct_iface);
    skiff_counters_t counters = own_counters(iface);

    skiff_totals_add(skiff_hybrid_tl.name, &counters);
    if (iface->ud.peers.added != 0) {
        ucs_info(
            "skiff/%s: ud_peers=%" PRIu64 " rc_peers=%" PRIu64 " ring_peers=%" PRIu64
            " promotions=%" PRIu64 " demotions=%" PRIu64 " most_qps=%" PRIu64 " ud_rma=%" PRIu64,
            iface->ud.super.port.name, counters.ud_peers, counters.rc_peers, counters.ring_peers,
            counters.promotions, counters.demotions, counters.most_qps, counters.ud_rma);
    }
    iface->closing = true;
    skiff_hybrid_hurry(iface); /* so that the closing RC engine lends us no turn */
    if (iface->rc_started) {
        uct_iface_close(&iface->rc->super.super.super);
    } else if (iface->rc != NULL) {
        skiff_rc_iface_destroy(iface->rc);
    }
    iface->rc = NULL;
    skiff_hybrid_links_cleanup(iface);
    skiff_ud_iface_stop(&iface->ud);
    skiff_hybrid_server_cleanup(&iface->server);
    if (iface->events != NULL) {
        ucs_event_set_cleanup(iface->events);
    }
    skiff_ud_iface_destroy(&iface->ud);
}

/* iface_init() adds the operations that move data. */
static const skiff_transport_ops_t transport_ops = {
    .uct =
        {
            .ep_pending_add = skiff_hybrid_ep_pending_add,
            .ep_pending_purge = skiff_ud_ep_pending_purge,
            .ep_create = skiff_hybrid_ep_create,
            .ep_destroy = skiff_hybrid_ep_destroy,
            .iface_progress = skiff_hybrid_progress,
            .iface_event_fd_get = iface_event_fd_get,
            .iface_event_arm = skiff_hybrid_event_arm,
            .iface_close = iface_close,
            .iface_query = iface_query,
            .iface_get_address = skiff_ud_iface_get_address,
        },
    .ep_is_connected = skiff_ud_ep_is_connected,
    .estimate = skiff_rc_iface_estimate,
    .counters = iface_counters,
    .size = sizeof(skiff_hybrid_iface_t),
};

/* It is rated as RC is, but for what UCX adds to the latency for each peer's QP. */
static void iface_init(skiff_hybrid_iface_t *iface, skiff_rc_iface_t *rc,
                       const skiff_hybrid_config_t *config)
{
    uct_iface_h self = &iface->ud.super.super.super;

    iface->rc = rc;
    iface->config = *config;
    iface->first = (skiff_hybrid_engine_t){skiff_ud_iface_progress, self};
    skiff_hybrid_hurry(iface);
    iface->reload = 1; /* it may be armed before its first progress call */
    iface->cap.patience = 1;
    iface->cap.most = rc->config.own_receives != 0 ? ucs_min(config->max_qps, rc->config.max_peers)
                                                   : config->max_qps;
    ucs_list_head_init(&iface->links);
    ucs_list_head_init(&iface->active);
    skiff_hybrid_server_init(&iface->server, &iface->ud.super.port);
    skiff_hybrid_set_am_ops(&self->ops);
    skiff_hybrid_set_rma_ops(&self->ops);
    skiff_hybrid_set_flush_ops(&self->ops);

    rc->super.handlers = iface->ud.super.handlers;
    rc->peer_enters = rc_peer_enters;
    rc->conn_fails = rc_conn_fails;
    rc->owner = iface;
    uct_iface_query(&rc->super.super.super, &iface->attr);
    iface->attr.latency.m = 0;
    iface->attr.iface_addr_len = sizeof(skiff_ud_iface_addr_t);
}

/* It owns rc, also on failure. */
static ucs_status_t open_both(skiff_rc_iface_t *rc, uct_worker_h worker,
                              const uct_iface_params_t *params, const skiff_hybrid_config_t *config,
                              const uct_iface_config_t *ud_config, uct_iface_h *iface_p)
{
    /* At the least MTU, the headers of a segment's puts add less than an eighth. */
    size_t max_message = rc->config.segment_size + rc->config.segment_size / 8;
    ucs_status_t status = skiff_iface_create(&transport_ops, &rc->super.port.md->super, worker,
                                             params, ud_config, iface_p);
    skiff_hybrid_iface_t *iface;

    if (status == UCS_OK) {
        iface = skiff_hybrid_iface(*iface_p);
        iface_init(iface, rc, config);
        status = skiff_ud_iface_start(
            &iface->ud, ucs_derived_of(ud_config, const skiff_ud_config_t), &hooks, max_message);
    }
    if (status != UCS_OK) {
        skiff_rc_iface_destroy(rc);
        return status;
    }
    status = ucs_event_set_create(&iface->events);
    if (status == UCS_OK) {
        status =
            ucs_event_set_add(iface->events, iface->ud.timer.event_fd, UCS_EVENT_SET_EVREAD, NULL);
    }
    if (status != UCS_OK) {
        iface_close(*iface_p);
    }
    return status;
}

/* On a port that has only one of the two, the interface is simply that engine. */
static ucs_status_t open_engines(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                                 const skiff_hybrid_config_t *config, engine_configs_t engines,
                                 uct_iface_h *iface_p)
{
    const skiff_rc_config_t *rc_config = ucs_derived_of(engines.rc, const skiff_rc_config_t);
    uct_iface_params_t rc_params = *params;
    skiff_rc_iface_t *rc;
    skiff_port_t port = {0};
    ucs_status_t status = skiff_port_init(&port, ucs_derived_of(md, skiff_md_t),
                                          params->mode.device.dev_name, &rc_config->super);

    if (status != UCS_OK) {
        return status;
    }
    if (skiff_port_try(&port, IBV_QPT_RC) != 0) {
        return skiff_ud_tl.iface_open(md, worker, params, engines.ud, iface_p);
    }
    if (!skiff_port_has_ud(&port) || rc_config->connect == SKIFF_RC_CONNECT_RDMACM) {
        return skiff_rc_tl.iface_open(md, worker, params, engines.rc, iface_p);
    }
    rc_params.field_mask |= UCT_IFACE_PARAM_FIELD_ERR_HANDLER;
    rc_params.err_handler = rc_ep_failed;
    status = skiff_rc_iface_create(md, worker, &rc_params, rc_config, &rc);
    return status == UCS_OK ? open_both(rc, worker, params, config, engines.ud, iface_p) : status;
}

static ucs_status_t iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *uct_config, uct_iface_h *iface_p)
{
    const skiff_hybrid_config_t *config = ucs_derived_of(uct_config, const skiff_hybrid_config_t);
    ucs_status_t status = skiff_settings_are_well_formed() ? skiff_hybrid_config_check(config)
                                                           : UCS_ERR_INVALID_PARAM;
    engine_configs_t engines;

    if (status != UCS_OK || (status = uct_md_iface_config_read(md, skiff_ud_tl.name, NULL, NULL,
                                                               &engines.ud)) != UCS_OK) {
        return status;
    }
    status = uct_md_iface_config_read(md, skiff_rc_tl.name, NULL, NULL, &engines.rc);
    if (status == UCS_OK) {
        status = open_engines(md, worker, params, config, engines, iface_p);
        uct_config_release(engines.rc);
    }
    uct_config_release(engines.ud);
    *iface_p = status == UCS_OK ? *iface_p : NULL;
    return status;
}

static ucs_status_t query_devices(uct_md_h md, uct_tl_device_resource_t **devices_p,
                                  unsigned *count_p)
{
    static const skiff_listing_t listing = {"skiff", IBV_QPT_RC, 4, "skiff_rc"};

    return skiff_ports_list(md, &listing, devices_p, count_p);
}

uct_tl_t skiff_hybrid_tl = {.name = "skiff",
                            .query_devices = query_devices,
                            .iface_open = iface_open,
                            .config = {.name = "skiff transport",
                                       .prefix = "SKIFF_HYBRID_",
                                       .table = skiff_hybrid_config_table,
                                       .size = sizeof(skiff_hybrid_config_t)}};
