#include "route.h"

const skiff_hosts_t *skiff_team_hosts_find(skiff_schedule_t *schedule, skiff_group_t *group)
{
    int error = skiff_hosts_find(group);

    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
        return NULL;
    }
    return group->hosts->is_tiered ? group->hosts : NULL;
}

skiff_tiers_t skiff_tiers(const skiff_team_t *team, const skiff_hosts_t *hosts, int root)
{
    int root_host = skiff_host_of(hosts, root);
    int local_root = root_host == hosts->own ? skiff_hosts_member_index(hosts, root) : 0;

    return (skiff_tiers_t){.local = {.ranks = hosts->members,
                                     .size = hosts->member_count,
                                     .own = hosts->member_index,
                                     .base = team->base},
                           .leaders = {.ranks = hosts->leaders,
                                       .size = hosts->count,
                                       .own = hosts->own,
                                       .base = team->base,
                                       .stand_in = root,
                                       .stand_in_index = root_host},
                           .local_root = local_root,
                           .root_host = root_host,
                           .leads = hosts->member_index == local_root};
}

/* How many ranks count hosts have, from first on and around the end. */
static int ranks_on(const skiff_hosts_t *hosts, int first, int count)
{
    const int *starts = hosts->starts;
    int end = first + count;

    if (end <= hosts->count) {
        return starts[end] - starts[first];
    }
    return starts[hosts->count] - starts[first] + starts[end - hosts->count];
}

/* With hosts, each member of the team stands for all ranks of its host. */
static UCS_F_ALWAYS_INLINE void tier_add(skiff_route_t *route, const skiff_team_t *team, int root,
                                         const skiff_hosts_t *hosts)
{
    skiff_tree_t tree = skiff_tree(team, root);
    int end = ucs_min(tree.span, team->size - tree.place);

    for (int distance = 1; distance < end; distance *= 2) {
        int child = skiff_wrap(team->own + distance, team->size);
        int count = ucs_min(distance, end - distance);

        count = hosts != NULL ? ranks_on(hosts, child, count) : count;
        route->branches[route->branch_count++] =
            (skiff_branch_t){skiff_team_member(team, child), route->count, count};
        route->count += count;
    }
    route->parent = tree.place != 0 ? skiff_team_rank(team, -tree.span) : MPI_PROC_NULL;
}

void skiff_route_init(skiff_route_t *route, const skiff_team_t *team, const skiff_hosts_t *hosts,
                      int root)
{
    skiff_tiers_t tiers;

    route->count = 1;
    route->branch_count = 0;
    if (hosts == NULL) {
        tier_add(route, team, root, NULL);
        return;
    }
    tiers = skiff_tiers(team, hosts, root);
    tier_add(route, &tiers.local, tiers.local_root, NULL);
    if (tiers.leads) {
        tier_add(route, &tiers.leaders, tiers.root_host, hosts);
    }
}

/* The places go host by host from the root's on, and there from the root on. */
static void order_by_host(int *order, int *next, int size, const skiff_hosts_t *hosts, int root)
{
    int root_host = skiff_host_of(hosts, root);
    int beside_root = ranks_on(hosts, root_host, 1);

    for (int host = 0; host < hosts->count; host++) {
        next[host] = skiff_wrap(hosts->starts[host] - hosts->starts[root_host], size);
    }
    next[root_host] = root != 0 ? -hosts->member_index : 0;
    for (int index = 0; index < size; index++) {
        int place = next[skiff_host_of(hosts, index)]++;

        order[place >= 0 ? place : place + beside_root] = index;
    }
}

const int *skiff_route_order(skiff_schedule_t *schedule, const skiff_team_t *team,
                             const skiff_hosts_t *hosts, int root)
{
    size_t count = team->size + (hosts != NULL ? hosts->count : 0);
    int *order = (int *)skiff_schedule_scratch(schedule, count * sizeof(int)).data;

    if (order == NULL) {
        return NULL;
    }
    if (hosts != NULL) {
        order_by_host(order, order + team->size, team->size, hosts, root);
        return order;
    }
    for (int place = 0; place < team->size; place++) {
        order[place] = skiff_wrap(root + place, team->size);
    }
    return order;
}

void skiff_route_gather(skiff_schedule_t *schedule, const skiff_route_t *route,
                        const skiff_blocks_t *blocks, int own)
{
    for (int i = 0; i < route->branch_count; i++) {
        const skiff_branch_t *branch = &route->branches[i];

        skiff_schedule_recv(schedule, branch->rank,
                            skiff_blocks_run(blocks, own + branch->first, branch->count));
    }
    if (route->parent != MPI_PROC_NULL) {
        skiff_schedule_send(schedule, route->parent, skiff_blocks_run(blocks, own, route->count));
    }
}

/* The last branches have the longest way to go, so they are served first. */
void skiff_route_scatter(skiff_schedule_t *schedule, const skiff_route_t *route,
                         const skiff_blocks_t *blocks)
{
    if (route->parent != MPI_PROC_NULL) {
        skiff_schedule_recv(schedule, route->parent, blocks->all);
    }
    for (int i = route->branch_count; i-- > 0;) {
        const skiff_branch_t *branch = &route->branches[i];

        skiff_schedule_send(schedule, branch->rank,
                            skiff_blocks_run(blocks, branch->first, branch->count));
    }
}
