/* Between the two halves of the schedule engine: steps.c runs steps, schedule.c whole schedules. */
#ifndef SKIFF_MPI_STEPS_H
#define SKIFF_MPI_STEPS_H

#include "schedule.h"

/* Returns false for a wait that is not over yet. */
bool skiff_step_try(skiff_schedule_t *schedule, const skiff_step_t *step);

/* Frees the schedule's transfers that have ended. Returns whether all have. */
bool skiff_transfers_reap(skiff_schedule_t *schedule);

#endif
