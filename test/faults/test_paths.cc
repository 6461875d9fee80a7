// What skiff_rc does when its direct path does not work, and what its progress never does.
#include "calls.h"
#include "uct/rc/fixture.h"

namespace
{

class BrokenMlx5 : public RcTest
{
protected:
    void TearDown() override
    {
        broken_doorbell = Doorbell::NONE;
        RcTest::TearDown();
    }

    void expect_verbs(const std::string &cause)
    {
        Node &a = add();

        EXPECT_TRUE(contains(logged(), "posts through verbs, which is slower, since a loopback "
                                       "exchange has failed: " +
                                           cause));
        pass(a.connect(a), a);
        EXPECT_EQ(a.counters().direct_connections, 0U);
    }
};

using RingPool = RcTest;

} // namespace

TEST_F(BrokenMlx5, ADeadDoorbellLeadsToVerbsAndAWarning)
{
    Holdings before = holdings();

    broken_doorbell = Doorbell::OF_QPS;
    expect_verbs("the device did not complete");
    nodes.clear();
    expect_no_leak(before);
}

TEST_F(BrokenMlx5, ACqThatCannotBeArmedLeadsToVerbsOrWithDirectYToAnError)
{
    broken_doorbell = Doorbell::OF_CQS;
    expect_verbs("the CQ raised no event");
    EXPECT_THROW(add({{"DIRECT", "y"}}), UctError);
    EXPECT_TRUE(contains(logged(), "cannot post directly, since a loopback exchange has failed"));
}

TEST_F(RingPool, ProgressRegistersNothingToGrantRingsOrTakeThemBack)
{
    Node &hub = add({{"RING_IDLE", "100ms"}});
    std::vector<std::pair<Node *, uct_ep_h>> spokes;

    for (int count = 0; count < 5; count++) { // more than the pool keeps ready
        Node &spoke = add();

        spokes.emplace_back(&spoke, spoke.connect(hub));
        pass(spokes.back().second, hub);
    }

    long before = region_calls_of_this_thread();
    for (auto [spoke, ep] : spokes) {
        earn_ring(ep, *spoke, hub);
    }
    progress_until([&] { return hub.counters().rings_returned == hub.counters().rings_granted; });
    EXPECT_GE(hub.counters().rings_returned, 5U);
    EXPECT_EQ(region_calls_of_this_thread(), before);
}
