#include "internal.h"

#include "coll.h"

static inline skiff_side_t side_of(const void *data, size_t size)
{
    return (skiff_side_t){{(char *)data, size}, NULL};
}

int skiff_comm_barrier(skiff_comm_t *comm)
{
    skiff_coll_t call;

    skiff_coll_init(&call, comm);
    return skiff_coll_run(&call, skiff_barrier_plan, SKIFF_BLOCKING, NULL);
}

int skiff_comm_bcast(skiff_comm_t *comm, void *data, size_t size, int root)
{
    skiff_coll_t call;

    skiff_coll_init(&call, comm);
    call.root = root;
    call.recv = side_of(data, size);
    return skiff_coll_run(&call, skiff_bcast_plan, SKIFF_BLOCKING, NULL);
}

int skiff_comm_allgather(skiff_comm_t *comm, const void *own, void *all, size_t size)
{
    skiff_coll_t call;

    skiff_coll_init(&call, comm);
    call.in_place = false;
    call.send = side_of(own, size);
    call.recv = side_of(all, size);
    return skiff_coll_run(&call, skiff_allgather_plan, SKIFF_BLOCKING, NULL);
}

int skiff_comm_allreduce(skiff_comm_t *comm, void *values, int count, MPI_Datatype datatype,
                         MPI_Op op)
{
    skiff_coll_t call;
    int error = skiff_reduction_init(&call.reduction, op, datatype);

    if (ucs_unlikely(error != MPI_SUCCESS)) {
        return error;
    }
    skiff_coll_init(&call, comm);
    call.send = side_of(values, count * call.reduction.type->size);
    call.recv = call.send;
    return skiff_coll_run(&call, skiff_allreduce_plan, SKIFF_BLOCKING, NULL);
}

int skiff_exchange(const skiff_exchange_t *exchange, const void *out, size_t out_size, void *in,
                   size_t in_size)
{
    skiff_schedule_t schedule;

    skiff_schedule_begin(&schedule, exchange->comm);
    schedule.envelope = exchange->envelope;
    skiff_schedule_send(&schedule, exchange->to, (skiff_span_t){(char *)out, out_size});
    skiff_schedule_recv(&schedule, exchange->from, (skiff_span_t){in, in_size});
    return skiff_schedule_end(&schedule);
}
