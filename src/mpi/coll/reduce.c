/* Reduce: small data up a binomial tree, and large data by halving. */
#include "coll.h"

#define SKIFF_REDUCE_HALVING_MIN_SIZE 65536

/* Only a tree whose top is rank 0 keeps the operands in order. */
static void by_tree(skiff_coll_t *call, const skiff_team_t *team)
{
    skiff_schedule_t *schedule = &call->schedule;
    int top = skiff_reduction_commutes(&call->reduction) ? call->root : 0;
    skiff_tree_t tree = skiff_tree(team, top);
    skiff_span_t partial = call->send.first;
    int subtree = ucs_min(tree.span, team->size - tree.place);
    bool is_root = team->own == call->root;

    if (subtree > 1) {
        skiff_span_t incoming = skiff_coll_scratch(call, partial.size);
        skiff_span_t sum =
            is_root ? call->recv.first : skiff_schedule_scratch(schedule, partial.size);

        for (int distance = 1; distance < subtree; distance *= 2) {
            skiff_schedule_recv(schedule, skiff_team_rank(team, distance), incoming);
            skiff_schedule_reduce(schedule, &call->reduction, sum, partial.data, incoming.data);
            partial = sum;
        }
    }
    if (tree.place == 0 && is_root) {
        skiff_schedule_copy(schedule, call->recv.first, partial);
        return;
    }
    skiff_schedule_send(schedule, tree.place != 0 ? skiff_team_rank(team, -tree.span) : call->root,
                        partial);
    if (is_root) {
        skiff_schedule_wait(schedule);
        skiff_schedule_recv(schedule, top, call->recv.first);
    }
}

void skiff_reduce_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t operand = call->send.first;

    skiff_pace(call, operand.size);
    if (operand.size >= SKIFF_REDUCE_HALVING_MIN_SIZE && team.size > 1 &&
        operand.size / call->reduction.type->size >= (size_t)team.size) {
        skiff_reduce_halving_steps(&call->schedule, &team, &call->reduction,
                                   team.own == call->root ? call->recv.first.data : NULL, operand,
                                   call->root);
    } else if (operand.size != 0) {
        by_tree(call, &team);
    }
}
