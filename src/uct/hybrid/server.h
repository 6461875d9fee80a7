/*
 * The target's side of puts, gets and atomics over UD. Either thread runs it, under the UD engine's
 * lock, so a target that computes still answers.
 */
#ifndef SKIFF_HYBRID_SERVER_H
#define SKIFF_HYBRID_SERVER_H

#include "loopback.h"
#include "uct/ud/iface.h"

typedef struct {
    skiff_loopback_t loopback;
    ucs_list_link_t replies; /* that wait for room, in the order of their requests */
    atomic_bool has_replies; /* for a look without the lock */
} skiff_hybrid_server_t;

void skiff_hybrid_server_init(skiff_hybrid_server_t *server, const skiff_port_t *port);
void skiff_hybrid_server_cleanup(skiff_hybrid_server_t *server);

/* Carries out a put, a get or an atomic. Returns false if it cannot. */
bool skiff_hybrid_serve(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud, skiff_ud_peer_t *peer,
                        const skiff_hybrid_header_t *header, size_t length);

/* Sends as much of the replies as there is room for. */
void skiff_hybrid_server_reply(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud);

#endif
