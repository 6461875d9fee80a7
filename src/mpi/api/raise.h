/* Hands the error of an entry point to the error handler that is to get it. */
#ifndef SKIFF_MPI_RAISE_H
#define SKIFF_MPI_RAISE_H

#include "mpi/base/error.h"

#include <stdatomic.h>

/*
 * A communicator that a lower layer has blamed takes the place of comm. Returns the error,
 * or MPI_SUCCESS after a C++ handler.
 */
SKIFF_COLD int skiff_raise(int error, MPI_Comm comm, const char *function);

/* The same for a window. If the handle is none, the error goes to MPI_COMM_SELF. */
SKIFF_COLD int skiff_raise_on_win(int error, MPI_Win handle, const char *function);

/* Raises the error of a function that Skiff leaves out. told is that function's own. */
int skiff_unsupported(MPI_Comm comm, const char *function, atomic_flag *told);

#endif
