/* Peers: one for each interface that this one has an endpoint to, or has heard from. */
#ifndef SKIFF_UD_PEER_H
#define SKIFF_UD_PEER_H

#include "uct/verbs/base.h"
#include "window.h"

#include <ucs/datastruct/khash.h>

typedef struct skiff_ud_iface skiff_ud_iface_t;
typedef struct skiff_ud_ep skiff_ud_ep_t;

/* The way to a port, shared by all peers behind it. It lasts as long as the interface. */
typedef struct {
    struct ibv_ah *ah; /* NULL until first used */
    skiff_address_t address;
} skiff_ud_route_t;

/* A job has very many of these: mind the size. */
typedef struct skiff_ud_peer {
    uint64_t id;
    uint64_t born;
    skiff_ud_route_t *route;
    skiff_ud_ep_t *eps;
    struct skiff_ud_peer *next; /* among the active or the departed */
    uint32_t qp_num;
    int8_t status;          /* a ucs_status_t; once it is an error, it stays so */
    bool open;              /* it has a route and has been greeted, and has not failed */
    bool knows_us;          /* it needs no hello */
    bool queued;            /* on either list */
    bool ack_aged;          /* the owed acknowledgement has waited for a sweep */
    bool flush_asked;       /* a probe is behind the newest packet */
    bool blocked : 1;       /* it was given up though it answered */
    bool lacking : 1;       /* it has ended, and not all that it sent has arrived */
    bool refused : 1;       /* its packets were dropped for lack of room */
    uint8_t unroutable : 3; /* failed tries */
    bool by_rc : 1;         /* it has failed because its RC connection has */
    bool retired : 1;       /* its interface is gone, so it may be forgotten */
    uint32_t since;         /* it has been retired, or unroutable */
    skiff_ud_window_t window;
} skiff_ud_peer_t;

static_assert(sizeof(skiff_ud_peer_t) <= 120, "with all that goes with it, 256 bytes of heap");

KHASH_TYPE(skiff_ud_peers, skiff_ud_peer_t *, char)
KHASH_TYPE(skiff_ud_routes, skiff_ud_route_t *, char)

typedef struct {
    skiff_ud_peer_t *recent; /* the last to be found */
    skiff_ud_peer_t *active; /* those with a timer running or an answer owed */
    skiff_ud_peer_t *departed;
    skiff_ud_peer_t **departed_end;
    khash_t(skiff_ud_peers) table; /* the latest owner of each queue pair */
    khash_t(skiff_ud_routes) routes;
    uint64_t added;
    struct skiff_ud_route_block *route_blocks; /* the first is being filled */
} skiff_ud_peers_t;

/* Stands for no peer. It is never open, and no packet has its id. */
extern skiff_ud_peer_t skiff_ud_nobody;

/* The caller of all these holds the interface's lock. */
void skiff_ud_peers_init(skiff_ud_peers_t *peers);
void skiff_ud_peers_cleanup(skiff_ud_peers_t *peers);
void skiff_ud_peers_visit(skiff_ud_iface_t *iface,
                          void (*visit)(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer));

/* Returns NULL for an id that is not known. */
skiff_ud_peer_t *skiff_ud_peer_find(skiff_ud_peers_t *peers, uint64_t id);

/* Finds or adds one. Returns UCS_ERR_CONNECTION_RESET if its queue pair has a later owner. */
ucs_status_t skiff_ud_peer_get(skiff_ud_iface_t *iface, const skiff_address_t *port,
                               const skiff_ud_iface_addr_t *address, skiff_ud_peer_t **peer_p);

/* Ends all traffic with the peer. That is an error only if packets are lost by it. */
void skiff_ud_peer_fail(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, ucs_status_t status);

/* The same, for one that has sent a packet that cannot be used. It cannot go on without that. */
void skiff_ud_peer_refuse(skiff_ud_iface_t *iface, uint64_t id);

/* The same, for a peer whose interface is known to be gone. */
void skiff_ud_peer_retire(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Logs why a peer has failed, and hands its endpoints over to be reported. */
void skiff_ud_peer_lose(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* For a retired peer that has left the active list. */
void skiff_ud_peer_depart(skiff_ud_peers_t *peers, skiff_ud_peer_t *peer);

#endif
