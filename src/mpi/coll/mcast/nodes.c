#include "nodes.h"

int skiff_nodes_init(skiff_nodes_t *nodes, const skiff_comm_t *comm, bool shares_memory)
{
    int error = skiff_hosts_find(comm->group);
    const skiff_hosts_t *hosts = comm->group->hosts;
    skiff_team_t leaders = skiff_team_of(comm);

    if (error != MPI_SUCCESS) {
        return error;
    }
    *nodes = (skiff_nodes_t){.team = {.size = 1, .base = comm->rank}};
    if (hosts->is_tiered || (hosts->count == 1 && shares_memory)) {
        skiff_tiers_t tiers = skiff_tiers(&leaders, hosts, 0);

        nodes->hosts = hosts;
        nodes->team = tiers.local;
        leaders = tiers.leaders;
    }
    nodes->count = leaders.size;
    nodes->place = leaders.own;
    nodes->next = skiff_team_rank(&leaders, 1);
    nodes->previous = skiff_team_rank(&leaders, -1);
    return MPI_SUCCESS;
}
