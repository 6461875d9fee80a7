/*
 * Slurm fails a fence five minutes after the first host has entered it, and a failed fence cannot
 * be entered again. A rank may take longer than that to reach MPI_Init. So under Slurm the ranks
 * first wait for each other by look-ups, which can be repeated.
 */
#ifndef SKIFF_MPI_ROLL_CALL_H
#define SKIFF_MPI_ROLL_CALL_H

#include <pmix.h>

#include <stdbool.h>

bool skiff_roll_call_is_needed(void);

/* Returns once all ranks have called it. It must make this rank's first commit. */
pmix_status_t skiff_roll_call(const pmix_proc_t *self);

#endif
