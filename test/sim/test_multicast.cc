// Multicast groups on the simulated device.
#include "fixture.h"

#include <set>

namespace
{

class Multicast : public SimTest
{
protected:
    static constexpr ibv_gid GID = {{0xff, 0x0e, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9}};
    static constexpr uint16_t LID = 0xc009;

    ibv_qp *create_listener()
    {
        ibv_qp *qp = verbs.create_ready_ud(cq_b, 7);

        for (int i = 0; i < 4; i++) {
            EXPECT_EQ(Verbs::post_recv(qp, Verbs::range(remote, 0, 100)), 0);
        }
        return qp;
    }

    // Returns who has received it.
    std::multiset<uint32_t> multicast()
    {
        ibv_send_wr wr = Verbs::request(IBV_WR_SEND);
        std::multiset<uint32_t> receivers;

        verbs.route.is_global = 1;
        verbs.route.grh.dgid = GID;
        verbs.route.dlid = LID;
        wr.wr.ud = {verbs.create_ah(), 0xffffff, 7};
        EXPECT_EQ(Verbs::post(sender, wr, Verbs::range(local, 0, 8)), 0);
        EXPECT_EQ(Verbs::await(cq_a).status, IBV_WC_SUCCESS);
        while (std::optional<ibv_wc> wc = Verbs::poll(cq_b)) {
            EXPECT_NE(wc->wc_flags & IBV_WC_GRH, 0U);
            receivers.insert(wc->qp_num);
        }
        return receivers;
    }

    ibv_qp *sender = verbs.create_ready_ud(cq_a, 7);
};

} // namespace

TEST_F(Multicast, ReachesEachAttachedQueuePairOnce)
{
    ibv_qp *qps[] = {create_listener(), create_listener(), create_listener()};

    for (ibv_qp *qp : {qps[0], qps[1], qps[1]}) {
        ASSERT_EQ(ibv_attach_mcast(qp, &GID, LID), 0);
    }
    EXPECT_EQ(multicast(), (std::multiset{qps[0]->qp_num, qps[1]->qp_num}));
    ASSERT_EQ(ibv_detach_mcast(qps[1], &GID, LID), 0);
    EXPECT_EQ(multicast(), std::multiset{qps[0]->qp_num});
    ASSERT_EQ(ibv_detach_mcast(qps[0], &GID, LID), 0);
    EXPECT_TRUE(multicast().empty());
}

TEST_F(Multicast, HasItsRules)
{
    const ibv_gid unicast = {{0xfe, 0x80}};

    EXPECT_EQ(ibv_attach_mcast(a, &GID, LID), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(sender, &unicast, LID), EINVAL);
    EXPECT_TRUE(contains(printed(), "attaching takes a UD queue pair, a multicast GID"));
    EXPECT_EQ(ibv_detach_mcast(sender, &GID, LID), EINVAL);
    EXPECT_TRUE(contains(printed(), "only from a group that it is in"));

    ASSERT_EQ(ibv_attach_mcast(sender, &GID, LID), 0);
    EXPECT_EQ(ibv_destroy_qp(sender), EBUSY);
    EXPECT_TRUE(contains(printed(), "must leave its multicast groups"));
    EXPECT_EQ(ibv_detach_mcast(sender, &GID, LID), 0);
}
