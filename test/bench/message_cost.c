/*
 * Patterns of MPI calls between two ranks, in which no counted call has to wait: a word in a shared
 * file tells a rank that its peer's part is done. contrib/message-cost counts within counted(), and
 * takes a total after each call of pattern_done().
 *
 * Usage: message_cost FILE STEPS BYTES PATTERN...
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WARM_UP   100
#define MAX_WORDS 8192
#define LATE_USEC 2000
#define EDGE      32

#define TARGET_POLLS 4

enum order {
    IN_TURN, /* the ranks take turns to go first, and both are counted */
    LATE,    /* both must be in the call at once, and only the later one is counted */
    ALONE,
    ORIGIN /* one-sided: only the origin is counted, and the target answers before each poll */
};

/* The words of the shared file. */
static struct {
    atomic_long done;
    atomic_long polls; /* that the origin is about to make; -1 at the end of its pattern */
    atomic_long answers;
} * shared;

static bool is_origin;
static MPI_Win window = MPI_WIN_NULL;
static void (*device_step)(void); /* skiff_sim_step(): it stands in for a device that is quick */
static int rank;
static int peer;
static int words;
static MPI_Comm comm;
static MPI_Datatype vector, face, particle, scattered;
static MPI_Request kept[3];
static int counts[2];
static int places[2];
static double out[EDGE * EDGE * EDGE];
static double in[EDGE * EDGE * EDGE];

static void pass(bool first, int count, MPI_Datatype type, int source, MPI_Status *status)
{
    if (first) {
        MPI_Send(out, count, type, peer, 0, comm);
    } else {
        MPI_Recv(in, count, type, source, 0, comm, status);
    }
}

static void pingpong(bool first)
{
    pass(first, words, MPI_DOUBLE, peer, MPI_STATUS_IGNORE);
}

static void wildcard(bool first)
{
    pass(first, words, MPI_DOUBLE, MPI_ANY_SOURCE, &(MPI_Status){0});
}

static void strided(bool first)
{
    pass(first, 1, vector, peer, MPI_STATUS_IGNORE);
}

static void halo(bool first)
{
    MPI_Request request;

    if (first) {
        MPI_Isend(out, words, MPI_DOUBLE, peer, 0, comm, &request);
    } else {
        MPI_Irecv(in, words, MPI_DOUBLE, peer, 0, comm, &request);
    }
    MPI_Waitall(1, &request, &(MPI_Status){0});
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows neither of these kinds of request
static void restart(MPI_Request *request)
{
    MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void persistent(bool first)
{
    restart(&kept[first]);
}

static void probe(bool first)
{
    MPI_Message message;

    if (first) {
        pingpong(first);
    } else {
        MPI_Mprobe(peer, 0, comm, &message, &(MPI_Status){0});
        MPI_Mrecv(in, words, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    }
}

static void bcast(bool first)
{
    MPI_Bcast(in, words, MPI_DOUBLE, first ? rank : peer, comm);
}

static void ibcast(bool first)
{
    MPI_Request request;

    MPI_Ibcast(in, words, MPI_DOUBLE, first ? rank : peer, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void reduce(bool first)
{
    MPI_Reduce(out, in, words, MPI_DOUBLE, MPI_SUM, first ? peer : rank, comm);
}

static void gather(bool first)
{
    MPI_Gather(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, first ? peer : rank, comm);
}

static void scatterv(bool first)
{
    MPI_Scatterv(out, counts, places, MPI_DOUBLE, in, words, MPI_DOUBLE, first ? rank : peer, comm);
}

static void sendrecv(void)
{
    MPI_Sendrecv(out, words, MPI_DOUBLE, peer, 0, in, words, MPI_DOUBLE, peer, 0, comm,
                 MPI_STATUS_IGNORE);
}

static void barrier(void)
{
    MPI_Barrier(comm);
}

static void allreduce(void)
{
    MPI_Allreduce(out, in, words, MPI_DOUBLE, MPI_SUM, comm);
}

static void iallreduce(void)
{
    MPI_Request request;

    MPI_Iallreduce(out, in, words, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void allreduce_init(void)
{
    restart(&kept[2]);
}

static void maxloc(void)
{
    MPI_Allreduce(out, in, words, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
}

static void allgather(void)
{
    MPI_Allgather(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, comm);
}

static void allgatherv(void)
{
    MPI_Allgatherv(out, words, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, comm);
}

static void alltoall(void)
{
    MPI_Alltoall(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, comm);
}

static void alltoallv(void)
{
    MPI_Alltoallv(out, counts, places, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, comm);
}

static void reduce_scatter(void)
{
    MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, comm);
}

static void scan(void)
{
    MPI_Scan(out, in, words, MPI_DOUBLE, MPI_SUM, comm);
}

static void pack_face(void)
{
    MPI_Pack(out, 1, face, in, sizeof(in), &(int){0}, comm);
}

static void pack_structs(void)
{
    MPI_Pack(out, EDGE * EDGE, particle, in, sizeof(in), &(int){0}, comm);
}

static void unpack_indexed(void)
{
    MPI_Unpack(out, sizeof(out), &(int){0}, in, 1, scattered, comm);
}

static void sum(void)
{
    MPI_Reduce_local(out, in, MAX_WORDS, MPI_DOUBLE, MPI_SUM);
}

static void max_int(void)
{
    MPI_Reduce_local(out, in, 2 * MAX_WORDS, MPI_INT, MPI_MAX);
}

static void maxloc_local(void)
{
    MPI_Reduce_local(out, in, MAX_WORDS / 2, MPI_DOUBLE_INT, MPI_MAXLOC);
}

static void put_flush(void)
{
    MPI_Put(out, words, MPI_DOUBLE, peer, 0, words, MPI_DOUBLE, window);
    MPI_Win_flush(peer, window);
}

static void get_flush(void)
{
    MPI_Get(in, words, MPI_DOUBLE, peer, 0, words, MPI_DOUBLE, window);
    MPI_Win_flush(peer, window);
}

static void accumulate(void)
{
    MPI_Accumulate(out, words, MPI_DOUBLE, peer, 0, words, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_flush(peer, window);
}

static void accumulates(void)
{
    for (int i = 0; i < 32; i++) {
        MPI_Accumulate(out, 1, MPI_DOUBLE, peer, i * 1237 % MAX_WORDS, 1, MPI_DOUBLE, MPI_SUM,
                       window);
    }
    MPI_Win_flush(peer, window);
}

static void fetch_and_op(void)
{
    MPI_Fetch_and_op(out, in, MPI_LONG, peer, MAX_WORDS, MPI_SUM, window);
    MPI_Win_flush(peer, window);
}

static void fetch_and_op_int(void)
{
    MPI_Fetch_and_op(out, in, MPI_INT, peer, MAX_WORDS + 1, MPI_SUM, window);
    MPI_Win_flush(peer, window);
}

static void compare_and_swap(void)
{
    MPI_Compare_and_swap(out, out + 1, in, MPI_LONG, peer, MAX_WORDS, window);
    MPI_Win_flush(peer, window);
}

typedef struct {
    const char *name;
    enum order order;
    void (*turn)(bool first);
    void (*call)(void);
} pattern_t;

static const pattern_t patterns[] = {
    {"pingpong", IN_TURN, pingpong, NULL},
    {"threaded", IN_TURN, pingpong, NULL}, /* main() asks for threads if this one is first */
    {"wildcard", IN_TURN, wildcard, NULL},
    {"halo", IN_TURN, halo, NULL},
    {"persistent", IN_TURN, persistent, NULL},
    {"probe", IN_TURN, probe, NULL},
    {"vector", IN_TURN, strided, NULL},
    {"sendrecv", LATE, NULL, sendrecv},
    {"bcast", IN_TURN, bcast, NULL},
    {"ibcast", IN_TURN, ibcast, NULL},
    {"reduce", IN_TURN, reduce, NULL},
    {"gather", IN_TURN, gather, NULL},
    {"scatterv", IN_TURN, scatterv, NULL},
    {"barrier", LATE, NULL, barrier},
    {"allreduce", LATE, NULL, allreduce},
    {"iallreduce", LATE, NULL, iallreduce},
    {"allreduce-init", LATE, NULL, allreduce_init},
    {"maxloc", LATE, NULL, maxloc},
    {"allgather", LATE, NULL, allgather},
    {"allgatherv", LATE, NULL, allgatherv},
    {"alltoall", LATE, NULL, alltoall},
    {"alltoallv", LATE, NULL, alltoallv},
    {"reduce-scatter", LATE, NULL, reduce_scatter},
    {"scan", LATE, NULL, scan},
    {"pack-face", ALONE, NULL, pack_face},
    {"pack-structs", ALONE, NULL, pack_structs},
    {"unpack-indexed", ALONE, NULL, unpack_indexed},
    {"sum", ALONE, NULL, sum},
    {"max-int", ALONE, NULL, max_int},
    {"maxloc-local", ALONE, NULL, maxloc_local},
    {"put", ORIGIN, NULL, put_flush},
    {"get", ORIGIN, NULL, get_flush},
    {"accumulate", ORIGIN, NULL, accumulate},
    {"accumulates", ORIGIN, NULL, accumulates},
    {"fetch-and-op", ORIGIN, NULL, fetch_and_op},
    {"fetch-and-op-int", ORIGIN, NULL, fetch_and_op_int},
    {"compare-and-swap", ORIGIN, NULL, compare_and_swap},
    {NULL, ALONE, NULL, NULL}};

static void step(const pattern_t *pattern, bool first)
{
    if (pattern->order == IN_TURN) {
        pattern->turn(first);
    } else {
        pattern->call();
    }
}

static void counted(const pattern_t *pattern, bool first)
{
    step(pattern, first);
    __asm__ volatile(""); /* so that the call above returns here */
}

static void pattern_done(void)
{
    __asm__ volatile("");
}

/* Both are called through pointers, so that each stays a function of its own. */
static void pattern_run(const pattern_t *pattern, long steps)
{
    void (*volatile count)(const pattern_t *, bool) = counted;
    void (*volatile finish)(void) = pattern_done;
    static long number;

    for (int i = 0; i < WARM_UP; i++) {
        step(pattern, i % 2 == rank);
    }
    MPI_Barrier(comm);
    for (long i = 0; i < steps; i++) {
        bool first = pattern->order == IN_TURN ? i % 2 == rank : rank == 0;

        number++;
        while (!first && atomic_load(&shared->done) < number) {
        }
        device_step();
        if (pattern->order == LATE && first) {
            atomic_store(&shared->done, number);
            step(pattern, first);
            continue;
        }
        if (pattern->order == LATE) {
            usleep(LATE_USEC);
            device_step();
        }
        if (first || pattern->order != ALONE) {
            count(pattern, first);
        }
        device_step();
        if (first) {
            atomic_store(&shared->done, number);
        }
    }
    finish();
}

/* Every MPI library here waits in this function of UCP's. An origin finds its answer at once. */
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);

    if (progress == NULL) {
        progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
    }
    if (is_origin) {
        long poll;

        device_step();
        poll = ++shared->polls;
        while (shared->answers != poll) {
        }
        device_step();
    }
    return progress(worker);
}

static void target_serve(void)
{
    for (long poll; (poll = shared->polls) >= 0;) {
        device_step();
        if (poll != shared->answers) {
            for (int i = 0; i < TARGET_POLLS; i++) {
                MPI_Iprobe(peer, 0, comm, &(int){0}, MPI_STATUS_IGNORE);
                device_step();
            }
            shared->answers = poll;
        }
    }
}

static void origin_run(const pattern_t *pattern, long steps)
{
    void (*volatile count)(const pattern_t *, bool) = counted;

    is_origin = true;
    for (long i = 0; i < steps; i++) {
        count(pattern, true);
    }
    is_origin = false;
    shared->polls = -1;
}

/* The window is made for the first pattern that needs it, so that the others run without one. */
static void one_sided_run(const pattern_t *pattern, long steps)
{
    void (*volatile finish)(void) = pattern_done;

    if (window == MPI_WIN_NULL) {
        MPI_Win_allocate(sizeof(in), sizeof(double), MPI_INFO_NULL, comm, &(void *){NULL}, &window);
    }
    MPI_Win_lock_all(0, window);
    if (rank == 0) {
        shared->polls = shared->answers = 0;
        for (int i = 0; i < WARM_UP; i++) {
            step(pattern, true);
        }
    }
    MPI_Barrier(comm);
    if (rank == 0) {
        origin_run(pattern, steps);
    } else {
        target_serve();
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(comm);
    finish();
}

static void types_create(void)
{
    int indices[EDGE * EDGE];
    MPI_Datatype members;

    MPI_Type_vector(words, 1, 2, MPI_DOUBLE, &vector);
    MPI_Type_create_subarray(3, (int[]){EDGE, EDGE, EDGE}, (int[]){EDGE, EDGE, 1}, (int[]){0, 0, 0},
                             MPI_ORDER_C, MPI_DOUBLE, &face);
    MPI_Type_create_struct(3, (int[]){3, 1, 1}, (MPI_Aint[]){0, 32, 40},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_DOUBLE}, &members);
    MPI_Type_create_resized(members, 0, 64, &particle);
    for (int i = 0; i < EDGE * EDGE; i++) {
        indices[i] = 16 * i + i * i % 13;
    }
    MPI_Type_create_indexed_block(EDGE * EDGE, 1, indices, MPI_DOUBLE, &scattered);
    MPI_Type_commit(&vector);
    MPI_Type_commit(&face);
    MPI_Type_commit(&particle);
    MPI_Type_commit(&scattered);
}

static const pattern_t *pattern_find(const char *name)
{
    const pattern_t *pattern = patterns;

    while (pattern->name != NULL && strcmp(pattern->name, name) != 0) {
        pattern++;
    }
    return pattern;
}

int main(int argc, char **argv)
{
    int fd = argc > 4 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    int level;

    if (fd < 0 || ftruncate(fd, sizeof(*shared)) != 0 ||
        (shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
            MAP_FAILED) {
        fprintf(stderr, "Usage: message_cost FILE STEPS BYTES PATTERN...\n");
        return EXIT_FAILURE;
    }
    device_step = dlsym(RTLD_DEFAULT, "skiff_sim_step");
    if (device_step == NULL) {
        fprintf(stderr, "message_cost runs under skiff-sim\n");
        return EXIT_FAILURE;
    }
    words = counts[0] = counts[1] = places[1] = (int)(strtol(argv[3], NULL, 10) / sizeof(double));
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[4], "threaded") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    peer = 1 - rank;
    types_create();
    MPI_Recv_init(in, words, MPI_DOUBLE, peer, 0, comm, &kept[0]);
    MPI_Send_init(out, words, MPI_DOUBLE, peer, 0, comm, &kept[1]);
    MPI_Allreduce_init(out, in, words, MPI_DOUBLE, MPI_SUM, comm, MPI_INFO_NULL, &kept[2]);
    for (int i = 0; i < 10 * WARM_UP; i++) { /* until the connection has its rings */
        pingpong(i % 2 == rank);
        if (i % WARM_UP == 0) {
            usleep(10 * LATE_USEC); /* under valgrind, a handshake's thread runs only then */
        }
    }
    for (int i = 4; i < argc; i++) {
        const pattern_t *pattern = pattern_find(argv[i]);

        if (pattern->name == NULL) {
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
        (pattern->order == ORIGIN ? one_sided_run : pattern_run)(pattern,
                                                                 strtol(argv[2], NULL, 10));
    }
    if (window != MPI_WIN_NULL) {
        MPI_Win_free(&window);
    }
    for (int i = 0; i < 3; i++) {
        MPI_Request_free(&kept[i]);
    }
    return MPI_Finalize();
}
