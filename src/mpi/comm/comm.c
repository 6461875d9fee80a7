#include "comm.h"

#include "mpi/base/errhandler.h"
#include "mpi/launch/launcher.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_ORDERING_KEY "mpi_assert_strict_persistent_collective_ordering"

_Static_assert(MPI_COMM_SELF == MPI_COMM_WORLD + 1, "the handles are one series");

skiff_comm_t skiff_comm_world = {.handle = MPI_COMM_WORLD, .errhandler = MPI_ERRORS_ARE_FATAL};
skiff_comm_t skiff_comm_self = {.handle = MPI_COMM_SELF, .errhandler = MPI_ERRORS_ARE_FATAL};
skiff_comm_t *skiff_open_comms[SKIFF_MAX_COMMS];
uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

static skiff_handles_t user_comms = {.kind = MPI_COMM_SELF + 1};

static _Thread_local skiff_comm_t *blamed;
static _Thread_local int blamed_error;

static void comm_init(skiff_comm_t *comm, skiff_group_t *group)
{
    comm->group = group;
    group->users++;
    comm->eps = group->eps;
    comm->users = 1;
}

void skiff_comm_open(skiff_comm_t *comm, unsigned context)
{
    skiff_contexts_in_use[context / 32] |= 1U << context % 32;
    comm->context = (uint64_t)context << SKIFF_CONTEXT_SHIFT;
    comm->size = comm->group->size;
    comm->rank = comm->group->rank;
    comm->sender = comm->context | skiff_envelope_of_source(comm->rank);
    skiff_open_comms[comm->handle - MPI_COMM_WORLD] = comm;
}

void skiff_comms_init(void)
{
    static skiff_ep_t own_ep;
    static skiff_group_t world;
    static skiff_group_t self = {
        .users = 1, .size = 1, .world_ranks = &skiff_job.rank, .eps = &own_ep};

    world = (skiff_group_t){
        .users = 1, .size = skiff_job.size, .rank = skiff_job.rank, .eps = skiff_endpoints};
    comm_init(&skiff_comm_world, &world);
    comm_init(&skiff_comm_self, &self);
    skiff_comm_open(&skiff_comm_world, 0);
    skiff_comm_open(&skiff_comm_self, 1);
}

int skiff_comms_exhausted(void)
{
    return skiff_error(MPI_ERR_OTHER, "at most %d communicators can exist at once: free some",
                       SKIFF_CONTEXTS);
}

int skiff_comm_create(const skiff_comm_t *parent, skiff_group_t *group,
                      const skiff_topology_t *topology, skiff_comm_t **comm_p)
{
    skiff_comm_t *comm;
    MPI_Comm handle;
    int error;

    if (group->eps == NULL && (group->eps = calloc(group->size, sizeof(skiff_ep_t))) == NULL) {
        return skiff_out_of_memory();
    }
    error = skiff_handle_create(&user_comms, sizeof(*comm), (void **)&comm, &handle);
    if (error != MPI_SUCCESS) {
        return error;
    }
    comm->handle = handle;
    comm->errhandler = skiff_errhandler_hold(parent->errhandler);
    comm_init(comm, group);
    if (handle - MPI_COMM_WORLD >= SKIFF_MAX_COMMS) {
        skiff_comm_drop(comm);
        return skiff_comms_exhausted();
    }
    if (topology != NULL) {
        comm->topology = malloc(topology->size);
        if (comm->topology == NULL) {
            skiff_comm_drop(comm);
            return skiff_out_of_memory();
        }
        memcpy(comm->topology, topology, topology->size);
    }
    *comm_p = comm;
    return MPI_SUCCESS;
}

static void extension_release(skiff_extension_t **slot)
{
    skiff_extension_t *extension = *slot;

    *slot = NULL;
    if (extension != NULL) {
        extension->release(extension);
    }
}

static void comm_cleanup(skiff_comm_t *comm)
{
    unsigned context = comm->context >> SKIFF_CONTEXT_SHIFT;

    if (comm->size != 0) {
        skiff_contexts_in_use[context / 32] &= ~(1U << context % 32);
    }
    extension_release(&comm->coll);
    skiff_attributes_drop(&comm->attributes);
    skiff_group_release(comm->group);
    free(comm->topology);
    free(comm->name);
}

void skiff_comm_destroy(skiff_comm_t *comm)
{
    comm_cleanup(comm);
    skiff_errhandler_release(comm->errhandler);
    free(comm);
}

static void comm_close(skiff_comm_t *comm)
{
    extension_release(&comm->p2p);
    if (skiff_comm_find(comm->handle) == comm) {
        skiff_open_comms[comm->handle - MPI_COMM_WORLD] = NULL;
    }
}

void skiff_comm_drop(skiff_comm_t *comm)
{
    comm_close(comm);
    skiff_handle_remove(&user_comms, comm->handle);
    comm->handle = MPI_COMM_NULL;
    skiff_comm_release(comm);
}

static void drop_handle(void *comm)
{
    skiff_comm_drop(comm);
}

void skiff_comms_drop_all(void)
{
    skiff_handles_clear(&user_comms, drop_handle);
    comm_close(&skiff_comm_world);
    comm_close(&skiff_comm_self);
}

void skiff_comms_finalize(void)
{
    comm_cleanup(&skiff_comm_world);
    comm_cleanup(&skiff_comm_self);
}

skiff_comm_t *skiff_comm_find_any(MPI_Comm handle)
{
    if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
        return handle == MPI_COMM_WORLD ? &skiff_comm_world : &skiff_comm_self;
    }
    return skiff_handle_find(&user_comms, handle);
}

int skiff_comm_invalid(MPI_Comm handle)
{
    if (skiff_comm_find(MPI_COMM_WORLD) == NULL) {
        return skiff_error(MPI_ERR_OTHER, "call it between MPI_Init and MPI_Finalize");
    }
    if (skiff_comm_find_any(handle) != NULL) {
        return skiff_error(MPI_ERR_COMM,
                           "the communicator is not ready: wait for its MPI_Comm_idup first");
    }
    return skiff_error(MPI_ERR_COMM, "0x%x is not a communicator, or has been freed", handle);
}

int skiff_comm_connect(skiff_comm_t *comm, int rank)
{
    int world_rank = skiff_group_world_rank(comm->group, rank);
    int error = skiff_endpoint_connect(world_rank);

    comm->eps[rank] = skiff_endpoints[world_rank];
    return error;
}

int skiff_comm_set_hints(skiff_comm_t *comm, const skiff_info_t *info)
{
    const char *value = skiff_info_hint(info, SKIFF_ORDERING_KEY);

    if (value == NULL) {
        return MPI_SUCCESS;
    }
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0) {
        return skiff_error(MPI_ERR_INFO_VALUE, SKIFF_ORDERING_KEY " is true or false, not '%s'",
                           value);
    }
    comm->strict_ordering = strcmp(value, "true") == 0;
    return MPI_SUCCESS;
}

int skiff_comm_get_hints(const skiff_comm_t *comm, MPI_Info *info)
{
    const char *pairs[] = {SKIFF_ORDERING_KEY, comm->strict_ordering ? "true" : "false",
                           "mpi_memory_alloc_kinds", "mpi,system", NULL};

    return skiff_info_create(pairs, info);
}

void skiff_comm_blame(skiff_comm_t *comm, int error)
{
    if (blamed == NULL) {
        blamed = skiff_comm_hold(comm);
        blamed_error = error;
    }
}

skiff_comm_t *skiff_comm_take_blamed(int *error)
{
    skiff_comm_t *comm = blamed;

    blamed = NULL;
    *error = blamed_error;
    return comm;
}
