/* Broadcast: by multicast where that pays, and otherwise by a tree. */
#include "coll.h"
#include "mcast/mcast.h"
#include "mpi/base/counters.h"
#include "mpi/base/settings.h"

/* From what all ranks know alike. The number of nodes is known only once a join has begun. */
static bool wants_multicast(const skiff_coll_t *call)
{
    const skiff_bcast_config_t *config = &skiff_bcast_config;
    skiff_coll_state_t *state = call->state;
    unsigned ranks = call->schedule.comm->size;

    /* Broadcasts take turns at a group, so one that has no place in their order cannot use it. */
    if (call->pacer != &state->pacer) {
        return false;
    }
    if (config->mode != SKIFF_BCAST_AUTO) {
        return config->mode == SKIFF_BCAST_MCAST && ranks != 1;
    }
    return ranks >= config->mcast_min_nodes && call->recv.first.size <= config->mcast_max_size &&
           (state->mcast != NULL || state->small_bcasts++ >= config->mcast_after);
}

static void by_tree(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_mpi_counters.tree_bcasts++;
    skiff_tree_bcast_steps(&call->schedule, &team, call->recv.first, call->root);
}

static bool join_is_over(skiff_schedule_t *schedule)
{
    return ((skiff_coll_t *)schedule)->state->mcast->state != SKIFF_MCAST_JOINING;
}

static void by_multicast_if_joined(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;

    if (call->state->mcast->state == SKIFF_MCAST_READY) {
        skiff_mpi_counters.mcast_bcasts++;
        skiff_mcast_bcast_steps(call);
    } else {
        by_tree(call);
    }
}

/* All that depends on the order of the calls is settled here. The rest may wait for a join. */
void skiff_bcast_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_coll_state_t *state = call->state;

    skiff_pace(call, call->recv.first.size);
    if (!wants_multicast(call)) {
        by_tree(call);
        return;
    }
    if (state->mcast == NULL) {
        int error = skiff_mcast_start(schedule->comm, state);

        if (error != MPI_SUCCESS) {
            skiff_schedule_fail(schedule, error);
            return;
        }
    }
    call->ticket = state->mcast->tickets++;
    if (join_is_over(schedule)) {
        by_multicast_if_joined(schedule);
    } else {
        skiff_schedule_until(schedule, join_is_over);
        skiff_schedule_then(schedule, by_multicast_if_joined);
    }
}
