/* Alltoall: tiny even blocks in log2 rounds (Bruck), and any others straight to their rank. */
#include "coll.h"

#define SKIFF_BRUCK_MAX_BLOCK 256
#define SKIFF_BRUCK_MIN_RANKS 8 /* with fewer it saves too few messages */

/* Copies the blocks whose index has that bit to or from a message, and returns the message. */
static skiff_span_t bruck_select(skiff_schedule_t *schedule, const skiff_blocks_t *held, int bit,
                                 skiff_span_t room, bool pack)
{
    size_t size = 0;

    for (int first = bit; first < held->count; first += 2 * bit) {
        skiff_span_t run = skiff_blocks_run(held, first, bit);
        skiff_span_t place = skiff_span_part(room, size, run.size);

        skiff_schedule_copy(schedule, pack ? place : run, pack ? run : place);
        size += run.size;
    }
    return skiff_span_part(room, 0, size);
}

/* The block at an index has that far to go, and takes a hop for each bit of the index. */
static void bruck(skiff_coll_t *call, const skiff_team_t *team, skiff_span_t first)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_blocks_t send = skiff_blocks_even(first.data, first.size, team->size);
    skiff_blocks_t held = send;
    skiff_span_t outgoing = skiff_schedule_scratch(schedule, send.all.size / 2);
    skiff_span_t incoming = skiff_schedule_scratch(schedule, send.all.size / 2);
    int ahead = team->size - team->own;

    held.all = skiff_schedule_scratch(schedule, send.all.size);
    skiff_schedule_copy(schedule, skiff_blocks_run(&held, 0, ahead),
                        skiff_blocks_run(&send, team->own, ahead));
    skiff_schedule_copy(schedule, skiff_blocks_run(&held, ahead, team->own),
                        skiff_blocks_run(&send, 0, team->own));
    for (int bit = 1; bit < team->size; bit *= 2) {
        skiff_span_t message = bruck_select(schedule, &held, bit, outgoing, true);

        skiff_schedule_send(schedule, skiff_team_rank(team, bit), message);
        skiff_schedule_recv(schedule, skiff_team_rank(team, -bit),
                            skiff_span_part(incoming, 0, message.size));
        bruck_select(schedule, &held, bit, incoming, false);
    }
    for (int i = 0; i < team->size; i++) {
        skiff_schedule_copy(schedule, skiff_side_block(&call->recv, skiff_team_rank(team, -i)),
                            skiff_blocks_run(&held, i, 1));
    }
}

/* Each rank starts with its neighbour, so that no one rank gets all the first messages. */
static void direct(skiff_coll_t *call, const skiff_team_t *team)
{
    skiff_schedule_t *schedule = &call->schedule;

    for (int distance = 1; distance < team->size; distance++) {
        int from = skiff_team_rank(team, -distance);
        int to = skiff_team_rank(team, distance);

        skiff_send_block(schedule, to, skiff_side_block(&call->send, to));
        if (distance % SKIFF_MAX_IN_FLIGHT == 0 || distance == team->size - 1) {
            skiff_recv_block(schedule, from, skiff_side_block(&call->recv, from));
        } else {
            skiff_irecv_block(schedule, from, skiff_side_block(&call->recv, from));
        }
    }
    skiff_schedule_copy(schedule, skiff_side_block(&call->recv, team->own),
                        skiff_side_block(&call->send, team->own));
}

/* In place. In each round the ranks with one sum are pairs, so one block of memory is enough. */
static void swap(skiff_coll_t *call, const skiff_team_t *team)
{
    skiff_schedule_t *schedule = &call->schedule;
    size_t largest = 0;
    skiff_span_t room;

    for (int peer = 0; peer < team->size; peer++) {
        largest = ucs_max(largest, skiff_side_block(&call->recv, peer).size);
    }
    room = skiff_schedule_scratch(schedule, largest);
    for (int sum = 0; sum < team->size; sum++) {
        int peer = skiff_wrap(sum - team->own, team->size);
        skiff_span_t block = skiff_side_block(&call->recv, peer);
        skiff_span_t incoming = skiff_span_part(room, 0, block.size);

        if (peer != team->own && block.size != 0) {
            skiff_schedule_send(schedule, peer, block);
            skiff_schedule_recv(schedule, peer, incoming);
            skiff_schedule_copy(schedule, block, incoming);
        }
    }
}

void skiff_alltoall_plan(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);
    const skiff_side_t *send = call->in_place ? &call->recv : &call->send;
    bool is_even = send->blocks == NULL;

    if (is_even) {
        skiff_pace_synchronizing(call, send->first.size * team.size);
    } else {
        skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    }
    if (is_even && team.size >= SKIFF_BRUCK_MIN_RANKS && send->first.size != 0 &&
        send->first.size <= SKIFF_BRUCK_MAX_BLOCK) {
        bruck(call, &team, send->first);
    } else if (call->in_place) {
        swap(call, &team);
    } else {
        direct(call, &team);
    }
}
