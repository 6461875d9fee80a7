#include "port.h"

#include "common/setting_types.h"
#include "error.h"
#include "ip.h"

#include <ucs/sys/string.h>

#include <arpa/inet.h>

#define SKIFF_HOP_LIMIT     64
#define SKIFF_SUBNET_PREFIX 8 /* bytes of a GID */

ucs_config_field_t skiff_port_config_table[] = {
    {"", "", NULL, offsetof(skiff_port_config_t, super),
     UCS_CONFIG_TYPE_TABLE(uct_iface_config_table)},

    {"GID_INDEX", "auto",
     "Entry of the port's GID table to send from. On Ethernet, auto prefers RoCE v2\n"
     "with a routable address, IPv4 before IPv6.",
     offsetof(skiff_port_config_t, gid_index), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TRAFFIC_CLASS", "0",
     "Traffic class of all packets. On RoCE v2 and iWARP it is IP's type of service,\n"
     "four times the DSCP.",
     offsetof(skiff_port_config_t, traffic_class), SKIFF_CONFIG_COUNT},

    {"SL", "0",
     "Service level. On RoCE it is the priority within a VLAN. With 0, a connection\n"
     "through RDMA-CM has that of its route.",
     offsetof(skiff_port_config_t, service_level), SKIFF_CONFIG_COUNT},

    {"PKEY", "auto",
     "Partition key, such as 0x8001. auto takes the port's first with full membership.",
     offsetof(skiff_port_config_t, pkey), SKIFF_CONFIG_HEX_OR_AUTO},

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
    switch (entry->gid_type) {
    case IBV_GID_TYPE_ROCE_V1:
        return SKIFF_NETWORK_ROCE_V1;
    case IBV_GID_TYPE_ROCE_V2:
        return skiff_ip_is_v4(entry->gid.raw) ? SKIFF_NETWORK_ROCE_IPV4 : SKIFF_NETWORK_ROCE_IPV6;
    default:
        return SKIFF_NETWORK_IB;
    }
}

static int gid_merit(const struct ibv_gid_entry *entry)
{
    return entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? skiff_ip_merit(entry->gid.raw) : 1;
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

/* Two limited members of a partition cannot talk, so a full membership comes first. */
static bool port_choose_pkey(skiff_port_t *port, unsigned wanted)
{
    for (uint16_t index = 0; index < port->attr.pkey_tbl_len; index++) {
        __be16 entry = 0;
        uint16_t pkey;

        ibv_query_pkey(port->md->context, port->number, index, &entry);
        pkey = ntohs(entry);
        if (!skiff_pkeys_match(pkey, 0) &&
            (wanted == UCS_HEXUNITS_AUTO || skiff_pkeys_match(pkey, wanted)) &&
            (port->address.pkey == 0 || (pkey & SKIFF_PKEY_FULL_MEMBER) != 0)) {
            port->pkey_index = index;
            port->address.pkey = pkey;
        }
        if ((port->address.pkey & SKIFF_PKEY_FULL_MEMBER) != 0) {
            break;
        }
    }
    return port->address.pkey != 0 || wanted == UCS_HEXUNITS_AUTO;
}

/* Returns NULL, or else why the port has no address. An iWARP port's is its IP address. */
static const char *port_choose_address(skiff_port_t *port)
{
    skiff_sockaddr_t ip;
    const char *obstacle;

    if (port->md->link == (port->attr.link_layer == IBV_LINK_LAYER_ETHERNET
                               ? SKIFF_LINK_INFINIBAND
                               : SKIFF_LINK_ETHERNET)) {
        return "is not the kind of port that UCX_SKIFF_LINK asks for";
    }
    if (!port->md->iwarp) {
        return port_choose_gid(port, UCS_ULUNITS_AUTO)
                   ? NULL
                   : "has no GID: give its network interface an address";
    }
    obstacle = skiff_port_find_ip(port, &ip);
    if (obstacle == NULL) {
        skiff_sockaddr_ip(&ip.any, port->address.gid);
        port->address.network =
            ip.any.sa_family == AF_INET ? SKIFF_NETWORK_IWARP_IPV4 : SKIFF_NETWORK_IWARP_IPV6;
    }
    return obstacle;
}

ucs_status_t skiff_ports_query(skiff_md_t *md, uct_tl_device_resource_t **devices_p,
                               unsigned *count_p)
{
    uct_tl_device_resource_t *devices =
        ucs_calloc(md->attr.phys_port_cnt + 1, sizeof(*devices), "skiff ports");
    unsigned count = 0;

    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        skiff_port_t port = {0};
        const char *obstacle;

        if (!port_query(&port, md, number)) {
            continue;
        }
        obstacle = port_choose_address(&port);
        if (obstacle != NULL) {
            ucs_diag("skiff: %s %s", port.name, obstacle);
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

static ucs_status_t port_select(skiff_port_t *port, const skiff_port_config_t *config)
{
    if (port->md->iwarp) {
        if (config->gid_index != UCS_ULUNITS_AUTO || config->service_level != 0 ||
            config->pkey != UCS_HEXUNITS_AUTO) {
            ucs_warn("skiff: %s is iWARP, where UCX_SKIFF_GID_INDEX, UCX_SKIFF_SL and "
                     "UCX_SKIFF_PKEY have no effect",
                     port->name);
        }
        return UCS_OK;
    }
    if (config->gid_index != UCS_ULUNITS_AUTO && !port_choose_gid(port, config->gid_index)) {
        ucs_error("skiff: %s has no GID at UCX_SKIFF_GID_INDEX: use auto, or an entry that "
                  "'ibv_devinfo -v' lists",
                  port->name);
        return UCS_ERR_INVALID_PARAM;
    }
    if (!port_choose_pkey(port, config->pkey)) {
        ucs_error("skiff: %s is not in the partition UCX_SKIFF_PKEY=0x%x: use auto, or a key in "
                  "/sys/class/infiniband/%s/ports/%u/pkeys",
                  port->name, config->pkey, port->md->name, port->number);
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

static ucs_status_t port_configure(skiff_port_t *port, const skiff_port_config_t *config)
{
    const skiff_range_t ranges[] = {
        {"SKIFF_TRAFFIC_CLASS", SKIFF_NUMBER, config->traffic_class, 0, UINT8_MAX,
         "it is four times the DSCP"},
        {"SKIFF_SL", SKIFF_NUMBER, config->service_level, 0, 15, ""},
        {"SKIFF_PKEY", SKIFF_NUMBER, config->pkey != UCS_HEXUNITS_AUTO ? config->pkey : 1, 1,
         UINT16_MAX, "that is 0x1 to 0xffff"},
    };
    const char *obstacle = port_choose_address(port);
    ucs_status_t status;

    if (!skiff_settings_in_range(ranges, ucs_static_array_size(ranges))) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (obstacle != NULL) {
        ucs_error("skiff: %s %s", port->name, obstacle);
        return UCS_ERR_NO_DEVICE;
    }
    status = port_select(port, config);
    port->traffic_class = config->traffic_class;
    port->service_level = config->service_level;
    port->address.mtu = port->attr.active_mtu;
    port->address.lid = port->attr.lid;
    port->address.needs_grh =
        port->address.network != SKIFF_NETWORK_IB || (port->attr.flags & IBV_QPF_GRH_REQUIRED) != 0;
    ucs_debug("skiff: %s is %s", port->name, skiff_address_text(&port->address).text);
    return status;
}

ucs_status_t skiff_port_init(skiff_port_t *port, skiff_md_t *md, const char *name,
                             const skiff_port_config_t *config)
{
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        if (port_query(port, md, number) && strcmp(port->name, name) == 0) {
            return port_configure(port, config);
        }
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
    if (peer->pkey != 0 && port->address.pkey != 0 &&
        (!skiff_pkeys_match(peer->pkey, port->address.pkey) ||
         ((peer->pkey | port->address.pkey) & SKIFF_PKEY_FULL_MEMBER) == 0)) {
        return "the ports are in different partitions, or neither is a full member; see "
               "UCX_SKIFF_PKEY";
    }
    return peer->mtu < IBV_MTU_256 || peer->mtu > IBV_MTU_4096 ? "the address is malformed" : NULL;
}

struct ibv_ah_attr skiff_port_route(const skiff_port_t *port, const skiff_address_t *peer)
{
    struct ibv_ah_attr route = {
        .dlid = peer->lid, .sl = port->service_level, .port_num = port->number};

    if (port->address.needs_grh || peer->needs_grh) {
        route.is_global = 1;
        route.grh.sgid_index = port->gid_index;
        route.grh.traffic_class = port->traffic_class;
        route.grh.hop_limit = SKIFF_HOP_LIMIT;
        memcpy(route.grh.dgid.raw, peer->gid, sizeof(peer->gid));
    }
    return route;
}

skiff_address_text_t skiff_address_text(const skiff_address_t *address)
{
    skiff_address_text_t result;
    char gid[INET6_ADDRSTRLEN];

    if (address->network >= SKIFF_NETWORK_IWARP_IPV4) {
        return skiff_ip_text(address->gid);
    }
    if (address->network == SKIFF_NETWORK_IB) {
        snprintf(result.text, sizeof(result.text), "LID %u", address->lid);
    } else {
        snprintf(result.text, sizeof(result.text), "GID %s",
                 inet_ntop(AF_INET6, address->gid, gid, sizeof(gid)));
    }
    return result;
}
