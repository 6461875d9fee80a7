// Collectives, case by case.
#include "world.h"

#include <cmath>
#include <complex>
#include <thread>

using Collective = MpiTest;

TEST_F(Collective, BroadcastReachesAllFromEveryRoot)
{
    for (int length : {0, 1, 5000, 300000}) {
        for (int root = 0; root < world_size; root++) {
            Bytes data = world_rank == root ? pattern(length, root) : Bytes(length);

            EXPECT_OK(MPI_Bcast(data.data(), length, MPI_BYTE, root, MPI_COMM_WORLD));
            EXPECT_TRUE(data == pattern(length, root)) << length << " from " << root;
        }
    }
    EXPECT_CLASS(MPI_Bcast(&world_size, 1, MPI_INT, world_size, MPI_COMM_WORLD), MPI_ERR_ROOT);
}

TEST_F(Collective, IsNotMatchedByAWildcardReceive)
{
    MPI_Request request;
    int wild = -1;
    int value = world_rank;

    EXPECT_OK(MPI_Irecv(&wild, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request));
    EXPECT_OK(MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Send(&world_size, 1, MPI_INT, next, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(std::pair(value, wild), std::pair(0, world_size));
}

// The ranks of these tests share a host, and so a clock.
TEST_F(Collective, NobodyLeavesABarrierBeforeTheLastHasEnteredOnOneHost)
{
    for (int late = 0; late < world_size; late++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(world_rank == late ? 10 : 0));

        double entered = MPI_Wtime();
        EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD));

        double left = MPI_Wtime();
        EXPECT_OK(MPI_Bcast(&entered, 1, MPI_DOUBLE, late, MPI_COMM_WORLD));
        EXPECT_GE(left, entered);
    }
}

TEST_F(Collective, EachOperatorAgreesWithALoop)
{
    const std::pair<MPI_Op, int (*)(int, int)> operators[] = {
        {MPI_SUM, [](int a, int b) { return a + b; }},
        {MPI_PROD, [](int a, int b) { return a * b; }},
        {MPI_MAX, [](int a, int b) { return std::max(a, b); }},
        {MPI_MIN, [](int a, int b) { return std::min(a, b); }},
        {MPI_LAND, [](int a, int b) -> int { return a != 0 && b != 0; }},
        {MPI_LOR, [](int a, int b) -> int { return a != 0 || b != 0; }},
        {MPI_LXOR, [](int a, int b) -> int { return (a != 0) != (b != 0); }},
        {MPI_BAND, [](int a, int b) { return a & b; }},
        {MPI_BOR, [](int a, int b) { return a | b; }},
        {MPI_BXOR, [](int a, int b) { return a ^ b; }}};
    auto operand = [](int rank, int i) { return (rank * 3 + i * (rank + 1)) % 7 - 3; };

    for (auto [op, apply] : operators) {
        std::vector<int> mine(50);
        std::vector<int> expected(50);
        std::vector<int> result(50);
        int root = op % world_size;

        for (int i = 0; i < 50; i++) {
            mine[i] = operand(world_rank, i);
            expected[i] = operand(0, i);
            for (int rank = 1; rank < world_size; rank++) {
                expected[i] = apply(expected[i], operand(rank, i));
            }
        }
        EXPECT_OK(MPI_Reduce(mine.data(), result.data(), 50, MPI_INT, op, root, MPI_COMM_WORLD));
        EXPECT_EQ(result, world_rank == root ? expected : std::vector<int>(50));
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, mine.data(), 50, MPI_INT, op, MPI_COMM_WORLD));
        EXPECT_EQ(mine, expected);
    }
}

TEST_F(Collective, ALargeReductionOfDoublesWorksInPlaceAtTheRoot)
{
    std::vector<double> values(40000, world_rank + 0.5);
    bool root = world_rank == 0;

    EXPECT_OK(MPI_Reduce(root ? MPI_IN_PLACE : values.data(), root ? values.data() : nullptr, 40000,
                         MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD));
    EXPECT_EQ(values.back(), root ? world_size * world_size / 2.0 : world_rank + 0.5);
    EXPECT_CLASS(MPI_Allreduce(MPI_IN_PLACE, values.data(), 1, MPI_DOUBLE, MPI_BOR, MPI_COMM_WORLD),
                 MPI_ERR_OP);
}

// The operands differ so much in size that every order of the sum rounds in its own way.
TEST_F(Collective, AnAllreduceGivesEveryRankTheSameBitsInSkiff)
{
    for (int count : {20, 2000, 20000}) {
        std::mt19937 engine(world_rank);
        std::vector<float> sums(count);

        for (float &sum : sums) {
            sum = std::ldexp(static_cast<float>(engine()), static_cast<int>(engine() % 20));
        }
        EXPECT_OK(
            MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));

        std::vector<float> first = sums;
        EXPECT_OK(MPI_Bcast(first.data(), count, MPI_FLOAT, 0, MPI_COMM_WORLD));
        EXPECT_TRUE(sums == first) << count;
    }
}

TEST_F(Collective, ComplexNumbersMultiply)
{
    std::complex<double> value(0, 1);
    std::complex<double> expected = 1;

    for (int rank = 0; rank < world_size; rank++) {
        expected *= value;
    }
    EXPECT_OK(
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD));
    EXPECT_EQ(value, expected);
}

TEST_F(Collective, AScatterOfUnevenBlocksMayFillOnlyPartOfABufferInSkiff)
{
    std::vector<int> counts(world_size);
    std::vector<int> places(world_size);
    std::vector<int> got(6, -1);
    int sent[] = {7, 8};
    MPI_Datatype spaced;

    for (int rank = 0; rank < world_size; rank++) {
        counts[rank] = (rank + 1) % 3;
    }
    EXPECT_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
    EXPECT_OK(MPI_Type_commit(&spaced));
    EXPECT_OK(MPI_Scatterv(sent, counts.data(), places.data(), MPI_INT, got.data(), 3, spaced, 0,
                           MPI_COMM_WORLD));
    EXPECT_EQ(got, (std::vector<int>{counts[world_rank] > 0 ? 7 : -1, -1,
                                     counts[world_rank] > 1 ? 8 : -1, -1, -1, -1}));
    EXPECT_OK(MPI_Type_free(&spaced));
}

// Only the sender knows whether its block is small enough to travel with the others.
TEST_F(Collective, AGatherOfUnevenBlocksMayFillOnlyPartOfEachPlaceInSkiff)
{
    constexpr int ROOM = 3000;
    constexpr size_t LENGTHS[] = {2049, 0, 2048, 1, ROOM};
    std::vector<int> counts(world_size, ROOM);
    std::vector<int> places(world_size);
    Bytes own = pattern(LENGTHS[world_rank % 5], world_rank);
    Bytes got(static_cast<size_t>(ROOM) * world_size);
    Bytes expected = got;

    for (int rank = 0; rank < world_size; rank++) {
        Bytes block = pattern(LENGTHS[rank % 5], rank);

        places[rank] = rank * ROOM;
        std::copy(block.begin(), block.end(), &expected[places[rank]]);
    }
    EXPECT_OK(MPI_Gatherv(own.data(), own.size(), MPI_BYTE, got.data(), counts.data(),
                          places.data(), MPI_BYTE, world_size / 2, MPI_COMM_WORLD));
    EXPECT_TRUE(world_rank != world_size / 2 || got == expected);
}

TEST_F(Collective, AnUnevenBlockThatDoesNotFitFailsOnlyWhereItIsReceivedInSkiff)
{
    std::vector<int> ones(world_size, 1);
    std::vector<int> places(world_size);

    std::iota(places.begin(), places.end(), 0);
    for (int odd = 0; odd < world_size; odd++) {
        std::vector<int> all(world_size);
        int own[2] = {-1};

        EXPECT_CLASS(MPI_Scatterv(places.data(), ones.data(), places.data(), MPI_INT, own,
                                  world_rank == odd ? 0 : 1, MPI_INT, 0, MPI_COMM_WORLD),
                     world_rank == odd ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        EXPECT_EQ(own[0], world_rank == odd ? -1 : world_rank);
        EXPECT_CLASS(MPI_Gatherv(own, world_rank == odd ? 2 : 1, MPI_INT, all.data(), ones.data(),
                                 places.data(), MPI_INT, 0, MPI_COMM_WORLD),
                     world_rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    }
}

TEST_F(Collective, ANullBufferIsRefusedWhateverItsDisplacementInSkiff)
{
    const MPI_Datatype type = MPI_INT;
    const int one = 1;
    const int eight = 8;
    int got[4];

    EXPECT_CLASS(
        MPI_Alltoallw(nullptr, &one, &eight, &type, got, &one, &eight, &type, MPI_COMM_SELF),
        MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Alltoallv(nullptr, &one, &one, type, got, &one, &one, type, MPI_COMM_SELF),
                 MPI_ERR_BUFFER);
}

TEST_F(Collective, AUsersOperatorCanAskAboutATypeThatHasBeenFreedMeanwhile)
{
    auto write_size = [](void *, void *inout, int *, MPI_Datatype *type) {
        EXPECT_OK(MPI_Type_size(*type, static_cast<int *>(inout)));
    };
    int values[3] = {12};
    MPI_Request request;
    MPI_Datatype type;
    MPI_Op op;

    EXPECT_OK(MPI_Op_create(write_size, 1, &op));
    EXPECT_OK(MPI_Type_contiguous(3, MPI_INT, &type));
    EXPECT_OK(MPI_Type_commit(&type));
    EXPECT_OK(MPI_Allreduce_init(MPI_IN_PLACE, values, 1, type, op, MPI_COMM_WORLD, MPI_INFO_NULL,
                                 &request));
    EXPECT_OK(MPI_Type_free(&type));
    EXPECT_OK(MPI_Type_contiguous(1000, MPI_INT, &type));
    EXPECT_OK(MPI_Start(&request));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE)); // NOLINT(*MPI-Checker)
    EXPECT_EQ(values[0], 12);
    EXPECT_OK(MPI_Request_free(&request));
    EXPECT_OK(MPI_Type_free(&type));
    EXPECT_OK(MPI_Op_free(&op));
}

TEST_F(Collective, ThatOneRankGivesAnotherSizeFailsOnAllAndTheNextOneWorksInSkiff)
{
    for (int count : {2, 100000}) {
        std::vector<int> values(count + 64);
        int own = world_rank == world_size - 1 ? count + 64 : count;
        int sum = 1;

        EXPECT_CLASS(
            MPI_Allreduce(MPI_IN_PLACE, values.data(), own, MPI_INT, MPI_SUM, MPI_COMM_WORLD),
            world_size > 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
        EXPECT_EQ(sum, world_size);
    }
}

// The root posts a receive for each block, and the last rank's is too long. Rank 1 sends its block
// only after the root's call has failed. If that were left over, the next communicator would get
// it.
TEST_F(Collective, ThatHasFailedLeavesNoMessageForALaterCommunicatorInSkiff)
{
    constexpr int LENGTH = 3000;
    Bytes all(static_cast<size_t>(LENGTH) * world_size);

    for (int round = 0; round < 2 && world_size > 2; round++) {
        MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
        Bytes own =
            pattern(round == 0 && world_rank == world_size - 1 ? LENGTH + 1 : LENGTH, round);

        if (round == 0 && world_rank == 1) {
            EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        }
        EXPECT_CLASS(
            MPI_Gather(own.data(), own.size(), MPI_BYTE, all.data(), LENGTH, MPI_BYTE, 0, comm),
            round == 0 && world_rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        if (round == 0 && world_rank == 0) {
            EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD));
        }
        EXPECT_TRUE(round == 0 || world_rank != 0 ||
                    std::equal(own.begin(), own.end(), &all[LENGTH]));
        EXPECT_OK(MPI_Comm_free(&comm));
    }
}

// Rank 0 is always the last to come, so none of its blocking calls has to wait.
TEST_F(Collective, ThatIsNonblockingAdvancesInBlockingCallsThatFindTheirMessagesAtOnceInSkiff)
{
    MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
    std::vector<double> values(1 << 18, 1);
    MPI_Request request =
        ASK(MPI_Iallreduce, MPI_IN_PLACE, values.data(), values.size(), MPI_DOUBLE, MPI_SUM, comm);
    int done = 0;

    for (int round = 0; round < 20000 && done == 0; round++) {
        if (world_rank == world_size - 1) {
            EXPECT_OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        } else if (world_rank == 0) {
            usleep(1000);
        }
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    }
    EXPECT_EQ(done, 1);
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(values.back(), world_size);
    EXPECT_OK(MPI_Comm_free(&comm));
}
