/* What skiff_ud puts on the wire. docs/wire-datagram.md is the specification. */
#ifndef SKIFF_UD_WIRE_H
#define SKIFF_UD_WIRE_H

#include "uct/verbs/address.h"

#define SKIFF_UD_WIRE_VERSION 3
#define SKIFF_UD_QKEY         0x00736b75 /* "sku" */
#define SKIFF_UD_MAX_WINDOW   256
#define SKIFF_UD_MAX_MESSAGE  4080        /* what one packet holds at the largest MTU */
#define SKIFF_UD_FIRST_SEQ    0xffffff00U /* so that a fault in the wrap shows at once */
#define SKIFF_UD_ID_PLACE     0xffffff00U /* the bits of an id that hash its port and queue pair */

enum skiff_ud_type {
    SKIFF_UD_HELLO = 1, /* a probe that says who sends it */
    SKIFF_UD_PROBE,     /* what have you got? */
    SKIFF_UD_ACK,
    SKIFF_UD_ECHO,   /* the answer to a probe */
    SKIFF_UD_FULL,   /* the same, from a receiver that has no room */
    SKIFF_UD_RESUME, /* I had to drop packets, and now have room */
    SKIFF_UD_CLOSE,  /* my interface is closing */
    SKIFF_UD_RESET,  /* I have given you up */

    SKIFF_UD_AM_ID = 0x1f,
    SKIFF_UD_PART = 0x20, /* of a message that is too long for the receiver's MTU */
    SKIFF_UD_ASK = 0x40,  /* acknowledge this at once */
    SKIFF_UD_DATA = 0x80
};

typedef struct {
    uint64_t word; /* skiff_ud_link(), with the type in its lowest byte */
    uint32_t seq;  /* of a data packet; in any other, of the sender's next */
    uint32_t ack;  /* all before this number have arrived */
} skiff_ud_header_t;

/* Opens the payload of a part. One with a total of 0 is a service packet: see hooks.h. */
typedef struct {
    uint16_t offset;
    uint16_t total;
} skiff_ud_part_t;

/*
 * The interface address. The version comes first in every wire version. When a client calls a
 * ucp_listener through RDMA-CM, UCP's request has room for 22 bytes of it.
 */
typedef struct __attribute__((packed)) {
    uint32_t version : 8;
    uint32_t qp_num : 24;
    uint64_t id;   /* 32 random bits, the place, and a byte of 0 */
    uint64_t born; /* the host's time, which orders the owners of one queue pair number */
} skiff_ud_iface_addr_t;

/* An echo returns both unread. */
typedef struct {
    uint32_t stamp;
    uint32_t time;
} skiff_ud_probe_t;

/* Every packet that is not data. */
typedef struct {
    skiff_ud_header_t header;
    skiff_ud_probe_t probe;
    union {
        uint64_t held[SKIFF_UD_MAX_WINDOW / 64]; /* bit n: packet ack + n has arrived */
        struct {
            skiff_ud_iface_addr_t iface;
            skiff_address_t port;
        } from; /* of a hello */
    };
} skiff_ud_control_t;

/* The same at no other pair of interfaces, nor in the other direction. */
static inline uint64_t skiff_ud_link(uint64_t from_id, uint64_t to_id)
{
    return from_id ^ to_id * 0x9e3779b97f4a7c15;
}

/* key is the link from the id 0 to the receiver. */
static inline uint64_t skiff_ud_sender(const skiff_ud_header_t *header, uint64_t key)
{
    return (header->word & ~(uint64_t)UINT8_MAX) ^ key;
}

static inline uint8_t skiff_ud_header_type(const skiff_ud_header_t *header)
{
    return (uint8_t)header->word;
}

static_assert(sizeof(skiff_ud_header_t) == 16, "wire format");
static_assert(sizeof(skiff_ud_part_t) == 4, "wire format");
static_assert(sizeof(skiff_ud_iface_addr_t) == 20, "wire format");
static_assert(sizeof(skiff_ud_control_t) == 72, "wire format");

#endif
