/* Reduce-scatter: small data by an allreduce, and large data by pairwise exchange. */
#include "coll.h"

#define SKIFF_PAIRWISE_MIN_BLOCK 4096 /* on average */

/*
 * Each rank gets its block of every other's operand, from ever lower ranks and then around the end.
 * To keep the order, those below and those above are folded apart. In place, the result covers
 * blocks that are still to be sent, so it is written last.
 */
static void pairwise(skiff_coll_t *call, const skiff_team_t *team)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_span_t result = call->recv.first;
    skiff_span_t partial = skiff_side_block(&call->send, team->own);
    skiff_span_t incoming = skiff_schedule_scratch(schedule, result.size);
    skiff_span_t below = skiff_schedule_scratch(schedule, result.size);
    skiff_span_t above = skiff_schedule_scratch(schedule, result.size);

    for (int distance = 1; distance < team->size; distance++) {
        int from = skiff_team_rank(team, -distance);
        int to = skiff_team_rank(team, distance);
        bool is_last = from == team->size - 1;

        skiff_send_block(schedule, to, skiff_side_block(&call->send, to));
        skiff_recv_block(schedule, from, is_last ? above : incoming);
        if (from < team->own) {
            skiff_schedule_reduce(schedule, &call->reduction, below, incoming.data, partial.data);
            partial = below;
        } else if (!is_last) {
            skiff_schedule_reduce(schedule, &call->reduction, above, incoming.data, above.data);
        }
    }
    if (team->own == team->size - 1) {
        skiff_schedule_copy(schedule, result, partial);
    } else {
        skiff_schedule_reduce(schedule, &call->reduction, result, partial.data, above.data);
    }
}

/* The blocks of the operand lie one behind the other. */
void skiff_reduce_scatter_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_span_t operand = skiff_side_run(&call->send, team.size);
    skiff_span_t own = skiff_side_block(&call->send, team.own);
    skiff_span_t sums;

    skiff_pace(call, operand.size);
    if (operand.size >= (size_t)SKIFF_PAIRWISE_MIN_BLOCK * team.size) {
        pairwise(call, &team);
        return;
    }
    sums = skiff_coll_scratch(call, operand.size);
    skiff_allreduce_steps(schedule, &team, &call->reduction, sums.data, operand);
    skiff_schedule_copy(
        schedule, call->recv.first,
        skiff_span_part(sums, (uintptr_t)own.data - (uintptr_t)operand.data, own.size));
}
