#include "hosts.h"

#include "comm.h"
#include "mpi/launch/placement.h"

#include <ucs/datastruct/khash.h>

#include <stdlib.h>
#include <string.h>

KHASH_MAP_INIT_INT(numbers, int)

/* Numbers the hosts as they first appear. Returns their count, or 0 if there is no memory. */
static int renumber(int *table, int size)
{
    khash_t(numbers) numbers = {0};
    int count = 0;

    for (int rank = 0; rank < size; rank++) {
        int result;
        khiter_t slot = kh_put(numbers, &numbers, table[rank], &result);

        if (result == UCS_KH_PUT_FAILED) {
            count = 0;
            break;
        }
        if (result != UCS_KH_PUT_KEY_PRESENT) {
            kh_value(&numbers, slot) = count++;
        }
        table[rank] = kh_value(&numbers, slot);
    }
    kh_destroy_inplace(numbers, &numbers);
    return count;
}

/* Fills in all but the lists. The block is 0 if the placement follows no rule. */
static skiff_hosts_t measure(const skiff_group_t *group, const int *table, int count)
{
    skiff_hosts_t hosts = {.count = count,
                           .is_tiered = count > 1 && count < group->size,
                           .is_consecutive = true,
                           .block = 1,
                           .own = group->rank != MPI_UNDEFINED ? table[group->rank] : -1};
    bool is_regular = true;

    while (hosts.block < group->size && table[hosts.block] == 0) {
        hosts.block++;
    }
    for (int rank = 0; rank < group->size; rank++) {
        is_regular &= table[rank] == skiff_host_of(&hosts, rank);
        hosts.is_consecutive &= rank == 0 || table[rank] >= table[rank - 1];
        hosts.member_count += table[rank] == hosts.own;
        hosts.member_index += table[rank] == hosts.own && rank < group->rank;
    }
    hosts.block = is_regular ? hosts.block : 0;
    return hosts;
}

static void lists_fill(skiff_hosts_t *hosts, const int *table, int size)
{
    int members = 0;

    for (int rank = 0; rank < size; rank++) {
        if (hosts->starts[table[rank] + 1]++ == 0) {
            hosts->leaders[table[rank]] = rank;
        }
        if (table[rank] == hosts->own) {
            hosts->members[members++] = rank;
        }
    }
    for (int host = 0; host < hosts->count; host++) {
        hosts->starts[host + 1] += hosts->starts[host];
    }
}

/* The table has a number for each rank, which is the same for those of one host. */
static int hosts_create(skiff_group_t *group, int *table)
{
    int count = renumber(table, group->size);
    skiff_hosts_t measured;
    skiff_hosts_t *hosts;
    size_t room;

    if (count == 0) {
        return skiff_out_of_memory();
    }
    measured = measure(group, table, count);
    room = 2 * count + 1 + measured.member_count + (measured.block == 0 ? group->size : 0);
    hosts = calloc(1, sizeof(*hosts) + room * sizeof(int));
    if (hosts == NULL) {
        return skiff_out_of_memory();
    }
    *hosts = measured;
    hosts->leaders = hosts->room;
    hosts->starts = hosts->leaders + count;
    hosts->members = hosts->starts + count + 1;
    if (hosts->block == 0) {
        hosts->table =
            memcpy(hosts->members + hosts->member_count, table, group->size * sizeof(int));
    }
    lists_fill(hosts, table, group->size);
    group->hosts = hosts;
    return MPI_SUCCESS;
}

/* Only the world's hosts come from the launcher. Those of any other group follow from them. */
static int group_place(skiff_group_t *group, const skiff_group_t *world)
{
    int *table = calloc(group->size, sizeof(int));
    int error;

    if (table == NULL) {
        return skiff_out_of_memory();
    }
    error = group == world ? skiff_placement_read(table) : MPI_SUCCESS;
    for (int rank = 0; group != world && rank < group->size; rank++) {
        table[rank] = skiff_host_of(world->hosts, skiff_group_world_rank(group, rank));
    }
    if (error == MPI_SUCCESS) {
        error = hosts_create(group, table);
    }
    free(table);
    return error;
}

int skiff_hosts_find(skiff_group_t *group)
{
    skiff_group_t *world = skiff_comm_world.group;
    int error = world->hosts == NULL ? group_place(world, world) : MPI_SUCCESS;

    if (error != MPI_SUCCESS || group->hosts != NULL) {
        return error;
    }
    return group_place(group, world);
}

int skiff_hosts_member_index(const skiff_hosts_t *hosts, int rank)
{
    int index = 0;

    while (hosts->members[index] != rank) {
        index++;
    }
    return index;
}
