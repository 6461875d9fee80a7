/*
 * The two ways that a packet of the multicast broadcast takes: to a group through skiff_mc, which
 * may lose it, and over a link to one rank, which is a UCP active message.
 */
#ifndef SKIFF_MPI_MULTICAST_H
#define SKIFF_MPI_MULTICAST_H

#include "endpoints.h"
#include "uct/skiff.h"

#define SKIFF_PACKET_HEADER_SIZE 24

typedef struct {
    const void *header;
    const void *data; /* NULL for zeros */
    size_t length;
} skiff_packet_t;

typedef void (*skiff_packet_handler_t)(bool by_multicast, const void *packet, size_t length);

typedef uct_ep_h skiff_membership_t;
typedef struct skiff_link skiff_link_t;

/*
 * Chooses the port for all groups, unless that has been done: the one that carries the traffic to
 * that rank of MPI_COMM_WORLD, which is on another node. Its name is empty if there is none.
 */
int skiff_multicast_choose_port(int rank);
const char *skiff_multicast_port(void);

/*
 * The first join opens the port that all groups share, and its handler gets all packets from then
 * on. A failure leaves its cause in reason.
 */
ucs_status_t skiff_multicast_join(uint64_t group, skiff_packet_handler_t handler,
                                  skiff_mc_reason_t *reason, skiff_membership_t *membership);
void skiff_multicast_leave(skiff_membership_t membership);

/* After the last group has been left. */
void skiff_multicast_finalize(void);

/* The longest packet, with its header. A group has been joined. */
size_t skiff_multicast_max_packet(void);

/* Hands a batch of what multicast has brought to the handler. Returns 0 if there was nothing. */
unsigned skiff_multicast_poll(void);

/* rank is in MPI_COMM_WORLD. */
int skiff_link_create(int rank, size_t max_packet, skiff_link_t **link);

/* NULL is allowed. A packet that is under way goes on. */
void skiff_link_destroy(skiff_link_t *link);

/* Each copies the packet, or returns false if there is no room for it yet. */
bool skiff_multicast_send(skiff_membership_t membership, const skiff_packet_t *packet);
bool skiff_link_send(skiff_link_t *link, const skiff_packet_t *packet);

/* Whether all that was sent will go on its way with no further help from this process. */
bool skiff_multicast_is_idle(skiff_membership_t membership);
bool skiff_link_is_idle(const skiff_link_t *link);

#endif
