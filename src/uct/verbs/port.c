#include "port.h"

#include "common/catalog.h"
#include "error.h"
#include "ip.h"

#include <ucs/sys/string.h>

#include <arpa/inet.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>

#define SKIFF_HOP_LIMIT     64
#define SKIFF_SUBNET_PREFIX 8 /* bytes of a GID */

/* DSCP 26 with ECN, as UCX has it. That is the class which RoCE fabrics usually make lossless. */
#define SKIFF_ROCE_TRAFFIC_CLASS 106

bool skiff_port_query(skiff_port_t *port, skiff_md_t *md, unsigned number)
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

/* A port with no LID, such as EFA's, is known only by its GID. */
static bool port_needs_grh(const skiff_port_t *port)
{
    return port->address.network != SKIFF_NETWORK_IB || port->attr.lid == 0 ||
           (port->attr.flags & IBV_QPF_GRH_REQUIRED) != 0;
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
            port->address.needs_grh = port_needs_grh(port);
            memcpy(port->address.gid, entry.gid.raw, sizeof(port->address.gid));
        }
    }
    return best != 0;
}

/* Two limited members of a partition cannot talk, so a full membership comes first. */
static bool port_choose_pkey(skiff_port_t *port, unsigned long wanted)
{
    for (uint16_t index = 0; index < port->attr.pkey_tbl_len; index++) {
        __be16 entry = 0;
        uint16_t pkey;

        ibv_query_pkey(port->md->context, port->number, index, &entry);
        pkey = ntohs(entry);
        if (!skiff_pkeys_match(pkey, 0) &&
            (wanted == UCS_ULUNITS_AUTO || skiff_pkeys_match(pkey, wanted)) &&
            (port->address.pkey == 0 || (pkey & SKIFF_PKEY_FULL_MEMBER) != 0)) {
            port->pkey_index = index;
            port->address.pkey = pkey;
        }
        if ((port->address.pkey & SKIFF_PKEY_FULL_MEMBER) != 0) {
            break;
        }
    }
    return port->address.pkey != 0 || wanted == UCS_ULUNITS_AUTO;
}

/* An iWARP port's address is its IP address. */
const char *skiff_port_choose_address(skiff_port_t *port)
{
    skiff_sockaddr_t ip;
    const char *obstacle;

    if (port->md->link == (port->attr.link_layer == IBV_LINK_LAYER_ETHERNET
                               ? SKIFF_LINK_INFINIBAND
                               : SKIFF_LINK_ETHERNET)) {
        return "is not the kind of port that UCX_SKIFF_LINK asks for";
    }
    port->address.mtu = port->attr.active_mtu;
    port->address.lid = port->attr.lid;
    if (!port->md->iwarp) {
        return port_choose_gid(port, UCS_ULUNITS_AUTO)
                   ? NULL
                   : "has no GID: give its network interface an address";
    }
    obstacle = skiff_port_find_ip(port, &ip);
    if (obstacle == NULL) {
        skiff_sockaddr_ip(&ip.any, port->address.gid);
        port->address.needs_grh = true;
        port->address.network =
            ip.any.sa_family == AF_INET ? SKIFF_NETWORK_IWARP_IPV4 : SKIFF_NETWORK_IWARP_IPV6;
    }
    return obstacle;
}

bool skiff_port_select(skiff_port_t *port, const skiff_port_settings_t *settings,
                       skiff_port_reason_t *reason)
{
    if (skiff_port_setting_is_given(settings->gid_index) &&
        !port_choose_gid(port, settings->gid_index.value)) {
        snprintf(reason->text, sizeof(reason->text),
                 "has no GID at UCX_%s: use auto, or an entry that 'ibv_devinfo -v' lists",
                 settings->gid_index.name);
        return false;
    }
    if (!port_choose_pkey(port, settings->pkey.value)) {
        snprintf(reason->text, sizeof(reason->text),
                 "is not in the partition UCX_%s=0x%lx: use auto, or a key in "
                 "/sys/class/infiniband/%s/ports/%u/pkeys",
                 settings->pkey.name, settings->pkey.value, port->md->name, port->number);
        return false;
    }
    return true;
}

static bool port_is_roce_v2(const skiff_port_t *port)
{
    return port->address.network == SKIFF_NETWORK_ROCE_IPV4 ||
           port->address.network == SKIFF_NETWORK_ROCE_IPV6;
}

/* With NVIDIA's drivers a site may set a class for the whole port. */
static uint8_t roce_traffic_class(const skiff_port_t *port)
{
    static const char prefix[] = "Global tclass=";
    char path[PATH_MAX];
    char line[64] = "";
    FILE *file;

    snprintf(path, sizeof(path), "%s/tc/%u/traffic_class", port->md->context->device->ibdev_path,
             port->number);
    file = fopen(path, "re");
    if (file != NULL) {
        if (fgets(line, sizeof(line), file) == NULL) {
            line[0] = '\0';
        }
        fclose(file);
    }
    return strncmp(line, prefix, strlen(prefix)) == 0 ? strtoul(line + strlen(prefix), NULL, 10)
                                                      : SKIFF_ROCE_TRAFFIC_CLASS;
}

static unsigned port_bonded(const skiff_port_t *port)
{
    char netdev[IF_NAMESIZE];
    unsigned count = port->ifindex != 0 && if_indextoname(port->ifindex, netdev) != NULL
                         ? ucs_netif_bond_ad_num_ports(netdev)
                         : 1;

    return count != 0 ? count : 1;
}

static unsigned long setting_or(skiff_port_setting_t setting, unsigned long usual)
{
    return skiff_port_setting_is_given(setting) ? setting.value : usual;
}

static void port_apply(skiff_port_t *port, const skiff_port_settings_t *settings)
{
    port->traffic_class =
        setting_or(settings->traffic_class, port_is_roce_v2(port) ? roce_traffic_class(port) : 0);
    port->service_level = setting_or(settings->service_level, 0);
    port->bonded = port_bonded(port);
    port->num_paths = setting_or(settings->num_paths, skiff_port_usual_paths(port));
    port->checks_routes =
        (port_is_roce_v2(port) || port->md->iwarp) &&
        strcasecmp(skiff_setting_given("UCX_IB_ROCE_REACHABILITY_MODE").text, "all") != 0;
}

static ucs_status_t port_configure(skiff_port_t *port, const skiff_port_config_t *config)
{
    const char *obstacle = skiff_port_choose_address(port);
    skiff_port_settings_t settings;
    skiff_port_reason_t reason;

    if (!skiff_port_settings_read(&settings, port->md, config)) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (obstacle != NULL) {
        ucs_error("skiff: %s %s", port->name, obstacle);
        return UCS_ERR_NO_DEVICE;
    }
    if (!port->md->iwarp && !skiff_port_select(port, &settings, &reason)) {
        ucs_error("skiff: %s %s", port->name, reason.text);
        return UCS_ERR_INVALID_PARAM;
    }
    if (port->md->iwarp && (skiff_port_setting_is_given(settings.gid_index) ||
                            setting_or(settings.service_level, 0) != 0 ||
                            skiff_port_setting_is_given(settings.pkey))) {
        ucs_warn("skiff: %s is iWARP, where UCX_SKIFF_GID_INDEX, UCX_SKIFF_SL and "
                 "UCX_SKIFF_PKEY have no effect",
                 port->name);
    }
    port_apply(port, &settings);
    ucs_debug("skiff: %s is %s", port->name, skiff_address_text(&port->address).text);
    return UCS_OK;
}

ucs_status_t skiff_port_init(skiff_port_t *port, skiff_md_t *md, const char *name,
                             const skiff_port_config_t *config)
{
    for (unsigned number = 1; number <= md->attr.phys_port_cnt; number++) {
        if (skiff_port_query(port, md, number) && strcmp(port->name, name) == 0) {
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
    if (address->network == SKIFF_NETWORK_IB && address->lid != 0) {
        snprintf(result.text, sizeof(result.text), "LID %u", address->lid);
    } else {
        snprintf(result.text, sizeof(result.text), "GID %s",
                 inet_ntop(AF_INET6, address->gid, gid, sizeof(gid)));
    }
    return result;
}
