#include "port.h"

#include "error.h"

#include <ucs/sys/string.h>

#include <arpa/inet.h>

#define SKIFF_PKEY_FULL_MEMBER 0x8000 /* the bit; alone, it is no key */
#define SKIFF_HOP_LIMIT        64
#define SKIFF_SUBNET_PREFIX    8 /* bytes of a GID */

ucs_config_field_t skiff_port_config_table[] = {
    {"", "", NULL, offsetof(skiff_port_config_t, super),
     UCS_CONFIG_TYPE_TABLE(uct_iface_config_table)},

    {"GID_INDEX", "auto",
     "Entry of the port's GID table to send from. On Ethernet, auto prefers RoCE v2\n"
     "with a routable address, IPv4 before IPv6.",
     offsetof(skiff_port_config_t, gid_index), UCS_CONFIG_TYPE_ULUNITS},

    {0}};

static bool port_query(skiff_port_t *port, skiff_md_t *md, unsigned number)
{
    int error = ibv_query_port(md->context, number, &port->attr);

    port->md = md;
    port->number = number;
    snprintf(port->name, sizeof(port->name), "%s:%u", md->name, number);
    if (error != 0) {
        skiff_log_call(UCS_LOG_LEVEL_DIAG, error, "query %s", port->name);
    } else if (port->attr.state != IBV_PORT_ACTIVE) {
        ucs_debug("skiff: %s is %s", port->name, ibv_port_state_str(port->attr.state));
    }
    return error == 0 && port->attr.state == IBV_PORT_ACTIVE;
}

static enum skiff_network gid_network(const struct ibv_gid_entry *entry)
{
    struct in6_addr ip;

    memcpy(&ip, entry->gid.raw, sizeof(ip));
    switch (entry->gid_type) {
    case IBV_GID_TYPE_ROCE_V1:
        return SKIFF_NETWORK_ROCE_V1;
    case IBV_GID_TYPE_ROCE_V2:
        return IN6_IS_ADDR_V4MAPPED(&ip) ? SKIFF_NETWORK_ROCE_IPV4 : SKIFF_NETWORK_ROCE_IPV6;
    default:
        return SKIFF_NETWORK_IB;
    }
}

static int gid_merit(const struct ibv_gid_entry *entry)
{
    const uint8_t *raw = entry->gid.raw;

    switch (gid_network(entry)) {
    case SKIFF_NETWORK_ROCE_IPV4:
        return raw[12] == 169 && raw[13] == 254 ? 2 : 5; /* link-local or not */
    case SKIFF_NETWORK_ROCE_IPV6:
        return raw[0] == 0xfe && (raw[1] & 0xc0) == 0x80 ? 3 : 4;
    default:
        return 1;
    }
}

/* Takes the best of the GID table's entries that are not empty, or the one that is forced. */
static bool port_choose_gid(skiff_port_t *port, unsigned long forced)
{
    struct ibv_gid_entry entry;
    int best = 0;

    for (int i = 0; i < port->attr.gid_tbl_len && i <= UINT8_MAX; i++) {
        if ((forced == UCS_ULUNITS_AUTO || forced == (unsigned long)i) &&
            ibv_query_gid_ex(port->md->context, port->number, i, &entry, 0) == 0 &&
            gid_merit(&entry) > best) {
            best = gid_merit(&entry);
            port->gid_index = i;
            port->ifindex = entry.ndev_ifindex;
            port->address.network = gid_network(&entry);
            memcpy(port->address.gid, entry.gid.raw, sizeof(port->address.gid));
        }
    }
    return best != 0;
}

/* Two limited members of a partition cannot talk, so take the first that is a full member. */
static uint16_t port_choose_pkey(const skiff_port_t *port)
{
    __be16 pkey;

    for (uint16_t index = 0; index < port->attr.pkey_tbl_len; index++) {
        if (ibv_query_pkey(port->md->context, port->number, index, &pkey) == 0 &&
            ntohs(pkey) > SKIFF_PKEY_FULL_MEMBER) {
            return index;
        }
    }
    return 0;
}

ucs_status_t skiff_ports_query(skiff_md_t *md, uct_tl_device_resource_t **devices_p,
                               unsigned *count_p)
{
    uct_tl_device_resource_t *devices =
        ucs_calloc(md->attr.phys_port_cnt + 1, sizeof(*devices), "skiff ports");
    unsigned count = 0;
    skiff_port_t port;

    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        if (!port_query(&port, md, number)) {
            continue;
        }
        if (!port_choose_gid(&port, UCS_ULUNITS_AUTO)) {
            ucs_diag("skiff: %s has no GID: give its network interface an address", port.name);
            continue;
        }
        memcpy(devices[count].name, port.name, sizeof(port.name));
        devices[count].type = UCT_DEVICE_TYPE_NET;
        devices[count++].sys_device = md->sys_device;
    }
    *devices_p = devices;
    *count_p = count;
    return UCS_OK;
}

ucs_status_t skiff_port_init(skiff_port_t *port, skiff_md_t *md, const char *name,
                             const skiff_port_config_t *config)
{
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        if (!port_query(port, md, number) || strcmp(port->name, name) != 0) {
            continue;
        }
        if (!port_choose_gid(port, config->gid_index)) {
            ucs_error("skiff: %s has no GID at UCX_SKIFF_GID_INDEX: use auto, or an entry that "
                      "'ibv_devinfo -v' lists",
                      name);
            return UCS_ERR_INVALID_PARAM;
        }
        port->pkey_index = port_choose_pkey(port);
        port->address.mtu = port->attr.active_mtu;
        port->address.lid = port->attr.lid;
        port->address.needs_grh = port->address.network != SKIFF_NETWORK_IB ||
                                  (port->attr.flags & IBV_QPF_GRH_REQUIRED) != 0;
        return UCS_OK;
    }
    ucs_error("skiff: %s is not a port of %s that is up: 'ucx_info -d' lists those", name,
              md->name);
    return UCS_ERR_NO_DEVICE;
}

const char *skiff_port_obstacle(const skiff_port_t *port, const skiff_address_t *peer)
{
    if (peer->network != port->address.network) {
        return "the ports differ in link layer, RoCE version or IP version; see "
               "UCX_SKIFF_GID_INDEX";
    }
    if (peer->network == SKIFF_NETWORK_IB &&
        memcmp(peer->gid, port->address.gid, SKIFF_SUBNET_PREFIX) != 0) {
        return "the ports are on different InfiniBand subnets";
    }
    return peer->mtu < IBV_MTU_256 || peer->mtu > IBV_MTU_4096 ? "the address is malformed" : NULL;
}

struct ibv_ah_attr skiff_port_route(const skiff_port_t *port, const skiff_address_t *peer)
{
    struct ibv_ah_attr route = {.dlid = peer->lid, .port_num = port->number};

    if (port->address.needs_grh || peer->needs_grh) {
        route.is_global = 1;
        route.grh.sgid_index = port->gid_index;
        route.grh.hop_limit = SKIFF_HOP_LIMIT;
        memcpy(route.grh.dgid.raw, peer->gid, sizeof(peer->gid));
    }
    return route;
}

skiff_address_text_t skiff_address_text(const skiff_address_t *address)
{
    skiff_address_text_t result;
    char gid[INET6_ADDRSTRLEN];

    if (address->network == SKIFF_NETWORK_IB) {
        snprintf(result.text, sizeof(result.text), "LID %u", address->lid);
    } else {
        snprintf(result.text, sizeof(result.text), "GID %s",
                 inet_ntop(AF_INET6, address->gid, gid, sizeof(gid)));
    }
    return result;
}

/* In bytes a second, after line encoding. Each code is one bit. */
static double port_data_rate(const struct ibv_port_attr *attr)
{
    /* Gb/s of a lane: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR */
    static const double lane_rates[] = {2, 4, 8, 10, 13.64, 25, 50, 100};
    static const double lanes[] = {1, 4, 8, 12, 2};
    unsigned speed = __builtin_ctz(attr->active_speed | UCS_BIT(8));
    unsigned width = __builtin_ctz(attr->active_width | UCS_BIT(8));

    return (speed < ucs_static_array_size(lane_rates) ? lane_rates[speed] : lane_rates[0]) *
           (width < ucs_static_array_size(lanes) ? lanes[width] : 1) * 1e9 / 8;
}

void skiff_port_estimate(const skiff_port_t *port, uct_iface_attr_t *attr)
{
    bool ib = port->address.network == SKIFF_NETWORK_IB;
    double rate = port_data_rate(&port->attr);
    double mtu = skiff_address_mtu(&port->address);
    double headers = ib ? 28 : 102; /* of a packet, with Ethernet's preamble and gap */

    attr->bandwidth.shared = ucs_min(rate * mtu / (mtu + headers), port->md->pci_bandwidth);

    /* Typical of adapters from EDR on, and of slower ones. Verbs does not report latency. */
    attr->latency = ucs_linear_func_make((rate >= 12e9 ? 600e-9 : 1300e-9) + (ib ? 0 : 200e-9), 0);
}
