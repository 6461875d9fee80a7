/*
 * Barrier by dissemination: after round k, a rank has heard from the 2^k before it. On several
 * hosts only the leaders do that, once they have heard from all their ranks, and then they release
 * those.
 */
#include "coll.h"
#include "mcast/mcast.h"

static const skiff_blocks_t nothing;

static UCS_F_ALWAYS_INLINE void disseminate(skiff_schedule_t *schedule, const skiff_team_t *team)
{
    for (int distance = 1; distance < team->size; distance *= 2) {
        int to = team->own + distance;
        int from = team->own - distance;

        to = to < team->size ? to : to - team->size;
        from = from >= 0 ? from : from + team->size;
        skiff_schedule_send(schedule, skiff_team_member(team, to), (skiff_span_t){0});
        skiff_schedule_recv(schedule, skiff_team_member(team, from), (skiff_span_t){0});
    }
}

static UCS_F_NOINLINE void by_host(skiff_schedule_t *schedule, const skiff_hosts_t *hosts)
{
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_tiers_t tiers = skiff_tiers(&team, hosts, 0);
    skiff_route_t route;

    skiff_route_init(&route, &tiers.local, NULL, 0);
    skiff_route_gather(schedule, &route, &nothing, 0);
    if (tiers.leads) {
        disseminate(schedule, &tiers.leaders);
    }
    skiff_route_scatter(schedule, &route, &nothing);
}

void skiff_barrier_steps(skiff_schedule_t *schedule)
{
    skiff_team_t team = skiff_team_of(schedule->comm);
    const skiff_hosts_t *hosts = skiff_team_hosts(schedule, &team);

    if (hosts != NULL) {
        by_host(schedule, hosts);
    } else {
        disseminate(schedule, &team);
    }
}

/* Rank 0 hears from all, and its broadcast of nothing releases them. */
static void with_group(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;
    skiff_team_t team = skiff_team_of(schedule->comm);
    skiff_route_t route;

    if (!skiff_mcast_is_ready(call)) {
        skiff_barrier_steps(schedule);
        return;
    }
    skiff_route_init(&route, &team, skiff_team_hosts(schedule, &team), 0);
    skiff_route_gather(schedule, &route, &nothing, 0);
    call->root = 0;
    call->recv.first = nothing.all;
    skiff_mcast_bcast_steps(call);
}

void skiff_barrier_plan(skiff_coll_t *call)
{
    skiff_pace_synchronizing(call, 0);
    if (skiff_mcast_may_serve(call)) {
        skiff_mcast_take_turn(call, with_group);
    } else {
        skiff_barrier_steps(&call->schedule);
    }
}
