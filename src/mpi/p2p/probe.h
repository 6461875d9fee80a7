/* Probes, and the receive of a message that one has matched. */
#ifndef SKIFF_MPI_PROBE_H
#define SKIFF_MPI_PROBE_H

#include "mpi/request/request.h"

/* Without a flag it blocks. With a place for the message, it is a matched probe. */
int skiff_probe(int source, int tag, skiff_comm_t *comm, int *flag, MPI_Message *message,
                MPI_Status *status);

/* handle is NULL in the blocking form. If the arguments are refused, the message stays. */
int skiff_recv_message(void *buffer, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                       MPI_Request *handle, MPI_Status *status);

#endif
