// OSU's benchmarks validate their data over each transport. These run on whatever device is there.
#include "shell.h"

#include <sstream>

namespace
{

class Osu : public ShellTest, public testing::WithParamInterface<bool>
{
protected:
    // Every power of two from 1 B up must pass, and the ring must have been used or not as asked.
    std::string validate(const std::string &benchmark, const std::string &settings = "",
                         int ranks = 2, long largest = capped(4 << 20))
    {
        std::string output =
            succeed(settings + " UCX_TLS=skiff_rc UCX_LOG_LEVEL=info UCX_SKIFF_RC_FAST_PATH=" +
                    (GetParam() ? "y" : "n") + " prterun -n " + std::to_string(ranks) + " " +
                    benchmark + " -c -u 1 -x 1 -m 1:" + std::to_string(largest));

        EXPECT_TRUE(osu_passed(output, largest));
        EXPECT_EQ(values(output, "ring_sent").size(), static_cast<size_t>(ranks));
        EXPECT_EQ(sum(output, "ring_sent") != 0, GetParam());
        return output;
    }
};

class OsuDatagram : public ShellTest
{
protected:
    std::string validate(const std::string &settings, const std::string &job)
    {
        std::string output = succeed(settings + " UCX_LOG_LEVEL=info prterun " + job +
                                     " -c -u 1 -x 1 -m 1:" + std::to_string(capped(4 << 20)));

        EXPECT_TRUE(osu_passed(output, capped(4 << 20)));
        return output;
    }
};

using Suite = ShellTest;

} // namespace

TEST_P(Osu, LatencyValidatesWithZeroCopyGets)
{
    EXPECT_GT(sum(validate("osu_latency -i 2", "UCX_RNDV_THRESH=32k"), "gets"), 0);
}

TEST_P(Osu, LatencyValidatesWithZeroCopyPuts)
{
    std::string output =
        validate("osu_latency -i 2", "UCX_RNDV_THRESH=32k UCX_RNDV_SCHEME=put_zcopy");

    EXPECT_GT(sum(output, "puts"), 0);
    EXPECT_EQ(sum(output, "gets"), 0);
}

TEST_P(Osu, BandwidthValidates)
{
    validate("osu_bw -i 1 -W 3");
}

TEST_P(Osu, BidirectionalBandwidthValidates)
{
    validate("osu_bibw -i 1 -W 2");
}

TEST_P(Osu, MessageRateValidates)
{
    validate("osu_mbw_mr -i 1 -W 3");
}

TEST_P(Osu, BroadcastValidatesOnMoreRanksThanTwo)
{
    validate("osu_bcast -i 2", "", 3);
}

INSTANTIATE_TEST_SUITE_P(Path, Osu, testing::Bool(),
                         [](const auto &info) { return info.param ? "RingOn" : "RingOff"; });

TEST_F(OsuDatagram, ThePointToPointTestsValidateOverUdAlone)
{
    for (const char *job :
         {"-n 2 osu_latency -i 2", "-n 2 osu_bw -i 1 -W 3", "-n 2 osu_bibw -i 1 -W 2",
          "-n 4 osu_mbw_mr -i 1 -W 2", "-n 4 osu_multi_lat -i 2", "-n 2 osu_latency_mp -i 2",
          "-n 2 osu_latency_persistent -i 2", "-n 2 osu_bw_persistent -i 1 -W 2",
          "-n 2 osu_bibw_persistent -i 1 -W 2"}) {
        EXPECT_GT(sum(validate("UCX_TLS=skiff_ud", job), "ud_sent"), 1000) << job;
    }

    // This one never calls MPI_Finalize, which prterun must be told to allow.
    validate("UCX_TLS=skiff_ud PRTE_MCA_prte_allowed_exit_without_sync=1",
             "-n 2 osu_latency_mt -i 2 -t 2:2");
}

TEST_F(OsuDatagram, BothBroadcastsValidateByMulticast)
{
    for (const char *job : {"-n 3 osu_bcast -i 2", "-n 3 osu_ibcast -i 1"}) {
        std::string output = validate("UCX_TLS=skiff_rc,skiff_mc UCX_SKIFF_BCAST=mcast", job);

        EXPECT_EQ(sum(output, "tree_bcasts"), 0);

        // A short receive queue overflows, so some chunks need repair on the best of networks.
        EXPECT_GT(sum(output, "chunks_heard"), 2 * sum(output, "chunks_repaired"));
    }
}

// The ten point-to-point programs are above, the two that need several hosts run in guests, and the
// nine one-sided ones have a file of their own.
TEST_F(Suite, EveryCollectiveValidates)
{
    std::istringstream names(succeed(R"sh(ls "$(dirname "$(command -v osu_bcast)")")sh"));
    int count = 0;

    for (std::string name; names >> name; count++) {
        std::string job = "UCX_TLS=skiff_rc skiff-sim prterun -n 5 " + name + " -i 1 -x 1";

        if (contains(name, "barrier")) {
            EXPECT_TRUE(contains(succeed(job), "(us)"));
        } else {
            EXPECT_TRUE(osu_passed(succeed(job + " -c -u 1 -m 4:65536"), 65536, 4)) << name;
        }
    }
    EXPECT_EQ(count, 40);
}

// Above, the neighbourhood is a ring.
TEST_F(Suite, NeighbourhoodCollectivesValidateInAPlaneAndOnAGraph)
{
    write("graph", "# source, destination\n0, 1\n0, 2\n1, 2\n2, 3\n3, 0\n3, 1\n");
    for (const char *job :
         {"-n 9 osu_neighbor_alltoallv -N cart:2:1", "-n 4 osu_neighbor_allgather -N graph:graph",
          "-n 4 osu_ineighbor_alltoallw -N graph:graph"}) {
        std::string output = succeed(std::string("UCX_TLS=skiff_rc skiff-sim prterun ") + job +
                                     " -i 1 -x 1 -c -u 1 -m 4:65536");

        EXPECT_TRUE(osu_passed(output, 65536, 4)) << job;
    }
}

TEST_F(Suite, TheStartUpProgramsRun)
{
    EXPECT_TRUE(
        contains(succeed("UCX_TLS=skiff_rc skiff-sim prterun -n 3 osu_hello"), "with 3 processes"));
    EXPECT_TRUE(contains(succeed("UCX_TLS=skiff_rc skiff-sim prterun -n 3 osu_init"), "nprocs: 3"));
}
