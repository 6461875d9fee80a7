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

static void comm_init(skiff_comm_t *comm, skiff_group_t *local, skiff_group_t *peers)
{
    comm->local_group = skiff_group_hold(local);
    comm->group = skiff_group_hold(peers);
    comm->eps = peers->eps;
    comm->users = 1;
}

static void context_set(skiff_comm_t *comm, unsigned context)
{
    comm->context = (uint64_t)context << SKIFF_CONTEXT_SHIFT;
    comm->size = comm->group->size;
    comm->rank = comm->local_group->rank;
    comm->sender = comm->context | skiff_envelope_of_source(comm->rank);
}

void skiff_comm_open(skiff_comm_t *comm, unsigned context)
{
    skiff_contexts_in_use[context / 32] |= 1U << context % 32;
    context_set(comm, context);
    if (skiff_comm_is_inter(comm)) {
        context_set(&comm->inter->both, context);
    }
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
    comm_init(&skiff_comm_world, &world, &world);
    comm_init(&skiff_comm_self, &self, &self);
    skiff_comm_open(&skiff_comm_world, 0);
    skiff_comm_open(&skiff_comm_self, 1);
}

int skiff_comms_exhausted(void)
{
    return skiff_error(MPI_ERR_OTHER, "at most %d communicators can exist at once: free some",
                       SKIFF_CONTEXTS);
}

static bool endpoints_reserve(skiff_group_t *group)
{
    if (group->eps == NULL) {
        group->eps = calloc(group->size, sizeof(skiff_ep_t));
    }
    return group->eps != NULL;
}

/* The group whose first member has the lower world rank comes first. */
static bool inter_create(skiff_comm_t *comm)
{
    const skiff_group_t *local = comm->local_group;
    const skiff_group_t *remote = comm->group;
    bool is_first = skiff_group_world_rank(local, 0) < skiff_group_world_rank(remote, 0);
    skiff_group_t *both =
        is_first ? skiff_group_concatenate(local, remote) : skiff_group_concatenate(remote, local);
    skiff_inter_t *inter;

    if (both == NULL) {
        return false;
    }
    inter = endpoints_reserve(both) ? calloc(1, sizeof(*inter) + both->size * sizeof(int)) : NULL;
    if (inter != NULL) {
        comm_init(&inter->both, both, both);
        inter->both.handle = MPI_COMM_NULL;
        inter->both.owner = comm;
        inter->both.sides[0] = skiff_group_hold(comm->local_group);
        inter->both.sides[1] = skiff_group_hold(comm->group);
        inter->local = inter->ranks + (is_first ? 0 : remote->size);
        inter->remote = inter->ranks + (is_first ? local->size : 0);
        inter->local_size = local->size;
        inter->remote_size = remote->size;
        for (int rank = 0; rank < both->size; rank++) {
            inter->ranks[rank] = rank;
        }
    }
    skiff_group_release(both);
    comm->inter = inter;
    return inter != NULL;
}

static bool topology_copy(skiff_comm_t *comm, const skiff_topology_t *topology)
{
    comm->topology = malloc(topology->size);
    if (comm->topology != NULL) {
        memcpy(comm->topology, topology, topology->size);
    }
    return comm->topology != NULL;
}

int skiff_comm_create(const skiff_comm_t *parent, const skiff_shape_t *shape, skiff_comm_t **comm_p)
{
    skiff_group_t *peers = shape->remote != NULL ? shape->remote : shape->group;
    skiff_comm_t *comm;
    MPI_Comm handle;
    int error;

    if (!endpoints_reserve(peers)) {
        return skiff_out_of_memory();
    }
    error = skiff_handle_create(&user_comms, sizeof(*comm), (void **)&comm, &handle);
    if (error != MPI_SUCCESS) {
        return error;
    }
    comm->handle = handle;
    comm->errhandler = skiff_errhandler_hold(parent->errhandler);
    comm_init(comm, shape->group, peers);
    if (handle - MPI_COMM_WORLD >= SKIFF_MAX_COMMS) {
        skiff_comm_drop(comm);
        return skiff_comms_exhausted();
    }
    if ((shape->topology != NULL && !topology_copy(comm, shape->topology)) ||
        (shape->remote != NULL && !inter_create(comm))) {
        skiff_comm_drop(comm);
        return skiff_out_of_memory();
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
    unsigned context = skiff_envelope_context(comm->context);

    if (comm->size != 0 && !skiff_comm_is_inter(comm)) {
        skiff_contexts_in_use[context / 32] &= ~(1U << context % 32);
    }
    extension_release(&comm->coll);
    skiff_attributes_drop(&comm->attributes);
    skiff_group_release(comm->local_group);
    skiff_group_release(comm->group);
    if (comm->sides[0] != NULL) {
        skiff_group_release(comm->sides[0]);
        skiff_group_release(comm->sides[1]);
    }
    free(comm->topology);
    free(comm->name);
}

/* Collectives that are still under way keep an intercommunicator's context and error handler. */
void skiff_comm_destroy(skiff_comm_t *comm)
{
    skiff_comm_t *whole = skiff_comm_whole(comm);

    if (whole != comm) {
        whole->owner = NULL;
        whole->errhandler = comm->errhandler;
        comm_cleanup(comm);
        free(comm);
        if (--whole->users != 0) {
            return;
        }
    }
    comm_cleanup(whole);
    skiff_errhandler_release(whole->errhandler);
    free(whole);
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
    free(skiff_comm_world.group->hosts);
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

int skiff_comm_inter_refused(void)
{
    return skiff_error(MPI_ERR_COMM,
                       "this call takes no intercommunicator: see MPI_Intercomm_merge");
}

int skiff_comm_intra_refused(void)
{
    return skiff_error(MPI_ERR_COMM,
                       "this call needs an intercommunicator: see MPI_Intercomm_create");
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
    skiff_comm_whole(comm)->strict_ordering = comm->strict_ordering;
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
        blamed = skiff_comm_hold(comm->owner != NULL ? comm->owner : comm);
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
