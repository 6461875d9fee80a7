/* Groups. One never changes, so communicators and handles share it. */
#ifndef SKIFF_MPI_GROUP_H
#define SKIFF_MPI_GROUP_H

#include "mpi/base/handles.h"
#include "mpi/net/endpoints.h"

typedef struct {
    unsigned users;
    int size;
    int rank;         /* of this process, or MPI_UNDEFINED */
    int *world_ranks; /* NULL where they are the ranks themselves */
    skiff_ep_t *eps; /* by rank, each NULL until it is used. Only a communicator's group has them */
    struct skiff_hosts *hosts; /* NULL until a collective needs them */
} skiff_group_t;

extern skiff_group_t skiff_group_empty;

/* An empty one, with room for so many members. Returns NULL if there is no memory. */
skiff_group_t *skiff_group_create(int room);
void skiff_group_add(skiff_group_t *group, int world_rank);
void skiff_group_release(skiff_group_t *group);

/* The first so many members, and the members of a and then of b. NULL if there is no memory. */
skiff_group_t *skiff_group_prefix(const skiff_group_t *group, int count);
skiff_group_t *skiff_group_concatenate(const skiff_group_t *a, const skiff_group_t *b);

/* Returns NULL for a handle that is no group. The next function then gives the error. */
skiff_group_t *skiff_group_find(MPI_Group handle);
SKIFF_COLD int skiff_group_invalid(MPI_Group handle);

/* Gives the user one more handle of the group. */
int skiff_group_publish(skiff_group_t *group, MPI_Group *handle);
int skiff_group_free(MPI_Group *handle);
void skiff_groups_finalize(void);

static inline skiff_group_t *skiff_group_hold(skiff_group_t *group)
{
    group->users++;
    return group;
}

static inline int skiff_group_world_rank(const skiff_group_t *group, int rank)
{
    return group->world_ranks == NULL ? rank : group->world_ranks[rank];
}

#endif
