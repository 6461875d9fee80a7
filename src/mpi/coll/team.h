/* Sets of ranks that run an algorithm together, the trees over them, and data cut into blocks. */
#ifndef SKIFF_MPI_TEAM_H
#define SKIFF_MPI_TEAM_H

#include "call.h"
#include "mpi/comm/hosts.h"

#include <ucs/sys/math.h>

/* Some ranks of a communicator, this one among them. */
typedef struct {
    const int *ranks; /* NULL where they are the indexes themselves */
    int size;
    int own;  /* this rank's index */
    int base; /* is added to each: in an intercommunicator, one group lies behind the other */

    /* Unless it is 0, this rank replaces the one that ranks has at that index. */
    int stand_in;
    int stand_in_index;

    skiff_group_t *group; /* if the team is all of one, in its order. It then goes by host */
} skiff_team_t;

/*
 * This rank's place in a binomial tree. Its parent is span places before it. Its children are at
 * each power of two below span behind it, as far as there are ranks.
 */
typedef struct {
    int place; /* 0 for the root */
    int span;
} skiff_tree_t;

/* Bytes that are cut into count blocks: at count + 1 offsets, or else after each unit. */
typedef struct {
    skiff_span_t all;
    int count;
    size_t unit;
    const size_t *offsets;
} skiff_blocks_t;

/* index is between -size and 2 * size. */
static inline int skiff_wrap(int index, int size)
{
    if (index < 0) {
        return index + size;
    }
    return index < size ? index : index - size;
}

static inline skiff_team_t skiff_team_of(const skiff_comm_t *comm)
{
    return (skiff_team_t){.size = comm->size, .own = comm->rank, .group = comm->group};
}

static inline int skiff_team_member(const skiff_team_t *team, int index)
{
    if (team->ranks == NULL) {
        return team->base + index;
    }
    if (team->stand_in != 0 && index == team->stand_in_index) {
        return team->base + team->stand_in;
    }
    return team->base + team->ranks[index];
}

SKIFF_COLD const skiff_hosts_t *skiff_team_hosts_find(skiff_schedule_t *schedule,
                                                      skiff_group_t *group);

/* Returns NULL unless the team has two tiers: see route.h. */
static inline const skiff_hosts_t *skiff_team_hosts(skiff_schedule_t *schedule,
                                                    const skiff_team_t *team)
{
    if (team->size <= 2 || team->group == NULL) {
        return NULL;
    }
    if (ucs_unlikely(team->group->hosts == NULL)) {
        return skiff_team_hosts_find(schedule, team->group);
    }
    return team->group->hosts->is_tiered ? team->group->hosts : NULL;
}

/* Whether it is known not to have two tiers. It spares the usual case a call. */
static inline bool skiff_is_flat(const skiff_comm_t *comm)
{
    return ucs_likely(comm->size <= 2) ||
           (comm->group->hosts != NULL && !comm->group->hosts->is_tiered);
}

/* The rank so many places on, around the team. */
static inline int skiff_team_rank(const skiff_team_t *team, int distance)
{
    return skiff_team_member(team, skiff_wrap(team->own + distance, team->size));
}

static inline skiff_tree_t skiff_tree(const skiff_team_t *team, int root)
{
    int place = team->own - root + (team->own < root ? team->size : 0);

    return (skiff_tree_t){place,
                          place != 0 ? place & -place : 2 << (31 - __builtin_clz(team->size))};
}

static inline skiff_blocks_t skiff_blocks_even(char *data, size_t unit, int count)
{
    return (skiff_blocks_t){{data, unit * count}, count, unit, NULL};
}

static inline size_t skiff_blocks_offset(const skiff_blocks_t *blocks, int index)
{
    if (blocks->offsets != NULL) {
        return blocks->offsets[ucs_min(index, blocks->count)];
    }
    return ucs_min(blocks->unit * index, blocks->all.size);
}

/* As many of count blocks as there are before the end. */
static inline skiff_span_t skiff_blocks_run(const skiff_blocks_t *blocks, int first, int count)
{
    size_t offset = skiff_blocks_offset(blocks, first);

    return skiff_span_part(blocks->all, offset,
                           skiff_blocks_offset(blocks, first + count) - offset);
}

#endif
