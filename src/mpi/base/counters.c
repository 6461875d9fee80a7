#include "counters.h"

#include <ucs/debug/log_def.h>

#include <inttypes.h>

skiff_mpi_counters_t skiff_mpi_counters;

void skiff_mpi_counters_log(void)
{
    const skiff_mpi_counters_t *counters = &skiff_mpi_counters;

    if (counters->mcast_bcasts + counters->tree_bcasts != 0) {
        ucs_info("skiff_mpi: mcast_bcasts=%" PRIu64 " tree_bcasts=%" PRIu64 " chunks_heard=%" PRIu64
                 " chunks_repaired=%" PRIu64,
                 counters->mcast_bcasts, counters->tree_bcasts, counters->chunks_heard,
                 counters->chunks_repaired);
    }
}
