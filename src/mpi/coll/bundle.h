/*
 * Gathers and scatters in which the ranks do not know each other's sizes. A message along the route
 * is a bundle, with a record for each place of a subtree: a length, and then that rank's block. A
 * large block has only a mark there, and goes straight between the root and its rank.
 */
#ifndef SKIFF_MPI_BUNDLE_H
#define SKIFF_MPI_BUNDLE_H

#include "route.h"

#define SKIFF_BUNDLE_MIN_RANKS 8

/* Whether the team is so large that its root should not talk to every rank. */
static inline bool skiff_bundles_pay(skiff_schedule_t *schedule, const skiff_team_t *team)
{
    return ucs_unlikely(team->size > 2) &&
           (team->size >= SKIFF_BUNDLE_MIN_RANKS || skiff_team_hosts(schedule, team) != NULL);
}

/*
 * The root is a rank of the communicator. If it is outside the team, the route goes from it to the
 * team's first rank. Its side has a block for each index in the team. No step may follow these.
 */
void skiff_bundled_gather(skiff_coll_t *call, const skiff_team_t *team, int root);
void skiff_bundled_scatter(skiff_coll_t *call, const skiff_team_t *team, int root);

/*
 * The gather, in parts. The second is for a rank below the root, and the last for the root, each in
 * a stage after the first. The third may come at any time after the second.
 */
void skiff_bundles_collect(skiff_coll_t *call, const skiff_team_t *team, int root);
void skiff_bundle_pass_up(skiff_coll_t *call);
void skiff_bundle_send_large(skiff_coll_t *call, int root);
void skiff_bundles_unpack(skiff_coll_t *call);

#endif
