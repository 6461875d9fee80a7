// On the profiles with slow reads, a request overtakes an earlier read unless it has a fence.
#include "fixture.h"

namespace
{

class Fences : public SimTest
{
protected:
    // Reads 8 bytes of ones from the remote region, and behind that writes 8 local bytes there.
    void read_then_write(size_t from, size_t target, unsigned flags)
    {
        ibv_sge parts[] = {Verbs::range(local, 0, 8), Verbs::range(local, from, 8)};
        ibv_send_wr wrs[] = {to(IBV_WR_RDMA_READ, remote), to(IBV_WR_RDMA_WRITE, remote, target)};
        ibv_send_wr *refused;

        fill(remote, Bytes(8, 1));
        fill(local, Bytes(16, 2));
        wrs[0].next = &wrs[1];
        wrs[1].send_flags |= flags;
        for (size_t i = 0; i < 2; i++) {
            wrs[i].wr_id = i;
            wrs[i].sg_list = &parts[i];
            wrs[i].num_sge = 1;
        }
        ASSERT_EQ(ibv_post_send(a, wrs, &refused), 0);
        EXPECT_EQ(Verbs::await(cq_a).wr_id, 0U);
        EXPECT_EQ(Verbs::await(cq_a).wr_id, 1U);
        settle();
    }
};

} // namespace

TEST_F(Fences, AReadSeesALaterWriteUnlessThatHasOne)
{
    connect();
    read_then_write(8, 0, 0);
    EXPECT_EQ(contents(local, 0, 8), Bytes(8, 2));
    read_then_write(8, 0, IBV_SEND_FENCE);
    EXPECT_EQ(contents(local, 0, 8), Bytes(8, 1));
}

TEST_F(Fences, AWriteFromTheBufferOfAReadSendsTheOldBytesUnlessItHasOne)
{
    connect();
    read_then_write(0, 8, 0);
    EXPECT_EQ(contents(remote, 8, 8), Bytes(8, 2));
    read_then_write(0, 8, IBV_SEND_FENCE);
    EXPECT_EQ(contents(remote, 8, 8), Bytes(8, 1));
}
