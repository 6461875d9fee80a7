// The collectives on intracommunicators, against the model.
#include "coll_model.h"

namespace model
{

class IntraCall : public Call
{
public:
    IntraCall(Kind kind, Form form, MPI_Comm comm, uint64_t seed, bool any_layout)
        : Call(kind, form, comm, seed, any_layout)
    {
        std::vector<int> sent;
        std::vector<int> received;

        draw_lengths(static_cast<size_t>(size_) * size_, size_);
        in_place_ = kind == BCAST || up_to(shared_, 2) == 0;
        in_place_ = in_place_ &&
                    (rank_ == root_ || !is({BCAST, GATHER, GATHERV, SCATTER, SCATTERV, REDUCE}));
        for (int peer = 0; peer < size_; peer++) {
            sent.push_back(length(rank_, peer));
            received.push_back(length(peer, rank_));
        }
        sent.resize(exchanges() || scatters() ? size_ : 1);
        received.resize(exchanges() || gathers() ? size_ : 1);
        arrange(sent, received);
    }

private:
    bool receives(int /*block*/) const override
    {
        return is({GATHER, GATHERV, REDUCE}) ? rank_ == root_
               : is({SCATTER, SCATTERV})     ? !in_place_
               : kind_ == EXSCAN             ? rank_ != 0
                                             : kind_ != BARRIER;
    }

    int length(int from, int to) const
    {
        if (!exchanges()) {
            return lengths_[gathers() ? from : to];
        }
        return lengths_[in_place_ && from > to ? to * size_ + from : from * size_ + to];
    }

    Item sent(int to, int i) const override { return item(rank_ * size_ + to, i); }

    Item result(int from, int i) const override
    {
        int to = exchanges() || scatters() ? rank_ : 0;
        int end = kind_ == SCAN ? rank_ + 1 : kind_ == EXSCAN ? rank_ : size_;
        Item total = item((is({BCAST, SCATTER, SCATTERV}) ? root_ : from) * size_ + to, i);

        for (int rank = 1; kind_ >= REDUCE && rank < end; rank++) {
            total = combine(commutative_, total, item(rank * size_ + to, i));
        }
        return total;
    }
};

class AnyCollective : public Fixture
{
protected:
    void TearDown() override
    {
        EXPECT_OK(MPI_Comm_free(&comms[2]));
        EXPECT_OK(MPI_Comm_free(&comms[3]));
        MpiTest::TearDown();
    }

    // The kinds take turns, so that a short run meets them all.
    std::unique_ptr<Call> draw_one(Form form) override
    {
        MPI_Comm comm = comms[random.between(0, 3)];

        kind = random.percent(80) ? (kind + 1) % KINDS : kind;
        return std::make_unique<IntraCall>(static_cast<Kind>(kind), form, comm, random.engine()(),
                                           any_layout);
    }

    int kind = 0;
    MPI_Comm comms[4] = {MPI_COMM_WORLD, MPI_COMM_WORLD,
                         ASK(MPI_Comm_split, MPI_COMM_WORLD, 0, -world_rank),
                         ASK(MPI_Comm_split, MPI_COMM_WORLD, world_rank % 3 == 1, 0)};
};

TEST_F(AnyCollective, ThatBlocksMatchesTheModel)
{
    for (int round = scaled_rounds(30); round > 0; round--) {
        run_blocking(KINDS);
    }
}

TEST_F(AnyCollective, AmongSeveralOutstandingMatchesTheModel)
{
    for (int round = scaled_rounds(40); round > 0; round--) {
        run_nonblocking(round % 2);
    }
}

TEST_F(AnyCollective, ThatPersistsMatchesTheModelEachTimeInWhateverOrderItIsStarted)
{
    for (int round = scaled_rounds(20); round > 0; round--) {
        run_persistent();
    }
}

TEST_F(AnyCollective, MatchesTheModelWithEveryLayoutInEveryCallInSkiff)
{
    any_layout = true;
    run_every_form(30);
}

} // namespace model
