// Which messages take the ring, and which peers have one.
#include "fixture.h"
#include "raw_peer.h"

namespace
{

class FastPath : public RcTest
{
protected:
    // How many of that many messages went through a ring.
    uint64_t through_ring(uct_ep_h ep, Node &sender, Node &receiver, size_t count,
                          size_t length = 16)
    {
        skiff_counters_t sent = sender.counters();
        skiff_counters_t received = receiver.counters();

        for (size_t i = 0; i < count; i++) {
            pass(ep, receiver, length);
        }
        uint64_t ring = sender.counters().ring_sent - sent.ring_sent;
        EXPECT_EQ(sender.counters().send_sent - sent.send_sent, count - ring);
        EXPECT_EQ(receiver.counters().ring_received - received.ring_received, ring);
        EXPECT_EQ(receiver.counters().send_received - received.send_received, count - ring);
        return ring;
    }

    const Settings patient = {{"RING_IDLE", "1000s"}};
};

} // namespace

TEST_F(FastPath, IsOnByDefaultAfterAFewMessages)
{
    Node &a = add();
    Node &b = add(patient);
    uct_ep_h ep = a.connect(b);

    EXPECT_EQ(through_ring(ep, a, b, 16), 0U);
    earn_ring(ep, a, b);
    EXPECT_EQ(through_ring(ep, a, b, 3000), 3000U);
}

TEST_F(FastPath, IsOffInBothDirectionsWhenEitherEndSaysSo)
{
    Node &on = add();
    Node &off = add({{"FAST_PATH", "n"}});

    EXPECT_EQ(through_ring(on.connect(off), on, off, 200), 0U);
    EXPECT_EQ(through_ring(off.connect(on), off, on, 200), 0U);
    EXPECT_EQ(on.counters().rings_granted + off.counters().rings_granted, 0U);
}

TEST_F(FastPath, EverySendIsCountedUnderItsReason)
{
    Node &a = add({{"RING_MAX_MSG", "40"}});
    Node &off = add({{"FAST_PATH", "n"}});
    Node &slow = add({{"RING_THRESH", "1000000"}});
    uct_ep_h to_off = a.connect(off);
    uct_ep_h to_slow = a.connect(slow);

    for (int round = 0; round < 100; round++) { // beyond a signalled request, and a window
        for (size_t length : {8, 16, 40, 41, 300}) {
            pass(to_off, off, length);
            pass(to_slow, slow, length);
        }
    }
    EXPECT_EQ(a.counters().send_sent, 1000U);
    EXPECT_EQ(a.counters().ring_off, 500U);
    EXPECT_EQ(a.counters().ring_absent, 300U);
    EXPECT_EQ(a.counters().ring_too_long, 200U);
    EXPECT_EQ(a.counters().ring_sent, 0U);
}

TEST_F(FastPath, TheFirstMessageAfterAGrantTakesTheRing)
{
    Node &a = add();
    Node &b = add({{"RING_THRESH", "4"}, {"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);

    EXPECT_EQ(through_ring(ep, a, b, 4), 0U);
    ASSERT_EQ(b.counters().rings_granted, 1U);
    pass(b.connect(a), a); // behind the grant
    EXPECT_EQ(through_ring(ep, a, b, 1), 1U);
}

TEST_F(FastPath, CreditsRideOnReverseTraffic)
{
    Node &a = add(patient);
    Node &b = add(patient);
    uct_ep_h there = a.connect(b);
    uct_ep_h back = b.connect(a);

    earn_ring(there, a, b);
    earn_ring(back, b, a);

    uint64_t control = a.counters().control_sent + b.counters().control_sent;
    for (int round = 0; round < 300; round++) { // many laps
        ASSERT_EQ(through_ring(there, a, b, 1, 1000) + through_ring(back, b, a, 1, 1000), 2U);
    }
    EXPECT_EQ(a.counters().control_sent + b.counters().control_sent, control);
}

TEST_F(FastPath, ALargerMessageGoesBySend)
{
    Node &a = add();
    Node &b = add({{"RING_MAX_MSG", "100"}, {"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);

    earn_ring(ep, a, b);
    EXPECT_EQ(through_ring(ep, a, b, 5, 100), 5U);
    EXPECT_EQ(through_ring(ep, a, b, 5, 101), 0U);
}

TEST_F(FastPath, CarriesEveryLengthUpToItsLimitThroughARingThatWraps)
{
    Node &a = add();
    Node &b = add({{"RING_SIZE", "4k"}, {"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);
    size_t count = 0;

    earn_ring(ep, a, b);
    for (size_t length = 8; length <= 1024; length++) {
        count += through_ring(ep, a, b, 1, length);
    }
    EXPECT_GT(count, 900U); // the rest found the ring full, before a credit had come
}

TEST_F(FastPath, TheDefaultLimitFollowsTheFramingAndTheWayOfPosting)
{
    Node &a = add();
    Node &b = add(patient);
    uct_ep_h ep = a.connect(b);

    earn_ring(ep, a, b);

    skiff_rc_paths_t paths = skiff_rc_iface_paths(b.iface);
    size_t with_checksum = paths.why_verbs == nullptr ? 1024 : 2048;
    size_t limit = (paths.ordered != 0 ? 4096 : with_checksum) + 32;
    EXPECT_EQ(through_ring(ep, a, b, 1, limit), 1U);
    EXPECT_EQ(through_ring(ep, a, b, 1, limit + 1), 0U);
}

TEST_F(FastPath, AFullRingOverflowsIntoSendsInOrderAndIsUsedAgain)
{
    Node &a = add();
    Node &b = add({{"RING_SIZE", "4k"}, {"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);

    earn_ring(ep, a, b);
    ASSERT_EQ(flush(ep), UCS_OK);

    uint64_t before = a.counters().ring_sent;
    size_t count = flood(ep, 100);
    EXPECT_GT(a.counters().ring_sent - before, 15U);
    EXPECT_GT(a.counters().ring_full, 20U);
    expect_numbered(b, count, 100);
    earn_ring(ep, a, b);
}

TEST_F(FastPath, AQuietPeerGivesItsRingBackAndCanEarnAnother)
{
    Node &a = add();
    Node &b = add({{"RING_IDLE", "200ms"}});
    uct_ep_h ep = a.connect(b);

    earn_ring(ep, a, b);
    progress_until([&] { return b.counters().rings_returned == b.counters().rings_granted; });
    EXPECT_EQ(through_ring(ep, a, b, 10), 0U);
    earn_ring(ep, a, b);
}

TEST_F(FastPath, NoMorePeersHoldARingThanTheLimit)
{
    Node &hub = add({{"MAX_RINGS", "2"}, {"RING_IDLE", "1000s"}});

    for (int peer = 0; peer < 4; peer++) {
        Node &spoke = add();
        uct_ep_h ep = spoke.connect(hub);

        if (peer < 2) {
            earn_ring(ep, spoke, hub);
        } else {
            EXPECT_EQ(through_ring(ep, spoke, hub, 100), 0U);
        }
    }
    EXPECT_EQ(hub.counters().rings_granted, 2U);
}

TEST_F(FastPath, ABusierPeerTakesTheRingOfOneThatIsStillActive)
{
    Node &hub = add({{"MAX_RINGS", "1"}, {"RING_IDLE", "2s"}, {"RING_THRESH", "4"}});
    Node &slow = add();
    Node &busy = add();
    uct_ep_h slow_ep = slow.connect(hub);
    uct_ep_h busy_ep = busy.connect(hub);

    earn_ring(slow_ep, slow, hub);
    wait_until([&] {
        pass(slow_ep, hub);
        return through_ring(busy_ep, busy, hub, 10) == 10;
    });
    EXPECT_EQ(through_ring(slow_ep, slow, hub, 5), 0U);
    EXPECT_EQ(hub.counters().rings_granted - hub.counters().rings_returned, 1U);
}

TEST_F(FastPath, OnePeersKeyDoesNotOpenAnothersRing)
{
    Node &hub = add({{"RING_IDLE", "1000s"}, {"LINGER", "0"}});
    RawPeer first(hub);
    RawPeer second(hub);

    first.connect();
    second.connect();

    skiff_rc_grant_t own = first.earn_ring();
    skiff_rc_grant_t other = second.earn_ring();
    EXPECT_TRUE(first.write(own.address + own.size - 8, own.rkey, Bytes(8)));
    EXPECT_FALSE(first.write(other.address, own.rkey, Bytes(8)));
    EXPECT_FALSE(second.write(other.address + other.size, other.rkey, Bytes(1)));
}

TEST_F(FastPath, AKeyDiesWhenItsRingIsGivenBack)
{
    Node &hub = add({{"RING_IDLE", "10ms"}, {"LINGER", "0"}});
    RawPeer peer(hub);

    peer.connect();

    skiff_rc_grant_t grant = peer.earn_ring();
    peer.receive(SKIFF_RC_REVOKE);
    EXPECT_TRUE(peer.write(grant.address, grant.rkey, Bytes(8)));
    peer.send(SKIFF_RC_RELEASE);
    progress_until([&] { return hub.counters().rings_returned == 1; });
    wait_until([&] { return !peer.write(grant.address, grant.rkey, Bytes(8)); });
}
