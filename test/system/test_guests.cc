// contrib/softrdma. The suites Guests and ThreeGuests run inside them, and Softrdma outside.
#include "shell.h"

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
        succeed(
            std::string("for node in 0 1 2; do /softrdma/rsh node$node /usr/sbin/tc qdisc replace "
                        "dev br0 root netem limit 30000 loss ") +
            (GetParam() ? "5%" : "0%") + " || exit; done");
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
        std::string output = validate(settings + " UCX_SKIFF_BCAST=mcast",
                                      "-n " + std::to_string(ranks) + " osu_bcast", 1 << 18);

        EXPECT_EQ(values(output, "mc_joins"), (std::vector<long>{1, 1, 1}));
        EXPECT_EQ(values(output, "tree_bcasts"), std::vector<long>(ranks, 0));
        EXPECT_GT(sum(output, "chunks_heard"), 4 * sum(output, "chunks_repaired"));
        EXPECT_GE(sum(output, "chunks_repaired"),
                  GetParam() ? sum(output, "chunks_heard") / 50 : 0);
    }
};

} // namespace

TEST_P(ThreeGuests, LatencyValidatesOverUd)
{
    std::string output =
        validate("UCX_TLS=skiff_ud", "-n 2 osu_latency", GetParam() ? 1 << 20 : 4 << 20);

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
    expect_multicast("UCX_TLS=skiff_rc,skiff_mc,sm,self UCX_SKIFF_RC_TIMEOUT=50ms", 6);
}

INSTANTIATE_TEST_SUITE_P(Link, ThreeGuests, testing::Bool(),
                         [](const auto &info) { return info.param ? "Lossy" : "Clean"; });

TEST_F(Guests, HaveSoftRoceAndPrterunSpreadsRanksAcrossThem)
{
    EXPECT_TRUE(contains(succeed("ucx_info -d | grep -A1 'Transport: skiff_rc'"), "rxe0:1"));
    EXPECT_EQ(succeed("prterun -n 2 hostname | sort"), "node0\nnode1\n");
}

TEST_F(Guests, GetSettingsOnlyThroughWhatEnvShSets)
{
    const std::string show =
        R"( UCX_TLS=x prterun -n 2 /bin/sh -c 'echo $(hostname):$UCX_TLS' | sort)";

    EXPECT_EQ(succeed(show), "node0:x\nnode1:x\n");
    EXPECT_EQ(succeed("env -u PRTE_MCA_prte_fwd_environment" + show), "node0:x\nnode1:\n");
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

TEST_F(Softrdma, RefusesBadOptions)
{
    for (const char *options :
         {"--nodes 0 -- true", "--nodes two -- true", "--node 2 -- true", "--"}) {
        Outcome outcome = run(std::string("\"$SKIFF_TEST_SOURCE/contrib/softrdma\" ") + options);

        EXPECT_EQ(outcome.status, 2);
        EXPECT_TRUE(contains(outcome.output, "softrdma --help"));
    }
}
