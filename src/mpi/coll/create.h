/*
 * The calls that make communicators. Each works out a group, and then the ranks agree on a context.
 * A rank that is not in the group gets MPI_COMM_NULL. Wherever there is an info, it may be NULL.
 */
#ifndef SKIFF_MPI_CREATE_H
#define SKIFF_MPI_CREATE_H

#include "mpi/comm/cart.h"
#include "mpi/comm/graph.h"

/* All ranks of the parent call it. It releases the shape. */
int skiff_comm_of_shape(skiff_comm_t *parent, skiff_shape_t shape, const skiff_info_t *info,
                        MPI_Comm *handle);

/* An intercommunicator of groups that share no parent. The envelope is unique in the job. */
int skiff_intercomm_of_groups(skiff_comm_t *local, skiff_group_t *remote, uint64_t envelope,
                              MPI_Comm *handle);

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

int skiff_graph_create(skiff_comm_t *parent, int nodes, const int *index, const int *edges,
                       MPI_Comm *handle);
int skiff_dist_graph_create_adjacent(skiff_comm_t *parent, skiff_edges_t in, skiff_edges_t out,
                                     const skiff_info_t *info, MPI_Comm *handle);
int skiff_dist_graph_create(skiff_comm_t *parent, int count, const int *sources, const int *degrees,
                            const int *destinations, const int *weights, const skiff_info_t *info,
                            MPI_Comm *handle);

/* Only the leader looks at peer, remote_leader and tag. */
int skiff_intercomm_create(skiff_comm_t *local, int leader, MPI_Comm peer, int remote_leader,
                           int tag, MPI_Comm *handle);
int skiff_intercomm_merge(skiff_comm_t *parent, bool high, MPI_Comm *handle);

#endif
