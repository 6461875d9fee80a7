// Collectives on intercommunicators.
#include "coll_model.h"

namespace model
{

// The model knows a process by its world rank.
class InterCall : public Call
{
public:
    InterCall(Kind kind, Form form, MPI_Comm comm, uint64_t seed, bool any_layout)
        : Call(kind, form, comm, seed, any_layout)
    {
        std::vector<int> sent;
        std::vector<int> received;

        root_process_ = up_to(shared_, world_size - 1);
        root_ = std::find(remote_.begin(), remote_.end(), root_process_) - remote_.begin();
        if (root_ == static_cast<int>(remote_.size())) {
            root_ = root_process_ == world_rank ? MPI_ROOT : MPI_PROC_NULL;
        }
        draw_lengths(static_cast<size_t>(world_size) * world_size, world_size);
        if (kind >= REDUCE_SCATTER_BLOCK) {
            sent = cut_operand();
            first_item_ = std::accumulate(sent.begin(), sent.begin() + rank_, 0);
            arrange(sent, {sent[rank_]});
            return;
        }
        for (int peer : remote_) {
            sent.push_back(length(world_rank, peer));
            received.push_back(length(peer, world_rank));
        }
        if (is({SCATTER, SCATTERV}) && root_ >= 0) {
            received[0] = received[root_];
        }
        sent.resize(exchanges() || scatters() ? sent.size() : 1);
        received.resize(exchanges() || gathers() ? received.size() : 1);
        arrange(sent, received);
    }

private:
    // The operand is as long in both groups, but each cuts it up in its own way.
    std::vector<int> cut_operand() const
    {
        int block = lengths_[0] / world_size * static_cast<int>(remote_.size());
        std::mt19937_64 group(seed_ + local_[0]);
        std::vector<int> lengths(size_, block);

        for (int rank = 1; kind_ == REDUCE_SCATTER && rank < size_; rank++) {
            int moved = up_to(group, 3) == 0 ? lengths[rank - 1] : up_to(group, lengths[rank - 1]);

            lengths[rank - 1] -= moved;
            lengths[rank] += moved;
        }
        return lengths;
    }

    int length(int from, int to) const
    {
        // One group may send longer even blocks than the other.
        if (is({ALLGATHER, ALLTOALL}) && (from == world_rank) == (local_[0] < remote_[0])) {
            return lengths_[0] / 2;
        }
        return lengths_[origin(from, to)];
    }

    int origin(int from, int to) const
    {
        return from * world_size + (exchanges() || is({SCATTER, SCATTERV}) ? to : 0);
    }

    bool receives(int /*block*/) const override
    {
        return is({GATHER, GATHERV, REDUCE})    ? root_ == MPI_ROOT
               : is({BCAST, SCATTER, SCATTERV}) ? root_ >= 0
                                                : kind_ != BARRIER;
    }

    Item sent(int to, int i) const override
    {
        if (kind_ < REDUCE) {
            return item(origin(world_rank, remote_[to]), i);
        }
        for (int block = 0; block < to; block++) {
            i += send_.blocks[block].length;
        }
        return item(origin(world_rank, 0), i);
    }

    Item result(int from, int i) const override
    {
        int sender = is({BCAST, SCATTER, SCATTERV}) ? root_process_ : remote_[from];
        Item total = item(origin(sender, world_rank), first_item_ + i);

        for (size_t rank = 1; kind_ >= REDUCE && rank < remote_.size(); rank++) {
            total = combine(commutative_, total, item(origin(remote_[rank], 0), first_item_ + i));
        }
        return total;
    }

    int move(void *in, void *out) override
    {
        if (kind_ == BCAST && root_ == MPI_ROOT) {
            return in_form(FORMS(Bcast, bcast), in, send_.counts.at(0), send_.types[0], root_);
        }
        return Call::move(in, out);
    }

    std::vector<int> local_ = world_ranks_of(ASK(MPI_Comm_group, comm_));
    std::vector<int> remote_ = world_ranks_of(ASK(MPI_Comm_remote_group, comm_));
    int root_process_;
    int first_item_ = 0;
};

class InterCollective : public Fixture
{
protected:
    void SetUp() override
    {
        if (world_size == 1) {
            GTEST_SKIP() << "two groups need two ranks";
        }
        for (int first : {1, world_size / 2, world_size - (world_size + 3) / 4}) {
            comms.push_back(intercomm_of(shuffled_world(random), first));
        }
    }

    void TearDown() override
    {
        for (MPI_Comm &comm : comms) {
            EXPECT_OK(MPI_Comm_free(&comm));
        }
        MpiTest::TearDown();
    }

    std::unique_ptr<Call> draw_one(Form form) override
    {
        MPI_Comm comm = comms[random.between(0, comms.size() - 1)];

        do {
            kind = random.percent(80) ? (kind + 1) % KINDS : kind;
        } while (kind == SCAN || kind == EXSCAN);
        return std::make_unique<InterCall>(static_cast<Kind>(kind), form, comm, random.engine()(),
                                           any_layout);
    }

    // In the first communicator, one group has a single rank. That is the root.
    int lone_root() const
    {
        bool is_alone = ASK(MPI_Comm_size, comms[0]) == 1 && (world_size > 2 || world_rank == 0);

        return is_alone ? MPI_ROOT : 0;
    }

    std::vector<MPI_Comm> comms;
    int kind = 0;
};

TEST_F(InterCollective, ThatBlocksMatchesTheModel)
{
    for (int round = scaled_rounds(10); round > 0; round--) {
        run_blocking(KINDS);
    }
}

TEST_F(InterCollective, AmongSeveralOutstandingMatchesTheModel)
{
    for (int round = scaled_rounds(10); round > 0; round--) {
        run_nonblocking(round % 2);
    }
}

// MPICH 5 hangs in the persistent ones of this test.
TEST_F(InterCollective, MatchesTheModelInEveryFormWithEveryLayoutInSkiff)
{
    any_layout = true;
    run_every_form(10);
}

TEST_F(InterCollective, ABarrierWaitsForTheOtherGroup)
{
    MPI_Comm comm = comms[0];
    MPI_Request request;

    if (lone_root() == MPI_ROOT) {
        for (int others = world_size - 1; others > 0; others--) {
            EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
        }
    }
    EXPECT_OK(MPI_Ibarrier(comm, &request));
    if (lone_root() != MPI_ROOT) {
        for (int test = 0, done = 0; test < 100; test++) {
            EXPECT_OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
            EXPECT_FALSE(done);
        }
        EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, 0, 0, comm));
    }
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

TEST_F(InterCollective, IgnoresTheArgumentsThatARankDoesNotHaveInSkiff)
{
    MPI_Comm comm = comms[1];
    std::vector<int> local = world_ranks_of(ASK(MPI_Comm_group, comm));
    std::vector<int> remote = world_ranks_of(ASK(MPI_Comm_remote_group, comm));
    std::vector<int> gathered(remote.size());
    MPI_Datatype none = MPI_DATATYPE_NULL;

    if (local[0] > remote[0]) {
        EXPECT_OK(MPI_Gather(&world_rank, 1, MPI_INT, nullptr, -1, none, 0, comm));
        EXPECT_OK(MPI_Reduce(&world_rank, nullptr, 1, MPI_INT, MPI_SUM, 0, comm));
    } else if (local[0] == world_rank) {
        EXPECT_OK(MPI_Gather(nullptr, -1, none, gathered.data(), 1, MPI_INT, MPI_ROOT, comm));
        EXPECT_EQ(gathered, remote);
        EXPECT_OK(MPI_Reduce(nullptr, gathered.data(), 1, MPI_INT, MPI_SUM, MPI_ROOT, comm));
        EXPECT_EQ(gathered[0], std::accumulate(remote.begin(), remote.end(), 0));
    } else {
        EXPECT_OK(MPI_Gather(nullptr, -1, none, nullptr, -1, none, MPI_PROC_NULL, comm));
        EXPECT_OK(MPI_Reduce(nullptr, nullptr, -1, none, MPI_OP_NULL, MPI_PROC_NULL, comm));
    }
}

TEST_F(InterCollective, RefusesScansInPlaceAndRootsThatAreNoRemoteRankInSkiff)
{
    MPI_Comm comm = comms[1];
    std::vector<int> ones(world_size, 1);
    int *data = ones.data();
    int value = 0;

    EXPECT_CLASS(MPI_Scan(data, &value, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Exscan(data, &value, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, 1, MPI_INT, comm),
                 MPI_ERR_BUFFER);
    EXPECT_CLASS(
        MPI_Alltoallv(MPI_IN_PLACE, nullptr, nullptr, MPI_INT, data, data, data, MPI_INT, comm),
        MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Reduce_scatter(MPI_IN_PLACE, data, data, MPI_INT, MPI_SUM, comm),
                 MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Bcast(data, 1, MPI_INT, ASK(MPI_Comm_remote_size, comm), comm), MPI_ERR_ROOT);
    EXPECT_CLASS(MPI_Bcast(data, 1, MPI_INT, MPI_ROOT, MPI_COMM_WORLD), MPI_ERR_ROOT);
    EXPECT_OK(MPI_Allreduce(data, &value, 1, MPI_INT, MPI_SUM, comm));
    EXPECT_EQ(value, ASK(MPI_Comm_remote_size, comm));
}

static MPI_Comm blamed;

static void note_blamed(MPI_Comm *comm, int * /*code*/, ...) // NOLINT(cert-dcl50-cpp): MPI's type
{
    blamed = *comm;
}

TEST_F(InterCollective, AnErrorGoesToTheHandlerOfTheIntercommunicatorEvenOnceFreedInSkiff)
{
    MPI_Errhandler handler = ASK(MPI_Comm_create_errhandler, note_blamed);
    MPI_Comm comm = ASK(MPI_Comm_dup, comms[0]);
    bool is_root = lone_root() == MPI_ROOT;
    MPI_Request requests[2];
    int values[2][2] = {};

    EXPECT_OK(MPI_Comm_set_errhandler(comm, handler));
    EXPECT_OK(MPI_Errhandler_free(&handler));
    for (int i : {0, 1}) {
        requests[i] = ASK(MPI_Ibcast, +values[i], is_root ? 2 : 1, MPI_INT, lone_root(), comm);
    }
    for (MPI_Request &request : requests) {
        blamed = MPI_COMM_WORLD;
        EXPECT_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE),
                     is_root ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        EXPECT_EQ(blamed, is_root ? MPI_COMM_WORLD : comm);
        if (comm != MPI_COMM_NULL) {
            EXPECT_OK(MPI_Comm_free(&comm));
        }
    }
}

TEST_F(InterCollective, ARootGetsOnlySoFarAheadOfTheOtherGroupInSkiff)
{
    static const int value = 5;
    std::vector<int> values(LEAD_CALLS, lone_root() == MPI_ROOT ? value : 0);

    expect_bounded_lead(lone_root() == MPI_ROOT, [&](int call, MPI_Request *request) {
        return MPI_Ibcast(&values.at(call), 1, MPI_INT, lone_root(), comms[0], request);
    });
    EXPECT_EQ(values, std::vector<int>(LEAD_CALLS, value));
}

} // namespace model
