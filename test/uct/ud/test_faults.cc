// skiff_ud against a peer that is played by hand: lost, foreign and malformed packets, and death.
#include "raw_peer.h"
#include "uct/fixture.h"

#include <atomic>
#include <dlfcn.h>

namespace
{

std::atomic<int> routes_to_refuse;

class UdFault : public UctTest
{
protected:
    UdFault() : UctTest("skiff_ud") {}

    void await_drops(uint64_t count)
    {
        progress_until([&] { return node.counters().foreign_dropped >= count; });
        EXPECT_EQ(node.counters().foreign_dropped, count);
        EXPECT_TRUE(node.received.empty());
    }

    skiff_ud_control_t receive_control(skiff_ud_type type)
    {
        return from_bytes<skiff_ud_control_t>(peer.receive(type));
    }

    void expect_failure(uct_ep_h ep, ucs_status_t status, const std::string &cause)
    {
        progress_until([&] { return node.errors.count(ep) != 0; });
        EXPECT_EQ(node.errors[ep], status);
        EXPECT_EQ(try_short(ep, pattern(8, 0)), status);
        EXPECT_TRUE(contains(logged(), cause));
    }

    Node &node = add({{"LINGER", "0"}, {"TIMEOUT", "1s"}});
    RawUdPeer peer{node};
};

} // namespace

// In front of the device's own, as when the neighbour does not answer.
extern "C" __attribute__((visibility("default"))) ibv_ah *ibv_create_ah(ibv_pd *pd,
                                                                        ibv_ah_attr *attr)
{
    if (routes_to_refuse > 0) {
        routes_to_refuse--;
        errno = ETIMEDOUT;
        return nullptr;
    }
    return reinterpret_cast<decltype(&ibv_create_ah)>(dlsym(RTLD_NEXT, "ibv_create_ah"))(pd, attr);
}

TEST_F(UdFault, ALostPacketIsResentWhileItsSenderComputes)
{
    ASSERT_EQ(try_short(node.connect(peer.address()), pattern(8, 0)), UCS_OK);

    Bytes first = peer.receive(SKIFF_UD_DATA);
    peer.send_control(SKIFF_UD_ECHO, 0, receive_control(SKIFF_UD_HELLO).probe);

    Bytes second = peer.receive(SKIFF_UD_DATA);
    first[0] |= SKIFF_UD_ASK;
    EXPECT_EQ(second, first);
    EXPECT_EQ(node.counters().ud_resent, 1U);
    remove(node);
    EXPECT_TRUE(contains(logged(), "closes with 1 packets that were not acknowledged"));
}

TEST_F(UdFault, WhatComesEarlyIsReportedAndDeliveredInOrderAndARepeatIsNot)
{
    peer.send_control(SKIFF_UD_HELLO);
    for (uint32_t number : {2, 2, 1, 0, 1, 3}) {
        peer.send_data(number, pattern(8, number));
    }

    skiff_ud_control_t ack = receive_control(SKIFF_UD_ACK);
    EXPECT_EQ(std::pair(ack.header.ack, ack.held[0]), std::pair(SKIFF_UD_FIRST_SEQ, 4UL));
    expect_numbered(node, 4, 8);
    EXPECT_EQ(node.counters().ud_duplicates, 2U);
    EXPECT_TRUE(node.received.empty());
}

TEST_F(UdFault, PacketsOfAnotherJobAreDroppedAndCounted)
{
    skiff_ud_iface_addr_t true_target = peer.target;

    peer.target.id += 1ULL << 32; // an earlier owner of the node's queue pair
    peer.send_control(SKIFF_UD_HELLO);
    peer.send_data(0, pattern(8, 9));
    await_drops(2);

    peer.target = true_target;
    peer.send_data(0, pattern(8, 9)); // with no hello
    await_drops(3);
    peer.send_control(SKIFF_UD_HELLO);
    peer.send_data(0, pattern(8, 0));
    expect_numbered(node, 1, 8);
}

TEST_F(UdFault, PacketsOfAnEarlierOwnerOfThePeersQueuePairAreDroppedAndCounted)
{
    skiff_ud_iface_addr_t earlier = peer.self;
    Node::Address earlier_address = peer.address();
    uct_ep_h ep = node.connect(earlier_address);

    peer.send_data(0, pattern(8, 0));
    expect_numbered(node, 1, 8);
    peer.self.id += 1ULL << 32;
    peer.self.born++;
    peer.send_control(SKIFF_UD_HELLO);
    peer.send_data(0, pattern(8, 0));
    expect_numbered(node, 1, 8);

    peer.self = earlier;
    peer.send_control(SKIFF_UD_HELLO);
    peer.send_data(0, pattern(8, 9));
    peer.send_data(1, pattern(8, 9));
    await_drops(3);

    EXPECT_EQ(try_short(ep, pattern(8, 0)), UCS_ERR_CONNECTION_RESET);
    expect_failure(ep, UCS_ERR_CONNECTION_RESET, "it has closed its interface");
    EXPECT_THROW(node.connect(earlier_address), UctError);
    EXPECT_TRUE(contains(logged(), "its address is out of date"));
}

TEST_F(UdFault, MalformedPacketsAreDroppedAndCounted)
{
    Random random;
    uint64_t link = skiff_ud_link(peer.self.id, peer.target.id);

    peer.send_control(SKIFF_UD_HELLO);
    peer.send_bytes({1});
    peer.send_bytes(to_bytes(link | SKIFF_UD_DATA));
    peer.send_bytes(to_bytes(skiff_ud_header_t{link | SKIFF_UD_CLOSE, 0, 0}));
    peer.send_control(static_cast<skiff_ud_type>(SKIFF_UD_RESET + 1));
    peer.send_data(SKIFF_UD_MAX_WINDOW, pattern(8, 9));
    for (int i = 0; i < 100; i++) {
        peer.send_bytes(pattern(random.between(1, 100), random.engine()()));
        await_drops(6 + i); // or a short queue would overflow
    }
    peer.send_data(0, pattern(8, 0));
    expect_numbered(node, 1, 8);
}

TEST_F(UdFault, APeerThatHasDiedIsDeclaredDeadAndOthersCarryOn)
{
    Node &other = add();
    const uct_ep_h eps[] = {node.connect(peer.address()), node.connect(peer.address())};
    Completion completion;

    send(eps[0], pattern(8, 0));
    ASSERT_EQ(uct_ep_flush(eps[0], 0, &completion), UCS_INPROGRESS);
    expect_failure(eps[0], UCS_ERR_ENDPOINT_TIMEOUT, "no probe within UCX_SKIFF_UD_TIMEOUT");
    EXPECT_EQ(node.errors[eps[1]], UCS_ERR_ENDPOINT_TIMEOUT);
    EXPECT_EQ(std::pair(completion.count, completion.status),
              std::pair(0, UCS_ERR_ENDPOINT_TIMEOUT));
    EXPECT_EQ(uct_iface_flush(node.iface, 0, nullptr), UCS_OK);

    uct_ep_h to_other = node.connect(other);
    pass(to_other, other);
    EXPECT_EQ(flush(to_other), UCS_OK);

    peer.send_data(0, pattern(8, 0)); // it was only cut off, and is told
    peer.receive(SKIFF_UD_RESET);
    await_drops(1);
}

TEST_F(UdFault, ADeathWakesASleeperWhoseHandlerMayDestroyTheEndpoint)
{
    send(node.connect(peer.address()), pattern(8, 0));
    node.on_error = [&](uct_ep_h ep) { node.disconnect(ep); };
    arm(node);
    EXPECT_TRUE(sleeps_until(node, [&] { return !node.errors.empty(); }));
    EXPECT_TRUE(contains(logged(), "has lost its peer"));
}

TEST_F(UdFault, BeingGivenUpByThePeerIsAnError)
{
    uct_ep_h ep = node.connect(peer.address());

    send(ep, pattern(8, 0));
    peer.send_control(SKIFF_UD_RESET);
    expect_failure(ep, UCS_ERR_CONNECTION_RESET, "it has given this process up");
}

TEST_F(UdFault, AClosePacketAcknowledgesAndIsNoErrorUntilSomethingIsSent)
{
    uct_ep_h ep = node.connect(peer.address());

    send(ep, pattern(8, 0));
    peer.send_control(SKIFF_UD_CLOSE, 1);
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(logged(), "");
    EXPECT_EQ(try_short(ep, pattern(8, 0)), UCS_ERR_CONNECTION_RESET);
    expect_failure(ep, UCS_ERR_CONNECTION_RESET, "it has closed its interface");
}

TEST_F(UdFault, ALateCopyOfADepartedPeersFirstPacketsIsNotDeliveredAgain)
{
    for (int copy = 0; copy < 2; copy++) {
        peer.send_control(SKIFF_UD_HELLO);
        peer.send_data(0, pattern(8, 0));
        peer.send_control(SKIFF_UD_CLOSE);
    }
    expect_numbered(node, 1, 8);
    await_drops(2);
}

// Only a peer that has been forgotten is greeted afresh, and so answers a hello.
TEST_F(UdFault, ADepartedPeerIsForgottenInTime)
{
    skiff_ud_iface_addr_t departed = peer.self;

    peer.send_control(SKIFF_UD_HELLO);
    peer.send_control(SKIFF_UD_CLOSE);
    peer.receive(SKIFF_UD_ECHO);
    std::this_thread::sleep_for(1300ms);
    node.connect(add());
    peer.self = departed;
    peer.send_control(SKIFF_UD_HELLO, 0, {77, 0});
    EXPECT_EQ(receive_control(SKIFF_UD_ECHO).probe.stamp, 77U);
}

TEST_F(UdFault, ClosingSendsAClosePacketWithTheLastAcknowledgement)
{
    peer.send_control(SKIFF_UD_HELLO);
    peer.send_data(0, pattern(8, 0));
    expect_numbered(node, 1, 8);
    remove(node);
    EXPECT_EQ(receive_control(SKIFF_UD_CLOSE).header.ack, SKIFF_UD_FIRST_SEQ + 1);
}

TEST_F(UdFault, AMessageBeyondThePeersMtuGoesInPartsThatFitIt)
{
    peer.port.mtu = IBV_MTU_256;

    uct_ep_h ep = node.connect(peer.address());
    ASSERT_EQ(try_bcopy(ep, Bytes(240)), UCS_OK);
    ASSERT_EQ(try_bcopy(ep, Bytes(241)), UCS_OK);
    for (size_t length : {256, 256, 25}) {
        EXPECT_EQ(peer.receive(SKIFF_UD_DATA).size(), length);
    }
    peer.send_control(SKIFF_UD_ACK, 3);
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_THROW(add({{"TX_BUFS", "4"}}).connect(peer.address()), UctError);
    EXPECT_TRUE(contains(logged(), "has an MTU of 256: raise UCX_SKIFF_UD_TX_BUFS"));
}

TEST_F(UdFault, APartThatDoesNotFitItsMessageEndsOnlyThatPeer)
{
    for (skiff_ud_part_t part : {skiff_ud_part_t{0, 9}, {1, 100}, {0, SKIFF_UD_MAX_MESSAGE + 1}}) {
        RawUdPeer sender(node);
        Bytes payload = to_bytes(part);
        std::string log;

        payload.resize(sizeof(part) + 10);
        sender.send_control(SKIFF_UD_HELLO);
        sender.send_data(0, payload, SKIFF_UD_PART);
        progress_until([&] { return contains(log += logged(), "it is malformed"); });
    }
    EXPECT_TRUE(node.received.empty());
    pass(add().connect(node), node);
}

TEST_F(UdFault, PartsOfTwoPeersMayAlternateButNoneMayBeSkipped)
{
    const Bytes messages[] = {pattern(30, 0), pattern(20, 1)};
    RawUdPeer other(node);
    RawUdPeer *senders[] = {&peer, &other};
    uint32_t numbers[] = {0, 0};
    std::string log;
    auto send_part = [&](size_t who, uint16_t offset) {
        const Bytes &message = messages[who];
        Bytes payload = to_bytes(skiff_ud_part_t{offset, static_cast<uint16_t>(message.size())});

        payload.insert(payload.end(), message.begin() + offset, message.begin() + offset + 10);
        senders[who]->send_data(numbers[who]++, payload, SKIFF_UD_PART);
    };

    peer.send_control(SKIFF_UD_HELLO);
    other.send_control(SKIFF_UD_HELLO);
    for (int round = 0; round < 2; round++) {
        send_part(0, 0);
        send_part(1, 0);
        send_part(0, 10);
        send_part(0, 20);
        EXPECT_EQ(receive(node), messages[0]);
        send_part(1, 10);
        EXPECT_EQ(receive(node), messages[1]);
    }
    send_part(0, 0);
    send_part(0, 20);
    progress_until([&] { return contains(log += logged(), "it is malformed"); });
    EXPECT_TRUE(node.received.empty());
}

TEST_F(UdFault, AnotherWireVersionIsRefused)
{
    peer.self.version++;
    EXPECT_THROW(node.connect(peer.address()), UctError);
    EXPECT_TRUE(contains(logged(), "run one Skiff release everywhere"));
    peer.send_control(SKIFF_UD_HELLO);
    await_drops(1);
}

TEST_F(UdFault, ARouteThatIsSlowToComeIsWaitedForAndOneThatNeverComesIsAnError)
{
    Node &other = add();
    uct_ep_h ep = other.connect(other);
    PendingSend request(ep, pattern(8, 0));

    routes_to_refuse = 5;
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    expect_numbered(other, 1, 8);

    routes_to_refuse = INT32_MAX;
    ep = node.connect(other);
    EXPECT_EQ(retry([&] { return try_short(ep, pattern(8, 0)); }), UCS_ERR_UNREACHABLE);
    routes_to_refuse = 0;
    expect_failure(ep, UCS_ERR_UNREACHABLE, "cannot find a route");
}

TEST_F(UdFault, MessagesThatWillNeverComeAreAnErrorEvenWithNoEndpoint)
{
    std::string log;

    peer.send_control(SKIFF_UD_HELLO);
    peer.sent = 1;
    peer.send_control(SKIFF_UD_CLOSE);
    progress_until([&] { return contains(log += logged(), "it has closed its interface"); });

    RawUdPeer dying(node);
    dying.send_control(SKIFF_UD_HELLO);
    dying.send_data(1, pattern(8, 0));
    progress_until([&] { return contains(log += logged(), "it answered no probe"); });
    EXPECT_TRUE(node.received.empty());
}

TEST_F(UdFault, ASleeperWhoseBuffersAreAllHeldBehindAGapTakesThePacketThatFillsIt)
{
    Node &small = add({{"RX_QUEUE_LEN", "64"}});
    RawUdPeer sender(small);

    sender.send_control(SKIFF_UD_HELLO);
    for (uint32_t number = 1; number <= 32; number++) {
        sender.send_data(number, pattern(8, number));
        sender.receive(SKIFF_UD_ACK);
    }
    arm(small);
    sender.send_data(0, pattern(8, 0));
    ASSERT_TRUE(sleeps_until(small, [&] { return !small.received.empty(); }));
    expect_numbered(small, 33, 8);
}

TEST_F(UdFault, APathThatPassesProbesAndNoDataIsAnErrorThatNamesTheMtu)
{
    uct_ep_h ep = node.connect(peer.address());
    skiff_ud_probe_t probe = {};

    send(ep, pattern(200, 0));
    progress_until([&] {
        std::this_thread::sleep_for(1ms);
        probe.time = std::chrono::steady_clock::now().time_since_epoch() / 1us;
        peer.send_control(SKIFF_UD_ECHO, 0, probe);
        return node.errors.count(ep) != 0;
    });
    expect_failure(ep, UCS_ERR_ENDPOINT_TIMEOUT, "check the MTU of the switches");
}
