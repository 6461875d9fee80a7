/*
 * Gather and scatter, which are each other in reverse. Small even blocks go together along a
 * binomial tree. Any others go straight between the root and their rank.
 */
#include "coll.h"

#define SKIFF_TREE_MAX_BLOCK 2048 /* beyond it, the copies cost more than the root's messages */
#define SKIFF_TREE_MIN_RANKS 4    /* with fewer, all are children of the root */

static void gather_direct(skiff_coll_t *call, const skiff_team_t *team)
{
    skiff_schedule_t *schedule = &call->schedule;

    if (team->own != call->root) {
        skiff_schedule_send(schedule, call->root, call->send.first);
        return;
    }
    if (!call->in_place) {
        skiff_schedule_copy(schedule, skiff_side_block(&call->recv, team->own), call->send.first);
    }

    /* All receives are posted at once, since a message that finds its receive is not copied. */
    for (int distance = 1; distance < team->size; distance++) {
        int peer = skiff_team_rank(team, distance);

        if (distance < team->size - 1) {
            skiff_schedule_irecv(schedule, peer, skiff_side_block(&call->recv, peer));
        } else {
            skiff_schedule_recv(schedule, peer, skiff_side_block(&call->recv, peer));
        }
    }
}

static UCS_F_NOINLINE void scatter_from_root(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;

    for (int distance = 1; distance < schedule->comm->size; distance++) {
        int peer = skiff_wrap(call->root + distance, schedule->comm->size);

        skiff_schedule_send(schedule, peer, skiff_side_block(&call->send, peer));
        if (distance % SKIFF_MAX_IN_FLIGHT == 0) {
            skiff_schedule_wait(schedule);
        }
    }
    if (!call->in_place) {
        skiff_schedule_copy(schedule, call->recv.first, skiff_side_block(&call->send, call->root));
    }
}

static inline void scatter_direct(skiff_coll_t *call, const skiff_team_t *team)
{
    if (team->own == call->root) {
        scatter_from_root(call);
    } else {
        skiff_schedule_recv(&call->schedule, call->root, call->recv.first);
    }
}

/*
 * The blocks of this rank's subtree, from its own on. first is the rank's own block, or the first
 * of the root's. A leaf needs no room of its own, nor does a root whose rank is 0.
 */
static skiff_blocks_t subtree_blocks(skiff_coll_t *call, const skiff_team_t *team,
                                     skiff_tree_t tree, skiff_span_t first)
{
    skiff_blocks_t held =
        skiff_blocks_even(first.data, first.size, ucs_min(tree.span, team->size - tree.place));

    if (held.count > 1 && (tree.place != 0 || call->root != 0)) {
        held.all = skiff_schedule_scratch(&call->schedule, held.all.size);
    }
    return held;
}

/* The root holds the others' blocks from its own rank on, and the user has them from rank 0 on. */
static void rotate(skiff_coll_t *call, const skiff_blocks_t *held, char *user_data, bool to_user)
{
    skiff_blocks_t user = skiff_blocks_even(user_data, held->unit, held->count);
    int after = held->count - call->root - 1;
    const skiff_span_t runs[][2] = {
        {skiff_blocks_run(held, 1, after), skiff_blocks_run(&user, call->root + 1, after)},
        {skiff_blocks_run(held, 1 + after, call->root), skiff_blocks_run(&user, 0, call->root)}};

    skiff_schedule_copy(&call->schedule, runs[0][to_user], runs[0][!to_user]);
    skiff_schedule_copy(&call->schedule, runs[1][to_user], runs[1][!to_user]);
}

static void gather_tree(skiff_coll_t *call, const skiff_team_t *team, skiff_span_t first)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_tree_t tree = skiff_tree(team, call->root);
    skiff_blocks_t held = subtree_blocks(call, team, tree, first);

    for (int distance = 1; distance < held.count; distance *= 2) {
        skiff_schedule_recv(schedule, skiff_team_rank(team, distance),
                            skiff_blocks_run(&held, distance, distance));
    }
    if (tree.place != 0) {
        skiff_schedule_copy(schedule, skiff_blocks_run(&held, 0, 1), first);
        skiff_schedule_send(schedule, skiff_team_rank(team, -tree.span), held.all);
        return;
    }
    if (call->root != 0) {
        rotate(call, &held, first.data, true);
    }
    if (!call->in_place) {
        skiff_schedule_copy(schedule, skiff_side_block(&call->recv, team->own), call->send.first);
    }
}

static void scatter_tree(skiff_coll_t *call, const skiff_team_t *team, skiff_span_t first)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_tree_t tree = skiff_tree(team, call->root);
    skiff_blocks_t held = subtree_blocks(call, team, tree, first);

    if (tree.place != 0) {
        skiff_schedule_recv(schedule, skiff_team_rank(team, -tree.span), held.all);
    } else if (call->root != 0) {
        rotate(call, &held, first.data, false);
    }
    for (int distance = tree.span / 2; distance > 0; distance /= 2) {
        if (distance < held.count) {
            skiff_schedule_send(schedule, skiff_team_rank(team, distance),
                                skiff_blocks_run(&held, distance, distance));
        }
    }
    if (tree.place != 0) {
        skiff_schedule_copy(schedule, first, skiff_blocks_run(&held, 0, 1));
    } else if (!call->in_place) {
        skiff_schedule_copy(schedule, call->recv.first, skiff_side_block(&call->send, team->own));
    }
}

static bool uses_tree(const skiff_team_t *team, size_t block_size)
{
    return team->size >= SKIFF_TREE_MIN_RANKS && block_size <= SKIFF_TREE_MAX_BLOCK;
}

void skiff_gather_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t first = team.own == call->root ? call->recv.first : call->send.first;

    skiff_pace(call, first.size);
    if (uses_tree(&team, first.size)) {
        gather_tree(call, &team, first);
    } else {
        gather_direct(call, &team);
    }
}

void skiff_scatter_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t first = team.own == call->root ? call->send.first : call->recv.first;

    skiff_pace(call, first.size);
    if (uses_tree(&team, first.size)) {
        scatter_tree(call, &team, first);
    } else {
        scatter_direct(call, &team);
    }
}

/*
 * Against the standard, programs often give the size of their buffer as the count to receive, and
 * other libraries let them. So do the next two.
 */
void skiff_gatherv_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    call->schedule.accepts_short = true;
    gather_direct(call, &team);
}

void skiff_scatterv_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    call->schedule.accepts_short = true;
    scatter_direct(call, &team);
}
