// Registered memory stays the program's own, and counts against its limit.
#include "common/memlock.h"
#include "fixture.h"

#include <sys/mman.h>
#include <sys/wait.h>

namespace
{

class Pages : public SimTest
{
protected:
    static constexpr size_t LENGTH = 1 << 16;

    void TearDown() override
    {
        restore_locked_memory();
        SimTest::TearDown();
    }

    static uint8_t *map(int sharing)
    {
        return static_cast<uint8_t *>(
            mmap(nullptr, LENGTH, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
    }

    // Registers the pages, and has the device fill their start by a write, and then by a send.
    ibv_mr *receive_into(uint8_t *pages)
    {
        ibv_mr *mr = ibv_reg_mr(verbs.pd, pages, LENGTH, Verbs::ALL_ACCESS);

        fill(local, Bytes(100, 7));
        EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, mr), 100), IBV_WC_SUCCESS);
        EXPECT_EQ(Verbs::post_recv(b, Verbs::range(mr, 100, 100)), 0);
        EXPECT_EQ(run(Verbs::request(IBV_WR_SEND), 100), IBV_WC_SUCCESS);
        EXPECT_EQ(Verbs::await(cq_b).status, IBV_WC_SUCCESS);
        EXPECT_EQ(Bytes(pages, pages + 200), Bytes(200, 7));
        return mr;
    }
};

} // namespace

// The system calls are raw, as those are that libc makes for realloc() and free().
TEST_F(Pages, PrivateOnesGrowAndAreDiscardedAsIfTheyWereNotRegistered)
{
    connect();
    for (int advice : {MADV_NORMAL, MADV_DONTFORK}) {
        uint8_t *pages = map(MAP_PRIVATE);
        uint8_t *other = map(MAP_PRIVATE);

        madvise(pages, LENGTH, advice);

        ibv_mr *mrs[] = {receive_into(pages), receive_into(other)};
        pages = reinterpret_cast<uint8_t *>(
            syscall(SYS_mremap, pages, LENGTH, 2 * LENGTH, MREMAP_MAYMOVE));
        EXPECT_EQ(pages[199], 7);
        EXPECT_TRUE(Bytes(pages + LENGTH, pages + 2 * LENGTH) == Bytes(LENGTH));
        memset(pages, 9, 2 * LENGTH);
        EXPECT_EQ(other[0], 7);

        ASSERT_EQ(syscall(SYS_madvise, other, LENGTH, MADV_DONTNEED), 0);
        EXPECT_EQ(other[0], 0);
        for (ibv_mr *mr : mrs) {
            EXPECT_EQ(ibv_dereg_mr(mr), 0);
        }
        munmap(pages, 2 * LENGTH);
        munmap(other, LENGTH);
    }
}

TEST_F(Pages, AChildHasItsOwnCopyOfPrivateOnesAndSharesSharedOnes)
{
    connect();
    for (int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        uint8_t *pages = map(sharing);
        ibv_mr *mr = receive_into(pages);
        int status = -1;

        if (pid_t child = fork()) {
            waitpid(child, &status, 0);
        } else {
            _exit(std::exchange(pages[0], 9));
        }
        EXPECT_EQ(WEXITSTATUS(status), 7);
        EXPECT_EQ(pages[0], sharing == MAP_SHARED ? 9 : 7);
        EXPECT_EQ(ibv_dereg_mr(mr), 0);
        munmap(pages, LENGTH);
    }
}

TEST_F(Pages, ThoseThatPeersReachDirectlyKeepTheirContentsWhenTheyAreDeregistered)
{
    uint8_t *pages = map(MAP_SHARED);

    connect();
    madvise(pages, LENGTH, MADV_DONTFORK);
    EXPECT_EQ(ibv_dereg_mr(receive_into(pages)), 0);
    EXPECT_EQ(Bytes(pages, pages + 200), Bytes(200, 7));
    munmap(pages, LENGTH);
}

TEST_F(Pages, EachRegionCountsAgainstTheLimitOnLockedMemoryUntilItIsDeregistered)
{
    uint8_t *pages = map(MAP_PRIVATE);
    std::vector<ibv_mr *> mrs;

    limit_locked_memory(2 * SIZE + 3 * LENGTH);
    while (ibv_mr *mr = ibv_reg_mr(verbs.pd, pages + 1, LENGTH - 2, 0)) {
        mrs.push_back(mr);
    }
    EXPECT_EQ(errno, ENOMEM);
    EXPECT_TRUE(contains(printed(), "regions must fit 'ulimit -l'"));
    ASSERT_EQ(mrs.size(), 3U);

    EXPECT_EQ(ibv_dereg_mr(mrs[0]), 0);
    mrs[0] = ibv_reg_mr(verbs.pd, pages, LENGTH, 0);
    ASSERT_NE(mrs[0], nullptr);
    for (ibv_mr *mr : mrs) {
        EXPECT_EQ(ibv_dereg_mr(mr), 0);
    }
    munmap(pages, LENGTH);
}
