#include "comm.h"

#include "mpi/coll/coll.h"
#include "mpi/mcast/mcast.h"
#include "mpi/runtime/launcher.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_CONTEXT_WORDS (SKIFF_CONTEXTS / 32)

skiff_comm_t skiff_comm_world = {.errhandler = MPI_ERRORS_ARE_FATAL};
skiff_comm_t skiff_comm_self = {.errhandler = MPI_ERRORS_ARE_FATAL};
skiff_handles_t skiff_comms = {.kind = 0x84000000};

static uint32_t contexts_in_use[SKIFF_CONTEXT_WORDS];

static void comm_init(skiff_comm_t *comm, unsigned context, int rank, int size)
{
    contexts_in_use[context / 32] |= 1U << context % 32;
    comm->context = (uint64_t)context << SKIFF_CONTEXT_SHIFT;
    comm->rank = rank;
    comm->size = size;
    comm->users = 1;
    ucs_list_head_init(&comm->parked);
}

void skiff_comms_init(void)
{
    comm_init(&skiff_comm_world, 0, skiff_job.rank, skiff_job.size);
    comm_init(&skiff_comm_self, 1, 0, 1);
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

    contexts_in_use[context / 32] &= ~(1U << context % 32);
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

/* What the ranks of a split tell each other. Each fills in its own part, and all are ORed. */
typedef struct {
    uint32_t contexts[SKIFF_CONTEXT_WORDS];
    struct member {
        int color;
        int key;
        int rank;
    } members[];
} split_t;

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* The lowest context that no rank uses. The parts of a split share it: they never talk. */
static int pick_context(const split_t *split, unsigned *context)
{
    for (unsigned word = 0; word < SKIFF_CONTEXT_WORDS; word++) {
        if (split->contexts[word] != UINT32_MAX) {
            *context = word * 32 + __builtin_ctz(~split->contexts[word]);
            return MPI_SUCCESS;
        }
    }
    return skiff_error(MPI_ERR_OTHER, "at most %d communicators can exist at once: free some",
                       SKIFF_CONTEXTS);
}

static int comm_from_split(const skiff_comm_t *parent, split_t *split, int color, MPI_Comm *handle)
{
    skiff_comm_t *comm;
    unsigned context;
    int size = 0;
    int error = pick_context(split, &context);

    if (error != MPI_SUCCESS || color == MPI_UNDEFINED) {
        return error;
    }
    for (int rank = 0; rank < parent->size; rank++) {
        if (split->members[rank].color == color) {
            split->members[size++] = split->members[rank];
        }
    }
    qsort(split->members, size, sizeof(split->members[0]), compare_members);

    comm = calloc(1, sizeof(*comm) + size * sizeof(int));
    error = comm != NULL ? skiff_handle_add(&skiff_comms, comm, handle) : skiff_out_of_memory();
    if (error != MPI_SUCCESS) {
        free(comm);
        return error;
    }
    comm->errhandler = parent->errhandler;
    comm->world_ranks = (int *)(comm + 1);
    for (int rank = 0; rank < size; rank++) {
        comm->world_ranks[rank] = skiff_comm_world_rank(parent, split->members[rank].rank);
        if (split->members[rank].rank == parent->rank) {
            comm_init(comm, context, rank, size);
        }
    }
    return MPI_SUCCESS;
}

static int comm_split(skiff_comm_t *parent, int color, int key, MPI_Comm *handle)
{
    size_t size = sizeof(split_t) + parent->size * sizeof(struct member);
    split_t *split;
    int error;

    if (color < 0 && color != MPI_UNDEFINED) {
        return skiff_error(MPI_ERR_ARG, "a color is 0 or more, or MPI_UNDEFINED, not %d", color);
    }
    split = calloc(1, size);
    if (split == NULL) {
        return skiff_out_of_memory();
    }
    memcpy(split->contexts, contexts_in_use, sizeof(contexts_in_use));
    split->members[parent->rank] = (struct member){color, key, parent->rank};

    *handle = MPI_COMM_NULL;
    error = skiff_allreduce(MPI_IN_PLACE, split, (int)(size / sizeof(uint32_t)), MPI_UINT32_T,
                            MPI_BOR, parent);
    if (error == MPI_SUCCESS) {
        error = comm_from_split(parent, split, color, handle);
    }
    free(split);
    return error;
}

/* Checks a communicator, and the pointer through which the call answers. */
static int comm_get_for(MPI_Comm handle, const void *result, skiff_comm_t **comm)
{
    int error = skiff_comm_get(handle, comm);

    return error != MPI_SUCCESS ? error : skiff_check_pointer(result, "the result's address");
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    skiff_comm_t *parent;
    int error = comm_get_for(comm, newcomm, &parent);

    if (error == MPI_SUCCESS) {
        error = comm_split(parent, color, key, newcomm);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_split);

int PMPI_Comm_free(MPI_Comm *comm)
{
    MPI_Comm handle = comm != NULL ? *comm : MPI_COMM_NULL;
    skiff_comm_t *object;
    int error = comm_get_for(handle, comm, &object);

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
    skiff_comm_t *object;
    int error = comm_get_for(comm, rank, &object);

    if (error == MPI_SUCCESS) {
        *rank = object->rank;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_rank);

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    skiff_comm_t *object;
    int error = comm_get_for(comm, size, &object);

    if (error == MPI_SUCCESS) {
        *size = object->size;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_size);

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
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
