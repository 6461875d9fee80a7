// What the simulated device does for a program that keeps the rules.
#include "fixture.h"

#include <poll.h>

using Transfers = SimTest;

TEST_F(Transfers, ASendIsGatheredAndScatteredWithItsImmediate)
{
    Bytes data = pattern(300, 1);
    ibv_sge from[] = {Verbs::range(local, 0, 100), Verbs::range(local, 100, 200)};
    ibv_sge into[] = {Verbs::range(remote, 0, 150), Verbs::range(remote, 1000, 500)};
    ibv_recv_wr recv = {7, nullptr, into, 2};
    ibv_send_wr send = Verbs::request(IBV_WR_SEND_WITH_IMM);
    ibv_recv_wr *bad_recv;
    ibv_send_wr *bad_send;

    connect();
    fill(local, data);
    send.sg_list = from;
    send.num_sge = 2;
    send.imm_data = 99;
    ASSERT_EQ(ibv_post_recv(b, &recv, &bad_recv), 0);
    ASSERT_EQ(ibv_post_send(a, &send, &bad_send), 0);

    ibv_wc wc = Verbs::await(cq_b);
    EXPECT_EQ(wc.wr_id, 7U);
    EXPECT_EQ(wc.byte_len, 300U);
    EXPECT_EQ(wc.imm_data, 99U);
    EXPECT_EQ(contents(remote, 0, 150), Bytes(data.begin(), data.begin() + 150));
    EXPECT_EQ(contents(remote, 1000, 150), Bytes(data.begin() + 150, data.end()));
}

TEST_F(Transfers, WritesAndReadsAreExactAtAnyAlignmentInSharedAndPrivatePages)
{
    Bytes touched(SIZE, 1);
    ibv_mr *heap = ibv_reg_mr(verbs.pd, touched.data(), SIZE, Verbs::ALL_ACCESS);
    Random random;

    connect();
    for (ibv_mr *target : {remote, heap}) {
        Bytes expected = contents(target, 0, 1024);

        for (unsigned round = 0; round < 300; round++) {
            Bytes data = pattern(random.between(1, 500), round);
            size_t offset = random.between(0, 500);

            fill(local, data);
            std::copy(data.begin(), data.end(), &expected[offset]);
            ASSERT_EQ(run(to(IBV_WR_RDMA_WRITE, target, offset), data.size()), IBV_WC_SUCCESS);
            ASSERT_EQ(run(to(IBV_WR_RDMA_READ, target), 1024), IBV_WC_SUCCESS);
            ASSERT_EQ(contents(local, 0, 1024), expected);
            ASSERT_EQ(contents(target, 0, 1024), expected);
        }
    }
    EXPECT_EQ(ibv_dereg_mr(heap), 0);
}

TEST_F(Transfers, AtomicsReturnTheOldValue)
{
    auto *word = static_cast<uint64_t *>(remote->addr);
    auto *old = static_cast<uint64_t *>(local->addr);
    ibv_send_wr wr = Verbs::request(IBV_WR_ATOMIC_FETCH_AND_ADD);

    connect();
    *word = 40;
    wr.wr.atomic = {reinterpret_cast<uintptr_t>(word), 2, 7, remote->rkey};
    ASSERT_EQ(run(wr), IBV_WC_SUCCESS);
    EXPECT_EQ(std::pair(*old, *word), std::pair(40UL, 42UL));

    wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    ASSERT_EQ(run(wr), IBV_WC_SUCCESS);
    EXPECT_EQ(*word, 42U);
    wr.wr.atomic.compare_add = 42;
    ASSERT_EQ(run(wr), IBV_WC_SUCCESS);
    EXPECT_EQ(std::pair(*old, *word), std::pair(42UL, 7UL));
}

TEST_F(Transfers, ASendWaitsForItsReceiveAndArrivesWithNoFurtherCall)
{
    ibv_comp_channel *channel = ibv_create_comp_channel(verbs.context);
    verbs.defer([channel] { ibv_destroy_comp_channel(channel); });
    ibv_cq *cq = verbs.create_cq(8, channel);
    pollfd event = {channel->fd, POLLIN, 0};
    ibv_cq *fired;
    void *context;

    b = verbs.create_qp(IBV_QPT_RC, cq);
    connect();
    ASSERT_EQ(ibv_req_notify_cq(cq, 0), 0);
    ASSERT_EQ(Verbs::post(a, Verbs::request(IBV_WR_SEND), Verbs::range(local, 0, 8)), 0);
    EXPECT_EQ(poll(&event, 1, 20), 0);

    ASSERT_EQ(Verbs::post_recv(b, Verbs::range(remote, 0, 8)), 0);
    ASSERT_EQ(poll(&event, 1, 60000), 1);
    ASSERT_EQ(ibv_get_cq_event(channel, &fired, &context), 0);
    ibv_ack_cq_events(fired, 1);
    EXPECT_EQ(Verbs::await(cq).byte_len, 8U);
}

TEST_F(Transfers, AFailedQueuePairFlushesItsReceivesOrLeavesItsSharedQueue)
{
    ibv_srq_init_attr init = {nullptr, {4, 1, 0}};
    ibv_srq *srq = ibv_create_srq(verbs.pd, &init);
    verbs.defer([srq] { ibv_destroy_srq(srq); });
    ibv_qp *shared = verbs.create_qp(IBV_QPT_RC, cq_a, srq);
    ibv_qp_attr attr = {};
    ibv_async_event event;

    connect();
    attr.qp_state = IBV_QPS_ERR;
    ASSERT_EQ(Verbs::post_recv(b, Verbs::range(remote, 0, 8)), 0);
    ASSERT_EQ(ibv_modify_qp(b, &attr, IBV_QP_STATE), 0);
    EXPECT_EQ(Verbs::await(cq_b).status, IBV_WC_WR_FLUSH_ERR);

    ASSERT_EQ(ibv_modify_qp(shared, &attr, IBV_QP_STATE), 0);
    ASSERT_EQ(ibv_get_async_event(verbs.context, &event), 0);
    EXPECT_EQ(event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
    EXPECT_EQ(event.element.qp, shared);
    ibv_ack_async_event(&event);
}

TEST_F(Transfers, MemoryKeepsItsContentsWhenItIsDeregistered)
{
    void *pages = aligned_alloc(4096, 1 << 20);
    ibv_mr *mr = ibv_reg_mr(verbs.pd, pages, 1 << 20, Verbs::ALL_ACCESS);
    Bytes data = pattern(5000, 3);

    connect();
    fill(local, data);
    ASSERT_EQ(run(to(IBV_WR_RDMA_WRITE, mr, 70000), data.size()), IBV_WC_SUCCESS);
    settle();
    ASSERT_EQ(ibv_dereg_mr(mr), 0);
    EXPECT_EQ(memcmp(static_cast<char *>(pages) + 70000, data.data(), data.size()), 0);
    free(pages);
}

TEST_F(Transfers, TheEventsOfADestroyedQueuePairGoWithIt)
{
    ibv_srq_init_attr srq_init = {nullptr, {4, 1, 0}};
    ibv_qp_init_attr init = {nullptr, cq_a,       cq_a, ibv_create_srq(verbs.pd, &srq_init),
                             {},      IBV_QPT_RC, 0};
    ibv_qp *qp = ibv_create_qp(verbs.pd, &init);
    pollfd event = {verbs.context->async_fd, POLLIN, 0};
    ibv_qp_attr attr = {};

    attr.qp_state = IBV_QPS_ERR;
    ASSERT_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE), 0);
    EXPECT_EQ(poll(&event, 1, 0), 1);
    ASSERT_EQ(ibv_destroy_qp(qp), 0);
    EXPECT_EQ(poll(&event, 1, 0), 0);
    EXPECT_EQ(ibv_destroy_srq(init.srq), 0);
}

TEST_F(Transfers, NothingLandsOnceItsQueuePairHasBeenReset)
{
    ibv_qp_attr reset = {};

    fill(local, Bytes(64, 1));
    for (int round = 0; round < 20; round++) {
        connect();
        ASSERT_EQ(run(to(IBV_WR_RDMA_WRITE, remote), 64), IBV_WC_SUCCESS);
        ASSERT_EQ(ibv_modify_qp(b, &reset, IBV_QP_STATE), 0);
        fill(remote, Bytes(64, 0));
        ASSERT_EQ(ibv_modify_qp(a, &reset, IBV_QP_STATE), 0);
        ASSERT_EQ(contents(remote, 0, 64), Bytes(64, 0));
    }
}

TEST_F(Transfers, TheGidTableHasTheEntriesThatAreNotEmpty)
{
    ibv_gid_entry entries[8];

    ASSERT_EQ(ibv_query_gid_table(verbs.context, entries, 8, 0), verbs.route.grh.sgid_index + 1);
    EXPECT_EQ(memcmp(&entries[verbs.route.grh.sgid_index].gid, &verbs.route.grh.dgid, 16), 0);
}
