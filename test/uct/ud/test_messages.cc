// skiff_ud between real interfaces. All of this holds on a network that loses and reorders, too.
#include "uct/fixture.h"

#include <set>

namespace
{

class Ud : public UctTest
{
protected:
    static constexpr size_t ROOM = 32; // for packets that b has not looked at

    Ud() : UctTest("skiff_ud") {}

    // Or a close packet that is lost would leave the last acknowledgement owed for good.
    void TearDown() override
    {
        for (Node &node : nodes) {
            progress_until([&] { return uct_iface_flush(node.iface, 0, nullptr) == UCS_OK; });
        }
        UctTest::TearDown();
    }

    // Sends as a program does whose peer computes: only the sender progresses.
    static size_t fill(Node &sender, uct_ep_h to, size_t length)
    {
        size_t count = 0;

        while (happens_within(count <= ROOM ? 60s : 100ms, [&] {
            sender.progress();
            return try_short(to, pattern(length, count)) == UCS_OK;
        })) {
            if (++count == 100000) {
                throw std::runtime_error("nothing stops the sender");
            }
        }
        return count;
    }

    Node &a = add();
    Node &b = add({{"RX_QUEUE_LEN", std::to_string(2 * ROOM)}});
    uct_ep_h ep = a.connect(b);
};

} // namespace

TEST_F(Ud, EveryLengthArrivesWhole)
{
    for (size_t length = 0; length <= a.attr.cap.am.max_bcopy; length += length < 300 ? 1 : 199) {
        Bytes message = pattern(length, length);

        ASSERT_EQ(retry([&] { return try_bcopy(ep, message); }), UCS_OK);
        ASSERT_EQ(receive(b), message);
        if (length >= 8 && length <= a.attr.cap.am.max_short) {
            pass(ep, b, length);
        }
    }

    Bytes longest = pattern(a.attr.cap.am.max_bcopy, 0);
    ASSERT_EQ(retry([&] { return try_bcopy(ep, longest); }), UCS_OK);
    EXPECT_EQ(receive(b), longest);
}

TEST_F(Ud, PeersWithLargerMtusSendEveryLengthToOneWithTheSmallest)
{
    Node &narrow = add({{"MTU", "256"}});
    const uct_ep_h eps[] = {a.connect(narrow), add({{"TX_QUEUE_LEN", "8"}}).connect(narrow)};
    std::multiset<Bytes> expected;

    for (size_t length = 230; length <= a.attr.cap.am.max_bcopy; length += length < 480 ? 5 : 97) {
        for (size_t i = 0; i < 2; i++) {
            Bytes message = pattern(i == 0 ? length : a.attr.cap.am.max_bcopy, length + i);

            ASSERT_EQ(retry([&] { return try_bcopy(eps[i], message); }), UCS_OK);
            expected.insert(message);
        }
    }
    progress_until([&] { return narrow.received.size() == expected.size(); });
    EXPECT_TRUE(std::multiset<Bytes>(narrow.received.begin(), narrow.received.end()) == expected);
    EXPECT_GE(narrow.attr.cap.am.max_zcopy, a.attr.cap.am.max_bcopy) << "UCP's copy would overflow";
    pass(narrow.connect(a), a, 240);
}

TEST_F(Ud, AShortMessageIsGatheredFromItsParts)
{
    Bytes message = pattern(100, 1);
    const uct_iov_t iov[] = {{message.data(), 30, nullptr, 0, 1},
                             {nullptr, 0, nullptr, 0, 1},
                             {&message[30], 70, nullptr, 0, 1}};

    ASSERT_EQ(retry([&] { return uct_ep_am_short_iov(ep, Node::AM_ID, iov, 3); }), UCS_OK);
    EXPECT_EQ(receive(b), message);
}

TEST_F(Ud, WhatIsPastALimitIsRefusedAndTheEndpointGoesOn)
{
    EXPECT_EQ(try_short(ep, Bytes(a.attr.cap.am.max_short + 1)), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "length is 241, and the limit is 240"));
    EXPECT_EQ(uct_ep_am_short(ep, UCT_AM_ID_MAX, 0, nullptr, 0), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "id is 32"));
    pass(ep, b);
}

TEST_F(Ud, StreamsInBothDirectionsAndToItselfKeepTheirOrderAcrossTheWrap)
{
    Node &c = add({{"TX_INLINE", "0"}, {"TX_QUEUE_LEN", "9"}, {"TX_BUFS", "7"}});
    const uct_ep_h streams[] = {ep, b.connect(a), c.connect(c)};

    for (size_t number = 0; number < 600; number++) {
        for (uct_ep_h stream : streams) {
            send(stream, pattern(200, number));
        }
    }
    for (Node *node : {&a, &b, &c}) {
        expect_numbered(*node, 600, 200);
        EXPECT_EQ(node->counters().send_sent, 600U);
        EXPECT_EQ(node->counters().send_received, 600U);
    }
}

TEST_F(Ud, AHandlerMaySend)
{
    uct_ep_h back = b.connect(a);

    b.on_message = [&](const Bytes &message) { EXPECT_EQ(try_short(back, message), UCS_OK); };
    pass(ep, a);
}

TEST_F(Ud, EndpointsToOnePeerShareItsOrderAndComeAndGo)
{
    for (size_t number = 0; number < 50; number++) {
        uct_ep_h brief = a.connect(b);

        send(number % 2 == 0 ? ep : brief, pattern(16, number));
        a.disconnect(brief);
    }
    expect_numbered(b, 50, 16);
}

TEST_F(Ud, APeerThatComputesTakesABoundedAmountAndIsNotDeclaredDead)
{
    Node &impatient = add({{"TIMEOUT", "400ms"}});
    uct_ep_h to_b = impatient.connect(b);

    pass(ep, b); // b registers its buffers for its first peer, which can take seconds in a guest

    size_t count = fill(impatient, to_b, 64);

    EXPECT_LE(count, ROOM + 128);
    EXPECT_FALSE(happens_within(1200ms, [&] {
        impatient.progress();
        return !impatient.errors.empty();
    }));
    expect_numbered(b, count, 64);
}

TEST_F(Ud, APeerThatComputesStillAcknowledges)
{
    send(ep, pattern(8, 0));
    wait_until([&] { return a.progress(), uct_ep_flush(ep, 0, nullptr) == UCS_OK; });
    EXPECT_TRUE(b.received.empty());
}

TEST_F(Ud, ASenderThatComputesStillGetsItsMessagesThrough)
{
    size_t count = fill(a, ep, 64);

    wait_until([&] { return b.progress(), b.received.size() == count; });
    expect_numbered(b, count, 64);
}

TEST_F(Ud, AStalledPeerLeavesBuffersForTheOthers)
{
    Node &sender = add({{"TX_BUFS", "8"}});
    uct_ep_h to_a = sender.connect(a);
    size_t count = fill(sender, sender.connect(b), 64);

    for (size_t number = 0; number < 20; number++) {
        wait_until([&] {
            return a.progress(), sender.progress(), try_short(to_a, pattern(8, number)) == UCS_OK;
        });
    }
    expect_numbered(a, 20, 8);
    expect_numbered(b, count, 64);
}

TEST_F(Ud, ManySendersIntoASmallQueueLoseNothing)
{
    std::vector<std::pair<uct_ep_h, uint8_t>> streams;
    std::vector<uint8_t> next(12);
    size_t misordered = 0;

    b.on_message = [&](const Bytes &message) { misordered += message[1] != next.at(message[0])++; };
    while (streams.size() < next.size()) {
        streams.emplace_back(add({{"RX_QUEUE_LEN", "64"}, {"TX_BUFS", "128"}}).connect(b), 0);
    }
    progress_until([&] {
        for (size_t id = 0; id < streams.size(); id++) {
            auto &[stream, sent] = streams[id];

            while (sent < 150 && try_bcopy(stream, {static_cast<uint8_t>(id), sent}) == UCS_OK) {
                sent++;
            }
        }
        return next == std::vector<uint8_t>(next.size(), 150);
    });
    EXPECT_EQ(misordered, 0U);
}

TEST_F(Ud, PendingRequestsKeepTheirPlaceBeforeNewSendsAndFlushes)
{
    std::list<PendingSend> waiting;
    PendingSend early(ep, pattern(8, 0));

    EXPECT_EQ(uct_ep_pending_add(ep, &early, 0), UCS_ERR_BUSY);

    size_t count = fill(a, ep, 32);
    for (; waiting.size() < 300; count++) {
        ASSERT_EQ(uct_ep_pending_add(ep, &waiting.emplace_back(ep, pattern(32, count)), 0), UCS_OK);
    }
    EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_ERR_NO_RESOURCE);
    EXPECT_EQ(uct_iface_flush(a.iface, 0, nullptr), UCS_INPROGRESS);
    send(ep, pattern(32, count++));
    expect_numbered(b, count, 32);
    progress_until([&] { return uct_iface_flush(a.iface, 0, nullptr) == UCS_OK; });
}

TEST_F(Ud, PurgingReturnsPendingRequestsUnsent)
{
    size_t count = fill(a, ep, 32);
    PendingSend request(ep, pattern(9, 0));
    std::vector<uct_pending_req_t *> purged;

    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    uct_ep_pending_purge(
        ep,
        [](uct_pending_req_t *each, void *list) {
            static_cast<std::vector<uct_pending_req_t *> *>(list)->push_back(each);
        },
        &purged);
    EXPECT_EQ(purged, std::vector<uct_pending_req_t *>{&request});
    expect_numbered(b, count, 32);
    pass(ep, b);
}

TEST_F(Ud, AFlushEndsOnlyOnceThePeerHasAll)
{
    size_t count = fill(a, ep, 32);
    Completion completion;

    ASSERT_EQ(uct_ep_flush(ep, 0, &completion), UCS_INPROGRESS);
    EXPECT_FALSE(happens_within(30ms, [&] { return a.progress(), completion.done(); }));
    progress_until([&] { return completion.done(); });
    EXPECT_EQ(completion.status, UCS_OK);
    b.progress();
    EXPECT_EQ(b.received.size(), count);
}

TEST_F(Ud, CancellingOrDestroyingAnEndpointEndsItsFlushesAndWhatWasSentStillArrives)
{
    size_t count = fill(a, ep, 32);
    uct_ep_h other = a.connect(b);
    Completion cancelled;
    Completion destroyed;

    ASSERT_EQ(uct_ep_flush(ep, 0, &cancelled), UCS_INPROGRESS);
    ASSERT_EQ(uct_ep_flush(other, 0, &destroyed), UCS_INPROGRESS);
    EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, nullptr), UCS_OK);
    EXPECT_EQ(try_short(ep, pattern(8, 0)), UCS_ERR_CANCELED);
    a.disconnect(other);
    a.progress();
    EXPECT_EQ(std::pair(cancelled.status, destroyed.status),
              std::pair(UCS_ERR_CANCELED, UCS_ERR_CANCELED));
    expect_numbered(b, count, 32);
}

TEST_F(Ud, AFlushsCompletionMayDestroyItsEndpoint)
{
    static std::function<void()> on_done;
    Completion first;
    Completion second;

    fill(a, ep, 32);
    on_done = [&] { a.disconnect(ep); };
    first.func = [](uct_completion_t *) { on_done(); };
    ASSERT_EQ(uct_ep_flush(ep, 0, &first), UCS_INPROGRESS);
    ASSERT_EQ(uct_ep_flush(ep, 0, &second), UCS_INPROGRESS);
    progress_until([&] { return second.done(); });
    EXPECT_EQ(std::pair(first.status, second.status), std::pair(UCS_OK, UCS_ERR_CANCELED));
}

TEST_F(Ud, AFlushThatIsCancelledMayFlushTheInterface)
{
    static uct_iface_h iface;
    Completion completion;

    fill(a, ep, 32);
    iface = a.iface;
    completion.func = [](uct_completion_t *) {
        EXPECT_EQ(uct_iface_flush(iface, 0, nullptr), UCS_INPROGRESS);
    };
    ASSERT_EQ(uct_ep_flush(ep, 0, &completion), UCS_INPROGRESS);
    a.disconnect(ep);
    EXPECT_TRUE(completion.done());
}

TEST_F(Ud, ClosingWaitsForWhatWasSent)
{
    Node &brief = add({{"LINGER", "30s"}});
    uct_ep_h to_b = brief.connect(b);

    for (size_t number = 0; number < 10; number++) {
        ASSERT_EQ(try_short(to_b, pattern(8, number)), UCS_OK);
    }
    remove(brief);
    expect_numbered(b, 10, 8);
}

TEST_F(Ud, ASleeperIsWokenByAMessageAndByTheEndOfItsFlush)
{
    Completion completion;

    for (size_t number = 0; number < 20; number++) {
        arm(b);
        std::this_thread::sleep_for(number * 1ms); // some find the background thread asleep too
        wait_until([&] { return try_short(ep, pattern(8, number)) == UCS_OK; });
        ASSERT_TRUE(sleeps_until(b, [&] { return b.received.size() > number; }));
    }

    size_t count = fill(a, ep, 32);
    ASSERT_EQ(uct_ep_flush(ep, 0, &completion), UCS_INPROGRESS);
    arm(b);
    ASSERT_TRUE(sleeps_until(b, [&] { return b.received.size() == 20 + count; }));
    arm(a);
    EXPECT_TRUE(sleeps_until(a, [&] { return completion.done(); }));
}

TEST_F(Ud, AQuietInterfaceDoesNotWakeItsSleeper)
{
    arm(b);
    EXPECT_FALSE(wakes(b, 50ms));
}

TEST_F(Ud, ASettingOutOfRangeIsRefusedByNameWithItsRange)
{
    const Settings bad = {{"WINDOW", "257"}, {"RX_QUEUE_LEN", "16"}, {"TX_QUEUE_LEN", "inf"},
                          {"TX_BUFS", "0"},  {"TX_INLINE", "1m"},    {"MIN_TIMEOUT", "0"},
                          {"TICK", "1s"},    {"TIMEOUT", "1ms"},     {"LINGER", "-1s"}};

    for (const auto &setting : bad) {
        EXPECT_THROW(add({setting}), UctError) << setting.first;
        EXPECT_TRUE(contains(logged(), "UCX_SKIFF_UD_" + setting.first + " must be from "));
    }
}
