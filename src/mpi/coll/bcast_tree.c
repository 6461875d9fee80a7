/* Broadcast by point-to-point messages: down a k-nomial tree, or scattered and then gathered. */
#include "coll.h"
#include "mpi/base/settings.h"

/* Beyond this, a parent's time to send outweighs the hops that a wide tree saves. */
#define SKIFF_WIDE_TREE_MAX_SIZE 4096

static void knomial(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                    int root)
{
    unsigned radix = span.size <= SKIFF_WIDE_TREE_MAX_SIZE ? skiff_bcast_config.radix : 2;
    skiff_tree_t tree = skiff_tree(team, root, (int)radix);

    if (tree.place != 0) {
        skiff_bcast_recv(schedule, span);
    }

    /* The children with the most below them come first. */
    while (tree.span > 1) {
        int end = ucs_min(tree.span, team->size - tree.place);

        tree.span = (int)(tree.span / radix);
        for (int distance = tree.span; distance < end; distance += tree.span) {
            skiff_bcast_send(schedule, skiff_team_rank(team, distance), span);
        }
    }
}

/*
 * The message is cut into a block for each place in a binomial tree, and each rank first gets those
 * of its subtree. No rank sends or receives more than twice the message, however many there are.
 */
static UCS_F_NOINLINE void scatter_allgather(skiff_schedule_t *schedule, const skiff_team_t *team,
                                             skiff_span_t span, int root)
{
    skiff_blocks_t blocks = {span, team->size, (span.size - 1) / team->size + 1, NULL};
    skiff_tree_t tree = skiff_tree(team, root, 2);

    if (tree.place != 0) {
        skiff_bcast_recv(schedule, skiff_blocks_run(&blocks, tree.place, tree.span));
    }
    for (int distance = tree.span / 2; distance > 0; distance /= 2) {
        if (tree.place + distance < team->size) {
            skiff_bcast_send(schedule, skiff_team_rank(team, distance),
                             skiff_blocks_run(&blocks, tree.place + distance, distance));
        }
    }
    skiff_allgather_scattered_steps(schedule, team, tree.place, &blocks);
}

void skiff_tree_bcast_steps(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                            int root)
{
    if (span.size < skiff_bcast_config.scatter_min_size || span.size < (size_t)team->size ||
        team->size <= 2) {
        knomial(schedule, team, span, root);
    } else {
        scatter_allgather(schedule, team, span, root);
    }
}
