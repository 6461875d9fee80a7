/* How a communicator's ranks lie on nodes. The lowest rank of a node is its leader. */
#ifndef SKIFF_MPI_NODES_H
#define SKIFF_MPI_NODES_H

#include "mpi/coll/coll.h"

typedef struct {
    int count;
    int place; /* of this node, by its leader's rank */
    int next;  /* the leaders of the nodes beside it, in a ring */
    int previous;
    int *leaders;      /* of each rank */
    int *members;      /* of this node, in order */
    skiff_team_t team; /* those */
} skiff_nodes_t;

/*
 * A node is the ranks of one host that UCX_TLS allows shared memory. They have the same key. Any
 * other rank has the key 0, and is a node by itself.
 */
int skiff_node_key(uint32_t *key);

/* keys has one for each rank. After a failure, too, the caller calls the cleanup. */
int skiff_nodes_init(skiff_nodes_t *nodes, const skiff_comm_t *comm, const uint32_t *keys);
void skiff_nodes_cleanup(skiff_nodes_t *nodes);

/* The index in the team of a rank of this node. */
int skiff_nodes_index(const skiff_nodes_t *nodes, int rank);

#endif
