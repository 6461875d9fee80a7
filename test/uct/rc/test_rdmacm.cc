// What is particular to connecting through RDMA-CM. All other suites run that way too.
#include "common/bytes.h"
#include "fixture.h"
#include "raw_peer.h"

namespace
{

class Rdmacm : public RcTest
{
protected:
    Node &add(Settings settings = {})
    {
        settings["CONNECT"] = "rdmacm";
        return RcTest::add(settings);
    }

    // Sends until that fails, and returns the log.
    std::string failure(Node &node, uct_ep_h ep, ucs_status_t status)
    {
        EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), status);
        progress_until([&] { return node.errors.count(ep) == 1; });
        return logged();
    }

    static skiff_rc_hello_t refusal(RawPeer &peer, const skiff_rc_request_t &request)
    {
        Bytes answer;

        // Over TCP the end of a connection may be noticed before the reason that was sent with it.
        wait_until([&] {
            answer = peer.call(to_bytes(request));
            EXPECT_FALSE(peer.accepted);
            return !answer.empty();
        });
        answer.resize(sizeof(skiff_rc_hello_t));
        return from_bytes<skiff_rc_hello_t>(answer);
    }

    bool has_datagrams() const { return !device.iwarp && device.attr.vendor_id != QLOGIC; }

    static constexpr uint32_t QLOGIC = 0x1077;
};

} // namespace

TEST_F(Rdmacm, IsTheDefaultOnlyWhereThereAreNoDatagrams)
{
    EXPECT_EQ(calls_rdmacm(RcTest::add({{"CONNECT", "auto"}})), !has_datagrams());
    EXPECT_TRUE(calls_rdmacm(add()));
}

TEST_F(Rdmacm, EndsThatConnectInDifferentWaysAreToldSo)
{
    if (!has_datagrams()) {
        EXPECT_THROW(RcTest::add({{"CONNECT", "ud"}}), UctError);
        EXPECT_TRUE(contains(logged(), "UCX_SKIFF_RC_CONNECT=ud needs datagrams"));
        return;
    }

    Node &a = add();
    Node &b = RcTest::add({{"CONNECT", "ud"}});
    EXPECT_TRUE(contains(failure(a, a.connect(b), UCS_ERR_UNREACHABLE),
                         "its UCX_SKIFF_RC_CONNECT is ud and this process's rdmacm"));
    EXPECT_TRUE(contains(failure(b, b.connect(a), UCS_ERR_UNREACHABLE),
                         "its UCX_SKIFF_RC_CONNECT is rdmacm and this process's ud"));
}

TEST_F(Rdmacm, ACallToAnInterfaceThatHasClosedNamesBothEnds)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    remove(b);

    std::string log = failure(a, ep, UCS_ERR_CONNECTION_RESET);
    EXPECT_TRUE(contains(log, ") to the peer ("));
    EXPECT_TRUE(contains(log, "it does not listen at "));
}

TEST_F(Rdmacm, TheCalledSideCanSendThoughTheCallerNeverProgresses)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h back = b.connect(a);

    try_short(a.connect(b), Bytes(8));
    wait_until([&] { return b.progress(), b.counters().connections == 1; });
    ASSERT_EQ(try_short(back, pattern(8, 0)), UCS_OK);
    wait_until([&] { return b.progress(), uct_ep_flush(back, 0, nullptr) == UCS_OK; });
    expect_numbered(a, 1, 8);
}

TEST_F(Rdmacm, ForeignAndTruncatedRequestsAreRejectedAndCounted)
{
    Node &a = add();
    RawPeer peer(a);
    Bytes truncated = to_bytes(peer.request());

    truncated.resize(20);
    for (const Bytes &data : {Bytes(), pattern(56, 1), truncated}) {
        peer.call(data);
        EXPECT_FALSE(peer.accepted);
    }
    EXPECT_EQ(a.counters().foreign_dropped, 3U);
    pass(add().connect(a), a);
}

TEST_F(Rdmacm, ARequestOfAnotherVersionOrForAnotherInterfaceIsRefusedWithTheReason)
{
    RawPeer peer(add());
    skiff_rc_request_t request = peer.request();

    request.version = 77;
    EXPECT_EQ(refusal(peer, request).refusal, SKIFF_RC_REFUSED_VERSION);
    request = peer.request();
    request.to_id++;
    EXPECT_EQ(refusal(peer, request).refusal, SKIFF_RC_REFUSED_STALE);
}

TEST_F(Rdmacm, AStaleRequestLeavesTheConnectionAloneAndANewOneReplacesIt)
{
    Node &a = add({{"LINGER", "0"}});
    RawPeer peer(a);
    RawPeer again(a);

    peer.connect();
    again.hello.from = peer.hello.from;
    EXPECT_EQ(refusal(again, again.request()).refusal, SKIFF_RC_REFUSED_CROSSED);
    peer.send(SKIFF_RC_AM + Node::AM_ID, {1});
    EXPECT_EQ(receive(a), Bytes{1});

    again.hello.incarnation++;
    again.connect();
    again.send(SKIFF_RC_AM + Node::AM_ID, {2});
    EXPECT_EQ(receive(a), Bytes{2});
}

TEST_F(Rdmacm, ACallerThatSendsNoHelloDoesNotHangASender)
{
    Node &a = add({{"CONNECT_TIMEOUT", "1s"}});
    RawPeer peer(a);

    peer.call(to_bytes(peer.request()));
    ASSERT_TRUE(peer.accepted);
    EXPECT_TRUE(
        contains(failure(a, a.connect(peer.address()), UCS_ERR_ENDPOINT_TIMEOUT), "sent no hello"));
}

TEST_F(Rdmacm, AMessageInPlaceOfTheHelloIsNotDelivered)
{
    Node &a = add();
    RawPeer peer(a);
    std::string log;

    peer.call(to_bytes(peer.request()));
    peer.send(SKIFF_RC_AM + Node::AM_ID, Bytes(200));
    progress_until([&] { return contains(log += logged(), "it sent no hello"); });
    EXPECT_TRUE(a.received.empty());
}
