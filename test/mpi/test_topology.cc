// Graph topologies.
#include "world.h"

#include <set>

namespace
{

using Ranks = std::vector<int>;
using WeightedEdges = std::multiset<std::pair<int, int>>;

class Graph : public MpiTest
{
protected:
    // Node i has an edge to each lower node, and two to itself.
    Graph()
    {
        for (int node = 0; node < nodes; node++) {
            Ranks peers = neighbors_of(node);

            edges.insert(edges.end(), peers.begin(), peers.end());
            index.push_back(static_cast<int>(edges.size()));
        }
    }

    static Ranks neighbors_of(int node)
    {
        Ranks peers(node + 2, node);

        std::iota(peers.rbegin(), peers.rend() - 1, 0);
        return peers;
    }

    void expect_whole(MPI_Comm comm) const
    {
        Ranks found_index(index.size());
        Ranks found_edges(edges.size());
        int found_nodes = 0;

        EXPECT_EQ(ASK(MPI_Topo_test, comm), MPI_GRAPH);
        EXPECT_EQ(ASK(MPI_Graphdims_get, comm, &found_nodes), index.back());
        EXPECT_EQ(found_nodes, nodes);
        EXPECT_OK(MPI_Graph_get(comm, nodes, index.back(), found_index.data(), found_edges.data()));
        EXPECT_EQ(std::tie(found_index, found_edges), std::tie(index, edges));
        for (int node = 0; node < nodes; node++) {
            Ranks peers(ASK(MPI_Graph_neighbors_count, comm, node));

            EXPECT_OK(MPI_Graph_neighbors(comm, node, peers.size(), peers.data()));
            EXPECT_EQ(peers, neighbors_of(node));
        }
    }

    const int nodes = std::max(world_size - 1, 1);
    Ranks index;
    Ranks edges;
};

// What a rank's communicator says of its edges.
struct Adjacency {
    explicit Adjacency(MPI_Comm comm)
    {
        int indegree = 0;
        int outdegree = 0;

        EXPECT_EQ(ASK(MPI_Topo_test, comm), MPI_DIST_GRAPH);
        weighted = ASK(MPI_Dist_graph_neighbors_count, comm, &indegree, &outdegree) != 0;
        ranks[0] = weights[0] = Ranks(indegree + 1);
        ranks[1] = weights[1] = Ranks(outdegree + 1);
        EXPECT_OK(MPI_Dist_graph_neighbors(
            comm, indegree, ranks[0].data(), weighted ? weights[0].data() : MPI_UNWEIGHTED,
            outdegree, ranks[1].data(), weighted ? weights[1].data() : MPI_UNWEIGHTED));
        for (int side : {0, 1}) {
            ranks[side].pop_back();
            weights[side].pop_back();
        }
    }

    WeightedEdges edges(int side) const
    {
        WeightedEdges found;

        for (size_t i = 0; i < ranks[side].size(); i++) {
            found.emplace(ranks[side][i], weights[side][i]);
        }
        return found;
    }

    bool weighted;
    Ranks ranks[2]; // the sources, and the destinations
    Ranks weights[2];
};

class DistGraph : public MpiTest
{
protected:
    // Each rank names up to so many sources, with up to three edges each.
    MPI_Comm create_at_random(int most, bool weighted)
    {
        Ranks sources;
        Ranks degrees;
        Ranks destinations;
        Ranks weights;

        in = out = {};
        for (int teller = 0; teller < world_size; teller++) {
            for (size_t count = random.between(0, most); count > 0; count--) {
                int source = static_cast<int>(random.between(0, world_size - 1));
                int degree = static_cast<int>(random.between(0, 3));

                sources.insert(sources.end(), teller == world_rank, source);
                degrees.insert(degrees.end(), teller == world_rank, degree);
                while (degree-- > 0) {
                    int destination = static_cast<int>(random.between(0, world_size - 1));
                    int weight = weighted ? static_cast<int>(random.between(0, 999)) : 0;

                    destinations.insert(destinations.end(), teller == world_rank, destination);
                    weights.insert(weights.end(), teller == world_rank, weight);
                    note(source, destination, weight);
                }
            }
        }
        destinations.push_back(0); // so that the arrays are never NULL
        weights.push_back(0);
        return ASK(MPI_Dist_graph_create, MPI_COMM_WORLD, sources.size(), sources.data(),
                   degrees.data(), destinations.data(),
                   !weighted         ? MPI_UNWEIGHTED
                   : sources.empty() ? MPI_WEIGHTS_EMPTY
                                     : weights.data(),
                   MPI_INFO_NULL, 0);
    }

    void note(int source, int destination, int weight)
    {
        if (source == world_rank) {
            out.emplace(destination, weight);
        }
        if (destination == world_rank) {
            in.emplace(source, weight);
        }
    }

    Random random;
    WeightedEdges in;
    WeightedEdges out;
};

} // namespace

TEST_F(Graph, HasTheFirstRanksAndEachKnowsAllOfItInADuplicateToo)
{
    MPI_Comm comm = ASK(MPI_Graph_create, MPI_COMM_WORLD, nodes, index.data(), edges.data(), 0);

    EXPECT_EQ(ASK(MPI_Graph_map, MPI_COMM_WORLD, nodes, index.data(), edges.data()),
              world_rank < nodes ? world_rank : MPI_UNDEFINED);
    ASSERT_EQ(comm != MPI_COMM_NULL, world_rank < nodes);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm copy = ASK(MPI_Comm_dup, comm);

        EXPECT_EQ(ASK(MPI_Comm_rank, comm), world_rank);
        expect_whole(comm);
        EXPECT_OK(MPI_Comm_free(&comm));
        expect_whole(copy);
        EXPECT_OK(MPI_Comm_free(&copy));
    }
}

TEST_F(Graph, WithoutNodesGivesNobodyACommunicator)
{
    EXPECT_EQ(ASK(MPI_Graph_create, MPI_COMM_WORLD, 0, index.data(), edges.data(), 0),
              MPI_COMM_NULL);
}

TEST_F(Graph, ThatIsMalformedOrMissingIsRefusedInSkiff)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm comm;
    int falling = -1;
    int value = 0;

    EXPECT_CLASS(MPI_Graph_create(world, world_size + 1, index.data(), edges.data(), 0, &comm),
                 MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Graph_create(world, 1, &falling, edges.data(), 0, &comm), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Graph_create(world, nodes, index.data(), nullptr, 0, &comm), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Graph_map(world, 1, index.data(), Ranks{0, 1}.data(), &value), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Graphdims_get(world, &value, &value), MPI_ERR_TOPOLOGY);
    EXPECT_CLASS(MPI_Dist_graph_neighbors_count(world, &value, &value, &value), MPI_ERR_TOPOLOGY);

    comm = ASK(MPI_Graph_create, MPI_COMM_SELF, 1, index.data(), edges.data(), 0);
    EXPECT_CLASS(MPI_Graph_neighbors_count(comm, 1, &value), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Graph_neighbors(comm, 0, -1, &value), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Cartdim_get(comm, &value), MPI_ERR_TOPOLOGY);
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(DistGraph, OfAdjacentRanksKeepsTheirOrderAndWeightsInADuplicateToo)
{
    Ranks sources = {previous, world_rank, previous};
    Ranks destinations = {world_rank, next, next};
    Ranks weights[2] = {{7, 3, 0}, {3, 7, 0}};
    MPI_Comm comm =
        ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 3, sources.data(), weights[0].data(), 3,
            destinations.data(), weights[1].data(), MPI_INFO_NULL, 0);
    MPI_Comm copy = ASK(MPI_Comm_dup, comm);

    EXPECT_OK(MPI_Comm_free(&comm));
    Adjacency found(copy);

    EXPECT_TRUE(found.weighted);
    EXPECT_EQ(std::tie(found.ranks[0], found.ranks[1]), std::tie(sources, destinations));
    EXPECT_EQ(std::tie(found.weights[0], found.weights[1]), std::tie(weights[0], weights[1]));
    EXPECT_OK(MPI_Comm_free(&copy));
}

TEST_F(DistGraph, FillsArraysOnlyAsFarAsTheyHaveRoomInSkiff)
{
    int ring[2] = {previous, next};
    int weights[2] = {4, 5};
    MPI_Comm comm = ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 2, +ring, +weights, 2,
                        +ring, +weights, MPI_INFO_NULL, 0);
    Ranks found(4, -7);

    EXPECT_OK(
        MPI_Dist_graph_neighbors(comm, 1, found.data(), &found[2], 0, nullptr, MPI_WEIGHTS_EMPTY));
    EXPECT_EQ(found, (Ranks{previous, -7, 4, -7}));
    EXPECT_OK(MPI_Dist_graph_neighbors(comm, 0, nullptr, MPI_UNWEIGHTED, 4, found.data(),
                                       MPI_UNWEIGHTED));
    EXPECT_EQ(found, (Ranks{previous, next, 4, -7}));
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(DistGraph, WithoutEdgesIsWeightedOrNotAsItWasTold)
{
    for (int *weights : {MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY}) {
        MPI_Comm comm = ASK(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 0, nullptr, weights, 0,
                            nullptr, weights, MPI_INFO_NULL, 0);
        Adjacency found(comm);

        EXPECT_EQ(found.weighted, weights == MPI_WEIGHTS_EMPTY);
        EXPECT_TRUE(found.ranks[0].empty() && found.ranks[1].empty());
        EXPECT_OK(MPI_Comm_free(&comm));
    }
}

TEST_F(DistGraph, TellsBothEndsOfEachEdgeWhoeverHasNamedIt)
{
    for (int round = scaled_rounds(12); round > 0; round--) {
        MPI_Comm comm = create_at_random(round == 1 ? 2000 : round % 4, round % 3 != 0);
        Adjacency found(comm);

        EXPECT_EQ(found.weighted, round % 3 != 0);
        EXPECT_EQ(found.edges(0), in);
        EXPECT_EQ(found.edges(1), out);
        EXPECT_OK(MPI_Comm_free(&comm));
    }
}

TEST_F(DistGraph, SendsABlockAlongTheEdgeThatHasItsWeightInSkiff)
{
    MPI_Comm comm = create_at_random(20, true);
    Adjacency found(comm);
    Ranks received(found.ranks[0].size());

    EXPECT_OK(MPI_Neighbor_alltoall(found.weights[1].data(), 1, MPI_INT, received.data(), 1,
                                    MPI_INT, comm));
    EXPECT_EQ(received, found.weights[0]);
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(DistGraph, WithBadRanksDegreesOrWeightsIsRefusedInSkiff)
{
    int zero = 0;
    int one = 1;
    int negative = -5;
    auto adjacent = [&](int degree, const int *source, const int *in_weight,
                        const int *out_weight) {
        MPI_Comm comm;

        return MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, source, in_weight, 1, &zero,
                                              out_weight, MPI_INFO_NULL, 0, &comm);
    };
    auto general = [&](const int *degree, const int *destination, const int *weight) {
        MPI_Comm comm;

        return MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &zero, degree, destination, weight,
                                     MPI_INFO_NULL, 0, &comm);
    };

    EXPECT_CLASS(adjacent(-1, &zero, &one, &one), MPI_ERR_ARG);
    EXPECT_CLASS(adjacent(1, &world_size, &one, &one), MPI_ERR_RANK);
    EXPECT_CLASS(adjacent(1, &zero, &one, &negative), MPI_ERR_ARG);
    EXPECT_CLASS(adjacent(1, &zero, MPI_WEIGHTS_EMPTY, &one), MPI_ERR_ARG);
    EXPECT_CLASS(adjacent(1, &zero, MPI_UNWEIGHTED, &one), MPI_ERR_ARG);
    EXPECT_CLASS(general(&negative, &zero, &one), MPI_ERR_ARG);
    EXPECT_CLASS(general(nullptr, &zero, &one), MPI_ERR_ARG);
    EXPECT_CLASS(general(&one, &negative, &one), MPI_ERR_RANK);
    EXPECT_CLASS(general(&one, &zero, nullptr), MPI_ERR_ARG);
}
