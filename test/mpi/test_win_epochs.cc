// The three kinds of epoch, and the calls that complete operations.
#include "window.h"

#include <thread>

using Epochs = WindowTest;

TEST_P(Epochs, OfPostAndStartKeepAnOriginOutUntilItsTargetHasPosted)
{
    Window<int> window(GetParam(), 2);
    MPI_Group neighbors = window.group_of({window.previous, window.next});

    for (int round = 1; round <= scaled_rounds(20); round++) {
        int value = round * 100 + window.rank;
        int done = 0;

        // A put that came early would be overwritten here.
        std::this_thread::sleep_for(
            std::chrono::microseconds(round % window.size == window.rank ? 500 : 0));
        window.items[0] = window.items[1] = -1;
        EXPECT_OK(MPI_Win_post(neighbors, 0, window.win));
        EXPECT_OK(MPI_Win_start(neighbors, 0, window.win));
        EXPECT_OK(MPI_Put(&value, 1, MPI_INT, window.next, window.at(window.next, 0), 1, MPI_INT,
                          window.win));
        if (round % 2 == 0) { // in the other rounds, one target of the epoch gets nothing
            EXPECT_OK(MPI_Put(&value, 1, MPI_INT, window.previous, window.at(window.previous, 1), 1,
                              MPI_INT, window.win));
        }
        EXPECT_OK(MPI_Win_complete(window.win));
        while (round % 3 == 0 && done == 0) {
            done = ASK(MPI_Win_test, window.win);
        }
        if (done == 0) {
            EXPECT_OK(MPI_Win_wait(window.win));
        }
        EXPECT_EQ(window.items[0], round * 100 + window.previous);
        EXPECT_EQ(window.items[1], round % 2 == 0 ? round * 100 + window.next : -1);
    }
    EXPECT_OK(MPI_Group_free(&neighbors));
}

TEST_P(Epochs, OfPostAndStartTakeNocheckAndEmptyGroups)
{
    Window<int> window(GetParam(), 1);
    MPI_Group origin = window.group_of({window.previous});
    MPI_Group target = window.group_of({window.next});

    EXPECT_OK(MPI_Win_post(origin, MPI_MODE_NOCHECK, window.win));
    window.meet();
    EXPECT_OK(MPI_Win_start(target, MPI_MODE_NOCHECK, window.win));
    EXPECT_OK(MPI_Put(&window.rank, 1, MPI_INT, window.next, window.at(window.next, 0), 1, MPI_INT,
                      window.win));
    EXPECT_OK(MPI_Win_complete(window.win));
    EXPECT_OK(MPI_Win_wait(window.win));
    EXPECT_EQ(window.items[0], window.previous);

    EXPECT_OK(MPI_Win_post(MPI_GROUP_EMPTY, 0, window.win));
    EXPECT_OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, window.win));
    EXPECT_OK(MPI_Win_complete(window.win));
    EXPECT_OK(MPI_Win_wait(window.win));
    EXPECT_OK(MPI_Group_free(&origin));
    EXPECT_OK(MPI_Group_free(&target));
}

// Writers raise two counters with plain gets and puts. Readers must never find them apart.
TEST_P(Epochs, OfAnExclusiveLockKeepOutWritersAndReaders)
{
    Window<int> window(GetParam(), 2);
    const int rounds = scaled_rounds(30);

    for (int round = 0; round < rounds; round++) {
        int seen[2];

        EXPECT_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
        for (int i = 0; i < 2; i++) {
            EXPECT_OK(MPI_Get(&seen[i], 1, MPI_INT, 0, window.at(0, i), 1, MPI_INT, window.win));
            EXPECT_OK(MPI_Win_flush_local(0, window.win));
            seen[i]++;
            std::this_thread::yield();
            EXPECT_OK(MPI_Put(&seen[i], 1, MPI_INT, 0, window.at(0, i), 1, MPI_INT, window.win));
        }
        EXPECT_OK(MPI_Win_unlock(0, window.win));

        EXPECT_OK(round % 2 == 0 ? MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win)
                                 : MPI_Win_lock_all(0, window.win));
        EXPECT_OK(MPI_Get(seen, 2, MPI_INT, 0, window.at(0, 0), 2, MPI_INT, window.win));
        EXPECT_OK(round % 2 == 0 ? MPI_Win_unlock(0, window.win) : MPI_Win_unlock_all(window.win));
        EXPECT_EQ(seen[0], seen[1]);
    }
    window.settle();
    EXPECT_EQ(window.items[1], window.rank == 0 ? rounds * window.size : 0);
}

TEST_P(Epochs, OfSharedLocksAreHeldByAllAtOnceAndOnSeveralTargets)
{
    Window<int> window(GetParam(), world_size);

    for (int target = 0; target < window.size; target++) {
        EXPECT_OK(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window.win));
        EXPECT_OK(MPI_Put(&window.size, 1, MPI_INT, target, window.at(target, window.rank), 1,
                          MPI_INT, window.win));
    }
    EXPECT_OK(MPI_Win_flush_all(window.win));
    window.meet();
    EXPECT_OK(MPI_Win_sync(window.win));
    EXPECT_EQ(std::count(window.items, window.items + window.size, window.size), window.size);
    for (int target = 0; target < window.size; target++) {
        EXPECT_OK(MPI_Win_unlock(target, window.win));
    }
}

// The flag is an accumulate, and its target makes no call but those that test for it.
TEST_P(Epochs, LetATargetSpinOnAFlagBehindFlushedData)
{
    const int count = 5000;
    Window<long> window(GetParam(), count + 1);
    std::vector<long> data(count);

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    for (long round = 1; round <= scaled_rounds(6); round++) {
        long flag = 0;

        std::fill(data.begin(), data.end(), round);
        EXPECT_OK(MPI_Put(data.data(), count, MPI_LONG, window.next, window.at(window.next, 1),
                          count, MPI_LONG, window.win));
        EXPECT_OK(MPI_Win_flush_local_all(window.win));
        std::fill(data.begin(), data.end(), -1);
        EXPECT_OK(MPI_Win_flush(window.next, window.win));
        EXPECT_OK(MPI_Accumulate(&round, 1, MPI_LONG, window.next, window.at(window.next, 0), 1,
                                 MPI_LONG, MPI_REPLACE, window.win));
        EXPECT_OK(MPI_Win_flush(window.next, window.win));
        while (flag != round) {
            EXPECT_OK(MPI_Fetch_and_op(nullptr, &flag, MPI_LONG, window.rank,
                                       window.at(window.rank, 0), MPI_NO_OP, window.win));
            EXPECT_OK(MPI_Win_flush(window.rank, window.win));
        }
        EXPECT_OK(MPI_Win_sync(window.win));
        EXPECT_EQ(std::count(window.items + 1, window.items + 1 + count, round), count);
        window.meet();
    }
    EXPECT_OK(MPI_Win_unlock_all(window.win));
}

TEST_P(Epochs, ThatAreOutOfOrderAreRefusedInSkiff)
{
    Window<int> window(GetParam(), 1);
    MPI_Win win = window.win;

    EXPECT_CLASS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
    EXPECT_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, window.size, 0, win), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);

    EXPECT_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
    EXPECT_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    EXPECT_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    if (window.size > 1) {
        EXPECT_CLASS(MPI_Put(&window.rank, 1, MPI_INT, 1, window.at(1, 0), 1, MPI_INT, win),
                     MPI_ERR_RMA_SYNC);
    }
    EXPECT_OK(MPI_Win_unlock(0, win));

    EXPECT_OK(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    EXPECT_CLASS(MPI_Win_post(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    EXPECT_OK(MPI_Win_wait(win));
}

SKIFF_ON_ALL_FLAVORS(Epochs);
