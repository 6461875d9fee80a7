/* What the generated entry points use. Each file of entries includes what its bodies do. */
#ifndef SKIFF_MPI_API_H
#define SKIFF_MPI_API_H

#include "init.h"
#include "mpi/base/info.h"
#include "mpi/base/lock.h"
#include "mpi/comm/comm.h"
#include "mpi/datatype/datatype.h"
#include "mpi/rma/window.h"
#include "raise.h"
#include "statuses.h"

#include <stdlib.h>

/*
 * One comparison says both that no lock is needed, and that the handle is within the table. For
 * any other handle, the variant of the entry point that locks also does the right thing.
 */
static inline bool skiff_is_unlocked(MPI_Comm handle)
{
    unsigned index = (unsigned)handle - MPI_COMM_WORLD;

    if (ucs_unlikely(index >= skiff_process.unlocked_comms)) {
        return false;
    }
    if (index >= SKIFF_MAX_COMMS) {
        __builtin_unreachable();
    }
    return true;
}

/* A count as the user's variable of that width gets it. */
static inline MPI_Count skiff_count_fit(MPI_Count count, size_t width)
{
    return width > sizeof(int) || count <= INT_MAX ? count : MPI_UNDEFINED;
}

#endif
