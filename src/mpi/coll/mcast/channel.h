/* A leader's three paths: its group, through skiff_mc, and its two neighbours, through UCP. */
#ifndef SKIFF_MPI_CHANNEL_H
#define SKIFF_MPI_CHANNEL_H

#include "mpi/net/multicast.h"
#include "relay.h"

typedef struct {
    uint64_t group;
    skiff_membership_t membership;
    bool heard_probe;
    skiff_link_t *links[2]; /* by enum skiff_relay_path */
    skiff_relay_t relay;
} skiff_channel_t;

/* Joins the group. A failure leaves its cause in reason. */
ucs_status_t skiff_channel_open(uint64_t group, skiff_mc_reason_t *reason,
                                skiff_channel_t **channel_p);
void skiff_channel_close(skiff_channel_t *channel);

/* The most data that a packet from this process can carry. A channel is open. */
size_t skiff_channel_max_chunk(void);

/* Starts the relay. The neighbours are ranks of MPI_COMM_WORLD. */
int skiff_channel_link(skiff_channel_t *channel, size_t chunk_size, int next, int previous);

/* Multicasts a packet of the largest size, if there is room for it. */
bool skiff_channel_probe(skiff_channel_t *channel);

/* After the last channel has been closed. */
void skiff_channels_finalize(void);

#endif
