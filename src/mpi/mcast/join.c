/*
 * Getting a group, as a nonblocking collective: the ranks find their nodes, the leaders join, and
 * probes show that packets arrive. After each, an allreduce has all go on or give up together.
 */
#include "common/deadline.h"
#include "mcast.h"
#include "mpi/runtime/launcher.h"
#include "mpi/runtime/settings.h"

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
    SKIFF_HAS_FAILED = 2,   /* in a way that another group would not mend */
    SKIFF_HAS_BEEN_TOLD = 4 /* a line has said why a communicator of its fell back */
};

/* Each rank fills in its own part, and all are ORed. */
typedef struct {
    uint64_t group;
    uint32_t flags;
    uint32_t keys[];
} census_t;

/* Of each, all take the least. */
typedef struct {
    int failed_rank;
    int chunk_size;
} ballot_t;

typedef struct skiff_join {
    census_t *census;
    ballot_t ballot;
    skiff_mc_reason_t reason; /* why this rank has failed */
    bool lasting;
    double waited; /* for probes, by the plan; the same on all ranks */
    skiff_deadline_t deadline;
    unsigned probes_left;
} join_t;

static uint32_t history;

static void join_end(skiff_mcast_t *mcast)
{
    if (mcast->join != NULL) {
        free(mcast->join->census);
        free(mcast->join);
        mcast->join = NULL;
    }
}

static void mcast_give_up(skiff_mcast_t *mcast)
{
    mcast->state = SKIFF_MCAST_UNUSED;
    join_end(mcast);
    if (mcast->channel != NULL) {
        skiff_channel_close(mcast->channel);
        mcast->channel = NULL;
    }
    skiff_nodes_cleanup(&mcast->nodes);
}

void skiff_mcast_destroy(skiff_mcast_t *mcast)
{
    if (mcast != NULL) {
        mcast_give_up(mcast);
        free(mcast);
    }
}

/* The lowest rank that has failed speaks for all, and does not repeat what has been said. */
static int fall_back(const skiff_comm_t *comm)
{
    const join_t *join = comm->mcast->join;
    uint32_t known = join->lasting ? SKIFF_HAS_FAILED : SKIFF_HAS_BEEN_TOLD;

    if (join->ballot.failed_rank == comm->rank && ((join->census->flags | history) & known) == 0) {
        fprintf(stderr, "skiff: rank %d: broadcast falls back from multicast to the tree: %s\n",
                skiff_job.rank, join->reason.text);
    }
    history |= SKIFF_HAS_BEEN_TOLD | (join->lasting ? SKIFF_HAS_FAILED : 0);
    mcast_give_up(comm->mcast);
    return MPI_SUCCESS;
}

static int vote(skiff_schedule_t *schedule, bool failed, skiff_stage_t then)
{
    join_t *join = schedule->comm->mcast->join;

    join->ballot.failed_rank = failed ? schedule->comm->rank : INT_MAX;
    skiff_allreduce_ints_schedule(schedule, MPI_MIN, &join->ballot, sizeof(join->ballot));
    skiff_schedule_stage(schedule, then);
    return MPI_SUCCESS;
}

static int probe_judge(skiff_schedule_t *schedule);

static int probe_listen(skiff_schedule_t *schedule)
{
    const skiff_mcast_t *mcast = schedule->comm->mcast;
    join_t *join = mcast->join;

    if (mcast->channel != NULL) {
        while (join->probes_left != 0 && skiff_channel_probe(mcast->channel)) {
            join->probes_left--;
        }
        skiff_channels_poll();
        join->lasting = !mcast->channel->heard_probe;
        if ((join->lasting || join->probes_left != 0) &&
            !skiff_deadline_has_passed(&join->deadline, skiff_now())) {
            return SKIFF_AGAIN;
        }
    }
    return vote(schedule, join->lasting, probe_judge);
}

static int probe_begin(skiff_schedule_t *schedule)
{
    const skiff_mcast_t *mcast = schedule->comm->mcast;
    join_t *join = mcast->join;
    double wait = join->waited != 0 ? join->waited : SKIFF_PROBE_WAIT;

    join->waited += wait;
    join->deadline = skiff_deadline(skiff_now(), skiff_nanoseconds(wait));
    join->probes_left = mcast->nodes.place < SKIFF_PROBE_SENDERS ? SKIFF_PROBE_BURST : 0;
    skiff_schedule_stage(schedule, probe_listen);
    return MPI_SUCCESS;
}

/* A switch may take a while to act on a join, so silence gets further tries. */
static int probe_judge(skiff_schedule_t *schedule)
{
    skiff_mcast_t *mcast = schedule->comm->mcast;
    join_t *join = mcast->join;

    if (join->ballot.failed_rank == INT_MAX) {
        mcast->state = SKIFF_MCAST_READY;
        join_end(mcast);
        return MPI_SUCCESS;
    }
    if (join->waited < skiff_bcast_config.probe_time) {
        return probe_begin(schedule);
    }
    snprintf(join->reason.text, sizeof(join->reason.text),
             "%s has joined a group, and heard nothing within UCX_SKIFF_BCAST_PROBE_TIME: check "
             "that the switches pass multicast",
             skiff_transport.multicast_device);
    return fall_back(schedule->comm);
}

static int join_judge(skiff_schedule_t *schedule)
{
    const skiff_comm_t *comm = schedule->comm;
    const skiff_mcast_t *mcast = comm->mcast;
    int error = MPI_SUCCESS;

    if (mcast->join->ballot.failed_rank != INT_MAX) {
        return fall_back(comm);
    }
    if (mcast->channel != NULL) {
        error = skiff_channel_link(mcast->channel, mcast->join->ballot.chunk_size,
                                   skiff_comm_world_rank(comm, mcast->nodes.next),
                                   skiff_comm_world_rank(comm, mcast->nodes.previous));
    }
    return error != MPI_SUCCESS ? error : probe_begin(schedule);
}

static bool is_worth_trying(const skiff_mcast_t *mcast)
{
    uint32_t flags = mcast->join->census->flags;

    if ((flags & SKIFF_HAS_FAILED) != 0 || mcast->nodes.count == 1) {
        return false;
    }
    return skiff_bcast_config.mode == SKIFF_BCAST_MCAST ||
           ((flags & SKIFF_HAS_TRANSPORT) != 0 &&
            (unsigned)mcast->nodes.count >= skiff_bcast_config.mcast_min_nodes);
}

static int census_judge(skiff_schedule_t *schedule)
{
    skiff_mcast_t *mcast = schedule->comm->mcast;
    join_t *join = mcast->join;
    int error = skiff_nodes_init(&mcast->nodes, schedule->comm, join->census->keys);
    ucs_status_t status = UCS_OK;

    /* For a part of the job, one node is no surprise. */
    if (error == MPI_SUCCESS && mcast->nodes.count == 1 && schedule->comm->size == skiff_job.size &&
        skiff_bcast_config.mode == SKIFF_BCAST_MCAST) {
        snprintf(join->reason.text, sizeof(join->reason.text),
                 "all ranks share memory, and so are one node: take sm out of UCX_TLS to make each "
                 "a node");
        return fall_back(schedule->comm); /* rank 0 speaks */
    }
    if (error != MPI_SUCCESS || !is_worth_trying(mcast)) {
        mcast_give_up(mcast);
        return error;
    }
    if (mcast->nodes.team.own == 0) {
        status = skiff_channel_open(join->census->group, &join->reason, &mcast->channel);
    }
    join->lasting =
        status != UCS_OK && status != UCS_ERR_EXCEEDS_LIMIT && status != UCS_ERR_NO_MEMORY;
    join->ballot.chunk_size = mcast->channel != NULL ? (int)skiff_channel_max_chunk() : INT_MAX;
    return vote(schedule, status != UCS_OK, join_judge);
}

static int join_create(skiff_comm_t *comm, size_t census_size)
{
    join_t *join;

    comm->mcast = calloc(1, sizeof(*comm->mcast));
    if (comm->mcast == NULL || (join = comm->mcast->join = calloc(1, sizeof(*join))) == NULL ||
        (join->census = calloc(1, census_size)) == NULL) {
        return skiff_out_of_memory();
    }
    if (comm->rank == 0 && getrandom(&join->census->group, sizeof(uint64_t), 0) < 0) {
        return skiff_error(MPI_ERR_OTHER, "the kernel gives no random number to name a group");
    }
    join->census->flags =
        history | (skiff_transport.multicast_device[0] != '\0' ? SKIFF_HAS_TRANSPORT : 0);
    join->census->keys[comm->rank] = skiff_node_key();
    return MPI_SUCCESS;
}

int skiff_mcast_start(skiff_comm_t *comm)
{
    size_t size = sizeof(census_t) + comm->size * sizeof(uint32_t);
    skiff_schedule_t *schedule;
    int error;

    if ((error = join_create(comm, size)) != MPI_SUCCESS ||
        (error = skiff_schedule_create(comm, &schedule)) != MPI_SUCCESS) {
        skiff_mcast_destroy(comm->mcast);
        comm->mcast = NULL;
        return error;
    }
    skiff_allreduce_ints_schedule(schedule, MPI_BOR, comm->mcast->join->census, size);
    skiff_schedule_stage(schedule, census_judge);
    schedule->detached = true;
    skiff_schedule_start(schedule);
    return MPI_SUCCESS;
}
