/* Reads an attribute of an object that also has predefined ones. */
#ifndef SKIFF_MPI_API_ATTRIBUTES_H
#define SKIFF_MPI_API_ATTRIBUTES_H

#include "mpi/comm/comm.h"
#include "mpi/rma/window.h"

int skiff_comm_get_attribute(skiff_comm_t *comm, int keyval, void **value, int *flag,
                             enum skiff_value_form form);
int skiff_win_get_attribute(skiff_win_t *win, int keyval, void **value, int *flag,
                            enum skiff_value_form form);

#endif
