/* A small UD queue pair for control packets. It promises nothing: its users repeat what matters. */
#ifndef SKIFF_VERBS_DATAGRAM_H
#define SKIFF_VERBS_DATAGRAM_H

#include "udqp.h"

#define SKIFF_DATAGRAM_MAX      256 /* the smallest MTU */
#define SKIFF_DATAGRAM_SENDS    64
#define SKIFF_DATAGRAM_RECEIVES 128
#define SKIFF_DATAGRAM_ROUTES   128 /* more than can be in use at once */

typedef void (*skiff_datagram_handler_t)(void *arg, const void *data, size_t length);

/* An address handle is kept for later packets, since making one may take milliseconds. */
typedef struct {
    skiff_address_t address;
    struct ibv_ah *ah; /* or NULL */
    unsigned sends;    /* that use it, and have not completed */
    uint64_t last_send;
} skiff_datagram_route_t;

typedef struct {
    const skiff_port_t *port;
    skiff_udqp_t udqp;
    struct ibv_mr *sends;
    skiff_datagram_route_t *in_flight[SKIFF_DATAGRAM_SENDS]; /* NULL for a free slot */
    unsigned slots; /* of those, as many as the send queue has */
    uint64_t next_send;
    skiff_datagram_route_t routes[SKIFF_DATAGRAM_ROUTES];
} skiff_datagram_t;

/* After a failure, too, the caller calls the cleanup. */
ucs_status_t skiff_datagram_init(skiff_datagram_t *datagram, const skiff_port_t *port);
void skiff_datagram_cleanup(skiff_datagram_t *datagram);

/* Returns 0 or an errno value. */
int skiff_datagram_send(skiff_datagram_t *datagram, const skiff_address_t *address, uint32_t qp_num,
                        const void *data, size_t length);

/* Hands over all that has arrived. The next arrival makes skiff_datagram_fd() readable. */
void skiff_datagram_drain(skiff_datagram_t *datagram, skiff_datagram_handler_t handler, void *arg);

static inline int skiff_datagram_fd(const skiff_datagram_t *datagram)
{
    return datagram->udqp.cq.channel->fd;
}

#endif
