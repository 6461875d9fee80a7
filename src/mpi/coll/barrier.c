/* Barrier by dissemination: after round k, a rank has heard from the 2^k before it. */
#include "coll.h"

void skiff_barrier_steps(skiff_schedule_t *schedule)
{
    int rank = schedule->comm->rank;
    int size = schedule->comm->size;

    for (int distance = 1; distance < size; distance *= 2) {
        int to = rank + distance;
        int from = rank - distance;

        skiff_schedule_send(schedule, to < size ? to : to - size, (skiff_span_t){0});
        skiff_schedule_recv(schedule, from >= 0 ? from : from + size, (skiff_span_t){0});
    }
}

void skiff_barrier_plan(skiff_coll_t *call)
{
    skiff_pace_synchronizing(call, 0);
    skiff_barrier_steps(&call->schedule);
}
