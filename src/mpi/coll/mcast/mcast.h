/* A communicator's multicast: getting a group, and the broadcast through it. */
#ifndef SKIFF_MPI_MCAST_H
#define SKIFF_MPI_MCAST_H

#include "channel.h"
#include "nodes.h"

/* All ranks go through the same states, though not at the same time. */
typedef struct skiff_mcast {
    enum {
        SKIFF_MCAST_JOINING,
        SKIFF_MCAST_READY,
        SKIFF_MCAST_UNUSED
    } state;
    skiff_nodes_t nodes;
    skiff_channel_t *channel; /* a leader's */
    unsigned tickets; /* broadcasts take their turns at the channel in the order of their calls */
    unsigned serving;
} skiff_mcast_t;

/* Makes state->mcast, and starts the collective in the background that decides on its state. */
int skiff_mcast_start(skiff_comm_t *comm, skiff_coll_state_t *state);

/* NULL is allowed. */
void skiff_mcast_destroy(skiff_mcast_t *mcast);

/*
 * Gives the call its ticket, and runs the stage once the join is over. If there is a group then,
 * the stage must use the ticket. No step may follow this.
 */
void skiff_mcast_take_turn(skiff_coll_t *call, skiff_stage_t stage);

/* Issues the steps for the call's data, its root and its ticket. */
void skiff_mcast_bcast_steps(skiff_coll_t *call);

/*
 * Whether a broadcast has begun a join, and the call has a place in the order of the turns. All
 * ranks get the same answer, however far the join has come.
 */
static inline bool skiff_mcast_may_serve(const skiff_coll_t *call)
{
    return ucs_unlikely(call->state->mcast != NULL) && call->pacer == &call->state->pacer;
}

static inline bool skiff_mcast_is_ready(const skiff_coll_t *call)
{
    return call->state->mcast->state == SKIFF_MCAST_READY;
}

#endif
