// Active messages arrive whole and in order, whichever call sends them and whichever path they
// take.
#include "fixture.h"

namespace
{

class Am : public RcPathTest
{
protected:
    enum Call {
        SHORT,
        SHORT_IOV,
        BCOPY,
        ZCOPY,
        CALLS
    };

    void send_by(Call call, uct_ep_h ep, const Bytes &message, const Region &scratch)
    {
        size_t third = message.size() / 3;
        uct_iov_t iov[] = {scratch.iov(0, third), scratch.iov(third, third), scratch.iov(0, 0),
                           scratch.iov(2 * third, message.size() - 2 * third)};

        scratch.fill(message);
        if (call == SHORT || (call == ZCOPY && device.attr.max_sge < 4)) {
            send(ep, message);
            return;
        }
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                      if (call == ZCOPY) {
                          return uct_ep_am_zcopy(ep, Node::AM_ID, message.data(), third, &iov[1], 3,
                                                 0, completion);
                      }
                      return call == BCOPY ? try_bcopy(ep, message)
                                           : uct_ep_am_short_iov(ep, Node::AM_ID, iov, 4);
                  }));
    }

    // Mostly small, and now and then past the inline limit or the ring's.
    void stream(Node &a, Node &b, size_t count)
    {
        Node *nodes[] = {&a, &b};
        uct_ep_h eps[] = {a.connect(b), b.connect(a)};
        Region scratch[] = {a.allocate(65536), b.allocate(65536)};
        std::deque<Bytes> expected[2];
        Random random;

        for (size_t number = 0; number < count; number++) {
            size_t from = number / 300 % 3 == 2 ? random.between(0, 1) : number / 300 % 3;
            size_t limit = random.percent(90) ? 250 : a.attr.cap.am.max_bcopy;

            expected[1 - from].push_back(pattern(random.between(0, limit), number));
            send_by(random.percent(80) ? SHORT : static_cast<Call>(random.between(0, CALLS - 1)),
                    eps[from], expected[1 - from].back(), scratch[from]);
            if (random.percent(10)) {
                nodes[random.between(0, 1)]->progress();
            }
        }
        for (size_t to = 0; to < 2; to++) {
            for (const Bytes &message : expected[to]) {
                ASSERT_EQ(receive(*nodes[to]), message);
            }
            EXPECT_EQ(nodes[to]->counters().ring_received != 0, GetParam());
        }
    }
};

} // namespace

TEST_P(Am, EachCallCarriesEverySizeAroundEachLimit)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);
    Region scratch = a.allocate(65536);
    size_t most = a.attr.cap.am.max_bcopy;

    for (auto [low, high] : {std::pair<size_t, size_t>(0, 260), {4088, 4104}, {most - 6, most}}) {
        for (size_t length = low; length <= high; length++) {
            for (Call call : {SHORT, SHORT_IOV, BCOPY, ZCOPY}) {
                send_by(call, ep, pattern(length, length + call), scratch);
                ASSERT_EQ(receive(b), pattern(length, length + call)) << "call " << call;
            }
        }
    }
}

TEST_P(Am, ARandomStreamKeepsItsOrderBothWays)
{
    stream(add(), add(), 6000);
}

TEST_P(Am, ARandomStreamKeepsItsOrderWithEveryQueueAtItsShortest)
{
    Settings tight = {{"RING_SIZE", "4k"},   {"WINDOW", "1"},  {"RX_QUEUE_LEN", "32"},
                      {"TX_QUEUE_LEN", "8"}, {"TX_BUFS", "2"}, {"RING_THRESH", "1"}};

    stream(add(tight), add(tight), 2000);
}

TEST_P(Am, ARandomStreamKeepsItsOrderWithoutInlineData)
{
    stream(add({{"TX_INLINE", "0"}}), add({{"TX_INLINE", "24"}}), 2000);
}

TEST_P(Am, ARandomStreamKeepsItsOrderWhileRingsComeAndGo)
{
    Settings restless = {{"RING_IDLE", "1ms"}, {"RING_THRESH", "2"}};

    stream(add(restless), add(restless), 4000);
}

TEST_P(Am, SequenceNumbersWrap)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    for (size_t number = 0; number < 66000; number++) {
        send(ep, pattern(8, number));
    }
    expect_numbered(b, 66000, 8);
}

TEST_P(Am, AHandlerMayAnswerAtOnce)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h there = a.connect(b);
    uct_ep_h back = b.connect(a);

    pass(back, a);
    b.on_message = [&](const Bytes &message) { EXPECT_EQ(try_short(back, message), UCS_OK); };
    for (size_t length = 8; length < 400; length++) {
        pass(there, a, length);
    }
}

TEST_P(Am, AnInterfaceCanSendToItself)
{
    Node &a = add();
    uct_ep_h ep = a.connect(a);

    for (size_t number = 0; number < 2000; number++) {
        send(ep, pattern(100, number));
    }
    expect_numbered(a, 2000, 100);
    EXPECT_EQ(a.counters().ring_received != 0, GetParam());
}

TEST_P(Am, WhatIsReportedAsSentArrivesWithNoFurtherCall)
{
    Node &a = add();
    Node &b = add(short_of_receives());
    uct_ep_h ep = a.connect(b);
    uct_ep_h back = b.connect(a);

    for (size_t length : {16, 1000, 8000}) {
        for (int i = 0; i < 40; i++) {
            pass(ep, b);
        }
        pass(back, a); // returns all of b's credits, which a flush does not wait for
        ASSERT_EQ(flush(ep), UCS_OK);

        size_t count = flood(ep, length);
        ASSERT_GT(count, shares_receives() ? 32U : 16U);
        wait_until([&] { return b.progress(), b.received.size() == count; });
        expect_numbered(b, count, length);
    }
}

TEST_P(Am, ABadIdOrLengthIsRefusedAndNothingIsSent)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);

    for (int i = 0; i < 40; i++) {
        pass(ep, b);
    }
    EXPECT_EQ(uct_ep_am_short(ep, UCT_AM_ID_MAX, 0, nullptr, 0), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "id is 32, and the limit is 31"));
    EXPECT_EQ(try_short(ep, Bytes(a.attr.cap.am.max_short + 1)), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "and the limit is " + std::to_string(a.attr.cap.am.max_short)));
    pass(ep, b);
}

SKIFF_ON_BOTH_PATHS(Am);
