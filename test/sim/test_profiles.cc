// What sets the profiles apart. Each suite runs on the profile of its name.
#include "fixture.h"

#include <rdma/rdma_cma.h>

#include <algorithm>
#include <atomic>
#include <thread>

using ProfileIb = SimTest;
using ProfileRoce = SimTest;
using ProfileUnordered = SimTest;
using ProfileMinimal = SimTest;

// Its two queue pairs are connected through RDMA-CM: a calls b.
class ProfileIwarp : public SimTest
{
protected:
    void SetUp() override
    {
        sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        rdma_conn_param param = {nullptr, 0, 1, 1, 0, 0, 0, 0, a->qp_num};
        ibv_qp_attr init = {};

        SimTest::SetUp();
        init.qp_state = IBV_QPS_INIT;
        init.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
        ibv_modify_qp(a, &init, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
        ibv_modify_qp(b, &init, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
        rdma_create_id(channel_, &ids_[0], nullptr, RDMA_PS_TCP);
        rdma_create_id(channel_, &ids_[1], nullptr, RDMA_PS_TCP);
        rdma_bind_addr(ids_[0], reinterpret_cast<sockaddr *>(&address));
        rdma_listen(ids_[0], 1);
        rdma_resolve_addr(ids_[1], nullptr, rdma_get_local_addr(ids_[0]), 1);
        rdma_resolve_route(expect(RDMA_CM_EVENT_ADDR_RESOLVED), 1);
        rdma_connect(expect(RDMA_CM_EVENT_ROUTE_RESOLVED), &param);
        param.qp_num = b->qp_num;
        rdma_accept(ids_[2] = expect(RDMA_CM_EVENT_CONNECT_REQUEST), &param);
        expect(RDMA_CM_EVENT_ESTABLISHED);
    }

    void TearDown() override
    {
        std::for_each(std::begin(ids_), std::end(ids_), rdma_destroy_id);
        rdma_destroy_event_channel(channel_);
        SimTest::TearDown();
    }

private:
    rdma_cm_id *expect(rdma_cm_event_type type)
    {
        rdma_cm_event *event = nullptr;

        EXPECT_EQ(rdma_get_cm_event(channel_, &event), 0);
        EXPECT_EQ(event->event, type);

        rdma_cm_id *id = event->id;
        rdma_ack_cm_event(event);
        return id;
    }

    rdma_event_channel *channel_ = rdma_create_event_channel();
    rdma_cm_id *ids_[3] = {};
};

TEST_F(ProfileIb, AThreadDomainIsForOneThreadAtATimeAndOutlivesItsUsers)
{
    ibv_td_init_attr init = {};
    ibv_parent_domain_init_attr attr = {};
    std::atomic<int> refusal = 0;

    attr.pd = verbs.pd;
    attr.td = ibv_alloc_td(verbs.context, &init);
    ASSERT_NE(attr.td, nullptr);
    verbs.defer([td = attr.td] { EXPECT_EQ(ibv_dealloc_td(td), 0); });
    verbs.pd = ibv_alloc_parent_domain(verbs.context, &attr);
    verbs.defer([parent = verbs.pd] { EXPECT_EQ(ibv_dealloc_pd(parent), 0); });
    a = verbs.create_qp(IBV_QPT_RC, cq_a);
    b = verbs.create_qp(IBV_QPT_RC, cq_b);
    verbs.pd = attr.pd;
    connect();
    EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote)), IBV_WC_SUCCESS); // with keys of the plain domain

    // It never yields, so that on one core, too, a thread is stopped within a post.
    auto write = [&](ibv_qp *qp, const ibv_mr *mr) {
        for (int turn = 0; turn < 50000000 && refusal == 0; turn++) {
            refusal |=
                Verbs::post(qp, to(IBV_WR_RDMA_WRITE, mr, SIZE / 2), Verbs::range(mr, 0, SIZE / 2));
            Verbs::poll(qp->send_cq);
        }
    };
    std::thread other(write, b, local);
    write(a, remote);
    other.join();
    EXPECT_EQ(refusal, EBUSY);
    EXPECT_TRUE(contains(printed(), "two threads must not post in one thread domain at once"));

    EXPECT_EQ(ibv_dealloc_td(attr.td), EBUSY);
    EXPECT_TRUE(contains(printed(), "a thread domain must outlive"));
}

TEST_F(ProfileIb, HasALidAndPromisesOrderOnceConnected)
{
    EXPECT_EQ(verbs.port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    EXPECT_NE(verbs.port.lid, 0);
    EXPECT_EQ(ibv_query_qp_data_in_order(b, IBV_WR_RDMA_WRITE, 0), 0);
    connect();
#ifdef __x86_64__
    EXPECT_EQ(ibv_query_qp_data_in_order(b, IBV_WR_RDMA_WRITE, 0), 1);
#endif
}

TEST_F(ProfileRoce, NeedsAGlobalRouteAndPromisesNoOrder)
{
    ibv_ah_attr route = verbs.route;

    EXPECT_EQ(verbs.port.link_layer, IBV_LINK_LAYER_ETHERNET);
    route.is_global = 0;
    EXPECT_EQ(ibv_create_ah(verbs.pd, &route), nullptr);
    EXPECT_TRUE(contains(printed(), "needs a global route"));
    connect();
    EXPECT_EQ(ibv_query_qp_data_in_order(b, IBV_WR_RDMA_WRITE, 0), 0);
}

TEST_F(ProfileUnordered, PlacesTheLastByteOfAWriteBeforeOthers)
{
    connect();
    EXPECT_EQ(ibv_query_qp_data_in_order(b, IBV_WR_RDMA_WRITE, 0), 0);
    fill(local, Bytes(64, 1));
    wait_until([&] {
        fill(remote, Bytes(64, 0));
        EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote), 64), IBV_WC_SUCCESS);

        Bytes seen = contents(remote, 0, 64);
        settle();
        EXPECT_EQ(contents(remote, 0, 64), Bytes(64, 1));
        return seen.back() == 1 && std::count(seen.begin(), seen.end(), 0) > 8;
    });
}

TEST_F(ProfileUnordered, HoldsACompletedWriteBackPastALaterOne)
{
    connect();
    fill(local, Bytes(1, 1));
    wait_until([&] {
        fill(remote, Bytes(2, 0));
        EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote, 0), 1), IBV_WC_SUCCESS);
        EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote, 1), 1), IBV_WC_SUCCESS);

        Bytes seen = contents(remote, 0, 2);
        settle();
        return seen == Bytes{0, 1};
    });
}

TEST_F(ProfileUnordered, ReadsASourceAfterThePostUnlessItIsInline)
{
    ibv_send_wr copied = to(IBV_WR_RDMA_WRITE, remote, 1);

    connect();
    copied.send_flags |= IBV_SEND_INLINE;
    wait_until([&] {
        fill(local, {1});
        EXPECT_EQ(Verbs::post(a, to(IBV_WR_RDMA_WRITE, remote), Verbs::range(local, 0, 1)), 0);
        EXPECT_EQ(Verbs::post(a, copied, Verbs::range(local, 0, 1)), 0);
        fill(local, {2});
        Verbs::await(cq_a);
        Verbs::await(cq_a);
        settle();
        EXPECT_EQ(Verbs::bytes(remote)[1], 1);
        return Verbs::bytes(remote)[0] == 2;
    });
}

TEST_F(ProfileMinimal, RefusesAllThatItDoesNotHave)
{
    ibv_srq_init_attr shared = {nullptr, {8, 1, 0}};

    EXPECT_EQ(ibv_create_srq(verbs.pd, &shared), nullptr);
    for (ibv_qp_cap cap :
         {ibv_qp_cap{1, 1, 1, 1, 1}, {1, 1, 2, 1, 0}, {65, 1, 1, 1, 0}, {1, 65, 1, 1, 0}}) {
        ibv_qp_init_attr init = {nullptr, cq_a, cq_a, nullptr, cap, IBV_QPT_RC, 0};

        EXPECT_EQ(ibv_create_qp(verbs.pd, &init), nullptr);
    }
    connect();
    EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote), 8192), IBV_WC_SUCCESS);
    EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote), 8193), IBV_WC_LOC_LEN_ERR);
    EXPECT_TRUE(contains(printed(), "at most 8192 bytes"));
}

TEST_F(ProfileMinimal, DoesNotWaitForAReceive)
{
    connect();
    EXPECT_EQ(run(Verbs::request(IBV_WR_SEND)), IBV_WC_RNR_RETRY_EXC_ERR);
    EXPECT_TRUE(contains(printed(), "a receive that is posted already"));
}

TEST_F(ProfileIwarp, LetsTheCalledSideSendOnlyOnceItHasReceived)
{
    EXPECT_EQ(Verbs::post(b, to(IBV_WR_RDMA_WRITE, local), Verbs::range(remote, 0, 8)), EINVAL);
    EXPECT_TRUE(contains(printed(), "the connecting side sends first"));
    settle();
    EXPECT_EQ(Verbs::post(b, to(IBV_WR_RDMA_WRITE, local), Verbs::range(remote, 0, 8)), 0);
}

TEST_F(ProfileIwarp, CompletesASendThatThenEndsTheConnectionForLackOfAReceive)
{
    EXPECT_EQ(run(Verbs::request(IBV_WR_SEND)), IBV_WC_SUCCESS);
    EXPECT_EQ(run(to(IBV_WR_RDMA_READ, remote)), IBV_WC_WR_FLUSH_ERR);
    EXPECT_TRUE(contains(printed(), "a receive that is posted already"));
}

TEST_F(ProfileIwarp, HasNoImmediateDataAndReadsOnlyIntoMemoryThatThePeerMayWrite)
{
    EXPECT_EQ(Verbs::post(a, Verbs::request(IBV_WR_SEND_WITH_IMM), Verbs::range(local, 0, 8)),
              EINVAL);
    EXPECT_EQ(run(to(IBV_WR_RDMA_READ, remote),
                  Verbs::range(verbs.create_mr(SIZE, IBV_ACCESS_LOCAL_WRITE), 0, 8)),
              IBV_WC_LOC_PROT_ERR);
    EXPECT_TRUE(contains(printed(), "a right that its region was registered with"));
}
