// Calls that fail part-way, and a limit on locked memory that is too low.
#include "calls.h"
#include "common/memlock.h"
#include "fixture.h"

#include <set>
#include <sys/resource.h>

namespace
{

class Resources : public FaultTest
{
protected:
    // Opens, connects and sends. Returns false if that ends in an error, and not in a hang.
    bool converse()
    {
        Settings settings = {{"LINGER", "100ms"}};

        if (is_rc()) {
            settings.insert({{"RING_THRESH", "1"}, {"TIMEOUT", "20ms"}, {"CONNECT_TIMEOUT", "1s"}});
        } else if (GetParam() == "ud") {
            settings.insert({"TIMEOUT", "300ms"});
        } else if (is_hybrid()) {
            settings = {
                {"THRESH", "1"},        {"RC_LINGER", "100ms"},       {"RC_TIMEOUT", "20ms"},
                {"UD_LINGER", "100ms"}, {"RC_CONNECT_TIMEOUT", "1s"}, {"UD_TIMEOUT", "300ms"}};
        }
        try {
            Node &a = GetParam() == "mc" ? add() : add_small(settings);
            Node &b = GetParam() == "mc" ? add() : add_small(settings);
            uct_ep_h ep = GetParam() == "mc" ? (b.join(7), a.join(7)) : a.connect(b);

            for (size_t number = 0; number < 3; number++) {
                send(ep, pattern(100, number));
                if (flush(ep) != UCS_OK) {
                    return false;
                }
                progress_until([&] { return !b.received.empty() || !(log += logged()).empty(); });
                if (b.received.empty()) {
                    return false;
                }
                EXPECT_EQ(receive(b), pattern(100, number));
            }
        } catch (const UctError &error) {
            log += error.status == UCS_ERR_NO_DEVICE ? "the device is passed over\n" : "";
            return false;
        }
        return true;
    }

    std::string log;
};

// The device applies the limit itself, once the process has given up its exemption.
class Memlock : public FaultTest
{
protected:
    static void limit(size_t kib) { limit_locked_memory(kib << 10); }

    void TearDown() override
    {
        restore_locked_memory();
        FaultTest::TearDown();
    }

    // In KiB, as the log has it beside the limit and the remedy.
    static size_t need(size_t limit)
    {
        std::string text = logged();
        std::string lead =
            "limited to " + std::to_string(limit) + " KiB, and this process needs over ";

        EXPECT_TRUE(contains(text, lead));
        EXPECT_TRUE(contains(text, "ulimit -l unlimited"));
        return std::stoul(text.substr(text.find(lead) + lead.size()));
    }
};

} // namespace

TEST_P(Resources, FailingEachCallInTurnIsReportedOrOvercomeAndLeaksNothing)
{
    std::set<std::string> failures;

    ASSERT_TRUE(converse()); // for what libraries keep for good
    nodes.clear();

    Holdings before = holdings();
    for (long number = 1; !HasFailure(); number++) {
        log = "";
        fail_call(number);

        bool worked = converse();
        progress();
        nodes.clear();
        if (failed_call().empty()) {
            EXPECT_TRUE(worked);
            break;
        }
        SCOPED_TRACE("call " + std::to_string(number) + ", " + failed_call());
        failures.insert(failed_call());
        log += logged();
        EXPECT_TRUE(worked || !log.empty());
        expect_no_leak(before);
    }
    fail_call(0);
    EXPECT_GE(failures.size(), 10U);
}

INSTANTIATE_TEST_SUITE_P(Over, Resources, testing::Values("rc", "ud", "mc", "hybrid"),
                         [](const auto &info) { return info.param; });

TEST_P(Memlock, ALimitThatIsTooLowIsGivenWithANeedThatIsNearlyEnough)
{
    // The need counts one connection's receive buffers, and this node holds both ends.
    auto start = [&]() -> Node & {
        Node &node = add({{"TX_BUFS", "100"}, {"WINDOW", "4"}});

        node.connect(node); // it locks most of its memory only now
        return node;
    };

    limit(300);
    EXPECT_THROW(start(), UctError);

    size_t kib = need(300);
    nodes.clear();
    limit(kib);
    EXPECT_THROW(start().allocate(1 << 20), UctError);
    need(kib);
    nodes.clear();

    limit(kib + kib / 5);
    EXPECT_NO_THROW(start());
}

TEST_P(Memlock, AnInterfaceThatIsNeverUsedLocksAtMost256KiB)
{
    limit(256);
    EXPECT_EQ(add().progress(), 0U);
}

TEST_P(Memlock, ABufferThatDoesNotFitIsRefusedAndMessagesGoOn)
{
    Node &a = add_small();
    uct_ep_h ep = a.connect(a);

    pass(ep, a);
    limit(4096);
    EXPECT_THROW(a.allocate(8 << 20), UctError);
    EXPECT_GT(need(4096), 8192U);
    pass(ep, a);
}

SKIFF_ON_ALL_TRANSPORTS(Memlock);
