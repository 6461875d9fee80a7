/*
 * Getting a group, as a nonblocking collective: the ranks say what they have, the leaders join, and
 * probes show that packets arrive. After each, an allreduce has all go on or give up together.
 */
#include "common/deadline.h"
#include "mcast.h"
#include "mpi/base/settings.h"
#include "mpi/launch/launcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#define SKIFF_PROBE_SENDERS 2 /* so that each of them, too, has one to hear */
#define SKIFF_PROBE_BURST   8
#define SKIFF_PROBE_WAIT    1e-3 /* the first; each later one is as long as all before it */

/* What a process brings to every join. */
enum {
    SKIFF_HAS_TRANSPORT = 1,
    SKIFF_HAS_FAILED = 2,    /* in a way that would stop any other group too */
    SKIFF_HAS_BEEN_TOLD = 4, /* a line has said why a communicator of its fell back */
    SKIFF_HAS_NO_SHARED_MEMORY = 8
};

/* Those of all ranks are ORed. Rank 0 names the group. */
typedef struct {
    uint64_t group;
    uint64_t flags;
} census_t;

/* All ranks take the minimum of each. */
typedef struct {
    int failed_rank;
    int chunk_size;
} ballot_t;

typedef struct {
    skiff_schedule_t super;
    skiff_mcast_t *mcast;
    skiff_reduction_t bitwise_or;
    skiff_reduction_t minimum;
    census_t census;
    ballot_t ballot;
    skiff_mc_reason_t reason; /* why this rank has failed */
    bool lasting;             /* it would fail with another group too */
    double waited;            /* for probes, by the plan; the same on all ranks */
    skiff_deadline_t deadline;
    unsigned probes_left;
} join_t;

static uint32_t history;

static void mcast_give_up(skiff_mcast_t *mcast)
{
    mcast->state = SKIFF_MCAST_UNUSED;
    if (mcast->channel != NULL) {
        skiff_channel_close(mcast->channel);
        mcast->channel = NULL;
    }
}

void skiff_mcast_destroy(skiff_mcast_t *mcast)
{
    if (mcast != NULL) {
        mcast_give_up(mcast);
        free(mcast);
    }
}

/* The lowest rank that has failed speaks for all, and does not repeat what has been said. */
static void fall_back(const join_t *join)
{
    uint32_t known = join->lasting ? SKIFF_HAS_FAILED : SKIFF_HAS_BEEN_TOLD;

    if (join->ballot.failed_rank == join->super.comm->rank &&
        ((join->census.flags | history) & known) == 0) {
        fprintf(stderr, "skiff: rank %d: broadcast falls back from multicast to the tree: %s\n",
                skiff_job.rank, join->reason.text);
    }
    history |= SKIFF_HAS_BEEN_TOLD | (join->lasting ? SKIFF_HAS_FAILED : 0);
    mcast_give_up(join->mcast);
}

static void allreduce_then(join_t *join, const skiff_reduction_t *reduction, void *data,
                           size_t size, skiff_stage_t then)
{
    skiff_team_t team = skiff_team_of(join->super.comm);

    skiff_allreduce_steps(&join->super, &team, reduction, data, (skiff_span_t){data, size});
    skiff_schedule_then(&join->super, then);
}

static void vote(join_t *join, bool failed, skiff_stage_t then)
{
    join->ballot.failed_rank = failed ? join->super.comm->rank : INT_MAX;
    allreduce_then(join, &join->minimum, &join->ballot, sizeof(join->ballot), then);
}

static bool probing_is_over(skiff_schedule_t *schedule)
{
    join_t *join = (join_t *)schedule;
    skiff_channel_t *channel = join->mcast->channel;

    if (channel == NULL) {
        return true;
    }
    while (join->probes_left != 0 && skiff_channel_probe(channel)) {
        join->probes_left--;
    }
    skiff_multicast_poll();
    join->lasting = !channel->heard_probe;
    return (!join->lasting && join->probes_left == 0) ||
           skiff_deadline_has_passed(&join->deadline, skiff_now());
}

static void probe_judge(skiff_schedule_t *schedule);

static void probe_vote(skiff_schedule_t *schedule)
{
    join_t *join = (join_t *)schedule;

    vote(join, join->lasting, probe_judge);
}

static void probe_begin(join_t *join)
{
    double wait = join->waited != 0 ? join->waited : SKIFF_PROBE_WAIT;

    join->waited += wait;
    join->deadline = skiff_deadline(skiff_now(), skiff_nanoseconds(wait));
    join->probes_left = join->mcast->nodes.place < SKIFF_PROBE_SENDERS ? SKIFF_PROBE_BURST : 0;
    skiff_schedule_until(&join->super, probing_is_over);
    skiff_schedule_then(&join->super, probe_vote);
}

/* A switch may take a while to act on a join, so silence gets further tries. */
static void probe_judge(skiff_schedule_t *schedule)
{
    join_t *join = (join_t *)schedule;

    if (join->ballot.failed_rank == INT_MAX) {
        join->mcast->state = SKIFF_MCAST_READY;
    } else if (join->waited < skiff_bcast_config.probe_time) {
        probe_begin(join);
    } else {
        snprintf(join->reason.text, sizeof(join->reason.text),
                 "%s has joined a group, and heard nothing within UCX_SKIFF_BCAST_PROBE_TIME: "
                 "check that the switches pass multicast",
                 skiff_multicast_port());
        fall_back(join);
    }
}

static void join_judge(skiff_schedule_t *schedule)
{
    join_t *join = (join_t *)schedule;
    const skiff_group_t *group = schedule->comm->group;
    const skiff_mcast_t *mcast = join->mcast;
    int error = MPI_SUCCESS;

    if (join->ballot.failed_rank != INT_MAX) {
        fall_back(join);
        return;
    }
    if (mcast->channel != NULL) {
        error = skiff_channel_link(mcast->channel, join->ballot.chunk_size,
                                   skiff_group_world_rank(group, mcast->nodes.next),
                                   skiff_group_world_rank(group, mcast->nodes.previous));
    }
    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
        return;
    }
    probe_begin(join);
}

static bool is_worth_trying(const join_t *join)
{
    uint64_t flags = join->census.flags;
    unsigned nodes = join->mcast->nodes.count;

    if ((flags & SKIFF_HAS_FAILED) != 0 || nodes == 1) {
        return false;
    }
    return skiff_bcast_config.mode == SKIFF_BCAST_MCAST ||
           ((flags & SKIFF_HAS_TRANSPORT) != 0 && nodes >= skiff_bcast_config.mcast_min_nodes);
}

static void census_judge(skiff_schedule_t *schedule)
{
    join_t *join = (join_t *)schedule;
    skiff_mcast_t *mcast = join->mcast;
    int error = skiff_nodes_init(&mcast->nodes, schedule->comm,
                                 (join->census.flags & SKIFF_HAS_NO_SHARED_MEMORY) == 0);
    ucs_status_t status = UCS_OK;

    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
        return;
    }

    /* For a part of the job, one node is no surprise. */
    if (mcast->nodes.count == 1 && schedule->comm->size == skiff_job.size &&
        skiff_bcast_config.mode == SKIFF_BCAST_MCAST) {
        snprintf(join->reason.text, sizeof(join->reason.text),
                 "all ranks share memory, and so are one node: remove sm from UCX_TLS to make each "
                 "a node");
        fall_back(join); /* rank 0 speaks */
        return;
    }
    if (!is_worth_trying(join)) {
        mcast_give_up(mcast);
        return;
    }
    if (mcast->nodes.team.own == 0) {
        error = skiff_multicast_choose_port(
            skiff_group_world_rank(schedule->comm->group, mcast->nodes.next));
        if (error != MPI_SUCCESS) {
            skiff_schedule_fail(schedule, error);
            return;
        }
        status = skiff_channel_open(join->census.group, &join->reason, &mcast->channel);
    }
    join->lasting =
        status != UCS_OK && status != UCS_ERR_EXCEEDS_LIMIT && status != UCS_ERR_NO_MEMORY;
    join->ballot.chunk_size = mcast->channel != NULL ? (int)skiff_channel_max_chunk() : INT_MAX;
    vote(join, status != UCS_OK, join_judge);
}

static int census_begin(join_t *join)
{
    census_t *census = &join->census;

    if (join->super.comm->rank == 0 && getrandom(&census->group, sizeof(census->group), 0) < 0) {
        return skiff_error(MPI_ERR_OTHER, "the kernel gives no random number to name a group");
    }
    census->flags = history | (skiff_net.has_multicast ? SKIFF_HAS_TRANSPORT : 0) |
                    (skiff_net.shares_memory ? 0 : SKIFF_HAS_NO_SHARED_MEMORY);
    allreduce_then(join, &join->bitwise_or, census, sizeof(*census), census_judge);
    return MPI_SUCCESS;
}

/* Once it has started, other ranks wait for this one, so an error ends the job. */
int skiff_mcast_start(skiff_comm_t *comm, skiff_coll_state_t *state)
{
    skiff_mcast_t *mcast = calloc(1, sizeof(*mcast));
    join_t *join = NULL;
    int error;

    if (mcast != NULL) {
        join = skiff_schedule_create(comm, sizeof(*join), SKIFF_REQUEST_COLLECTIVE);
    }
    if (join == NULL) {
        free(mcast);
        return skiff_out_of_memory();
    }
    state->mcast = mcast;
    *join = (join_t){.super = join->super, .mcast = mcast};
    join->super.envelope = skiff_coll_next_envelope(state);
    skiff_reduction_init(&join->bitwise_or, MPI_BOR, MPI_UINT32_T);
    skiff_reduction_init(&join->minimum, MPI_MIN, MPI_INT);
    error = census_begin(join);
    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(&join->super, error);
    }
    skiff_request_abandon(skiff_schedule_launch(&join->super), SKIFF_REQUEST_ORPHAN);
    return MPI_SUCCESS;
}
