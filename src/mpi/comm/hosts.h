/*
 * How the ranks of a group lie on the launcher's hosts. The lowest rank of a host is its leader,
 * and the hosts are numbered in the order of their leaders. Every process works this out alone, at
 * its first need, and all get the same.
 */
#ifndef SKIFF_MPI_HOSTS_H
#define SKIFF_MPI_HOSTS_H

#include "group.h"

typedef struct skiff_hosts {
    int count;
    bool is_tiered;      /* there are several hosts, and one of them has several ranks */
    bool is_consecutive; /* no host's ranks have another's between them */
    int block;           /* the hosts take turns, with so many ranks each time */
    int *table;          /* or else, the host of each rank */
    int *leaders;
    int *starts; /* how many ranks the hosts before each have. A last entry has all */

    /* If this process is in the group: */
    int own;      /* its host */
    int *members; /* the ranks there, in order */
    int member_count;
    int member_index; /* its own */

    int room[];
} skiff_hosts_t;

/* Sets group->hosts, unless that has been done. free() releases it. */
int skiff_hosts_find(skiff_group_t *group);

/* The index among the members of a rank on this process's host. */
int skiff_hosts_member_index(const skiff_hosts_t *hosts, int rank);

static inline int skiff_host_of(const skiff_hosts_t *hosts, int rank)
{
    return hosts->table != NULL ? hosts->table[rank] : rank / hosts->block % hosts->count;
}

#endif
