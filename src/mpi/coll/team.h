/* Sets of ranks that run an algorithm together, the trees over them, and data cut into blocks. */
#ifndef SKIFF_MPI_TEAM_H
#define SKIFF_MPI_TEAM_H

#include "call.h"

#include <ucs/sys/math.h>

/* Some ranks of a communicator, this one among them. */
typedef struct {
    const int *ranks; /* NULL for all */
    int size;
    int own; /* this rank's index */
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
    return (skiff_team_t){NULL, comm->size, comm->rank};
}

static inline int skiff_team_member(const skiff_team_t *team, int index)
{
    return team->ranks != NULL ? team->ranks[index] : index;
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
