/*
 * Collectives between two groups. They run on the communicator of both, in which the local group is
 * a team. Data for all of a group crosses to its first rank, its leader, which broadcasts it.
 *
 * Ranks beside a root know neither it nor any size, so flow control charges all calls alike.
 */
#include "coll.h"

static const skiff_inter_t *inter_of(const skiff_coll_t *call)
{
    return ucs_container_of(call->schedule.comm, skiff_inter_t, both);
}

static skiff_team_t local_team(const skiff_coll_t *call)
{
    const skiff_inter_t *inter = inter_of(call);

    return (skiff_team_t){inter->local, inter->local_size, inter->both.rank - inter->local[0]};
}

static int remote_rank(const skiff_coll_t *call, int index)
{
    return inter_of(call)->remote[index];
}

/* The leader receives the data from that remote rank, and the whole group ends up with it. */
static void recv_and_share(skiff_coll_t *call, int from, skiff_span_t span)
{
    skiff_team_t team = local_team(call);

    if (team.own == 0) {
        skiff_schedule_recv(&call->schedule, remote_rank(call, from), span);
    }
    skiff_tree_bcast_steps(&call->schedule, &team, span, 0);
}

/* The group reduces its operands, and its leader sends the result to that remote rank. */
static void reduce_and_send(skiff_coll_t *call, int to, skiff_span_t operand)
{
    skiff_team_t team = local_team(call);
    skiff_span_t sum = operand;

    if (team.size > 1) {
        sum = skiff_schedule_scratch(&call->schedule, team.own == 0 ? operand.size : 0);
        skiff_reduce_steps(call, &team, sum, operand);
    }
    if (team.own == 0) {
        skiff_schedule_send(&call->schedule, remote_rank(call, to), sum);
    }
}

static void recv_from_each(skiff_coll_t *call)
{
    for (int i = 0; i < inter_of(call)->remote_size; i++) {
        skiff_schedule_irecv(&call->schedule, remote_rank(call, i),
                             skiff_side_block(&call->recv, i));
    }
}

void skiff_inter_bcast_plan(skiff_coll_t *call)
{
    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    if (call->root == MPI_ROOT) {
        skiff_schedule_send(&call->schedule, remote_rank(call, 0), call->recv.first);
    } else if (call->root != MPI_PROC_NULL) {
        recv_and_share(call, call->root, call->recv.first);
    }
}

/* As within one group, a v form accepts a receive count that is too large. */
void skiff_inter_gather_plan(skiff_coll_t *call)
{
    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    if (call->root == MPI_ROOT) {
        call->schedule.accepts_short = call->recv.blocks != NULL;
        recv_from_each(call);
    } else if (call->root != MPI_PROC_NULL) {
        skiff_schedule_send(&call->schedule, remote_rank(call, call->root), call->send.first);
    }
}

void skiff_inter_scatter_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    if (call->root == MPI_ROOT) {
        for (int i = 0; i < inter_of(call)->remote_size; i++) {
            skiff_schedule_send(schedule, remote_rank(call, i), skiff_side_block(&call->send, i));
            if ((i + 1) % SKIFF_MAX_IN_FLIGHT == 0) {
                skiff_schedule_wait(schedule);
            }
        }
    } else if (call->root != MPI_PROC_NULL) {
        skiff_schedule_recv(schedule, remote_rank(call, call->root), call->recv.first);
    }
}

void skiff_inter_scatterv_plan(skiff_coll_t *call)
{
    call->schedule.accepts_short = true;
    skiff_inter_scatter_plan(call);
}

/* Copies uneven blocks to or from one message. */
static void blocks_copy(skiff_coll_t *call, skiff_span_t message, bool pack)
{
    size_t offset = 0;

    for (int i = 0; i < inter_of(call)->remote_size; i++) {
        skiff_span_t block = call->recv.blocks[i];
        skiff_span_t place = skiff_span_part(message, offset, block.size);

        skiff_schedule_copy(&call->schedule, pack ? place : block, pack ? block : place);
        offset += block.size;
    }
}

void skiff_inter_allgather_plan(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = local_team(call);
    int count = inter_of(call)->remote_size;
    skiff_span_t all = {NULL, 0};

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    skiff_schedule_send(schedule, remote_rank(call, 0), call->send.first);
    if (team.own == 0) {
        recv_from_each(call);
        skiff_schedule_wait(schedule);
    }
    if (call->recv.blocks == NULL) {
        skiff_tree_bcast_steps(schedule, &team, skiff_side_run(&call->recv, count), 0);
        return;
    }
    for (int i = 0; i < count; i++) {
        all.size += call->recv.blocks[i].size;
    }
    all = skiff_schedule_scratch(schedule, all.size);
    if (team.own == 0) {
        blocks_copy(call, all, true);
    }
    skiff_tree_bcast_steps(schedule, &team, all, 0);
    if (team.own != 0) {
        blocks_copy(call, all, false);
    }
}

void skiff_inter_reduce_plan(skiff_coll_t *call)
{
    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    if (call->root == MPI_ROOT) {
        skiff_schedule_recv(&call->schedule, remote_rank(call, 0), call->recv.first);
    } else if (call->root != MPI_PROC_NULL) {
        reduce_and_send(call, call->root, call->send.first);
    }
}

void skiff_inter_allreduce_plan(skiff_coll_t *call)
{
    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    reduce_and_send(call, 0, call->send.first);
    recv_and_share(call, 0, call->recv.first);
}

/* The operand has a block for each local rank, and the result is cut up in the same way. */
void skiff_inter_reduce_scatter_plan(skiff_coll_t *call)
{
    skiff_team_t team = local_team(call);
    skiff_span_t operand = skiff_side_run(&call->send, team.size);
    skiff_span_t own = skiff_side_block(&call->send, team.own);
    skiff_span_t sums;

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    sums = skiff_schedule_scratch(&call->schedule, operand.size);
    reduce_and_send(call, 0, operand);
    recv_and_share(call, 0, sums);
    skiff_schedule_copy(
        &call->schedule, call->recv.first,
        skiff_span_part(sums, (uintptr_t)own.data - (uintptr_t)operand.data, own.size));
}
