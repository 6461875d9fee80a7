/* What the interfaces of all Skiff's transports have in common. */
#ifndef SKIFF_VERBS_IFACE_H
#define SKIFF_VERBS_IFACE_H

#include "port.h"
#include "totals.h"

typedef struct skiff_iface skiff_iface_t;

typedef struct {
    uct_iface_ops_t uct; /* those left NULL get a common one, or answer "unsupported" */
    int (*ep_is_connected)(uct_ep_h ep, const skiff_ucx_peer_params_t *params);
    ucs_status_t (*estimate)(uct_iface_h iface, uct_perf_attr_t *attr); /* NULL: all alike */
    skiff_counters_t (*counters)(skiff_iface_t *iface);
    size_t size; /* of the transport's interface */
} skiff_transport_ops_t;

struct skiff_iface {
    uct_base_iface_t super;
    const uct_am_handler_t *handlers; /* its own, or those of the interface that it works for */
    skiff_port_t port;
    const skiff_transport_ops_t *transport;
    uct_iface_internal_ops_t internal_ops;
};

/* Allocates the transport's interface, zeroed but for this part of it. */
ucs_status_t skiff_iface_create(const skiff_transport_ops_t *transport, uct_md_h md,
                                uct_worker_h worker, const uct_iface_params_t *params,
                                const uct_iface_config_t *config, uct_iface_h *iface_p);
void skiff_iface_free(skiff_iface_t *iface);

/* Sets all of attr but the capabilities, the overhead and the length of the interface address. */
void skiff_iface_query(skiff_iface_t *iface, uct_iface_attr_t *attr);

/* Reads the address of a new endpoint's peer. Logs, and returns an error, if it is out of reach. */
ucs_status_t skiff_iface_check_peer(const skiff_iface_t *iface, const uct_ep_params_t *params,
                                    skiff_address_t *address);

/* Logs that an operation is too large, and returns UCS_ERR_INVALID_PARAM. */
ucs_status_t skiff_refuse(const char *what, size_t value, size_t limit);

/* A number that no other interface, anywhere, is likely to draw. */
ucs_status_t skiff_draw_id(uint64_t *id);

static inline skiff_iface_t *skiff_iface(uct_iface_h iface)
{
    return ucs_derived_of(iface, skiff_iface_t);
}

/* Handlers get no descriptor: the data is theirs only during the call. */
static inline void skiff_iface_deliver(skiff_iface_t *iface, size_t id, void *data, size_t length)
{
    const uct_am_handler_t *handler = &iface->handlers[id];

    handler->cb(handler->arg, data, length, 0);
}

#endif
