// Interfaces of skiff_rc.
#ifndef SKIFF_TEST_RC_FIXTURE_H
#define SKIFF_TEST_RC_FIXTURE_H

#include "uct/fixture.h"

class RcTest : public UctTest
{
protected:
    RcTest() : UctTest("skiff_rc") {}

    // Whether peers' windows may add up to more receives than are posted.
    bool shares_receives() const
    {
        return device.attr.max_srq != 0 &&
               (device.attr.device_cap_flags & IBV_DEVICE_RC_RNR_NAK_GEN) != 0;
    }

    // For a receiver at which most of a flood must wait for a receive, where the device allows it.
    Settings short_of_receives() const
    {
        return {{"RX_QUEUE_LEN", "32"}, {"WINDOW", shares_receives() ? "128" : "auto"}};
    }

    // Sends until messages go through a ring.
    void earn_ring(uct_ep_h ep, Node &sender, Node &receiver)
    {
        uint64_t before = sender.counters().ring_sent;

        wait_until([&] {
            pass(ep, receiver);
            return sender.counters().ring_sent > before + 1; // the second one takes the quick path
        });
    }
};

// For what must hold with the ring on and off.
class RcPathTest : public RcTest, public testing::WithParamInterface<bool>
{
protected:
    Node &add(Settings settings = {})
    {
        settings["FAST_PATH"] = GetParam() ? "y" : "n";
        return RcTest::add(settings);
    }
};

#define SKIFF_ON_BOTH_PATHS(suite)                                                                 \
    INSTANTIATE_TEST_SUITE_P(Path, suite, testing::Bool(),                                         \
                             [](const auto &info) { return info.param ? "RingOn" : "RingOff"; })

#endif
