/*
 * The nodes of a multicast group are the communicator's hosts, and their leaders join it. On a
 * single host whose ranks talk through the adapter, each rank is a node instead.
 */
#ifndef SKIFF_MPI_NODES_H
#define SKIFF_MPI_NODES_H

#include "mpi/coll/coll.h"

typedef struct {
    const skiff_hosts_t *hosts; /* NULL if each rank is a node */
    int count;
    int place; /* of this node, by its leader's rank */
    int next;  /* the leaders of the nodes beside it, in a ring */
    int previous;
    skiff_team_t team; /* the ranks of this node */
} skiff_nodes_t;

/* shares_memory says whether UCX_TLS allows all ranks a transport through shared memory. */
int skiff_nodes_init(skiff_nodes_t *nodes, const skiff_comm_t *comm, bool shares_memory);

static inline int skiff_nodes_leader(const skiff_nodes_t *nodes, int rank)
{
    return nodes->hosts != NULL ? nodes->hosts->leaders[skiff_host_of(nodes->hosts, rank)] : rank;
}

#endif
