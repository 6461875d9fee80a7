#include "iface.h"

#include "error.h"
#include "routes.h"
#include "ucx_address.h"

#include <stdlib.h>
#include <sys/random.h>

static ucs_status_t iface_get_device_address(uct_iface_h iface, uct_device_addr_t *address)
{
    *(skiff_address_t *)address = skiff_iface(iface)->port.address;
    return UCS_OK;
}

static bool is_same_port(const skiff_address_t *own, const skiff_address_t *peer)
{
    return own->network == SKIFF_NETWORK_IB && own->lid != 0
               ? own->lid == peer->lid
               : memcmp(own->gid, peer->gid, sizeof(own->gid)) == 0;
}

/* UCP pairs ports by this. Routes count only here: a peer that is called for is always tried. */
static const char *pairing_obstacle(const skiff_port_t *port, const skiff_ucx_peer_params_t *params)
{
    skiff_address_t peer;
    const char *obstacle;

    if (!(params->field_mask & SKIFF_UCX_FIELD_DEVICE_ADDR) || params->device_addr == NULL) {
        return "no device address was given";
    }
    peer = skiff_address_read(port, params->device_addr);
    obstacle = skiff_port_obstacle(port, &peer);
    if (obstacle != NULL || is_same_port(&port->address, &peer)) {
        return obstacle;
    }
    if (skiff_ucx_asks_for_same_device(params)) {
        return "it is another port";
    }
    return port->checks_routes && !skiff_port_has_route(port, &peer)
               ? "the port's network interface has no route there; see 'ip route'"
               : NULL;
}

static int iface_is_reachable(uct_iface_h iface, const skiff_ucx_peer_params_t *params)
{
    const char *obstacle = pairing_obstacle(&skiff_iface(iface)->port, params);

    if (obstacle != NULL) {
        uct_iface_fill_info_str_buf(params, "%s", obstacle);
    }
    return obstacle == NULL;
}

/* An operation that returns a length or a pointer needs the whole register set, not only an int. */
static intptr_t op_unsupported(void)
{
    return UCS_ERR_UNSUPPORTED;
}

static uct_iface_ops_t ops_complete(uct_iface_ops_t ops)
{
    intptr_t (*slots[sizeof(ops) / sizeof(&op_unsupported)])(void);

    if (ops.iface_progress_enable == NULL) {
        ops.iface_progress_enable = uct_base_iface_progress_enable;
        ops.iface_progress_disable = uct_base_iface_progress_disable;
    }
    if (ops.ep_fence == NULL) { /* active messages alone need none */
        ops.ep_fence = (uct_ep_fence_func_t)(void (*)(void))ucs_empty_function_return_success;
        ops.iface_fence = (uct_iface_fence_func_t)(void (*)(void))ucs_empty_function_return_success;
    }
    ops.iface_get_device_address = iface_get_device_address;
    ops.iface_is_reachable = uct_base_iface_is_reachable;

    memcpy(slots, &ops, sizeof(ops));
    for (size_t i = 0; i < ucs_static_array_size(slots); i++) {
        slots[i] = slots[i] != NULL ? slots[i] : op_unsupported;
    }
    memcpy(&ops, slots, sizeof(ops));
    return ops;
}

/* UCT promises the alignment only for data in a descriptor, and Skiff's handlers get none. */
static bool alignment_is_valid(const uct_iface_params_t *params)
{
    if ((params->field_mask & UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT) == 0) {
        if (params->field_mask & UCT_IFACE_PARAM_FIELD_AM_ALIGN_OFFSET) {
            ucs_error("skiff: am_align_offset has no meaning alone: give am_alignment too");
            return false;
        }
    } else if (!ucs_is_pow2(params->am_alignment)) {
        ucs_error("skiff: am_alignment must be a power of two, not %zu", params->am_alignment);
        return false;
    }
    return true;
}

ucs_status_t skiff_iface_create(const skiff_transport_ops_t *transport, uct_md_h md,
                                uct_worker_h worker, const uct_iface_params_t *params,
                                const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    uct_iface_ops_t ops = ops_complete(transport->uct);
    skiff_iface_t *iface;
    ucs_status_t status;

    if (!skiff_settings_are_well_formed() || !alignment_is_valid(params)) {
        return UCS_ERR_INVALID_PARAM;
    }
    iface = calloc(1, transport->size);
    if (iface == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    iface->transport = transport;
    iface->handlers = iface->super.am;
    iface->internal_ops = skiff_ucx_default_internal_ops();
    iface->internal_ops.iface_estimate_perf = transport->estimate ?: uct_base_iface_estimate_perf;
    iface->internal_ops.iface_is_reachable_v2 = iface_is_reachable;
    iface->internal_ops.ep_is_connected = transport->ep_is_connected;
    status =
        skiff_port_init(&iface->port, ucs_derived_of(md, skiff_md_t), params->mode.device.dev_name,
                        ucs_derived_of(config, const skiff_port_config_t));
    if (status == UCS_OK) {
        status = UCS_CLASS_INIT(uct_base_iface_t, iface, &ops, &iface->internal_ops, md, worker,
                                params, config);
    }
    if (status != UCS_OK) {
        free(iface);
        return status;
    }
    *iface_p = &iface->super.super;
    return UCS_OK;
}

void skiff_iface_free(skiff_iface_t *iface)
{
    ucs_class_call_cleanup_chain(&uct_base_iface_t_class, iface, -1);
    free(iface);
}

void skiff_iface_query(skiff_iface_t *iface, uct_iface_attr_t *attr)
{
    uct_base_iface_query(&iface->super, attr);
    skiff_port_estimate(&iface->port, attr);
    attr->device_addr_len = sizeof(skiff_address_t);
}

ucs_status_t skiff_iface_check_peer(const skiff_iface_t *iface, const uct_ep_params_t *params,
                                    skiff_address_t *address)
{
    const char *obstacle;

    if (!ucs_test_all_flags(params->field_mask,
                            UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR)) {
        ucs_error("skiff: an endpoint needs the peer's device address and interface address");
        return UCS_ERR_INVALID_PARAM;
    }
    *address = skiff_address_read(&iface->port, params->dev_addr);
    obstacle = skiff_port_obstacle(&iface->port, address);
    if (obstacle != NULL) {
        ucs_error("skiff: %s cannot reach %s: %s", iface->port.name,
                  skiff_address_text(address).text, obstacle);
        return UCS_ERR_UNREACHABLE;
    }
    return UCS_OK;
}

ucs_status_t skiff_iface_counters(uct_iface_h iface, skiff_counters_t *counters, size_t size)
{
    skiff_counters_t known;

    if (iface->ops.iface_get_device_address != iface_get_device_address) {
        return UCS_ERR_UNSUPPORTED;
    }
    known = skiff_iface(iface)->transport->counters(skiff_iface(iface));
    skiff_counters_return(&known, counters, size);
    return UCS_OK;
}

ucs_status_t skiff_refuse(const char *what, size_t value, size_t limit)
{
    ucs_error("skiff: %s is %zu, and the limit is %zu; uct_iface_query() gives the limits", what,
              value, limit);
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_t skiff_draw_id(uint64_t *id)
{
    return getrandom(id, sizeof(*id), 0) == sizeof(*id)
               ? UCS_OK
               : skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "draw an interface id");
}
