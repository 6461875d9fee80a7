// The simulated ConnectX under stock UCX, which is its judge, and Skiff beside that.
#include "shell.h"

#include <map>

namespace
{

const std::string connectx = " skiff-sim --counters --profile connectx ";

class StockOnConnectx : public ShellTest
{
protected:
    // Stock transports leave their mark in the counters: all their traffic goes by WQEs.
    std::string through_wqes(const std::string &settings, const std::string &command)
    {
        std::string output = succeed(settings + connectx + command);

        EXPECT_GT(sum(output, "wqe_blocks"), 0) << command;
        return output;
    }
};

class Connectx : public ShellTest
{
protected:
    // What a counter gains from so many more round trips of 8 bytes.
    std::map<std::string, long> cost_of_round_trips(int count, const std::string &device = "")
    {
        const std::string job =
            "UCX_TLS=skiff_rc" + connectx + device + " prterun -n 2 osu_latency -m 8:8 -x 100 -i ";
        std::map<std::string, long> costs;

        for (int sign : {-1, 1}) {
            std::string output = succeed(job + std::to_string(100 + (sign > 0 ? count : 0)));

            for (const char *counter : {"wqe_blocks", "doorbells", "writes", "posts"}) {
                costs[counter] += sign * sum(output, counter);
            }
        }
        return costs;
    }
};

} // namespace

TEST_F(StockOnConnectx, RcMlx5PassesOsusValidation)
{
    for (const char *benchmark : {"osu_latency -i 2", "osu_bw -i 1 -W 3", "osu_bibw -i 1 -W 2"}) {
        EXPECT_TRUE(osu_passed(
            through_wqes("UCX_MEM_EVENTS=y UCX_TLS=rc_mlx5,ud_verbs",
                         std::string("prterun -n 2 ") + benchmark + " -c -u 1 -x 1 -m 1:4194304"),
            4 << 20));
    }
}

TEST_F(StockOnConnectx, UdMlx5PassesOsusValidation)
{
    EXPECT_TRUE(osu_passed(
        through_wqes("UCX_TLS=ud_mlx5", "prterun -n 2 osu_latency -c -i 2 -u 1 -x 1 -m 1:65536"),
        65536));
}

TEST_F(StockOnConnectx, RcMlx5RunsPerftest)
{
    for (const char *test :
         {"am_lat", "am_bw -D bcopy -s 2000", "am_bw -D zcopy -s 8000", "put_lat",
          "put_bw -D bcopy -s 2000", "put_bw -D zcopy -s 100000", "get -D bcopy",
          "get -D zcopy -s 100000", "add_lat", "add_mr", "fadd", "cswap"}) {
        EXPECT_TRUE(contains(
            through_wqes("", std::string("ucx_perftest -l -x rc_mlx5 -d sim0:1 -n 300 -w 10 -t ") +
                                 test),
            "Final:"));
    }
    for (const char *test : {"ucp_am_lat", "ucp_put_lat", "ucp_get", "ucp_add", "ucp_fadd",
                             "ucp_cswap", "tag_lat -E sleep"}) {
        EXPECT_TRUE(contains(through_wqes("UCX_TLS=rc_mlx5,ud_verbs",
                                          std::string("ucx_perftest -l -n 300 -w 10 -t ") + test),
                             "Final:"));
    }
}

TEST_F(Connectx, AnEightByteMessageIsOneWriteInOneBlockUnderEitherFraming)
{
    for (const char *device : {"", "--in-order"}) {
        std::map<std::string, long> costs = cost_of_round_trips(500, device);

        for (const char *counter : {"wqe_blocks", "doorbells", "writes"}) {
            EXPECT_NEAR(costs[counter], 1000, 20) << counter; // set-up differs from run to run
        }
        EXPECT_NEAR(costs["posts"], 0, 20);
    }
}

TEST_F(Connectx, AConnectionsSendQueueHas32KiBHoweverItPosts)
{
    for (const char *setting : {"DIRECT=y", "DIRECT=n", "CONNECT=rdmacm"}) {
        std::string output = succeed(std::string("UCX_TLS=skiff_rc UCX_SKIFF_RC_") + setting +
                                     connectx + "prterun -n 2 osu_latency -m 8:8 -i 10 -x 1");
        long queues = setting == std::string("DIRECT=y") ? 2 : 1; // the self-test's is gone again

        EXPECT_EQ(values(output, "send_queue_bytes"), std::vector<long>(2, queues * 32768))
            << setting;
    }
}

TEST_F(Connectx, WithUcxTlsUnsetRcMlx5KeepsItsTraffic)
{
    // Without this, the ranks of one host would talk through shared memory.
    std::string output = succeed("UCX_TLS=^sm UCX_MEM_EVENTS=y UCX_SKIFF_REPORT=y" + connectx +
                                 "prterun -n 2 osu_bw -i 2 -x 1 -W 4");

    EXPECT_TRUE(contains(output, "rc_mlx5 on sim0:1 (2 ranks)"));
    EXPECT_TRUE(contains(output, "all on UCX's own transports"));
}

TEST_F(Connectx, SkiffInfoAndTheReportShowHowItPosts)
{
    const std::string job = "prterun -n 2 osu_latency -m 8:8 -i 10 -x 1";
    const std::string settings = "UCX_TLS=skiff_rc UCX_SKIFF_REPORT=y";
    const std::string by_verbs = settings + " UCX_SKIFF_RC_DIRECT=n";

    EXPECT_TRUE(contains(succeed(settings + connectx + job), "2 queue pairs directly (mlx5)\n"));
    EXPECT_TRUE(contains(succeed(by_verbs + connectx + job), "2 queue pairs through verbs\n"));
    EXPECT_TRUE(contains(succeed(settings + connectx + "skiff-info"), "Posts     directly"));
    EXPECT_TRUE(
        contains(succeed(settings + connectx + "skiff-info --json"), R"("posting": "direct")"));
    EXPECT_TRUE(contains(succeed(by_verbs + connectx + "skiff-info"),
                         "through verbs, since UCX_SKIFF_RC_DIRECT is n"));
    EXPECT_TRUE(contains(succeed("skiff-sim skiff-info"), "since the device is not an mlx5"));
}

TEST_F(Connectx, ThePluginIsNotLinkedToLibmlx5)
{
    std::string needed = succeed("readelf -d $UCX_PLUGIN_PATH/libuct_skiff.so");

    EXPECT_TRUE(contains(needed, "libibverbs"));
    EXPECT_FALSE(contains(needed, "libmlx5"));
}
