/*
 * What a rank spends on starting, on a message to each neighbour in a ring, and on ending. With the
 * argument "star", rank 0 also talks to every other rank. Each rank prints a line.
 *
 * The program stands between the MPI library and PMIx, to count their calls.
 */
#include <mpi.h>
#include <pmix.h>

#include "heap.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    size_t host_address; /* bytes */
    size_t network_address;
    unsigned lookups; /* of what ranks have published */
    unsigned fences;
    unsigned collections; /* fences that bring all of that to each host */
} counts;

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t *val)
{
    __typeof__(&PMIx_Put) put = dlsym(RTLD_NEXT, "PMIx_Put");

    if (scope == PMIX_LOCAL) {
        counts.host_address += val->data.bo.size;
    } else if (scope == PMIX_REMOTE) {
        counts.network_address += val->data.bo.size;
    }
    return put(scope, key, val);
}

pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                       size_t ninfo, pmix_value_t **val)
{
    __typeof__(&PMIx_Get) get = dlsym(RTLD_NEXT, "PMIx_Get");

    counts.lookups += key != NULL && strncmp(key, "skiff.", strlen("skiff.")) == 0;
    return get(proc, key, info, ninfo, val);
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    __typeof__(&PMIx_Fence_nb) fence = dlsym(RTLD_NEXT, "PMIx_Fence_nb");

    counts.fences++;
    for (size_t i = 0; i < ninfo; i++) {
        counts.collections +=
            strcmp(info[i].key, PMIX_COLLECT_DATA) == 0 && info[i].value.data.flag;
    }
    return fence(procs, nprocs, info, ninfo, cbfunc, cbdata);
}

static void exchange(int rank, int to, int from)
{
    int token = rank;

    MPI_Sendrecv_replace(&token, 1, MPI_INT, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (token != from) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static void star(int rank, int size)
{
    if (rank != 0) {
        exchange(rank, 0, 0);
        return;
    }
    for (int peer = 1; peer < size; peer++) {
        exchange(rank, peer, peer);
    }
}

int main(int argc, char **argv)
{
    pmix_proc_t self;
    size_t launcher;
    size_t others;
    int rank;
    int size;

    /* PMIx keeps a description of the whole job, in any program that starts it. */
    PMIx_Init(&self, NULL, 0);
    launcher = heap_in_use();

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    exchange(rank, (rank + 1) % size, (rank + size - 1) % size);
    if (argc > 1 && strcmp(argv[1], "star") == 0) {
        star(rank, size);
    }
    others = heap_in_use() - launcher;
    MPI_Finalize();

    printf("rank %d: pmix_heap=%zu other_heap=%zu host_address=%zu network_address=%zu lookups=%u "
           "fences=%u collections=%u\n",
           rank, launcher, others, counts.host_address, counts.network_address, counts.lookups,
           counts.fences, counts.collections);
    return PMIx_Finalize(NULL, 0);
}
