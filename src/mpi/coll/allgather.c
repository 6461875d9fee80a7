/*
 * Allgather: by dissemination, in log2 rounds; or around a ring, which keeps to two neighbours. On
 * several hosts, only the leaders disseminate small blocks.
 */
#include "coll.h"

#define SKIFF_RING_MIN_BLOCK 32768 /* on average */

/* A run of blocks that goes around the end is two messages. */
static inline void run_send(skiff_schedule_t *schedule, int peer, const skiff_blocks_t *blocks,
                            int first, int count)
{
    skiff_schedule_send(schedule, peer, skiff_blocks_run(blocks, first, count));
    if (first + count > blocks->count) {
        skiff_schedule_send(schedule, peer,
                            skiff_blocks_run(blocks, 0, first + count - blocks->count));
    }
}

/* It also waits for all transfers. */
static inline void run_recv(skiff_schedule_t *schedule, int peer, const skiff_blocks_t *blocks,
                            int first, int count)
{
    if (first + count > blocks->count) {
        skiff_schedule_irecv(schedule, peer, skiff_blocks_run(blocks, first, count));
        count += first - blocks->count;
        first = 0;
    }
    skiff_schedule_recv(schedule, peer, skiff_blocks_run(blocks, first, count));
}

/* After the round for a distance, each rank has twice that many blocks, from its own on. */
static UCS_F_ALWAYS_INLINE void disseminate(skiff_schedule_t *schedule, const skiff_team_t *team,
                                            const skiff_blocks_t *blocks)
{
    for (int distance = 1; distance < team->size; distance *= 2) {
        int count = ucs_min(distance, team->size - distance);
        int from = skiff_wrap(team->own + distance, team->size);

        run_send(schedule, skiff_team_rank(team, -distance), blocks, team->own, count);
        run_recv(schedule, skiff_team_member(team, from), blocks, from, count);
    }
}

/* Whether the scatter has given a place the blocks from distance to twice that, after its own. */
static bool has_from_scatter(int places, int place, int distance)
{
    return place == 0 || ((place & -place) >= 2 * distance && place + 2 * distance <= places);
}

void skiff_allgather_scattered_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                                     int place, const skiff_blocks_t *blocks)
{
    int places = team->size;

    for (int distance = 1; distance < places; distance *= 2) {
        int count = ucs_min(distance, places - distance);

        /* A block that is about to be received again may still be on its way out. */
        if (place != 0) {
            skiff_schedule_wait(schedule);
        }
        if (!has_from_scatter(places, skiff_wrap(place - distance, places), distance)) {
            run_send(schedule, skiff_team_rank(team, -distance), blocks, place, count);
        }
        if (!has_from_scatter(places, place, distance)) {
            run_recv(schedule, skiff_team_rank(team, distance), blocks,
                     skiff_wrap(place + distance, places), count);
        }
    }
}

static void ring(skiff_coll_t *call, const skiff_team_t *team, skiff_span_t own)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_span_t passed = own;

    for (int distance = 1; distance < team->size; distance++) {
        skiff_send_block(schedule, skiff_team_rank(team, 1), passed);
        passed = skiff_side_block(&call->recv, skiff_team_rank(team, -distance));
        skiff_recv_block(schedule, skiff_team_rank(team, -1), passed);
    }
    skiff_schedule_copy(schedule, skiff_side_block(&call->recv, team->own), own);
}

/* The rank whose block is at that place. order is NULL for the order of the ranks. */
static inline int rank_at(const int *order, int place)
{
    return order != NULL ? order[place] : place;
}

/* The blocks, one behind the other. Their data is NULL unless the user's blocks lie just so. */
static UCS_F_ALWAYS_INLINE bool blocks_measure(skiff_coll_t *call, const int *order, int count,
                                               skiff_blocks_t *blocks)
{
    skiff_span_t all = {NULL, 0};
    bool abut = true;
    size_t *offsets;

    if (call->recv.blocks == NULL) {
        *blocks = skiff_blocks_even(order == NULL ? call->recv.first.data : NULL,
                                    call->recv.first.size, count);
        return true;
    }
    offsets = (size_t *)skiff_schedule_scratch(&call->schedule, (count + 1) * sizeof(size_t)).data;
    if (offsets == NULL) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        skiff_span_t block = call->recv.blocks[rank_at(order, i)];

        all.data = all.size == 0 ? block.data : all.data;
        abut &= block.size == 0 || block.data == skiff_address(all.data, (MPI_Aint)all.size);
        offsets[i] = all.size;
        all.size += block.size;
    }
    offsets[count] = all.size;
    *blocks = (skiff_blocks_t){{abut ? all.data : NULL, all.size}, count, 0, offsets};
    return true;
}

/* Puts this rank's block at its place. Returns whether the blocks had to go to scratch memory. */
static UCS_F_ALWAYS_INLINE bool blocks_open(skiff_schedule_t *schedule, skiff_blocks_t *blocks,
                                            int place, skiff_span_t own)
{
    bool is_copy = blocks->all.data == NULL;

    if (is_copy) {
        blocks->all = skiff_schedule_scratch(schedule, blocks->all.size);
    }
    skiff_schedule_copy(schedule, skiff_blocks_run(blocks, place, 1), own);
    return is_copy;
}

static void blocks_copy_out(skiff_coll_t *call, const int *order, const skiff_blocks_t *blocks)
{
    for (int place = 0; place < blocks->count; place++) {
        skiff_schedule_copy(&call->schedule, skiff_side_block(&call->recv, rank_at(order, place)),
                            skiff_blocks_run(blocks, place, 1));
    }
}

/* The blocks of each host are one block here. */
static void among_leaders(skiff_schedule_t *schedule, const skiff_team_t *leaders,
                          const skiff_hosts_t *hosts, const skiff_blocks_t *blocks)
{
    size_t *offsets =
        (size_t *)skiff_schedule_scratch(schedule, (hosts->count + 1) * sizeof(size_t)).data;

    if (offsets == NULL) {
        return;
    }
    for (int host = 0; host <= hosts->count; host++) {
        offsets[host] = skiff_blocks_offset(blocks, hosts->starts[host]);
    }
    disseminate(schedule, leaders, &(skiff_blocks_t){blocks->all, hosts->count, 0, offsets});
}

/* The blocks travel in the order of their hosts. It is given them in the order of the ranks. */
static UCS_F_NOINLINE void by_host(skiff_coll_t *call, const skiff_hosts_t *hosts,
                                   skiff_blocks_t blocks, skiff_span_t own)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_tiers_t tiers = skiff_tiers(&team, hosts, 0);
    int place = hosts->starts[hosts->own] + hosts->member_index;
    const int *order = NULL;
    skiff_route_t route;
    bool is_copy;

    if (!hosts->is_consecutive) {
        order = skiff_route_order(schedule, &team, hosts, 0);
        if (order == NULL || !blocks_measure(call, order, team.size, &blocks)) {
            return;
        }
    }
    is_copy = blocks_open(schedule, &blocks, place, own);
    skiff_route_init(&route, &tiers.local, NULL, 0);
    skiff_route_gather(schedule, &route, &blocks, place);
    skiff_schedule_wait(schedule);
    if (tiers.leads) {
        among_leaders(schedule, &tiers.leaders, hosts, &blocks);
    }
    skiff_tree_bcast_steps(schedule, &tiers.local, blocks.all, 0);
    if (is_copy) {
        blocks_copy_out(call, order, &blocks);
    }
}

/* The choice rests on the total alone: each rank may place the blocks in its own way. */
void skiff_allgather_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_span_t own = call->in_place ? skiff_side_block(&call->recv, team.own) : call->send.first;
    const skiff_hosts_t *hosts = skiff_team_hosts(schedule, &team);
    skiff_blocks_t blocks;

    if (!blocks_measure(call, NULL, team.size, &blocks)) {
        return;
    }
    if (call->recv.blocks == NULL) {
        skiff_pace_synchronizing(call, blocks.all.size);
    } else {
        skiff_pace(call, blocks.all.size);
    }
    if (blocks.all.size == 0 || blocks.all.size >= (size_t)SKIFF_RING_MIN_BLOCK * team.size) {
        ring(call, &team, own);
    } else if (hosts != NULL && blocks.all.size <= (size_t)SKIFF_TREE_MAX_BLOCK * team.size) {
        by_host(call, hosts, blocks, own);
    } else {
        bool is_copy = blocks_open(schedule, &blocks, team.own, own);

        disseminate(schedule, &team, &blocks);
        if (is_copy) {
            blocks_copy_out(call, NULL, &blocks);
        }
    }
}
