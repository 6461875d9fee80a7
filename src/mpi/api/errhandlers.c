#include "errhandlers.h"

#include "mpi/base/errhandler.h"

int skiff_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler errhandler)
{
    skiff_comm_t *comm = skiff_comm_find_any(handle);
    int error;

    if (comm == NULL || skiff_comm_find(MPI_COMM_WORLD) == NULL) {
        return skiff_comm_invalid(handle);
    }
    error = skiff_errhandler_assign(&comm->errhandler, errhandler, SKIFF_ERRHANDLER_COMM);
    if (error == MPI_SUCCESS) {
        comm->has_own_errhandler = true;
    }
    return error;
}
