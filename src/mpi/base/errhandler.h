/* Users' error handlers. One keeps its handle for as long as a communicator or the user has it. */
#ifndef SKIFF_MPI_ERRHANDLER_H
#define SKIFF_MPI_ERRHANDLER_H

#include "error.h"

int skiff_errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *handle);
int skiff_errhandler_check(MPI_Errhandler handle);
int skiff_errhandler_free(MPI_Errhandler *handle);

/* These three do nothing for a predefined one. The first returns the handle. */
MPI_Errhandler skiff_errhandler_hold(MPI_Errhandler handle);
void skiff_errhandler_release(MPI_Errhandler handle);
void skiff_errhandler_call(MPI_Errhandler handle, MPI_Comm comm, int code);

static inline bool skiff_errhandler_is_fatal(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT;
}

#endif
