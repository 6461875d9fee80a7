/*
 * Makes one collective again and again, with a few bytes for each rank and rank 0 as its root. A
 * name that starts with "inter-" is between that rank and all others. contrib/collective-cost and
 * the system tests count the messages.
 *
 * Usage: collective_calls NAME CALLS
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANKS 4096

static int all[MAX_RANKS];
static int ones[MAX_RANKS];
static int places[MAX_RANKS];

/* Returns false for a name that it does not know. */
static bool call(const char *name, int root, MPI_Comm comm)
{
    int own = 1;

    if (strcmp(name, "barrier") == 0) {
        MPI_Barrier(comm);
    } else if (strcmp(name, "bcast") == 0) {
        MPI_Bcast(&own, 1, MPI_INT, root, comm);
    } else if (strcmp(name, "reduce") == 0) {
        MPI_Reduce(&own, all, 1, MPI_INT, MPI_SUM, root, comm);
    } else if (strcmp(name, "allreduce") == 0) {
        MPI_Allreduce(&own, all, 1, MPI_INT, MPI_SUM, comm);
    } else if (strcmp(name, "allgather") == 0) {
        MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, comm);
    } else if (strcmp(name, "gather") == 0) {
        MPI_Gather(&own, 1, MPI_INT, all, 1, MPI_INT, root, comm);
    } else if (strcmp(name, "scatter") == 0) {
        MPI_Scatter(all, 1, MPI_INT, &own, 1, MPI_INT, root, comm);
    } else if (strcmp(name, "gatherv") == 0) {
        MPI_Gatherv(&own, 1, MPI_INT, all, ones, places, MPI_INT, root, comm);
    } else if (strcmp(name, "scatterv") == 0) {
        MPI_Scatterv(all, ones, places, MPI_INT, &own, 1, MPI_INT, root, comm);
    } else {
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    const char *name = argc == 3 ? argv[1] : "";
    MPI_Comm comm = MPI_COMM_WORLD;
    bool is_known = argc == 3;
    int root = 0;
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < MAX_RANKS; i++) {
        ones[i] = 1;
        places[i] = i;
    }
    if (strncmp(name, "inter-", strlen("inter-")) == 0) {
        MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &comm);
        MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, rank == 0, 0, &comm);
        name += strlen("inter-");
        root = rank == 0 ? MPI_ROOT : 0;
    }
    is_known = is_known && size <= MAX_RANKS;
    for (long calls = is_known ? strtol(argv[2], NULL, 10) : 0; calls > 0 && is_known; calls--) {
        is_known = call(name, root, comm);
    }
    if (!is_known) {
        fprintf(stderr, "Usage: collective_calls NAME CALLS, on up to %d ranks\n", MAX_RANKS);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return MPI_Finalize();
}
