/* The predefined attributes. */
#ifndef SKIFF_MPI_API_ATTRIBUTES_H
#define SKIFF_MPI_API_ATTRIBUTES_H

#include "mpi/comm/comm.h"

int skiff_comm_get_attribute(skiff_comm_t *comm, int keyval, void **value, int *flag);

#endif
