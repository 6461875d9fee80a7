#include "ucx_address.h"

#include "ip.h"

/* The first byte of UCX's address says which fields follow. */
enum {
    SKIFF_UCX_HAS_GID_INDEX = UCS_BIT(0),
    SKIFF_UCX_HAS_MTU = UCS_BIT(1),
    SKIFF_UCX_HAS_PKEY = UCS_BIT(2),
    SKIFF_UCX_IS_ETHERNET = UCS_BIT(3),
    SKIFF_UCX_HAS_SITE_SUBNET = UCS_BIT(4), /* this and the rest only on InfiniBand */
    SKIFF_UCX_HAS_SUBNET = UCS_BIT(5),
    SKIFF_UCX_HAS_GUID = UCS_BIT(6)
};

static const uint8_t *take(void *field, const uint8_t *bytes, size_t length)
{
    memcpy(field, bytes, length);
    return bytes + length;
}

static const uint8_t *read_infiniband(skiff_address_t *peer, uint8_t flags, const uint8_t *bytes)
{
    peer->network = SKIFF_NETWORK_IB;
    peer->gid[0] = 0xfe;
    peer->gid[1] = 0x80;
    peer->needs_grh = (flags & SKIFF_UCX_HAS_GUID) != 0;
    bytes = take((uint8_t *)peer + offsetof(skiff_address_t, lid), bytes, sizeof(peer->lid));
    if (flags & SKIFF_UCX_HAS_GUID) {
        bytes = take(&peer->gid[8], bytes, 8);
    }
    if (flags & SKIFF_UCX_HAS_SITE_SUBNET) {
        peer->gid[1] = 0xc0;
        return take(&peer->gid[6], bytes, 2);
    }
    return (flags & SKIFF_UCX_HAS_SUBNET) ? take(peer->gid, bytes, 8) : bytes;
}

/* RDMA-CM does not tell UCX the version of RoCE. */
static const uint8_t *read_ethernet(skiff_address_t *peer, const skiff_port_t *port,
                                    const uint8_t *bytes)
{
    bool ipv4 = skiff_ip_is_v4(bytes);

    if (port->md->iwarp) {
        peer->network = ipv4 ? SKIFF_NETWORK_IWARP_IPV4 : SKIFF_NETWORK_IWARP_IPV6;
    } else if (port->address.network == SKIFF_NETWORK_ROCE_V1) {
        peer->network = SKIFF_NETWORK_ROCE_V1;
    } else {
        peer->network = ipv4 ? SKIFF_NETWORK_ROCE_IPV4 : SKIFF_NETWORK_ROCE_IPV6;
    }
    peer->needs_grh = true;
    return take(peer->gid, bytes, sizeof(peer->gid));
}

skiff_address_t skiff_address_read(const skiff_port_t *port, const uct_device_addr_t *address)
{
    const uint8_t *bytes = (const uint8_t *)address;
    skiff_address_t peer = {.mtu = port->address.mtu};
    uint8_t flags = *bytes++;

    if (flags & SKIFF_ADDRESS_MARK) {
        return *(const skiff_address_t *)address;
    }
    bytes = (flags & SKIFF_UCX_IS_ETHERNET) ? read_ethernet(&peer, port, bytes)
                                            : read_infiniband(&peer, flags, bytes);
    if (flags & SKIFF_UCX_HAS_MTU) {
        peer.mtu = *bytes++;
    }
    if (flags & SKIFF_UCX_HAS_PKEY) {
        bytes += (flags & SKIFF_UCX_HAS_GID_INDEX) != 0;
        peer.pkey = bytes[0] | bytes[1] << 8;
    }
    return peer;
}
