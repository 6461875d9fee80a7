/* MPI_Bcast and MPI_Ibcast: by multicast where that pays, and otherwise by a tree. */
#include "coll.h"
#include "mpi/mcast/mcast.h"
#include "mpi/runtime/counters.h"
#include "mpi/runtime/settings.h"

/*
 * Nothing else stops a root that is faster than the others from filling their memory with messages
 * that they do not expect yet. So a barrier follows each few megabytes, or each thousand calls,
 * and later calls wait for it. Among the leaders of a group, the relay has a window of its own.
 */
#define SKIFF_BCAST_LEAD      (4UL << 20)
#define SKIFF_BCAST_CALL_COST 4096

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

static int bcast_plan(skiff_schedule_t *schedule)
{
    const skiff_comm_t *comm = schedule->comm;
    const skiff_data_t *data = &schedule->request->data;
    skiff_team_t team = skiff_team_of(comm);

    if (schedule->bcast.wants_multicast && comm->mcast->state == SKIFF_MCAST_JOINING) {
        return SKIFF_AGAIN;
    }
    if (schedule->bcast.wants_multicast && comm->mcast->state == SKIFF_MCAST_READY) {
        skiff_mpi_counters.mcast_bcasts++;
        skiff_mcast_bcast_schedule(schedule);
        team = comm->mcast->nodes.team;
    } else {
        skiff_mpi_counters.tree_bcasts++;
        skiff_tree_bcast_schedule(schedule, team, data->bytes, data->size, schedule->bcast.root);
    }
    if (schedule->is_gate) {
        skiff_barrier_schedule(schedule, team);
    }
    return MPI_SUCCESS;
}

/* Settles all that depends on the order of the calls. The rest may have to wait for a join. */
static void bcast_prepare(skiff_schedule_t *schedule, int root, size_t size)
{
    skiff_comm_t *comm = schedule->comm;
    bool by_multicast = wants_multicast(comm, size);
    size_t *lead = &comm->bcast_lead[by_multicast];

    schedule->bcast.root = root;
    *lead += size + SKIFF_BCAST_CALL_COST;
    if (*lead >= SKIFF_BCAST_LEAD) {
        *lead = 0;
        schedule->is_gate = true;
    }
    if (by_multicast &&
        (comm->mcast != NULL || (schedule->error = skiff_mcast_start(comm)) == MPI_SUCCESS)) {
        schedule->bcast.wants_multicast = true;
        schedule->bcast.ticket = comm->mcast->tickets++;
    }
    skiff_schedule_stage(schedule, bcast_plan);
}

static int bcast_start(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm handle,
                       skiff_request_t **request)
{
    skiff_schedule_t *schedule;
    skiff_comm_t *comm;
    skiff_data_t *data;
    int error;

    if ((error = skiff_comm_get(handle, &comm)) != MPI_SUCCESS ||
        (error = skiff_comm_check_rank(comm, root, MPI_ERR_ROOT)) != MPI_SUCCESS ||
        (error = skiff_schedule_create(comm, &schedule)) != MPI_SUCCESS) {
        return error;
    }
    data = &schedule->request->data;
    error = skiff_data_open(data, buffer, count, datatype, comm->rank == root);
    if (error != MPI_SUCCESS) {
        skiff_schedule_discard(schedule);
        return error;
    }
    schedule->request->received = comm->rank != root ? data->size : 0;
    bcast_prepare(schedule, root, data->size);
    *request = skiff_schedule_start(schedule);
    return MPI_SUCCESS;
}

int PMPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *request;
    int error = bcast_start(buffer, count, datatype, root, comm, &request);

    if (error == MPI_SUCCESS) {
        error = skiff_request_wait(request, MPI_STATUS_IGNORE);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Bcast);

int PMPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *started;
    int error = skiff_check_pointer(request, "request");

    if (error == MPI_SUCCESS &&
        (error = bcast_start(buffer, count, datatype, root, comm, &started)) == MPI_SUCCESS) {
        *request = started->handle;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Ibcast);
