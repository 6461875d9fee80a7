/* The collectives that others are built from. */
#ifndef SKIFF_MPI_COLL_H
#define SKIFF_MPI_COLL_H

#include "schedule.h"

/* Some ranks of a communicator, this one among them. */
typedef struct {
    const int *ranks; /* NULL for all */
    int size;
    int own; /* this rank's index */
} skiff_team_t;

/*
 * This rank's place in a k-nomial tree. Its children are at the multiples of each power of the
 * radix below span, as far as there are ranks. In a binomial tree its parent is span before it.
 */
typedef struct {
    skiff_team_t team;
    int place; /* 0 for the root */
    int span;
} skiff_tree_t;

static inline skiff_team_t skiff_team_of(const skiff_comm_t *comm)
{
    return (skiff_team_t){NULL, comm->size, comm->rank};
}

static inline skiff_tree_t skiff_tree(skiff_team_t team, int root, int radix)
{
    skiff_tree_t tree = {team, (team.own - root + team.size) % team.size, 1};

    while (tree.span < team.size && tree.place % (tree.span * radix) == 0) {
        tree.span *= radix;
    }
    return tree;
}

/* The rank so many places on, round the team. distance is less than the team's size. */
static inline int skiff_team_rank(const skiff_team_t *team, int distance)
{
    int index = (team->own + distance + team->size) % team->size;

    return team->ranks != NULL ? team->ranks[index] : index;
}

/* By point-to-point messages. root is an index in the team. */
void skiff_tree_bcast_schedule(skiff_schedule_t *schedule, skiff_team_t team, void *data,
                               size_t size, int root);
void skiff_barrier_schedule(skiff_schedule_t *schedule, skiff_team_t team);

/* sum starts as this rank's operand. incoming is as large. */
void skiff_allreduce_schedule(skiff_schedule_t *schedule, skiff_reducer_t reducer, void *sum,
                              void *incoming, size_t size);
int skiff_allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    skiff_comm_t *comm);

#endif
