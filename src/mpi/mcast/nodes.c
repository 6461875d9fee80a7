#include "nodes.h"

#include <ucs/algorithm/crc.h>
#include <ucs/datastruct/khash.h>
#include <ucs/sys/uid.h>

#include <sys/stat.h>

KHASH_MAP_INIT_INT(leaders, int)

/* One kernel and one IPC namespace. Should two hash alike, they share a leader: slower, but right.
 */
uint32_t skiff_node_key(void)
{
    struct stat ipc = {0};
    uint64_t place[2];

    stat("/proc/self/ns/ipc", &ipc);
    place[0] = ucs_get_system_id();
    place[1] = ipc.st_ino;
    return skiff_transport.shares_memory ? ucs_crc32(0, place, sizeof(place)) | 1 : 0;
}

static int leaders_find(int *leaders, int size, const uint32_t *keys)
{
    khash_t(leaders) by_key = {0};
    int result = 0;

    for (int rank = 0; rank < size && result != UCS_KH_PUT_FAILED; rank++) {
        khiter_t slot = kh_put(leaders, &by_key, keys[rank], &result);

        if (result != UCS_KH_PUT_FAILED) {
            if (result != UCS_KH_PUT_KEY_PRESENT || keys[rank] == 0) {
                kh_value(&by_key, slot) = rank;
            }
            leaders[rank] = kh_value(&by_key, slot);
        }
    }
    kh_destroy_inplace(leaders, &by_key);
    return result != UCS_KH_PUT_FAILED ? MPI_SUCCESS : skiff_out_of_memory();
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
