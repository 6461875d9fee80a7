/*
 * Two ranks take turns to send a message. A receiver waits on a word in a shared file before it
 * calls MPI, so that it never polls there. contrib/message-cost counts within counted_turns().
 *
 * Usage: message_cost FILE MESSAGES WORDS
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define WARM_UP   1000
#define MAX_WORDS 512

static int words;

static void take_turns(int rank, long count, atomic_long *posted)
{
    static long message[MAX_WORDS];

    for (long turn = 0; turn < count; turn++) {
        if (turn % 2 == rank) {
            message[words - 1] = turn;
            MPI_Send(message, words, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD);
            atomic_fetch_add(posted, 1);
            continue;
        }
        while (atomic_load(posted) <= turn) {
        }
        MPI_Recv(message, words, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (message[words - 1] != turn) {
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

static void counted_turns(int rank, long count, atomic_long *posted)
{
    take_turns(rank, count, posted);
}

int main(int argc, char **argv)
{
    /* Through a pointer, so that the function stays one of its own. */
    void (*volatile counted)(int, long, atomic_long *) = counted_turns;
    int fd = argc == 4 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    atomic_long *posted = MAP_FAILED;
    atomic_long unhindered = 2L * WARM_UP;
    int rank;

    if (fd >= 0 && ftruncate(fd, sizeof(*posted)) == 0) {
        words = (int)strtol(argv[3], NULL, 10);
        posted = mmap(NULL, sizeof(*posted), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    if (posted == MAP_FAILED || words < 1 || words > MAX_WORDS) {
        fprintf(stderr,
                "Usage: message_cost FILE MESSAGES WORDS, with a FILE that it can create\n");
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    take_turns(rank, WARM_UP, &unhindered); /* connecting needs both ranks in MPI */
    counted(rank, strtol(argv[2], NULL, 10), posted);
    return MPI_Finalize();
}
