#include "server.h"

#include "uct/ud/ep.h"
#include "uct/ud/tx.h"

#include <stdlib.h>

/* A get's data is read only when it can be sent, so a reply that waits is small. */
typedef struct {
    ucs_list_link_t link;
    uint64_t peer;
    skiff_hybrid_header_t source; /* its address moves on */
    size_t left;
    uint64_t old; /* an atomic's result */
} reply_t;

void skiff_hybrid_server_init(skiff_hybrid_server_t *server, const skiff_port_t *port)
{
    server->loopback.port = port;
    ucs_list_head_init(&server->replies);
}

void skiff_hybrid_server_cleanup(skiff_hybrid_server_t *server)
{
    reply_t *reply;
    reply_t *next;

    ucs_list_for_each_safe (reply, next, &server->replies, link) {
        free(reply);
    }
    skiff_loopback_cleanup(&server->loopback);
}

/* In packets. */
static unsigned room_for(skiff_ud_iface_t *ud, skiff_ud_peer_t *peer)
{
    int spare = (int)ud->tx.buffers.available - (int)ud->tx.reserve;
    int window = peer->window.size - peer->window.in_flight;
    int room = ucs_min(spare, window);

    return skiff_ud_service_has_room(ud, peer) ? ucs_max(room, 1) : 0;
}

/* Returns false if the data could not be read. */
static bool reply_send_some(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud,
                            skiff_ud_peer_t *peer, reply_t *reply, unsigned packets)
{
    skiff_hybrid_header_t header = {.kind = SKIFF_HYBRID_REPLY};
    size_t each = skiff_ud_payload_to(ud, &peer->route->address) - sizeof(header);
    size_t length = ucs_min(reply->left, packets * each);
    const char *data = reply->source.kind == SKIFF_HYBRID_GET
                           ? skiff_loopback_read(&server->loopback, &reply->source, length)
                           : (const void *)&reply->old;

    if (data == NULL) {
        return false;
    }
    for (size_t done = 0; done < length && peer->open; done += each) {
        skiff_ud_service_send(ud, peer, 0, (struct iovec){&header, sizeof(header)},
                              (struct iovec){(char *)data + done, ucs_min(each, length - done)});
    }
    reply->source.address += length;
    reply->left -= length;
    return true;
}

/* Returns whether the reply is over. While a peer has no room, none of its later replies goes. */
static bool reply_send(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud, reply_t *reply)
{
    skiff_ud_peer_t *peer = skiff_ud_peer_find(&ud->peers, reply->peer);
    unsigned packets;

    while (peer != NULL && reply->left != 0 && (packets = room_for(ud, peer)) != 0) {
        if (!reply_send_some(server, ud, peer, reply, packets)) {
            skiff_ud_peer_refuse(ud, reply->peer);
        }
    }
    return peer == NULL || peer->status != UCS_OK || reply->left == 0;
}

void skiff_hybrid_server_reply(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud)
{
    reply_t *reply;
    reply_t *next;

    ucs_list_for_each_safe (reply, next, &server->replies, link) {
        if (ud->tx.buffers.available == 0) {
            break;
        }
        if (reply_send(server, ud, reply)) {
            ucs_list_del(&reply->link);
            free(reply);
        }
    }
    atomic_store_explicit(&server->has_replies, !ucs_list_is_empty(&server->replies),
                          memory_order_relaxed);
}

/* The next call of skiff_hybrid_server_reply() starts a reply that is not the only one. */
static bool reply_add(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud, reply_t model)
{
    bool alone = ucs_list_is_empty(&server->replies);
    reply_t *reply = malloc(sizeof(*reply));

    if (reply == NULL) {
        return false;
    }
    *reply = model;
    ucs_list_add_tail(&server->replies, &reply->link);
    if (alone) {
        skiff_hybrid_server_reply(server, ud);
    }
    return true;
}

bool skiff_hybrid_serve(skiff_hybrid_server_t *server, skiff_ud_iface_t *ud, skiff_ud_peer_t *peer,
                        const skiff_hybrid_header_t *header, size_t length)
{
    const skiff_hybrid_request_t *request = (const skiff_hybrid_request_t *)header;
    reply_t reply = {.peer = peer->id, .source = *header, .left = sizeof(uint64_t)};

    if (header->kind == SKIFF_HYBRID_PUT) {
        return length > sizeof(*header) &&
               skiff_loopback_write(&server->loopback, header,
                                    (struct ibv_sge){(uintptr_t)(header + 1),
                                                     length - sizeof(*header),
                                                     ud->udqp.receives.mr->lkey});
    }
    if (length != sizeof(*request)) {
        return false;
    }
    if (header->kind == SKIFF_HYBRID_GET) {
        reply.left = request->operand;
        return reply.left != 0 && reply.left <= SKIFF_HYBRID_MAX_GET &&
               reply_add(server, ud, reply);
    }
    return request->opcode < UCT_ATOMIC_OP_LAST &&
           skiff_loopback_atomic(&server->loopback, request, &reply.old) &&
           (!request->fetches || reply_add(server, ud, reply));
}
