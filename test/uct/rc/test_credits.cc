// The windows of many senders, which share one SRQ.
#include "fixture.h"

#include <numeric>

namespace
{

class ManySharedReceives : public RcTest
{
protected:
    struct Sender {
        Node *node;
        uct_ep_h ep;
        uct_ep_h back;
        size_t sent;
    };

    void SetUp() override
    {
        RcTest::SetUp();
        hub = &add({{"FAST_PATH", "n"}, {"SEG_SIZE", "256"}});
        hub->on_message = [this](const Bytes &message) {
            EXPECT_EQ(message, pattern(LENGTH, 0));
            arrived++;
        };
    }

    void add_senders(size_t count)
    {
        while (count-- != 0) {
            Node &node = add({{"FAST_PATH", "n"}, {"SEG_SIZE", "256"}, {"RX_QUEUE_LEN", "32"}});

            senders.push_back({&node, node.connect(*hub), hub->connect(node), 0});
            send(senders.back().ep, pattern(LENGTH, 0));
            senders.back().sent++;
        }
        settle();
    }

    // Uses up the sender's credits, while the hub reads nothing. Returns how many it had.
    static size_t burst(Sender &sender)
    {
        size_t before = sender.sent;
        Completion flushed;

        while (try_short(sender.ep, pattern(LENGTH, 0)) == UCS_OK) {
            sender.sent++;
        }

        // That completes only if the hub's device has had a receive for every message.
        if (uct_ep_flush(sender.ep, 0, &flushed) == UCS_INPROGRESS) {
            wait_until([&] { return sender.node->progress(), flushed.done(); });
        }
        return sender.sent - before;
    }

    void settle()
    {
        size_t sent = std::accumulate(senders.begin(), senders.end(), size_t{0},
                                      [](size_t sum, const Sender &one) { return sum + one.sent; });

        progress_until([&] { return arrived == sent; });
        for (Sender &sender : senders) {
            pass(sender.back, *sender.node); // which carries all its credits
        }
    }

    // The senders from first to before last stream for a while.
    void stream(size_t first, size_t last, int rounds)
    {
        while (rounds-- != 0) {
            for (size_t i = first; i < last; i++) {
                while (try_short(senders[i].ep, pattern(LENGTH, 0)) == UCS_OK) {
                    senders[i].sent++;
                }
            }
            settle();
        }
    }

    static constexpr size_t LENGTH = 24;
    Node *hub = nullptr;
    std::vector<Sender> senders;
    size_t arrived = 0;
};

} // namespace

TEST_F(ManySharedReceives, HaveAReceiveForEveryFirstBurstOfTwelveSenders)
{
    add_senders(12);
    for (Sender &sender : senders) {
        EXPECT_GE(burst(sender), 8U);
    }
    settle();
}

TEST_F(ManySharedReceives, AreSharedEquallyAmongBusySenders)
{
    add_senders(8);
    stream(0, 8, 10);
    for (Sender &sender : senders) {
        EXPECT_EQ(burst(sender), 512U / 4 * 3 / 8);
    }
    settle();
}

TEST_F(ManySharedReceives, GoToALateSenderOnceTheEarlyOnesHaveFallenQuiet)
{
    add_senders(5);
    stream(0, 4, 5);
    stream(4, 5, 150);
    EXPECT_EQ(burst(senders[4]), 128U);
    EXPECT_EQ(burst(senders[0]), 8U);
    settle();
}

TEST_F(ManySharedReceives, GrowInNumberForEightyBusySenders)
{
    add_senders(80);
    stream(0, 80, 6);
    for (Sender &sender : senders) {
        EXPECT_GE(burst(sender), 8U);
    }
    settle();
    stream(0, 80, 3); // through the new buffers
}
