// Making, comparing and freeing communicators, Cartesian ones too.
#include "world.h"

#include <thread>

#include <climits>
#include <numeric>

namespace
{

using Communicator = MpiTest;
using Cartesian = MpiTest;
using Ints = std::vector<int>;

// The members' ranks in the world, as they tell each other.
Ints members_of(MPI_Comm comm)
{
    Ints members(ASK(MPI_Comm_size, comm));

    EXPECT_OK(MPI_Allgather(&world_rank, 1, MPI_INT, members.data(), 1, MPI_INT, comm));
    EXPECT_EQ(members.at(ASK(MPI_Comm_rank, comm)), world_rank);
    return members;
}

// A rank that is not among the members must have got none.
void expect_members_and_free(MPI_Comm comm, const Ints &members)
{
    bool member = std::count(members.begin(), members.end(), world_rank) != 0;

    ASSERT_EQ(comm != MPI_COMM_NULL, member);
    if (member) {
        EXPECT_EQ(members_of(comm), members);
        EXPECT_OK(MPI_Comm_free(&comm));
    }
}

// They all have the world's ranks. Each message is received first on the wrong one, if that can be.
void expect_apart_and_free(std::vector<MPI_Comm> comms, int to, int from)
{
    std::vector<MPI_Request> sends;

    sends.reserve(comms.size());
    for (size_t i = 0; i < comms.size(); i++) {
        sends.push_back(ASK(MPI_Isend, nullptr, 0, MPI_INT, to, i, comms[i]));
    }
    for (int i = static_cast<int>(comms.size()) - 1; i >= 0; i--) {
        EXPECT_EQ(ASK(MPI_Recv, nullptr, 0, MPI_INT, from, MPI_ANY_TAG, comms[i]).MPI_TAG, i);
    }
    EXPECT_OK(MPI_Waitall(sends.size(), sends.data(), MPI_STATUSES_IGNORE));
    for (MPI_Comm &comm : comms) {
        EXPECT_OK(MPI_Comm_free(&comm));
    }
}

std::string name_of(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME];

    return {name, static_cast<size_t>(ASK(MPI_Comm_get_name, comm, +name))};
}

// The least difference between the largest and the smallest of so many factors, in falling order.
int least_spread(int product, int factors, int most, int largest = 0) // NOLINT(misc-no-recursion)
{
    int least = factors == 0 && product == 1 ? largest - most : INT_MAX;

    for (int factor = 1; factors > 0 && factor <= most; factor++) {
        if (product % factor == 0) {
            least = std::min(least, least_spread(product / factor, factors - 1, factor,
                                                 std::max(largest, factor)));
        }
    }
    return least;
}

// Three dimensions, with room for no more than all ranks.
struct Grid {
    explicit Grid(Random &random)
    {
        for (int d = 0; d < 3; d++) {
            sizes[d] = static_cast<int>(random.between(1, world_size / cells));
            periodic[d] = random.percent(50);
            cells *= sizes[d];
        }
        comm = ASK(MPI_Cart_create, MPI_COMM_WORLD, 3, sizes.data(), periodic.data(), 0);
    }

    Ints place_of(int rank) const
    {
        return {rank / sizes[2] / sizes[1], rank / sizes[2] % sizes[1], rank % sizes[2]};
    }

    int neighbour(int d, int steps) const
    {
        Ints place = place_of(world_rank);
        int moved = place[d] + steps;

        place[d] = (moved % sizes[d] + sizes[d]) % sizes[d];
        return place[d] != moved && periodic[d] == 0
                   ? MPI_PROC_NULL
                   : (place[0] * sizes[1] + place[1]) * sizes[2] + place[2];
    }

    // The ranks that differ from this one only in the dimensions that are kept.
    Ints slice(const Ints &keep) const
    {
        Ints ranks;

        for (int rank = 0; rank < cells; rank++) {
            bool same = true;

            for (int d = 0; d < 3; d++) {
                same = same && (keep[d] != 0 || place_of(rank)[d] == place_of(world_rank)[d]);
            }
            ranks.insert(ranks.end(), same ? 1 : 0, rank);
        }
        return ranks;
    }

    void expect_shape(MPI_Comm of, const Ints &keep) const
    {
        int dimensions = ASK(MPI_Cartdim_get, of);
        std::vector<Ints> found(3, Ints(dimensions));
        std::vector<Ints> expected(3);

        for (int d = 0; d < 3; d++) {
            if (keep[d] != 0) {
                expected[0].push_back(sizes[d]);
                expected[1].push_back(periodic[d]);
                expected[2].push_back(place_of(world_rank)[d]);
            }
        }
        EXPECT_OK(MPI_Cart_get(of, dimensions, found[0].data(), found[1].data(), found[2].data()));
        EXPECT_EQ(std::pair(ASK(MPI_Topo_test, of), found), std::pair(+MPI_CART, expected));
    }

    Ints sizes = Ints(3);
    Ints periodic = Ints(3);
    int cells = 1;
    MPI_Comm comm;
};

} // namespace

TEST_F(Communicator, ARequestKeepsTheErrorHandlerOfOneThatHasBeenFreed)
{
    int values[2] = {};
    MPI_Request request;
    MPI_Comm own;

    EXPECT_OK(MPI_Comm_split(MPI_COMM_SELF, 0, 0, &own));
    EXPECT_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL));
    EXPECT_OK(MPI_Irecv(&values[0], 0, MPI_INT, 0, 0, own, &request));
    EXPECT_OK(MPI_Send(&values[1], 1, MPI_INT, 0, 0, own));
    EXPECT_OK(MPI_Comm_free(&own));
    EXPECT_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    EXPECT_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
}

TEST_F(Communicator, ASplitOrdersByKeyAndKeepsItsMessagesApart)
{
    int members = (world_size + 1 - world_rank % 2) / 2;
    int values[] = {1, 2};
    MPI_Request requests[2];
    MPI_Comm half;
    int rank = -1;
    int size = -1;
    int value = world_rank;

    EXPECT_OK(MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half));
    EXPECT_OK(MPI_Comm_rank(half, &rank));
    EXPECT_OK(MPI_Comm_size(half, &size));
    EXPECT_EQ(std::pair(rank, size), std::pair(members - 1 - world_rank / 2, members));
    EXPECT_OK(MPI_Bcast(&value, 1, MPI_INT, size - 1, half));
    EXPECT_EQ(value, world_rank % 2);

    EXPECT_OK(MPI_Isend(&values[0], 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD, &requests[0]));
    EXPECT_OK(MPI_Isend(&values[1], 1, MPI_INT, rank, 0, half, &requests[1]));
    EXPECT_OK(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, half, MPI_STATUS_IGNORE));
    EXPECT_EQ(value, 2);
    EXPECT_OK(MPI_Comm_free(&half));
    EXPECT_OK(MPI_Recv(&value, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    EXPECT_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    EXPECT_EQ(half, MPI_COMM_NULL);
}

TEST_F(Communicator, AnUndefinedColorGetsNone)
{
    MPI_Comm first;

    EXPECT_OK(MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0 ? 0 : MPI_UNDEFINED, 0, &first));
    EXPECT_CLASS(MPI_Comm_free(&first), world_rank == 0 ? MPI_SUCCESS : MPI_ERR_COMM);
}

TEST_F(Communicator, ContextsRunOutWithAnErrorAndAreUsedAgainInSkiff)
{
    std::vector<MPI_Comm> comms(8191);

    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < comms.size(); i++) {
            EXPECT_CLASS(MPI_Comm_split(MPI_COMM_SELF, 0, 0, &comms[i]),
                         i < 8190 ? MPI_SUCCESS : MPI_ERR_OTHER);
        }
        for (size_t i = 0; i < 8190; i++) {
            EXPECT_OK(MPI_Comm_free(&comms[i]));
        }
    }
}

TEST_F(Communicator, AMillionDupsAndFreesReuseTheirIdentifiers)
{
    MPI_Comm kept = ASK(MPI_Comm_dup, MPI_COMM_WORLD);

    for (int round = scaled_rounds(1000000); round > 0; round--) {
        MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);

        EXPECT_OK(MPI_Comm_free(&comm));
    }
    expect_apart_and_free({kept, ASK(MPI_Comm_dup, MPI_COMM_WORLD)}, next, previous);
}

TEST_F(Communicator, DuplicatesMadeAtOnceAndBesideBlockingCallsKeepTheirMessagesApart)
{
    for (int round = scaled_rounds(10); round > 0; round--) {
        // The ranks have different identifiers in use.
        MPI_Comm own =
            (world_rank + round) % 2 == 0 ? ASK(MPI_Comm_dup, MPI_COMM_SELF) : MPI_COMM_NULL;
        std::vector<MPI_Comm> comms(7, ASK(MPI_Comm_dup_with_info, MPI_COMM_WORLD, MPI_INFO_NULL));
        MPI_Request requests[] = {ASK(MPI_Comm_idup, MPI_COMM_WORLD, &comms[1]),
                                  ASK(MPI_Comm_idup, comms[0], &comms[2]),
                                  ASK(MPI_Comm_idup, MPI_COMM_WORLD, &comms[3]),
                                  ASK(MPI_Comm_idup_with_info, comms[0], MPI_INFO_NULL, &comms[4])};

        comms[5] = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
        comms[6] = ASK(MPI_Comm_split, comms[0], 0, 0);
        for (int i = 0; i < 4; i++) {
            EXPECT_OK(MPI_Wait(&requests[(i + world_rank) % 4], MPI_STATUS_IGNORE));
        }
        expect_apart_and_free(comms, next, previous);
        expect_members_and_free(own, own != MPI_COMM_NULL ? Ints{world_rank} : Ints{});
    }
}

TEST_F(Communicator, RanksMayStartDuplicatesOfTwoInEitherOrderAndWaitForNobody)
{
    std::vector<MPI_Comm> comms = {ASK(MPI_Comm_dup, MPI_COMM_WORLD),
                                   ASK(MPI_Comm_dup, MPI_COMM_WORLD), MPI_COMM_NULL, MPI_COMM_NULL};
    MPI_Request requests[2];

    EXPECT_OK(MPI_Recv(nullptr, 0, MPI_INT, world_rank == 0 ? MPI_PROC_NULL : previous, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int i : {world_rank % 2, 1 - world_rank % 2}) {
        requests[i] = ASK(MPI_Comm_idup, comms[i], &comms[2 + i]);
    }
    EXPECT_OK(MPI_Send(nullptr, 0, MPI_INT, next == 0 ? MPI_PROC_NULL : next, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    expect_apart_and_free(comms, next, previous);
}

TEST_F(Communicator, AGroupMakesOneOfItsMembersInItsOrder)
{
    MPI_Group world = ASK(MPI_Comm_group, MPI_COMM_WORLD);
    Random random;

    for (int round = scaled_rounds(20); round > 0; round--) {
        Ints all(world_size);
        size_t cut = random.between(0, world_size);

        std::iota(all.begin(), all.end(), 0);
        std::shuffle(all.begin(), all.end(), random.engine());

        Ints parts[] = {{all.begin(), all.begin() + cut}, {all.begin() + cut, all.end()}};
        int mine = static_cast<int>(std::count(parts[1].begin(), parts[1].end(), world_rank));
        MPI_Group groups[] = {ASK(MPI_Group_incl, world, cut, all.data()),
                              ASK(MPI_Group_incl, world, world_size - cut, all.data() + cut)};

        expect_members_and_free(ASK(MPI_Comm_create, MPI_COMM_WORLD, groups[0]), parts[0]);
        expect_members_and_free(ASK(MPI_Comm_create, MPI_COMM_WORLD, groups[mine]), parts[mine]);
        if (mine == 0) {
            expect_members_and_free(ASK(MPI_Comm_create_group, MPI_COMM_WORLD, groups[0], round),
                                    parts[0]);
        }
        expect_members_and_free(ASK(MPI_Comm_create_group, MPI_COMM_WORLD, groups[mine], 0),
                                parts[mine]);
        EXPECT_OK(MPI_Group_free(&groups[0]));
        EXPECT_OK(MPI_Group_free(&groups[1]));
    }
    EXPECT_OK(MPI_Group_free(&world));
}

TEST_F(Communicator, TheTagOfCreateGroupIsNotThatOfAMessage)
{
    MPI_Group world = ASK(MPI_Comm_group, MPI_COMM_WORLD);
    int got = -1;
    MPI_Request wild =
        ASK(MPI_Irecv, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);

    expect_members_and_free(ASK(MPI_Comm_create_group, MPI_COMM_WORLD, world, 0),
                            members_of(MPI_COMM_WORLD));
    EXPECT_OK(MPI_Send(&world_rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Wait(&wild, MPI_STATUS_IGNORE));
    EXPECT_EQ(got, previous);
    EXPECT_OK(MPI_Group_free(&world));
}

// Each rank's two threads make a communicator at once, and the ranks start them in turned order.
TEST_F(Communicator, TagsOfCreateGroupThatDifferOnlyInTheirHighestBitsAreKeptApart)
{
    MPI_Group group = ASK(MPI_Comm_group, MPI_COMM_WORLD);
    int *largest;
    int found;

    EXPECT_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found));

    const int tags[] = {*largest, *largest - (*largest + 1) / 4};
    auto make = [&](int which) {
        MPI_Comm comm = ASK(MPI_Comm_create_group, MPI_COMM_WORLD, group, tags[which]);
        int total = -1;

        EXPECT_OK(MPI_Allreduce(&which, &total, 1, MPI_INT, MPI_SUM, comm));
        EXPECT_EQ(total, which * world_size);
        EXPECT_OK(MPI_Comm_free(&comm));
    };
    if (thread_level == MPI_THREAD_MULTIPLE) {
        std::thread first(make, world_rank % 2);

        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        make(1 - world_rank % 2);
        first.join();
    } else {
        make(0);
        make(1);
    }
    EXPECT_OK(MPI_Group_free(&group));
}

// As mpi4py does.
TEST_F(Communicator, ADuplicateTakesAnErrorHandlerBeforeItIsCompleteInSkiff)
{
    MPI_Request request;
    MPI_Comm comm;

    EXPECT_OK(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
    EXPECT_OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(ASK(MPI_Comm_get_errhandler, comm), MPI_ERRORS_ABORT);
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Communicator, DisconnectingAnOrdinaryOneFreesIt)
{
    MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);

    EXPECT_OK(MPI_Comm_disconnect(&comm));
    EXPECT_EQ(comm, MPI_COMM_NULL);
}

TEST_F(Communicator, ASplitBySharedMemoryJoinsOnlyRanksOfOneHostByKey)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    std::vector<size_t> hosts(world_size, std::hash<std::string>()(std::string(
                                              name, ASK(MPI_Get_processor_name, +name))));
    MPI_Comm node =
        ASK(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL);
    Ints members = members_of(node);

    EXPECT_OK(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, hosts.data(), sizeof(size_t),
                            MPI_BYTE, MPI_COMM_WORLD));
    EXPECT_TRUE(std::is_sorted(members.rbegin(), members.rend()));
    EXPECT_TRUE(std::all_of(members.begin(), members.end(),
                            [&](int rank) { return hosts[rank] == hosts[world_rank]; }));
    EXPECT_OK(MPI_Comm_free(&node));

    members.erase(std::remove(members.begin(), members.end(), 0), members.end());
    expect_members_and_free(ASK(MPI_Comm_split_type, MPI_COMM_WORLD,
                                world_rank == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, -world_rank,
                                MPI_INFO_NULL),
                            members);
}

TEST_F(Communicator, AComparisonTellsContextsOrdersAndMembersApart)
{
    bool alone = world_size == 1;

    for (auto [comm, expected] :
         {std::pair(ASK(MPI_Comm_dup, MPI_COMM_WORLD), MPI_CONGRUENT),
          {ASK(MPI_Comm_split, MPI_COMM_WORLD, 0, -world_rank),
           alone ? MPI_CONGRUENT : MPI_SIMILAR},
          {ASK(MPI_Comm_dup, MPI_COMM_SELF), alone ? MPI_CONGRUENT : MPI_UNEQUAL}}) {
        EXPECT_EQ(
            (Ints{ASK(MPI_Comm_compare, comm, MPI_COMM_WORLD), ASK(MPI_Comm_compare, comm, comm),
                  ASK(MPI_Comm_test_inter, comm), ASK(MPI_Topo_test, comm)}),
            (Ints{expected, MPI_IDENT, 0, MPI_UNDEFINED}));
        EXPECT_OK(MPI_Comm_free(&comm));
    }
    EXPECT_EQ(ASK(MPI_Comm_get_parent), MPI_COMM_NULL);
}

TEST_F(Communicator, ANameIsCutToFitAndNotInherited)
{
    MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);

    EXPECT_EQ(std::tuple(name_of(MPI_COMM_WORLD), name_of(MPI_COMM_SELF), name_of(comm)),
              std::tuple("MPI_COMM_WORLD", "MPI_COMM_SELF", ""));
    for (size_t length : {1000, 3}) {
        EXPECT_OK(MPI_Comm_set_name(comm, std::string(length, 'x').c_str()));
        EXPECT_EQ(name_of(comm),
                  std::string(std::min<size_t>(length, MPI_MAX_OBJECT_NAME - 1), 'x'));
    }
    EXPECT_OK(MPI_Comm_free(&comm));
}

TEST_F(Cartesian, AGridNumbersItsCellsByRowsAndShiftsAroundOrOffItsEdges)
{
    Random random;

    for (int round = scaled_rounds(20); round > 0; round--) {
        Grid grid(random);
        int steps = static_cast<int>(random.between(0, 8)) - 4;

        ASSERT_EQ(grid.comm != MPI_COMM_NULL, world_rank < grid.cells);
        for (int d = 0; world_rank < grid.cells && d < 3; d++) {
            Ints place(3);
            int source = -1;
            int destination = ASK(MPI_Cart_shift, grid.comm, d, steps, &source);

            EXPECT_OK(MPI_Cart_coords(grid.comm, next % grid.cells, 3, place.data()));
            EXPECT_EQ(std::tuple(source, destination, place),
                      std::tuple(grid.neighbour(d, -steps), grid.neighbour(d, steps),
                                 grid.place_of(next % grid.cells)));
            place[d] += grid.periodic[d] * grid.sizes[d] * steps;
            EXPECT_EQ(ASK(MPI_Cart_rank, grid.comm, place.data()), next % grid.cells);
        }
        expect_members_and_free(grid.comm, grid.slice({1, 1, 1}));
    }
}

TEST_F(Cartesian, ADuplicateKeepsEveryDimensionAndASubgridThoseThatAreNamed)
{
    Random random;

    for (int round = scaled_rounds(16); round > 0; round--) {
        Grid grid(random);
        Ints keep = {round % 2, round / 2 % 2, round / 4 % 2};

        if (grid.comm != MPI_COMM_NULL) {
            MPI_Comm copy = ASK(MPI_Comm_dup, grid.comm);
            MPI_Comm part = ASK(MPI_Cart_sub, copy, keep.data());

            EXPECT_OK(MPI_Comm_free(&grid.comm));
            grid.expect_shape(copy, {1, 1, 1});
            grid.expect_shape(part, keep);
            expect_members_and_free(part, grid.slice(keep));
            expect_members_and_free(copy, grid.slice({1, 1, 1}));
        }
    }
}

TEST_F(Cartesian, AMapGivesEachCellToOneRank)
{
    const int cells = (world_size + 1) / 2;
    const int periodic = 0;
    Ints ranks(world_size, ASK(MPI_Cart_map, MPI_COMM_WORLD, 1, &cells, &periodic));
    Ints expected(world_size, MPI_UNDEFINED);

    std::iota(expected.begin(), expected.begin() + cells, 0);
    EXPECT_OK(MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, ranks.data(), 1, MPI_INT, MPI_COMM_WORLD));
    EXPECT_TRUE(std::is_permutation(ranks.begin(), ranks.end(), expected.begin()));
}

TEST_F(Cartesian, FreeDimensionsAreAsCloseAsTheyCanBeAndFixedOnesStay)
{
    for (int cells = 1 + world_rank; cells <= 1000; cells += world_size) {
        for (int count = 1; count <= 4; count++) {
            int fixed = 1 + cells % 3;
            Ints sizes(count + 1);

            sizes[1] = fixed;
            EXPECT_OK(MPI_Dims_create(cells * fixed, count + 1, sizes.data()));
            EXPECT_EQ(sizes[1], fixed);
            sizes.erase(sizes.begin() + 1);
            EXPECT_EQ(std::tuple(std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies()),
                                 std::is_sorted(sizes.rbegin(), sizes.rend()),
                                 sizes.front() - sizes.back()),
                      std::tuple(cells, true, least_spread(cells, count, cells)))
                << count;
        }
    }
}
