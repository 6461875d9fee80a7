/* All that the bodies in entries.def use. */
#ifndef SKIFF_MPI_API_H
#define SKIFF_MPI_API_H

#include "collectives.h"
#include "communicators.h"
#include "environment.h"
#include "init.h"
#include "mpi/base/codes.h"
#include "mpi/base/errhandler.h"
#include "mpi/base/lock.h"
#include "mpi/base/text.h"
#include "mpi/coll/create.h"
#include "mpi/comm/group_sets.h"
#include "mpi/datatype/construct.h"
#include "mpi/launch/launcher.h"
#include "mpi/p2p/bsend.h"
#include "mpi/p2p/probe.h"
#include "mpi/p2p/recv.h"
#include "mpi/p2p/send.h"
#include "mpi/p2p/sendrecv.h"
#include "mpi/request/wait.h"
#include "raise.h"
#include "statuses.h"
#include "tool.h"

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
