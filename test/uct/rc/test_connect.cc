// Making connections. The suite Connect also runs on a device that loses and repeats datagrams.
#include "fixture.h"
#include "raw_peer.h"

#include <cstring>

using Connect = RcTest;

// Over UD.
class Handshakes : public RcTest
{
protected:
    Node &add(Settings settings = {})
    {
        settings["CONNECT"] = "ud";
        return RcTest::add(settings);
    }
};

TEST_F(Connect, HappensOnFirstUseAndOnceForAllEndpointsToAPeer)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    EXPECT_FALSE(happens_within(30ms, [&] { return progress(), b.counters().connections != 0; }));
    pass(ep, b);
    pass(a.connect(b), b);
    pass(b.connect(a), a);
    EXPECT_EQ(a.counters().connections, 1U);
    EXPECT_EQ(b.counters().connections, 1U);
}

TEST_F(Connect, AllToAllAtOnceMakesOneConnectionForEachPair)
{
    std::vector<Node *> nodes;
    std::vector<uct_ep_h> eps;

    for (int i = 0; i < 6; i++) {
        nodes.push_back(&add({{"RX_QUEUE_LEN", "32"}, {"TX_BUFS", "8"}}));
    }
    for (size_t i = 0; i < 36; i++) {
        eps.push_back(nodes[i / 6]->connect(*nodes[i % 6]));
    }
    for (uct_ep_h &ep : eps) {
        ep = try_short(ep, Bytes(8)) == UCS_OK ? nullptr : ep;
    }
    for (uct_ep_h ep : eps) {
        if (ep != nullptr) {
            send(ep, Bytes(8));
        }
    }
    for (Node *node : nodes) {
        progress_until([&] { return node->received.size() == 6; });
        EXPECT_EQ(node->counters().connections,
                  calls_rdmacm(*node) ? 7U : 6U); // both ends of its own
    }
}

TEST_F(Connect, SimultaneouslyFromTwoThreadsWorks)
{
    for (int round = 0; round < 10; round++) {
        Node &a = add({{"RX_QUEUE_LEN", "32"}, {"TX_BUFS", "8"}});
        Node &b = add({{"RX_QUEUE_LEN", "32"}, {"TX_BUFS", "8"}});
        auto greet = [](Node &node, uct_ep_h ep) {
            wait_until(
                [&] { return try_short(ep, Bytes(8)) == UCS_OK || (node.progress(), false); });
            wait_until([&] { return node.progress(), node.received.size() == 1; });
        };
        uct_ep_h ep = a.connect(b);
        std::thread other(greet, std::ref(b), b.connect(a));

        greet(a, ep);
        other.join();
        EXPECT_EQ(a.counters().connections + b.counters().connections, 2U);
        remove(a);
        remove(b);
    }
}

TEST_F(Connect, IsAnsweredByAProcessThatNeverProgresses)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    wait_until([&] { return a.progress(), try_short(ep, pattern(8, 0)) == UCS_OK; });
    wait_until([&] { return a.progress(), uct_ep_flush(ep, 0, nullptr) == UCS_OK; });
    expect_numbered(b, 1, 8);
}

TEST_F(Connect, FailsWithBothValuesWhenSegmentSizesDiffer)
{
    Node &a = add({{"SEG_SIZE", "4000"}});
    uct_ep_h ep = a.connect(add({{"SEG_SIZE", "5000"}}));

    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), UCS_ERR_UNREACHABLE);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "UCX_SKIFF_RC_SEG_SIZE is 5000 and this process's 4000"));
}

TEST_F(Connect, ToAnEarlierOwnerOfTheQueuePairIsRefused)
{
    Node &a = add();
    Node &b = add();
    Node::Address stale = b.address;

    stale.iface[0] ^= 1;

    uct_ep_h ep = a.connect(stale);
    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), UCS_ERR_CONNECTION_RESET);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "has closed its interface"));
    EXPECT_EQ(b.counters().connections, 0U);
}

TEST_F(Connect, ToAnotherKindOfNetworkIsUnreachable)
{
    Node &a = add();
    Node::Address other = a.address;

    other.device[offsetof(skiff_address_t, network)] =
        other.device[0] == SKIFF_NETWORK_IB ? SKIFF_NETWORK_ROCE_IPV4 : SKIFF_NETWORK_IB;
    EXPECT_FALSE(uct_iface_is_reachable(a.iface,
                                        reinterpret_cast<uct_device_addr_t *>(other.device.data()),
                                        reinterpret_cast<uct_iface_addr_t *>(other.iface.data())));
    EXPECT_THROW(a.connect(other), UctError);
    EXPECT_TRUE(contains(logged(), "differ in link layer"));
}

TEST_F(Handshakes, AreRepeatedUntilTheyTimeOutAndThenNameBothEnds)
{
    Node &a = add({{"CONNECT_TIMEOUT", "2s"}});
    RawPeer silent(a);
    uct_ep_h ep = a.connect(silent.address());

    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_NO_RESOURCE);

    skiff_rc_hello_t first = silent.receive_hello();
    skiff_rc_hello_t second = silent.receive_hello(); // with no progress call
    EXPECT_EQ(+first.version, SKIFF_RC_WIRE_VERSION);
    EXPECT_EQ(memcmp(&first, &second, sizeof(first)), 0);

    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), UCS_ERR_ENDPOINT_TIMEOUT);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_GE(a.counters().handshake_resends, 1U);

    std::string log = logged();
    EXPECT_TRUE(contains(log, "UCX_SKIFF_RC_CONNECT_TIMEOUT"));
    EXPECT_TRUE(contains(log, "ID ")); // a LID or a GID
    EXPECT_TRUE(contains(log, ") to the peer ("));
}

TEST_F(Handshakes, ARepeatedHelloGetsTheSameQueuePairAndALostLastPacketDoesNoHarm)
{
    Node &a = add({{"LINGER", "0"}});
    RawPeer peer(a);

    peer.send_hello();

    uint32_t first = peer.receive_hello().qp_num;
    peer.send_hello();
    EXPECT_EQ(+peer.receive_hello().qp_num, first);

    peer.connect();
    peer.send(SKIFF_RC_AM + Node::AM_ID, {1, 2, 3});
    EXPECT_EQ(receive(a), (Bytes{1, 2, 3}));

    uct_ep_h ep = a.connect(peer.address());
    EXPECT_EQ(try_short(ep, pattern(8, 0)), UCS_OK);
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(peer.receive(SKIFF_RC_AM + Node::AM_ID), pattern(8, 0));
    EXPECT_EQ(a.counters().connections, 1U);
}

TEST_F(Handshakes, AnotherWireVersionIsRefused)
{
    Node &a = add();
    RawPeer peer(a);

    peer.hello.version = 77;
    peer.send_datagram(&peer.hello, SKIFF_RC_HELLO_PREFIX);

    skiff_rc_hello_t answer = peer.receive_hello();
    EXPECT_EQ(answer.refusal, SKIFF_RC_REFUSED_VERSION);
    EXPECT_EQ(+answer.version, SKIFF_RC_WIRE_VERSION);
}

TEST_F(Handshakes, ARefusalForTheWireVersionNamesBothVersions)
{
    Node &a = add();
    RawPeer peer(a);
    uct_ep_h ep = a.connect(peer.address());

    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_NO_RESOURCE);
    peer.hello.to_incarnation = peer.receive_hello().incarnation;
    peer.hello.version = 77;
    peer.hello.refusal = SKIFF_RC_REFUSED_VERSION;
    peer.send_hello();
    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), UCS_ERR_UNREACHABLE);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "wire version 77 and this process 3"));
}

TEST_F(Handshakes, GoOnAfterMoreForeignPacketsThanThereAreBuffers)
{
    Node &a = add();
    RawPeer stranger(a);
    Random random;

    for (size_t i = 0; i < 600; i++) {
        Bytes noise = pattern(random.between(1, 1024), i);

        stranger.send_datagram(i % 2 == 0 ? noise.data() : static_cast<void *>(&stranger.hello),
                               i % 2 == 0 ? noise.size()
                                          : random.between(1, sizeof(stranger.hello) - 1));
    }
    pass(add().connect(a), a);
    EXPECT_EQ(a.counters().connections, 1U);
}
