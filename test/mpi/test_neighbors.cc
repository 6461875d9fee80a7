// The neighbourhood collectives.
#include "coll_model.h"

#include <map>

namespace model
{

// A block of this rank's. The two ends of an edge give it one number.
struct Link {
    int peer;
    int edge;
};

struct Neighborhood {
    MPI_Comm comm;
    std::vector<Link> in;
    std::vector<Link> out;
};

constexpr int EDGES_PER_RANK = 64;

class NeighborCall : public Call
{
public:
    NeighborCall(Kind kind, Form form, const Neighborhood &around, uint64_t seed)
        : Call(kind, form, around.comm, seed, true), in_(around.in), out_(around.out)
    {
        std::vector<int> sent;
        std::vector<int> received;

        draw_lengths(static_cast<size_t>(size_) * EDGES_PER_RANK, 2 * size_);

        // A rank without neighbours gives a block all the same, which must stay as it is.
        in_.resize(std::max<size_t>(in_.size(), 1), {MPI_PROC_NULL, 0});
        out_.resize(std::max<size_t>(out_.size(), 1), {MPI_PROC_NULL, 0});
        out_.resize(gathers() ? 1 : out_.size());
        for (Link link : out_) {
            sent.push_back(lengths_[origin(rank_, link)]);
        }
        for (Link link : in_) {
            received.push_back(lengths_[origin(std::max(link.peer, 0), link)]);
        }
        arrange(sent, received);
    }

private:
    int origin(int from, Link link) const
    {
        return from * EDGES_PER_RANK + (gathers() ? 0 : link.edge);
    }
    bool receives(int block) const override { return in_[block].peer != MPI_PROC_NULL; }
    Item sent(int block, int i) const override { return item(origin(rank_, out_[block]), i); }
    Item result(int block, int i) const override
    {
        return item(origin(in_[block].peer, in_[block]), i);
    }

    int move(void *in, void *out) override
    {
        const Side &s = send_;
        const Side &r = receive_;

        switch (kind_) {
        case ALLGATHER:
            return in_form(FORMS(Neighbor_allgather, neighbor_allgather), in, s.counts.at(0),
                           s.types[0], out, r.counts.at(0), r.types[0]);
        case ALLGATHERV:
            return in_form(FORMS(Neighbor_allgatherv, neighbor_allgatherv), in, s.counts.at(0),
                           s.types[0], out, r.counts, r.displacements, r.types[0]);
        case ALLTOALL:
            return in_form(FORMS(Neighbor_alltoall, neighbor_alltoall), in, s.counts.at(0),
                           s.types[0], out, r.counts.at(0), r.types[0]);
        case ALLTOALLV:
            return in_form(FORMS(Neighbor_alltoallv, neighbor_alltoallv), in, s.counts,
                           s.displacements, s.types[0], out, r.counts, r.displacements, r.types[0]);
        default:
            return in_form(FORMS(Neighbor_alltoallw, neighbor_alltoallw), in, s.counts,
                           s.displacements, s.types.data(), out, r.counts, r.displacements,
                           r.types.data());
        }
    }

    std::vector<Link> in_;
    std::vector<Link> out_;
};

class Neighbors : public Fixture
{
protected:
    void TearDown() override
    {
        for (Neighborhood &around : neighborhoods) {
            EXPECT_OK(MPI_Comm_free(&around.comm));
        }
        MpiTest::TearDown();
    }

    // What goes in one direction arrives from the other.
    void add_grid(MPI_Comm comm)
    {
        Neighborhood around{comm, {}, {}};

        for (int dimension = 0; dimension < ASK(MPI_Cartdim_get, comm); dimension++) {
            int below = 0;
            int above = ASK(MPI_Cart_shift, comm, dimension, 1, &below);

            around.out.insert(around.out.end(),
                              {{below, 2 * dimension}, {above, 2 * dimension + 1}});
            around.in.insert(around.in.end(), {{below, 2 * dimension + 1}, {above, 2 * dimension}});
        }
        neighborhoods.push_back(around);
    }

    // Three dimensions, of which one has a single place; and the subgrids without the first.
    void add_grids(bool periodic)
    {
        int sizes[3] = {0, 1, 0};
        int periods[3] = {periodic, periodic, periodic};
        int kept[3] = {0, 1, 1};

        EXPECT_OK(MPI_Dims_create(world_size, 3, sizes));
        add_grid(ASK(MPI_Cart_create, MPI_COMM_WORLD, 3, +sizes, +periods, 0));
        add_grid(ASK(MPI_Cart_sub, neighborhoods.back().comm, +kept));
    }

    // Repeated edges match in their order.
    static std::vector<Link> links_of(const std::vector<int> &peers, bool are_sources)
    {
        std::map<int, int> seen;
        std::vector<Link> links;

        links.reserve(peers.size());
        for (int peer : peers) {
            links.push_back({peer, (seen[peer]++ * world_size + (are_sources ? world_rank : peer)) %
                                       EDGES_PER_RANK});
        }
        return links;
    }

    // Up to so many edges lead from one rank to another, or to itself.
    void add_graphs(int most)
    {
        std::vector<std::vector<int>> both_ways(world_size);
        std::vector<int> in;
        std::vector<int> out;
        std::vector<int> index;
        std::vector<int> edges;

        for (int from = 0; from < world_size; from++) {
            for (int to : shuffled_world(random)) {
                size_t count = random.percent(60) ? random.between(1, most) : 0;

                in.insert(in.end(), to == world_rank ? count : 0, from);
                out.insert(out.end(), from == world_rank ? count : 0, to);
                both_ways[from].insert(both_ways[from].end(), from <= to ? count : 0, to);
                both_ways[to].insert(both_ways[to].end(), from < to ? count : 0, from);
            }
        }
        std::shuffle(in.begin(), in.end(), std::mt19937_64(random.engine()()));
        neighborhoods.push_back(
            {ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, in.size(), in.data(),
                 MPI_UNWEIGHTED, out.size(), out.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0),
             links_of(in, true), links_of(out, false)});
        for (const std::vector<int> &peers : both_ways) {
            edges.insert(edges.end(), peers.begin(), peers.end());
            index.push_back(static_cast<int>(edges.size()));
        }
        edges.push_back(0); // so that the array is never NULL
        neighborhoods.push_back(
            {ASK(MPI_Graph_create, MPI_COMM_WORLD, world_size, index.data(), edges.data(), 0),
             links_of(both_ways[world_rank], true), links_of(both_ways[world_rank], false)});
    }

    std::unique_ptr<Call> draw_one(Form form) override
    {
        const Neighborhood &around = neighborhoods[random.between(0, neighborhoods.size() - 1)];
        auto kind = static_cast<Kind>(random.between(ALLGATHER, ALLTOALLW));

        return std::make_unique<NeighborCall>(kind, form, around, random.engine()());
    }

    std::vector<Neighborhood> neighborhoods;
};

TEST_F(Neighbors, InAGridWithEdgesMatchTheModel)
{
    add_grids(false);
    run_every_form(4);
}

TEST_F(Neighbors, InAPeriodicGridMatchTheModelEvenWhereBothAreOneRank)
{
    add_grids(true);
    run_every_form(4);
}

TEST_F(Neighbors, InAGraphMatchTheModel)
{
    add_graphs(1);
    add_graphs(1);
    run_every_form(4);
}

TEST_F(Neighbors, AlongRepeatedEdgesMatchInTheirOrder)
{
    add_graphs(3);
    add_graphs(3);
    run_every_form(4);
}

TEST_F(Neighbors, ThatAreNullMayHaveAnyCountPlaceAndTypeInSkiff)
{
    int sources[2] = {MPI_PROC_NULL, previous};
    int destinations[2] = {MPI_PROC_NULL, next};
    MPI_Comm comm = ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 2, +sources, MPI_UNWEIGHTED,
                        2, +destinations, MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
    MPI_Datatype spread = type_of(2);
    MPI_Datatype types[2] = {MPI_DATATYPE_NULL, spread};
    int counts[2] = {1, 1};
    int places[2] = {1 << 30, 0};
    MPI_Aint offsets[2] = {1L << 40, 0};
    std::array<int, 3> own = {world_rank, -1, world_rank};
    std::array<int, 3> by_v = {};
    std::array<int, 3> by_w = {};

    EXPECT_OK(MPI_Neighbor_alltoallv(own.data(), counts, places, spread, by_v.data(), counts,
                                     places, spread, comm));
    EXPECT_OK(MPI_Neighbor_alltoallw(own.data(), counts, offsets, types, by_w.data(), counts,
                                     offsets, types, comm));
    EXPECT_EQ(by_v, (std::array<int, 3>{previous, 0, previous}));
    EXPECT_EQ(by_w, by_v);
    EXPECT_OK(MPI_Type_free(&spread));
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Neighbors, NeedATopologyAndTwoBuffersOfTheRightSizeInSkiff)
{
    MPI_Comm ring = ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 1, &previous,
                        MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
    int out[2] = {};
    int in[2] = {};

    neighborhoods.push_back({ring, {{previous, 0}}, {{next, 0}}});
    EXPECT_CLASS(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD),
                 MPI_ERR_TOPOLOGY);
    EXPECT_CLASS(MPI_Neighbor_allgather(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, ring),
                 MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Neighbor_alltoall(out, -1, MPI_INT, in, 1, MPI_INT, ring), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, nullptr, nullptr, MPI_INT, ring),
                 MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 1, MPI_INT, ring), MPI_ERR_TRUNCATE);
    run_blocking(5);
}

// Rank 0 sends to all others, and has no arrays for the neighbours that it does not have.
TEST_F(Neighbors, ARankWithoutSourcesGetsOnlySoFarAheadInSkiff)
{
    std::vector<int> others(world_size - 1);
    std::vector<int> values(LEAD_CALLS, -1);
    bool leads = world_rank == 0;
    int zero = 0;
    int one = 1;

    std::iota(others.begin(), others.end(), 1);
    MPI_Comm star =
        ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, !leads, &zero, MPI_UNWEIGHTED,
            leads ? others.size() : 0, others.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0);

    expect_bounded_lead(leads, [&](int call, MPI_Request *request) {
        return leads ? MPI_Ineighbor_allgatherv(&one, 1, MPI_INT, nullptr, nullptr, nullptr,
                                                MPI_INT, star, request)
                     : MPI_Ineighbor_allgatherv(nullptr, 1, MPI_INT, &values[call], &one, &zero,
                                                MPI_INT, star, request);
    });
    EXPECT_EQ(values, std::vector<int>(LEAD_CALLS, leads ? -1 : 1));
    EXPECT_OK(MPI_Comm_free(&star));
}

} // namespace model
