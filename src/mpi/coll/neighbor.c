/*
 * The neighbourhood collectives. All transfers start at once, since ranks that waited for a part of
 * theirs could wait for each other. The blocks of repeated edges match in the order that they have.
 */
#include "coll.h"

/*
 * The block that a receive fills, in the order of matching. In a grid, what goes in the negative
 * direction arrives from the positive one. That matters where both neighbours are one rank.
 */
static inline int recv_index(const skiff_topology_t *topology, int position)
{
    return position ^ (topology->kind == MPI_CART);
}

/* Copies along the next edge from this rank to itself. Returns the position behind that edge. */
static UCS_F_NOINLINE int loop_copy(skiff_coll_t *call, int position, skiff_span_t block)
{
    const skiff_comm_t *comm = call->schedule.comm;
    const int *sources = skiff_topology_sources(comm->topology);

    for (; position < comm->topology->indegree; position++) {
        int index = recv_index(comm->topology, position);

        if (sources[index] == comm->rank) {
            skiff_schedule_copy(&call->schedule, skiff_side_block(&call->recv, index), block);
            return position + 1;
        }
    }
    return position;
}

/* In a grid each edge has one back, so with even blocks no rank gets ahead of its neighbours. */
static inline void pace(skiff_coll_t *call, const skiff_topology_t *topology)
{
    if (topology->kind == MPI_CART && call->recv.blocks == NULL) {
        skiff_pace_synchronizing(call, SKIFF_PACE_USUAL_SIZE);
    } else {
        skiff_pace(call, SKIFF_PACE_USUAL_SIZE);
    }
}

static UCS_F_ALWAYS_INLINE void exchange(skiff_coll_t *call, bool has_one_block)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_topology_t *topology = schedule->comm->topology;
    const int *destinations = skiff_topology_destinations(topology);
    const int *sources = skiff_topology_sources(topology);
    int rank = schedule->comm->rank;

    pace(call, topology);
    for (int i = 0, loop = 0; i < topology->outdegree; i++) {
        skiff_span_t block = has_one_block ? call->send.first : skiff_side_block(&call->send, i);

        if (destinations[i] == rank) {
            loop = loop_copy(call, loop, block);
        } else if (destinations[i] != MPI_PROC_NULL) {
            skiff_send_block(schedule, destinations[i], block);
        }
    }
    for (int position = 0; position < topology->indegree; position++) {
        int i = recv_index(topology, position);

        if (sources[i] == rank || sources[i] == MPI_PROC_NULL) {
            continue;
        }
        if (position < topology->indegree - 1) {
            skiff_irecv_block(schedule, sources[i], skiff_side_block(&call->recv, i));
        } else {
            skiff_recv_block(schedule, sources[i], skiff_side_block(&call->recv, i));
        }
    }
}

void skiff_neighbor_allgather_plan(skiff_coll_t *call)
{
    exchange(call, true);
}

void skiff_neighbor_alltoall_plan(skiff_coll_t *call)
{
    exchange(call, false);
}
