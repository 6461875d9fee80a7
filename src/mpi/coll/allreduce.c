/*
 * Reductions over a butterfly. Small data goes by recursive doubling. For large data each round
 * halves what a rank is in charge of, and the halves are gathered at the end (Rabenseifner), so no
 * rank sends more than twice the data. Partners are near ranks first, so the operands keep their
 * order and every rank gets the same bits. On several hosts, only the leaders do that for small
 * data.
 */
#include "coll.h"
#include "mcast/mcast.h"

#define SKIFF_HALVING_MIN_SIZE 32768

/*
 * In a butterfly of one round, halving saves arithmetic but no bytes, and adds a rendezvous. So it
 * pays only for large data.
 */
#define SKIFF_ONE_ROUND_HALVING_MIN_SIZE (1UL << 20)

/* Larger data is reduced a segment at a time, which bounds the scratch memory. */
#define SKIFF_MIN_SEGMENT       (4UL << 20)
#define SKIFF_SEGMENT_PER_PLACE (64UL << 10)

#define SKIFF_MULTICAST_MAX_RESULT 2048

#define SKIFF_ALL_RANKS (-1) /* as a root */

/* A power of two of the ranks have a place. Each of the first few stands for a pair of ranks. */
typedef struct {
    skiff_schedule_t *schedule;
    const skiff_team_t *team;
    const skiff_reduction_t *reduction;
    int root;
    int places;
    int pairs;
    int place;
    char *incoming;
} butterfly_t;

static inline int place_of(const butterfly_t *fly, int index)
{
    return index < 2 * fly->pairs ? index / 2 : index - fly->pairs;
}

/* The index in the team of the rank that has a place. Of a pair it is the root, or the second. */
static inline int index_at(const butterfly_t *fly, int place)
{
    if (place >= fly->pairs) {
        return place + fly->pairs;
    }
    return fly->root == 2 * place ? fly->root : 2 * place + 1;
}

static UCS_F_ALWAYS_INLINE int partner(const butterfly_t *fly, int bit)
{
    return skiff_team_member(fly->team, index_at(fly, fly->place ^ bit));
}

static inline int places_for(int ranks)
{
    return 1 << (31 - __builtin_clz(ranks));
}

static inline butterfly_t butterfly(skiff_schedule_t *schedule, const skiff_team_t *team,
                                    const skiff_reduction_t *reduction, int root)
{
    int places = places_for(team->size);
    butterfly_t fly = {schedule, team, reduction, root, places, team->size - places, 0, NULL};

    fly.place = place_of(&fly, team->own);
    return fly;
}

/*
 * Receives the peer's value, and reduces it with this rank's in the order of their ranks. If it
 * can, it receives into the result, so that one buffer fewer passes through the cache.
 */
static UCS_F_ALWAYS_INLINE void recv_reduce(const butterfly_t *fly, int peer, bool peer_is_lower,
                                            skiff_span_t result, const char *own)
{
    char *theirs =
        result.data != own && fly->reduction->reducer != NULL ? result.data : fly->incoming;

    skiff_schedule_recv(fly->schedule, peer, (skiff_span_t){theirs, result.size});
    skiff_schedule_reduce(fly->schedule, fly->reduction, result, peer_is_lower ? theirs : own,
                          peer_is_lower ? own : theirs);
}

static UCS_F_ALWAYS_INLINE void doubling(const butterfly_t *fly, skiff_span_t result,
                                         skiff_span_t partial)
{
    for (int bit = 1; bit < fly->places; bit *= 2) {
        int peer = partner(fly, bit);

        skiff_schedule_send(fly->schedule, peer, partial);
        recv_reduce(fly, peer, (fly->place & bit) != 0, result, partial.data);
        partial = result;
    }
}

/* partial is this rank's value so far. The result ends up whole at each rank that is to have it. */
// NOLINTNEXTLINE(misc-no-recursion): once for each round
static void halving(const butterfly_t *fly, int bit, skiff_span_t result, skiff_span_t partial)
{
    size_t unit = fly->reduction->type->size;
    size_t lower_size = result.size / unit / 2 * unit;
    bool is_upper = (fly->place & bit) != 0;
    size_t kept_size = is_upper ? result.size - lower_size : lower_size;
    size_t kept_offset = is_upper ? lower_size : 0;
    size_t given_offset = is_upper ? 0 : lower_size;
    skiff_span_t kept = skiff_span_part(result, kept_offset, kept_size);
    int from_root = fly->root != SKIFF_ALL_RANKS ? fly->place ^ place_of(fly, fly->root) : 0;
    int peer = partner(fly, bit);

    skiff_schedule_send(fly->schedule, peer,
                        skiff_span_part(partial, given_offset, result.size - kept_size));
    recv_reduce(fly, peer, is_upper, kept, skiff_span_part(partial, kept_offset, kept_size).data);
    if (2 * bit < fly->places) {
        halving(fly, 2 * bit, kept, kept);
    }

    /* Towards a root, a rank sends once, at the highest bit in which it differs from the root. */
    if (fly->root == SKIFF_ALL_RANKS || (from_root >= bit && from_root < 2 * bit)) {
        skiff_schedule_send(fly->schedule, peer, kept);
    }
    if (from_root < bit) {
        skiff_schedule_recv(fly->schedule, peer,
                            skiff_span_part(result, given_offset, result.size - kept_size));
    }
}

/* The rank of a pair that has no place gives its operand to the other, and gets the result back. */
static UCS_F_ALWAYS_INLINE void reduce_span(const butterfly_t *fly, skiff_span_t result,
                                            skiff_span_t operand, bool by_halving)
{
    skiff_schedule_t *schedule = fly->schedule;
    int own = fly->team->own;
    bool is_paired = own < 2 * fly->pairs;
    int mate = is_paired ? skiff_team_member(fly->team, own ^ 1) : MPI_PROC_NULL;

    if (is_paired && index_at(fly, fly->place) != own) {
        skiff_schedule_send(schedule, mate, operand);
        skiff_schedule_wait(schedule);
        if (fly->root == SKIFF_ALL_RANKS) {
            skiff_schedule_recv(schedule, mate, result);
        }
        return;
    }
    if (is_paired) {
        recv_reduce(fly, mate, own % 2 != 0, result, operand.data);
        operand = result;
    }
    if (by_halving) {
        halving(fly, 1, result, operand);
    } else {
        doubling(fly, result, operand);
    }
    if (is_paired && fly->root == SKIFF_ALL_RANKS) {
        skiff_schedule_send(schedule, mate, result);
        skiff_schedule_wait(schedule);
    }
}

/* The team has two ranks or more. */
void skiff_reduce_halving_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                                const skiff_reduction_t *reduction, char *result,
                                skiff_span_t operand, int root)
{
    butterfly_t fly = butterfly(schedule, team, reduction, root);
    bool has_result = root == SKIFF_ALL_RANKS || root == team->own;
    size_t unit = reduction->type->size;
    size_t most = ucs_max(SKIFF_MIN_SEGMENT, SKIFF_SEGMENT_PER_PLACE * fly.places);
    size_t segment = ucs_min(operand.size, ucs_max(most / unit, (size_t)fly.places) * unit);
    skiff_span_t room = has_result ? (skiff_span_t){result, operand.size}
                                   : skiff_schedule_scratch(schedule, segment);

    fly.incoming = skiff_schedule_scratch(schedule, segment).data;
    for (size_t offset = 0; offset < operand.size; offset += segment) {
        size_t size = ucs_min(segment, operand.size - offset);

        reduce_span(&fly, skiff_span_part(room, has_result ? offset : 0, size),
                    skiff_span_part(operand, offset, size), true);
        skiff_schedule_wait(schedule); /* the next segment may use the same room */
    }
}

/* call is NULL for a schedule that is no call of the user's. */
static UCS_F_ALWAYS_INLINE void by_doubling(skiff_schedule_t *schedule, skiff_coll_t *call,
                                            const skiff_team_t *team,
                                            const skiff_reduction_t *reduction, skiff_span_t result,
                                            skiff_span_t operand)
{
    butterfly_t fly = butterfly(schedule, team, reduction, SKIFF_ALL_RANKS);

    if (team->size == 1 || operand.size == 0) {
        skiff_schedule_copy(schedule, result, operand);
        return;
    }
    fly.incoming = call != NULL ? skiff_coll_scratch(call, operand.size).data
                                : skiff_schedule_scratch(schedule, operand.size).data;
    reduce_span(&fly, result, operand, false);
}

/* A butterfly has one round among two or three ranks, and needs an item for each of its places. */
static inline bool halving_pays(int ranks, const skiff_reduction_t *reduction, size_t size)
{
    return size >= SKIFF_HALVING_MIN_SIZE && ranks > 1 &&
           (ranks > 3 || size >= SKIFF_ONE_ROUND_HALVING_MIN_SIZE) &&
           size / reduction->type->size >= (size_t)places_for(ranks);
}

static void by_butterfly(skiff_schedule_t *schedule, const skiff_team_t *team,
                         const skiff_reduction_t *reduction, skiff_span_t result,
                         skiff_span_t operand)
{
    if (halving_pays(team->size, reduction, operand.size)) {
        skiff_reduce_halving_steps(schedule, team, reduction, result.data, operand,
                                   SKIFF_ALL_RANKS);
    } else {
        by_doubling(schedule, NULL, team, reduction, result, operand);
    }
}

/* The team's first rank gets its sum, reduces that with the leaders if given, and hands it out. */
static void through_first(skiff_schedule_t *schedule, const skiff_team_t *team,
                          const skiff_team_t *leaders, const skiff_reduction_t *reduction,
                          skiff_span_t result, skiff_span_t operand)
{
    skiff_reduce_steps(schedule, team, reduction, result, operand);
    skiff_schedule_wait(schedule);
    if (leaders != NULL) {
        by_butterfly(schedule, leaders, reduction, result, result);
    }
    skiff_tree_bcast_steps(schedule, team, result, 0);
    skiff_schedule_wait(schedule);
}

/* For large data the leaders would be a bottleneck, and halving keeps every rank at work. */
static inline bool goes_by_host(skiff_schedule_t *schedule, const skiff_team_t *team,
                                const skiff_reduction_t *reduction, size_t size)
{
    const skiff_hosts_t *hosts = skiff_team_hosts(schedule, team);

    return hosts != NULL && size != 0 && size < SKIFF_HALVING_MIN_SIZE &&
           skiff_reduces_by_host(hosts, reduction, size);
}

static UCS_F_NOINLINE void by_host(skiff_schedule_t *schedule, const skiff_team_t *team,
                                   const skiff_reduction_t *reduction, skiff_span_t result,
                                   skiff_span_t operand)
{
    skiff_tiers_t tiers = skiff_tiers(team, team->group->hosts, 0);

    if (skiff_reduces_in_tiers(team->group->hosts, reduction)) {
        through_first(schedule, &tiers.local, tiers.leads ? &tiers.leaders : NULL, reduction,
                      result, operand);
    } else {
        through_first(schedule, team, NULL, reduction, result, operand);
    }
}

void skiff_allreduce_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                           const skiff_reduction_t *reduction, char *result, skiff_span_t operand)
{
    skiff_span_t sum = {result, operand.size};

    if (goes_by_host(schedule, team, reduction, operand.size)) {
        by_host(schedule, team, reduction, sum, operand);
    } else {
        by_butterfly(schedule, team, reduction, sum, operand);
    }
}

static UCS_F_NOINLINE void without_group(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_allreduce_steps(&call->schedule, &team, &call->reduction, call->recv.first.data,
                          call->send.first);
}

/* Rank 0 gets the result, and multicasts it. */
static void with_group(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);

    if (!skiff_mcast_is_ready(call)) {
        without_group(call);
        return;
    }
    skiff_reduce_steps(schedule, &team, &call->reduction, call->recv.first, call->send.first);
    skiff_schedule_wait(schedule);
    call->root = 0;
    skiff_mcast_bcast_steps(call);
}

static UCS_F_NOINLINE void any_call(skiff_coll_t *call)
{
    size_t size = call->send.first.size;

    if (skiff_mcast_may_serve(call) && size != 0 && size <= SKIFF_MULTICAST_MAX_RESULT) {
        skiff_mcast_take_turn(call, with_group);
    } else {
        without_group(call);
    }
}

void skiff_allreduce_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_pace_synchronizing(call, call->send.first.size);
    if (ucs_unlikely(call->state->mcast != NULL || !skiff_is_flat(call->schedule.comm) ||
                     call->send.first.size >= SKIFF_HALVING_MIN_SIZE)) {
        any_call(call);
        return;
    }
    by_doubling(&call->schedule, call, &team, &call->reduction, call->recv.first, call->send.first);
}
