// UCX_TLS=skiff in whole jobs. The suites with Osu in their names run on any device.
#include "shell.h"

#include <algorithm>

namespace
{

class HybridJob : public ShellTest
{
protected:
    // Rounds of MPI_Alltoall, all checked.
    std::string all_to_all(const std::string &settings, int ranks, int ints, int rounds) const
    {
        build(R"(int count = atoi(getenv("INTS")), wrong = 0;
                 int *out = calloc(size * count, sizeof(int)), *in = calloc(size * count, sizeof(int));

                 for (int round = atoi(getenv("ROUNDS")); round > 0; round--) {
                     for (int i = 0; i < size * count; i++)
                         out[i] = i * size + rank + round;
                     MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
                     for (int i = 0; i < size * count; i++)
                         wrong += in[i] != (rank * count + i % count) * size + i / count + round;
                 }
                 if (wrong != 0)
                     MPI_Abort(MPI_COMM_WORLD, 1);)",
              "#include <stdlib.h>\n");
        return succeed(settings + " INTS=" + std::to_string(ints) +
                       " ROUNDS=" + std::to_string(rounds) +
                       " UCX_TLS=skiff UCX_LOG_LEVEL=info skiff-sim prterun -n " +
                       std::to_string(ranks) + " ./job");
    }

    static long most(const std::string &output, const std::string &name)
    {
        std::vector<long> found = values(output, name);

        return found.empty() ? -1 : *std::max_element(found.begin(), found.end());
    }
};

class OsuHybrid : public ShellTest
{
protected:
    std::string validate(const std::string &settings, const std::string &job) const
    {
        long largest = capped(1 << 20);
        std::string output = succeed(settings + " UCX_TLS=skiff UCX_LOG_LEVEL=info prterun " + job +
                                     " -c -u 1 -x 1 -m 1:" + std::to_string(largest));

        EXPECT_TRUE(osu_passed(output, largest));
        return output;
    }
};

} // namespace

TEST_F(HybridJob, ASmallAllToAllKeepsWithinTheCap)
{
    std::string output = all_to_all("UCX_SKIFF_HYBRID_MAX_QPS=4", 16, 100, 200);

    EXPECT_EQ(most(output, "most_qps"), 4);
    EXPECT_GT(sum(output, "promotions"), 16);
}

TEST_F(HybridJob, ALargeAllToAllAmongMorePeersThanTheCapDoesNotThrash)
{
    std::string output = all_to_all("UCX_MEM_EVENTS=y UCX_SKIFF_HYBRID_MAX_QPS=2", 8, 1 << 16, 30);

    EXPECT_GT(sum(output, "ud_rma"), 0);
    EXPECT_GT(sum(output, "gets"), 0);
    EXPECT_LE(most(output, "promotions"), 4);
}

TEST_F(HybridJob, TheSameNameIsAllRcWithoutUdAndAllUdWithoutRc)
{
    const std::string job = " prterun -n 2 osu_latency -m 8:8 -i 100";
    const std::string sim = "UCX_TLS=skiff UCX_LOG_LEVEL=info skiff-sim --profile ";

    for (const char *profile : {"iwarp", "qedr"}) {
        std::string output = succeed(std::string(sim).append(profile).append(job));

        EXPECT_GT(sum(output, "ring_sent"), 0);
        EXPECT_FALSE(contains(output, "ud_sent"));
    }

    std::string output = succeed(sim + "efa" + job);
    EXPECT_GT(sum(output, "ud_sent"), 200);
    EXPECT_FALSE(contains(output, "ring_sent"));
}

TEST_F(OsuHybrid, ValidatesWithItsPeerOnUdAndAcrossAPromotion)
{
    EXPECT_EQ(sum(validate("UCX_SKIFF_HYBRID_MAX_QPS=0", "-n 2 osu_bibw -i 1 -W 2"), "promotions"),
              0);
    EXPECT_EQ(sum(validate("", "-n 2 osu_latency -i 2"), "promotions"), 2);
}
