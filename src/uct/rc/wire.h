/* What skiff_rc puts on the wire. docs/wire.md is the specification. */
#ifndef SKIFF_RC_WIRE_H
#define SKIFF_RC_WIRE_H

#include "uct/verbs/address.h"

#include <stddef.h>

#define SKIFF_RC_MAGIC        0x63726b73 /* "skrc" */
#define SKIFF_RC_WIRE_VERSION 3
#define SKIFF_RC_MAX_WINDOW   128 /* half the range of credits */
#define SKIFF_RC_AM_IDS       32
#define SKIFF_RC_MAX_CONTROL  10 /* messages that need no credit, and can be unread at once */

#define SKIFF_RC_PROBE_SIZE 64 /* bytes that the peer may read, to flush its writes */

/* Control messages travel by send/receive, and go out in this order when several are owed. */
enum skiff_rc_type {
    SKIFF_RC_GRANT,    /* here is a ring for you to write to */
    SKIFF_RC_REVOKE,   /* please give it back */
    SKIFF_RC_RELEASE,  /* I will not write to your ring again */
    SKIFF_RC_CLOSE,    /* my interface is closing */
    SKIFF_RC_CREDIT,   /* nothing but the header */
    SKIFF_RC_ENTER,    /* deliver what I have sent by UD: from here on I send by RC */
    SKIFF_RC_AM = 0x80 /* plus the active message's id */
};

/*
 * Opens every message, on either path. The counts are cumulative, and wrap.
 *
 *   byte  0        2          4        6          7
 *         | length | ring_ack | seq    | credits  | type |
 */
typedef union {
    uint64_t word;
    struct {
        uint16_t length;   /* of the payload */
        uint16_t ring_ack; /* ring units that the sender of this header has consumed */
        uint16_t seq;
        uint8_t credits; /* for active messages by send/receive, beyond its hello's window */
        uint8_t type;    /* last, and never 0 in a ring */
    };
} skiff_rc_header_t;

/* The payload of SKIFF_RC_GRANT. The first record goes where that message's ring_ack points. */
typedef struct {
    uint64_t address;
    uint32_t rkey;
    uint32_t size;
    uint32_t max_length; /* of a record's payload */
    uint32_t ordered;    /* 1 if the receiving device promises placement order */
} skiff_rc_grant_t;

/* The payload of SKIFF_RC_CLOSE. Any later active message is lost. */
typedef struct {
    uint16_t arrived; /* the active messages that have reached the sender of this one; it wraps */
} skiff_rc_close_t;

/* The interface address. Its layout is the same in every wire version. */
typedef struct __attribute__((packed)) {
    uint64_t id;     /* random, so that an earlier owner of the queue pair is not mistaken for it */
    uint32_t qp_num; /* of its handshake queue pair, or SKIFF_RC_BY_RDMACM */
} skiff_rc_iface_addr_t;

#define SKIFF_RC_BY_RDMACM 0

/*
 * Follows the address of an interface that connects through RDMA-CM, in network order. An IPv4
 * address is sent in 4 bytes, so that all fits in the request that UCP sends to a ucp_listener.
 */
typedef struct __attribute__((packed)) {
    uint16_t port;
    uint8_t ip_length; /* 4 or 16 */
    uint8_t ip[16];
} skiff_rc_listener_t;

static inline size_t skiff_rc_listener_size(const skiff_rc_listener_t *listener)
{
    return offsetof(skiff_rc_listener_t, ip) +
           (listener->ip_length == 4 ? 4 : sizeof(listener->ip));
}

/* How far the sender of a hello has come. */
enum skiff_rc_level {
    SKIFF_RC_CREATED,    /* it has a queue pair */
    SKIFF_RC_CONNECTED,  /* that queue pair can receive from the peer's */
    SKIFF_RC_ESTABLISHED /* it knows that the peer's can, too */
};

enum skiff_rc_refusal {
    SKIFF_RC_REFUSED_NOTHING,
    SKIFF_RC_REFUSED_VERSION,
    SKIFF_RC_REFUSED_STALE, /* no such interface or connection */
    SKIFF_RC_REFUSED_SEGMENT,
    SKIFF_RC_REFUSED_RESOURCES,
    SKIFF_RC_REFUSED_CROSSED /* take my request in place of yours */
};

/* The one handshake packet. */
typedef struct __attribute__((packed)) {
    /* The same in every wire version, so that any two can refuse each other. */
    uint32_t magic;
    uint16_t version;
    uint8_t refusal;
    uint8_t level;
    uint64_t to_id;
    uint32_t to_incarnation; /* 0 if the sender has not heard from the peer */
    uint32_t incarnation;    /* of the sender's connection; higher for each that it makes */
    skiff_rc_iface_addr_t from;
    skiff_address_t address;

    uint32_t qp_num;
    uint32_t psn;
    uint32_t probe_rkey;
    uint64_t probe_address; /* of SKIFF_RC_PROBE_SIZE bytes */
    uint32_t segment_size;
    uint8_t window;      /* the credits that the peer starts with */
    uint8_t reads;       /* RDMA reads that the peer may have outstanding */
    uint8_t wants_rings; /* 1 if the sender would write to a ring */
    uint8_t path;        /* which of the connections between the two interfaces this is */
    uint32_t pid;
    char host[44]; /* for error messages; not always terminated */
} skiff_rc_hello_t;

#define SKIFF_RC_HELLO_PREFIX 60

/*
 * The part of a hello that fits in the private data of RDMA-CM's request. The fields up to address
 * are the same in every version.
 */
typedef struct __attribute__((packed)) {
    uint32_t magic;
    uint16_t version;
    uint16_t segment_size;
    uint64_t to_id;
    uint64_t from_id;
    uint32_t incarnation;
    skiff_address_t address;
    uint8_t reads;
    uint8_t path;
    uint8_t reserved[2];
} skiff_rc_request_t;

static_assert(sizeof(skiff_rc_header_t) == 8, "wire format");
static_assert(sizeof(skiff_rc_grant_t) == 24, "wire format");
static_assert(sizeof(skiff_rc_close_t) == 2, "wire format");
static_assert(sizeof(skiff_rc_iface_addr_t) == 12, "wire format");
static_assert(sizeof(skiff_rc_listener_t) == 19, "wire format");
static_assert(sizeof(skiff_rc_request_t) == 56, "wire format");
static_assert(sizeof(skiff_rc_hello_t) == 136, "wire format");
static_assert(__builtin_offsetof(skiff_rc_hello_t, qp_num) == SKIFF_RC_HELLO_PREFIX, "wire format");

#endif
