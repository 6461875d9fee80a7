/*
 * Graph topologies, of which each rank knows the whole, and distributed ones, of which it knows its
 * own edges. A query fills an array as far as it has room.
 */
#ifndef SKIFF_MPI_GRAPH_H
#define SKIFF_MPI_GRAPH_H

#include "comm.h"

/* A rank's edges in one direction, as the user gives them or asks for them. */
typedef struct {
    int count;
    int *ranks;
    int *weights; /* may be MPI_UNWEIGHTED */
} skiff_edges_t;

int skiff_graph_shape(const skiff_comm_t *parent, int nodes, const int *index, const int *edges,
                      skiff_shape_t *shape);
int skiff_graph_map(const skiff_comm_t *comm, int nodes, const int *index, const int *edges,
                    int *rank);
int skiff_graph_sizes(const skiff_comm_t *comm, int *nodes, int *edges);
int skiff_graph_get(const skiff_comm_t *comm, int index_room, int edge_room, int *index,
                    int *edges);

/* degree gets the number of all the node's neighbours. */
int skiff_graph_neighbors(const skiff_comm_t *comm, int node, int room, int *ranks, int *degree);

/* As in a grid, a neighbour may be MPI_PROC_NULL. */
int skiff_edges_check(const skiff_comm_t *comm, skiff_edges_t edges);

int skiff_dist_graph_shape(const skiff_comm_t *parent, skiff_edges_t in, skiff_edges_t out,
                           skiff_shape_t *shape);
int skiff_dist_graph_degrees(const skiff_comm_t *comm, int *indegree, int *outdegree,
                             int *weighted);
int skiff_dist_graph_neighbors(const skiff_comm_t *comm, skiff_edges_t in, skiff_edges_t out);

#endif
