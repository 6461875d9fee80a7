/*
 * Says which buffers each rank of a collective has. MPI_IN_PLACE anywhere else is refused. handle
 * is NULL in the blocking form. These are inline, so that an entry point has only the code for its
 * form.
 */
#ifndef SKIFF_MPI_COLLECTIVES_H
#define SKIFF_MPI_COLLECTIVES_H

#include "inter_collectives.h"
#include "mpi/coll/coll.h"

/* What does not come must stay as it is, in a packed copy too. */
#define SKIFF_MAY_FILL_PARTLY (SKIFF_READS | SKIFF_WRITES)

static UCS_F_ALWAYS_INLINE void skiff_own_block_open(skiff_coll_t *call, const void *buffer,
                                                     MPI_Count count, MPI_Datatype datatype,
                                                     bool may_be_in_place)
{
    call->in_place = may_be_in_place && buffer == MPI_IN_PLACE;
    if (!call->in_place) {
        skiff_side_open(call, &call->send, buffer, count, datatype, 1, SKIFF_READS);
    }
}

static inline unsigned skiff_result_access(const skiff_coll_t *call)
{
    return call->in_place ? SKIFF_READS | SKIFF_WRITES : SKIFF_WRITES;
}

static inline const void *skiff_operand(const void *sendbuf, const void *recvbuf)
{
    return sendbuf != MPI_IN_PLACE ? sendbuf : recvbuf;
}

static UCS_F_ALWAYS_INLINE void skiff_reduction_open(skiff_coll_t *call, MPI_Op op,
                                                     MPI_Datatype datatype)
{
    int error = skiff_reduction_init(&call->reduction, op, datatype);

    if (ucs_unlikely(error != MPI_SUCCESS)) {
        skiff_schedule_fail(&call->schedule, error);
    } else if (ucs_unlikely(call->reduction.type->recipe != NULL)) {
        skiff_coll_pin(call, call->reduction.type);
    }
}

/* The operand has so many blocks of count items, and the result has one. */
static UCS_F_ALWAYS_INLINE void skiff_operands_open(skiff_coll_t *call, const void *operand,
                                                    void *result, MPI_Count count,
                                                    MPI_Datatype datatype, MPI_Op op, int blocks,
                                                    bool has_result)
{
    skiff_reduction_open(call, op, datatype);
    skiff_side_open(call, &call->send, operand, count, datatype, blocks, SKIFF_READS);
    if (has_result) {
        skiff_side_open(call, &call->recv, result, count, datatype, 1, SKIFF_WRITES);
    }
}

/* The operand has a block for each member of the group, and the result is this rank's. */
static UCS_F_ALWAYS_INLINE void skiff_uneven_operands_open(skiff_coll_t *call, const void *operand,
                                                           void *result, skiff_array_t counts,
                                                           MPI_Datatype datatype, MPI_Op op,
                                                           const skiff_group_t *group)
{
    skiff_reduction_open(call, op, datatype);
    skiff_operand_open_uneven(call, operand, counts, datatype, group->size);
    if (counts.values != NULL) {
        skiff_side_open(call, &call->recv, result, skiff_array_at(&counts, group->rank), datatype,
                        1, SKIFF_WRITES);
    }
}

static UCS_F_ALWAYS_INLINE int skiff_barrier(skiff_comm_t *comm, enum skiff_form form,
                                             MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_barrier((skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    return skiff_coll_run(&call, skiff_barrier_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_bcast(void *buffer, MPI_Count count, MPI_Datatype datatype,
                                           int root, skiff_comm_t *comm, enum skiff_form form,
                                           MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_bcast(skiff_even(buffer, count, datatype), root,
                                 (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    if (!skiff_side_open_plain(&call.recv, buffer, count, datatype, 1)) {
        skiff_side_open_any(&call, &call.recv, buffer, count, datatype, 1,
                            comm->rank == root ? SKIFF_READS : SKIFF_WRITES);
    }
    return skiff_coll_run(&call, skiff_bcast_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_gather(const void *sendbuf, MPI_Count sendcount,
                                            MPI_Datatype sendtype, void *recvbuf,
                                            MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                            skiff_comm_t *comm, enum skiff_form form,
                                            MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_gather(skiff_even(sendbuf, sendcount, sendtype),
                                  skiff_even(recvbuf, recvcount, recvtype), root,
                                  (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    skiff_own_block_open(&call, sendbuf, sendcount, sendtype, comm->rank == root);
    if (comm->rank == root) {
        skiff_side_open(&call, &call.recv, recvbuf, recvcount, recvtype, comm->size,
                        skiff_result_access(&call));
    }
    return skiff_coll_run(&call, skiff_gather_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_gatherv(const void *sendbuf, MPI_Count sendcount,
                                             MPI_Datatype sendtype, skiff_placed_t recv, int root,
                                             skiff_comm_t *comm, enum skiff_form form,
                                             MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_gather(skiff_even(sendbuf, sendcount, sendtype), skiff_v_form(&recv),
                                  root, (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    skiff_own_block_open(&call, sendbuf, sendcount, sendtype, comm->rank == root);
    if (comm->rank == root) {
        skiff_side_open_v(&call, &call.recv, &recv, SKIFF_MAY_FILL_PARTLY, form);
    }
    return skiff_coll_run(&call, skiff_gatherv_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_scatter(const void *sendbuf, MPI_Count sendcount,
                                             MPI_Datatype sendtype, void *recvbuf,
                                             MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                             skiff_comm_t *comm, enum skiff_form form,
                                             MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_scatter(skiff_even(sendbuf, sendcount, sendtype),
                                   skiff_even(recvbuf, recvcount, recvtype), root,
                                   (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    call.in_place = comm->rank == root && recvbuf == MPI_IN_PLACE;
    if (comm->rank == root) {
        skiff_side_open(&call, &call.send, sendbuf, sendcount, sendtype, comm->size, SKIFF_READS);
    }
    if (!call.in_place) {
        skiff_side_open(&call, &call.recv, recvbuf, recvcount, recvtype, 1, SKIFF_WRITES);
    }
    return skiff_coll_run(&call, skiff_scatter_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_scatterv(skiff_placed_t send, void *recvbuf,
                                              MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                              skiff_comm_t *comm, enum skiff_form form,
                                              MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_scatter(skiff_v_form(&send), skiff_even(recvbuf, recvcount, recvtype),
                                   root, (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    call.in_place = comm->rank == root && recvbuf == MPI_IN_PLACE;
    if (comm->rank == root) {
        skiff_side_open_v(&call, &call.send, &send, SKIFF_READS, form);
    }
    if (!call.in_place) {
        skiff_side_open(&call, &call.recv, recvbuf, recvcount, recvtype, 1, SKIFF_MAY_FILL_PARTLY);
    }
    return skiff_coll_run(&call, skiff_scatterv_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_allgather(const void *sendbuf, MPI_Count sendcount,
                                               MPI_Datatype sendtype, void *recvbuf,
                                               MPI_Count recvcount, MPI_Datatype recvtype,
                                               skiff_comm_t *comm, enum skiff_form form,
                                               MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_allgather(skiff_even(sendbuf, sendcount, sendtype),
                                     skiff_even(recvbuf, recvcount, recvtype),
                                     (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    skiff_own_block_open(&call, sendbuf, sendcount, sendtype, true);
    skiff_side_open(&call, &call.recv, recvbuf, recvcount, recvtype, comm->size,
                    skiff_result_access(&call));
    return skiff_coll_run(&call, skiff_allgather_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_allgatherv(const void *sendbuf, MPI_Count sendcount,
                                                MPI_Datatype sendtype, skiff_placed_t recv,
                                                skiff_comm_t *comm, enum skiff_form form,
                                                MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_allgather(skiff_even(sendbuf, sendcount, sendtype), skiff_v_form(&recv),
                                     (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    skiff_own_block_open(&call, sendbuf, sendcount, sendtype, true);
    skiff_side_open_v(&call, &call.recv, &recv, skiff_result_access(&call), form);
    return skiff_coll_run(&call, skiff_allgather_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_alltoall(const void *sendbuf, MPI_Count sendcount,
                                              MPI_Datatype sendtype, void *recvbuf,
                                              MPI_Count recvcount, MPI_Datatype recvtype,
                                              skiff_comm_t *comm, enum skiff_form form,
                                              MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_alltoall(skiff_even(sendbuf, sendcount, sendtype),
                                    skiff_even(recvbuf, recvcount, recvtype),
                                    (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    call.in_place = sendbuf == MPI_IN_PLACE;
    if (!call.in_place) {
        skiff_side_open(&call, &call.send, sendbuf, sendcount, sendtype, comm->size, SKIFF_READS);
    }
    skiff_side_open(&call, &call.recv, recvbuf, recvcount, recvtype, comm->size,
                    skiff_result_access(&call));
    return skiff_coll_run(&call, skiff_alltoall_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_alltoallv(skiff_placed_t send, skiff_placed_t recv,
                                               skiff_comm_t *comm, enum skiff_form form,
                                               MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_alltoall(skiff_v_form(&send), skiff_v_form(&recv),
                                    (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    call.in_place = send.buffer == MPI_IN_PLACE;
    if (!call.in_place) {
        skiff_side_open_v(&call, &call.send, &send, SKIFF_READS, form);
    }
    skiff_side_open_v(&call, &call.recv, &recv, skiff_result_access(&call), form);
    return skiff_coll_run(&call, skiff_alltoall_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_alltoallw(skiff_placed_t send, const MPI_Datatype *sendtypes,
                                               skiff_placed_t recv, const MPI_Datatype *recvtypes,
                                               skiff_comm_t *comm, enum skiff_form form,
                                               MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_alltoall(skiff_w_form(&send, sendtypes), skiff_w_form(&recv, recvtypes),
                                    (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    call.in_place = send.buffer == MPI_IN_PLACE;
    if (!call.in_place) {
        skiff_side_open_w(&call, &call.send, &send, sendtypes, SKIFF_READS);
    }
    skiff_side_open_w(&call, &call.recv, &recv, recvtypes, skiff_result_access(&call));
    return skiff_coll_run(&call, skiff_alltoall_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_reduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                                            MPI_Datatype datatype, MPI_Op op, int root,
                                            skiff_comm_t *comm, enum skiff_form form,
                                            MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_reduce(skiff_even(sendbuf, count, datatype), recvbuf, op, root,
                                  (skiff_coll_args_t){comm, form, handle});
    }
    if (!skiff_comm_has_rank(comm, root)) {
        return skiff_rank_invalid(comm, root, MPI_ERR_ROOT);
    }
    skiff_coll_init(&call, comm);
    call.root = root;
    skiff_operands_open(&call, comm->rank == root ? skiff_operand(sendbuf, recvbuf) : sendbuf,
                        recvbuf, count, datatype, op, 1, comm->rank == root);
    return skiff_coll_run(&call, skiff_reduce_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                                               MPI_Datatype datatype, MPI_Op op, skiff_comm_t *comm,
                                               enum skiff_form form, MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_allreduce(skiff_even(sendbuf, count, datatype), recvbuf, op,
                                     (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    skiff_operands_open(&call, skiff_operand(sendbuf, recvbuf), recvbuf, count, datatype, op, 1,
                        true);
    return skiff_coll_run(&call, skiff_allreduce_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_reduce_scatter(const void *sendbuf, void *recvbuf,
                                                    skiff_array_t counts, MPI_Datatype datatype,
                                                    MPI_Op op, skiff_comm_t *comm,
                                                    enum skiff_form form, MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_reduce_scatter(sendbuf, recvbuf, counts, datatype, op,
                                          (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    skiff_uneven_operands_open(&call, skiff_operand(sendbuf, recvbuf), recvbuf, counts, datatype,
                               op, comm->group);
    return skiff_coll_run(&call, skiff_reduce_scatter_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_reduce_scatter_block(const void *sendbuf, void *recvbuf,
                                                          MPI_Count count, MPI_Datatype datatype,
                                                          MPI_Op op, skiff_comm_t *comm,
                                                          enum skiff_form form, MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_inter_reduce_scatter_block(skiff_even(sendbuf, count, datatype), recvbuf, op,
                                                (skiff_coll_args_t){comm, form, handle});
    }
    skiff_coll_init(&call, comm);
    skiff_operands_open(&call, skiff_operand(sendbuf, recvbuf), recvbuf, count, datatype, op,
                        comm->size, true);
    return skiff_coll_run(&call, skiff_reduce_scatter_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_scan(const void *sendbuf, void *recvbuf, MPI_Count count,
                                          MPI_Datatype datatype, MPI_Op op, skiff_comm_t *comm,
                                          enum skiff_form form, MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_comm_inter_refused();
    }
    skiff_coll_init(&call, comm);
    skiff_operands_open(&call, skiff_operand(sendbuf, recvbuf), recvbuf, count, datatype, op, 1,
                        true);
    return skiff_coll_run(&call, skiff_scan_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE int skiff_exscan(const void *sendbuf, void *recvbuf, MPI_Count count,
                                            MPI_Datatype datatype, MPI_Op op, skiff_comm_t *comm,
                                            enum skiff_form form, MPI_Request *handle)
{
    skiff_coll_t call;

    if (skiff_comm_is_inter(comm)) {
        return skiff_comm_inter_refused();
    }
    skiff_coll_init(&call, comm);
    skiff_operands_open(&call, skiff_operand(sendbuf, recvbuf), recvbuf, count, datatype, op, 1,
                        comm->rank != 0);
    return skiff_coll_run(&call, skiff_exscan_plan, form, handle);
}

static UCS_F_ALWAYS_INLINE void skiff_neighbors_open(skiff_coll_t *call, skiff_side_t *side,
                                                     skiff_layout_t layout, skiff_peers_t peers,
                                                     unsigned access, enum skiff_form form)
{
    if (layout.kind != SKIFF_EVEN ||
        !skiff_side_open_plain(side, layout.buffer, layout.count, layout.datatype, peers.count)) {
        skiff_layout_t copy = layout; /* so that the usual case stores none */

        skiff_side_open_layout(call, side, &copy, peers, access, form);
    }
}

/* In an allgather, all destinations get one block. */
static UCS_F_ALWAYS_INLINE int skiff_neighbor_exchange(skiff_layout_t send, skiff_layout_t recv,
                                                       bool is_allgather, skiff_comm_t *comm,
                                                       enum skiff_form form, MPI_Request *handle)
{
    const skiff_topology_t *topology = comm->topology;
    skiff_peers_t destinations;
    skiff_coll_t call;

    if (ucs_unlikely(topology == NULL)) {
        return skiff_error(MPI_ERR_TOPOLOGY, "the communicator has no neighbours: see "
                                             "MPI_Cart_create or MPI_Dist_graph_create");
    }
    destinations =
        is_allgather ? (skiff_peers_t){NULL, topology->outdegree != 0}
                     : (skiff_peers_t){skiff_topology_destinations(topology), topology->outdegree};
    skiff_coll_init(&call, comm);
    skiff_neighbors_open(&call, &call.send, send, destinations, SKIFF_READS, form);
    skiff_neighbors_open(&call, &call.recv, recv,
                         (skiff_peers_t){skiff_topology_sources(topology), topology->indegree},
                         SKIFF_WRITES, form);
    return skiff_coll_run(
        &call, is_allgather ? skiff_neighbor_allgather_plan : skiff_neighbor_alltoall_plan, form,
        handle);
}

#endif
