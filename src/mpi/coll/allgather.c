/* Allgather: by dissemination, in log2 rounds; or around a ring, which keeps to two neighbours. */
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
void skiff_allgather_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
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

/* Uneven blocks, one behind the other. Their data is NULL unless the user's blocks lie just so. */
static bool blocks_measure(skiff_coll_t *call, int count, skiff_blocks_t *blocks)
{
    size_t *offsets =
        (size_t *)skiff_schedule_scratch(&call->schedule, (count + 1) * sizeof(size_t)).data;
    skiff_span_t all = {NULL, 0};
    bool abut = true;

    if (offsets == NULL) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        skiff_span_t block = call->recv.blocks[i];

        all.data = all.size == 0 ? block.data : all.data;
        abut &= block.size == 0 || block.data == skiff_address(all.data, (MPI_Aint)all.size);
        offsets[i] = all.size;
        all.size += block.size;
    }
    offsets[count] = all.size;
    *blocks = (skiff_blocks_t){{abut ? all.data : NULL, all.size}, count, 0, offsets};
    return true;
}

/* The choice rests on the total alone: each rank may place the blocks in its own way. */
void skiff_allgather_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_span_t own = call->in_place ? skiff_side_block(&call->recv, team.own) : call->send.first;
    skiff_blocks_t blocks;
    bool has_gaps;

    if (call->recv.blocks == NULL) {
        blocks = skiff_blocks_even(call->recv.first.data, call->recv.first.size, team.size);
        skiff_pace_synchronizing(call, blocks.all.size);
    } else if (blocks_measure(call, team.size, &blocks)) {
        skiff_pace(call, blocks.all.size);
    } else {
        return;
    }
    if (blocks.all.size == 0 || blocks.all.size >= (size_t)SKIFF_RING_MIN_BLOCK * team.size) {
        ring(call, &team, own);
        return;
    }
    has_gaps = blocks.all.data == NULL;
    if (has_gaps) {
        blocks.all = skiff_schedule_scratch(schedule, blocks.all.size);
    }
    skiff_schedule_copy(schedule, skiff_blocks_run(&blocks, team.own, 1), own);
    skiff_allgather_steps(schedule, &team, &blocks);
    for (int i = 0; has_gaps && i < team.size; i++) {
        skiff_schedule_copy(schedule, skiff_side_block(&call->recv, i),
                            skiff_blocks_run(&blocks, i, 1));
    }
}
