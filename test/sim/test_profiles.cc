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
using ProfileHfi1 = SimTest;

// The errno value of a call that returns NULL when it fails, or 0.
static int error_of(const void *created)
{
    return created == nullptr ? errno : 0;
}

// Two UD queue pairs, of which a sends to b.
class ProfileEfa : public QuietTest
{
protected:
    static constexpr uint32_t QKEY = 0x1234;
    static constexpr size_t HEADER = 40;

    ibv_qp *create_ready(int signal_all)
    {
        ibv_qp_init_attr init = {nullptr,          cq,         cq,        nullptr,
                                 {8, 8, 2, 2, 32}, IBV_QPT_UD, signal_all};
        ibv_qp *qp = ibv_create_qp(verbs.pd, &init);
        ibv_qp_attr attr = {};

        if (qp == nullptr) {
            throw std::runtime_error("cannot create a UD queue pair");
        }
        verbs.defer([qp] { ibv_destroy_qp(qp); });
        attr.port_num = 1;
        attr.qkey = QKEY;
        for (auto [state, mask] : {std::pair<ibv_qp_state, int>{
                                       IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
                                   {IBV_QPS_RTR, 0},
                                   {IBV_QPS_RTS, IBV_QP_SQ_PSN}}) {
            attr.qp_state = state;
            EXPECT_EQ(ibv_modify_qp(qp, &attr, mask | IBV_QP_STATE), 0);
        }
        return qp;
    }

    int send(unsigned flags, uint32_t length = 8)
    {
        ibv_send_wr wr = Verbs::request(IBV_WR_SEND);

        verbs.route.is_global = 1;
        wr.send_flags = flags;
        wr.wr.ud = {verbs.create_ah(), b->qp_num, QKEY};
        return Verbs::post(a, wr, Verbs::range(local, 0, length));
    }

    Verbs verbs;
    ibv_mr *local = verbs.create_mr(SIZE, 0);
    ibv_mr *remote = verbs.create_mr(SIZE, IBV_ACCESS_LOCAL_WRITE);
    ibv_cq *cq = verbs.create_cq();
    ibv_qp *a = create_ready(0);
    ibv_qp *b = create_ready(0);
};

class CmTest : public SimTest
{
protected:
    // a calls b, which accepts. Returns once a has heard the answer.
    void call(rdma_cm_event_type answer)
    {
        sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        rdma_conn_param param = {nullptr, 0, 1, 1, 0, 0, 0, 0, a->qp_num};

        rdma_create_id(channel_, &ids_[0], nullptr, RDMA_PS_TCP);
        rdma_create_id(channel_, &ids_[1], nullptr, RDMA_PS_TCP);
        rdma_bind_addr(ids_[0], reinterpret_cast<sockaddr *>(&address));
        rdma_listen(ids_[0], 1);
        rdma_resolve_addr(ids_[1], nullptr, rdma_get_local_addr(ids_[0]), 1);
        rdma_resolve_route(expect(RDMA_CM_EVENT_ADDR_RESOLVED), 1);
        rdma_connect(expect(RDMA_CM_EVENT_ROUTE_RESOLVED), &param);
        param.qp_num = b->qp_num;
        rdma_accept(ids_[2] = expect(RDMA_CM_EVENT_CONNECT_REQUEST), &param);
        expect(answer);
    }

    // With the attributes that RDMA-CM gives.
    void bring_up(ibv_qp *qp)
    {
        for (ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
            ibv_qp_attr attr = {};
            int mask = 0;

            attr.qp_state = state;
            ASSERT_EQ(rdma_init_qp_attr(ids_[qp == a ? 1 : 2], &attr, &mask), 0);
            ASSERT_EQ(ibv_modify_qp(qp, &attr, mask), 0);
        }
    }

    void TearDown() override
    {
        for (rdma_cm_id *id : ids_) {
            if (id != nullptr) {
                rdma_destroy_id(id);
            }
        }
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

using ProfileQedr = CmTest;

// Its two queue pairs are connected through RDMA-CM.
class ProfileIwarp : public CmTest
{
protected:
    void SetUp() override
    {
        ibv_qp_attr init = {};

        CmTest::SetUp();
        init.qp_state = IBV_QPS_INIT;
        init.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
        ibv_modify_qp(a, &init, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
        ibv_modify_qp(b, &init, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
        call(RDMA_CM_EVENT_ESTABLISHED);
    }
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

TEST_F(ProfileHfi1, GrantsNoInlineRoomWhateverIsAskedFor)
{
    for (ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UD}) {
        ibv_qp_cap cap = {1, 1, 1, 1, 4096};

        EXPECT_EQ(creation_error(verbs, type, cap), 0);
        EXPECT_EQ(cap.max_inline_data, 0U);
    }
}

TEST_F(ProfileHfi1, RefusesAnInlinePostEvenWithAValidKey)
{
    ibv_send_wr wr = to(IBV_WR_RDMA_WRITE, remote);

    connect();
    EXPECT_EQ(run(wr), IBV_WC_SUCCESS);
    wr.send_flags |= IBV_SEND_INLINE;
    EXPECT_EQ(Verbs::post(a, wr, Verbs::range(local, 0, 1)), EINVAL);
    EXPECT_TRUE(contains(printed(), "inline data on this queue is at most 0 bytes"));
}

TEST_F(ProfileHfi1, IsInfinibandWithoutThreadDomainsOrAPromiseOfOrder)
{
    ibv_td_init_attr init = {};

    EXPECT_EQ(verbs.port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    EXPECT_EQ(error_of(ibv_alloc_td(verbs.context, &init)), EOPNOTSUPP);
    connect();
    EXPECT_EQ(ibv_query_qp_data_in_order(b, IBV_WR_RDMA_WRITE, 0), 0);
}

TEST_F(ProfileQedr, ReportsAddressHandlesButHasNoDatagrams)
{
    EXPECT_GT(verbs.attr.max_ah, 0);
    EXPECT_EQ(verbs.attr.max_mcast_grp, 0);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_create_ah(verbs.pd, &verbs.route)), EOPNOTSUPP);
}

TEST_F(ProfileQedr, HasRcOverRoceWithinItsLimits)
{
    EXPECT_EQ(verbs.port.link_layer, IBV_LINK_LAYER_ETHERNET);
    EXPECT_EQ(verbs.port.pkey_tbl_len, 1);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_RC, {1, 1, 4, 4, 256}), 0);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_RC, {1, 1, 4, 4, 257}), EINVAL);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_RC, {1, 1, 5, 4, 0}), EINVAL);
    EXPECT_TRUE(contains(printed(), "of 4 parts"));
    connect();
    EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote)), IBV_WC_SUCCESS);
}

TEST_F(ProfileQedr, ConnectsThroughRdmaCm)
{
    call(RDMA_CM_EVENT_CONNECT_RESPONSE);
    bring_up(a);
    bring_up(b);
    EXPECT_EQ(run(to(IBV_WR_RDMA_WRITE, remote)), IBV_WC_SUCCESS);
}

TEST_F(ProfileEfa, IsNeitherInfinibandNorEthernet)
{
    ibv_gid gid;

    EXPECT_EQ(verbs.context->device->node_type, IBV_NODE_UNSPECIFIED);
    EXPECT_EQ(verbs.context->device->transport_type, IBV_TRANSPORT_UNSPECIFIED);
    EXPECT_EQ(verbs.port.link_layer, IBV_LINK_LAYER_UNSPECIFIED);
    EXPECT_EQ(verbs.port.lid, 0);
    EXPECT_EQ(verbs.port.gid_tbl_len, 1);
    EXPECT_EQ(verbs.port.pkey_tbl_len, 1);
    EXPECT_EQ(ibv_query_gid(verbs.context, 1, 1, &gid), -1);
    EXPECT_EQ(verbs.attr.max_qp_rd_atom, 0);
    EXPECT_EQ(verbs.attr.max_mcast_grp, 0);
    EXPECT_EQ(verbs.attr.max_srq, 0);
}

TEST_F(ProfileEfa, RefusesAllThatItDoesNotHave)
{
    ibv_srq_init_attr shared = {nullptr, {8, 1, 0}};
    ibv_comp_channel *channel = ibv_create_comp_channel(verbs.context);
    ibv_gid group = {{0xff}};
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    rdma_cm_id *id = nullptr;

    EXPECT_EQ(creation_error(verbs, IBV_QPT_RC), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_create_srq(verbs.pd, &shared)), EOPNOTSUPP);
    EXPECT_EQ(ibv_attach_mcast(a, &group, 0xc000), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_reg_mr(verbs.pd, local->addr, SIZE, IBV_ACCESS_REMOTE_READ)),
              EOPNOTSUPP);
    EXPECT_EQ(ibv_req_notify_cq(cq, 1), EOPNOTSUPP);
    ASSERT_NE(channel, nullptr);
    EXPECT_EQ(error_of(ibv_create_cq(verbs.context, 8, nullptr, channel, 0)), EOPNOTSUPP);
    ibv_destroy_comp_channel(channel);
    ASSERT_EQ(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_UDP), 0);
    EXPECT_EQ(rdma_bind_addr(id, reinterpret_cast<sockaddr *>(&address)), -1);
    rdma_destroy_id(id);
}

TEST_F(ProfileEfa, HasSmallLimitsAndRoundsItsQueuesUp)
{
    ibv_qp_cap cap = {100, 1000, 2, 2, 32};

    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD, cap), 0);
    EXPECT_EQ(cap.max_send_wr, 128U);
    EXPECT_EQ(cap.max_recv_wr, 1024U);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD, {1, 1, 1, 1, 33}), EINVAL);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD, {1, 1, 3, 1, 0}), EINVAL);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD, {1, 1, 1, 0, 0}), EINVAL);
    EXPECT_TRUE(contains(printed(), "max_recv_sge must not be 0"));
}

TEST_F(ProfileEfa, TakesOnlySignalledSendsWithoutOtherFlags)
{
    EXPECT_EQ(send(0), EINVAL);
    EXPECT_TRUE(contains(printed(), "every send must be signalled"));
    EXPECT_EQ(send(IBV_SEND_SIGNALED | IBV_SEND_SOLICITED), EINVAL);
    EXPECT_TRUE(contains(printed(), "cannot have the flags 0x4"));
    EXPECT_EQ(send(IBV_SEND_SIGNALED | IBV_SEND_INLINE), 0);
    a = create_ready(1);
    EXPECT_EQ(send(0), 0);
}

TEST_F(ProfileEfa, DeliversItsLongestMessageBehindRoomForAHeaderThatItDoesNotFill)
{
    Bytes expected(HEADER, 0);

    ASSERT_EQ(verbs.port.max_msg_sz, 8928U);
    memset(local->addr, 7, SIZE);
    expected.resize(HEADER + 8928, 7);
    ASSERT_EQ(Verbs::post_recv(b, Verbs::range(remote, 0, SIZE)), 0);
    ASSERT_EQ(send(IBV_SEND_SIGNALED, 8928), 0);

    ibv_wc wc = Verbs::await(cq);
    ASSERT_EQ(wc.opcode, IBV_WC_RECV);
    EXPECT_EQ(wc.byte_len, expected.size());
    EXPECT_EQ(wc.wc_flags, 0U);
    EXPECT_EQ(wc.slid, 0xffff);
    EXPECT_EQ(wc.src_qp, a->qp_num);
    EXPECT_EQ(Bytes(Verbs::bytes(remote), Verbs::bytes(remote) + expected.size()), expected);
    EXPECT_EQ(Verbs::await(cq).status, IBV_WC_SUCCESS);

    ASSERT_EQ(send(IBV_SEND_SIGNALED, 8929), 0);
    EXPECT_EQ(Verbs::await(cq).status, IBV_WC_LOC_LEN_ERR);
    EXPECT_TRUE(contains(printed(), "at most 8928 bytes"));
}

TEST_F(ProfileEfa, AddressesByGidAlone)
{
    EXPECT_EQ(error_of(ibv_create_ah(verbs.pd, &verbs.route)), EINVAL);
    EXPECT_TRUE(contains(printed(), "on EFA needs a global route"));
    ASSERT_EQ(Verbs::post_recv(b, Verbs::range(remote, 0, SIZE)), 0);

    verbs.route.grh.dgid.raw[15] ^= 0x80;
    ASSERT_EQ(send(IBV_SEND_SIGNALED), 0);
    EXPECT_EQ(Verbs::await(cq).opcode, IBV_WC_SEND);
    EXPECT_FALSE(Verbs::poll(cq));

    verbs.route.grh.dgid.raw[15] ^= 0x80;
    verbs.route.dlid = 99;
    ASSERT_EQ(send(IBV_SEND_SIGNALED), 0);
    EXPECT_EQ(Verbs::await(cq).opcode, IBV_WC_RECV);
}

TEST_F(ProfileEfa, KnowsOnlyTheAttributesOfUdAndTakesNoPostInStateErr)
{
    ibv_qp_attr attr = {};
    ibv_qp_init_attr init;

    EXPECT_EQ(ibv_query_qp(a, &attr, IBV_QP_STATE | IBV_QP_CAP, &init), 0);
    EXPECT_EQ(ibv_query_qp(a, &attr, IBV_QP_PATH_MTU, &init), EOPNOTSUPP);
    EXPECT_EQ(ibv_modify_qp(a, &attr, IBV_QP_ACCESS_FLAGS), EOPNOTSUPP);
    attr.pkey_index = 1;
    EXPECT_EQ(ibv_modify_qp(a, &attr, IBV_QP_PKEY_INDEX), EOPNOTSUPP);
    attr.qp_state = IBV_QPS_ERR;
    ASSERT_EQ(ibv_modify_qp(a, &attr, IBV_QP_STATE), 0);
    EXPECT_EQ(send(IBV_SEND_SIGNALED), EINVAL);
    EXPECT_EQ(Verbs::post_recv(a, Verbs::range(remote, 0, SIZE)), EINVAL);
    EXPECT_TRUE(contains(printed(), "in state ERR takes no receives"));
}
