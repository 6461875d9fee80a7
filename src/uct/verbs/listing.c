#include "listing.h"

#include "common/catalog.h"
#include "ip.h"
#include "trial.h"

#include <errno.h>

/*
 * UCP refuses to start with more than 128 pairs of a transport and a device. UCX's own take up to
 * seven for each port, TCP included, and a few for shared memory and other network interfaces.
 */
#define SKIFF_UCP_PORT_RESOURCES (128 - 16)
#define SKIFF_UCX_PER_PORT       7
#define SKIFF_USUAL_MOST_PORTS   2 /* of one device */

static unsigned context_active_ports(struct ibv_context *context)
{
    struct ibv_device_attr device = {0};
    struct ibv_port_attr port;
    unsigned count = 0;

    ibv_query_device(context, &device);
    for (unsigned number = 1; number <= device.phys_port_cnt; number++) {
        count += ibv_query_port(context, number, &port) == 0 && port.state == IBV_PORT_ACTIVE;
    }
    return count;
}

static unsigned host_active_ports(struct ibv_device **devices)
{
    static atomic_uint known; /* opening every device takes a while */
    unsigned count = known;

    if (count != 0) {
        return count;
    }
    for (; *devices != NULL; devices++) {
        struct ibv_context *context = ibv_open_device(*devices);

        if (context != NULL) {
            count += context_active_ports(context);
            ibv_close_device(context);
        }
    }
    known = count;
    return count;
}

static bool user_has_chosen(void)
{
    skiff_text_t transports = skiff_setting_given("UCX_TLS");
    skiff_text_t devices = skiff_setting_given("UCX_NET_DEVICES");

    return (transports.text[0] != '^' && strstr(transports.text, "skiff") != NULL) ||
           (devices.text[0] != '\0' && strcasecmp(devices.text, "all") != 0);
}

/* Loading the plugin must not stop a program that has not asked for it. */
static bool ucp_has_room(const skiff_md_t *md, const skiff_listing_t *listing)
{
    unsigned most = SKIFF_UCP_PORT_RESOURCES / (SKIFF_UCX_PER_PORT + listing->rank);
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    bool fits = count * ucs_max(md->attr.phys_port_cnt, SKIFF_USUAL_MOST_PORTS) <= (int)most ||
                user_has_chosen() || host_active_ports(devices) <= most;

    if (devices != NULL) {
        ibv_free_device_list(devices);
    }
    if (!fits) {
        ucs_diag("skiff: %s stays out, since UCP has no room for it on more than %u ports: name "
                 "it in UCX_TLS, or choose ports with UCX_NET_DEVICES",
                 listing->transport, most);
    }
    return fits;
}

/*
 * Only the site's settings leave a port out. One of Skiff's own that a port cannot meet is the
 * user's mistake, and opening the interface reports it.
 */
static bool port_suits_site(skiff_port_t *port, const char *transport)
{
    skiff_port_settings_t settings;
    uct_iface_config_t *config;
    skiff_port_reason_t reason;
    bool suits = true;

    if (port->md->iwarp || !skiff_site_selects_ports() || !skiff_settings_are_well_formed() ||
        uct_md_iface_config_read(&port->md->super, transport, NULL, NULL, &config) != UCS_OK) {
        return true;
    }
    if (skiff_port_settings_read(&settings, port->md,
                                 ucs_derived_of(config, skiff_port_config_t))) {
        if (!skiff_port_setting_is_inherited(settings.gid_index)) {
            settings.gid_index.value = UCS_ULUNITS_AUTO;
        }
        if (!skiff_port_setting_is_inherited(settings.pkey)) {
            settings.pkey.value = UCS_ULUNITS_AUTO;
        }
        suits = skiff_port_select(port, &settings, &reason);
    }
    uct_config_release(config);
    if (!suits) {
        ucs_diag("skiff: %s %s", port->name, reason.text);
    }
    return suits;
}

static bool port_passes_trial(const skiff_port_t *port, const skiff_listing_t *listing)
{
    bool rc = listing->qp_type == IBV_QPT_RC;
    int error = skiff_port_try(port, listing->qp_type);
    const char *obstacle;
    skiff_sockaddr_t ip;

    if (error == EOPNOTSUPP) {
        ucs_diag("skiff: %s cannot use %s: it has no %s", listing->transport, port->name,
                 rc ? "RC with RDMA read" : "UD, which InfiniBand and RoCE offer");
        return false;
    }
    if (error != 0) {
        ucs_diag("skiff: %s cannot use %s: it has refused a trial %s queue pair (%s); see the "
                 "kernel's log",
                 listing->transport, port->name, rc ? "RC" : "UD", strerror(error));
        return false;
    }

    /* Without UD, connections are made through RDMA-CM. An iWARP port has its address already. */
    if (rc && !port->md->iwarp && !skiff_port_has_ud(port) &&
        (obstacle = skiff_port_find_ip(port, &ip)) != NULL) {
        ucs_diag("skiff: %s cannot use %s: it has no UD, and %s", listing->transport, port->name,
                 obstacle);
        return false;
    }
    return true;
}

static bool port_is_usable(skiff_port_t *port, const skiff_listing_t *listing)
{
    const char *obstacle = skiff_port_choose_address(port);

    if (obstacle != NULL) {
        ucs_diag("skiff: %s %s", port->name, obstacle);
        return false;
    }
    return port_suits_site(port, listing->engine ?: listing->transport) &&
           ((listing->engine != NULL && skiff_port_has_ud(port)) ||
            port_passes_trial(port, listing));
}

ucs_status_t skiff_ports_list(uct_md_h uct_md, const skiff_listing_t *listing,
                              uct_tl_device_resource_t **devices_p, unsigned *count_p)
{
    skiff_md_t *md = ucs_derived_of(uct_md, skiff_md_t);
    uct_tl_device_resource_t *devices;
    unsigned count = 0;

    if (!ucp_has_room(md, listing)) {
        return UCS_ERR_NO_DEVICE;
    }
    devices = ucs_calloc(md->attr.phys_port_cnt + 1, sizeof(*devices), "skiff ports");
    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        skiff_port_t port = {0};

        if (skiff_port_query(&port, md, number) && port_is_usable(&port, listing)) {
            memcpy(devices[count].name, port.name, sizeof(port.name));
            devices[count].type = UCT_DEVICE_TYPE_NET;
            devices[count++].sys_device = md->sys_device;
        }
    }
    *devices_p = devices;
    *count_p = count;
    return UCS_OK;
}
