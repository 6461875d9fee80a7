#include "nodes.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>
#include <string.h>

int skiff_node_key(uint32_t *key)
{
    int host = -1;
    int error = skiff_net.shares_memory ? skiff_launcher_node(&host) : MPI_SUCCESS;

    *key = host + 1;
    return error;
}

static int compare_words(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* Sorted by key and then by rank, each node is a run that starts with its leader. */
static int leaders_find(int *leaders, int size, const uint32_t *keys)
{
    uint64_t *sorted = calloc(size, sizeof(*sorted));
    int leader = 0;

    if (sorted == NULL) {
        return skiff_out_of_memory();
    }
    for (int rank = 0; rank < size; rank++) {
        sorted[rank] = (uint64_t)keys[rank] << 32 | rank;
    }
    qsort(sorted, size, sizeof(*sorted), compare_words);
    for (int i = 0; i < size; i++) {
        int rank = (int)(uint32_t)sorted[i];

        leader = i != 0 && keys[rank] != 0 && keys[rank] == keys[leader] ? leader : rank;
        leaders[rank] = leader;
    }
    free(sorted);
    return MPI_SUCCESS;
}

static int neighbour(const skiff_nodes_t *nodes, int size, int rank, int step)
{
    do {
        rank = (rank + step + size) % size;
    } while (nodes->leaders[rank] != rank);
    return rank;
}

int skiff_nodes_init(skiff_nodes_t *nodes, const skiff_comm_t *comm, const uint32_t *keys)
{
    int local = 1;
    int leader;
    int error;

    nodes->leaders = calloc(comm->size, sizeof(int));
    error = nodes->leaders != NULL ? leaders_find(nodes->leaders, comm->size, keys)
                                   : skiff_out_of_memory();
    if (error != MPI_SUCCESS) {
        return error;
    }
    leader = nodes->leaders[comm->rank];
    for (int rank = 0; rank < comm->size; rank++) {
        nodes->count += nodes->leaders[rank] == rank;
        nodes->place += nodes->leaders[rank] == rank && rank < leader;
        local += nodes->leaders[rank] == leader && rank != leader;
    }
    nodes->next = neighbour(nodes, comm->size, leader, 1);
    nodes->previous = neighbour(nodes, comm->size, leader, -1);

    nodes->team.ranks = nodes->members = calloc(local, sizeof(int));
    if (nodes->members == NULL) {
        return skiff_out_of_memory();
    }
    for (int rank = leader; rank < comm->size; rank++) {
        if (nodes->leaders[rank] == leader) {
            nodes->members[nodes->team.size++] = rank;
        }
    }
    nodes->team.own = skiff_nodes_index(nodes, comm->rank);
    return MPI_SUCCESS;
}

void skiff_nodes_cleanup(skiff_nodes_t *nodes)
{
    free(nodes->leaders);
    free(nodes->members);
    memset(nodes, 0, sizeof(*nodes));
}

int skiff_nodes_index(const skiff_nodes_t *nodes, int rank)
{
    int index = 0;

    while (nodes->members[index] != rank) {
        index++;
    }
    return index;
}
