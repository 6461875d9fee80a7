/*
 * The calls that make communicators. Each works out a group, and then the ranks agree on a context.
 * A rank that is not in the group gets MPI_COMM_NULL. Wherever there is an info, it may be NULL.
 */
#ifndef SKIFF_MPI_CREATE_H
#define SKIFF_MPI_CREATE_H

#include "mpi/comm/cart.h"

/* Without a place for a request, it waits. */
int skiff_comm_dup(skiff_comm_t *parent, const skiff_info_t *info, MPI_Comm *handle,
                   MPI_Request *request);

/* With a tag, only the group's members call it. */
int skiff_comm_of_group(skiff_comm_t *parent, skiff_group_t *group, const int *tag,
                        MPI_Comm *handle);

int skiff_comm_split(skiff_comm_t *parent, int color, int key, const skiff_info_t *info,
                     MPI_Comm *handle);
int skiff_comm_split_type(skiff_comm_t *parent, int type, int key, const skiff_info_t *info,
                          MPI_Comm *handle);

int skiff_cart_create(skiff_comm_t *parent, int ndims, const int *sizes, const int *periods,
                      MPI_Comm *handle);
int skiff_cart_sub(skiff_comm_t *parent, const int *kept, MPI_Comm *handle);

#endif
