// A process that has armed its events and gone to sleep is woken for whatever comes.
#include "fixture.h"

namespace
{

class Events : public RcTest
{
protected:
    Node &a = add();
    Node &b = add({{"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);
};

} // namespace

TEST_F(Events, TheFirstMessageOfAnUnknownPeerWakesASleeper)
{
    arm(b);
    EXPECT_FALSE(wakes(b, 20ms));
    wait_until([&] { return a.progress(), try_short(ep, pattern(8, 0)) == UCS_OK; });
    EXPECT_TRUE(sleeps_until(b, [&] { return !b.received.empty(); }));
}

TEST_F(Events, ASenderSleepsThroughItsHandshakeAndItsFlush)
{
    Completion completion;

    try_short(ep, pattern(8, 0)); // starts the handshake
    arm(a);
    ASSERT_TRUE(sleeps_until(a, [&] { return try_short(ep, pattern(8, 0)) == UCS_OK; }));
    ASSERT_EQ(uct_ep_flush(ep, 0, &completion), UCS_INPROGRESS);
    arm(a);
    EXPECT_TRUE(sleeps_until(a, [&] { return completion.done(); }));
}

TEST_F(Events, ARingRecordNeverLandsUnseenByASleeper)
{
    earn_ring(ep, a, b);
    arm(b);

    // Whatever arming has set off is over. The sender has not progressed, and knows nothing of it.
    for (size_t number = 0; number < 3; number++) {
        uint64_t before = a.counters().ring_sent;

        std::this_thread::sleep_for(20ms);
        arm(b);
        ASSERT_EQ(try_short(ep, pattern(8, number)), UCS_OK);
        ASSERT_EQ(a.counters().ring_sent, before + 1);
        ASSERT_TRUE(sleeps_until(b, [&] { return b.received.size() == number + 1; }));
    }
}

TEST_F(Events, OnceItsRingsAreBackASleeperIsLeftInPeace)
{
    earn_ring(ep, a, b);
    arm(b);
    progress_until([&] { return b.counters().rings_returned == 1; });
    wait_until([&] { return arm(b), !wakes(b, 100ms); });

    uint64_t before = a.counters().ring_sent;
    ASSERT_EQ(try_short(ep, pattern(8, 0)), UCS_OK);
    EXPECT_EQ(a.counters().ring_sent, before);
    EXPECT_TRUE(sleeps_until(b, [&] { return !b.received.empty(); }));
}

TEST_F(Events, ArmingIsRefusedWhileAMessageWaitsOnEitherPath)
{
    for (int path = 0; path < 2; path++) {
        path == 0 ? pass(ep, b) : earn_ring(ep, a, b);
        send(ep, pattern(8, 0));
        wait_until([&] { return a.progress(), uct_ep_flush(ep, 0, nullptr) == UCS_OK; });
        wait_until([&] { return uct_iface_event_arm(b.iface, UCT_EVENT_RECV) == UCS_ERR_BUSY; });
        EXPECT_TRUE(b.received.empty()) << "only progress may run a handler";
        EXPECT_EQ(receive(b), pattern(8, 0));
    }
}

TEST_F(Events, AProcessThatSleepsBetweenBurstsStopsGrantingRings)
{
    for (int burst = 0; burst < 30; burst++) {
        for (int i = 0; i < 40; i++) {
            pass(ep, b);
        }
        arm(b);
    }
    EXPECT_LE(b.counters().rings_granted, 3U);
}

TEST_F(Events, TwoSleepersOnTheirOwnThreadsExchangeBursts)
{
    auto play = [](Node &node, uct_ep_h to, size_t first) {
        size_t sent = 0;

        arm(node);
        for (size_t round = 0; round < 20; round++) {
            size_t burst = 200;

            EXPECT_TRUE(sleeps_until(
                node, [&] { return node.received.size() >= (round + first) * burst; }));
            EXPECT_TRUE(sleeps_until(node, [&] {
                while (sent < (round + 1) * burst && try_short(to, pattern(30, sent)) == UCS_OK) {
                    sent++;
                }
                return sent == (round + 1) * burst;
            }));
        }
    };
    std::thread other(play, std::ref(b), b.connect(a), 1);

    play(a, ep, 0);
    EXPECT_TRUE(sleeps_until(a, [&] { return a.received.size() == 4000; }));
    other.join();
    expect_numbered(a, 4000, 30);
    expect_numbered(b, 4000, 30);
}
