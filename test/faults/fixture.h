// For faults that all reliable transports must survive.
#ifndef SKIFF_TEST_FAULTS_FIXTURE_H
#define SKIFF_TEST_FAULTS_FIXTURE_H

#include "uct/fixture.h"

class FaultTest : public UctTest, public testing::WithParamInterface<std::string>
{
protected:
    FaultTest() : UctTest(transport()) {}

    static std::string transport() { return is_hybrid() ? "skiff" : "skiff_" + GetParam(); }

    // It opens quickly.
    Node &add_small(Settings settings = {})
    {
        if (is_hybrid()) { // over UD, a segment may take dozens of packets
            settings.insert({{"THRESH", "2"}, {"UD_TX_BUFS", "80"}});
        }
        settings.insert({{"RX_QUEUE_LEN", "64"}, {is_hybrid() ? "RC_TX_BUFS" : "TX_BUFS", "16"}});
        return add(settings);
    }

    static bool is_rc() { return GetParam() == "rc"; }
    static bool is_hybrid() { return GetParam() == "hybrid"; }
};

#define SKIFF_ON_ALL_TRANSPORTS(suite)                                                             \
    INSTANTIATE_TEST_SUITE_P(Over, suite, testing::Values("rc", "ud", "hybrid"),                   \
                             [](const auto &info) { return info.param; })

#endif
