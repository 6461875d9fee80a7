// MPI_THREAD_MULTIPLE. These run if SKIFF_TEST_THREADS is set.
#include "world.h"

#include <thread>

namespace
{

class Threads : public MpiTest
{
protected:
    static constexpr int COUNT = 3;

    void SetUp() override { ASSERT_EQ(thread_level, MPI_THREAD_MULTIPLE); }

    template <typename Work> static void in_each_thread(Work work)
    {
        std::vector<std::thread> threads;

        threads.reserve(COUNT);
        for (int thread = 0; thread < COUNT; thread++) {
            threads.emplace_back(work, thread);
        }
        std::for_each(threads.begin(), threads.end(), std::mem_fn(&std::thread::join));
    }
};

} // namespace

TEST_F(Threads, OneThatWaitsLetsTheOthersSend)
{
    in_each_thread([&](int thread) {
        for (int round = 0; round < 200; round++) {
            size_t length = round % 20 == 0 ? 100000 : 8;
            Bytes sent = pattern(length, round * COUNT + thread);
            Bytes got(length);
            MPI_Request request;

            EXPECT_OK(MPI_Isend(sent.data(), length, MPI_BYTE, next, (thread + 1) % COUNT,
                                MPI_COMM_WORLD, &request));
            EXPECT_OK(MPI_Recv(got.data(), length, MPI_BYTE, previous, thread, MPI_COMM_WORLD,
                               MPI_STATUS_IGNORE));
            EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
            EXPECT_TRUE(got == pattern(length, round * COUNT + (thread + COUNT - 1) % COUNT));
        }
    });
}

TEST_F(Threads, CommunicatorsMadeAtOnceKeepTheirMessagesApart)
{
    MPI_Comm parents[COUNT];

    for (MPI_Comm &parent : parents) {
        EXPECT_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &parent));
    }
    in_each_thread([&](int thread) {
        for (int round = 0; round < 30; round++) {
            MPI_Comm comm;

            EXPECT_OK(MPI_Comm_split(parents[thread], 0, 0, &comm));
            for (int root = 0; root < 3 * world_size; root++) {
                int value = world_rank == root % world_size ? thread : -1;

                EXPECT_OK(MPI_Bcast(&value, 1, MPI_INT, root % world_size, comm));
                EXPECT_EQ(value, thread);
            }
            EXPECT_OK(MPI_Comm_free(&comm));
        }
        EXPECT_OK(MPI_Comm_free(&parents[thread]));
    });
}
