/* The collective algorithms. docs/mpi.md says which is used when. */
#ifndef SKIFF_MPI_COLL_H
#define SKIFF_MPI_COLL_H

#include "pace.h"
#include "route.h"

/* Transfers with different ranks that one schedule has under way at once. */
#define SKIFF_MAX_IN_FLIGHT 32

/* Small blocks are copied together. Beyond this, that costs more than their messages would. */
#define SKIFF_TREE_MAX_BLOCK 2048

/* The broadcast has its data in the side that receives, at the root too. */
void skiff_barrier_plan(skiff_coll_t *call);
void skiff_bcast_plan(skiff_coll_t *call);
void skiff_gather_plan(skiff_coll_t *call);
void skiff_gatherv_plan(skiff_coll_t *call);
void skiff_scatter_plan(skiff_coll_t *call);
void skiff_scatterv_plan(skiff_coll_t *call);
void skiff_allgather_plan(skiff_coll_t *call);
void skiff_alltoall_plan(skiff_coll_t *call);
void skiff_reduce_plan(skiff_coll_t *call);
void skiff_allreduce_plan(skiff_coll_t *call);
void skiff_reduce_scatter_plan(skiff_coll_t *call);
void skiff_scan_plan(skiff_coll_t *call);
void skiff_exscan_plan(skiff_coll_t *call);

/* A side has a block for each neighbour, but for the one that an allgather sends. */
void skiff_neighbor_allgather_plan(skiff_coll_t *call);
void skiff_neighbor_alltoall_plan(skiff_coll_t *call);

/* The call is on both groups of an intercommunicator. Its root and blocks are the user's. */
void skiff_inter_bcast_plan(skiff_coll_t *call);
void skiff_inter_gather_plan(skiff_coll_t *call);
void skiff_inter_gatherv_plan(skiff_coll_t *call);
void skiff_inter_scatter_plan(skiff_coll_t *call);
void skiff_inter_scatterv_plan(skiff_coll_t *call);
void skiff_inter_allgather_plan(skiff_coll_t *call);
void skiff_inter_reduce_plan(skiff_coll_t *call);
void skiff_inter_allreduce_plan(skiff_coll_t *call);
void skiff_inter_reduce_scatter_plan(skiff_coll_t *call);

/* The parts that others are built from. For small data, those with a team go by host. */

void skiff_barrier_steps(skiff_schedule_t *schedule);

bool skiff_bcast_may_multicast(const skiff_comm_t *comm);

/* The call's data, by point-to-point messages among all ranks. */
void skiff_tree_bcast_all(skiff_coll_t *call);

/* The same for any data and team. root is an index in the team. */
void skiff_tree_bcast_steps(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                            int root);

/* Small blocks. Only the root looks at all, where it gets the block of each index but its own. */
void skiff_gather_steps(skiff_schedule_t *schedule, const skiff_team_t *team, char *all,
                        skiff_span_t own, int root);

/* An allgather after a scatter down a binomial tree. Block i is that of place i in the tree. */
void skiff_allgather_scattered_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                                     int place, const skiff_blocks_t *blocks);

/* The operand may be the result. It ends with nothing under way. */
void skiff_allreduce_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                           const skiff_reduction_t *reduction, char *result, skiff_span_t operand);

/* Only the first rank of the team has a result. */
void skiff_reduce_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                        const skiff_reduction_t *reduction, skiff_span_t result,
                        skiff_span_t operand);

/* Whether a reduction of that size can go by host, and still keep the order of its operands. */
bool skiff_reduces_by_host(const skiff_hosts_t *hosts, const skiff_reduction_t *reduction,
                           size_t size);

/* Whether each host can reduce its own operands first. */
static inline bool skiff_reduces_in_tiers(const skiff_hosts_t *hosts,
                                          const skiff_reduction_t *reduction)
{
    return hosts->is_consecutive || skiff_reduction_commutes(reduction);
}

/* For large data. Only the root, an index in the team, has a result. */
void skiff_reduce_halving_steps(skiff_schedule_t *schedule, const skiff_team_t *team,
                                const skiff_reduction_t *reduction, char *result,
                                skiff_span_t operand, int root);

/* An empty block is no message, so ranks with nothing to say make no connection. */
static inline void skiff_send_block(skiff_schedule_t *schedule, int peer, skiff_span_t block)
{
    if (block.size != 0) {
        skiff_schedule_send(schedule, peer, block);
    }
}

static inline void skiff_irecv_block(skiff_schedule_t *schedule, int peer, skiff_span_t block)
{
    if (block.size != 0) {
        skiff_schedule_irecv(schedule, peer, block);
    }
}

/* It also waits for all transfers. */
static inline void skiff_recv_block(skiff_schedule_t *schedule, int peer, skiff_span_t block)
{
    if (block.size != 0) {
        skiff_schedule_recv(schedule, peer, block);
    } else {
        skiff_schedule_wait(schedule);
    }
}

/*
 * A rank's one message of a broadcast, from whichever rank has the data. Its envelope names the
 * receiver, so ranks that disagree on the size, and thus on the tree, still meet and can tell.
 */
static inline void skiff_bcast_send(skiff_schedule_t *schedule, int peer, skiff_span_t span)
{
    skiff_schedule_send_as(schedule, peer, peer, span);
}

static inline void skiff_bcast_recv(skiff_schedule_t *schedule, skiff_span_t span)
{
    skiff_schedule_recv(schedule, schedule->comm->rank, span);
}

#endif
