/* The life of a communicator, and what a user may ask about one. */
#include "comm.h"

#include "mpi/mcast/mcast.h"
#include "mpi/runtime/errhandler.h"
#include "mpi/runtime/info.h"
#include "mpi/runtime/launcher.h"

#include <stdlib.h>
#include <string.h>

skiff_comm_t skiff_comm_world = {.handle = MPI_COMM_WORLD, .errhandler = MPI_ERRORS_ARE_FATAL};
skiff_comm_t skiff_comm_self = {.handle = MPI_COMM_SELF, .errhandler = MPI_ERRORS_ARE_FATAL};
skiff_handles_t skiff_comms = {.kind = 0x84000000};

uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

static void comm_init(skiff_comm_t *comm, skiff_group_t *group)
{
    comm->group = group;
    group->users++;
    comm->users = 1;
    ucs_list_head_init(&comm->parked);
}

void skiff_comm_open(skiff_comm_t *comm, unsigned context)
{
    skiff_contexts_in_use[context / 32] |= 1U << context % 32;
    comm->context = (uint64_t)context << SKIFF_CONTEXT_SHIFT;
    comm->size = comm->group->size;
    comm->rank = comm->group->rank;
    comm->sender = skiff_envelope(comm, comm->rank, 0);
    comm->world_ranks = comm->group->world_ranks;
}

void skiff_comms_init(void)
{
    static skiff_group_t world;
    static skiff_group_t self = {.users = 1, .size = 1, .world_ranks = &skiff_job.rank};

    world = (skiff_group_t){.users = 1, .size = skiff_job.size, .rank = skiff_job.rank};
    comm_init(&skiff_comm_world, &world);
    comm_init(&skiff_comm_self, &self);
    skiff_comm_open(&skiff_comm_world, 0);
    skiff_comm_open(&skiff_comm_self, 1);
}

int skiff_comm_create(const skiff_comm_t *parent, skiff_group_t *group, skiff_comm_t **comm)
{
    MPI_Comm handle;
    int error = skiff_handle_create(&skiff_comms, sizeof(**comm), (void **)comm, &handle);

    if (error == MPI_SUCCESS) {
        (*comm)->handle = handle;
        (*comm)->errhandler = skiff_errhandler_hold(parent->errhandler);
        comm_init(*comm, group);
    }
    return error;
}

static void comm_close(skiff_comm_t *comm)
{
    unsigned context = comm->context >> SKIFF_CONTEXT_SHIFT;

    if (comm->size != 0) {
        skiff_contexts_in_use[context / 32] &= ~(1U << context % 32);
    }
    comm->size = 0;
    skiff_mcast_destroy(comm->mcast);
    skiff_attributes_drop(&comm->attributes);
    skiff_group_release(comm->group);
    free(comm->grid);
    free(comm->name);
}

void skiff_comm_destroy(skiff_comm_t *comm)
{
    comm_close(comm);
    skiff_errhandler_release(comm->errhandler);
    free(comm);
}

void skiff_comm_drop(skiff_comm_t *comm)
{
    skiff_buffer_abandon(&comm->buffer);
    skiff_handle_remove(&skiff_comms, comm->handle);
    comm->handle = MPI_COMM_NULL;
    skiff_comm_release(comm);
}

static void destroy_handle(void *comm)
{
    skiff_comm_destroy(comm);
}

void skiff_comms_finalize(void)
{
    skiff_handles_clear(&skiff_comms, destroy_handle);
    comm_close(&skiff_comm_world);
    comm_close(&skiff_comm_self);
    skiff_channels_finalize();
}

void skiff_comm_explain(MPI_Comm handle)
{
    if (skiff_comm_world.size == 0) {
        skiff_error_record("call it between MPI_Init and MPI_Finalize");
    } else if (skiff_comm_find(handle) != NULL) {
        skiff_error_record("the communicator is not ready: wait for its MPI_Comm_idup first");
    } else {
        skiff_error_record("0x%x is not a communicator, or has been freed", handle);
    }
}

static int comm_free(MPI_Comm *handle)
{
    skiff_comm_t *comm;
    int error = skiff_check_pointer(handle, "comm") ?: skiff_comm_get(*handle, &comm);

    if (error == MPI_SUCCESS && (*handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)) {
        return skiff_error(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    }
    error = error ?: skiff_attributes_clear(&comm->attributes, *handle);
    if (error == MPI_SUCCESS) {
        skiff_comm_drop(comm);
        *handle = MPI_COMM_NULL;
    }
    return error;
}

/* After an error the handle is as it was, so it does not matter which is evaluated first. */
SKIFF_MPI_DEFINE(Comm_free, (MPI_Comm * comm), comm != NULL ? *comm : MPI_COMM_NULL,
                 comm_free(comm));

/* All ranks belong to one job and stay connected, so all that is left to do is to meet. */
int PMPI_Comm_disconnect(MPI_Comm *comm)
{
    SKIFF_MPI_ENTER;
    MPI_Comm handle = comm != NULL ? *comm : MPI_COMM_NULL;
    int error =
        skiff_handle_find(&skiff_comms, handle) != NULL ? PMPI_Barrier(handle) : MPI_SUCCESS;

    return error ?: SKIFF_MPI_RESULT(handle, comm_free(comm));
}
SKIFF_MPI_ALIAS(Comm_disconnect);

SKIFF_COMM_DEFINE(Comm_rank, (MPI_Comm comm, int *rank), skiff_answer(rank, object->rank));
SKIFF_COMM_DEFINE(Comm_size, (MPI_Comm comm, int *size), skiff_answer(size, object->size));
SKIFF_COMM_DEFINE(Comm_group, (MPI_Comm comm, MPI_Group *group),
                  skiff_group_publish(object->group, group));

/* Skiff makes no intercommunicators, and starts no processes. */
SKIFF_COMM_DEFINE(Comm_test_inter, (MPI_Comm comm, int *flag), skiff_answer(flag, 0));
SKIFF_MPI_DEFINE(Comm_get_parent, (MPI_Comm * parent), MPI_COMM_SELF,
                 skiff_answer(parent, MPI_COMM_NULL));

static int comm_compare(const skiff_comm_t *comm, MPI_Comm handle, int *result)
{
    skiff_comm_t *other;
    int error =
        skiff_comm_get(handle, &other) ?: skiff_group_compare(comm->group, other->group, result);

    if (error == MPI_SUCCESS && *result == MPI_IDENT && comm != other) {
        *result = MPI_CONGRUENT;
    }
    return error;
}

SKIFF_COMM_DEFINE(Comm_compare, (MPI_Comm comm, MPI_Comm other, int *result),
                  comm_compare(object, other, result));

static int name_return(MPI_Comm handle, char *name, int *length)
{
    skiff_comm_t *comm;
    const char *text = handle == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                       : handle == MPI_COMM_SELF ? "MPI_COMM_SELF"
                                                 : "";

    if (handle == MPI_COMM_NULL) {
        return skiff_string_return("MPI_COMM_NULL", MPI_MAX_OBJECT_NAME, name, length);
    }
    return skiff_comm_get(handle, &comm)
               ?: skiff_string_return(comm->name ?: text, MPI_MAX_OBJECT_NAME, name, length);
}

SKIFF_MPI_DEFINE(Comm_get_name, (MPI_Comm comm, char *name, int *resultlen), comm,
                 name_return(comm, name, resultlen));
SKIFF_COMM_DEFINE(Comm_set_name, (MPI_Comm comm, const char *name),
                  skiff_name_set(&object->name, name));

int skiff_comm_take_hints(skiff_comm_t *comm, MPI_Info info)
{
    const char *value;
    int error = skiff_info_find(info, SKIFF_ORDERING_KEY, &value);

    if (error != MPI_SUCCESS || value == NULL) {
        return error;
    }
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0) {
        return skiff_error(MPI_ERR_INFO_VALUE, SKIFF_ORDERING_KEY " is true or false, not '%s'",
                           value);
    }
    comm->strict_ordering = strcmp(value, "true") == 0;
    return MPI_SUCCESS;
}

static int hints_return(const skiff_comm_t *comm, MPI_Info *info)
{
    const char *pairs[] = {SKIFF_ORDERING_KEY, comm->strict_ordering ? "true" : "false",
                           "mpi_memory_alloc_kinds", "mpi,system", NULL};

    return skiff_info_create(pairs, info);
}

SKIFF_COMM_DEFINE(Comm_set_info, (MPI_Comm comm, MPI_Info info),
                  skiff_comm_take_hints(object, info));
SKIFF_COMM_DEFINE(Comm_get_info, (MPI_Comm comm, MPI_Info *info), hints_return(object, info));
