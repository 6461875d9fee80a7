/* The service packets of the hybrid transport. docs/hybrid.md is the specification. */
#ifndef SKIFF_HYBRID_WIRE_H
#define SKIFF_HYBRID_WIRE_H

#include "switch.h"
#include "uct/rc/wire.h"
#include "uct/ud/wire.h"

/* In the UD engine's address and hello, so that skiff_ud and this transport refuse each other. */
#define SKIFF_HYBRID_WIRE_VERSION (0x80 | SKIFF_UD_WIRE_VERSION)

#define SKIFF_HYBRID_MAX_GET 65536 /* bytes that one request asks for */

/* The first kinds are those of enum skiff_switch_message. */
enum skiff_hybrid_kind {
    SKIFF_HYBRID_PING = SKIFF_SWITCH_MESSAGES, /* its ACK shows that the peer lives */
    SKIFF_HYBRID_PUT,                          /* the data follows the header */
    SKIFF_HYBRID_GET,
    SKIFF_HYBRID_ATOMIC,
    SKIFF_HYBRID_REPLY /* the next bytes of the oldest get or atomic follow the header */
};

typedef struct {
    uint16_t kind;
    uint16_t zero; /* where a part has its total */
    uint32_t rkey; /* these two are 0 but in a put, a get and an atomic */
    uint64_t address;
} skiff_hybrid_header_t;

/* A get or an atomic. */
typedef struct {
    skiff_hybrid_header_t header;
    uint64_t operand; /* a get's length */
    uint64_t compare;
    uint32_t opcode; /* a uct_atomic_op_t */
    uint32_t fetches;
} skiff_hybrid_request_t;

/* Any message of the switch. */
typedef struct {
    skiff_hybrid_header_t header;
    union {
        struct {
            skiff_address_t port;
            skiff_rc_iface_addr_t iface;
            uint32_t paths;
        } offer;
        uint16_t sent[SKIFF_MAX_PATHS]; /* in LEFT: the active messages on each RC connection */
    };
} skiff_hybrid_notice_t;

static_assert(offsetof(skiff_hybrid_header_t, zero) == offsetof(skiff_ud_part_t, total),
              "wire format");
static_assert(sizeof(skiff_hybrid_header_t) == 16, "wire format");
static_assert(sizeof(skiff_hybrid_request_t) == 40, "wire format");
static_assert(sizeof(skiff_hybrid_notice_t) == 56, "wire format");

#endif
