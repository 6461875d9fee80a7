/* Joins two groups into an intercommunicator, and merges the groups of one. */
#include "create.h"
#include "internal.h"
#include "mpi/comm/group_sets.h"
#include "mpi/launch/launcher.h"

#include <stdlib.h>

/* What a leader tells the other leader, and then passes on to its own group. */
typedef struct {
    uint64_t envelope; /* for the agreement on a context */
    int size;
    int error; /* so that the group does not wait for a leader that has failed */
} greeting_t;

static bool group_has(const skiff_group_t *group, int world_rank)
{
    for (int rank = 0; rank < group->size; rank++) {
        if (skiff_group_world_rank(group, rank) == world_rank) {
            return true;
        }
    }
    return false;
}

static int groups_overlap(int world_rank)
{
    return skiff_error(MPI_ERR_COMM,
                       "the two groups must be disjoint, but both have rank %d of MPI_COMM_WORLD",
                       world_rank);
}

/* Checks the arguments that only a leader has. */
static int bridge_open(const skiff_comm_t *local, MPI_Comm peer_handle, int remote_leader, int tag,
                       skiff_exchange_t *bridge)
{
    skiff_comm_t *peer = skiff_comm_find(peer_handle);
    skiff_coll_state_t *state;

    if (peer == NULL) {
        return skiff_comm_invalid(peer_handle);
    }
    if (!skiff_comm_has_rank(peer, remote_leader)) {
        return skiff_rank_invalid(peer, remote_leader, MPI_ERR_RANK);
    }
    if (!skiff_is_tag(tag)) {
        return skiff_tag_invalid(tag);
    }
    if (group_has(local->group, skiff_group_world_rank(peer->group, remote_leader))) {
        return groups_overlap(skiff_group_world_rank(peer->group, remote_leader));
    }
    if (skiff_comm_is_inter(peer)) {
        remote_leader = peer->inter->remote[remote_leader];
        peer = &peer->inter->both;
    }
    state = skiff_coll_state(peer);
    if (state == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *bridge = (skiff_exchange_t){peer, skiff_coll_user_envelope(state, tag), remote_leader,
                                 remote_leader};
    return MPI_SUCCESS;
}

/*
 * Each leader proposes an envelope that no other call under way in the job has. It is made of the
 * context of its local communicator, its world rank, and a count of its calls.
 */
static int leaders_greet(skiff_comm_t *local, const skiff_exchange_t *bridge, greeting_t *theirs)
{
    static unsigned calls;
    unsigned call = calls++ % ((SKIFF_TAG_NUMBERS - 1) / skiff_job.size);
    skiff_coll_state_t *state = skiff_coll_state(local);
    greeting_t own = {.size = local->size};
    int error;

    if (state == NULL) {
        return MPI_ERR_NO_MEM;
    }
    own.envelope =
        skiff_coll_envelope(state, SKIFF_TAG_INTERNAL, 1 + call * skiff_job.size + skiff_job.rank);
    error = skiff_exchange(bridge, &own, sizeof(own), theirs, sizeof(*theirs));
    theirs->envelope = ucs_min(theirs->envelope, own.envelope);
    return error;
}

static int groups_check_disjoint(const skiff_group_t *local, const skiff_group_t *remote)
{
    int *ranks = skiff_group_locate(remote, local);
    int error = MPI_SUCCESS;

    if (ranks == NULL) {
        return skiff_out_of_memory();
    }
    for (int rank = 0; rank < remote->size && error == MPI_SUCCESS; rank++) {
        if (ranks[rank] != MPI_UNDEFINED) {
            error = groups_overlap(remote->world_ranks[rank]);
        }
    }
    free(ranks);
    return error;
}

/* The local group lacks the remote leader, so it is not the world's, and lists its members. */
static int remote_group_fetch(skiff_comm_t *local, int leader, const skiff_exchange_t *bridge,
                              skiff_group_t *remote)
{
    size_t size = remote->size * sizeof(int);
    int error = MPI_SUCCESS;

    if (local->rank == leader) {
        error = skiff_exchange(bridge, local->group->world_ranks, local->size * sizeof(int),
                               remote->world_ranks, size);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_comm_bcast(local, remote->world_ranks, size, leader);
    }
    return error == MPI_SUCCESS ? groups_check_disjoint(local->group, remote) : error;
}

static int groups_join(skiff_comm_t *local, int leader, const skiff_exchange_t *bridge,
                       const greeting_t *greeting, MPI_Comm *handle)
{
    skiff_group_t *remote = skiff_group_create(greeting->size);
    int error;

    if (remote == NULL) {
        return skiff_out_of_memory();
    }
    remote->size = greeting->size;
    error = remote_group_fetch(local, leader, bridge, remote);
    if (error == MPI_SUCCESS) {
        error = skiff_intercomm_of_groups(local, remote, greeting->envelope, handle);
    }
    skiff_group_release(remote);
    return error;
}

int skiff_intercomm_create(skiff_comm_t *local, int leader, MPI_Comm peer, int remote_leader,
                           int tag, MPI_Comm *handle)
{
    skiff_exchange_t bridge = {0};
    greeting_t greeting = {0};
    int error = MPI_SUCCESS;

    *handle = MPI_COMM_NULL;
    if (skiff_comm_is_inter(local)) {
        return skiff_comm_inter_refused();
    }
    if (!skiff_comm_has_rank(local, leader)) {
        return skiff_rank_invalid(local, leader, MPI_ERR_RANK);
    }
    if (local->rank == leader) {
        error = bridge_open(local, peer, remote_leader, tag, &bridge);
        greeting.error = error == MPI_SUCCESS ? leaders_greet(local, &bridge, &greeting) : error;
    }
    error = skiff_comm_bcast(local, &greeting, sizeof(greeting), leader);
    if (error != MPI_SUCCESS) {
        return error;
    }
    if (greeting.error != MPI_SUCCESS && local->rank != leader) {
        return skiff_error(greeting.error, "the call has failed at the local leader, rank %d",
                           leader);
    }
    if (greeting.error != MPI_SUCCESS) {
        return greeting.error;
    }
    return groups_join(local, leader, &bridge, &greeting, handle);
}

int skiff_intercomm_merge(skiff_comm_t *parent, bool high, MPI_Comm *handle)
{
    int is_high[2] = {0, 0}; /* for each group, in the order that they have among both */
    skiff_group_t *group;
    bool is_second;
    int error;

    *handle = MPI_COMM_NULL;
    if (!skiff_comm_is_inter(parent)) {
        return skiff_comm_intra_refused();
    }
    is_second = parent->inter->local[0] != 0;
    is_high[is_second] = high;
    error = skiff_comm_allreduce(&parent->inter->both, is_high, 2, MPI_INT, MPI_MAX);
    if (error != MPI_SUCCESS) {
        return error;
    }
    if (is_high[0] != is_high[1]) {
        is_second = high;
    }
    group = is_second ? skiff_group_concatenate(parent->group, parent->local_group)
                      : skiff_group_concatenate(parent->local_group, parent->group);
    if (group == NULL) {
        return skiff_out_of_memory();
    }
    return skiff_comm_of_shape(parent, (skiff_shape_t){.group = group}, NULL, handle);
}
