/* Applying a target's queue of accumulates. Afterwards they are complete at the target too. */
#ifndef SKIFF_MPI_DRAIN_H
#define SKIFF_MPI_DRAIN_H

#include "window.h"

/* The target has just been given a queue. From now on, any wait drains it. */
void skiff_queue_schedule(skiff_win_t *win, skiff_target_t *target);

/* Applies the queue of a target that has one. */
void skiff_queue_drain(skiff_win_t *win, skiff_target_t *target);

/* Applies the queues of all targets, in all windows. */
void skiff_queues_drain(void);

static UCS_F_ALWAYS_INLINE void skiff_target_drain(skiff_win_t *win, skiff_target_t *target)
{
    if (target->queue != NULL) {
        skiff_queue_drain(win, target);
    }
}

#endif
