// A link that drops, on the simulated device.
#include "calls.h"
#include "fixture.h"

namespace
{

class Link : public FaultTest
{
protected:
    void TearDown() override
    {
        set_link(true);
        FaultTest::TearDown();
    }

    Node &add_impatient()
    {
        if (is_hybrid()) {
            return add({{"THRESH", "2"},
                        {"RC_TIMEOUT", "30ms"},
                        {"RC_LINGER", "0"},
                        {"UD_TIMEOUT", "300ms"},
                        {"UD_LINGER", "0"}});
        }
        return add(
            is_rc() ? Settings{{"TIMEOUT", "30ms"}, {"CONNECT_TIMEOUT", "300ms"}, {"LINGER", "0"}}
                    : Settings{{"TIMEOUT", "300ms"}, {"LINGER", "0"}});
    }

    // The error must come with no further call but progress. Returns the log.
    std::string await_failure(Node &node, uct_ep_h ep)
    {
        progress_until([&] { return node.errors.count(ep) == 1; });
        EXPECT_EQ(node.errors[ep], UCS_ERR_ENDPOINT_TIMEOUT);
        return logged();
    }
};

} // namespace

TEST_P(Link, ThatReturnsWithinTheBudgetCostsNoMessage)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    for (int outage = 0; outage < 2; outage++) { // in the handshake, and then with a ring
        set_link(false);

        size_t count = flood(ep, 100);
        EXPECT_FALSE(happens_within(200ms, [&] { return progress(), !b.received.empty(); }));
        set_link(true);
        for (; count < 500; count++) {
            send(ep, pattern(100, count));
        }
        expect_numbered(b, count, 100);
    }
    EXPECT_EQ(flush(ep), UCS_OK);
}

TEST_P(Link, ThatStaysDownFailsASenderThatOnlyWaits)
{
    Node &a = add_impatient();
    Node &b = add_impatient();
    uct_ep_h ep = a.connect(b);

    pass(ep, b);
    ASSERT_EQ(flush(ep), UCS_OK);
    set_link(false);

    long reads = reads_posted();
    send(ep, Bytes(8));
    EXPECT_TRUE(contains(await_failure(a, ep), "the link to it is down"));
    EXPECT_TRUE(b.received.empty());

    // Software iWARP can overlook the first, and then sees it only once another has come.
    EXPECT_EQ(reads_posted() - reads > 1, device.iwarp);
}

// Software iWARP can end the connection as it answers a read of 32 bytes or fewer.
TEST_P(Link, CarriesNoShortReadOnIwarp)
{
    Node &a = add_small();
    Node &b = add_small();
    uct_ep_h ep = a.connect(b);
    long reads = reads_posted();

    pass(ep, b);
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(reads_posted() > reads && last_read_length() > 32, device.iwarp);
    EXPECT_EQ(a.attr.cap.get.min_zcopy > 32, device.iwarp);
    if (!device.iwarp) {
        return;
    }

    Region local = a.allocate(4096);
    Region remote = b.allocate(4096);
    for (size_t length = 1; length <= 40; length++) {
        uct_iov_t iov = local.iov(0, length);
        Bytes got;

        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *comp) {
                      return uct_ep_get_bcopy(ep, unpack_bytes, &got, length, remote.address(50),
                                              remote.rkey, comp);
                  }));
        EXPECT_GT(last_read_length(), 32U) << "a buffered get of " << length;
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *comp) {
                      return uct_ep_get_zcopy(ep, &iov, 1, remote.address(50), remote.rkey, comp);
                  }));
        EXPECT_GT(last_read_length(), 32U) << "a zero-copy get of " << length;
    }
}

TEST_P(Link, ThatBreaksUnderAPostIsTakenForAHangUpOnIwarp)
{
    for (int error : {-1, EPIPE, ENOTCONN, EINVAL, ENOMEM}) {
        Node &a = add_small({{"LINGER", "0"}});
        Node &b = add_small({{"LINGER", "0"}});
        uct_ep_h ep = a.connect(b);
        bool hang_up = device.iwarp && error != EINVAL && error != ENOMEM;

        pass(ep, b);
        ASSERT_EQ(flush(ep), UCS_OK);
        fail_call(1, error);
        ucs_status_t status = try_short(ep, Bytes(8));
        fail_call(0);
        a.progress();
        EXPECT_EQ(status == UCS_ERR_CONNECTION_RESET, hang_up) << error;
        EXPECT_EQ(logged().find("hung up") != std::string::npos, hang_up) << error;
        nodes.clear();
        logged();
    }
}

TEST_P(Link, ThatStaysDownWakesASenderThatSleeps)
{
    Node &a = add_impatient();
    Node &b = add_impatient();
    uct_ep_h ep = a.connect(b);

    pass(ep, b);
    ASSERT_EQ(flush(ep), UCS_OK);
    set_link(false);
    send(ep, Bytes(8));
    arm(a);
    EXPECT_TRUE(sleeps_until(a, [&] { return !a.errors.empty(); }));
    await_failure(a, ep);
}

TEST_P(Link, ThatIsDownLetsNoFlushSucceed)
{
    Node &a = add_impatient();
    Node &b = add_impatient();
    uct_ep_h ep = a.connect(b);

    pass(ep, b);
    set_link(false);
    send(ep, Bytes(8));
    EXPECT_EQ(flush(ep), UCS_ERR_ENDPOINT_TIMEOUT);
    await_failure(a, ep);
}

TEST_P(Link, ThatIsDownFailsACheckThatPassedBeforeAndDeliveredNothing)
{
    Node &a = add_impatient();
    Node &b = add_impatient();
    uct_ep_h ep = a.connect(b);
    auto check = [&](uct_completion_t *completion) { return uct_ep_check(ep, 0, completion); };

    EXPECT_EQ(finish(check), UCS_OK);
    pass(ep, b);
    ASSERT_EQ(flush(ep), UCS_OK);
    set_link(false);
    EXPECT_EQ(finish(check), UCS_ERR_ENDPOINT_TIMEOUT);
    await_failure(a, ep);
}

TEST_P(Link, ThatIsDownFromTheStartFailsTheConnectWithBothAddresses)
{
    Node &a = add_impatient();
    uct_ep_h ep = a.connect(add());

    set_link(false);
    retry([&] { return try_short(ep, Bytes(8)); });

    std::string log = await_failure(a, ep);
    std::string kind = device.iwarp ? "127.0.0.1" : "ID "; // a LID or a GID
    EXPECT_NE(log.find(kind), log.rfind(kind)) << log;
}

SKIFF_ON_ALL_TRANSPORTS(Link);
