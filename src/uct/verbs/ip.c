#include "ip.h"

#include <rdma/rdma_cma.h>

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>

static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};

bool skiff_ip_is_v4(const uint8_t ip[16])
{
    return memcmp(ip, ipv4_prefix, sizeof(ipv4_prefix)) == 0;
}

skiff_sockaddr_t skiff_sockaddr(const uint8_t ip[16], uint16_t port, unsigned ifindex)
{
    skiff_sockaddr_t address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};

    if (skiff_ip_is_v4(ip)) {
        address.v4.sin_family = AF_INET;
        memcpy(&address.v4.sin_addr, ip + sizeof(ipv4_prefix), sizeof(address.v4.sin_addr));
    } else {
        memcpy(&address.v6.sin6_addr, ip, sizeof(address.v6.sin6_addr));
        address.v6.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr) ? ifindex : 0;
    }
    return address;
}

void skiff_sockaddr_ip(const struct sockaddr *address, uint8_t ip[16])
{
    if (address->sa_family == AF_INET) {
        memcpy(mempcpy(ip, ipv4_prefix, sizeof(ipv4_prefix)),
               &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    } else {
        memcpy(ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(struct in6_addr));
    }
}

skiff_address_text_t skiff_ip_text(const uint8_t ip[16])
{
    skiff_address_text_t result;

    inet_ntop(skiff_ip_is_v4(ip) ? AF_INET : AF_INET6,
              skiff_ip_is_v4(ip) ? ip + sizeof(ipv4_prefix) : ip, result.text, sizeof(result.text));
    return result;
}

bool skiff_ip_is_link_local(const uint8_t ip[16])
{
    return skiff_ip_is_v4(ip) ? ip[12] == 169 && ip[13] == 254
                              : ip[0] == 0xfe && (ip[1] & 0xc0) == 0x80;
}

int skiff_ip_merit(const uint8_t ip[16])
{
    if (skiff_ip_is_v4(ip)) {
        return skiff_ip_is_link_local(ip) ? 2 : 5;
    }
    return skiff_ip_is_link_local(ip) ? 3 : 4;
}

/* Returns 0 if the address leads to the port, ENOENT if not, or why RDMA-CM cannot be asked. */
static int ip_try(const skiff_port_t *port, skiff_sockaddr_t address)
{
    struct rdma_cm_id *id;
    bool found;

    if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) != 0) {
        return errno;
    }
    found = rdma_bind_addr(id, &address.any) == 0 && id->verbs != NULL &&
            id->port_num == port->number &&
            strcmp(ibv_get_device_name(id->verbs->device), port->md->name) == 0 &&
            (port->attr.link_layer == IBV_LINK_LAYER_ETHERNET ||
             skiff_pkeys_match(ntohs(id->route.addr.addr.ibaddr.pkey), port->address.pkey));
    rdma_destroy_id(id);
    return found ? 0 : ENOENT;
}

/* Nothing tells a port's addresses, so this tries each that the host has. */
static int ip_search(const skiff_port_t *port, skiff_sockaddr_t *address)
{
    struct ifaddrs *list;
    int error = ENOENT;
    int best = 0;

    if (getifaddrs(&list) != 0) {
        return errno;
    }
    for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        unsigned ifindex = if_nametoindex(entry->ifa_name);
        uint8_t ip[16];

        if (entry->ifa_addr == NULL || (port->ifindex != 0 && ifindex != port->ifindex) ||
            (entry->ifa_addr->sa_family != AF_INET && entry->ifa_addr->sa_family != AF_INET6)) {
            continue;
        }
        skiff_sockaddr_ip(entry->ifa_addr, ip);
        if (skiff_ip_merit(ip) > best &&
            (error = ip_try(port, skiff_sockaddr(ip, 0, ifindex))) == 0) {
            best = skiff_ip_merit(ip);
            *address = skiff_sockaddr(ip, 0, ifindex);
        }
    }
    freeifaddrs(list);
    return best != 0 ? 0 : error;
}

const char *skiff_port_find_ip(const skiff_port_t *port, skiff_sockaddr_t *address)
{
    bool ethernet = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
    int error = ENOENT;

    if (ethernet && !port->md->iwarp) { /* a GID of RoCE is an address, as a rule */
        *address = skiff_sockaddr(port->address.gid, 0, port->ifindex);
        error = ip_try(port, *address);
    }
    switch (error == ENOENT ? ip_search(port, address) : error) {
    case 0:
        return NULL;
    case ENOENT:
        return ethernet ? "has no IP address, which RDMA-CM needs: give its network interface one"
                        : "has no IPoIB address, which RDMA-CM needs: give its network interface "
                          "one";
    case EMFILE:
        return "cannot open RDMA-CM for lack of descriptors: raise 'ulimit -n'";
    default:
        return "cannot open RDMA-CM: load the kernel module rdma_ucm";
    }
}
