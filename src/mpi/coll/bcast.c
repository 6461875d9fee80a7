/* Broadcast: by multicast where that pays, and otherwise by a tree. */
#include "coll.h"
#include "mcast/mcast.h"
#include "mpi/base/counters.h"
#include "mpi/base/settings.h"

bool skiff_bcast_may_multicast(const skiff_comm_t *comm)
{
    const skiff_bcast_config_t *config = &skiff_bcast_config;

    if (config->mode == SKIFF_BCAST_AUTO) {
        return (unsigned)comm->size >= config->mcast_min_nodes;
    }
    return config->mode == SKIFF_BCAST_MCAST && comm->size != 1;
}

/* From what all ranks know alike. The number of nodes is known only once a join has begun. */
static bool wants_multicast(const skiff_coll_t *call)
{
    const skiff_bcast_config_t *config = &skiff_bcast_config;
    skiff_coll_state_t *state = call->state;

    /* Broadcasts take turns at a group, so one that has no place in their order cannot use it. */
    if (!state->may_multicast || call->pacer != &state->pacer) {
        return false;
    }
    return config->mode == SKIFF_BCAST_MCAST ||
           (call->recv.first.size <= config->mcast_max_size &&
            (state->mcast != NULL || state->small_bcasts++ >= config->mcast_after));
}

static void by_multicast_if_joined(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;

    if (skiff_mcast_is_ready(call)) {
        skiff_mpi_counters.mcast_bcasts++;
        skiff_mcast_bcast_steps(call);
    } else {
        skiff_tree_bcast_all(call);
    }
}

static UCS_F_NOINLINE void join_first(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_coll_state_t *state = call->state;
    int error = state->mcast == NULL ? skiff_mcast_start(schedule->comm, state) : MPI_SUCCESS;

    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
        return;
    }
    skiff_mcast_take_turn(call, by_multicast_if_joined);
}

/* All that depends on the order of the calls is settled here. The rest may wait for a join. */
void skiff_bcast_plan(skiff_coll_t *call)
{
    skiff_mcast_t *mcast;

    skiff_pace(call, call->recv.first.size);
    if (!wants_multicast(call)) {
        skiff_tree_bcast_all(call);
        return;
    }
    mcast = call->state->mcast;
    if (ucs_unlikely(mcast == NULL || mcast->state != SKIFF_MCAST_READY)) {
        join_first(call);
        return;
    }
    call->ticket = mcast->tickets++;
    skiff_mpi_counters.mcast_bcasts++;
    skiff_mcast_bcast_steps(call);
}
