// skiff-sim as a command, and other people's programs on its device.
#include "shell.h"

namespace
{

using Sim = ShellTest;

class StockProgram : public ShellTest, public testing::WithParamInterface<std::string>
{
protected:
    // Runs a server, and its client once the server listens, on a port that was free.
    std::string serve(const std::string &command, const std::string &settings = "")
    {
        write("pair", R"(listens() { grep -q ":$(printf %04X $port) [0:]* 0A" /proc/net/tcp*; }
            port=$((20000 + RANDOM % 10000)); while listens; do port=$((port + 1)); done
            "$@" -p $port & server=$!
            until listens; do kill -0 $server || exit; sleep 0.05; done
            "$@" -p $port localhost && wait $server)");
        return succeed(settings + " skiff-sim --counters --profile " + GetParam() + " bash pair " +
                       command);
    }
};

} // namespace

TEST_P(StockProgram, RcPingpongRunsPollingAndOnEvents)
{
    EXPECT_EQ(sum(serve("ibv_rc_pingpong -g 0 -n 200 -c"), "sends"), 400);
    EXPECT_EQ(sum(serve("ibv_rc_pingpong -g 0 -n 200 -e"), "recv_completions"), 400);
}

TEST_P(StockProgram, UdPingpongRuns)
{
    EXPECT_EQ(sum(serve("ibv_ud_pingpong -g 0 -n 200 -s 512"), "bytes"), 400 * 512);
}

TEST_P(StockProgram, UcxRunsOverRcVerbsAndUdVerbsWithNoSlowCopy)
{
    for (const char *transports : {"UCX_TLS=rc_verbs,ud_verbs", "UCX_TLS=ud_verbs"}) {
        std::string output = serve("ucx_perftest -t tag_lat -n 1000 -w 10", transports);

        EXPECT_GE(sum(output, "sends"), 2000);
        EXPECT_EQ(sum(output, "slow_copies"), 0);
    }
}

TEST_P(StockProgram, UcxMovesLargeMessagesOverRcVerbs)
{
    std::string output =
        serve("ucx_perftest -t tag_bw -s 1000000 -n 20 -w 2", "UCX_TLS=rc_verbs,ud_verbs");

    EXPECT_GE(sum(output, "bytes"), 20000000);
}

TEST_P(StockProgram, PerftestRunsOverSkiffBetweenProcesses)
{
    for (const char *test :
         {"-t tag_lat -E sleep", "-t tag_bw -s 100", "-t ucp_put_lat", "-t ucp_get",
          "-t ucp_am_bw -s 20000", "-t stream_bw", "-t ucp_fadd"}) {
        for (const char *transport : {"UCX_TLS=skiff_rc", "UCX_TLS=skiff_ud"}) {
            EXPECT_TRUE(contains(serve(std::string("ucx_perftest -n 300 -w 10 ") + test, transport),
                                 "Final:"));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Profile, StockProgram, testing::Values("ib", "roce", "unordered"),
                         [](const auto &info) { return info.param; });

TEST_F(Sim, ReturnsTheCommandsStatus)
{
    EXPECT_EQ(run("skiff-sim sh -c 'exit 7'").status, 7);
    EXPECT_EQ(run("skiff-sim sh -c 'kill -9 $$'").status, 128 + 9);
    EXPECT_EQ(run("skiff-sim no-such-command").status, 127);
}

TEST_F(Sim, RunsUnderASoftLimitOnFileSizeAndNamesAHardOne)
{
    Outcome outcome = run("ulimit -f 1000 && skiff-sim true");

    EXPECT_EQ(outcome.status, 125);
    EXPECT_TRUE(contains(outcome.output, "raise 'ulimit -f'"));
    EXPECT_EQ(succeed("ulimit -S -f 1000 && skiff-sim bash -c 'ulimit -f'"), "1000\n");
}

TEST_F(Sim, RefusesBadOptionsWithTheRemedy)
{
    const std::pair<const char *, const char *> cases[] = {
        {"--profile IB true",
         "use ib, roce, connectx, unordered, minimal, iwarp, hfi1, qedr or efa"},
        {"--device 1500 true", "4096 or down, not '1500'"},
        {"$(yes -- '--device 256,256,256' | head -n 11) true", "at most 32 ports"},
        {"--profile unordered --in-order true", "drop --in-order"},
        {"--link off", "up or down"},
        {"--link down sleep 1", "no command"},
        {"--loss 101 true", "from 0 to 100"},
        {"--duplicate nan true", "from 0 to 100"},
        {"--reorder 1e3 true", "from 0 to 100"},
        {"--mcast-loss half true", "from 0 to 100"},
        {"--seed -1 true", "whole number"},
        {"--count3rs true", "--help"},
        {"--counters", "name a command"}};

    for (auto [options, remedy] : cases) {
        Outcome outcome = run(std::string("skiff-sim ") + options);

        EXPECT_EQ(outcome.status, 2);
        EXPECT_TRUE(contains(outcome.output, remedy));
    }
}

TEST_F(Sim, LeavesNoProcessOrFileBehindWhenItIsKilled)
{
    EXPECT_EQ(succeed(R"(list() { ls -A /dev/shm . ; cat /proc/sysvipc/shm; }; before=$(list)
        TMPDIR=$PWD skiff-sim ibv_asyncwatch >/dev/null & sim=$!
        until child=$(cat /proc/$sim/task/$sim/children) && grep -qs memfd:skiff /proc/${child% }/maps
        do sleep 0.02; done
        disown $sim && kill -9 $sim
        while grep -qs memfd:skiff /proc/${child% }/maps; do sleep 0.02; done
        diff <(echo "$before") <(list))"),
              "");
}

TEST_F(Sim, NeedsNoRoot)
{
    // The checkout may be closed to other users, so the two files are copied.
    std::string user = getuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";

    write("list.c", R"(#include <stdio.h>
        void **ibv_get_device_list(int *) __attribute__((weak));
        void *ibv_open_device(void *) __attribute__((weak));
        int main(void) { return !ibv_open_device(*ibv_get_device_list(NULL)); })");
    EXPECT_TRUE(contains(succeed(R"sh(bin=$(dirname "$(command -v skiff-sim)") && mkdir .libs &&
        cp "$bin/skiff-sim" . && cp "$bin/../lib/skiff/libskiffsim.so" .libs &&
        cc -fPIE -pie list.c -o list && chmod -R a+rX . && )sh" +
                                 user + "./skiff-sim --counters ./list"),
                         "counters of list["));
}

TEST_F(Sim, SmallMessagesNeedNoSystemCall)
{
    for (const char *transports : {"skiff_rc", "rc_verbs,ud_verbs"}) {
        auto calls = [&](const char *messages) {
            return std::stol(
                succeed(std::string("UCX_TLS=") + transports +
                        " skiff-sim strace -f -o calls ucx_perftest -l -t tag_lat -n " + messages +
                        " >/dev/null && grep -vc 'sched_yield\\|gettimeofday' calls"));
        };

        EXPECT_LT(calls("201000") - calls("1000"), 2000) << transports;
    }
}

TEST_F(Sim, LosesAndRepeatsDatagramsOnRequest)
{
    const std::string job = " ucx_perftest -l -t am_lat -x skiff_rc -d sim0:1 -n 10 -w 0";
    Outcome lost =
        run("UCX_SKIFF_RC_CONNECT_TIMEOUT=100ms timeout 2 skiff-sim --counters --loss 100" + job);
    std::string plain = succeed("skiff-sim --counters" + job);
    std::string doubled = succeed("skiff-sim --counters --duplicate 100" + job);

    EXPECT_GT(sum(lost.output, "sends"), 1);
    EXPECT_EQ(sum(lost.output, "recv_completions"), 0);
    EXPECT_LE(sum(plain, "recv_completions"), sum(plain, "sends"));
    EXPECT_GT(sum(doubled, "recv_completions"), sum(doubled, "sends"));
}

// With none lost or repeated, only reordering makes a receiver see a packet twice.
TEST_F(Sim, ReordersDatagramsOnRequest)
{
    const std::string job =
        " env UCX_LOG_LEVEL=info ucx_perftest -l -t am_bw -x skiff_ud -d sim0:1 -n 5000";

    EXPECT_EQ(sum(succeed("skiff-sim" + job), "ud_duplicates"), 0);
    EXPECT_GT(sum(succeed("skiff-sim --reorder 10" + job), "ud_duplicates"), 0);
}
