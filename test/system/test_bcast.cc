// Which way a broadcast takes, as the counters tell, and how a job gives multicast up.
#include "shell.h"

namespace
{

class BcastJob : public ShellTest
{
protected:
    // The body also has check(comm, length, calls), which broadcasts from changing roots.
    void build_with_check(const std::string &body)
    {
        build(body, R"(#include <fcntl.h>
            #include <mpi.h>
            #include <stdlib.h>
            #include <string.h>
            #include <sys/mman.h>
            #include "sim/fabric.h"
            void check(MPI_Comm comm, int length, int calls) {
                static char data[1 << 20], expected[1 << 20];
                int rank, size;
                MPI_Comm_rank(comm, &rank);
                MPI_Comm_size(comm, &size);
                for (int call = 0; call < calls; call++) {
                    for (int i = 0; i < length; i++) expected[i] = i / 7 + call;
                    memset(data, -1, length);
                    MPI_Bcast(rank == call % size ? expected : data, length, MPI_BYTE, call % size, comm);
                    if (rank != call % size && memcmp(data, expected, length) != 0) MPI_Abort(comm, 9);
                }
            })");
    }

    std::string job(const std::string &settings, int ranks, const std::string &device = "",
                    const std::string &wrapper = "")
    {
        return succeed("UCX_LOG_LEVEL=info UCX_TLS=skiff_rc,skiff_mc " + settings + " skiff-sim " +
                       device + " prterun -n " + std::to_string(ranks) + " " + wrapper + " ./job");
    }

    // By multicast and by tree. All ranks must have chosen alike.
    static std::pair<long, long> calls(const std::string &output)
    {
        std::vector<long> mcast = values(output, "mcast_bcasts");

        EXPECT_EQ(mcast, std::vector<long>(mcast.size(), mcast.at(0)));
        return {mcast.at(0), values(output, "tree_bcasts").at(0)};
    }

    // The lines that announce a fall-back.
    static size_t notices(const std::string &output)
    {
        size_t count = 0;

        for (size_t at = 0; (at = output.find("falls back", at + 1)) != std::string::npos;) {
            count++;
        }
        return count;
    }

    const std::string forced = "UCX_SKIFF_BCAST=mcast";
};

} // namespace

TEST_F(BcastJob, AutoUsesMulticastOnlyWithinItsCutOffsAndOnceItPays)
{
    using Calls = std::pair<long, long>;

    build_with_check("check(MPI_COMM_WORLD, 16384, 20); check(MPI_COMM_WORLD, 16385, 5);");
    EXPECT_EQ(calls(job("", 8)), Calls(4, 21));
    EXPECT_EQ(calls(job("", 7)), Calls(0, 25));
    EXPECT_EQ(calls(job("UCX_SKIFF_BCAST_MCAST_MIN_NODES=3 UCX_SKIFF_BCAST_MCAST_MAX_SIZE=1m "
                        "UCX_SKIFF_BCAST_MCAST_AFTER=0",
                        3)),
              Calls(25, 0));
    EXPECT_EQ(calls(job(forced, 2)), Calls(25, 0));
    EXPECT_EQ(calls(job("UCX_SKIFF_BCAST=tree", 8)), Calls(0, 25));

    for (const char *transports : {"UCX_TLS=skiff_rc", "UCX_TLS=skiff_rc,skiff_mc,sm"}) {
        std::string output = job(transports, 8);

        EXPECT_EQ(calls(output), Calls(0, 25));
        EXPECT_EQ(notices(output), 0U);
    }
}

TEST_F(BcastJob, ACommunicatorThatDoesNotBroadcastJoinsNothing)
{
    build_with_check(R"(MPI_Comm unused;
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &unused);
        MPI_Barrier(unused);
        check(MPI_COMM_WORLD, 100, 10);)");

    std::string output = job(forced, 3);
    EXPECT_EQ(values(output, "mc_joins"), (std::vector<long>{1, 1, 1}));
    EXPECT_EQ(calls(output), std::pair(10L, 0L));
    EXPECT_EQ(sum(output, "chunks_heard") + sum(output, "chunks_repaired"), 20);
}

TEST_F(BcastJob, AllFallBackTogetherAndOneLineSaysWhy)
{
    const std::tuple<const char *, const char *, const char *> cases[] = {
        {"--no-ip", "",
         "rank 0: broadcast falls back from multicast to the tree: sim0:1 has no IPoIB"},
        {"", "env UCX_TLS=skiff_rc,skiff_mc,sm", "all ranks share memory, and so are one node"},
        {"--mcast-loss 100", "", "has joined a group, and heard nothing"},
        {"", R"(sh -c '[ $PMIX_RANK != 2 ] || UCX_TLS=skiff_rc; exec $0')",
         "rank 2: broadcast falls back from multicast to the tree: it has no skiff_mc"},
        {"--profile roce --no-ip",
         R"(sh -c '[ $PMIX_RANK != 2 ] || export UCX_SKIFF_MC_PKEY=0x8001; exec $0')",
         "rank 2: broadcast falls back from multicast to the tree: sim0:1 has joined"}};

    build_with_check(R"(MPI_Comm other;
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &other);
        check(MPI_COMM_WORLD, 100, 5);
        check(other, 100, 5);)");
    for (auto [device, wrapper, reason] : cases) {
        std::string output = job(forced, 3, device, wrapper);

        EXPECT_EQ(calls(output), std::pair(0L, 10L));
        EXPECT_EQ(notices(output), 1U);
        EXPECT_TRUE(contains(output, reason));
    }
}

TEST_F(BcastJob, OnEthernetADeviceWithNoRdmaCmAddressJoinsDirectly)
{
    build_with_check("check(MPI_COMM_WORLD, 100, 5);");
    EXPECT_EQ(calls(job(forced, 3, "--profile roce --no-ip")), std::pair(5L, 0L));
}

TEST_F(BcastJob, CommunicatorsBeyondTheDevicesGroupsUseTheTreeUntilSomeAreFreed)
{
    build_with_check(R"(MPI_Comm comms[70];
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < 70; i++) {
                MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comms[i]);
                check(comms[i], 100, 1);
            }
            for (int i = 0; i < 70; i++) MPI_Comm_free(&comms[i]);
        })");

    std::string output = job(forced + " UCX_SKIFF_MC_GROUPS=239.0.0.0/8", 2);
    EXPECT_NEAR(calls(output).first, 2 * 64, 1); // two may land on one address
    EXPECT_EQ(notices(output), 1U);
    EXPECT_TRUE(contains(output, "sim0 is out of multicast groups (it has 64)"));
}

TEST_F(BcastJob, StaysRightWhenAllMulticastIsLostAfterTheProbe)
{
    build_with_check(
        R"(struct sim_fabric *device = mmap(NULL, sizeof(*device), PROT_WRITE | PROT_READ,
            MAP_SHARED, open(getenv(SIM_FABRIC_ENV), O_RDWR), 0);
        check(MPI_COMM_WORLD, 1, 1);
        MPI_Barrier(MPI_COMM_WORLD);
        device->options.mcast_loss = 1;
        check(MPI_COMM_WORLD, 8, 500);
        check(MPI_COMM_WORLD, 100 * 4056, 4);)");

    std::string output = job(forced, 4);
    EXPECT_EQ(calls(output), std::pair(505L, 0L));
    EXPECT_LE(sum(output, "chunks_heard"), 2 * 3); // the barrier's release too
    EXPECT_EQ(sum(output, "chunks_heard") + sum(output, "chunks_repaired"), 3 * (502 + 400));
}

TEST_F(BcastJob, TwoJobsOnOneGroupAddressNeverSeeEachOthersData)
{
    build_with_check(R"(check(MPI_COMM_WORLD, 1, 1);
        fclose(fopen(getenv("OWN"), "w"));
        while (fopen(getenv("OTHER"), "r") == NULL) {}
        check(MPI_COMM_WORLD, *getenv("OWN"), 2000);)");

    std::string output = succeed(
        "export UCX_LOG_LEVEL=info UCX_TLS=skiff_rc,skiff_mc UCX_SKIFF_MC_GROUPS=239.192.0.1 " +
        forced +
        R"(; skiff-sim sh -c 'OWN=a OTHER=b prterun -n 2 ./job >first & OWN=b OTHER=a prterun -n 2 ./job &&
            wait $! && cat first')");
    EXPECT_EQ(values(output, "mcast_bcasts"), std::vector<long>(4, 2001));
    EXPECT_GT(sum(output, "foreign_dropped"), 0);
}

TEST_F(BcastJob, WithoutLossTheRootsMulticastsAndCopiesDoNotGrowWithTheRanks)
{
    build("for (int i = 0; i < 100; i++) MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);");
    for (int ranks : {4, 16}) {
        std::string output =
            job(forced, ranks, "", R"(sh -c '[ $PMIX_RANK = 0 ] || unset UCX_LOG_LEVEL; exec $0')");

        // Beside the probes, and the few allreduces of the join.
        EXPECT_EQ((sum(output, "mc_sent") - 100) % 8, 0);
        EXPECT_LT(sum(output, "mc_sent"), 200);
        EXPECT_LT(sum(output, "ring_sent") + sum(output, "send_sent"), 200);
    }
}

TEST_F(BcastJob, RanksThatDisagreeOnTheSizeGetAnError)
{
    build(R"(static char data[300000];
             MPI_Bcast(data, atoi(getenv(rank == 0 ? "ROOT" : "REST")), MPI_BYTE, 0, MPI_COMM_WORLD);)",
          "#include <stdlib.h>");
    for (const char *sizes : {"ROOT=9 REST=8", "ROOT=8 REST=300000", "ROOT=300000 REST=8",
                              "ROOT=9000 REST=8 UCX_SKIFF_BCAST=mcast"}) {
        Outcome outcome =
            run(std::string(sizes) + " UCX_TLS=skiff_rc,skiff_mc skiff-sim prterun -n 4 ./job");

        EXPECT_EQ(outcome.status, 14) << sizes; // MPI_ERR_TRUNCATE
        EXPECT_TRUE(contains(outcome.output, "the ranks disagree on the size"));
    }
}

TEST_F(BcastJob, ASettingThatIsWrongMisspeltOrUnequalIsNamed)
{
    const std::pair<const char *, const char *> cases[] = {
        {"UCX_SKIFF_BCAST=multicast", "[auto|mcast|tree]"},
        {"UCX_SKIFF_BCAST_RADIX=1", "UCX_SKIFF_BCAST_RADIX must be from 2 to 64, not 1"},
        {"UCX_SKIFF_BCAST_MCAST_MIN_NODES=0", "UCX_SKIFF_BCAST_MCAST_MIN_NODES must be from 2"},
        {"UCX_SKIFF_BCAST_PROBE_TIME=0", "UCX_SKIFF_BCAST_PROBE_TIME must be from"},
        {"UCX_SKIFF_BCAST_MCAST_MAX_SIZE=1${PMIX_RANK}k",
         "MAX_SIZE is 11K here and 10K on rank 0"}};

    build("");
    for (auto [setting, message] : cases) {
        Outcome outcome = run(std::string("UCX_TLS=sm prterun -n 2 sh -c '") + setting + " ./job'");

        EXPECT_EQ(outcome.status, 15); // MPI_ERR_OTHER
        EXPECT_TRUE(contains(outcome.output, message));
    }
    EXPECT_TRUE(contains(run("UCX_SKIFF_BCST=tree UCX_TLS=self ./job").output,
                         "UCX_SKIFF_BCST (maybe: UCX_SKIFF_BCAST?)"));
}
