/* The broadcast through a group: to the root's leader, among the leaders, and within each node. */
#include "mcast.h"

#define SKIFF_POLL_BATCHES 64 /* so that a flood does not keep the caller for ever */

static enum skiff_relay_role role_of(const skiff_coll_t *call)
{
    const skiff_nodes_t *nodes = &call->state->mcast->nodes;
    int source = skiff_nodes_leader(nodes, call->root);

    if (source == call->schedule.comm->rank) {
        return SKIFF_RELAY_ROOT;
    }
    return source == nodes->next ? SKIFF_RELAY_LAST : SKIFF_RELAY_MEMBER;
}

static void relay_advance(const skiff_coll_t *call, skiff_relay_t *relay)
{
    unsigned polls = SKIFF_POLL_BATCHES;

    /* After an error the root sends an empty message, from which the others can tell. */
    if (relay->state == SKIFF_RELAY_IDLE) {
        enum skiff_relay_role role = role_of(call);
        bool is_void =
            ucs_unlikely(call->schedule.error != MPI_SUCCESS) && role == SKIFF_RELAY_ROOT;

        skiff_relay_begin(relay, role, call->recv.first.data, is_void ? 0 : call->recv.first.size);
    }

    /* The others wait for the root, so it sends before it polls. */
    if (relay->role == SKIFF_RELAY_ROOT) {
        skiff_relay_step(relay);
        skiff_multicast_poll();
        return;
    }

    /* A chunk that is still in the CQ would be asked for again. */
    while (skiff_multicast_poll() != 0 && !skiff_relay_has_round(relay) && --polls != 0) {
    }

    /* If the previous leader's push has come too, no report has to go back to it. */
    while (skiff_relay_would_report(relay) && polls-- != 0 &&
           skiff_net_progress_transports() != 0) {
    }
    skiff_relay_step(relay);
}

static inline bool is_relayed(skiff_schedule_t *schedule)
{
    const skiff_coll_t *call = (const skiff_coll_t *)schedule;
    skiff_mcast_t *mcast = call->state->mcast;
    skiff_relay_t *relay = &mcast->channel->relay;

    if (ucs_likely(call->ticket == mcast->serving)) {
        relay_advance(call, relay);
        if (ucs_likely(relay->state == SKIFF_RELAY_IDLE)) {
            mcast->serving++;
            if (ucs_unlikely(relay->size != call->recv.first.size)) {
                skiff_schedule_fail(schedule, skiff_size_mismatch());
            }
            return true;
        }
    }
    if (relay->state == SKIFF_RELAY_MISMATCH || relay->state == SKIFF_RELAY_NO_MEMORY) {
        skiff_schedule_fail(schedule, relay->state == SKIFF_RELAY_MISMATCH ? skiff_size_mismatch()
                                                                           : skiff_out_of_memory());
        return true;
    }
    return false;
}

/*
 * The root is in this node, but is not its leader. It sends to the leader first, and then to the
 * other members.
 */
static void from_member(skiff_coll_t *call, const skiff_nodes_t *nodes)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_team_t *team = &nodes->team;
    skiff_team_t rest = {.ranks = team->ranks + 1, .size = team->size - 1, .own = team->own - 1};

    if (team->own == 0) {
        skiff_bcast_recv(schedule, call->recv.first);
        skiff_schedule_duty(schedule, is_relayed);
        return;
    }
    if (schedule->comm->rank == call->root) {
        skiff_bcast_send(schedule, team->ranks[0], call->recv.first);
    }
    skiff_tree_bcast_steps(schedule, &rest, call->recv.first,
                           skiff_hosts_member_index(nodes->hosts, call->root) - 1);
}

static UCS_F_NOINLINE void in_shared_node(skiff_coll_t *call, const skiff_nodes_t *nodes)
{
    int leader = nodes->team.ranks[0];

    if (skiff_nodes_leader(nodes, call->root) == leader && call->root != leader) {
        from_member(call, nodes);
        return;
    }
    if (nodes->team.own == 0) {
        skiff_schedule_duty(&call->schedule, is_relayed);
    }
    skiff_tree_bcast_steps(&call->schedule, &nodes->team, call->recv.first, 0);
}

__attribute__((flatten)) void skiff_mcast_bcast_steps(skiff_coll_t *call)
{
    const skiff_nodes_t *nodes = &call->state->mcast->nodes;

    if (nodes->team.size > 1) {
        in_shared_node(call, nodes);
    } else {
        skiff_schedule_duty(&call->schedule, is_relayed);
    }
}

static bool join_is_over(skiff_schedule_t *schedule)
{
    return ((skiff_coll_t *)schedule)->state->mcast->state != SKIFF_MCAST_JOINING;
}

void skiff_mcast_take_turn(skiff_coll_t *call, skiff_stage_t stage)
{
    call->ticket = call->state->mcast->tickets++;
    if (join_is_over(&call->schedule)) {
        stage(&call->schedule);
        return;
    }
    skiff_schedule_until(&call->schedule, join_is_over);
    skiff_schedule_then(&call->schedule, stage);
}
