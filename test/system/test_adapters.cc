// The habits of real adapters and sites, on the simulated device.
#include "shell.h"

#include <algorithm>

namespace
{

class Adapters : public ShellTest
{
protected:
    // Skiff's transports and their ports, one pair to a line.
    std::string listed(const std::string &launch) const
    {
        return succeed(launch + " ucx_info -d | awk '/Transport:/ { tl = $3 } "
                                "/Device:/ && tl ~ /skiff/ { print tl, $3 }'");
    }

    // Two ranks validate their data. Returns the log at level info.
    std::string validate(const std::string &launch,
                         const std::string &benchmark = "osu_latency") const
    {
        std::string output = succeed("UCX_LOG_LEVEL=info " + launch + " prterun -n 2 " + benchmark +
                                     " -c -i 2 -x 1 -u 1 -m 1:524288");

        EXPECT_TRUE(osu_passed(output, 524288)) << launch;
        return output;
    }
};

} // namespace

TEST_F(Adapters, EachProviderGetsTheTransportsThatItCanCarry)
{
    EXPECT_EQ(listed("skiff-sim --profile hfi1"),
              "skiff_rc sim0:1\nskiff_ud sim0:1\nskiff_mc sim0:1\nskiff sim0:1\n");
    EXPECT_EQ(listed("skiff-sim --profile qedr"), "skiff_rc sim0:1\nskiff sim0:1\n");
    EXPECT_EQ(listed("skiff-sim --profile efa"), "skiff_ud sim0:1\nskiff sim0:1\n");
    EXPECT_EQ(listed("skiff-sim --profile qedr --no-ip"), ""); // it has no way to connect
}

TEST_F(Adapters, APortThatTakesNoQueuePairIsLeftOutAndTheJobUsesTheOthers)
{
    std::string sim = "skiff-sim --device broken --device broken,4096";

    EXPECT_EQ(listed("UCX_MODULES=^ib " + sim),
              "skiff_rc sim1:2\nskiff_ud sim1:2\nskiff_mc sim1:2\nskiff sim1:2\n");
    EXPECT_TRUE(contains(validate("UCX_TLS=skiff_rc,skiff_ud " + sim), "/sim1:2: "));
    EXPECT_TRUE(contains(run(sim + " skiff-info").output,
                         "cannot use sim0:1: it has refused a trial RC queue pair"));
}

TEST_F(Adapters, ThePluginDoesNotTakeUcpPastItsLimitOfResources)
{
    std::string many = "skiff-sim $(for i in $(seq 16); do echo --device 4096,4096; done)";

    build("");
    succeed("UCX_IB_RX_QUEUE_LEN=256 " + many + " ucx_info -p -u t");
    EXPECT_EQ(listed(many), "");
    EXPECT_TRUE(
        contains(succeed("UCX_TLS=skiff_rc " + many + " ucx_info -p -u t"), "skiff_rc/sim15:2"));
    EXPECT_TRUE(contains(succeed("UCX_NET_DEVICES=sim7:1 " + many + " ucx_info -p -u t"),
                         "skiff_ud/sim7:1"));
}

TEST_F(Adapters, APortOutsideTheSitesPartitionOrWithoutItsGidIsLeftOut)
{
    EXPECT_NE(listed("UCX_IB_PKEY=0x8001 skiff-sim"), "");
    EXPECT_EQ(listed("UCX_MODULES=^ib UCX_IB_PKEY=0x8777 skiff-sim"), "");
    EXPECT_EQ(listed("UCX_MODULES=^ib UCX_IB_GID_INDEX=3 skiff-sim"), "");
    EXPECT_NE(listed("UCX_MODULES=^ib UCX_IB_GID_INDEX=3 UCX_SKIFF_GID_INDEX=0 skiff-sim"), "");
    EXPECT_NE(listed("UCX_IB_GID_INDEX=3 skiff-sim --profile iwarp"), "");
    EXPECT_TRUE(contains(run("UCX_IB_GID_INDEX=3 skiff-sim skiff-info").output,
                         "sim0:1 has no GID at UCX_IB_GID_INDEX"));
}

TEST_F(Adapters, RelaxedOrderingFollowsUcxUnlessSkiffsOwnSettingIsGiven)
{
    bool amd = run("grep -q AuthenticAMD /proc/cpuinfo").status == 0;
    auto relaxes = [&](const std::string &settings, const std::string &profile) {
        return sum(validate(settings +
                            " UCX_MEM_EVENTS=y UCX_TLS=skiff_rc skiff-sim --counters "
                            "--profile " +
                            profile),
                   "relaxed_regions") != 0;
    };

    EXPECT_EQ(relaxes("", "connectx"), amd);
    EXPECT_FALSE(relaxes("", "hfi1"));
    EXPECT_TRUE(relaxes("UCX_IB_PCI_RELAXED_ORDERING=try", "hfi1"));
    EXPECT_FALSE(relaxes("UCX_IB_PCI_RELAXED_ORDERING=no", "connectx"));
    EXPECT_FALSE(relaxes("UCX_IB_PCI_RELAXED_ORDERING=try UCX_SKIFF_RELAXED_ORDERING=n", "ib"));
}

TEST_F(Adapters, LargeMessagesUseTwoQueuePairsOnNdrAndXdrAndSmallOnesDoNot)
{
    auto connections = [&](const std::string &settings, const std::string &speed) {
        return values(
            validate(settings + " UCX_MEM_EVENTS=y UCX_TLS=skiff_rc skiff-sim --speed " + speed),
            "connections");
    };

    EXPECT_EQ(connections("", "hdr"), (std::vector<long>{1, 1}));
    EXPECT_EQ(connections("", "ndr"), (std::vector<long>{2, 2}));
    EXPECT_EQ(connections("", "xdr"), (std::vector<long>{2, 2}));
    EXPECT_EQ(connections("UCX_SKIFF_RC_CONNECT=rdmacm", "xdr"), (std::vector<long>{2, 2}));
    EXPECT_EQ(connections("UCX_IB_NUM_PATHS=1", "xdr"), (std::vector<long>{1, 1}));
    EXPECT_EQ(
        values(succeed("UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim --speed xdr prterun -n 2 "
                       "osu_latency -i 2 -x 1 -m 1:1024"),
               "connections"),
        (std::vector<long>{1, 1}));
}

// UCP prefers the second device for its MTU.
TEST_F(Adapters, MulticastTakesThePortOfTheJobsTrafficAndNotTheFirst)
{
    std::string output =
        validate("UCX_TLS=skiff_rc,skiff_mc UCX_MAX_RNDV_RAILS=1 UCX_SKIFF_BCAST=mcast "
                 "UCX_SKIFF_MC_JOIN=direct skiff-sim --profile roce --device 256 --device 4096",
                 "osu_bcast");

    EXPECT_TRUE(contains(output, "skiff_rc/sim1:1: "));
    EXPECT_TRUE(contains(output, "skiff_mc/sim1:1: "));
    EXPECT_FALSE(contains(output, "skiff_mc/sim0:1: "));
}

TEST_F(Adapters, AFirstAlltoallAmong128RanksOutlastsSlowFirmware)
{
    build(R"(int out[128], in[128];
        for (int i = 0; i < size; i++) out[i] = rank * size + i;
        MPI_Request requests[256];
        for (int i = 0; i < size; i++) {
            MPI_Irecv(&in[i], 1, MPI_INT, i, 0, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(&out[i], 1, MPI_INT, i, 0, MPI_COMM_WORLD, &requests[size + i]);
        }
        MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < size; i++) if (in[i] != i * size + rank) return 1;)");
    std::vector<long> handles =
        values(succeed("UCX_TLS=skiff_rc UCX_MODULES=^ib skiff-sim --counters --setup-time 5 "
                       "prterun -n 128 ./job"),
               "address_handles");

    ASSERT_EQ(handles.size(), 128U);
    EXPECT_LE(*std::max_element(handles.begin(), handles.end()), 4); // for its trial, and one port

    // Here each rank spends several times the time-out on its own queue pairs.
    succeed("UCX_TLS=skiff_rc UCX_MODULES=^ib UCX_SKIFF_RC_CONNECT_TIMEOUT=500ms skiff-sim "
            "--setup-time 50 prterun -n 16 ./job");
}
