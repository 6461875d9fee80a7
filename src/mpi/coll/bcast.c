/* Broadcast: by multicast where that pays, and otherwise by a tree. */
#include "coll.h"
#include "mpi/mcast/mcast.h"
#include "mpi/runtime/counters.h"
#include "mpi/runtime/settings.h"

/* From what all ranks know alike. The number of nodes is known only once a join has begun. */
static bool wants_multicast(skiff_comm_t *comm, size_t size)
{
    const skiff_bcast_config_t *config = &skiff_bcast_config;

    if (config->mode != SKIFF_BCAST_AUTO || comm->size == 1) {
        return config->mode == SKIFF_BCAST_MCAST && comm->size != 1;
    }
    return size <= config->mcast_max_size && (unsigned)comm->size >= config->mcast_min_nodes &&
           (comm->mcast != NULL || comm->small_bcasts++ >= config->mcast_after);
}

static int bcast_stage(skiff_schedule_t *schedule)
{
    const skiff_comm_t *comm = schedule->comm;
    skiff_team_t team = schedule->team;

    if (schedule->bcast.wants_multicast && comm->mcast->state == SKIFF_MCAST_JOINING) {
        return SKIFF_AGAIN;
    }
    if (schedule->bcast.wants_multicast && comm->mcast->state == SKIFF_MCAST_READY) {
        skiff_mpi_counters.mcast_bcasts++;
        skiff_mcast_bcast_schedule(schedule);
        team = comm->mcast->nodes.team;
    } else {
        skiff_mpi_counters.tree_bcasts++;
        skiff_tree_bcast_schedule(schedule, team, schedule->bcast.span, schedule->root);
    }
    if (schedule->bcast.ends_in_barrier) {
        skiff_barrier_schedule(schedule, team);
    }
    return MPI_SUCCESS;
}

/*
 * Settles all that depends on the order of the calls. The rest may have to wait for a join. A
 * persistent one that has no place in that order cannot take turns at the group, and needs no gate.
 */
void skiff_bcast_plan(skiff_schedule_t *schedule)
{
    skiff_comm_t *comm = schedule->comm;
    skiff_span_t span =
        skiff_side_whole(comm->rank == schedule->root ? &schedule->send : &schedule->recv);
    bool by_multicast = !schedule->apart && wants_multicast(comm, span.size);

    /* Among the leaders of a group, the relay has a window of its own. */
    schedule->paces_itself = true;
    schedule->bcast.ends_in_barrier =
        skiff_schedule_pace(schedule, &comm->lead[by_multicast], span.size);
    schedule->bcast.span = span;
    schedule->bcast.wants_multicast =
        by_multicast &&
        (comm->mcast != NULL || (schedule->error = skiff_mcast_start(comm)) == MPI_SUCCESS);
    if (schedule->bcast.wants_multicast) {
        schedule->bcast.ticket = comm->mcast->tickets++;
    }
    skiff_schedule_stage(schedule, bcast_stage);
}
