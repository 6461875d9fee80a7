// Broadcast. The suite runs by tree and by multicast, on networks good and bad.
#include "common/wait.h"
#include "world.h"

#include <atomic>
#include <sys/shm.h>

using namespace std::chrono_literals;

namespace
{

// One call. Its number decides the data.
struct Message {
    Message(size_t length, uint64_t message_number, int root_rank, MPI_Comm communicator)
        : number(message_number), root(root_rank), comm(communicator)
    {
        int rank = -1;

        EXPECT_OK(MPI_Comm_rank(comm, &rank));
        data = rank == root ? pattern(length, number) : Bytes(length, 0xee);
    }

    void broadcast()
    {
        EXPECT_OK(MPI_Bcast(data.data(), data.size(), MPI_BYTE, root, comm));
        check();
    }

    void start()
    {
        EXPECT_OK(MPI_Ibcast(data.data(), data.size(), MPI_BYTE, root, comm, &request));
    }

    void restart(uint64_t new_number)
    {
        number = new_number;
        if (ASK(MPI_Comm_rank, comm) == root) {
            std::copy_n(pattern(data.size(), number).begin(), data.size(), data.begin());
        }
        EXPECT_OK(MPI_Start(&request));
    }

    void finish()
    {
        EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        check();
    }

    void check() const
    {
        EXPECT_TRUE(data == pattern(data.size(), number))
            << data.size() << " bytes from " << root << ", number " << number;
    }

    uint64_t number;
    int root;
    MPI_Comm comm;
    Bytes data;
    MPI_Request request = MPI_REQUEST_NULL;
};

// All ranks draw the same numbers.
class Broadcast : public MpiTest
{
protected:
    size_t any_length()
    {
        return random.between(0, random.percent(70) ? 100 : random.percent(90) ? 20000 : 300000);
    }

    Message any_message(MPI_Comm comm = MPI_COMM_WORLD)
    {
        size_t length = any_length();
        size_t root = random.between(0, 1000);
        int size = 1;

        EXPECT_OK(MPI_Comm_size(comm, &size));
        return {length, number++, static_cast<int>(root % size), comm};
    }

    static MPI_Comm split(int color, int key)
    {
        MPI_Comm comm = MPI_COMM_NULL;

        EXPECT_OK(MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm));
        return comm;
    }

    // Ranks with the same seed start them in the same order. Frees the communicator.
    void restart_several(MPI_Comm comm, int seed)
    {
        std::mt19937 order(seed);
        std::vector<Message> messages;

        messages.reserve(8);
        while (messages.size() < 8) {
            Message &message = messages.emplace_back(messages.empty() ? Message(150000, 0, 0, comm)
                                                                      : any_message(comm));

            message.request = ASK(MPI_Bcast_init, message.data.data(), message.data.size(),
                                  MPI_BYTE, message.root, comm, MPI_INFO_NULL);
        }

        std::vector<std::reference_wrapper<Message>> turns(messages.begin(), messages.end());
        for (int round = scaled_rounds(15); round > 0; round--) {
            std::shuffle(turns.begin(), turns.end(), order);
            for (Message &message : turns) {
                message.restart(message.number + 1000);
            }
            any_message(comm).broadcast();
            std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::finish));
        }
        for (Message &message : messages) {
            EXPECT_OK(MPI_Request_free(&message.request));
        }
        EXPECT_OK(MPI_Comm_free(&comm));
    }

    Random random;
    uint64_t number = 0;
};

class BroadcastOnOneHost : public Broadcast
{
protected:
    // A word that the ranks share outside MPI.
    static std::atomic<int> &shared_word()
    {
        int id = world_rank == 0 ? shmget(IPC_PRIVATE, sizeof(int), 0600) : 0;
        void *word = world_rank == 0 ? shmat(id, nullptr, 0) : nullptr;

        if (world_rank == 0) {
            shmctl(id, IPC_RMID, nullptr); // Linux keeps it while it is attached
        }
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, &id, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
        word = word != nullptr ? word : shmat(id, nullptr, 0);
        EXPECT_NE(reinterpret_cast<intptr_t>(word), -1) << "the ranks must be on one host";
        return *static_cast<std::atomic<int> *>(word);
    }
};

} // namespace

// Around a packet and a round of 64 at both MTUs, and the cut-offs.
TEST_F(Broadcast, ReachesAllAtEachBoundaryOfSize)
{
    for (size_t edge : {1, 984, 4056, 4096, 16384, 64 * 984, 131072, 64 * 4056, 2 * 64 * 4056}) {
        for (size_t length : {edge - 1, edge, edge + 1}) {
            Message(length, length, length % world_size, MPI_COMM_WORLD).broadcast();
        }
    }
}

TEST_F(Broadcast, BackToBackCallsWithChangingRootsAndLateRanks)
{
    for (int call = 0; call < 300; call++) {
        bool late = static_cast<int>(random.between(0, 20UL * world_size)) == world_rank;

        std::this_thread::sleep_for(late ? 3ms : 0ms);
        any_message().broadcast();
    }
}

TEST_F(Broadcast, ManyAreOutstandingOnSeveralCommunicatorsAndEndInAnyOrder)
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, split(0, -world_rank), split(world_rank % 2, 0)};
    std::vector<Message> messages;

    messages.reserve(150);
    while (messages.size() < 150) {
        messages.push_back(any_message(comms[random.between(0, 2)]));
        messages.back().start();
    }
    EXPECT_OK(MPI_Comm_free(&comms[1]));
    any_message(comms[2]).broadcast();
    EXPECT_OK(MPI_Comm_free(&comms[2]));
    std::shuffle(messages.begin(), messages.end(), std::mt19937(world_rank));
    std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::finish));
}

// Each rank starts only once the one before it has, so none may wait in MPI_Ibcast for the others.
TEST_F(Broadcast, StartingWaitsForNobodyEvenOnANewCommunicator)
{
    MPI_Comm comm = split(0, 0);
    std::vector<Message> messages(40, Message(100, 1, world_size - 1, comm));

    if (world_rank != 0) {
        EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::start));
    if (next != 0) {
        EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, next, 0, MPI_COMM_WORLD));
    }
    for (int done = 0; done == 0;) {
        EXPECT_OK(MPI_Test(&messages.back().request, &done, MPI_STATUS_IGNORE));
    }
    std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::finish));
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Broadcast, GoesOnWhileARankWaitsForSomethingElse)
{
    Message message(200000, 1, 0, MPI_COMM_WORLD);

    message.start();
    if (world_rank == world_size - 1) {
        message.finish();
        for (int rank = 0; rank < world_rank; rank++) {
            EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, rank, 0, MPI_COMM_WORLD));
        }
    } else {
        EXPECT_OK(
            MPI_Recv(nullptr, 0, MPI_INT, world_size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        message.finish();
    }
}

TEST_F(Broadcast, TheRootAndTheOthersMayLayTheDataOutDifferently)
{
    for (int count : {3, 3000, 50000}) {
        bool is_root = world_rank == count % world_size;
        int stride = is_root ? 3 : 1 + world_rank % 2;
        std::vector<int> values(static_cast<size_t>(count) * stride, -1);
        std::vector<int> expected = values;
        MPI_Request request;
        MPI_Datatype type;

        for (int i = 0; i < count; i++) {
            expected[static_cast<size_t>(i) * stride] = i;
        }
        values = is_root ? expected : values;
        EXPECT_OK(MPI_Type_vector(count, 1, stride, MPI_INT, &type));
        EXPECT_OK(MPI_Type_commit(&type));
        EXPECT_OK(MPI_Ibcast(values.data(), 1, type, count % world_size, MPI_COMM_WORLD, &request));
        EXPECT_OK(MPI_Type_free(&type));
        EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT_TRUE(values == expected);
    }
}

// A rank that has returned makes no MPI call until all have.
TEST_F(BroadcastOnOneHost, NoRankThatReturnsAndComputesStrandsAnother)
{
    std::atomic<int> &returned = shared_word();
    MPI_Comm comm = split(0, 0);

    for (int spell = 1; spell <= 40; spell++) {
        bool late = static_cast<int>(random.between(0, world_size)) == world_rank;
        size_t calls = spell % 8 == 0 ? 200 : random.between(1, 3);
        int root = static_cast<int>(random.between(0, world_size - 1));

        std::this_thread::sleep_for(late ? 5ms : 0ms);
        for (size_t call = 0; call < calls; call++) {
            Message(calls > 3 ? 900 : any_length(), number++, root, comm).broadcast();
        }
        returned++;
        wait_until([&] { return returned >= spell * world_size; });
    }
    EXPECT_OK(MPI_Comm_free(&comm));
}

// The others stay in MPI meanwhile, and so take in whatever is sent to them.
TEST_F(BroadcastOnOneHost, ARootThatRunsAheadIsHeldBackInSkiff)
{
    constexpr int CALLS = 3000;
    std::atomic<int> &root_calls = shared_word();
    MPI_Request never;
    int seen = -1;

    EXPECT_OK(MPI_Irecv(nullptr, 0, MPI_INT, world_rank, 0, MPI_COMM_WORLD, &never));
    while (world_rank != 0 && std::exchange(seen, root_calls) != root_calls) {
        happens_within(100ms, [&] {
            int done = 0;

            return MPI_Test(&never, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS;
        });
    }
    EXPECT_LE(seen, 1024);
    for (int call = 0; call < CALLS; call++) {
        Message(8, call, 0, MPI_COMM_WORLD).broadcast();
        root_calls += world_rank == 0;
    }
    EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, world_rank, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Wait(&never, MPI_STATUS_IGNORE));
}

// What the root has completed lies with the others, who have not asked for it yet.
TEST_F(Broadcast, ARootThatStartsManyAtOnceIsHeldBackTooInSkiff)
{
    std::vector<Message> messages(3000, Message(8, 1, 0, MPI_COMM_WORLD));
    int done = 0;

    if (world_rank != 0) {
        EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::start));
    if (world_rank == 0 && world_size > 1) {
        EXPECT_FALSE(happens_within(100ms, [&] {
            return MPI_Test(&messages[1100].request, &done, MPI_STATUS_IGNORE), done != 0;
        }));
    }
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++) {
        EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, rank, 0, MPI_COMM_WORLD));
    }
    std::for_each(messages.begin(), messages.end(), std::mem_fn(&Message::finish));
}

// The first of them come while the group is still being joined, and all take turns at it.
TEST_F(Broadcast, MixesWithBarriersAndSmallAllreducesInEveryForm)
{
    MPI_Comm comm = split(0, -world_rank);

    for (int round = 0; round < 12; round++) {
        Message messages[] = {any_message(comm), any_message(comm)};
        std::vector<int> sums(random.between(1, 600), round);
        MPI_Request requests[3];
        int count = 1;

        messages[0].start();
        EXPECT_OK(MPI_Ibarrier(comm, &requests[0]));
        EXPECT_OK(MPI_Iallreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT, MPI_SUM, comm,
                                 &requests[1]));
        EXPECT_OK(MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[2]));
        EXPECT_OK(MPI_Start(&requests[2]));
        messages[1].start();
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm));
        messages[1].finish();
        EXPECT_OK(MPI_Barrier(comm));
        EXPECT_OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)); // NOLINT(*MPI-Checker)
        EXPECT_OK(MPI_Request_free(&requests[2]));
        messages[0].finish();
        EXPECT_EQ(count, world_size);
        EXPECT_EQ(sums, std::vector<int>(sums.size(), round * world_size));
    }
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Broadcast, GoesOnAfterAnAllreduceWhoseRanksDisagreeOnTheSizeInSkiff)
{
    MPI_Comm comm = split(0, 0);

    for (int call = 0; call < 20; call++) {
        Message(8, number++, 0, comm).broadcast();
    }
    for (int call = 0; call < 2 * world_size; call++) {
        std::vector<int> values(world_rank == call / 2 ? 500 : 2);
        auto arguments =
            std::tuple(MPI_IN_PLACE, values.data(), values.size(), MPI_INT, MPI_SUM, comm);
        MPI_Request request = MPI_REQUEST_NULL;
        int error = call % 2 == 0 ? std::apply(MPI_Allreduce, arguments)
                                  : std::apply(MPI_Iallreduce,
                                               std::tuple_cat(arguments, std::tuple(&request)));

        error = error != MPI_SUCCESS
                    ? error
                    : MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(*MPI-Checker)
        EXPECT_CLASS(error, world_size > 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        Message(8, number++, call % world_size, comm).broadcast();
    }
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Broadcast, ABadArgumentIsRefusedAndTheCallMayBeRepeated)
{
    MPI_Request request;
    int value = 0;

    if (world_rank == 0) {
        EXPECT_CLASS(MPI_Bcast(&value, -1, MPI_INT, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
        EXPECT_CLASS(MPI_Ibcast(&value, 1, MPI_INT, -1, MPI_COMM_WORLD, &request), MPI_ERR_ROOT);
        EXPECT_CLASS(MPI_Ibcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
    }
    any_message().broadcast();
}

TEST_F(Broadcast, PersistentOnesCarryNewDataInWhateverOrderEachRankStartsThem)
{
    restart_several(split(0, -world_rank), world_rank);
}

TEST_F(Broadcast, PersistentOnesCarryNewDataWhereTheRanksPromiseToStartThemInOneOrder)
{
    MPI_Info info = ASK(MPI_Info_create);

    EXPECT_OK(MPI_Info_set(info, "mpi_assert_strict_persistent_collective_ordering", "true"));
    restart_several(ASK(MPI_Comm_dup_with_info, MPI_COMM_WORLD, info), 0);
    EXPECT_OK(MPI_Info_free(&info));
}
