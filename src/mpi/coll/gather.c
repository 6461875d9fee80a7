/*
 * Gather and scatter, which are each other in reverse. Small even blocks go together along a route,
 * and small uneven ones in bundles. Any others go straight between the root and their rank.
 */
#include "bundle.h"
#include "coll.h"

#define SKIFF_TREE_MIN_RANKS 4 /* with fewer, all are children of the root */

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

static UCS_F_ALWAYS_INLINE void scatter_direct(skiff_coll_t *call, const skiff_team_t *team)
{
    if (team->own == call->root) {
        scatter_from_root(call);
    } else {
        skiff_schedule_recv(&call->schedule, call->root, call->recv.first);
    }
}

/* The blocks of this rank's subtree, on their way to or from the root. */
typedef struct {
    skiff_route_t route;
    const skiff_hosts_t *hosts;
    skiff_blocks_t held;
    bool is_copy; /* they lie in scratch memory */
} subtree_t;

/*
 * first is the rank's own block, or the first of the root's. A leaf needs no room of its own, nor
 * does a root whose blocks are in the order of the places.
 */
static inline void subtree_open(subtree_t *tree, skiff_schedule_t *schedule,
                                const skiff_team_t *team, skiff_span_t first, int root)
{
    tree->hosts = skiff_team_hosts(schedule, team);
    skiff_route_init(&tree->route, team, tree->hosts, root);
    tree->held = skiff_blocks_even(first.data, first.size, tree->route.count);
    tree->is_copy = team->own != root
                        ? tree->route.count > 1
                        : root != 0 || (tree->hosts != NULL && !tree->hosts->is_consecutive);
    if (tree->is_copy) {
        tree->held.all = skiff_schedule_scratch(schedule, tree->held.all.size);
    }
}

/* The root holds the others' blocks by their places, and the user has them by their ranks. */
static void reorder(skiff_schedule_t *schedule, const skiff_team_t *team, const subtree_t *tree,
                    char *user_data, bool to_user)
{
    skiff_blocks_t user = skiff_blocks_even(user_data, tree->held.unit, team->size);
    const int *order =
        tree->hosts != NULL ? skiff_route_order(schedule, team, tree->hosts, team->own) : NULL;

    for (int place = 1, count; place < team->size; place += count) {
        int index = order != NULL ? order[place] : skiff_wrap(team->own + place, team->size);
        skiff_span_t runs[2];

        count = order != NULL ? 1 : team->size - ucs_max(place, index);
        while (order != NULL && place + count < team->size &&
               order[place + count] == index + count) {
            count++;
        }
        runs[0] = skiff_blocks_run(&tree->held, place, count);
        runs[1] = skiff_blocks_run(&user, index, count);
        skiff_schedule_copy(schedule, runs[to_user], runs[!to_user]);
    }
}

void skiff_gather_steps(skiff_schedule_t *schedule, const skiff_team_t *team, char *all,
                        skiff_span_t own, int root)
{
    bool is_root = team->own == root;
    subtree_t tree;

    subtree_open(&tree, schedule, team, is_root ? (skiff_span_t){all, own.size} : own, root);
    if (!is_root && tree.is_copy) {
        skiff_schedule_copy(schedule, skiff_blocks_run(&tree.held, 0, 1), own);
    }
    skiff_route_gather(schedule, &tree.route, &tree.held, 0);
    if (is_root && tree.is_copy) {
        reorder(schedule, team, &tree, all, true);
    }
}

static UCS_F_NOINLINE void gather_tree(skiff_coll_t *call, skiff_span_t first)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_gather_steps(&call->schedule, &team, first.data, first, call->root);
    if (team.own == call->root && !call->in_place) {
        skiff_schedule_copy(&call->schedule, skiff_side_block(&call->recv, team.own),
                            call->send.first);
    }
}

static UCS_F_NOINLINE void scatter_tree(skiff_coll_t *call, skiff_span_t first)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    bool is_root = team.own == call->root;
    subtree_t tree;

    subtree_open(&tree, schedule, &team, first, call->root);
    if (is_root && tree.is_copy) {
        reorder(schedule, &team, &tree, first.data, false);
    }
    skiff_route_scatter(schedule, &tree.route, &tree.held);
    if (!is_root && tree.is_copy) {
        skiff_schedule_copy(schedule, first, skiff_blocks_run(&tree.held, 0, 1));
    } else if (is_root && !call->in_place) {
        skiff_schedule_copy(schedule, call->recv.first, skiff_side_block(&call->send, team.own));
    }
}

static inline bool uses_tree(skiff_coll_t *call, const skiff_team_t *team, size_t block_size)
{
    return (team->size >= SKIFF_TREE_MIN_RANKS ||
            skiff_team_hosts(&call->schedule, team) != NULL) &&
           block_size <= SKIFF_TREE_MAX_BLOCK;
}

void skiff_gather_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t first = team.own == call->root ? call->recv.first : call->send.first;

    skiff_pace(call, first.size);
    if (uses_tree(call, &team, first.size)) {
        gather_tree(call, first);
    } else {
        gather_direct(call, &team);
    }
}

void skiff_scatter_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t first = team.own == call->root ? call->send.first : call->recv.first;

    skiff_pace(call, first.size);
    if (uses_tree(call, &team, first.size)) {
        scatter_tree(call, first);
    } else {
        scatter_direct(call, &team);
    }
}

static UCS_F_NOINLINE void in_bundles(skiff_coll_t *call,
                                      void (*steps)(skiff_coll_t *, const skiff_team_t *, int))
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    steps(call, &team, call->root);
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
    if (skiff_bundles_pay(&call->schedule, &team)) {
        in_bundles(call, skiff_bundled_gather);
    } else {
        gather_direct(call, &team);
    }
}

void skiff_scatterv_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    call->schedule.accepts_short = true;
    if (skiff_bundles_pay(&call->schedule, &team)) {
        in_bundles(call, skiff_bundled_scatter);
    } else {
        scatter_direct(call, &team);
    }
}
