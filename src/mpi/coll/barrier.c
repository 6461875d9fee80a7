/* Barrier by dissemination: after round k, a rank has heard from the 2^k before it. */
#include "coll.h"

void skiff_barrier_schedule(skiff_schedule_t *schedule, skiff_team_t team)
{
    for (int distance = 1; distance < team.size; distance *= 2) {
        skiff_schedule_send(schedule, skiff_team_rank(&team, distance), NULL, 0);
        skiff_schedule_recv(schedule, skiff_team_rank(&team, -distance), NULL, 0);
    }
}

int PMPI_Barrier(MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    skiff_schedule_t *schedule;
    skiff_comm_t *group;
    int error = skiff_comm_get(comm, &group);

    if (error == MPI_SUCCESS && (error = skiff_schedule_create(group, &schedule)) == MPI_SUCCESS) {
        skiff_barrier_schedule(schedule, skiff_team_of(group));
        error = skiff_schedule_run(schedule);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Barrier);
