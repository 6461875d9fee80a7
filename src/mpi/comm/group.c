#include "group.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>

static skiff_handles_t groups = {.kind = 0x88000000};

skiff_group_t skiff_group_empty = {.users = 1, .rank = MPI_UNDEFINED};

skiff_group_t *skiff_group_create(int room)
{
    skiff_group_t *group = malloc(sizeof(*group) + room * sizeof(int));

    if (group != NULL) {
        *group =
            (skiff_group_t){.users = 1, .rank = MPI_UNDEFINED, .world_ranks = (int *)(group + 1)};
    }
    return group;
}

void skiff_group_add(skiff_group_t *group, int world_rank)
{
    if (world_rank == skiff_job.rank) {
        group->rank = group->size;
    }
    group->world_ranks[group->size++] = world_rank;
}

static skiff_group_t *members_add(skiff_group_t *group, const skiff_group_t *from, int count)
{
    for (int rank = 0; group != NULL && rank < count; rank++) {
        skiff_group_add(group, skiff_group_world_rank(from, rank));
    }
    return group;
}

skiff_group_t *skiff_group_prefix(const skiff_group_t *group, int count)
{
    return members_add(skiff_group_create(count), group, count);
}

skiff_group_t *skiff_group_concatenate(const skiff_group_t *a, const skiff_group_t *b)
{
    return members_add(members_add(skiff_group_create(a->size + b->size), a, a->size), b, b->size);
}

void skiff_group_release(skiff_group_t *group)
{
    if (--group->users == 0) {
        free(group->eps);
        free(group->hosts);
        free(group);
    }
}

skiff_group_t *skiff_group_find(MPI_Group handle)
{
    return handle == MPI_GROUP_EMPTY ? &skiff_group_empty : skiff_handle_find(&groups, handle);
}

int skiff_group_invalid(MPI_Group handle)
{
    return skiff_error(MPI_ERR_GROUP, "0x%x is not a group, or has been freed", handle);
}

int skiff_group_publish(skiff_group_t *group, MPI_Group *handle)
{
    int error;

    *handle = MPI_GROUP_EMPTY;
    if (group->size == 0) {
        return MPI_SUCCESS;
    }
    error = skiff_handle_add(&groups, group, handle);
    if (error == MPI_SUCCESS) {
        group->users++;
    }
    return error;
}

int skiff_group_free(MPI_Group *handle)
{
    skiff_group_t *group = skiff_group_find(*handle);

    if (group == NULL) {
        return skiff_group_invalid(*handle);
    }
    if (*handle != MPI_GROUP_EMPTY) {
        skiff_handle_remove(&groups, *handle);
        skiff_group_release(group);
    }
    *handle = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}

static void release_handle(void *group)
{
    skiff_group_release(group);
}

void skiff_groups_finalize(void)
{
    skiff_handles_clear(&groups, release_handle);
}
