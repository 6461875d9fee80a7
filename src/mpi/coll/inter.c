/*
 * Collectives between two groups. They run on the communicator of both, in which the local group is
 * a team. Data for all of a group crosses to its first rank, its leader, which broadcasts it.
 *
 * Ranks beside a root know neither it nor any size, so flow control charges all calls alike.
 */
#include "bundle.h"
#include "coll.h"

static const skiff_inter_t *inter_of(const skiff_coll_t *call)
{
    return ucs_container_of(call->schedule.comm, skiff_inter_t, both);
}

static skiff_team_t local_team(const skiff_coll_t *call)
{
    const skiff_inter_t *inter = inter_of(call);

    return (skiff_team_t){.size = inter->local_size,
                          .own = inter->both.rank - inter->local[0],
                          .base = inter->local[0],
                          .group = inter->both.sides[0]};
}

static skiff_team_t remote_team(const skiff_coll_t *call)
{
    const skiff_inter_t *inter = inter_of(call);

    return (skiff_team_t){.size = inter->remote_size,
                          .own = MPI_UNDEFINED,
                          .base = inter->remote[0],
                          .group = inter->both.sides[1]};
}

/* Whether the team's blocks go in bundles. block is any of them, and matters if they are even. */
static bool is_bundled(skiff_coll_t *call, skiff_team_t team, const skiff_span_t *block,
                       bool is_even)
{
    return skiff_bundles_pay(&call->schedule, &team) &&
           (!is_even || block->size <= SKIFF_TREE_MAX_BLOCK);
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
        skiff_reduce_steps(&call->schedule, &team, &call->reduction, sum, operand);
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

static void send_to_each(skiff_coll_t *call)
{
    for (int i = 0; i < inter_of(call)->remote_size; i++) {
        skiff_schedule_send(&call->schedule, remote_rank(call, i),
                            skiff_side_block(&call->send, i));
        if ((i + 1) % SKIFF_MAX_IN_FLIGHT == 0) {
            skiff_schedule_wait(&call->schedule);
        }
    }
}

/* The group that has the blocks, and the root as a rank among both. This rank takes part. */
static skiff_team_t rooted_team(const skiff_coll_t *call, int *root)
{
    *root = call->root == MPI_ROOT ? call->schedule.comm->rank : remote_rank(call, call->root);
    return call->root == MPI_ROOT ? remote_team(call) : local_team(call);
}

static void gather(skiff_coll_t *call, bool is_even)
{
    int root;
    skiff_team_t team = rooted_team(call, &root);
    bool is_root = call->root == MPI_ROOT;

    if (is_bundled(call, team, is_root ? &call->recv.first : &call->send.first, is_even)) {
        skiff_bundled_gather(call, &team, root);
    } else if (is_root) {
        recv_from_each(call);
    } else {
        skiff_schedule_send(&call->schedule, root, call->send.first);
    }
}

static void scatter(skiff_coll_t *call, bool is_even)
{
    int root;
    skiff_team_t team = rooted_team(call, &root);
    bool is_root = call->root == MPI_ROOT;

    if (is_bundled(call, team, is_root ? &call->send.first : &call->recv.first, is_even)) {
        skiff_bundled_scatter(call, &team, root);
    } else if (is_root) {
        send_to_each(call);
    } else {
        skiff_schedule_recv(&call->schedule, root, call->recv.first);
    }
}

/* As within one group, a v form accepts a receive count that is too large. */
static void blocks_plan(skiff_coll_t *call, void (*steps)(skiff_coll_t *, bool), bool is_even)
{
    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    call->schedule.accepts_short = !is_even;
    if (call->root != MPI_PROC_NULL) {
        steps(call, is_even);
    }
}

void skiff_inter_gather_plan(skiff_coll_t *call)
{
    blocks_plan(call, gather, true);
}

void skiff_inter_gatherv_plan(skiff_coll_t *call)
{
    blocks_plan(call, gather, false);
}

void skiff_inter_scatter_plan(skiff_coll_t *call)
{
    blocks_plan(call, scatter, true);
}

void skiff_inter_scatterv_plan(skiff_coll_t *call)
{
    blocks_plan(call, scatter, false);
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

/* The leader has the remote group's blocks, and the whole group ends up with them. */
static void blocks_share(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_team_t team = local_team(call);
    int count = inter_of(call)->remote_size;
    skiff_span_t all = {NULL, 0};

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

/* In an allgather, each group's blocks are gathered at the other group's leader. */
static bool sends_bundles(skiff_coll_t *call)
{
    return is_bundled(call, local_team(call), &call->send.first, call->recv.blocks == NULL);
}

static bool receives_bundles(skiff_coll_t *call)
{
    return local_team(call).own == 0 &&
           is_bundled(call, remote_team(call), &call->recv.first, call->recv.blocks == NULL);
}

/*
 * A stage waits for its sends, so blocks that go straight leave only when the leader expects them.
 */
static void allgather_end(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;

    if (sends_bundles(call)) {
        skiff_bundle_send_large(call, remote_rank(call, 0));
    } else {
        skiff_schedule_send(schedule, remote_rank(call, 0), call->send.first);
    }
    if (receives_bundles(call)) {
        skiff_bundles_unpack(call);
    } else if (local_team(call).own == 0) {
        recv_from_each(call);
    }
    if (local_team(call).own == 0) {
        skiff_schedule_wait(schedule);
    }
    blocks_share(call);
}

static void allgather_cross(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;
    skiff_team_t remote = remote_team(call);

    if (sends_bundles(call)) {
        skiff_bundle_pass_up(call);
    }
    if (!receives_bundles(call)) {
        allgather_end(schedule);
        return;
    }
    skiff_bundles_collect(call, &remote, schedule->comm->rank);
    skiff_schedule_then(schedule, allgather_end);
}

void skiff_inter_allgather_plan(skiff_coll_t *call)
{
    skiff_team_t team = local_team(call);

    skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    if (!sends_bundles(call)) {
        allgather_cross(&call->schedule);
        return;
    }
    skiff_bundles_collect(call, &team, remote_rank(call, 0));
    skiff_schedule_then(&call->schedule, allgather_cross);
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
