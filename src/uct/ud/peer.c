#include "peer.h"

#include "ep.h"
#include "rx.h"
#include "tx.h"
#include "uct/verbs/error.h"

#include <ucs/algorithm/crc.h>

#include <stdlib.h>

/* All owners of a queue pair hash alike, so one table finds a peer by its id or by its place. */
#define peer_hash(peer) ((khint_t)((peer)->id & SKIFF_UD_ID_PLACE) >> 8)
#define peer_equal(a, b)                                                                           \
    ((a)->id == (b)->id || ((a)->route == (b)->route && (a)->qp_num == (b)->qp_num))
#define route_hash(route) ucs_crc32(0, &(route)->address, sizeof(skiff_address_t))
#define route_equal(a, b) (memcmp(&(a)->address, &(b)->address, sizeof(skiff_address_t)) == 0)

KHASH_IMPL(skiff_ud_peers, skiff_ud_peer_t *, char, 0, peer_hash, peer_equal)
KHASH_IMPL(skiff_ud_routes, skiff_ud_route_t *, char, 0, route_hash, route_equal)

/* Routes come in blocks: malloc() would add half to the size of each. */
#define SKIFF_UD_BLOCK_ROUTES 127

typedef struct skiff_ud_route_block {
    struct skiff_ud_route_block *next;
    unsigned count;
    skiff_ud_route_t routes[SKIFF_UD_BLOCK_ROUTES];
} route_block_t;

skiff_ud_peer_t skiff_ud_nobody = {.id = 1};

void skiff_ud_peers_init(skiff_ud_peers_t *peers)
{
    peers->recent = &skiff_ud_nobody;
    peers->departed_end = &peers->departed;
}

/* Takes a peer out of the table, unless a later owner of its queue pair has done so. */
static void peer_unlist(skiff_ud_peers_t *peers, skiff_ud_peer_t *peer)
{
    khiter_t slot = kh_get(skiff_ud_peers, &peers->table, peer);

    if (slot != kh_end(&peers->table) && kh_key(&peers->table, slot) == peer) {
        kh_del(skiff_ud_peers, &peers->table, slot);
    }
    peers->recent = &skiff_ud_nobody;
}

static void peers_free_list(skiff_ud_peers_t *peers, skiff_ud_peer_t *list)
{
    while (list != NULL) {
        skiff_ud_peer_t *peer = list;

        list = peer->next;
        peer_unlist(peers, peer);
        skiff_ud_eps_free(peer->eps);
        free(peer);
    }
}

void skiff_ud_peers_cleanup(skiff_ud_peers_t *peers)
{
    skiff_ud_route_t *route;
    skiff_ud_peer_t *peer;

    peers_free_list(peers, peers->active);
    peers_free_list(peers, peers->departed);
    kh_foreach_key(&peers->table, peer, {
        skiff_ud_eps_free(peer->eps);
        free(peer);
    });
    kh_foreach_key(&peers->routes, route, {
        if (route->ah != NULL) {
            ibv_destroy_ah(route->ah);
        }
    });
    while (peers->route_blocks != NULL) {
        route_block_t *block = peers->route_blocks;

        peers->route_blocks = block->next;
        free(block);
    }
    kh_destroy_inplace(skiff_ud_peers, &peers->table);
    kh_destroy_inplace(skiff_ud_routes, &peers->routes);
}

void skiff_ud_peers_visit(skiff_ud_iface_t *iface,
                          void (*visit)(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer))
{
    skiff_ud_peer_t *peer;

    kh_foreach_key(&iface->peers.table, peer, visit(iface, peer));
}

static skiff_ud_peer_t *peer_lookup(skiff_ud_peers_t *peers, skiff_ud_peer_t *key)
{
    khiter_t slot = kh_get(skiff_ud_peers, &peers->table, key);

    return slot != kh_end(&peers->table) ? kh_key(&peers->table, slot) : NULL;
}

skiff_ud_peer_t *skiff_ud_peer_find(skiff_ud_peers_t *peers, uint64_t id)
{
    skiff_ud_peer_t key; /* the table reads only these three */
    skiff_ud_peer_t *peer;

    key.id = id;
    key.route = NULL;
    key.qp_num = 0;
    peer = peer_lookup(peers, &key);
    peers->recent = peer != NULL ? peer : peers->recent;
    return peer;
}

static skiff_ud_route_t *route_get(skiff_ud_peers_t *peers, const skiff_address_t *address)
{
    route_block_t *block = peers->route_blocks;
    khiter_t slot;
    int result;

    if (block == NULL || block->count == SKIFF_UD_BLOCK_ROUTES) {
        block = calloc(1, sizeof(*block));
        if (block == NULL) {
            return NULL;
        }
        block->next = peers->route_blocks;
        peers->route_blocks = block;
    }

    /* The next free one is the key, and is used up only if the table takes it. */
    block->routes[block->count].address = *address;
    slot = kh_put(skiff_ud_routes, &peers->routes, &block->routes[block->count], &result);
    if (result == UCS_KH_PUT_FAILED) {
        return NULL;
    }
    block->count += result != UCS_KH_PUT_KEY_PRESENT;
    return kh_key(&peers->routes, slot);
}

void skiff_ud_peer_depart(skiff_ud_peers_t *peers, skiff_ud_peer_t *peer)
{
    peer->next = NULL;
    peer->queued = true;
    *peers->departed_end = peer;
    peers->departed_end = &peer->next;
}

/* Not at once: a late copy of its hello would start the peer afresh, and its data would repeat. */
static void peers_forget_departed(skiff_ud_iface_t *iface)
{
    skiff_ud_peers_t *peers = &iface->peers;
    skiff_ud_peer_t *peer = peers->departed;

    if (peer == NULL || skiff_ud_now() - peer->since < iface->limits.patience) {
        return;
    }
    peers->departed = peer->next;
    if (peers->departed == NULL) {
        peers->departed_end = &peers->departed;
    }
    if (peer->eps != NULL) {
        skiff_ud_peer_depart(peers, peer);
    } else {
        peer_unlist(peers, peer);
        free(peer);
    }
}

static ucs_status_t peer_add(skiff_ud_iface_t *iface, const skiff_ud_peer_t *model,
                             skiff_ud_peer_t **peer_p)
{
    skiff_ud_peer_t *peer = model->route != NULL ? malloc(sizeof(*peer)) : NULL;
    int result = UCS_KH_PUT_FAILED;

    /* Two go for each that comes, so that the departed never pile up. */
    peers_forget_departed(iface);
    peers_forget_departed(iface);
    if (peer != NULL) {
        *peer = *model;
        skiff_ud_window_init(&peer->window, &iface->limits);
        kh_put(skiff_ud_peers, &iface->peers.table, peer, &result);
    }
    if (result == UCS_KH_PUT_FAILED) {
        free(peer);
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, ENOMEM, "grow the table of peers");
    }
    iface->peers.added++;
    *peer_p = peer;
    return UCS_OK;
}

ucs_status_t skiff_ud_peer_get(skiff_ud_iface_t *iface, const skiff_address_t *port,
                               const skiff_ud_iface_addr_t *address, skiff_ud_peer_t **peer_p)
{
    skiff_ud_peer_t key = {.id = address->id,
                           .born = address->born,
                           .route = route_get(&iface->peers, port),
                           .qp_num = address->qp_num};
    skiff_ud_peer_t *owner = peer_lookup(&iface->peers, &key);

    if (owner != NULL && owner->id == key.id) {
        *peer_p = owner;
        return UCS_OK;
    }
    if (owner != NULL) {
        if (owner->born >= key.born) {
            return UCS_ERR_CONNECTION_RESET;
        }
        skiff_ud_peer_retire(iface, owner);
        peer_unlist(&iface->peers, owner);
    }
    return skiff_ud_iface_grow(iface) ?: peer_add(iface, &key, peer_p);
}

static const char *peer_fate(const skiff_ud_peer_t *peer)
{
    if (peer->by_rc) {
        return "its RC connection has failed; see the line above";
    }
    switch (peer->status) {
    case UCS_ERR_ENDPOINT_TIMEOUT:
        return peer->blocked
                   ? "it answers probes, and no data got through within UCX_SKIFF_UD_TIMEOUT: "
                     "check the MTU of the switches, or lower UCX_SKIFF_UD_MTU"
                   : "it answered no probe within UCX_SKIFF_UD_TIMEOUT: it has ended, the link to "
                     "it is down, or " SKIFF_STOPPED_PEER;
    case UCS_ERR_CONNECTION_RESET:
        return peer->retired ? "it has closed its interface"
                             : "it has given this process up; see its log";
    case UCS_ERR_INVALID_PARAM:
        return "a packet of its could not be used: it is malformed, has a bad key, or memory is "
               "short";
    default:
        return "this process could not send; see the line above";
    }
}

void skiff_ud_peer_lose(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    const skiff_port_t *port = &iface->super.port;

    /* With no endpoint left, nobody has waited for what was sent. */
    ucs_log(peer->eps != NULL || peer->lacking ? UCS_LOG_LEVEL_ERROR : UCS_LOG_LEVEL_DIAG,
            "skiff: %s (%s) has lost its peer at %s, queue pair 0x%x: %s", port->name,
            skiff_address_text(&port->address).text, skiff_address_text(&peer->route->address).text,
            peer->qp_num, peer_fate(peer));
    skiff_ud_eps_fail(iface, peer);
}

static bool packets_matter(skiff_ud_packet_t *list)
{
    for (; list != NULL; list = list->next) {
        const skiff_ud_header_t *header = skiff_ud_tx_header(list);

        if (!skiff_ud_is_service(header, list->length - sizeof(*header)) ||
            (header->word & SKIFF_UD_AM_ID) == SKIFF_UD_USERS) {
            return true;
        }
    }
    return false;
}

void skiff_ud_peer_fail(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, ucs_status_t status)
{
    skiff_ud_window_t *window = &peer->window;
    skiff_ud_packet_t *unacknowledged;
    bool lost;

    if (peer->status != UCS_OK) {
        return;
    }
    unacknowledged = skiff_ud_window_ack(window, &iface->limits, window->next_seq);
    peer->lacking |= window->held != NULL;
    lost = packets_matter(unacknowledged) || peer->lacking;
    peer->status = status;
    peer->open = false;
    skiff_ud_tx_abandon(iface, peer, unacknowledged);
    skiff_ud_rx_release(iface, window->held);
    window->held = NULL;
    if (lost) {
        skiff_ud_peer_lose(iface, peer);
    }
    if (iface->hooks != NULL) {
        iface->hooks->peer_failed(iface);
    }
}

void skiff_ud_peer_refuse(skiff_ud_iface_t *iface, uint64_t id)
{
    skiff_ud_peer_t *peer = skiff_ud_peer_find(&iface->peers, id);

    iface->counters.foreign_dropped++;
    if (peer != NULL) {
        peer->lacking = true;
        skiff_ud_peer_fail(iface, peer, UCS_ERR_INVALID_PARAM);
        skiff_ud_tx_control(iface, peer, SKIFF_UD_RESET, NULL);
    }
}

void skiff_ud_peer_retire(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    peer->retired = true;
    peer->since = skiff_ud_now();
    skiff_ud_peer_fail(iface, peer, UCS_ERR_CONNECTION_RESET);
    skiff_ud_activate(iface, peer);
}
