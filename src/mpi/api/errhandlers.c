#include "errhandlers.h"

#include "mpi/base/errhandler.h"

int skiff_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler errhandler)
{
    skiff_comm_t *comm = skiff_comm_find_any(handle);
    int error;

    if (comm == NULL || skiff_comm_find(MPI_COMM_WORLD) == NULL) {
        return skiff_comm_invalid(handle);
    }
    error = skiff_errhandler_check(errhandler);
    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_errhandler_hold(errhandler);
    skiff_errhandler_release(comm->errhandler);
    comm->errhandler = errhandler;
    comm->has_own_errhandler = true;
    return MPI_SUCCESS;
}
