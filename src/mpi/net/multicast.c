#include "multicast.h"

#include "plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SKIFF_PACKET_AM_ID 0 /* in UCP and in skiff_mc */

/* It carries one packet at a time. */
struct skiff_link {
    int rank;
    bool busy;
    bool destroyed;
    char packet[];
};

/* UCP never selects skiff_mc, so the library opens it through UCT. */
static struct {
    uct_iface_h iface;
    size_t max_packet;
    uct_md_h md;
    uct_worker_h worker;
    ucs_async_context_t *async;
} port;

static skiff_packet_handler_t packet_handler;
static char port_name[UCT_DEVICE_NAME_MAX];

static ucs_status_t multicast_arrived(void *arg UCS_V_UNUSED, void *data, size_t length,
                                      unsigned flags UCS_V_UNUSED)
{
    packet_handler(true, data, length);
    return UCS_OK;
}

static ucs_status_t link_arrived(void *arg UCS_V_UNUSED, const void *header UCS_V_UNUSED,
                                 size_t header_length UCS_V_UNUSED, void *data, size_t length,
                                 const ucp_am_recv_param_t *param UCS_V_UNUSED)
{
    packet_handler(false, data, length);
    return UCS_OK;
}

static ucs_status_t iface_open(const char *device)
{
    uct_iface_params_t params = {.field_mask =
                                     UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
                                 .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                                 .mode.device = {"skiff_mc", device}};
    uct_iface_config_t *config;
    uct_iface_attr_t attr;
    ucs_status_t status;

    if ((status = ucs_async_context_create(UCS_ASYNC_MODE_POLL, &port.async)) != UCS_OK ||
        (status = uct_worker_create(port.async, UCS_THREAD_MODE_SERIALIZED, &port.worker)) !=
            UCS_OK ||
        (status = uct_md_iface_config_read(port.md, "skiff_mc", NULL, NULL, &config)) != UCS_OK) {
        return status;
    }
    status = uct_iface_open(port.md, port.worker, &params, config, &port.iface);
    uct_config_release(config);
    if (status != UCS_OK) {
        port.iface = NULL;
    } else if ((status = uct_iface_query(port.iface, &attr)) == UCS_OK) {
        port.max_packet = attr.cap.am.max_bcopy;
    }
    return status;
}

void skiff_multicast_finalize(void)
{
    if (port.iface != NULL) {
        uct_iface_close(port.iface);
    }
    if (port.worker != NULL) {
        uct_worker_destroy(port.worker);
    }
    if (port.async != NULL) {
        ucs_async_context_destroy(port.async);
    }
    if (port.md != NULL) {
        uct_md_close(port.md);
    }
    memset(&port, 0, sizeof(port));
}

static ucs_status_t handlers_set(void)
{
    static const ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                                 UCP_AM_HANDLER_PARAM_FIELD_CB,
                                                   .id = SKIFF_PACKET_AM_ID,
                                                   .cb = link_arrived};
    ucs_status_t status =
        uct_iface_set_am_handler(port.iface, SKIFF_PACKET_AM_ID, multicast_arrived, NULL, 0);

    return status == UCS_OK ? ucp_worker_set_am_recv_handler(skiff_net.worker, &handler) : status;
}

static void lane_consider(int rank UCS_V_UNUSED, unsigned lane UCS_V_UNUSED,
                          const char *transport UCS_V_UNUSED, const char *device)
{
    if (port_name[0] == '\0') {
        skiff_net_find_multicast_port(device, port_name);
    }
}

/* The first port that UCX lists may well be on the management network. */
int skiff_multicast_choose_port(int rank)
{
    int error = port_name[0] == '\0' ? skiff_endpoint_connect(rank) : MPI_SUCCESS;

    if (error == MPI_SUCCESS && port_name[0] == '\0') {
        skiff_endpoint_visit_lanes(rank, lane_consider);
        if (port_name[0] == '\0') {
            skiff_net_find_multicast_port(NULL, port_name);
        }
    }
    return error;
}

const char *skiff_multicast_port(void)
{
    return port_name;
}

static ucs_status_t port_open(skiff_mc_reason_t *reason)
{
    const char *device = port_name;
    ucs_status_t status;

    if (device[0] == '\0') {
        snprintf(reason->text, sizeof(reason->text),
                 "it has no skiff_mc: set UCX_TLS=skiff,sm,self, and see skiff-info for its ports");
        return UCS_ERR_NO_DEVICE;
    }
    port.md = skiff_plugin_open(device, "skiff_mc");
    status = port.md != NULL ? iface_open(device) : UCS_ERR_NO_DEVICE;
    if (status == UCS_OK) {
        status = handlers_set();
    }
    if (status != UCS_OK) {
        snprintf(reason->text, sizeof(reason->text), "skiff_mc did not open on %s: %s", device,
                 ucs_status_string(status));
        skiff_multicast_finalize();
    }
    return status;
}

ucs_status_t skiff_multicast_join(uint64_t group, skiff_packet_handler_t handler,
                                  skiff_mc_reason_t *reason, skiff_membership_t *membership)
{
    ucs_status_t status = UCS_OK;

    if (port.iface == NULL) {
        packet_handler = handler;
        status = port_open(reason);
    }
    return status == UCS_OK ? skiff_mc_join(port.iface, group, reason, membership) : status;
}

void skiff_multicast_leave(skiff_membership_t membership)
{
    uct_ep_destroy(membership);
}

size_t skiff_multicast_max_packet(void)
{
    return port.max_packet;
}

unsigned skiff_multicast_poll(void)
{
    return uct_iface_progress(port.iface);
}

static inline size_t packet_pack(void *to, void *arg)
{
    const skiff_packet_t *packet = arg;
    size_t length = packet->length;

    memcpy(to, packet->header, SKIFF_PACKET_HEADER_SIZE);
    to = UCS_PTR_BYTE_OFFSET(to, SKIFF_PACKET_HEADER_SIZE);
    if (ucs_likely(packet->data != NULL)) {
        memcpy(to, packet->data, length);
    } else if (length != 0) {
        memset(to, 0, length);
    }
    return SKIFF_PACKET_HEADER_SIZE + length;
}

/* A send that fails is a loss like any other. */
bool skiff_multicast_send(skiff_membership_t membership, const skiff_packet_t *packet)
{
    return uct_ep_am_bcopy(membership, SKIFF_PACKET_AM_ID, packet_pack, (void *)packet, 0) !=
           UCS_ERR_NO_RESOURCE;
}

bool skiff_multicast_is_idle(skiff_membership_t membership)
{
    return uct_ep_flush(membership, 0, NULL) != UCS_INPROGRESS;
}

int skiff_link_create(int rank, size_t max_packet, skiff_link_t **link)
{
    int error = skiff_endpoint_connect(rank);

    if (error != MPI_SUCCESS) {
        return error;
    }
    *link = malloc(sizeof(**link) + max_packet);
    if (*link == NULL) {
        return skiff_out_of_memory();
    }
    **link = (skiff_link_t){.rank = rank};
    return MPI_SUCCESS;
}

void skiff_link_destroy(skiff_link_t *link)
{
    if (link != NULL && link->busy) {
        link->destroyed = true;
    } else {
        free(link);
    }
}

/* As with any failed connection, the job ends: the other rank would wait for ever. */
static void link_settle(skiff_link_t *link, ucs_status_t status)
{
    link->busy = false;
    if (link->destroyed) {
        free(link);
    } else if (status != UCS_OK) {
        skiff_endpoint_abort(link->rank, status);
    }
}

static void link_sent(void *request, ucs_status_t status, void *link)
{
    link_settle(link, status);
    ucp_request_free(request);
}

/* It is always eager: by rendezvous, the receiver would have to come back for it. */
bool skiff_link_send(skiff_link_t *link, const skiff_packet_t *packet)
{
    ucp_request_param_t param;
    ucs_status_ptr_t started;

    if (link->busy) {
        return false;
    }
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_AM_SEND_FLAG_EAGER;
    param.cb.send = link_sent;
    param.user_data = link;
    started = ucp_am_send_nbx(skiff_endpoints[link->rank], SKIFF_PACKET_AM_ID, NULL, 0,
                              link->packet, packet_pack(link->packet, (void *)packet), &param);
    if (ucs_unlikely(started != NULL)) {
        link->busy = true;
        if (UCS_PTR_IS_ERR(started)) {
            link_settle(link, UCS_PTR_STATUS(started));
        }
    }
    return true;
}

bool skiff_link_is_idle(const skiff_link_t *link)
{
    return !link->busy;
}
