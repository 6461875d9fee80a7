/*
 * Buffered sends. The copies are in the library's own memory, and the buffer that the user has
 * attached only sets how much of them there may be. Below, a comm of NULL means the process's.
 */
#ifndef SKIFF_MPI_BSEND_H
#define SKIFF_MPI_BSEND_H

#include "mpi/request/request.h"

/* Sends a copy of the data of a request that has been prepared in buffered mode. */
int skiff_bsend_start(skiff_request_t *request);

int skiff_bsend_attach(skiff_comm_t *comm, void *address, MPI_Count size);
int skiff_bsend_detach(skiff_comm_t *comm, void **address, MPI_Count *size);

/* Without a place for a request, it waits. */
int skiff_bsend_flush(skiff_comm_t *comm, MPI_Request *handle);

#endif
