/* Gives a communicator its error handler. */
#ifndef SKIFF_MPI_ERRHANDLERS_H
#define SKIFF_MPI_ERRHANDLERS_H

#include "mpi/comm/comm.h"

/* It also accepts one whose MPI_Comm_idup has not completed. */
int skiff_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler errhandler);

#endif
