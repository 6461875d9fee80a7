/* Barrier by dissemination: after round k, a rank has heard from the 2^k before it. */
#include "coll.h"

void skiff_barrier_schedule(skiff_schedule_t *schedule)
{
    const skiff_comm_t *comm = schedule->comm;

    for (int distance = 1; distance < comm->size; distance *= 2) {
        skiff_schedule_send(schedule, (comm->rank + distance) % comm->size, NULL, 0);
        skiff_schedule_recv(schedule, (comm->rank - distance + comm->size) % comm->size, NULL, 0);
    }
}

int PMPI_Barrier(MPI_Comm comm)
{
    skiff_schedule_t *schedule;
    skiff_comm_t *group;
    int error = skiff_comm_get(comm, &group);

    if (error == MPI_SUCCESS && (error = skiff_schedule_create(group, &schedule)) == MPI_SUCCESS) {
        skiff_barrier_schedule(schedule);
        error = skiff_schedule_run(schedule);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Barrier);
