// Promotion, demotion and the cap.
#include "fixture.h"

using Hybrid = HybridTest;

TEST_F(Hybrid, APeerStartsOnUdWithNoHandshakeAndNoQp)
{
    Node &a = add({{"THRESH", "100"}});
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    ASSERT_EQ(try_short(ep, pattern(8, 0)), UCS_OK);
    expect_numbered(b, 1, 8);
    for (size_t length : {0UL, 240UL, 241UL, 1000UL, 4080UL, 4081UL, a.attr.cap.am.max_short}) {
        pass(ep, b, length);
        ASSERT_EQ(retry([&] { return try_bcopy(ep, pattern(length, 1)); }), UCS_OK);
        EXPECT_EQ(receive(b), pattern(length, 1));
    }
    EXPECT_EQ(try_short(ep, Bytes(a.attr.cap.am.max_short + 1)), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "the limit is"));
    EXPECT_EQ(a.counters().ud_peers, 1U);
    EXPECT_EQ(a.counters().most_qps + b.counters().most_qps, 0U);
}

TEST_F(Hybrid, ABusyPeerIsPromotedToRcAndThenToARing)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    promote(ep, a, b);
    wait_until([&] { return pass(ep, b), a.counters().ring_sent > 2; });
    EXPECT_EQ(a.counters().ring_peers, 1U);
    EXPECT_EQ(a.counters().ud_peers, 0U);
    EXPECT_EQ(b.counters().connections, 1U);
}

TEST_F(Hybrid, AnInterfacePromotesItself)
{
    Node &a = add();
    uct_ep_h ep = a.connect(a);

    promote(ep, a, a);
    pass(ep, a);
    EXPECT_EQ(flush(ep), UCS_OK);
}

TEST_F(Hybrid, WithACapOfZeroAtEitherEndAllStaysOnUd)
{
    Node &a = add();
    Node &b = add({{"MAX_QPS", "0"}});
    uct_ep_h there = a.connect(b);
    uct_ep_h back = b.connect(a);

    for (int i = 0; i < 300; i++) {
        pass(there, b);
        pass(back, a);
    }
    EXPECT_EQ(a.counters().connections + b.counters().most_qps, 0U);
}

// The receiver has acknowledged them, in the background, and has yet to deliver them.
TEST_F(Hybrid, MessagesByRcWaitForThoseByUdAtAReceiverThatComputes)
{
    for (int calls = 0; calls < 6; calls++) {
        Node &a = add();
        Node &b = add();
        uct_ep_h ep = a.connect(b);
        size_t count = 0;
        auto send_alone = [&] {
            a.progress();
            count += try_short(ep, pattern(16, count)) == UCS_OK;
        };

        wait_until([&] { return send_alone(), b.progress(), b.counters().most_qps != 0; });
        for (int i = 0; i < calls; i++) {
            b.progress();
        }
        for (int i = 0; i < 100; i++) {
            send_alone();
        }
        happens_within(100ms, [&] { return a.progress(), a.counters().promotions != 0; });
        for (int i = 0; i < 5; i++) {
            send_alone();
        }
        expect_numbered(b, count, 16);
        nodes.clear();
    }
}

TEST_F(Hybrid, AnIdlePeerGivesItsQpToABusyOneAndGetsItBack)
{
    Node &hub = add({{"MAX_QPS", "1"}});
    Node *peers[] = {&add(), &add()};
    uct_ep_h eps[] = {hub.connect(*peers[0]), hub.connect(*peers[1])};

    for (int phase = 0; phase < 4; phase++) {
        promote(eps[phase % 2], hub, *peers[phase % 2]);
        pass(eps[1 - phase % 2], *peers[1 - phase % 2]);
    }
    EXPECT_EQ(hub.counters().promotions, 4U);
    EXPECT_EQ(hub.counters().demotions, 3U);
    EXPECT_EQ(hub.counters().most_qps, 1U);
    EXPECT_EQ(on_rc(hub), 1U);
}

TEST_F(Hybrid, APeerThatOnlySendsMakesItsReceiverDemoteAnIdleOne)
{
    Node &hub = add({{"MAX_QPS", "1"}});
    Node &first = add();
    Node &second = add();

    promote(first.connect(hub), first, hub);
    promote(second.connect(hub), second, hub);
    progress_until([&] { return first.counters().demotions == 1; });
}

TEST_F(Hybrid, EquallyBusyPeersBeyondTheCapDoNotDisplaceEachOther)
{
    Node &hub = add({{"MAX_QPS", "2"}, {"IDLE", "1s"}});
    std::vector<std::pair<Node *, uct_ep_h>> peers;

    while (peers.size() < 5) {
        Node &peer = add();

        peers.emplace_back(&peer, hub.connect(peer));
    }
    for (size_t round = 0; round < scaled(2000) || on_rc(hub) < 2; round++) {
        for (auto [peer, ep] : peers) {
            pass(ep, *peer);
        }
    }
    EXPECT_EQ(hub.counters().promotions, 2U);
    EXPECT_EQ(hub.counters().ud_peers, 3U);
}

TEST_F(Hybrid, TwoPathsTakeTwoQps)
{
    const Settings two = {{"RC_NUM_PATHS", "2"}};
    Node &a = add(two);
    Node &b = add(two);
    uct_ep_h second = a.connect(b.address, 1);

    promote(second, a, b);
    pass(a.connect(b), b);
    pass(second, b);
    EXPECT_EQ(a.counters().connections, 2U);
    EXPECT_EQ(a.counters().most_qps, 2U);
}

TEST_F(Hybrid, ASleeperWakesForAMessageOnEitherPathAndAgreesToEachChange)
{
    Node &a = add({{"MAX_QPS", "1"}});
    Node &b = add();
    Node &c = add();
    uct_ep_h eps[] = {a.connect(b), a.connect(c)};
    Node *sleepers[] = {&b, &c};
    size_t sent = 0;
    auto serve_sleepers = [&] {
        a.progress();
        for (Node *sleeper : sleepers) {
            if (wakes(*sleeper, 0ms)) {
                arm(*sleeper);
            }
        }
    };

    arm(b);
    arm(c);
    for (uint64_t phase = 0; phase < 3; phase++) {
        for (int after = 0; after<3; after += a.counters().promotions> phase) {
            wait_until(
                [&] { return serve_sleepers(), try_short(eps[phase % 2], Bytes(8)) == UCS_OK; });
            sent++;
            wait_until(
                [&] { return serve_sleepers(), b.received.size() + c.received.size() == sent; });
        }
    }
}

TEST_F(Hybrid, APeerThatClosesInAnyStateCostsNoErrorAndItsQpComesBack)
{
    Node &hub = add({{"MAX_QPS", "1"}, {"IDLE", "30s"}});

    for (int messages = 1; messages < 24; messages++) {
        Node &visitor = add();
        uct_ep_h ep = visitor.connect(hub);

        for (int i = 0; i < messages; i++) {
            pass(ep, hub);
        }
        ASSERT_EQ(flush(ep), UCS_OK);
        remove(visitor);
    }

    Node &last = add();
    promote(last.connect(hub), last, hub);
}

TEST_F(Hybrid, EnginesThatCannotConnectSaySoOnceAndMessagesGoOnByUd)
{
    Node &a = add({{"RC_SEG_SIZE", "4k"}});
    Node &b = add();
    uct_ep_h ep = a.connect(b);
    std::string log;

    wait_until([&] { return pass(ep, b), !(log += logged()).empty(); });
    for (int i = 0; i < 300; i++) {
        pass(ep, b);
    }
    EXPECT_TRUE(contains(log + logged(), "stays on UD, which is slower"));
    EXPECT_TRUE(contains(log, "UCX_SKIFF_RC_SEG_SIZE"));
    EXPECT_EQ(on_rc(a), 0U);
}

TEST_F(Hybrid, RefusesAPeerOfOneEngineWithTheRemedy)
{
    Node &a = add();
    Node &b = nodes.emplace_back("skiff_ud", Settings{});

    EXPECT_THROW(a.connect(b), UctError);
    EXPECT_TRUE(contains(logged(), "UCX_SKIFF_RC_CONNECT=rdmacm everywhere"));
}

TEST_F(Hybrid, APeerThatLeavesRcIsNotFailedByAReceiverThatIsSlowToReadItsRing)
{
    Node &hub = add({{"MAX_QPS", "1"}, {"UD_TIMEOUT", "1s"}, {"IDLE", "1ms"}});
    Node &first = add({{"THRESH", "10000"}});
    Node &second = add();
    uct_ep_h ep = first.connect(hub);
    uct_ep_h other = hub.connect(second);

    second.connect(first); // so that it registers its buffers before the hub's time-out runs
    promote(hub.connect(first), hub, first);
    wait_until([&] { return pass(ep, hub), first.counters().ring_sent > 2; });

    size_t count = flood(ep, 16);
    while (hub.received.size() < count) {
        for (int i = 0; i < 200; i++) {
            try_short(other, Bytes(8));
        }
        happens_within(50ms, [&] { return first.progress(), second.progress(), false; });
        hub.progress();
    }
    expect_numbered(hub, count, 16);
    pass(ep, hub);
}

TEST_F(Hybrid, OnSimAConnectionThatFailsWithNothingLostOnlyDemotesItsPeer)
{
    const Settings impatient = {{"RC_TIMEOUT", "10ms"}, {"RC_RING_IDLE", "100ms"}};
    Node &a = add(impatient);
    Node &b = add(impatient);
    uct_ep_h there = a.connect(b);
    uct_ep_h back = b.connect(a);

    promote(there, a, b);
    pass(back, a);
    wait_until([&] { return pass(there, b), a.counters().ring_sent > 2; });
    ASSERT_EQ(flush(there), UCS_OK);
    ASSERT_EQ(flush(back), UCS_OK);
    set_link(false); // while b asks for its ring
    progress_for(1s);
    set_link(true);
    progress_until([&] { return a.counters().demotions + b.counters().demotions == 2; });
    pass(there, b);
    pass(back, a);
}

TEST_F(Hybrid, AMessageThatAClosingPeerMissesIsNoErrorOnceItsEndpointHasGone)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    promote(ep, a, b);
    remove(b);
    try_short(ep, Bytes(8));
    a.disconnect(ep);
    progress_for(50ms);
    EXPECT_EQ(logged(), "");
}
