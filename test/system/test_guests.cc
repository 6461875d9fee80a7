// contrib/softrdma. The suite Softrdma runs outside the guests, and all others inside them.
#include "shell.h"

using GuestInfo = ShellTest;
using Guests = ShellTest;
using Softrdma = ShellTest;

namespace
{

// With and without 5% loss on each guest's link.
class ThreeGuests : public ShellTest, public testing::WithParamInterface<bool>
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(GetParam() ? "/softrdma/netem loss 5%" : "/softrdma/netem");
    }

    std::string validate(const std::string &settings, const std::string &job, long largest)
    {
        std::string output = succeed(settings + " UCX_LOG_LEVEL=info prterun " + job +
                                     " -c -i 2 -x 1 -u 1 -m 1:" + std::to_string(largest));

        EXPECT_TRUE(osu_passed(output, largest));
        return output;
    }

    void expect_multicast(const std::string &settings, int ranks)
    {
        std::string output =
            validate(settings + " UCX_SKIFF_BCAST=mcast",
                     "-n " + std::to_string(ranks) + " osu_bcast", capped(1 << 18));

        EXPECT_EQ(values(output, "mc_joins"), (std::vector<long>{1, 1, 1}));
        EXPECT_EQ(values(output, "tree_bcasts"), std::vector<long>(ranks, 0));
        EXPECT_GT(sum(output, "chunks_heard"), 4 * sum(output, "chunks_repaired"));
        EXPECT_GE(sum(output, "chunks_repaired"),
                  GetParam() ? sum(output, "chunks_heard") / 50 : 0);
    }
};

// Two guests, of either driver, whose link a test may spoil.
class GuestLink : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed("/softrdma/netem");
    }

    void TearDown() override
    {
        succeed("/softrdma/netem");
        ShellTest::TearDown();
    }
};

class RoceGuests : public ShellTest
{
protected:
    void TearDown() override
    {
        succeed("/softrdma/rsh node1 /usr/bin/ip link set br0 mtu 4200");
        ShellTest::TearDown();
    }
};

} // namespace

// The link drops for a moment, while a ring is in use, and then for good.
TEST_F(GuestLink, ThatReturnsCostsNothingAndOneThatStaysDownEndsTheJobWithRankAndHost)
{
    Outcome outcome = run("UCX_TLS=skiff_rc prterun -n 2 \"$SKIFF_TEST_BIN/link-loss\"");

    EXPECT_TRUE(contains(outcome.output, "the messages have survived a drop"));
    EXPECT_TRUE(contains(outcome.output, "rank 0: the connection to rank 1 on node1 has failed"));
    EXPECT_TRUE(contains(outcome.output, "192.0.2.1) to process "));
    EXPECT_EQ(outcome.status, 15);
}

TEST_F(GuestLink, MayBeChangedUnderAJobThatIsSending)
{
    std::string output = succeed(R"(
        UCX_TLS=skiff_rc prterun -n 2 osu_latency -c -m 8:8 -i 500 -x 1 -u 1 &
        while kill -0 $! 2>/dev/null; do /softrdma/netem || exit; done
        wait $!)");

    EXPECT_TRUE(osu_passed(output, 8, 8));
}

TEST_F(GuestLink, ThatIsSlowStillCarriesFloodsFlushesAndLastMessages)
{
    std::string output = succeed(R"(/softrdma/netem delay 40ms &&
        UCX_TLS=tcp UCX_NET_DEVICES=br0 UCX_TCP_BRIDGE_ENABLE=y UCX_TCP_PORT_RANGE=2100-2199 \
        UCX_SKIFF_RC_CONNECT=rdmacm UCX_WARN_UNUSED_ENV_VARS=n prterun -n 2 "$SKIFF_TEST_BIN/across")");

    EXPECT_TRUE(contains(output, "[  PASSED  ] 4 tests"));
}

TEST_F(RoceGuests, WithUnequalMtusValidateThroughRdmacmAndOverUd)
{
    succeed("/softrdma/rsh node1 /usr/bin/ip link set br0 mtu 1500");
    for (const char *settings :
         {"UCX_TLS=skiff_rc UCX_SKIFF_RC_CONNECT=rdmacm", "UCX_TLS=skiff_ud"}) {
        EXPECT_TRUE(osu_passed(succeed(std::string(settings) +
                                       " UCX_SKIFF_TRAFFIC_CLASS=104 prterun -n 2 osu_bibw -c "
                                       "-i 1 -x 1 -u 1 -W 2 -m 1:65536"),
                               65536));
    }
}

// A second device, whose interface has no IPv4 address.
TEST_F(RoceGuests, ARoutableIpv6GidIsPreferredToTheLinkLocalOne)
{
    std::string output =
        succeed(R"(ip link add extra1 type dummy && rdma link add rxe1 type rxe netdev extra1 &&
        ip link set extra1 up && ip address add 2001:db8::1/64 dev extra1 nodad &&
        UCX_LOG_LEVEL=debug ucx_perftest -l -t am_lat -n 5 -w 1 -x skiff_rc -d rxe1:1 | grep 'Final\|skiff:'
        rdma link delete rxe1)");

    EXPECT_TRUE(contains(output, "rxe1:1 is GID 2001:db8::1"));
    EXPECT_TRUE(contains(output, "Final:"));
}

TEST_F(RoceGuests, TheKernelsLimitOnLockedMemoryIsNamedWithTheNeedAndTheRemedy)
{
    Outcome outcome = run("ulimit -l 1000 && setpriv --bounding-set -ipc_lock "
                          "ucx_perftest -l -t am_lat -n 5 -x skiff_rc -d rxe0:1");

    EXPECT_TRUE(contains(outcome.output, "limited to 1000 KiB, and this process needs over 6"));
    EXPECT_TRUE(contains(outcome.output, "ulimit -l unlimited"));
}

TEST_F(GuestInfo, FindsWhatTheKernelsDeviceHas)
{
    std::string output = succeed("env -u UCX_PLUGIN_PATH skiff-info");
    bool iwarp = contains(output, "\nsiw0:1\n");

    EXPECT_TRUE(contains(output, iwarp ? "iWARP over IPv4" : "RoCE v2 over IPv4"));
    EXPECT_TRUE(contains(output, iwarp ? "MTU         4200\n" : "MTU         4096\n"));
    EXPECT_TRUE(contains(output, "192.0.2.1 on br0\n  skiff_rc    works\n"));
    EXPECT_TRUE(contains(output, "promises no placement order"));
    EXPECT_TRUE(contains(output, iwarp ? "it has no UD" : "skiff_ud    works\n"));
    EXPECT_TRUE(contains(output, "skiff       works\n"));
    EXPECT_EQ(contains(output, "skiff_mc    works\n"), !iwarp);
    EXPECT_FALSE(contains(output, "Problem"));
}

TEST_F(GuestInfo, GivesALineOfJsonForEachHost)
{
    std::string output = succeed("mpiexec -H node0,node1 -n 2 skiff-info --json | "
                                 R"sh(sed 's/^{"host": "\([^"]*\)".*"rdma": true}$/\1/' | sort)sh");

    EXPECT_EQ(output, "node0\nnode1\n");
}

TEST_F(GuestInfo, FailsWhereLockedMemoryIsTooLittleForARank)
{
    Outcome outcome =
        run("ulimit -l 1000 && UCX_TLS=skiff_rc setpriv --bounding-set -ipc_lock skiff-info");

    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "Problem: locked memory is limited to 1000 KiB"));
    EXPECT_TRUE(contains(outcome.output, "limited to 1000 KiB, and this process needs over"));
}

TEST_P(ThreeGuests, LatencyValidatesOverUd)
{
    std::string output =
        validate("UCX_TLS=skiff_ud", "-n 2 osu_latency", capped(GetParam() ? 1 << 20 : 4 << 20));

    EXPECT_GE(sum(output, "ud_resent"), GetParam() ? sum(output, "ud_sent") / 50 : 0);
}

TEST_P(ThreeGuests, BroadcastValidatesByMulticast)
{
    expect_multicast(GetParam()
                         ? "UCX_TLS=skiff_ud,skiff_mc UCX_SKIFF_MC_JOIN=rdmacm"
                         : "UCX_TLS=skiff_rc,skiff_mc UCX_SKIFF_GID_INDEX=0", // IPv6, directly
                     3);
}

TEST_P(ThreeGuests, BroadcastValidatesWithTheRecommendedTransportsAndTwoRanksOnEach)
{
    // A lost RC packet costs a whole time-out, which is a second by default.
    expect_multicast(std::string("UCX_TLS=skiff_rc,skiff_mc,sm,self") +
                         (GetParam() ? " UCX_SKIFF_RC_TIMEOUT=100ms" : ""),
                     6);
}

INSTANTIATE_TEST_SUITE_P(Link, ThreeGuests, testing::Bool(),
                         [](const auto &info) { return info.param ? "Lossy" : "Clean"; });

TEST_F(Guests, HaveARankEachAndGetSettingsOnlyThroughWhatEnvShSets)
{
    const std::string show =
        R"( UCX_TLS=x prterun -n 2 /bin/sh -c 'echo $(hostname):$UCX_TLS' | sort)";

    EXPECT_EQ(succeed(show), "node0:x\nnode1:x\n");
    EXPECT_EQ(succeed("env -u PRTE_MCA_prte_fwd_environment" + show), "node0:x\nnode1:\n");
}

// Rank 0 has RDMA and sends nothing, so all that it knows has come through the launcher.
TEST_F(Guests, GetOneWarningOfAHostThatHasOnlyTcpAndOneReport)
{
    std::string output =
        succeed(R"(UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc,tcp UCX_NET_DEVICES=br0,rxe0:1 \
        UCX_TCP_BRIDGE_ENABLE=y prterun -n 2 /bin/sh -c '[ $PMIX_RANK = 0 ] ||
            export UCX_TLS=tcp UCX_NET_DEVICES=br0; exec osu_hello')");

    EXPECT_TRUE(contains(output, "warning: rank 1 on node1 reaches the other hosts over TCP"));
    EXPECT_EQ(output.find("over TCP"), output.rfind("over TCP"));
    EXPECT_TRUE(contains(output, "report of 2 ranks"));
}

TEST_F(Guests, RunOsusFanTests)
{
    for (std::string name : {"osu_bw_fan_in", "osu_bw_fan_out"}) {
        EXPECT_TRUE(contains(
            succeed("UCX_TLS=skiff_rc prterun -n 2 " + name + " -i 2 -x 1 -W 4 -m 1:16384"),
            "\n16384 "));
    }
}

TEST_F(Softrdma, PassesArgumentsEnvironmentFolderOutputAndStatus)
{
    write("in", "from the host\n");

    Outcome outcome = run(R"(mkdir 'a, b' && mv in 'a, b' && cd 'a, b' &&
        WORD='$(x) "y"' "$SKIFF_TEST_SOURCE/contrib/softrdma" -- \
            sh -c 'cat in; echo "$WORD" "$0" >out; echo oops >&2; exit 3' '* ;' 2>errors
        echo "status $?"; cat out; tail -n 1 errors)");
    EXPECT_EQ(outcome.output, "from the host\nstatus 3\n$(x) \"y\" * ;\noops\n");
}

TEST_F(Softrdma, BootsOnOneProcessorAndRunsTheCommandOnAll)
{
    int processors = std::min(std::stoi(run("nproc").output), 4);
    Outcome outcome = run(R"("$SKIFF_TEST_SOURCE/contrib/softrdma" -- \
        sh -c 'dmesg | grep -o "Brought up 1 node, .*"; nproc')");

    EXPECT_TRUE(contains(outcome.output, "node, 1 CPU\n" + std::to_string(processors) + "\n"));
}

// QEMU emulates it wrongly: see contrib/softrdma.
TEST_F(Softrdma, KeepsTheKernelFromUsingCmpxchg16b)
{
    Outcome outcome = run(R"("$SKIFF_TEST_SOURCE/contrib/softrdma" -- grep ^flags /proc/cpuinfo)");

    EXPECT_TRUE(contains(outcome.output, " cx8 "));
    EXPECT_FALSE(contains(outcome.output, " cx16 "));
}

TEST_F(Softrdma, RefusesBadOptions)
{
    for (const char *options : {"--nodes 0 -- true", "--nodes two -- true", "--node 2 -- true",
                                "--driver rxe0 -- true", "--"}) {
        Outcome outcome = run(std::string("\"$SKIFF_TEST_SOURCE/contrib/softrdma\" ") + options);

        EXPECT_EQ(outcome.status, 2);
        EXPECT_TRUE(contains(outcome.output, "softrdma --help"));
    }
}
