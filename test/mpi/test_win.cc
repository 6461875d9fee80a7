// Windows, puts and gets.
#include "window.h"

#include <climits>
#include <numeric>

namespace
{

using Transfers = WindowTest;
using Windows = MpiTest;

// So many ints at random places below a limit, as a datatype and as a list in the order of packing.
struct Layout {
    Layout(Random &random, int count, int limit)
    {
        int length = static_cast<int>(random.between(1, 4));
        int stride = static_cast<int>(random.between(length, limit * length / count));

        if (count % length == 0 && random.percent(50)) {
            type = strided(MPI_INT, count / length, length, stride);
            for (int i = 0; i < count; i++) {
                places.push_back(i / length * stride + i % length);
            }
            return;
        }
        places.resize(random.percent(30) ? count : limit);
        std::iota(places.begin(), places.end(), 0);
        if (places.size() != static_cast<size_t>(count)) {
            std::shuffle(places.begin(), places.end(), random.engine());
        }
        places.resize(count);
        type = ASK(MPI_Type_create_indexed_block, count, 1, places.data(), MPI_INT);
        EXPECT_OK(MPI_Type_commit(&type));
    }

    MPI_Datatype type;
    std::vector<int> places;
};

} // namespace

TEST_P(Transfers, OfEverySizeArriveWhole)
{
    const size_t largest = 300000;
    Window<uint8_t> window(GetParam(), largest + 3);

    for (int length : {0, 1, 8, 61, 221, 4096, 8257, 70001, 300000}) {
        Bytes sent = pattern(length, window.rank + length);
        Bytes back(length);
        MPI_Aint disp = window.at(window.next, 3);

        EXPECT_OK(MPI_Win_fence(0, window.win));
        EXPECT_OK(MPI_Put(sent.data(), length, MPI_BYTE, window.next, disp, length, MPI_BYTE,
                          window.win));
        EXPECT_OK(MPI_Win_fence(0, window.win));
        EXPECT_TRUE(Bytes(window.items + 3, window.items + 3 + length) ==
                    pattern(length, window.previous + length))
            << length;
        EXPECT_OK(MPI_Get_c(back.data(), length, MPI_BYTE, window.next, disp, length, MPI_BYTE,
                            window.win));
        EXPECT_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
        EXPECT_TRUE(back == sent) << length;
    }
}

// All ranks draw the same layouts. The datatypes are freed while the operations are under way.
TEST_P(Transfers, FollowDerivedDatatypesAtBothEndsAndLeaveTheirGapsAlone)
{
    const int limit = 3000;
    Window<int> window(GetParam(), limit);
    Random random;

    for (int round = 0; round < scaled_rounds(12); round++) {
        int count = static_cast<int>(random.percent(30) ? random.between(600, 720)
                                                        : 12 * random.between(1, 9));
        Layout from(random, count, limit);
        Layout there(random, count, limit);
        Layout to(random, count, limit);
        std::vector<int> source(limit);
        std::vector<int> back(limit, -1);
        std::vector<int> expected(limit, -1);
        std::vector<int> expected_back(limit, -1);
        MPI_Aint disp = window.at(window.next, 0);

        std::iota(source.begin(), source.end(), window.rank * limit);
        for (int i = 0; i < count; i++) {
            expected[there.places[i]] = window.previous * limit + from.places[i];
            expected_back[to.places[i]] = source[from.places[i]];
        }
        std::fill_n(window.items, limit, -1);
        EXPECT_OK(MPI_Win_fence(0, window.win));
        EXPECT_OK(
            MPI_Put(source.data(), 1, from.type, window.next, disp, 1, there.type, window.win));
        EXPECT_OK(MPI_Type_free(&from.type));
        EXPECT_OK(MPI_Win_fence(0, window.win));
        EXPECT_OK(MPI_Get(back.data(), 1, to.type, window.next, disp, 1, there.type, window.win));
        EXPECT_OK(MPI_Type_free(&there.type));
        EXPECT_OK(MPI_Type_free(&to.type));
        EXPECT_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
        EXPECT_TRUE(std::equal(expected.begin(), expected.end(), window.items)) << round;
        EXPECT_TRUE(back == expected_back) << round;
    }
}

TEST_P(Transfers, WithARequestAreCompleteAtTheOriginWhenThatIs)
{
    const int count = 20000;
    Window<int> window(GetParam(), 2 * count);
    MPI_Datatype alternate = strided(MPI_INT, 100, 1, 2);
    std::vector<int> data(count, window.rank + 1);
    std::vector<int> few(200, -1);
    MPI_Request requests[3];

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    EXPECT_OK(MPI_Rput(data.data(), count, MPI_INT, window.next, window.at(window.next, 0), count,
                       MPI_INT, window.win, &requests[0]));
    EXPECT_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    std::fill(data.begin(), data.end(), 0);
    EXPECT_OK(MPI_Win_flush(window.next, window.win));

    EXPECT_OK(MPI_Rget(data.data(), count, MPI_INT, window.next, window.at(window.next, 0), count,
                       MPI_INT, window.win, &requests[0]));
    EXPECT_OK(MPI_Rget(few.data(), 1, alternate, window.next, window.at(window.next, 0), 100,
                       MPI_INT, window.win, &requests[1]));
    EXPECT_OK(
        MPI_Rget(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, 0, MPI_INT, window.win, &requests[2]));
    EXPECT_OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    EXPECT_EQ(std::count(data.begin(), data.end(), window.rank + 1), count);
    EXPECT_EQ(std::count(few.begin(), few.end(), window.rank + 1), 100);
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    EXPECT_OK(MPI_Type_free(&alternate));
}

TEST_P(Transfers, ThatAreWrongAreRefusedAndChangeNothingInSkiff)
{
    Window<int> window(GetParam(), 4);
    MPI_Datatype spread = strided(MPI_INT, 2, 1, 1 << 20);
    const int values[5] = {1, 2, 3, 4, 5};
    auto put = [&](int count, int rank, MPI_Aint disp, int target_count, MPI_Datatype type) {
        return MPI_Put(values, count, MPI_INT, rank, disp, target_count, type, window.win);
    };
    MPI_Aint start = window.at(window.next, 0);
    int got[2];

    EXPECT_CLASS(put(1, window.next, start, 1, MPI_INT), MPI_ERR_RMA_SYNC);
    EXPECT_OK(MPI_Win_fence(0, window.win));
    EXPECT_CLASS(put(1, window.size, 0, 1, MPI_INT), MPI_ERR_RANK);
    EXPECT_CLASS(put(1, window.next, -1, 1, MPI_INT), MPI_ERR_DISP);
    EXPECT_CLASS(put(1, window.next, window.at(window.next, 4), 1, MPI_INT), MPI_ERR_RMA_RANGE);
    EXPECT_CLASS(put(1, window.next, LONG_MAX / 2, 1, MPI_INT), MPI_ERR_RMA_RANGE);
    EXPECT_CLASS(put(3, window.next, start, 2, MPI_INT), MPI_ERR_TRUNCATE);
    EXPECT_CLASS(put(-1, window.next, start, -1, MPI_INT), MPI_ERR_COUNT);
    EXPECT_CLASS(put(1, window.next, start, 1, MPI_DATATYPE_NULL), MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Get(got, 2, MPI_INT, window.next, start, 1, spread, window.win),
                 MPI_ERR_RMA_RANGE);
    EXPECT_CLASS(MPI_Get(nullptr, 1, MPI_INT, window.next, start, 1, MPI_INT, window.win),
                 MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Put(values, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_WIN_NULL), MPI_ERR_WIN);
    EXPECT_OK(put(1, MPI_PROC_NULL, 0, 1, MPI_INT));
    EXPECT_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
    EXPECT_EQ(std::count(window.items, window.items + 4, 0), 4);
    EXPECT_OK(MPI_Type_free(&spread));
}

SKIFF_ON_ALL_FLAVORS(Transfers);

TEST_F(Windows, MayDifferInSizeAndUnitAndMayBeEmpty)
{
    int unit = 1 + world_rank % 3;
    int *items = nullptr;
    MPI_Win win = ASK(MPI_Win_allocate_c, world_rank == 1 ? 0 : 100, 4 * unit, MPI_INFO_NULL,
                      MPI_COMM_WORLD, &items);

    EXPECT_OK(MPI_Win_fence(0, win));
    EXPECT_OK(
        MPI_Put(&world_rank, next != 1, MPI_INT, next, next != 1 ? 5 : 0, next != 1, MPI_INT, win));
    EXPECT_OK(MPI_Win_fence(0, win));
    if (world_rank != 1) {
        EXPECT_EQ(items[5 * unit], previous);
    }
    EXPECT_OK(MPI_Win_free(&win));
}

TEST_F(Windows, HaveANameAGroupAndHints)
{
    Window<int> window(MPI_WIN_FLAVOR_CREATE, 1);
    MPI_Group own = ASK(MPI_Win_get_group, window.win);
    MPI_Group world = ASK(MPI_Comm_group, MPI_COMM_WORLD);
    MPI_Info hints = ASK(MPI_Win_get_info, window.win);
    char name[MPI_MAX_OBJECT_NAME];

    EXPECT_EQ(ASK(MPI_Group_compare, own, world), MPI_IDENT);
    EXPECT_OK(MPI_Win_set_name(window.win, "grid"));
    EXPECT_EQ(ASK(MPI_Win_get_name, window.win, &name[0]), 4);
    EXPECT_STREQ(name, "grid");
    EXPECT_OK(MPI_Win_set_info(window.win, hints));
    EXPECT_OK(MPI_Info_free(&hints));
    EXPECT_OK(MPI_Group_free(&own));
    EXPECT_OK(MPI_Group_free(&world));
}

TEST_F(Windows, ThatAreSharedAreContiguousAndCanBeLoadedFrom)
{
    MPI_Comm host =
        ASK(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
    int rank = ASK(MPI_Comm_rank, host);
    int size = ASK(MPI_Comm_size, host);
    int *own = nullptr;
    int *all = nullptr;
    MPI_Aint bytes = 0;
    int unit = 0;

    // Rank r has r ints, so the first has none.
    MPI_Win win = ASK(MPI_Win_allocate_shared, rank * sizeof(int), 4, MPI_INFO_NULL, host, &own);
    EXPECT_OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, win));
    std::fill_n(own, rank, rank);
    EXPECT_OK(MPI_Win_sync(win));
    EXPECT_OK(MPI_Barrier(host));
    EXPECT_OK(MPI_Win_sync(win));
    EXPECT_OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &all));
    EXPECT_EQ(bytes, size > 1 ? 4 : 0);
    for (int other = 1; other < size; all += other++) {
        int *theirs = nullptr;

        EXPECT_OK(MPI_Win_shared_query(win, other, &bytes, &unit, &theirs));
        EXPECT_EQ(std::make_tuple(theirs, bytes, unit), std::make_tuple(all, 4L * other, 4));
        EXPECT_EQ(std::count(theirs, theirs + other, other), other);
    }
    EXPECT_OK(MPI_Win_unlock_all(win));
    EXPECT_OK(MPI_Win_free(&win));
    EXPECT_OK(MPI_Comm_free(&host));
}

// The same address comes back with another key, and the directory outgrows its first size.
TEST_F(Windows, AnswerAQueryOfNoRankForTheFirstThatHasMemory)
{
    std::vector<char> own(10 + ASK(MPI_Comm_rank, MPI_COMM_WORLD));
    MPI_Win win = ASK(MPI_Win_create, own.data(), own.size(), 1, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Aint bytes = -1;
    void *base = nullptr;
    int unit = 0;

    EXPECT_OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &base));
    EXPECT_TRUE(bytes == 0 || bytes == 10) << bytes; // 0 if it cannot be loaded from
    EXPECT_OK(MPI_Win_free(&win));
}

TEST_F(Windows, ThatAreDynamicFollowWhatIsAttachedAndDetached)
{
    const int regions = 120;
    MPI_Win win = ASK(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD);
    std::vector<long> memory(2 * regions);
    MPI_Datatype alternate = strided(MPI_LONG, regions, 1, 2);
    MPI_Aint own = ASK(MPI_Get_address, memory.data());
    MPI_Aint theirs = 0;

    EXPECT_OK(MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0,
                           MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    EXPECT_OK(MPI_Win_lock_all(0, win));
    for (long round = 1; round <= 2; round++) {
        std::vector<long> values(regions, round);

        for (int i = 0; i < regions; i++) {
            EXPECT_OK(MPI_Win_attach(win, &memory[2 * (i * 7 % regions)], sizeof(long)));
        }
        EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD));
        EXPECT_OK(MPI_Put(&round, 1, MPI_LONG, next, theirs, 1, MPI_LONG, win));
        EXPECT_OK(MPI_Win_flush(next, win));
        EXPECT_OK(MPI_Accumulate(values.data(), regions, MPI_LONG, next, theirs, 1, alternate,
                                 MPI_SUM, win));
        EXPECT_OK(MPI_Win_flush(next, win));
        EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD));
        EXPECT_OK(MPI_Win_sync(win));
        EXPECT_EQ(memory[0], 2 * round);
        EXPECT_EQ(memory[2 * regions - 2], round == 1 ? 1 : 3);
        for (int i = 0; i < regions; i++) {
            EXPECT_OK(MPI_Win_detach(win, &memory[2 * i]));
        }
    }
    EXPECT_OK(MPI_Win_unlock_all(win));
    EXPECT_OK(MPI_Win_free(&win));
    EXPECT_OK(MPI_Type_free(&alternate));
}

TEST_F(Windows, RefuseMemoryThatCannotBeAttachedOrDetachedInSkiff)
{
    Window<int> dynamic(MPI_WIN_FLAVOR_DYNAMIC, 4);
    Window<int> created(MPI_WIN_FLAVOR_CREATE, 4);

    EXPECT_CLASS(MPI_Win_attach(dynamic.win, dynamic.items + 3, 8), MPI_ERR_RMA_ATTACH);
    EXPECT_CLASS(MPI_Win_attach(dynamic.win, created.items, -1), MPI_ERR_SIZE);
    EXPECT_CLASS(MPI_Win_attach(created.win, dynamic.items, 4), MPI_ERR_RMA_FLAVOR);
    EXPECT_CLASS(MPI_Win_detach(dynamic.win, dynamic.items + 1), MPI_ERR_ARG);
}

TEST_F(Windows, FailOnAllRanksIfOneGivesABadArgumentInSkiff)
{
    bool last = world_rank == world_size - 1;
    void *base = nullptr;
    MPI_Win win = MPI_WIN_NULL;

    EXPECT_CLASS(MPI_Win_allocate(last ? -1 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
                 MPI_ERR_SIZE);
    EXPECT_CLASS(MPI_Win_create(&base, 8, last ? 0 : 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                 MPI_ERR_DISP);
    EXPECT_CLASS(MPI_Win_create(last ? nullptr : &base, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                 MPI_ERR_BASE);
    EXPECT_CLASS(
        MPI_Win_allocate(last ? 1L << 60 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
        MPI_ERR_NO_MEM);
    EXPECT_EQ(win, MPI_WIN_NULL);
    EXPECT_CLASS(MPI_Win_free(&win), MPI_ERR_WIN);
}
