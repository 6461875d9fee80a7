/* What the MPI library has done. MPI_Finalize logs it under UCX_LOG_LEVEL=info. */
#ifndef SKIFF_MPI_COUNTERS_H
#define SKIFF_MPI_COUNTERS_H

#include "error.h"

#include <stdint.h>

typedef struct {
    uint64_t mcast_bcasts;
    uint64_t tree_bcasts;
    uint64_t chunks_heard;    /* by multicast */
    uint64_t chunks_repaired; /* those that came only from a neighbour */

    /* Small accumulates to remote memory: */
    uint64_t applied_by_target;
    uint64_t applied_by_origin;
    uint64_t delegation_timeouts;
} skiff_mpi_counters_t;

extern SKIFF_HIDDEN skiff_mpi_counters_t skiff_mpi_counters;

void skiff_mpi_counters_log(void);

#endif
