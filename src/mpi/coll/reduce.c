/* Reduce: small data up a binomial tree, and large data by halving. */
#include "coll.h"

#define SKIFF_REDUCE_HALVING_MIN_SIZE 65536

/* Only a tree whose top is the first rank keeps the operands in order. */
static UCS_F_ALWAYS_INLINE void by_tree(skiff_coll_t *call, const skiff_team_t *team,
                                        const skiff_span_t *result, skiff_span_t partial, int root)
{
    skiff_schedule_t *schedule = &call->schedule;
    int top = skiff_reduction_commutes(&call->reduction) ? root : 0;
    skiff_tree_t tree = skiff_tree(team, top);
    int subtree = ucs_min(tree.span, team->size - tree.place);
    bool is_root = team->own == root;

    if (subtree > 1) {
        skiff_span_t incoming = skiff_coll_scratch(call, partial.size);
        skiff_span_t sum = is_root ? *result : skiff_schedule_scratch(schedule, partial.size);

        for (int distance = 1; distance < subtree; distance *= 2) {
            skiff_schedule_recv(schedule, skiff_team_rank(team, distance), incoming);
            skiff_schedule_reduce(schedule, &call->reduction, sum, partial.data, incoming.data);
            partial = sum;
        }
    }
    if (tree.place == 0 && is_root) {
        skiff_schedule_copy(schedule, *result, partial);
        return;
    }
    skiff_schedule_send(schedule,
                        tree.place != 0 ? skiff_team_rank(team, -tree.span)
                                        : skiff_team_member(team, root),
                        partial);
    if (is_root) {
        skiff_schedule_wait(schedule);
        skiff_schedule_recv(schedule, skiff_team_member(team, top), *result);
    }
}

/* Only the root, an index in the team, looks at result. */
static UCS_F_ALWAYS_INLINE void reduce(skiff_coll_t *call, const skiff_team_t *team,
                                       const skiff_span_t *result, skiff_span_t operand, int root)
{
    if (operand.size >= SKIFF_REDUCE_HALVING_MIN_SIZE && team->size > 1 &&
        operand.size / call->reduction.type->size >= (size_t)team->size) {
        skiff_team_t copy = *team; /* so that the caller's can stay in registers */

        skiff_reduce_halving_steps(&call->schedule, &copy, &call->reduction,
                                   team->own == root ? result->data : NULL, operand, root);
    } else if (operand.size != 0) {
        by_tree(call, team, result, operand, root);
    }
}

void skiff_reduce_steps(skiff_coll_t *call, const skiff_team_t *team, skiff_span_t result,
                        skiff_span_t operand)
{
    reduce(call, team, &result, operand, 0);
}

void skiff_reduce_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_pace(call, call->send.first.size);
    reduce(call, &team, &call->recv.first, call->send.first, call->root);
}
