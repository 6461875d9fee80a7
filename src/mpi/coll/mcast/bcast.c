/* The broadcast through a group: to the root's leader, among the leaders, and within each node. */
#include "mcast.h"
#include "mpi/base/counters.h"

static enum skiff_relay_role role_of(const skiff_coll_t *call)
{
    const skiff_nodes_t *nodes = &call->state->mcast->nodes;
    int source = nodes->leaders[call->root];

    if (source == call->schedule.comm->rank) {
        return SKIFF_RELAY_ROOT;
    }
    return source == nodes->next ? SKIFF_RELAY_LAST : SKIFF_RELAY_MEMBER;
}

static void relay_advance(const skiff_coll_t *call, skiff_relay_t *relay)
{
    if (relay->state == SKIFF_RELAY_IDLE) {
        skiff_relay_begin(relay, role_of(call), call->recv.first.data, call->recv.first.size);

        /* The others wait for the root, so it sends before it polls. */
        if (relay->role == SKIFF_RELAY_ROOT) {
            skiff_relay_step(relay);
        }
    }
    skiff_multicast_poll();
    skiff_relay_step(relay);
}

static bool is_relayed(skiff_schedule_t *schedule)
{
    const skiff_coll_t *call = (const skiff_coll_t *)schedule;
    skiff_mcast_t *mcast = call->state->mcast;
    skiff_relay_t *relay = &mcast->channel->relay;

    if (call->ticket == mcast->serving) {
        relay_advance(call, relay);
    }
    if (relay->state == SKIFF_RELAY_MISMATCH || relay->state == SKIFF_RELAY_NO_MEMORY) {
        skiff_schedule_fail(schedule, relay->state == SKIFF_RELAY_MISMATCH ? skiff_size_mismatch()
                                                                           : skiff_out_of_memory());
        return true;
    }
    if (call->ticket != mcast->serving || relay->state == SKIFF_RELAY_BUSY) {
        return false;
    }
    mcast->serving++;
    skiff_mpi_counters.chunks_heard += relay->chunks_heard;
    skiff_mpi_counters.chunks_repaired += relay->chunks_repaired;
    relay->chunks_heard = relay->chunks_repaired = 0;
    return true;
}

/* The root is in this node, but is not its leader. It serves the leader first, and then the rest.
 */
static void from_member(skiff_coll_t *call, const skiff_nodes_t *nodes)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_team_t *team = &nodes->team;
    skiff_team_t rest = {team->ranks + 1, team->size - 1, team->own - 1};

    if (team->own == 0) {
        skiff_bcast_recv(schedule, call->recv.first);
        skiff_schedule_until(schedule, is_relayed);
        return;
    }
    if (schedule->comm->rank == call->root) {
        skiff_bcast_send(schedule, team->ranks[0], call->recv.first);
    }
    skiff_tree_bcast_steps(schedule, &rest, call->recv.first,
                           skiff_nodes_index(nodes, call->root) - 1);
}

void skiff_mcast_bcast_steps(skiff_coll_t *call)
{
    const skiff_nodes_t *nodes = &call->state->mcast->nodes;
    int leader = nodes->members[0];

    if (nodes->leaders[call->root] == leader && call->root != leader) {
        from_member(call, nodes);
        return;
    }
    if (nodes->team.own == 0) {
        skiff_schedule_until(&call->schedule, is_relayed);
    }
    if (nodes->team.size > 1) {
        skiff_tree_bcast_steps(&call->schedule, &nodes->team, call->recv.first, 0);
    }
}
