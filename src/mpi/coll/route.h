/*
 * The ways through a team that spans hosts. Its two tiers are the ranks of this host, and one
 * leader for each host. A route is a binomial tree in each tier, so it enters every host once.
 */
#ifndef SKIFF_MPI_ROUTE_H
#define SKIFF_MPI_ROUTE_H

#include "team.h"

/* A root leads its own host, in place of the lowest rank there. That saves a hop. */
typedef struct {
    skiff_team_t local;
    skiff_team_t leaders;
    int local_root; /* the index in local of this host's leader */
    int root_host;  /* the root's index in leaders */
    bool leads;     /* this rank is one of the leaders */
} skiff_tiers_t;

/* A child, and the places of its subtree. They count from that of this rank. */
typedef struct {
    int rank;
    int first;
    int count;
} skiff_branch_t;

/* This rank's part of a tree in which each rank has a place, and each subtree a run of places. */
typedef struct {
    int parent; /* MPI_PROC_NULL at the root */
    int count;  /* the places of this rank's subtree */
    int branch_count;
    skiff_branch_t branches[2 * SKIFF_RANK_BITS]; /* in the order of their places */
} skiff_route_t;

/* In these three, root is an index in the team, and hosts is what skiff_team_hosts() gives. */
skiff_tiers_t skiff_tiers(const skiff_team_t *team, const skiff_hosts_t *hosts, int root);
void skiff_route_init(skiff_route_t *route, const skiff_team_t *team, const skiff_hosts_t *hosts,
                      int root);

/*
 * The index in the team of the rank at each place, in scratch memory, or NULL if there is none. The
 * root is this rank, or the first.
 */
const int *skiff_route_order(skiff_schedule_t *schedule, const skiff_team_t *team,
                             const skiff_hosts_t *hosts, int root);

/* They move the blocks of the subtree towards the root, or from it. own is this rank's block. */
void skiff_route_gather(skiff_schedule_t *schedule, const skiff_route_t *route,
                        const skiff_blocks_t *blocks, int own);
void skiff_route_scatter(skiff_schedule_t *schedule, const skiff_route_t *route,
                         const skiff_blocks_t *blocks);

#endif
