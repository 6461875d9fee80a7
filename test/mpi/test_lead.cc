// A rank that needs nothing from a late one is held back all the same, in every collective.
#include "common/wait.h"
#include "world.h"

#include <numeric>

namespace
{

class Lead : public MpiTest
{
protected:
    static constexpr int CALLS = 3000;

    // The late rank stays in MPI, and so takes in whatever is sent to it. Each other rank starts
    // all the calls, and tells it to begin only once it has seen that the last do not complete.
    static void expect_bound(int late, const std::function<int(MPI_Comm, MPI_Request *)> &start)
    {
        MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
        std::vector<MPI_Request> requests(CALLS);
        int done = 0;

        for (int others = world_size - 1; world_rank == late && others > 0; others--) {
            EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
        }
        for (MPI_Request &request : requests) {
            EXPECT_OK(start(comm, &request));
        }
        if (world_rank != late) {
            EXPECT_FALSE(happens_within(std::chrono::milliseconds(30), [&] {
                return MPI_Test(&requests[1100], &done, MPI_STATUS_IGNORE), done != 0;
            }));
            EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, late, 0, comm));
        }
        EXPECT_OK(MPI_Waitall(CALLS, requests.data(), MPI_STATUSES_IGNORE));
        EXPECT_OK(MPI_Comm_free(&comm));
    }

    // Each call has a result of its own.
    int *result() { return &results[calls++ % CALLS * world_size]; }

    std::vector<int> ones = std::vector<int>(world_size, 1);
    std::vector<int> results = std::vector<int>(static_cast<size_t>(CALLS) * world_size);
    size_t calls = 0;
};

} // namespace

TEST_F(Lead, OverTheRootOfAReductionOrAGatherIsBoundedInSkiff)
{
    std::vector<int> places(world_size);

    std::iota(places.begin(), places.end(), 0);
    expect_bound(0, [&](MPI_Comm comm, MPI_Request *request) {
        return MPI_Ireduce(ones.data(), result(), 1, MPI_INT, MPI_SUM, 0, comm, request);
    });
    EXPECT_EQ(results[0], world_rank == 0 ? world_size : 0);
    expect_bound(0, [&](MPI_Comm comm, MPI_Request *request) {
        return MPI_Igatherv(ones.data(), 1, MPI_INT, result(), ones.data(), places.data(), MPI_INT,
                            0, comm, request);
    });
}

TEST_F(Lead, OverTheLastRankOfAScatterOrAScanIsBoundedInSkiff)
{
    expect_bound(world_size - 1, [&](MPI_Comm comm, MPI_Request *request) {
        return MPI_Iscatter(ones.data(), 1, MPI_INT, result(), 1, MPI_INT, 0, comm, request);
    });
    expect_bound(world_size - 1, [&](MPI_Comm comm, MPI_Request *request) {
        return MPI_Iscan(ones.data(), result(), 1, MPI_INT, MPI_SUM, comm, request);
    });
}
