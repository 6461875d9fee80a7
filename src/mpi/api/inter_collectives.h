/*
 * Says which buffers each rank of a collective on an intercommunicator has. A root is MPI_ROOT,
 * MPI_PROC_NULL or a remote rank. No buffer may be MPI_IN_PLACE.
 */
#ifndef SKIFF_MPI_INTER_COLLECTIVES_H
#define SKIFF_MPI_INTER_COLLECTIVES_H

#include "operands.h"

/* The arguments that every collective ends with. handle is NULL in the blocking form. */
typedef struct {
    skiff_comm_t *comm;
    enum skiff_form form;
    MPI_Request *handle;
} skiff_coll_args_t;

/*
 * These are marked cold so that the calls on an intracommunicator do not pay for their arguments.
 */
SKIFF_COLD int skiff_inter_barrier(skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_bcast(skiff_layout_t data, int root, skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_gather(skiff_layout_t send, skiff_layout_t recv, int root,
                                  skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_scatter(skiff_layout_t send, skiff_layout_t recv, int root,
                                   skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_allgather(skiff_layout_t send, skiff_layout_t recv,
                                     skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_alltoall(skiff_layout_t send, skiff_layout_t recv,
                                    skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_reduce(skiff_layout_t send, void *recvbuf, MPI_Op op, int root,
                                  skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_allreduce(skiff_layout_t send, void *recvbuf, MPI_Op op,
                                     skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_reduce_scatter_block(skiff_layout_t send, void *recvbuf, MPI_Op op,
                                                skiff_coll_args_t args);
SKIFF_COLD int skiff_inter_reduce_scatter(const void *sendbuf, void *recvbuf, skiff_array_t counts,
                                          MPI_Datatype datatype, MPI_Op op, skiff_coll_args_t args);

#endif
