/* Reduce: small data up a binomial tree in each tier, and large data by halving. */
#include "coll.h"

#define SKIFF_REDUCE_HALVING_MIN_SIZE 65536

/* The most that all operands may come to, if they are gathered to be reduced in their order. */
#define SKIFF_REDUCE_MAX_GATHERED 65536

/* The arguments that stay the same from tier to tier. */
typedef struct {
    skiff_schedule_t *schedule;
    skiff_coll_t *call; /* NULL for a schedule that is no call of the user's */
    const skiff_reduction_t *reduction;
} reducing_t;

/* Only a tree whose top is the first rank keeps the operands in order. */
static UCS_F_ALWAYS_INLINE void by_tree(reducing_t args, const skiff_team_t *team,
                                        const skiff_span_t *result, skiff_span_t partial, int root)
{
    skiff_schedule_t *schedule = args.schedule;
    int top = skiff_reduction_commutes(args.reduction) ? root : 0;
    skiff_tree_t tree = skiff_tree(team, top);
    int subtree = ucs_min(tree.span, team->size - tree.place);
    bool is_root = team->own == root;

    if (subtree > 1) {
        skiff_span_t incoming = args.call != NULL ? skiff_coll_scratch(args.call, partial.size)
                                                  : skiff_schedule_scratch(schedule, partial.size);
        skiff_span_t sum = is_root ? *result : skiff_schedule_scratch(schedule, partial.size);

        for (int distance = 1; distance < subtree; distance *= 2) {
            skiff_schedule_recv(schedule, skiff_team_rank(team, distance), incoming);
            skiff_schedule_reduce(schedule, args.reduction, sum, partial.data, incoming.data);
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

static UCS_F_NOINLINE void in_tier(reducing_t args, const skiff_team_t *team,
                                   const skiff_span_t *result, skiff_span_t operand, int root)
{
    by_tree(args, team, result, operand, root);
}

static void in_tiers(reducing_t args, const skiff_tiers_t *tiers, const skiff_span_t *result,
                     skiff_span_t operand)
{
    skiff_span_t sum = operand;

    if (tiers->local.size > 1) {
        sum = skiff_schedule_scratch(args.schedule, tiers->leads ? operand.size : 0);
        in_tier(args, &tiers->local, &sum, operand, tiers->local_root);
    }
    if (tiers->leads) {
        in_tier(args, &tiers->leaders, result, sum, tiers->root_host);
    }
}

/* A host's operands are not next to each other in the order, so they reach the root unreduced. */
static void gathered(reducing_t args, const skiff_team_t *team, const skiff_span_t *result,
                     skiff_span_t operand, int root)
{
    skiff_schedule_t *schedule = args.schedule;
    skiff_blocks_t all = skiff_blocks_even(NULL, operand.size, team->own == root ? team->size : 0);

    all.all = skiff_schedule_scratch(schedule, all.all.size);
    skiff_gather_steps(schedule, team, all.all.data, operand, root);
    if (team->own != root) {
        return;
    }
    skiff_schedule_copy(schedule, skiff_blocks_run(&all, root, 1), operand);
    skiff_schedule_copy(schedule, *result, skiff_blocks_run(&all, team->size - 1, 1));
    for (int index = team->size - 1; index-- > 0;) {
        skiff_schedule_reduce(schedule, args.reduction, *result,
                              skiff_blocks_run(&all, index, 1).data, result->data);
    }
}

bool skiff_reduces_by_host(const skiff_hosts_t *hosts, const skiff_reduction_t *reduction,
                           size_t size)
{
    return skiff_reduces_in_tiers(hosts, reduction) ||
           size <= SKIFF_REDUCE_MAX_GATHERED / (size_t)hosts->starts[hosts->count];
}

/* Only the root, an index in the team, looks at result. */
static void reduce(reducing_t args, const skiff_team_t *team, const skiff_span_t *result,
                   skiff_span_t operand, int root)
{
    const skiff_hosts_t *hosts = skiff_team_hosts(args.schedule, team);

    if (operand.size == 0) {
        return;
    }
    if (operand.size >= SKIFF_REDUCE_HALVING_MIN_SIZE && team->size > 1 &&
        operand.size / args.reduction->type->size >= (size_t)team->size) {
        skiff_reduce_halving_steps(args.schedule, team, args.reduction,
                                   team->own == root ? result->data : NULL, operand, root);
    } else if (hosts == NULL || !skiff_reduces_by_host(hosts, args.reduction, operand.size)) {
        in_tier(args, team, result, operand, root);
    } else if (skiff_reduces_in_tiers(hosts, args.reduction)) {
        skiff_tiers_t tiers = skiff_tiers(team, hosts, root);

        in_tiers(args, &tiers, result, operand);
    } else {
        gathered(args, team, result, operand, root);
    }
}

void skiff_reduce_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                        const skiff_reduction_t *reduction, skiff_span_t result,
                        skiff_span_t operand)
{
    reduce((reducing_t){schedule, NULL, reduction}, team, &result, operand, 0);
}

static inline reducing_t args_of(skiff_coll_t *call)
{
    return (reducing_t){&call->schedule, call, &call->reduction};
}

static UCS_F_NOINLINE void any_call(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    reduce(args_of(call), &team, &call->recv.first, call->send.first, call->root);
}

void skiff_reduce_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    skiff_span_t operand = call->send.first;

    skiff_pace(call, operand.size);
    if (ucs_unlikely(operand.size == 0 || operand.size >= SKIFF_REDUCE_HALVING_MIN_SIZE ||
                     !skiff_is_flat(call->schedule.comm))) {
        any_call(call);
        return;
    }
    by_tree(args_of(call), &team, &call->recv.first, operand, call->root);
}
