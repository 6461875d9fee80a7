// MPI_THREAD_MULTIPLE. These run if SKIFF_TEST_THREADS is set.
#include "window.h"

#include <atomic>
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

void add_by_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    EXPECT_OK(MPI_Reduce_local(in, inout, *count, *type, MPI_SUM));
}

thread_local int size_at_fault;

void handle_by_mpi(MPI_Comm *comm, int * /*code*/, ...) // NOLINT(cert-dcl50-cpp)
{
    MPI_Group group = ASK(MPI_Comm_group, *comm);

    size_at_fault = ASK(MPI_Group_size, group);
    EXPECT_OK(MPI_Group_free(&group));
}

int delete_by_mpi(MPI_Comm comm, int /*key*/, void *sizes, void * /*state*/)
{
    MPI_Group group = ASK(MPI_Comm_group, comm);

    static_cast<std::vector<int> *>(sizes)->push_back(ASK(MPI_Group_size, group));
    return MPI_Group_free(&group);
}

int copy_by_mpi(MPI_Comm comm, int key, void *state, void *sizes, void *copy, int *flag)
{
    delete_by_mpi(comm, key, sizes, state);
    return MPI_Comm_get_attr(comm, key, copy, flag);
}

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

TEST_F(Threads, OnlyTheOneThatInitializedIsTheMainOne)
{
    in_each_thread([](int /*thread*/) {
        EXPECT_EQ(std::pair(ASK(MPI_Is_thread_main), ASK(MPI_Query_thread)),
                  std::pair(0, +MPI_THREAD_MULTIPLE));
    });
}

TEST_F(Threads, MatchedProbesGiveEachMessageToExactlyOne)
{
    int rounds = scaled_rounds(100);
    std::vector<std::atomic<int>> received(static_cast<size_t>(rounds) * COUNT);
    auto length = [](int tag) { return tag % 20 == 0 ? 100000 : tag; };

    in_each_thread([&](int thread) {
        for (int tag = thread; tag < rounds * COUNT; tag += COUNT) {
            Bytes sent = pattern(length(tag), tag);
            MPI_Request send =
                ASK(MPI_Isend, sent.data(), sent.size(), MPI_BYTE, next, tag, MPI_COMM_WORLD);
            MPI_Message message;
            MPI_Status status =
                ASK(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message);
            Bytes got(ASK(MPI_Get_count, &status, MPI_BYTE));

            EXPECT_OK(MPI_Mrecv(got.data(), got.size(), MPI_BYTE, &message, MPI_STATUS_IGNORE));
            EXPECT_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
            received.at(status.MPI_TAG) += got == pattern(length(status.MPI_TAG), status.MPI_TAG);
        }
    });
    EXPECT_EQ(std::count(received.begin(), received.end(), 1), rounds * COUNT);
}

TEST_F(Threads, CollectivesOnDifferentCommunicatorsRunAtOnceAndTheirCallbacksMayCallMpi)
{
    MPI_Op op = ASK(MPI_Op_create, add_by_mpi, 1);
    MPI_Errhandler handler = ASK(MPI_Comm_create_errhandler, handle_by_mpi);
    MPI_Comm parents[COUNT];
    int key = MPI_KEYVAL_INVALID;

    EXPECT_OK(MPI_Comm_create_keyval(copy_by_mpi, delete_by_mpi, &key, nullptr));
    for (MPI_Comm &parent : parents) {
        parent = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
        EXPECT_OK(MPI_Comm_set_errhandler(parent, handler));
    }
    in_each_thread([&](int thread) {
        std::vector<int> sizes;

        EXPECT_OK(MPI_Comm_set_attr(parents[thread], key, &sizes));
        for (int round = scaled_rounds(20); round > 0; round--) {
            MPI_Comm comm = ASK(MPI_Comm_dup, parents[thread]);
            std::vector<int> sums(round % 3 == 0 ? 30000 : 2, thread + 1);
            std::vector<int> all(world_size, thread + world_rank);
            MPI_Request request =
                ASK(MPI_Iallreduce, MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT, op, comm);

            EXPECT_OK(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, all.data(), 1, MPI_INT, comm));
            EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
            MPI_Send(nullptr, 0, MPI_INT, 0, -5, comm);
            EXPECT_EQ(std::exchange(size_at_fault, 0), world_size);
            EXPECT_OK(MPI_Comm_free(&comm));
            EXPECT_EQ(std::tuple(sums.back(), all[next], std::exchange(sizes, {})),
                      std::tuple((thread + 1) * world_size, thread + next,
                                 std::vector<int>(2, world_size)));
        }
        EXPECT_OK(MPI_Comm_free(&parents[thread]));
    });
    EXPECT_OK(MPI_Comm_free_keyval(&key));
    EXPECT_OK(MPI_Errhandler_free(&handler));
    EXPECT_OK(MPI_Op_free(&op));
}

// All threads open the same targets at once, and flush them beside each other.
TEST_F(Threads, ShareTheEpochOfAWindow)
{
    for (int flavor : {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC}) {
        Window<long> window(flavor, 2 + COUNT);
        const int rounds = scaled_rounds(20);

        EXPECT_OK(MPI_Win_lock_all(0, window.win));
        in_each_thread([&](int thread) {
            const long ones[2] = {1, 1};
            MPI_Aint own = window.at(next, 2 + thread);

            for (long round = 1; round <= rounds; round++) {
                long seen = 0;

                EXPECT_OK(MPI_Accumulate(ones, 2, MPI_LONG, 0, window.at(0, 0), 2, MPI_LONG,
                                         MPI_SUM, window.win));
                EXPECT_OK(MPI_Fetch_and_op(ones, &seen, MPI_LONG, 0, window.at(0, 0), MPI_SUM,
                                           window.win));
                EXPECT_OK(MPI_Put(&round, 1, MPI_LONG, next, own, 1, MPI_LONG, window.win));
                EXPECT_OK(MPI_Win_flush_all(window.win));
                EXPECT_OK(MPI_Get(&seen, 1, MPI_LONG, next, own, 1, MPI_LONG, window.win));
                EXPECT_OK(MPI_Win_flush(next, window.win));
                EXPECT_EQ(seen, round);
            }
        });
        EXPECT_OK(MPI_Win_unlock_all(window.win));
        window.settle();
        EXPECT_EQ(window.items[0], world_rank == 0 ? 2 * COUNT * rounds * world_size : 0);
    }
}
