// The mlx5dv queues of the connectx profile, driven by hand.
#include "fixture.h"

#include <infiniband/mlx5dv.h>

#include <dlfcn.h>
#include <poll.h>

namespace
{

// QP a and its CQ are direct. So are QP b, its CQ and its SRQ.
class ProfileConnectx : public SimTest
{
protected:
    struct Wqe {
        mlx5_wqe_ctrl_seg control;
        mlx5_wqe_raddr_seg remote;
        __be32 length;
        uint8_t data[220];
    };

    void SetUp() override
    {
        ibv_srq_init_attr init = {nullptr, {3, 1, 0}};
        ibv_comp_channel *channel = ibv_create_comp_channel(verbs.context);
        ibv_srq *shared = ibv_create_srq(verbs.pd, &init);

        SimTest::SetUp();
        verbs.defer(
            [=] { EXPECT_EQ(ibv_destroy_srq(shared) | ibv_destroy_comp_channel(channel), 0); });
        cq_a = verbs.create_cq(3, channel);
        a = verbs.create_qp(IBV_QPT_RC, cq_a);
        b = verbs.create_qp(IBV_QPT_RC, cq_b, shared);
        connect();

        mlx5dv_obj objects = {{a, &sq}, {cq_a, &cq}, {shared, &srq}, {}, {}, {}, {}, {}};
        ASSERT_EQ(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ), 0);
        objects.cq = {cq_b, &receive_cq};
        ASSERT_EQ(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ), 0);
    }

    static void step() { reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "skiff_sim_step"))(); }

    // An inline write of these bytes to the start of the remote region, at the producer index.
    Wqe write_of(const Bytes &bytes, uint8_t flags = MLX5_WQE_CTRL_CQ_UPDATE) const
    {
        Wqe wqe = {};

        mlx5dv_set_ctrl_seg(&wqe.control, index, MLX5_OPCODE_RDMA_WRITE, 0, a->qp_num, flags,
                            (offsetof(Wqe, data) + bytes.size() + 15) / 16, 0, 0);
        wqe.remote = {htobe64(Verbs::range(remote, 0, 0).addr), htobe32(remote->rkey), 0};
        wqe.length = htobe32(bytes.size() | MLX5_INLINE_SEG);
        std::copy(bytes.begin(), bytes.end(), wqe.data);
        return wqe;
    }

    Wqe send_of(const Bytes &bytes) const
    {
        Wqe wqe = write_of(bytes, 0);

        memmove(&wqe.remote, &wqe.length, sizeof(wqe.length) + bytes.size());
        mlx5dv_set_ctrl_seg(&wqe.control, index, MLX5_OPCODE_SEND, 0, a->qp_num, 0,
                            (20 + bytes.size() + 15) / 16, 0, 0);
        return wqe;
    }

    static size_t blocks_of(const Wqe &wqe)
    {
        return ((be32toh(wqe.control.qpn_ds) & 0xff) + 3) / 4;
    }

    // The three steps of a post.
    void enqueue(const Wqe &wqe)
    {
        for (size_t block = 0; block < blocks_of(wqe); block++) {
            memcpy(
                static_cast<char *>(sq.sq.buf) + size_t{index++} % sq.sq.wqe_cnt * MLX5_SEND_WQE_BB,
                reinterpret_cast<const char *>(&wqe) + block * MLX5_SEND_WQE_BB, MLX5_SEND_WQE_BB);
        }
    }

    void record() { __atomic_store_n(&sq.dbrec[MLX5_SND_DBR], htobe32(index), __ATOMIC_RELEASE); }

    void ring(const Wqe &wqe)
    {
        auto *to =
            static_cast<volatile uint64_t *>(sq.bf.reg) + half * sq.bf.size / sizeof(uint64_t);

        for (size_t i = 0; i < blocks_of(wqe) * MLX5_SEND_WQE_BB / sizeof(uint64_t); i++) {
            uint64_t word;

            memcpy(&word, reinterpret_cast<const char *>(&wqe) + i * sizeof(word), sizeof(word));
            to[i] = word;
        }
        half ^= 1;
    }

    void post(const Wqe &wqe)
    {
        enqueue(wqe);
        record();
        ring(wqe);
        step();
    }

    static mlx5_cqe64 *cqe_at(const mlx5dv_cq &queue, uint32_t position)
    {
        return static_cast<mlx5_cqe64 *>(queue.buf) + position % queue.cqe_cnt;
    }

    // Takes the next CQE of QP a, which must be there.
    mlx5_cqe64 take()
    {
        mlx5_cqe64 cqe = *cqe_at(cq, consumed);

        EXPECT_NE(mlx5dv_get_cqe_opcode(&cqe), MLX5_CQE_INVALID);
        EXPECT_EQ(mlx5dv_get_cqe_owner(&cqe), consumed / cq.cqe_cnt % 2);
        EXPECT_EQ(be32toh(cqe.sop_drop_qpn) & 0xffffff, a->qp_num);
        cq.dbrec[0] = htobe32(++consumed);
        return cqe;
    }

    // 0 for a success.
    int take_syndrome()
    {
        mlx5_cqe64 cqe = take();

        return mlx5dv_get_cqe_opcode(&cqe) == MLX5_CQE_REQ_ERR
                   ? reinterpret_cast<const uint8_t *>(&cqe)[offsetof(mlx5_err_cqe, syndrome)]
                   : 0;
    }

    void expect_refusal(const Wqe &wqe, const std::string &rule)
    {
        post(wqe);
        EXPECT_TRUE(contains(printed(), rule));
        EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
        EXPECT_EQ(contents(remote, 0, 8), Bytes(8));
    }

    // Posts so many more of the SRQ's WQEs. Each has the buffer of its index.
    void post_receives(uint32_t count)
    {
        for (size_t i = 0; i <= srq.tail; i++) {
            auto *wqe = static_cast<char *>(srq.buf) + i * srq.stride;

            mlx5dv_set_data_seg(
                reinterpret_cast<mlx5_wqe_data_seg *>(wqe + sizeof(mlx5_wqe_srq_next_seg)), 256,
                remote->lkey, Verbs::range(remote, 256 * i, 0).addr);
        }
        __atomic_store_n(srq.dbrec, htobe32(be32toh(*srq.dbrec) + count), __ATOMIC_RELEASE);
        step();
    }

    bool raises_event_when_armed(uint32_t sequence)
    {
        uint32_t command = sequence << 28 | consumed;
        pollfd event = {cq_a->channel->fd, POLLIN, 0};
        ibv_cq *fired;
        void *context;

        cq.dbrec[1] = htobe32(command);
        __atomic_store_n(static_cast<uint64_t *>(cq.cq_uar) + MLX5_CQ_DOORBELL / sizeof(uint64_t),
                         htobe64(uint64_t{command} << 32 | cq.cqn), __ATOMIC_RELEASE);
        step();
        if (poll(&event, 1, 0) == 0 || ibv_get_cq_event(cq_a->channel, &fired, &context) != 0) {
            return false;
        }
        ibv_ack_cq_events(fired, 1);
        return true;
    }

    mlx5dv_qp sq = {};
    mlx5dv_cq cq = {};
    mlx5dv_cq receive_cq = {};
    mlx5dv_srq srq = {};
    uint16_t index = 0;
    size_t half = 0;
    uint32_t consumed = 0;
};

} // namespace

TEST_F(ProfileConnectx, RunsWqesOfEverySizeLapAfterLapAndFlipsTheOwnerBit)
{
    for (size_t number = 0; number < sq.sq.wqe_cnt; number++) {
        Bytes bytes = pattern(1 + number * 37 % 220, number);
        uint16_t first = index;

        post(write_of(bytes));

        mlx5_cqe64 cqe = take();
        ASSERT_EQ(mlx5dv_get_cqe_opcode(&cqe), MLX5_CQE_REQ);
        ASSERT_EQ(be16toh(cqe.wqe_counter), first);
        ASSERT_EQ(contents(remote, 0, bytes.size()), bytes);
    }
    EXPECT_GT(index, 2 * sq.sq.wqe_cnt);
}

TEST_F(ProfileConnectx, RefusesAWqeWithAnUnknownOpcode)
{
    Wqe wqe = write_of(Bytes(8, 1));

    wqe.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_UMR);
    expect_refusal(wqe, "an opcode that this device has");
}

TEST_F(ProfileConnectx, RefusesInlineDataBeyondItsWqe)
{
    Wqe wqe = write_of(Bytes(8, 1));

    wqe.length = htobe32(13 | MLX5_INLINE_SEG);
    expect_refusal(wqe, "inline data must lie within");
}

TEST_F(ProfileConnectx, RefusesAnEarlierWqeThatBearsTheWrongIndexOrQp)
{
    Wqe wrong = write_of(Bytes(8, 1));

    wrong.control.opmod_idx_opcode |= htobe32(7 << 8);
    enqueue(wrong);
    expect_refusal(write_of(Bytes(8, 1)), "must bear the index of its first block");

    wrong = write_of(Bytes(8, 1));
    wrong.control.qpn_ds ^= htobe32(1 << 8);
    enqueue(wrong);
    expect_refusal(write_of(Bytes(8, 1)), "must bear the number of its QP");
}

TEST_F(ProfileConnectx, RefusesASendQueueThatHasOverrun)
{
    for (size_t count = 0; count < sq.sq.wqe_cnt; count++) {
        post(write_of(Bytes(8), 0));
    }
    expect_refusal(write_of(Bytes(8, 1)), "a send queue must not overrun");
}

TEST_F(ProfileConnectx, FailsAQpWhoseBlueFlameCopyDiffersFromItsWqe)
{
    Wqe wqe = write_of(Bytes(100, 1));

    enqueue(wqe);
    record();
    wqe.data[99] = 2;
    ring(wqe);
    step();
    EXPECT_TRUE(contains(printed(), "a BlueFlame copy must be the whole WQE"));
    EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

TEST_F(ProfileConnectx, FailsAQpThatUsesOneHalfOfItsRegisterTwice)
{
    post(write_of(Bytes(8), 0));
    half ^= 1;
    post(write_of(Bytes(8, 1)));
    EXPECT_TRUE(contains(printed(), "the two halves of the register in turn"));
    EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

TEST_F(ProfileConnectx, FailsAQpWhoseDoorbellRecordLagsItsDoorbell)
{
    Wqe wqe = write_of(Bytes(8, 1));

    enqueue(wqe);
    ring(wqe);
    step();
    EXPECT_TRUE(contains(printed(), "the doorbell record must cover a WQE"));
    EXPECT_EQ(contents(remote, 0, 8), Bytes(8));
}

TEST_F(ProfileConnectx, RunsNoWqeWithoutADoorbell)
{
    enqueue(write_of(Bytes(8, 1)));
    record();
    step();
    EXPECT_TRUE(contains(printed(), "a doorbell must follow the doorbell record"));
    EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
    EXPECT_EQ(contents(remote, 0, 8), Bytes(8));
}

TEST_F(ProfileConnectx, AnErrorCqeIsFollowedByAFlushForEachWqeSignalledOrNot)
{
    Wqe wqe = write_of(Bytes(8, 1), 0);

    wqe.remote.rkey ^= htobe32(1);
    post(wqe);
    post(write_of(Bytes(8, 1), 0));
    EXPECT_TRUE(contains(printed(), "a key must name a registered region"));
    EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    EXPECT_EQ(take_syndrome(), MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

TEST_F(ProfileConnectx, FailsACqWhoseDoorbellRecordStandsStill)
{
    for (size_t count = 0; count <= cq.cqe_cnt; count++) {
        post(write_of(Bytes(8)));
    }
    EXPECT_TRUE(contains(printed(), "a CQ must not overrun"));
}

TEST_F(ProfileConnectx, FailsACqWhoseOwnerBitHasBeenChanged)
{
    for (size_t count = 0; count < cq.cqe_cnt; count++) {
        post(write_of(Bytes(8)));
        take();
    }
    cqe_at(cq, 0)->op_own ^= MLX5_CQE_OWNER_MASK;
    post(write_of(Bytes(8)));
    EXPECT_TRUE(contains(printed(), "a CQE's owner bit must stay"));
}

TEST_F(ProfileConnectx, PutsAShortMessageIntoItsCqeAndALongerOneIntoItsBuffer)
{
    post_receives(2);
    post(send_of(pattern(32, 1)));
    post(send_of(pattern(33, 2)));

    const auto *first = reinterpret_cast<const uint8_t *>(cqe_at(receive_cq, 0));
    EXPECT_EQ(cqe_at(receive_cq, 0)->op_own, MLX5_CQE_RESP_SEND << 4 | MLX5_INLINE_SCATTER_32);
    EXPECT_EQ(Bytes(first, first + 32), pattern(32, 1));
    EXPECT_NE(contents(remote, 0, 32), pattern(32, 1));

    EXPECT_EQ(cqe_at(receive_cq, 1)->op_own, MLX5_CQE_RESP_SEND << 4);
    EXPECT_EQ(be16toh(cqe_at(receive_cq, 1)->wqe_counter), 1);
    EXPECT_EQ(be32toh(cqe_at(receive_cq, 1)->byte_cnt), 33U);
    EXPECT_EQ(contents(remote, 256, 33), pattern(33, 2));
}

TEST_F(ProfileConnectx, RefusesAnSrqWqeThatTheDeviceStillHolds)
{
    static_cast<mlx5_wqe_srq_next_seg *>(srq.buf)->next_wqe_index = 0;
    post_receives(2);
    EXPECT_TRUE(contains(printed(), "must not be posted again before it has a CQE"));
}

TEST_F(ProfileConnectx, RaisesAnEventForAnUnreadCqeOnlyWithTheRightSequenceNumber)
{
    post(write_of(Bytes(8)));
    EXPECT_TRUE(raises_event_when_armed(0));
    EXPECT_FALSE(raises_event_when_armed(0));
    EXPECT_TRUE(raises_event_when_armed(1));
    take();
    EXPECT_FALSE(raises_event_when_armed(2));
}

TEST_F(ProfileConnectx, VerbsMayNotUseAQueueThatHasBeenGivenOut)
{
    ibv_wc wc;

    EXPECT_EQ(Verbs::post(a, to(IBV_WR_RDMA_WRITE, remote), Verbs::range(local, 0, 8)), EINVAL);
    EXPECT_TRUE(contains(printed(), "verbs must not post to a QP"));
    EXPECT_LT(ibv_poll_cq(cq_a, 1, &wc), 0);
    EXPECT_TRUE(contains(printed(), "verbs must not poll a CQ"));
}
