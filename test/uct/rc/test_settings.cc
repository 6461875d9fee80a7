// Settings that are malformed or out of range.
#include "fixture.h"

using Setting = RcTest;

TEST_F(Setting, OutOfRangeIsRefusedByNameWithItsRange)
{
    const Settings bad = {{"RING_SIZE", "0"},       {"RING_MAX_MSG", "0"}, {"MAX_RINGS", "0"},
                          {"RING_THRESH", "0"},     {"RING_IDLE", "0"},    {"SEG_SIZE", "64k"},
                          {"WINDOW", "129"},        {"RX_QUEUE_LEN", "1"}, {"TX_QUEUE_LEN", "inf"},
                          {"TX_BUFS", "0"},         {"TX_INLINE", "1m"},   {"TIMEOUT", "0"},
                          {"CONNECT_TIMEOUT", "0"}, {"RETRY_COUNT", "8"},  {"LINGER", "-1s"}};

    for (const auto &setting : bad) {
        if (setting.first == "RX_QUEUE_LEN" && !shares_receives()) {
            continue;
        }
        EXPECT_THROW(add({setting}), UctError) << setting.first;
        EXPECT_TRUE(contains(logged(), "UCX_SKIFF_RC_" + setting.first + " must be from "));
    }
}

TEST_F(Setting, ARingSizeOfZeroSaysHowToTurnRingsOff)
{
    EXPECT_THROW(add({{"RING_SIZE", "0"}}), UctError);
    EXPECT_TRUE(contains(logged(), "set UCX_SKIFF_RC_FAST_PATH=n"));
    EXPECT_THROW(add({{"RING_SIZE", "5000"}}), UctError);
    EXPECT_TRUE(contains(logged(), "a power of two"));
}

TEST_F(Setting, MoreInlineDataThanTheDeviceHasIsNoError)
{
    Node &a = add({{"TX_INLINE", "1024"}});
    uct_ep_h ep = a.connect(a);

    for (size_t length = 8; length < 1100; length += 13) {
        pass(ep, a, length);
    }
}

TEST_F(Setting, CountersFitAProgramBuiltForAnotherRelease)
{
    Node &a = add();
    std::vector<uint64_t> words(sizeof(skiff_counters_t) / 8 + 1, 99);
    auto *counters = reinterpret_cast<skiff_counters_t *>(words.data());

    ASSERT_EQ(skiff_iface_counters(a.iface, counters, 8), UCS_OK);
    EXPECT_EQ(std::pair(words[0], words[1]), std::pair(0UL, 99UL));
    ASSERT_EQ(skiff_iface_counters(a.iface, counters, words.size() * 8), UCS_OK);
    EXPECT_EQ(words.back(), 0U);
}

TEST_F(Setting, ANumberIsReadAsMeantInAnyUsualSpelling)
{
    for (const char *size : {"4096", "0x1000", "4k", "4K", "4kb", "4 KiB", " 4096\r", "+4096",
                             "04096", "0.00390625m"}) {
        Node &node = add({{"SEG_SIZE", size}, {"TX_BUFS", "0x10"}, {"FAST_PATH", " y\r"}});

        EXPECT_EQ(node.attr.cap.am.max_short, 4096U) << size;
        remove(node);
    }

    const std::array<std::string, 3> as_read[] = {{"RETRY_COUNT", "0x60", "not 96"},
                                                  {"RETRY_COUNT", "4k", "not 4096"},
                                                  {"WINDOW", "1k", "not 1024"},
                                                  {"TIMEOUT", "90min", "not 5400"},
                                                  {"TIMEOUT", "0.5 us", "not 5e-07"}};
    for (const auto &[name, value, meaning] : as_read) {
        EXPECT_THROW(add({{name, value}}), UctError);
        EXPECT_TRUE(contains(logged(), meaning));
    }
}

TEST_F(Setting, AValueThatIsOnlyPartlyANumberIsRefused)
{
    for (const char *name : {"RING_THRESH", "WINDOW", "RING_MAX_MSG", "SEG_SIZE", "LINGER"}) {
        for (const char *value :
             {"1,000", "--1", "16x", "16 16", "0x", "", "nan", "16kbit", "1_000"}) {
            EXPECT_THROW(add({{name, value}}), UctError) << name << "=" << value;
            EXPECT_TRUE(contains(logged(), name));
        }
    }
    for (const char *count :
         {"-1", "4294967297", "4g", "1.5", "1.000", "18446744073709551617", "auto"}) {
        EXPECT_THROW(add({{"RING_THRESH", count}}), UctError) << count;
        EXPECT_TRUE(contains(logged(), "a whole number"));
    }
}
