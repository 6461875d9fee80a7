/*
 * Flow control for collectives. Nothing else stops a rank that is faster than the others from
 * filling their memory with messages that they do not expect yet.
 *
 * Each call has a cost. Whenever the costs add up to a window, the rank enters a checkpoint, which
 * is a barrier that runs in the background. It goes on at once, and waits for that barrier only
 * when it comes to the next checkpoint. So no rank is more than two windows ahead of another, and
 * ranks that keep up with each other never wait.
 */
#ifndef SKIFF_MPI_PACE_H
#define SKIFF_MPI_PACE_H

#include "call.h"

#include <ucs/sys/math.h>

#define SKIFF_PACE_WINDOW    (2UL << 20)
#define SKIFF_PACE_CALL_COST 4096UL

/* A longer message goes by rendezvous, and so takes no room until it is received. */
#define SKIFF_PACE_MAX_SIZE (256UL << 10)

/* The size of a call in which the ranks do not know each other's sizes. */
#define SKIFF_PACE_USUAL_SIZE (16UL << 10)

void skiff_pace_check(skiff_coll_t *call);

/*
 * A persistent call that has no place in the communicator's order is paced by itself: every two
 * windows, one of its runs begins with a barrier. The second function precedes each plan.
 */
void skiff_pace_init_unordered(skiff_coll_t *call);
void skiff_pace_unordered(skiff_coll_t *call);

/* Drops the messages of checkpoints that had not ended when the schedules were stopped. */
void skiff_checkpoints_discard(void);

/* A plan calls this or the next before its first step. All ranks give the same size. */
static inline void skiff_pace(skiff_coll_t *call, size_t size)
{
    skiff_pacer_t *pacer = call->pacer;

    pacer->lead += ucs_min(size, SKIFF_PACE_MAX_SIZE) + SKIFF_PACE_CALL_COST;
    if (ucs_unlikely(pacer->lead >= pacer->limit)) {
        skiff_pace_check(call);
    }
}

/* For an algorithm that no rank ends before all have begun. A blocking call of it gains no lead. */
static inline void skiff_pace_synchronizing(skiff_coll_t *call, size_t size)
{
    if (call->schedule.mode != SKIFF_SCHEDULE_BLOCKING) {
        skiff_pace(call, size);
    }
}

#endif
