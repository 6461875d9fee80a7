// Endpoints and interfaces that go away, and peers that break the protocol.
#include "fixture.h"
#include "raw_peer.h"

#include <fstream>
#include <thread>

namespace
{

using Close = RcPathTest;
using SharedReceives = RcPathTest;

class Misbehaviour : public RcTest
{
protected:
    void expect_failure(const std::function<void(RawPeer &)> &misbehave, const std::string &cause)
    {
        Node &node = add();
        RawPeer peer(node);
        std::string log;

        peer.connect();
        misbehave(peer);
        progress_until([&] { return !(log = logged()).empty(); });
        EXPECT_TRUE(contains(log, cause));
        EXPECT_TRUE(node.received.empty());
        pass(add().connect(node), node);
    }
};

// A peer that ends without sending CLOSE, as a killed process does.
class Vanishing : public RcTest
{
protected:
    void SetUp() override
    {
        RcTest::SetUp();
        peer->hello.window = 1;
        peer->connect();
        peer->send(SKIFF_RC_AM + Node::AM_ID);
        receive(a);
    }

    void vanish_with_the_credit()
    {
        send(ep, Bytes(8));
        ASSERT_EQ(flush(ep), UCS_OK);
        peer.reset();
    }

    void expect_report()
    {
        progress_until([&] { return a.errors.count(ep) == 1; });
        EXPECT_TRUE(contains(logged(), "the peer has ended"));
    }

    // RDMA-CM tells of a process that has ended. Otherwise the device has to time out.
    ucs_status_t status() const
    {
        return calls_rdmacm(a) ? UCS_ERR_CONNECTION_RESET : UCS_ERR_ENDPOINT_TIMEOUT;
    }

    Node &a = add({{"TIMEOUT", "100ms"}, {"RETRY_COUNT", "3"}});
    std::unique_ptr<RawPeer> peer = std::make_unique<RawPeer>(a);
    uct_ep_h ep = a.connect(peer->address());
};

// The transport marks its rings and buffers MADV_DONTFORK, which tells them from the heap.
size_t kib_of_buffers()
{
    std::ifstream smaps("/proc/self/smaps");
    size_t size = 0;
    size_t total = 0;

    for (std::string line; std::getline(smaps, line);) {
        if (line.rfind("Size:", 0) == 0) {
            size = std::stoul(line.substr(strlen("Size:")));
        } else if (line.rfind("VmFlags:", 0) == 0 && contains(line, " dc")) {
            total += size;
        }
    }
    return total;
}

} // namespace

TEST_P(Close, WhatWasSentArrivesThoughTheSenderClosesAtOnce)
{
    Node &b = add();

    for (size_t length : {16, 3000}) {
        Node &a = add({{"LINGER", "60s"}});
        uct_ep_h ep = a.connect(b);

        for (int i = 0; i < 40; i++) {
            pass(ep, b);
        }
        ASSERT_EQ(flush(ep), UCS_OK);

        size_t count = flood(ep, length);
        remove(a);
        EXPECT_GT(count, shares_receives() ? 50U : 16U);
        expect_numbered(b, count, length);
    }
}

TEST_P(Close, APeerThatLeavesIsNoErrorUntilItIsSentTo)
{
    Node &a = add({{"RING_IDLE", "1ms"}});
    Node &b = add();
    uct_ep_h ep = a.connect(b);
    uct_ep_h back = b.connect(a);

    for (int i = 0; i < 40; i++) {
        pass(ep, b);
        pass(back, a);
    }
    remove(b);
    EXPECT_FALSE(happens_within(100ms, [&] { return progress(), !a.errors.empty(); }));
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(logged(), "");

    a.on_error = [&](uct_ep_h failed) { a.disconnect(failed); };
    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_CONNECTION_RESET);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "to process " + std::to_string(getpid()) + " on "));
}

// Its CLOSE is already on the way, but the sender has not progressed to see it.
TEST_P(Close, AMessageToAPeerThatHasJustClosedIsReported)
{
    for (int earlier : {1, 40}) {
        Node &a = add();
        Node &b = add();
        uct_ep_h ep = a.connect(b);

        for (int i = 0; i < earlier; i++) {
            pass(ep, b);
        }
        ASSERT_EQ(flush(ep), UCS_OK);
        remove(b);
        try_short(ep, Bytes(8));
        progress_until([&] { return a.errors.count(ep) == 1; });
        EXPECT_EQ(flush(ep), UCS_ERR_CONNECTION_RESET);
        EXPECT_TRUE(contains(logged(), "has failed"));
    }
}

TEST_P(Close, AKeepaliveToAPeerThatHasJustClosedIsReported)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    pass(ep, b);
    ASSERT_EQ(flush(ep), UCS_OK);
    remove(b);
    uct_ep_check(ep, 0, nullptr);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "has failed"));
}

TEST_P(Close, WhatHadArrivedWhenThePeerClosedIsNoLossThoughItWasNotRead)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    for (int i = 0; i < 40; i++) {
        pass(ep, b);
    }
    for (int i = 0; i < 10; i++) {
        send(ep, Bytes(8));
    }
    wait_until([&] { return a.progress(), uct_ep_flush(ep, 0, nullptr) == UCS_OK; });
    std::this_thread::sleep_for(20ms); // a write may land after it has completed
    remove(b);
    EXPECT_FALSE(happens_within(100ms, [&] { return progress(), !a.errors.empty(); }));
}

TEST_P(Close, ACancellingFlushWaitsForAPutSoThatItsTargetMayBeFreed)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h sibling = a.connect(b);
    Region remote = b.allocate(4096);

    pass(sibling, b);
    for (uint64_t round = 0; round < 20; round++) {
        uct_ep_h ep = a.connect(b);
        Bytes data = pattern(200, round);

        ASSERT_EQ(UCS_OK, retry([&] {
                      return uct_ep_put_short(ep, data.data(), data.size(), remote.address(),
                                              remote.rkey);
                  }));
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                      return uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, completion);
                  }));
        ASSERT_EQ(remote.contents(0, data.size()), data);
        a.disconnect(ep);
    }
    pass(sibling, b);
}

TEST_P(Close, PeersThatComeAndGoLeaveNoRingOrReceiveBufferBehind)
{
    Node &hub = add({{"RX_QUEUE_LEN", "32"}, {"MAX_RINGS", "1"}, {"RING_IDLE", "1000s"}});
    size_t early = 0;

    for (int visitor = 0; visitor < 50; visitor++) {
        Node &spoke = add({{"RX_QUEUE_LEN", "32"}, {"TX_BUFS", "8"}});
        uct_ep_h ep = spoke.connect(hub);

        GetParam() ? earn_ring(ep, spoke, hub) : pass(ep, hub);
        remove(spoke);
        early = visitor == 9 ? kib_of_buffers() : early;
    }
    ASSERT_GT(early, 0U);

    // A timer frees closed connections, and most progress calls do not read the clock.
    auto has_shrunk = [&] {
        for (int call = 0; call < 1000; call++) {
            hub.progress();
        }
        return kib_of_buffers() <= early;
    };
    EXPECT_TRUE(happens_within(10s, has_shrunk))
        << kib_of_buffers() << " KiB, and " << early << " KiB after ten peers";
}

TEST_P(Close, AnEndpointCanGoWithZeroCopyInFlightAndSpareItsSibling)
{
    Node &a = add({{"LINGER", "60s"}});
    Node &b = add();
    uct_ep_h sibling = a.connect(b);
    Region local = a.allocate(65536);
    Region remote = b.allocate(65536);
    uct_iov_t iov = local.iov(0, std::min<size_t>(a.attr.cap.get.max_zcopy, 65536));

    pass(sibling, b);
    for (size_t round = 0; round < 20; round++) {
        uct_ep_h ep = a.connect(b);
        Completion completion;

        remote.fill(pattern(65536, round));
        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_get_zcopy(ep, &iov, 1, remote.address(), remote.rkey,
                                              &completion);
                  }));
        a.disconnect(ep);
        EXPECT_TRUE(completion.done());
        EXPECT_EQ(completion.status, UCS_ERR_CANCELED);

        local.fill(Bytes(65536)); // the memory is the caller's again
        pass(sibling, b);
        ASSERT_EQ(flush(sibling), UCS_OK);
        ASSERT_TRUE(local.contents(0, 65536) == Bytes(65536));
    }
}

TEST_P(Close, ACancellingFlushEndsOnlyItsOwnEndpoint)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    for (int i = 0; i < 40; i++) {
        pass(ep, b);
    }
    EXPECT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                  return uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, completion);
              }));
    pass(a.connect(b), b);
    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_CANCELED);
}

TEST_P(Close, APutThatMissedAClosingPeerFailsItsFlush)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);
    Region remote = b.allocate(4096);

    pass(ep, b);
    remove(b);
    ASSERT_EQ(uct_ep_put_short(ep, "x", 1, remote.address(), remote.rkey), UCS_OK);
    a.progress(); // receives CLOSE
    EXPECT_NE(flush(ep), UCS_OK);
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "has failed"));
}

TEST_P(SharedReceives, WhatAStalledReceiverHasNotTakenIsReportedAndHoldsUpNoCancel)
{
    Node &a = add({{"LINGER", "50ms"}});
    Node &b = add({{"RX_QUEUE_LEN", "32"}, {"WINDOW", "128"}, {"LINGER", "0"}});
    uct_ep_h ep = a.connect(b);

    pass(ep, b);
    ASSERT_GT(flood(ep, 5000), 32U);
    EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, nullptr), UCS_OK);
    remove(a);
    EXPECT_TRUE(contains(logged(), "has not confirmed all that was sent"));
}

SKIFF_ON_BOTH_PATHS(Close);
SKIFF_ON_BOTH_PATHS(SharedReceives);

TEST_F(Vanishing, FailsWhatIsSentAfterwards)
{
    peer.reset();
    try_short(ep, Bytes(8));
    EXPECT_EQ(flush(ep), status());
    expect_report();
}

TEST_F(Vanishing, WithOurCreditFailsAPendingRequest)
{
    PendingSend request(ep, Bytes(8));

    vanish_with_the_credit();
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    a.on_error = [](uct_ep_h failed) {
        uct_ep_pending_purge(
            failed, [](uct_pending_req_t *, void *) {}, nullptr);
    };
    expect_report();
}

TEST_F(Vanishing, WithOurCreditFailsASenderThatOnlyRetries)
{
    vanish_with_the_credit();
    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), status());
    expect_report();
}

TEST_F(Vanishing, BeforeAPutIsKnownToBeVisibleFailsARemoteFlush)
{
    Region local = a.allocate(4096);
    uct_iov_t iov = local.iov(0, 8);

    ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                  return uct_ep_put_zcopy(ep, &iov, 1, peer->hello.probe_address,
                                          peer->hello.probe_rkey, completion);
              }));
    peer.reset();
    EXPECT_EQ(status(), finish([&](uct_completion_t *completion) {
                  return uct_ep_flush(ep, UCT_FLUSH_FLAG_REMOTE, completion);
              }));
    expect_report();
}

TEST_F(Misbehaviour, AMessageOutOfSequenceEndsOnlyThatConnection)
{
    expect_failure(
        [](RawPeer &peer) {
            peer.seq++;
            peer.send(SKIFF_RC_AM + Node::AM_ID);
        },
        "out of sequence");
}

TEST_F(Misbehaviour, NothingIsDeliveredBehindAMessageThatLiesAboutItsLength)
{
    expect_failure(
        [](RawPeer &peer) {
            peer.send(SKIFF_RC_AM + Node::AM_ID, Bytes(8), 60000);
            peer.seq--;
            peer.send(SKIFF_RC_AM + Node::AM_ID);
        },
        "wrong length");
}

TEST_F(Misbehaviour, AnUnknownTypeIsNotTakenForAHandler)
{
    expect_failure([](RawPeer &peer) { peer.send(SKIFF_RC_AM + SKIFF_RC_AM_IDS); }, "unknown type");
}

TEST_F(Misbehaviour, AMalformedRingIsNotWrittenTo)
{
    expect_failure([](RawPeer &peer) { peer.send(SKIFF_RC_GRANT, Bytes(24, 0xff)); }, "malformed");
}

TEST_F(Misbehaviour, ARingThatWasNeverGrantedCannotBeReleased)
{
    expect_failure([](RawPeer &peer) { peer.send(SKIFF_RC_RELEASE); }, "not asked for");
}
