/* Broadcast by point-to-point messages: down a k-nomial tree, or scattered and then gathered. */
#include "coll.h"
#include "mpi/runtime/settings.h"

#include <ucs/sys/math.h>

/* Beyond this, a parent's time to send outweighs the hops that a wide tree saves. */
#define SKIFF_WIDE_TREE_MAX_SIZE 4096

static void knomial_schedule(skiff_schedule_t *schedule, skiff_team_t team, void *data, size_t size,
                             int root)
{
    int radix = size <= SKIFF_WIDE_TREE_MAX_SIZE ? (int)skiff_bcast_config.radix : 2;
    skiff_tree_t tree = skiff_tree(team, root, radix);

    if (tree.place != 0) {
        skiff_schedule_take(schedule, data, size);
    }

    /* The children with the most below them come first. */
    for (int step = tree.span / radix; step > 0; step /= radix) {
        for (int distance = step; distance < step * radix && tree.place + distance < team.size;
             distance += step) {
            skiff_schedule_give(schedule, skiff_team_rank(&tree.team, distance), data, size);
        }
    }
}

/* The message, cut into a block for each place in the tree. */
typedef struct {
    char *data;
    size_t size;
    int count;
} blocks_t;

static char *block(const blocks_t *blocks, int index)
{
    index = ucs_min(index, blocks->count);
    return blocks->data + blocks->size / blocks->count * index +
           ucs_min(blocks->size % blocks->count, (size_t)index);
}

static size_t blocks_size(const blocks_t *blocks, int first, int count)
{
    return block(blocks, first + count) - block(blocks, first);
}

/* Each place ends up with the blocks of its subtree. */
static void scatter_schedule(skiff_schedule_t *schedule, const skiff_tree_t *tree,
                             const blocks_t *blocks)
{
    if (tree->place != 0) {
        skiff_schedule_take(schedule, block(blocks, tree->place),
                            blocks_size(blocks, tree->place, tree->span));
    }
    for (int distance = tree->span / 2; distance > 0; distance /= 2) {
        int child = tree->place + distance;

        if (child < blocks->count) {
            skiff_schedule_give(schedule, skiff_team_rank(&tree->team, distance),
                                block(blocks, child), blocks_size(blocks, child, distance));
        }
    }
}

/* Whether a place has had the blocks from distance to twice that, counted from its own. */
static bool has_from_scatter(const blocks_t *blocks, int place, int distance)
{
    return place == 0 ||
           ((place & -place) >= 2 * distance && place + 2 * distance <= blocks->count);
}

/* A run of blocks that goes round the end is two messages. */
static void run_schedule(skiff_schedule_t *schedule, enum skiff_step_kind kind, int peer,
                         const blocks_t *blocks, int first, int count)
{
    int source = kind == SKIFF_STEP_SEND ? schedule->comm->rank : peer;

    skiff_schedule_transfer(schedule, kind, peer, source, block(blocks, first),
                            blocks_size(blocks, first, count));
    if (first + count > blocks->count) {
        skiff_schedule_transfer(schedule, kind, peer, source, blocks->data,
                                blocks_size(blocks, 0, first + count - blocks->count));
    }
}

/* After the round for a distance, each place has twice that many blocks, from its own on. */
static void allgather_schedule(skiff_schedule_t *schedule, const skiff_tree_t *tree,
                               const blocks_t *blocks)
{
    int places = blocks->count;

    for (int distance = 1; distance < places; distance *= 2) {
        int count = ucs_min(distance, places - distance);

        /* A block that is about to be received again may be on its way out still. */
        if (tree->place != 0) {
            skiff_schedule_wait(schedule);
        }
        if (!has_from_scatter(blocks, tree->place, distance)) {
            run_schedule(schedule, SKIFF_STEP_RECV, skiff_team_rank(&tree->team, distance), blocks,
                         (tree->place + distance) % places, count);
        }
        if (!has_from_scatter(blocks, (tree->place - distance + places) % places, distance)) {
            run_schedule(schedule, SKIFF_STEP_SEND, skiff_team_rank(&tree->team, -distance), blocks,
                         tree->place, count);
        }
    }
}

void skiff_tree_bcast_schedule(skiff_schedule_t *schedule, skiff_team_t team, void *data,
                               size_t size, int root)
{
    skiff_tree_t tree;

    if (size < skiff_bcast_config.scatter_min_size || size < (size_t)team.size || team.size <= 2) {
        knomial_schedule(schedule, team, data, size, root);
        return;
    }
    tree = skiff_tree(team, root, 2);
    scatter_schedule(schedule, &tree, &(blocks_t){data, size, team.size});
    allgather_schedule(schedule, &tree, &(blocks_t){data, size, team.size});
}
