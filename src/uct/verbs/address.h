/* The address of a port, as peers exchange it. */
#ifndef SKIFF_VERBS_ADDRESS_H
#define SKIFF_VERBS_ADDRESS_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Skiff's wire formats are little-endian, and it does not swap bytes"
#endif

#define SKIFF_PKEY_FULL_MEMBER 0x8000 /* the bit; the rest of a key is the partition */

#define SKIFF_MAX_PATHS 8 /* QPs between two interfaces */

/* In an address's first byte. UCX's own verbs addresses never have it there. */
#define SKIFF_ADDRESS_MARK 0x80

/* Two ports can talk only if their networks are of one kind. */
enum skiff_network {
    SKIFF_NETWORK_IB = SKIFF_ADDRESS_MARK | 1,
    SKIFF_NETWORK_ROCE_V1,
    SKIFF_NETWORK_ROCE_IPV4,
    SKIFF_NETWORK_ROCE_IPV6,
    SKIFF_NETWORK_IWARP_IPV4, /* with the IP address in place of a GID */
    SKIFF_NETWORK_IWARP_IPV6
};

typedef struct __attribute__((packed)) {
    uint8_t network;
    uint8_t mtu; /* enum ibv_mtu */
    uint16_t lid;
    uint8_t needs_grh;
    uint8_t reserved;
    uint16_t pkey; /* 0 if it is not known */
    uint8_t gid[16];
} skiff_address_t;

static_assert(sizeof(skiff_address_t) == 24, "wire format");

static inline unsigned skiff_address_mtu(const skiff_address_t *address)
{
    return 128U << address->mtu;
}

static inline bool skiff_pkeys_match(uint16_t first, uint16_t second)
{
    return ((first ^ second) & ~SKIFF_PKEY_FULL_MEMBER) == 0;
}

#endif
