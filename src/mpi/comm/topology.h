/* What all topologies share: the neighbours of this rank. Ranks are never reordered. */
#ifndef SKIFF_MPI_TOPOLOGY_H
#define SKIFF_MPI_TOPOLOGY_H

#include "group.h"

/*
 * A topology starts with this, and ends with the ranks of its sources and then of its destinations.
 * It is one allocation and holds no pointer, so it can be copied.
 */
typedef struct {
    int kind; /* as MPI_Topo_test gives it */
    int indegree;
    int outdegree;
    size_t size;
} skiff_topology_t;

/* What a communicator is made from. */
typedef struct {
    skiff_group_t *group;
    skiff_topology_t *topology; /* may be NULL */
    skiff_group_t *remote;      /* NULL for an intracommunicator */
} skiff_shape_t;

/*
 * Gives the shape a topology that has head_size bytes before its neighbours, and takes over the
 * caller's hold on the group. Returns the topology, or NULL if there is no memory for it, or was
 * none for the group.
 */
void *skiff_shape_init(skiff_shape_t *shape, skiff_group_t *group, skiff_topology_t topology,
                       size_t head_size);
void skiff_shape_release(const skiff_shape_t *shape);

/* Returns NULL unless there is a topology of that kind. */
static inline const void *skiff_topology_as(const skiff_topology_t *topology, int kind)
{
    return topology != NULL && topology->kind == kind ? topology : NULL;
}

static inline int *skiff_topology_destinations(const skiff_topology_t *topology)
{
    return (int *)((char *)topology + topology->size) - topology->outdegree;
}

static inline int *skiff_topology_sources(const skiff_topology_t *topology)
{
    return skiff_topology_destinations(topology) - topology->indegree;
}

#endif
