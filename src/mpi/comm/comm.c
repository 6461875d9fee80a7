#include "comm.h"

#include "mpi/mcast/mcast.h"
#include "mpi/runtime/launcher.h"

#include <stdlib.h>

skiff_comm_t skiff_comm_world = {.errhandler = MPI_ERRORS_ARE_FATAL};
skiff_comm_t skiff_comm_self = {.errhandler = MPI_ERRORS_ARE_FATAL};
skiff_handles_t skiff_comms = {.kind = 0x84000000};

uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

void skiff_comm_init(skiff_comm_t *comm, unsigned context, int rank, int size)
{
    skiff_contexts_in_use[context / 32] |= 1U << context % 32;
    comm->context = (uint64_t)context << SKIFF_CONTEXT_SHIFT;
    comm->rank = rank;
    comm->size = size;
    comm->users = 1;
    ucs_list_head_init(&comm->parked);
}

void skiff_comms_init(void)
{
    skiff_comm_init(&skiff_comm_world, 0, skiff_job.rank, skiff_job.size);
    skiff_comm_init(&skiff_comm_self, 1, 0, 1);
    skiff_comm_self.world_ranks = &skiff_job.rank;
}

static void comm_free(void *comm)
{
    skiff_mcast_destroy(((skiff_comm_t *)comm)->mcast);
    free(comm);
}

void skiff_comm_destroy(skiff_comm_t *comm)
{
    unsigned context = comm->context >> SKIFF_CONTEXT_SHIFT;

    skiff_contexts_in_use[context / 32] &= ~(1U << context % 32);
    comm_free(comm);
}

void skiff_comms_finalize(void)
{
    skiff_handles_clear(&skiff_comms, comm_free);
    skiff_mcast_destroy(skiff_comm_world.mcast);
    skiff_channels_finalize();
    skiff_comm_world.size = 0;
    skiff_comm_self.size = 0;
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    SKIFF_MPI_ENTER;
    MPI_Comm handle = comm != NULL ? *comm : MPI_COMM_NULL;
    skiff_comm_t *object;
    int error = skiff_comm_get_for(handle, comm, &object);

    if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
        error = skiff_error(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    }
    if (error == MPI_SUCCESS) {
        skiff_handle_remove(&skiff_comms, handle);
        *comm = MPI_COMM_NULL;
        skiff_comm_release(object);
    }
    return SKIFF_MPI_RESULT(handle, error);
}
SKIFF_MPI_ALIAS(Comm_free);

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *object;
    int error = skiff_comm_get_for(comm, rank, &object);

    if (error == MPI_SUCCESS) {
        *rank = object->rank;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_rank);

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *object;
    int error = skiff_comm_get_for(comm, size, &object);

    if (error == MPI_SUCCESS) {
        *size = object->size;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_size);

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *object;
    int error = skiff_comm_get(comm, &object);

    if (errhandler != MPI_ERRORS_ARE_FATAL && errhandler != MPI_ERRORS_RETURN &&
        errhandler != MPI_ERRORS_ABORT) {
        error = skiff_error(MPI_ERR_ARG, "0x%x is not a predefined error handler", errhandler);
    }
    if (error == MPI_SUCCESS) {
        object->errhandler = errhandler;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_set_errhandler);
