#include "topology.h"

#include <stdlib.h>

void *skiff_shape_init(skiff_shape_t *shape, skiff_group_t *group, skiff_topology_t topology,
                       size_t head_size)
{
    if (group == NULL) {
        return NULL;
    }
    topology.size = head_size + ((size_t)topology.indegree + topology.outdegree) * sizeof(int);
    *shape = (skiff_shape_t){group, calloc(1, topology.size), NULL};
    if (shape->topology == NULL) {
        skiff_group_release(group);
        return NULL;
    }
    *shape->topology = topology;
    return shape->topology;
}

void skiff_shape_release(const skiff_shape_t *shape)
{
    if (shape->group != NULL) {
        skiff_group_release(shape->group);
    }
    if (shape->remote != NULL) {
        skiff_group_release(shape->remote);
    }
    free(shape->topology);
}
