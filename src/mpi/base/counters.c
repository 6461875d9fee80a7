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
    if (counters->applied_by_target + counters->applied_by_origin != 0) {
        ucs_info("skiff_mpi: applied_by_target=%" PRIu64 " applied_by_origin=%" PRIu64
                 " delegation_timeouts=%" PRIu64,
                 counters->applied_by_target, counters->applied_by_origin,
                 counters->delegation_timeouts);
    }
}
