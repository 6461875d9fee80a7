// Jobs that register much memory, or memory that is read-only. They also run in guests.
#include "shell.h"

namespace
{

// Rank 0 sends pieces of an array to rank 1, which receives them at the same places and sends them
// back. A step that is less than the size makes the pieces overlap.
constexpr char WALK[] = R"(
    size_t count = atol(getenv("COUNT")), length = atol(getenv("SIZE")), step = atol(getenv("STEP"));
    char *array = malloc(count * step + length);
    for (size_t i = 0; i < count; i++) {
        char *piece = array + i * step;
        if (rank == 0) {
            memset(piece, (char)i, length);
            MPI_Send(piece, length, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        }
        memset(piece, ~i, length);
        MPI_Recv(piece, length, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (piece[0] != (char)i || memcmp(piece, piece + 1, length - 1) != 0) return 1;
        if (rank == 1) MPI_Send(piece, length, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    })";

constexpr char HEADERS[] = "#include <stdlib.h>\n#include <string.h>\n#include <sys/mman.h>\n";

class JobMemory : public ShellTest
{
protected:
    static std::string launch(const std::string &settings)
    {
        return settings + " UCX_MEM_EVENTS=y UCX_TLS=skiff_rc " + // for UCP's registration cache
               (std::filesystem::exists("/softrdma") ? "" : "skiff-sim ") + "prterun -n 2 ";
    }

    // Under a limit of 8 MiB, which any user may set. The transport's buffers take about 2.
    std::string limited(const std::string &settings) const
    {
        write("limited", R"(ulimit -l 8192; unset SKIFF_SIM_NO_MEMLOCK
                            [ $(id -u) != 0 ] || exec setpriv --bounding-set -ipc_lock ./job
                            exec ./job)");
        return launch(settings + " UCX_SKIFF_RC_TX_BUFS=32 UCX_SKIFF_RC_RX_QUEUE_LEN=128") +
               "sh limited";
    }

    std::string copies(const std::string &settings) const
    {
        Outcome outcome = run(limited(settings));

        EXPECT_EQ(outcome.status, 0) << outcome.output;
        EXPECT_FALSE(contains(outcome.output, "ERROR"));
        EXPECT_TRUE(contains(outcome.output, "so they are copied"));
        EXPECT_TRUE(contains(outcome.output, "Locked memory is limited to 8192 KiB"));
        return outcome.output;
    }
};

using SimMemory = JobMemory;

} // namespace

TEST_F(JobMemory, IdleBuffersDoNotUseUpTheLimitOnLockedMemory)
{
    build(WALK, HEADERS);
    succeed(limited("COUNT=150 SIZE=65536 STEP=65600"));
}

TEST_F(JobMemory, ACacheThatTheUserHasLeftUnboundedIsNamed)
{
    build(WALK, HEADERS);
    EXPECT_TRUE(contains(copies("UCX_RCACHE_MAX_SIZE=inf UCX_RCACHE_MAX_REGIONS=inf "
                                "COUNT=100 SIZE=65536 STEP=65600"),
                         "UCX_RCACHE_MAX_SIZE: lower those"));
}

TEST_F(JobMemory, ABufferBeyondTheLimitOnLockedMemoryIsCopied)
{
    build(WALK, HEADERS);
    copies("COUNT=1 SIZE=9000000 STEP=0");
}

// UCP's cache merges them into one region, which grows without bound.
TEST_F(SimMemory, BuffersThatOverlapGoOnBeyondTheLimitByAnyProtocol)
{
    build(WALK, HEADERS);
    for (std::string scheme : {"auto", "get_zcopy", "put_zcopy", "am"}) {
        copies("UCX_RNDV_SCHEME=" + scheme + " COUNT=100 SIZE=200001 STEP=100001");
    }
}

// Each rank would hold 17,000 of the device's 32,766.
TEST_F(SimMemory, IdleBuffersDoNotUseUpTheDevicesRegions)
{
    build(WALK, HEADERS);
    succeed(launch("UCX_RNDV_THRESH=1 COUNT=17000 SIZE=64 STEP=128") + "./job");
}

TEST_F(JobMemory, ThatWasSentWhileReadOnlyReceivesOnceAnyPartOfItIsWritable)
{
    build(R"(size_t length = 1 << 18;
             for (size_t kept = 0; kept < length; kept += length / 2) {
                 char *pages = mmap(NULL, length, PROT_WRITE | PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                 memset(pages, rank, length);
                 if (rank == 0) {
                     mprotect(pages, length, PROT_READ);
                     for (int i = 0; i < 2; i++) MPI_Send(pages, length, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
                     mprotect(pages + kept, length - kept, PROT_READ | PROT_WRITE);
                     MPI_Recv(pages + kept, length - kept, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                     printf("%d%d", pages[kept], pages[length - 1]);
                 } else {
                     for (int i = 0; i < 2; i++)
                         MPI_Recv(pages, length, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                     MPI_Send(memset(pages, 7 + pages[0], length), length - kept, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
                 }
             })",
          HEADERS);
    for (std::string scheme : {"auto", "put_zcopy"}) {
        EXPECT_EQ(succeed(launch("UCX_RNDV_SCHEME=" + scheme) + "./job"), "7777") << scheme;
    }
}

namespace
{

// Counts the bytes that the MPI library itself asks of the allocator.
constexpr char ALLOCATIONS[] = R"(#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdlib.h>
    #include <string.h>
    static size_t asked;
    static int counting;
    void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
    static void note(void *caller, size_t size) {
        Dl_info info;
        if (counting && dladdr(caller, &info) && strstr(info.dli_fname, "libmpi.so")) asked += size;
    }
    void *malloc(size_t n) { note(__builtin_return_address(0), n); return __libc_malloc(n); }
    void *calloc(size_t n, size_t m) { note(__builtin_return_address(0), n * m); return __libc_calloc(n, m); }
    void *realloc(void *p, size_t n) { note(__builtin_return_address(0), n); return __libc_realloc(p, n); }
)";

} // namespace

TEST_F(SimMemory, SmallCollectivesAllocateNothingOnceTheyHaveRun)
{
    build(R"(int in[400] = {0}, out[400], counts[] = {9, 9}, places[] = {50, 0};
             MPI_Datatype gaps;
             MPI_Request requests[2];
             MPI_Type_vector(4, 1, 2, MPI_INT, &gaps);
             MPI_Type_commit(&gaps);
             counting = 1;
             for (int i = 0; i < 400; i++) {
                 if (i == 200) { printf("%d", asked > 0); asked = 0; }
                 MPI_Barrier(MPI_COMM_WORLD);
                 MPI_Bcast(in, 1 + i % 9, gaps, i % 2, MPI_COMM_WORLD);
                 MPI_Allreduce(in, out, 1 + i % 200, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                 MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, MPI_COMM_WORLD);
                 if (rank == i % 2) usleep(500); /* so that each rank's calls have had to queue */
                 MPI_Iallreduce(in, out, 200, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[0]);
                 MPI_Iallgather(in, 2, gaps, out + 200, 8, MPI_INT, MPI_COMM_WORLD, &requests[1]);
                 MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
             }
             printf("%d", asked < 8192); /* what a checkpoint may add, once */)",
          std::string(ALLOCATIONS) + "#include <unistd.h>\n");
    EXPECT_EQ(succeed(launch("") + "./job"), "1111");
}

TEST_F(SimMemory, ALargeMessageWithGapsIsNeverPackedWhole)
{
    build(R"(double *data = calloc(1 << 21, sizeof(double));
             MPI_Datatype gaps;
             MPI_Type_vector(1 << 20, 1, 2, MPI_DOUBLE, &gaps);
             MPI_Type_commit(&gaps);
             data[(1 << 21) - 2] = rank + 1;
             counting = 1;
             if (rank == 0) MPI_Send(data, 1, gaps, 1, 0, MPI_COMM_WORLD);
             else MPI_Recv(data, 1, gaps, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
             printf("%g%d", data[(1 << 21) - 2], asked < 8192);)",
          ALLOCATIONS);
    EXPECT_EQ(succeed(launch("") + "./job"), "1111");
}
