#include "group_sets.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>

/* For each rank of MPI_COMM_WORLD, 1 more than its rank in the group, or 0 if it is no member. */
static int *index_create(const skiff_group_t *group)
{
    int *index = calloc(skiff_job.size, sizeof(int));

    for (int rank = 0; index != NULL && rank < group->size; rank++) {
        index[skiff_group_world_rank(group, rank)] = rank + 1;
    }
    return index;
}

static int index_find(const int *index, const skiff_group_t *group, int rank)
{
    int entry = index[skiff_group_world_rank(group, rank)];

    return entry != 0 ? entry - 1 : MPI_UNDEFINED;
}

int *skiff_group_locate(const skiff_group_t *group, const skiff_group_t *other)
{
    int *index = index_create(other);
    int *ranks = index != NULL ? calloc(group->size + 1, sizeof(int)) : NULL;

    for (int rank = 0; ranks != NULL && rank < group->size; rank++) {
        ranks[rank] = index_find(index, group, rank);
    }
    free(index);
    return ranks;
}

int skiff_group_compare(const skiff_group_t *a, const skiff_group_t *b, int *result)
{
    int *ranks;

    *result = a->size == b->size ? MPI_IDENT : MPI_UNEQUAL;
    if (a == b || a->size != b->size) {
        return MPI_SUCCESS;
    }
    ranks = skiff_group_locate(a, b);
    if (ranks == NULL) {
        return skiff_out_of_memory();
    }
    for (int rank = 0; rank < a->size && *result != MPI_UNEQUAL; rank++) {
        if (ranks[rank] != rank) {
            *result = ranks[rank] == MPI_UNDEFINED ? MPI_UNEQUAL : MPI_SIMILAR;
        }
    }
    free(ranks);
    return MPI_SUCCESS;
}

static int check_member(const skiff_group_t *group, MPI_Count rank)
{
    return rank >= 0 && rank < group->size
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_RANK, "the group has %d members, and so no rank %lld",
                             group->size, rank);
}

static int list_invalid(int count)
{
    return skiff_error(MPI_ERR_ARG, "a list is NULL, or its length of %d negative", count);
}

int skiff_group_translate(const skiff_group_t *from, int count, const int *ranks,
                          const skiff_group_t *to, int *result)
{
    int error = MPI_SUCCESS;
    int *index;

    if (count < 0 || (count > 0 && (ranks == NULL || result == NULL))) {
        return list_invalid(count);
    }
    index = index_create(to);
    if (index == NULL) {
        return skiff_out_of_memory();
    }
    for (int i = 0; i < count && error == MPI_SUCCESS; i++) {
        if (ranks[i] == MPI_PROC_NULL) {
            result[i] = MPI_PROC_NULL;
        } else if ((error = check_member(from, ranks[i])) == MPI_SUCCESS) {
            result[i] = index_find(index, from, ranks[i]);
        }
    }
    free(index);
    return error;
}

/* Takes all of start, and then those members of from that are inside filter, or those outside. */
static int combine(const skiff_group_t *start, const skiff_group_t *from,
                   const skiff_group_t *filter, bool inside, MPI_Group *handle)
{
    int *index = index_create(filter);
    skiff_group_t *result = index != NULL ? skiff_group_create(start->size + from->size) : NULL;
    int error;

    if (result == NULL) {
        free(index);
        return skiff_out_of_memory();
    }
    for (int rank = 0; rank < start->size; rank++) {
        skiff_group_add(result, skiff_group_world_rank(start, rank));
    }
    for (int rank = 0; rank < from->size; rank++) {
        if ((index_find(index, from, rank) != MPI_UNDEFINED) == inside) {
            skiff_group_add(result, skiff_group_world_rank(from, rank));
        }
    }
    error = skiff_group_publish(result, handle);
    skiff_group_release(result);
    free(index);
    return error;
}

int skiff_group_union(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle)
{
    return combine(a, b, a, false, handle);
}

int skiff_group_intersection(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle)
{
    return combine(&skiff_group_empty, a, b, true, handle);
}

int skiff_group_difference(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle)
{
    return combine(&skiff_group_empty, a, b, false, handle);
}

static int range_pick(const skiff_group_t *group, const int range[3], bool *taken,
                      skiff_group_t *picked)
{
    MPI_Count stride = range[2];

    if (stride == 0 || (stride > 0 ? range[0] > range[1] : range[0] < range[1])) {
        return skiff_error(MPI_ERR_ARG, "steps of %lld do not lead from %d to %d", stride, range[0],
                           range[1]);
    }
    for (MPI_Count rank = range[0]; stride > 0 ? rank <= range[1] : rank >= range[1];
         rank += stride) {
        int error = check_member(group, rank);

        if (error != MPI_SUCCESS) {
            return error;
        }
        if (taken[rank]) {
            return skiff_error(MPI_ERR_RANK, "rank %lld is named twice", rank);
        }
        taken[rank] = true;
        skiff_group_add(picked, skiff_group_world_rank(group, (int)rank));
    }
    return MPI_SUCCESS;
}

int skiff_group_select(const skiff_group_t *group, int count, const int *list, bool has_ranges,
                       bool include, MPI_Group *handle)
{
    skiff_group_t *picked;
    int error = MPI_SUCCESS;
    bool *taken;

    if (count < 0 || (count > 0 && list == NULL)) {
        return list_invalid(count);
    }
    taken = calloc(group->size + 1, sizeof(bool));
    picked = taken != NULL ? skiff_group_create(group->size) : NULL;
    if (picked == NULL) {
        free(taken);
        return skiff_out_of_memory();
    }
    for (size_t i = 0; i < (size_t)count && error == MPI_SUCCESS; i++) {
        error = range_pick(group, has_ranges ? &list[3 * i] : (const int[]){list[i], list[i], 1},
                           taken, picked);
    }
    if (error == MPI_SUCCESS) {
        error = include ? skiff_group_publish(picked, handle)
                        : skiff_group_difference(group, picked, handle);
    }
    skiff_group_release(picked);
    free(taken);
    return error;
}
