/* The calls on a communicator that need more than one line of entries.def. */
#ifndef SKIFF_MPI_COMMUNICATORS_H
#define SKIFF_MPI_COMMUNICATORS_H

#include "mpi/comm/comm.h"

/* All ranks belong to one job and stay connected, so to disconnect is only to meet first. */
int skiff_comm_free(MPI_Comm *handle, bool disconnect);

int skiff_comm_compare(const skiff_comm_t *a, const skiff_comm_t *b, int *result);
int skiff_comm_get_name(MPI_Comm handle, char *name, int *length);

#endif
