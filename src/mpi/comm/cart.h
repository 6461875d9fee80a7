/* Cartesian topologies. Ranks are never reordered, and the last dimension varies fastest. */
#ifndef SKIFF_MPI_CART_H
#define SKIFF_MPI_CART_H

#include "comm.h"

int skiff_cart_shape(const skiff_comm_t *parent, int ndims, const int *sizes, const int *periods,
                     skiff_shape_t *shape);
int skiff_cart_sub_shape(const skiff_comm_t *parent, const int *kept, skiff_shape_t *shape);

int skiff_cart_map(const skiff_comm_t *comm, int ndims, const int *sizes, const int *periods,
                   int *rank);
int skiff_cart_ndims(const skiff_comm_t *comm, int *ndims);
int skiff_cart_get(const skiff_comm_t *comm, int room, int *sizes, int *periods, int *coordinates);
int skiff_cart_coordinates(const skiff_comm_t *comm, int rank, int room, int *coordinates);
int skiff_cart_rank(const skiff_comm_t *comm, const int *coordinates, int *rank);
int skiff_cart_shift(const skiff_comm_t *comm, int dimension, int distance, int *source, int *dest);

int skiff_dims_create(int nodes, int count, int *sizes);

#endif
