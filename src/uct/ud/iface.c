/* Opening, describing and closing an interface, and the tables through which UCT calls it. */
#include "ep.h"
#include "parts.h"
#include "rx.h"
#include "tx.h"
#include "uct/verbs/listing.h"
#include "uct/verbs/memlock.h"
#include "uct/verbs/wakeup.h"

#include <ucs/algorithm/crc.h>

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

/* Processor time for a message at one end, and extra latency: what UCX gives its own ud_verbs. */
#define SKIFF_UD_OVERHEAD 105e-9
#define SKIFF_UD_LATENCY  30e-9

void skiff_ud_lock_wait(skiff_ud_iface_t *iface)
{
    do {
        sched_yield(); /* the other thread may have this very core */
    } while (!skiff_ud_try_lock(iface));
}

static ucs_status_t iface_query(uct_iface_h uct_iface, uct_iface_attr_t *attr)
{
    skiff_iface_t *iface = skiff_iface(uct_iface);

    skiff_iface_query(iface, attr);
    attr->cap.flags = UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PENDING |
                      UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_CB_SYNC |
                      UCT_IFACE_FLAG_INTER_NODE | UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE |
                      UCT_IFACE_FLAG_EP_CHECK;
    attr->cap.event_flags =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
    attr->cap.am.max_short = SKIFF_UD_MAX_SHORT;
    attr->cap.am.max_bcopy = skiff_ud_max_payload(&iface->port.address);
    attr->cap.am.max_iov = SIZE_MAX;

    /* There is no zero-copy send. But UCP sizes its copy of what may arrive by this, too. */
    attr->cap.am.max_zcopy = SKIFF_UD_MAX_MESSAGE;
    attr->overhead = SKIFF_UD_OVERHEAD;
    attr->latency.c += SKIFF_UD_LATENCY;
    attr->iface_addr_len = sizeof(skiff_ud_iface_addr_t);
    return UCS_OK;
}

ucs_status_t skiff_ud_iface_get_address(uct_iface_h iface, uct_iface_addr_t *address)
{
    *(skiff_ud_iface_addr_t *)address = skiff_ud_iface(iface)->address;
    return UCS_OK;
}

skiff_counters_t skiff_ud_iface_counters(skiff_iface_t *base)
{
    skiff_ud_iface_t *iface = ucs_derived_of(base, skiff_ud_iface_t);
    skiff_counters_t counters;

    skiff_ud_lock(iface);
    counters = iface->counters;
    skiff_ud_unlock(iface);
    return counters;
}

/* Frees an interface, however far its opening came. */
void skiff_ud_iface_destroy(skiff_ud_iface_t *iface)
{
    skiff_udqp_cleanup(&iface->udqp);
    skiff_ud_peers_cleanup(&iface->peers);
    skiff_ud_parts_cleanup(iface);
    skiff_ud_eps_free(iface->unreported);
    skiff_ud_eps_free(iface->dead);
    skiff_ud_tx_cleanup(iface);
    free(iface->stage);
    skiff_fd_close(iface->timer.timer_fd);
    skiff_fd_close(iface->timer.event_fd);
    skiff_iface_free(&iface->super);
}

void skiff_ud_iface_stop(skiff_ud_iface_t *iface)
{
    const skiff_counters_t *counters = &iface->counters;

    uct_base_iface_progress_disable(&iface->super.super.super,
                                    UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    skiff_ud_backlogs_close(iface);
    skiff_ud_timer_stop(iface);
    skiff_ud_linger(iface);

    skiff_totals_add(skiff_ud_tl.name, counters);
    if (counters->send_sent + counters->send_received + counters->foreign_dropped != 0) {
        ucs_info("skiff_ud/%s: ud_sent=%" PRIu64 " ud_received=%" PRIu64 " ud_resent=%" PRIu64
                 " ud_timeouts=%" PRIu64 " ud_backoffs=%" PRIu64 " ud_duplicates=%" PRIu64
                 " foreign_dropped=%" PRIu64,
                 iface->super.port.name, counters->send_sent, counters->send_received,
                 counters->ud_resent, counters->ud_timeouts, counters->ud_backoffs,
                 counters->ud_duplicates, counters->foreign_dropped);
    }
}

static void iface_close(uct_iface_h iface)
{
    skiff_ud_iface_stop(skiff_ud_iface(iface));
    skiff_ud_iface_destroy(skiff_ud_iface(iface));
}

static const skiff_transport_ops_t transport_ops = {
    .uct =
        {
            .ep_am_short = skiff_ud_ep_am_short,
            .ep_am_short_iov = skiff_ud_ep_am_short_iov,
            .ep_am_bcopy = skiff_ud_ep_am_bcopy,
            .ep_pending_add = skiff_ud_ep_pending_add,
            .ep_pending_purge = skiff_ud_ep_pending_purge,
            .ep_flush = skiff_ud_ep_flush,
            .ep_check = skiff_ud_ep_check,
            .ep_create = skiff_ud_ep_create,
            .ep_destroy = skiff_ud_ep_destroy,
            .iface_flush = skiff_ud_iface_flush,
            .iface_progress = skiff_ud_iface_progress,
            .iface_event_fd_get = skiff_ud_iface_event_fd_get,
            .iface_event_arm = skiff_ud_iface_event_arm,
            .iface_close = iface_close,
            .iface_query = iface_query,
            .iface_get_address = skiff_ud_iface_get_address,
        },
    .ep_is_connected = skiff_ud_ep_is_connected,
    .counters = skiff_ud_iface_counters,
    .size = sizeof(skiff_ud_iface_t),
};

static ucs_status_t iface_name_itself(skiff_ud_iface_t *iface)
{
    uint32_t qp_num = iface->udqp.qp->qp_num;
    uint32_t place = ucs_crc32(ucs_crc32(0, &iface->super.port.address, sizeof(skiff_address_t)),
                               &qp_num, sizeof(qp_num));
    uint64_t random = 0;
    ucs_status_t status = skiff_draw_id(&random);
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    iface->address = (skiff_ud_iface_addr_t){
        .version = iface->hooks != NULL ? iface->hooks->wire_version : SKIFF_UD_WIRE_VERSION,
        .qp_num = qp_num,
        .id = random << 32 | (place & SKIFF_UD_ID_PLACE),
        .born = now.tv_sec * SKIFF_SEC + now.tv_nsec};
    iface->link_key = skiff_ud_link(0, iface->address.id);
    return status;
}

static void expect_locked_memory(const skiff_ud_iface_t *iface)
{
    skiff_memlock_expect(iface->config.rx_queue_len * SKIFF_UDQP_ANY_MTU +
                         (size_t)iface->config.tx_buffers *
                             skiff_address_mtu(&iface->super.port.address));
}

ucs_status_t skiff_ud_iface_grow(skiff_ud_iface_t *iface)
{
    const skiff_port_t *port = &iface->super.port;
    ucs_status_t status;

    if (iface->tx.buffers.mr != NULL) {
        return UCS_OK;
    }
    expect_locked_memory(iface);
    status = skiff_udqp_grow(&iface->udqp, port->md);
    return status == UCS_OK ? skiff_ud_tx_register(iface) : status;
}

static ucs_status_t iface_open_resources(skiff_ud_iface_t *iface)
{
    const skiff_udqp_params_t params = {.qkey = SKIFF_UD_QKEY,
                                        .sends = iface->config.tx_queue_len,
                                        .receives = iface->config.rx_queue_len,
                                        .mtu = SKIFF_UDQP_ANY_MTU,
                                        .headroom = sizeof(skiff_ud_packet_t),
                                        .max_inline = iface->config.tx_inline,
                                        .events_optional = true,
                                        .starts_small = true};
    ucs_status_t status;

    iface->stage = malloc(iface->max_message);
    if (iface->stage == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    expect_locked_memory(iface);
    skiff_ud_tx_init(iface);
    if ((status = skiff_udqp_init(&iface->udqp, &iface->super.port, &params)) != UCS_OK ||
        (status = iface_name_itself(iface)) != UCS_OK) {
        return status;
    }
    return skiff_ud_timer_start(iface);
}

ucs_status_t skiff_ud_iface_start(skiff_ud_iface_t *iface, const skiff_ud_config_t *config,
                                  const skiff_ud_hooks_t *hooks, size_t max_message)
{
    skiff_address_t *address = &iface->super.port.address;
    ucs_status_t status;

    iface->config = *config;
    if (config->mtu != 0 && config->mtu < address->mtu) {
        address->mtu = config->mtu;
    }
    iface->hooks = hooks;
    iface->max_message = ucs_max(max_message, skiff_ud_max_payload(address));
    iface->whole_mtu =
        iface->max_message > skiff_ud_max_payload(address) ? UINT8_MAX : address->mtu;
    iface->limits = (skiff_ud_limits_t){.max_window = config->window,
                                        .min_timeout = (uint32_t)(config->min_timeout * 1e6),
                                        .patience = (uint32_t)(config->timeout * 1e6)};
    iface->rx.ready_end = &iface->rx.ready;
    iface->timer.timer_fd = -1;
    iface->timer.event_fd = -1;
    atomic_flag_clear(&iface->lock);
    ucs_list_head_init(&iface->waiting);
    skiff_ud_peers_init(&iface->peers);

    status = skiff_ud_config_check(&iface->config, iface->super.port.md);
    if (status != UCS_OK || (status = iface_open_resources(iface)) != UCS_OK) {
        skiff_ud_iface_destroy(iface);
    }
    return status;
}

static ucs_status_t iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    uct_iface_h iface;
    ucs_status_t status = skiff_iface_create(&transport_ops, md, worker, params, config, &iface);

    if (status == UCS_OK) {
        status = skiff_ud_iface_start(skiff_ud_iface(iface),
                                      ucs_derived_of(config, const skiff_ud_config_t), NULL, 0);
    }
    *iface_p = status == UCS_OK ? iface : NULL;
    return status;
}

static ucs_status_t query_devices(uct_md_h md, uct_tl_device_resource_t **devices_p,
                                  unsigned *count_p)
{
    static const skiff_listing_t listing = {"skiff_ud", IBV_QPT_UD, 2, NULL};

    return skiff_ports_list(md, &listing, devices_p, count_p);
}

uct_tl_t skiff_ud_tl = {.name = "skiff_ud",
                        .query_devices = query_devices,
                        .iface_open = iface_open,
                        .config = {.name = "skiff_ud transport",
                                   .prefix = "SKIFF_UD_",
                                   .table = skiff_ud_config_table,
                                   .size = sizeof(skiff_ud_config_t)}};
