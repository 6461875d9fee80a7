// Interfaces of the hybrid transport.
#ifndef SKIFF_TEST_HYBRID_FIXTURE_H
#define SKIFF_TEST_HYBRID_FIXTURE_H

#include "uct/fixture.h"

class HybridTest : public UctTest
{
protected:
    HybridTest() : UctTest("skiff") {}

    // It opens quickly, and promotes a peer soon.
    Node &add(Settings settings = {})
    {
        settings.insert(
            {{"THRESH", "4"}, {"IDLE", "20ms"}, {"RC_RX_QUEUE_LEN", "64"}, {"RC_TX_BUFS", "32"}});
        return UctTest::add(settings);
    }

    static uint64_t on_rc(const Node &node)
    {
        return node.counters().rc_peers + node.counters().ring_peers;
    }

    // Sends until both ends have promoted each other.
    void promote(uct_ep_h ep, Node &sender, Node &receiver)
    {
        uint64_t before[] = {sender.counters().promotions, receiver.counters().promotions};

        wait_until([&] {
            pass(ep, receiver);
            return sender.counters().promotions > before[0] &&
                   receiver.counters().promotions > before[1];
        });
    }
};

#endif
