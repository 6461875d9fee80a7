/*
 * Broadcasts from rank 0, back to back, and prints that rank's process id. contrib/bcast-cost looks
 * it up in the simulated device's counters.
 *
 * Usage: bcast_calls BYTES CALLS
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int size = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    char *data = size > 0 ? calloc(size, 1) : NULL;
    int rank;

    if (data == NULL) {
        fputs("Usage: bcast_calls BYTES CALLS\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        printf("root %d\n", getpid());
    }
    for (long calls = strtol(argv[2], NULL, 10); calls > 0; calls--) {
        MPI_Bcast(data, size, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    free(data);
    return MPI_Finalize();
}
