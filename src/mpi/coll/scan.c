/* The scans, by recursive doubling. In place, the operand and the result are the same bytes. */
#include "coll.h"

/* After the round for a distance, partial covers twice that many ranks, up to this one. */
static UCS_F_ALWAYS_INLINE void scan(skiff_coll_t *call, bool exclusive)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_reduction_t *reduction = &call->reduction;
    int rank = schedule->comm->rank;
    int size = schedule->comm->size;
    skiff_span_t partial = call->send.first;
    skiff_span_t incoming = {0};
    skiff_span_t sum = {0};

    skiff_pace(call, partial.size);
    if (rank != 0) {
        incoming = skiff_coll_scratch(call, partial.size);
        sum = exclusive ? skiff_schedule_scratch(schedule, partial.size) : call->recv.first;
    }
    for (int distance = 1; distance < size && partial.size != 0; distance *= 2) {
        if (rank + distance < size) {
            skiff_schedule_send(schedule, rank + distance, partial);
        }
        if (rank < distance) {
            continue;
        }
        skiff_schedule_recv(schedule, rank - distance, incoming);
        if (!exclusive || rank + 2 * distance < size) {
            skiff_schedule_reduce(schedule, reduction, sum, incoming.data, partial.data);
            partial = sum;
        }
        if (exclusive && distance == 1) {
            skiff_schedule_copy(schedule, call->recv.first, incoming);
        } else if (exclusive) {
            skiff_schedule_reduce(schedule, reduction, call->recv.first, incoming.data,
                                  call->recv.first.data);
        }
    }
    if (!exclusive) {
        skiff_schedule_copy(schedule, call->recv.first, partial);
    }
}

void skiff_scan_plan(skiff_coll_t *call)
{
    scan(call, false);
}

void skiff_exscan_plan(skiff_coll_t *call)
{
    scan(call, true);
}
