/*
 * The barrier of the whole job with which MPI_Finalize starts. A launcher's fence would do, but
 * Slurm fails one after five minutes, and a rank may take longer than that to write its results.
 */
#ifndef SKIFF_MPI_MEETING_H
#define SKIFF_MPI_MEETING_H

#include <stdint.h>

/* Its messages have this tag, plus the rank of their sender. */
void skiff_meet_all_ranks(uint64_t first_tag);

#endif
