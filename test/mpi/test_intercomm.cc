// Making intercommunicators, and point-to-point on them.
#include "world.h"

#include <thread>

namespace
{

using Members = std::vector<int>;

class Intercomm : public MpiTest
{
protected:
    void SetUp() override
    {
        if (world_size == 1) {
            GTEST_SKIP() << "two groups need two ranks";
        }
        comm = intercomm_of(order, first);
        is_first = std::count(order.begin(), order.begin() + first, world_rank) != 0;
        (is_first ? local : remote).assign(order.begin(), order.begin() + first);
        (is_first ? remote : local).assign(order.begin() + first, order.end());
        rank = ASK(MPI_Comm_rank, comm);
    }

    void TearDown() override
    {
        if (comm != MPI_COMM_NULL) {
            EXPECT_OK(MPI_Comm_free(&comm));
        }
        MpiTest::TearDown();
    }

    // If either group is empty, there must be no communicator.
    static void expect_groups_and_free(MPI_Comm inter, const Members &own, const Members &other)
    {
        Members heard(other.size());

        ASSERT_EQ(inter == MPI_COMM_NULL,
                  other.empty() || std::count(own.begin(), own.end(), world_rank) == 0);
        if (inter == MPI_COMM_NULL) {
            return;
        }
        EXPECT_TRUE(ASK(MPI_Comm_test_inter, inter));
        EXPECT_EQ(own.at(ASK(MPI_Comm_rank, inter)), world_rank);
        EXPECT_EQ(ASK(MPI_Comm_size, inter), static_cast<int>(own.size()));
        EXPECT_EQ(ASK(MPI_Comm_remote_size, inter), static_cast<int>(other.size()));
        EXPECT_EQ(world_ranks_of(ASK(MPI_Comm_group, inter)), own);
        EXPECT_EQ(world_ranks_of(ASK(MPI_Comm_remote_group, inter)), other);
        EXPECT_OK(MPI_Allgather(&world_rank, 1, MPI_INT, heard.data(), 1, MPI_INT, inter));
        EXPECT_EQ(heard, other);
        EXPECT_OK(MPI_Comm_free(&inter));
    }

    template <typename Test> static Members reversed_if(const Members &members, Test is_kept)
    {
        Members kept;

        std::copy_if(members.rbegin(), members.rend(), std::back_inserter(kept), is_kept);
        return kept;
    }

    // Starts to send this process's world rank to each remote rank.
    template <typename Start> std::vector<MPI_Request> to_each(Start start, int tag)
    {
        std::vector<MPI_Request> requests(remote.size());

        for (size_t peer = 0; peer < remote.size(); peer++) {
            EXPECT_OK(start(&world_rank, 1, MPI_INT, peer, tag, comm, &requests[peer]));
        }
        return requests;
    }

    Random random;
    Members order = shuffled_world(random);
    const int first = (world_size + 2) / 3;
    MPI_Comm comm = MPI_COMM_NULL;
    bool is_first = false;
    int rank = 0;
    Members local;
    Members remote;
};

} // namespace

TEST_F(Intercomm, HasTwoGroupsAndSoDoItsDuplicates)
{
    MPI_Comm later;
    MPI_Request request = ASK(MPI_Comm_idup, comm, &later);

    expect_groups_and_free(ASK(MPI_Comm_dup, comm), local, remote);
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect_groups_and_free(later, local, remote);
    EXPECT_FALSE(ASK(MPI_Comm_test_inter, MPI_COMM_WORLD));
    EXPECT_EQ(ASK(MPI_Topo_test, comm), MPI_UNDEFINED);
    EXPECT_OK(MPI_Comm_disconnect(&comm));
    EXPECT_EQ(comm, MPI_COMM_NULL);
}

TEST_F(Intercomm, CarriesSendsOfEachModeBetweenRemoteRanks)
{
    std::vector<char> buffer(remote.size() * (sizeof(int) + MPI_BSEND_OVERHEAD));
    void *detached;

    EXPECT_OK(MPI_Buffer_attach(buffer.data(), buffer.size()));
    for (auto start : {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Send_init}) {
        std::vector<MPI_Request> sends = to_each(start, 4);

        if (start == MPI_Send_init) {
            EXPECT_OK(MPI_Startall(sends.size(), sends.data()));
        }
        for (int peer = static_cast<int>(remote.size()) - 1, value = -1; peer >= 0; peer--) {
            EXPECT_EQ(ASK(MPI_Recv, &value, 1, MPI_INT, peer, 4, comm).MPI_SOURCE, peer);
            EXPECT_EQ(value, remote[peer]);
        }
        EXPECT_OK(MPI_Waitall(sends.size(), sends.data(), MPI_STATUSES_IGNORE));
        for (size_t i = 0; start == MPI_Send_init && i < sends.size(); i++) {
            EXPECT_OK(MPI_Request_free(&sends[i]));
        }
    }
    EXPECT_EQ(ASK(MPI_Buffer_detach, &detached), static_cast<int>(buffer.size()));
}

TEST_F(Intercomm, AWildcardProbeNamesTheRemoteRankAndSeesNoCollective)
{
    MPI_Request barrier = ASK(MPI_Ibarrier, comm);
    std::vector<MPI_Request> sends = to_each(MPI_Isend, rank);
    Members heard(remote.size());

    for (size_t count = 0; count < remote.size(); count++) {
        MPI_Message message;
        int source = ASK(MPI_Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, comm).MPI_SOURCE;

        EXPECT_EQ(ASK(MPI_Mprobe, source, MPI_ANY_TAG, comm, &message).MPI_TAG, source);
        EXPECT_EQ(ASK(MPI_Mrecv, &heard.at(source), 1, MPI_INT, &message).MPI_SOURCE, source);
    }
    EXPECT_EQ(heard, remote);
    sends.push_back(barrier);
    EXPECT_OK(MPI_Waitall(sends.size(), sends.data(), MPI_STATUSES_IGNORE));
}

TEST_F(Intercomm, KeepsItsMessagesFromItsDuplicateAndOutlivesItsHandle)
{
    MPI_Comm copy = ASK(MPI_Comm_dup, comm);
    int peer = rank < static_cast<int>(remote.size()) ? rank : MPI_PROC_NULL;
    int late = -1;
    int value = world_rank;
    MPI_Request receive = ASK(MPI_Irecv, &late, 1, MPI_INT, peer, 0, copy);

    EXPECT_OK(MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE));
    EXPECT_OK(MPI_Send(&value, 1, MPI_INT, peer, 0, copy));
    EXPECT_OK(MPI_Comm_free(&copy));
    EXPECT_OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
    EXPECT_EQ(value, peer != MPI_PROC_NULL ? remote[peer] : world_rank);
    EXPECT_EQ(late, peer != MPI_PROC_NULL ? world_rank : -1);
}

TEST_F(Intercomm, MergesWithTheHighGroupLastOrInAnOrderThatBothAgreeOn)
{
    Members swapped = order;

    std::rotate(swapped.begin(), swapped.begin() + first, swapped.end());
    for (int highs = 0; highs < 4; highs++) {
        MPI_Comm merged = ASK(MPI_Intercomm_merge, comm, (highs & (is_first ? 1 : 2)) != 0);
        Members heard(world_size);

        EXPECT_FALSE(ASK(MPI_Comm_test_inter, merged));
        EXPECT_OK(MPI_Allgather(&world_rank, 1, MPI_INT, heard.data(), 1, MPI_INT, merged));
        EXPECT_EQ(heard, world_ranks_of(ASK(MPI_Comm_group, merged)));
        EXPECT_TRUE((heard == order && highs != 1) || (heard == swapped && highs != 2));
        EXPECT_OK(MPI_Comm_free(&merged));
    }
}

TEST_F(Intercomm, SplitsIntoPairsOfGroupsOfOneColor)
{
    for (int round = 0; round < 6; round++) {
        Members colors(world_size);

        for (int &color : colors) {
            color =
                random.percent(15) ? MPI_UNDEFINED : static_cast<int>(random.between(0, round % 3));
        }
        auto is_alike = [&](int process) {
            return colors[process] == colors[world_rank] && colors[process] != MPI_UNDEFINED;
        };

        expect_groups_and_free(ASK(MPI_Comm_split, comm, colors[world_rank], -rank),
                               reversed_if(local, is_alike), reversed_if(remote, is_alike));
    }
}

TEST_F(Intercomm, SplitsByHostInSkiff)
{
    MPI_Comm host =
        ASK(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
    Members near = world_ranks_of(ASK(MPI_Comm_group, host));
    auto is_near = [&](int process) { return std::count(near.begin(), near.end(), process) != 0; };

    expect_groups_and_free(
        ASK(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL),
        reversed_if(local, is_near), reversed_if(remote, is_near));
    EXPECT_OK(MPI_Comm_free(&host));
}

TEST_F(Intercomm, MakesOneOfASubgroupFromEachSide)
{
    MPI_Group world = ASK(MPI_Comm_group, MPI_COMM_WORLD);

    for (int left_out : {-1, order.front(), order.back()}) {
        auto is_kept = [&](int process) { return process != left_out; };
        Members own = reversed_if(local, is_kept);
        MPI_Group group = ASK(MPI_Group_incl, world, own.size(), own.data());

        expect_groups_and_free(ASK(MPI_Comm_create, comm, group), own,
                               reversed_if(remote, is_kept));
        EXPECT_OK(MPI_Group_free(&group));
    }
    EXPECT_OK(MPI_Group_free(&world));
}

TEST_F(Intercomm, AComparisonLooksAtBothGroups)
{
    MPI_Comm copy = ASK(MPI_Comm_dup, comm);
    MPI_Comm turned = ASK(MPI_Comm_split, comm, 0, is_first ? rank : -rank);
    MPI_Comm own = ASK(MPI_Comm_split, MPI_COMM_WORLD, is_first, rank);

    EXPECT_EQ(ASK(MPI_Comm_compare, comm, comm), MPI_IDENT);
    EXPECT_EQ(ASK(MPI_Comm_compare, comm, copy), MPI_CONGRUENT);
    EXPECT_EQ(ASK(MPI_Comm_compare, comm, turned), world_size > 2 ? MPI_SIMILAR : MPI_CONGRUENT);
    EXPECT_EQ(ASK(MPI_Comm_compare, comm, own), MPI_UNEQUAL);
    EXPECT_EQ(ASK(MPI_Comm_compare, own, comm), MPI_UNEQUAL);
    for (MPI_Comm *made : {&copy, &turned, &own}) {
        EXPECT_OK(MPI_Comm_free(made));
    }
}

// One group holds more contexts than the other, and only the leaders have a peer communicator.
TEST_F(Intercomm, FindsAContextThatBothGroupsHaveFreeAndMayBeThePeerOfAnother)
{
    MPI_Comm own = ASK(MPI_Comm_split, MPI_COMM_WORLD, is_first, rank);
    std::vector<MPI_Comm> held = {own};

    while (is_first && held.size() < 4) {
        held.push_back(ASK(MPI_Comm_dup, own));
    }
    expect_groups_and_free(
        ASK(MPI_Intercomm_create, own, 0, rank == 0 ? comm : MPI_COMM_NULL, 0, 3), local, remote);
    for (MPI_Comm &made : held) {
        EXPECT_OK(MPI_Barrier(made));
        EXPECT_OK(MPI_Comm_free(&made));
    }
}

TEST_F(Intercomm, JoinsEachRankToBothOfItsNeighboursInARingOfThreads)
{
    if (thread_level != MPI_THREAD_MULTIPLE) {
        GTEST_SKIP() << "it needs SKIFF_TEST_THREADS";
    }
    MPI_Comm selves[2] = {ASK(MPI_Comm_dup, MPI_COMM_SELF), ASK(MPI_Comm_dup, MPI_COMM_SELF)};
    auto join = [&](int side, int peer, int tag) {
        for (int round = 0; round < 5; round++) {
            expect_groups_and_free(
                ASK(MPI_Intercomm_create, selves[side], 0, MPI_COMM_WORLD, peer, tag), {world_rank},
                {peer});
        }
        EXPECT_OK(MPI_Comm_free(&selves[side]));
    };
    std::thread other(join, 0, next, world_rank);

    join(1, previous, previous);
    other.join();
}

TEST_F(Intercomm, CallsForTheOtherKindOfCommunicatorAreRefusedInSkiff)
{
    MPI_Group group = ASK(MPI_Comm_group, comm);
    MPI_Group other = ASK(MPI_Comm_remote_group, comm);
    MPI_Comm made;
    int one = 1;
    int zero = 0;

    EXPECT_CLASS(MPI_Comm_create_group(comm, group, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Comm_create(comm, other, &made), MPI_ERR_GROUP);
    EXPECT_CLASS(MPI_Cart_create(comm, 1, &one, &one, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Graph_create(comm, 1, &zero, &zero, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(
        MPI_Dist_graph_create(comm, 0, &zero, &zero, &zero, &zero, MPI_INFO_NULL, 0, &made),
        MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Dist_graph_create_adjacent(comm, 0, &zero, &zero, 0, &zero, &zero,
                                                MPI_INFO_NULL, 0, &made),
                 MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, 0, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Send(&one, 1, MPI_INT, remote.size(), 0, comm), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &one), MPI_ERR_COMM);
    EXPECT_OK(MPI_Group_free(&other));
    EXPECT_CLASS(MPI_Comm_remote_group(MPI_COMM_WORLD, &other), MPI_ERR_COMM);
    EXPECT_OK(MPI_Group_free(&group));
}

TEST_F(Intercomm, ABadArgumentOfTheLeaderFailsItsWholeGroupInSkiff)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm made;

    EXPECT_CLASS(MPI_Intercomm_create(world, world_size, world, 0, 0, &made), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Intercomm_create(world, 0, MPI_COMM_NULL, 0, 0, &made), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Intercomm_create(world, 0, world, world_size, 0, &made), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Intercomm_create(world, 0, world, 1, MPI_ANY_TAG, &made), MPI_ERR_TAG);
    EXPECT_CLASS(MPI_Intercomm_create(world, 0, world, 1, 0, &made),
                 MPI_ERR_COMM); // no other group
    EXPECT_EQ(made, MPI_COMM_NULL);
}
