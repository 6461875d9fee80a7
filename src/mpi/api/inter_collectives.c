#include "inter_collectives.h"

#include "collectives.h"

static void call_init(skiff_coll_t *call, const skiff_comm_t *comm)
{
    skiff_coll_init(call, &comm->inter->both);
    call->in_place = false;
}

static void rooted_call_init(skiff_coll_t *call, const skiff_comm_t *comm, int root)
{
    call_init(call, comm);
    call->root = root;
    if (root != MPI_ROOT && root != MPI_PROC_NULL && !skiff_comm_has_rank(comm, root)) {
        skiff_schedule_fail(&call->schedule,
                            skiff_error(MPI_ERR_ROOT,
                                        "the root is MPI_ROOT, MPI_PROC_NULL or a remote rank from "
                                        "0 to %d, not %d",
                                        comm->size - 1, root));
    }
}

/* The list of blocks is fit for any form of the call. One in place has no valid type or counts. */
static void side_open(skiff_coll_t *call, skiff_side_t *side, const skiff_layout_t *layout,
                      int blocks, unsigned access)
{
    if ((layout->kind == SKIFF_EVEN ? layout->buffer : layout->placed->buffer) == MPI_IN_PLACE &&
        call->schedule.error == MPI_SUCCESS) {
        skiff_schedule_fail(
            &call->schedule,
            skiff_error(MPI_ERR_BUFFER,
                        "MPI_IN_PLACE has no meaning on an intercommunicator: give a buffer"));
    }
    skiff_side_open_layout(call, side, layout, (skiff_peers_t){NULL, blocks}, access,
                           SKIFF_NONBLOCKING);
}

static int run(skiff_coll_t *call, skiff_plan_t plan, skiff_coll_args_t args)
{
    return skiff_coll_submit(call, plan, args.form, args.handle);
}

int skiff_inter_barrier(skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    return run(&call, skiff_barrier_plan, args);
}

int skiff_inter_bcast(skiff_layout_t data, int root, skiff_coll_args_t args)
{
    skiff_coll_t call;

    rooted_call_init(&call, args.comm, root);
    if (root != MPI_PROC_NULL) {
        side_open(&call, &call.recv, &data, 1, root == MPI_ROOT ? SKIFF_READS : SKIFF_WRITES);
    }
    return run(&call, skiff_inter_bcast_plan, args);
}

int skiff_inter_gather(skiff_layout_t send, skiff_layout_t recv, int root, skiff_coll_args_t args)
{
    skiff_coll_t call;

    rooted_call_init(&call, args.comm, root);
    if (root == MPI_ROOT) {
        side_open(&call, &call.recv, &recv, args.comm->size,
                  recv.kind == SKIFF_EVEN ? SKIFF_WRITES : SKIFF_MAY_FILL_PARTLY);
    } else if (root != MPI_PROC_NULL) {
        side_open(&call, &call.send, &send, 1, SKIFF_READS);
    }
    return run(&call, recv.kind == SKIFF_EVEN ? skiff_inter_gather_plan : skiff_inter_gatherv_plan,
               args);
}

int skiff_inter_scatter(skiff_layout_t send, skiff_layout_t recv, int root, skiff_coll_args_t args)
{
    bool is_even = send.kind == SKIFF_EVEN;
    skiff_coll_t call;

    rooted_call_init(&call, args.comm, root);
    if (root == MPI_ROOT) {
        side_open(&call, &call.send, &send, args.comm->size, SKIFF_READS);
    } else if (root != MPI_PROC_NULL) {
        side_open(&call, &call.recv, &recv, 1, is_even ? SKIFF_WRITES : SKIFF_MAY_FILL_PARTLY);
    }
    return run(&call, is_even ? skiff_inter_scatter_plan : skiff_inter_scatterv_plan, args);
}

int skiff_inter_allgather(skiff_layout_t send, skiff_layout_t recv, skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    side_open(&call, &call.send, &send, 1, SKIFF_READS);
    side_open(&call, &call.recv, &recv, args.comm->size, SKIFF_WRITES);
    return run(&call, skiff_inter_allgather_plan, args);
}

/* Gives the side a block for each rank of both groups. Those for the local group are empty. */
static void side_open_wide(skiff_coll_t *call, skiff_side_t *side, const skiff_layout_t *layout,
                           const skiff_inter_t *inter, unsigned access)
{
    skiff_span_t room =
        skiff_schedule_scratch(&call->schedule, inter->both.size * sizeof(skiff_span_t));
    skiff_span_t *blocks = (skiff_span_t *)room.data;

    side_open(call, side, layout, inter->remote_size, access);
    if (blocks == NULL || call->schedule.error != MPI_SUCCESS) {
        return;
    }
    for (int i = 0; i < inter->local_size; i++) {
        blocks[inter->local[i]] = (skiff_span_t){0};
    }
    for (int i = 0; i < inter->remote_size; i++) {
        blocks[inter->remote[i]] = skiff_side_block(side, i);
    }
    side->blocks = blocks;
}

int skiff_inter_alltoall(skiff_layout_t send, skiff_layout_t recv, skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    side_open_wide(&call, &call.send, &send, args.comm->inter, SKIFF_READS);
    side_open_wide(&call, &call.recv, &recv, args.comm->inter, SKIFF_WRITES);
    return run(&call, skiff_alltoall_plan, args);
}

int skiff_inter_reduce(skiff_layout_t send, void *recvbuf, MPI_Op op, int root,
                       skiff_coll_args_t args)
{
    skiff_coll_t call;

    rooted_call_init(&call, args.comm, root);
    if (root == MPI_ROOT) {
        skiff_side_open_any(&call, &call.recv, recvbuf, send.count, send.datatype, 1, SKIFF_WRITES);
    } else if (root != MPI_PROC_NULL) {
        skiff_operands_open(&call, send.buffer, NULL, send.count, send.datatype, op, 1, false);
    }
    return run(&call, skiff_inter_reduce_plan, args);
}

int skiff_inter_allreduce(skiff_layout_t send, void *recvbuf, MPI_Op op, skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    skiff_operands_open(&call, send.buffer, recvbuf, send.count, send.datatype, op, 1, true);
    return run(&call, skiff_inter_allreduce_plan, args);
}

int skiff_inter_reduce_scatter_block(skiff_layout_t send, void *recvbuf, MPI_Op op,
                                     skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    skiff_operands_open(&call, send.buffer, recvbuf, send.count, send.datatype, op,
                        args.comm->local_group->size, true);
    return run(&call, skiff_inter_reduce_scatter_plan, args);
}

int skiff_inter_reduce_scatter(const void *sendbuf, void *recvbuf, skiff_array_t counts,
                               MPI_Datatype datatype, MPI_Op op, skiff_coll_args_t args)
{
    skiff_coll_t call;

    call_init(&call, args.comm);
    skiff_uneven_operands_open(&call, sendbuf, recvbuf, counts, datatype, op,
                               args.comm->local_group);
    return run(&call, skiff_inter_reduce_scatter_plan, args);
}
