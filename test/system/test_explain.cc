// What a job says of itself: the report, the warning of TCP, and mistakes in settings.
#include "shell.h"

#include <map>
#include <regex>

namespace
{

size_t occurrences(const std::string &text, const std::string &part)
{
    size_t count = 0;

    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
        count++;
    }
    return count;
}

class Explain : public ShellTest
{
protected:
    // The last two ranks exchange 100 short messages and a long one, each way.
    void SetUp() override
    {
        ShellTest::SetUp();
        build(R"(static char data[6000];
                 int peer = rank == size - 1 ? rank - 1 : rank + 1;
                 for (int i = 0; i < 202 && rank >= size - 2 && size > 1; i++) {
                     if (i % 2 == rank % 2) MPI_Send(data, i < 200 ? 8 : 6000, MPI_CHAR, peer, 0, MPI_COMM_WORLD);
                     else MPI_Recv(data, 6000, MPI_CHAR, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                 }
                 if (getenv("BCAST")) MPI_Bcast(data, 8, MPI_CHAR, 0, MPI_COMM_WORLD);)",
              "#include <stdlib.h>\n");
    }

    std::string report(const std::string &settings, const std::string &device = "") const
    {
        return succeed("UCX_SKIFF_REPORT=y " + settings + " skiff-sim " + device +
                       " prterun -n 3 ./job");
    }

    std::string refusal(const std::string &command) const
    {
        Outcome outcome = run(command);

        EXPECT_NE(outcome.status, 0) << command;
        return outcome.output;
    }

    // The number before those words in a report.
    static long number(const std::string &text, const std::string &what)
    {
        std::smatch match;

        return std::regex_search(text, match, std::regex("(\\d+) " + what)) ? std::stol(match[1])
                                                                            : 0;
    }
};

// MPI_Finalize adds these, as rank 0 meets each of the other two.
constexpr long MESSAGES = 202 + 4;
constexpr long QUEUE_PAIRS = 2 + 4;

const std::string eager_hybrid =
    "UCX_TLS=skiff UCX_SKIFF_HYBRID_THRESH=8 UCX_SKIFF_HYBRID_IDLE=60 ";
const std::string with_tcp = "UCX_TLS=skiff_rc,tcp UCX_NET_DEVICES=lo,sim0:1 ";

} // namespace

TEST_F(Explain, TheReportAddsUpAllRanksAndSaysWhyTheRingWasBypassed)
{
    std::string text =
        report("UCX_TLS=skiff_rc UCX_SKIFF_RC_RING_SIZE=32768 UCX_SKIFF_RC_RING_THRESH=5");

    EXPECT_EQ(occurrences(text, "skiff: report of 3 ranks"), 1U);
    EXPECT_TRUE(contains(text, "skiff_rc on sim0:1 (2 ranks)"));
    EXPECT_EQ(number(text, "connected over UD"), QUEUE_PAIRS);
    EXPECT_EQ(number(text, "ring,") + number(text, "send/receive"), MESSAGES);
    EXPECT_EQ(number(text, "as too long"), 2);
    EXPECT_EQ(number(text, "with no ring granted") + 2, number(text, "send/receive"));
    EXPECT_GT(number(text, "ring,"), 180);
    EXPECT_TRUE(contains(text, "UCX_SKIFF_RC_RING_THRESH=5 UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc"));
    EXPECT_EQ(occurrences(text, "RING_SIZE"), 0U) << "that is its default";

    text = report("UCX_TLS=skiff_rc UCX_SKIFF_RC_RING_MAX_MSG=8k UCX_ZCOPY_THRESH=1k");
    EXPECT_EQ(number(text, "with no ring granted"), number(text, "send/receive")) << "zero-copy";

    EXPECT_EQ(succeed("UCX_TLS=skiff_rc skiff-sim prterun -n 2 ./job"), "");
    EXPECT_TRUE(contains(succeed("UCX_SKIFF_REPORT=y UCX_TLS=self ./job"), "report of 1 rank\n"));
}

TEST_F(Explain, TheReportShowsEachPath)
{
    std::string text = report("UCX_TLS=skiff_rc UCX_SKIFF_RC_FAST_PATH=n", "--profile iwarp");

    EXPECT_EQ(number(text, "as it is turned off"), MESSAGES);
    EXPECT_EQ(number(text, "connected through RDMA-CM"), QUEUE_PAIRS);
    EXPECT_EQ(
        number(report("UCX_TLS=skiff_rc UCX_RNDV_THRESH=5k UCX_RNDV_SCHEME=get_zcopy"), "RDMA,"),
        2);

    text = report("BCAST=y UCX_TLS=skiff_ud,skiff_mc UCX_SKIFF_BCAST=mcast", "--loss 15");
    EXPECT_TRUE(contains(text, "skiff_mc on sim0:1 (3 ranks)"));
    EXPECT_GE(number(text, "UD,"), 202);
    EXPECT_GT(number(text, "UD packets"), 0);
    EXPECT_EQ(number(text, "calls by multicast"), 3);
}

TEST_F(Explain, TheReportShowsTheHybridsPeersByPath)
{
    std::string text = report(eager_hybrid);

    // Ranks 1 and 2 are busy. Rank 0 meets each of them only in MPI_Finalize.
    EXPECT_TRUE(contains(text, "skiff on sim0:1 (2 ranks)"));
    EXPECT_TRUE(contains(text, "peers:         4 on UD, 0 on RC, 2 on RC with a ring\n"));
    EXPECT_TRUE(contains(text, "2 promotions, 0 demotions, 1 queue pair at most on a rank\n"));
    EXPECT_FALSE(contains(text, "own transports"));

    EXPECT_TRUE(
        contains(report(eager_hybrid + "UCX_SKIFF_RC_FAST_PATH=n"), "4 on UD, 2 on RC, 0 on"));
    EXPECT_FALSE(contains(report("UCX_TLS=skiff_rc"), "peers:"));
}

// Rank 0 has one queue pair, and turns from rank 1 to rank 2.
TEST_F(Explain, TheReportCountsDemotions)
{
    build(R"(for (int peer = 1; peer < size; peer++) {
                 int other = rank == 0 ? peer : 0, token = 0;
                 for (int i = 0; i < 2000 && (rank == 0 || rank == peer); i++) {
                     MPI_Sendrecv_replace(&token, 1, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                     if (i % 20 == 19) usleep(4000);
                 }
             })",
          "#include <unistd.h>\n");

    std::string text = report("UCX_TLS=skiff UCX_SKIFF_HYBRID_MAX_QPS=1 UCX_SKIFF_HYBRID_THRESH=4 "
                              "UCX_SKIFF_HYBRID_IDLE=20ms");
    EXPECT_GT(number(text, "demotions"), 0);
    EXPECT_GE(number(text, "promotions"), number(text, "demotions"));
}

TEST_F(Explain, TheHybridsNameAllowsMulticastWhereThePortHasIt)
{
    const std::string bcast = "BCAST=y UCX_SKIFF_BCAST=mcast ";
    std::string text = report(bcast + "UCX_TLS=skiff UCX_NET_DEVICES=sim1:1",
                              "--profile roce --device 1024 --device 1024");

    EXPECT_TRUE(contains(text, "skiff_mc on sim1:1 (3 ranks)"));
    EXPECT_EQ(number(text, "calls by multicast"), 3);
    EXPECT_EQ(number(report(bcast + "UCX_TLS=^skiff_mc,sm,ib,tcp"), "calls by tree"), 3);
    for (std::string profile : {"iwarp", "efa"}) {
        text = report(
            "BCAST=y UCX_SKIFF_BCAST_MCAST_MIN_NODES=2 UCX_SKIFF_BCAST_MCAST_AFTER=0 UCX_TLS=skiff",
            "--profile " + profile);
        EXPECT_EQ(number(text, "calls by tree"), 3);
        EXPECT_FALSE(contains(text, "falls back"));
    }
}

// UCX looks for its own ucx.conf beside libucs, so a copy of that library can have another.
TEST_F(Explain, TheReportListsOnlyTheSettingsThatTheUserHasChanged)
{
    succeed(R"sh(mkdir -p site/lib site/etc/ucx home &&
        cp "$(ldd ./job | awk '$1 ~ /^libucs[.]/ { print $3 }')" site/lib)sh");
    write("site/etc/ucx/ucx.conf", "UCX_RNDV_THRESH=5k\nUCX_ZCOPY_THRESH=3k\nUCX_BCOPY_THRESH=1\n");
    write("home/ucx.conf", "UCX_ZCOPY_THRESH = 2k\r\n[Elsewhere]\r\nCPU model=Unheard\r\n"
                           "UCX_BCOPY_THRESH=2\r\n");

    std::string text = succeed("env -i HOME=$PWD/home LD_PRELOAD=$(echo $PWD/site/lib/*) "
                               "LD_LIBRARY_PATH=$SKIFF_TEST_SOURCE/build/deps/ucx/lib "
                               "UCX_SKIFF_REPORT=y UCX_TLS=self ./job");
    EXPECT_TRUE(contains(text, " UCX_SKIFF_REPORT=y UCX_TLS=self UCX_ZCOPY_THRESH=2k\n"));
    EXPECT_EQ(occurrences(text, "THRESH"), 1U) << text;

    const std::string job = " UCX_SKIFF_REPORT=y UCX_TLS=self ./job";
    EXPECT_FALSE(
        contains(succeed("UCX_PLUGIN_PATH=$(pkg-config --variable=plugindir skiff-uct)" + job),
                 "UCX_PLUGIN_PATH"));
    EXPECT_TRUE(contains(succeed("UCX_PLUGIN_PATH=$PWD" + job), "UCX_PLUGIN_PATH"));
}

TEST_F(Explain, TheReportSaysThatMessagesOverSharedMemoryAreNotCounted)
{
    std::string text = report("UCX_TLS=sm,self");

    EXPECT_TRUE(contains(text, "messages:      all on UCX's own transports"));
    EXPECT_EQ(occurrences(text, "0 ring"), 0U);

    // Only ranks 1 and 2 share memory.
    text = succeed("BCAST=y UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc skiff-sim prterun -n 3 sh -c "
                   "'[ $PMIX_RANK = 0 ] || UCX_TLS=skiff_rc,sm; exec ./job'");
    EXPECT_GT(number(text, "send/receive"), 0);
    EXPECT_TRUE(contains(text, "own transports are not counted"));
    EXPECT_EQ(occurrences(report("UCX_TLS=skiff_rc"), "own transports"), 0U);
}

TEST_F(Explain, AJobOverTcpGetsOneWarningWithTheCause)
{
    const std::map<std::string, std::string> causes = {
        {"UCX_TLS=tcp UCX_NET_DEVICES=lo skiff-sim prterun -n 4",
         "rank [23] on \\S+ reaches rank [23] .* no RDMA transport: UCX_TLS=tcp "
         "UCX_NET_DEVICES=lo. Use UCX_TLS=skiff,sm,self"},
        {"UCX_TLS=skiff,tcp UCX_NET_DEVICES=lo,sim0:1 skiff-sim --device down prterun -n 2",
         "no port is up"},
        {with_tcp + "skiff-sim --device down prterun -n 2", "rank 0 .* no port is up"},
        {with_tcp + "prterun -n 3", "no verbs device|cannot use|allow no RDMA"},
        {with_tcp +
             R"(skiff-sim prterun -n 3 sh -c '[ $PMIX_RANK != 2 ] || export UCX_SKIFF_PKEY=0x8001; exec $0')",
         "the peer has no port or transport"}};

    for (const auto &[launch, cause] : causes) {
        Outcome outcome = run(launch + " ./job");

        EXPECT_EQ(outcome.status, 0) << outcome.output;
        EXPECT_EQ(occurrences(outcome.output, "over TCP"), 1U) << outcome.output;
        EXPECT_TRUE(std::regex_search(outcome.output, std::regex(cause))) << outcome.output;
        EXPECT_TRUE(std::regex_search(refusal("UCX_SKIFF_ON_TCP=error " + launch + " ./job"),
                                      std::regex("over TCP.*ON_TCP=error refuses")));
    }
    EXPECT_EQ(succeed("UCX_SKIFF_ON_TCP=ignore " + causes.rbegin()->first + " ./job"), "");
    EXPECT_EQ(succeed("UCX_SKIFF_ON_TCP=error UCX_TLS=skiff,tcp skiff-sim prterun -n 2 ./job"), "");
    EXPECT_EQ(succeed("UCX_SKIFF_ON_TCP=error " + with_tcp + "skiff-sim prterun -n 2 ./job"), "");
}

TEST_F(Explain, AValueOutOfRangeGetsTheRangeAndTheLikelyIntent)
{
    const std::map<std::string, std::string> advice = {
        {"RC_RING_SIZE=64", "RC_RING_SIZE must be from 4096 to 524288 bytes, not 64.*mean 64k\\?"},
        {"RC_RING_SIZE=0", "to do without rings, set UCX_SKIFF_RC_FAST_PATH=n"},
        {"UD_TICK=10", "UD_TICK must be from 0.0001 to 0.1 seconds, not 10. Did you mean 10ms\\?"},
        {"UD_MIN_TIMEOUT=500", "Did you mean 500us\\?"},
        {"RC_RETRY_COUNT=10", "For the most, use 7"},
        {"MC_TX_QUEUE_LEN=0", "For the least, use 1"},
        {"LINK=roce", "UCX_SKIFF_LINK cannot be 'roce'.*ethernet"},
        {"UD_WINDOW=wide", "UCX_SKIFF_UD_WINDOW cannot be 'wide'"}};

    for (const auto &[setting, pattern] : advice) {
        std::string output = refusal("UCX_TLS=skiff_rc,skiff_ud,skiff_mc,self UCX_SKIFF_" +
                                     setting + " skiff-sim ./job");

        EXPECT_TRUE(std::regex_search(output, std::regex(pattern))) << output;
    }
}

TEST_F(Explain, AMisspeltNameGetsTheNearestRealOneOnce)
{
    write("ucx.conf", "\xef\xbb\xbfUCX_SKIFF_RC_RINGSIZE = 64k\r\nUCX_SKIFF_SL=1\r\n"
                      "export UCX_SKIFF_REPORT=y");

    std::string output = run("UCX_TLS=skiff_rc UCX_SKIFF_FASTPATH=n ucx_skiff_gid_index=0 "
                             "UCX_SKIFF_UD_SL=1 HOME=$PWD skiff-sim prterun -n 3 ./job")
                             .output;

    EXPECT_EQ(occurrences(output, "is no setting"), 4U) << output;
    for (std::string name : {"RC_FAST_PATH", "GID_INDEX", "RC_RING_SIZE", "REPORT"}) {
        EXPECT_TRUE(contains(output, "did you mean UCX_SKIFF_" + name + "?"));
    }
}

TEST_F(Explain, ASettingOfTheHybridsIsFoundAlsoWithoutItsWord)
{
    for (std::string name : {"HYBRID_MAXQPS", "MAX_QPS"}) {
        EXPECT_TRUE(contains(run("UCX_TLS=self UCX_SKIFF_" + name + "=4 ./job").output,
                             "did you mean UCX_SKIFF_HYBRID_MAX_QPS?"));
    }
}

TEST_F(Explain, RanksThatDisagreeGetAnError)
{
    auto job = [](const std::string &setting) {
        return "UCX_TLS=skiff_rc,skiff_mc skiff-sim prterun -n 2 sh -c '[ $PMIX_RANK = 0 ] || "
               "export UCX_SKIFF_" +
               setting + "; exec ./job'";
    };

    for (std::string setting : {"REPORT=y", "ON_TCP=ignore", "MC_GROUPS=239.1.1.1",
                                "RC_SEG_SIZE=4096", "RC_CONNECT=rdmacm"}) {
        EXPECT_TRUE(
            contains(refusal(job(setting)), "UCX_SKIFF_" + setting.substr(0, setting.find('='))));
    }
    succeed(job("BCAST_MCAST_MAX_SIZE=16384"));
}

TEST_F(Explain, MvapichsVariablesSetSkiffs)
{
    std::string text =
        report("MV2_USE_SHARED_MEM=0 MV2_RDMA_FAST_PATH_BUF_SIZE=8K MV2_NUM_RDMA_BUFFER=12 "
               "MV2_IBA_EAGER_THRESHOLD=131072 MV2_USE_MCAST=0 MV2_MCAST_NUM_NODES_THRESHOLD=1 "
               "MV2_MCAST_BCAST_MAX_MSG=512k MV2_USE_RDMA_CM=\"$(printf '1\\r')\" MV2_USE_RoCE=1 "
               "MV2_DEFAULT_GID_INDEX=3 MV2_IBA_HCA=mlx5_9:sim1 UCX_WARN_INVALID_CONFIG=n",
               "--profile roce --device 1024 --device 1024");

    for (std::string part :
         {"skiff on sim1:1 (2 ranks)", "6 connected through RDMA-CM", "UCX_RNDV_THRESH=131072",
          "BCAST=tree", "MCAST_MAX_SIZE=524288", "MCAST_MIN_NODES=2", "GID_INDEX=3",
          "LINK=ethernet", "RING_MAX_MSG=8192", "RING_SIZE=131072"}) {
        EXPECT_TRUE(contains(text, part));
    }
    EXPECT_EQ(number(text, "as too long"), 0);
    EXPECT_EQ(number(report("MV2_USE_SHARED_MEM=0 MV2_USE_UD_HYBRID=0 MV2_USE_RDMA_FAST_PATH=0"),
                     "as it is turned off"),
              MESSAGES);
    EXPECT_GE(number(report("MV2_USE_SHARED_MEM=0 MV2_USE_ONLY_UD=1"), "UD,"), 202);
    EXPECT_TRUE(contains(report("MV2_USE_ONLY_UD=1"), " on memory"));
}

TEST_F(Explain, MvapichsVariablesChooseAmongTheHybridAndItsEngines)
{
    const std::map<std::string, std::string> settings = {
        {"MV2_USE_UD_HYBRID=1", "y UCX_TLS=skiff,sm,self"},
        {"MV2_USE_UD_HYBRID=0", "y UCX_TLS=skiff_rc,skiff_mc,sm,self"},
        {"MV2_USE_SHARED_MEM=0", "y UCX_TLS=skiff,self"},
        {"MV2_HYBRID_MAX_RC_CONN=16", "MAX_QPS=16 UCX_SKIFF_REPORT=y UCX_TLS=skiff,sm,self"},
        {"MV2_HYBRID_MAX_RC_CONN=16 MV2_USE_UD_HYBRID=0", "y UCX_TLS=skiff_rc,skiff_mc,sm,self"},
        {"MV2_HYBRID_MAX_RC_CONN=16 MV2_USE_ONLY_UD=1",
         "MAX_QPS=0 UCX_SKIFF_REPORT=y UCX_TLS=skiff_ud,skiff_mc,sm,self"}};

    for (const auto &[variables, expected] : settings) {
        std::string text = succeed("UCX_SKIFF_REPORT=y " + variables + " skiff-sim ./job");

        EXPECT_TRUE(contains(text, expected + "\n"));
        EXPECT_FALSE(contains(text, "ignored"));
    }
}

TEST_F(Explain, MvapichsCapHoldsForAHybridThatUcxTlsNames)
{
    for (std::string variable : {"MV2_HYBRID_MAX_RC_CONN=0", "MV2_USE_ONLY_UD=1"}) {
        std::string text = report(eager_hybrid + variable);

        EXPECT_TRUE(contains(text, "6 on UD, 0 on RC, 0 on"));
        EXPECT_FALSE(contains(text, "ignored"));
    }
    EXPECT_EQ(number(report(eager_hybrid + "MV2_HYBRID_MAX_RC_CONN=1"), "promotions"), 2);
    for (std::string winner :
         {"UCX_TLS=skiff_rc", "UCX_TLS=^skiff", "UCX_SKIFF_HYBRID_MAX_QPS=9"}) {
        EXPECT_EQ(succeed("MV2_HYBRID_MAX_RC_CONN=1 " + winner + " skiff-sim ./job"),
                  "skiff: MV2_HYBRID_MAX_RC_CONN is ignored, since " +
                      winner.substr(0, winner.find('=')) + " is set\n");
    }
}

TEST_F(Explain, AUcxSettingWinsOverMvapichsAndOthersGetOneLine)
{
    write("ucx.conf", "UCX_SKIFF_RC_FAST_PATH=y\n");

    std::string text = report("UCX_TLS=skiff_rc MV2_USE_ONLY_UD=1 MV2_USE_RDMA_FAST_PATH=0 "
                              "MV2_RDMA_USE_FAST_PATH=0 MV2_USE_SHARED_MEM=1");

    EXPECT_GT(number(text, "ring,"), 100);
    EXPECT_EQ(occurrences(text, "is ignored"), 3U);
    EXPECT_TRUE(contains(text, "MV2_USE_ONLY_UD is ignored, since UCX_TLS is set"));
    EXPECT_TRUE(contains(text, "MV2_USE_RDMA_FAST_PATH is ignored, since UCX_SKIFF_RC_FAST_PATH"));
    EXPECT_TRUE(contains(
        text, "MV2_RDMA_USE_FAST_PATH is ignored: did you mean MV2_USE_RDMA_FAST_PATH?\n"));
}

TEST_F(Explain, AnUnknownVariableOfMvapichsGetsANameOnlyIfItLooksMisspelt)
{
    const std::map<std::string, std::string> lines = {
        {"MV2_USE_MCATS", "did you mean MV2_USE_MCAST?"},
        {"MV2_NUM_RDMA_BUFFERS", "did you mean MV2_NUM_RDMA_BUFFER?"},
        {"mv2_iba_hca", "did you mean MV2_IBA_HCA?"},
        {"MV2_ENABLE_AFFINITY", "the launcher binds ranks. Use mpiexec's -bind-to"},
        {"MV2_CPU_MAPPING", "the launcher binds ranks"},
        {"MV2_USE_CUDA", "Skiff does not support GPU buffers"},
        {"MV2_MCAST_BCAST_MIN_MSG", "Skiff has no least size"},
        {"MV2_HYBRID_MAX_RC_CONNS", "did you mean MV2_HYBRID_MAX_RC_CONN?"},
        {"MV2_HYBRID_ENABLE_THRESHOLD", "Skiff's hybrid serves jobs of any size"},
        {"MV2_USE_SRQ", "Skiff has no such setting"},
        {"MV2_USE_XRC", "Skiff has no such setting"},
        {"MV2_HOMOGENEOUS_CLUSTER", "Skiff has no such setting"}};

    for (const auto &[name, line] : lines) {
        std::string output = succeed(name + "=1 UCX_TLS=self ./job");

        EXPECT_TRUE(contains(output, " is ignored: " + line)) << name;
        EXPECT_EQ(occurrences(output, "\n"), 1U);
    }
}

TEST_F(Explain, AnErrorNamesTheVariableThatWasTyped)
{
    for (std::string variable :
         {"MV2_RDMA_FAST_PATH_BUF_SIZE=0", "MV2_NUM_RDMA_BUFFER=0", "MV2_NUM_RDMA_BUFFER=-4",
          "MV2_USE_MCAST=maybe", "MV2_IBA_EAGER_THRESHOLD=12kbit", "MV2_DEFAULT_GID_INDEX=77",
          "MV2_USE_UD_HYBRID=maybe", "MV2_HYBRID_MAX_RC_CONN=-1", "MV2_IBA_HCA=sim",
          "MV2_USE_ROCE=1", "MV2_USE_RDMAOE=1"}) {
        EXPECT_TRUE(contains(refusal("MV2_USE_SHARED_MEM=0 " + variable + " skiff-sim ./job"),
                             variable.substr(0, variable.find('='))));
    }
}

TEST_F(Explain, AVariableThatIsEmptyOverruledOrBesideThePointStopsNothing)
{
    EXPECT_EQ(
        succeed("UCX_TLS=self MV2_USE_MCAST= MV2_IBA_HCA= MV2_USE_RoCE=1 "
                "MV2_USE_RDMA_FAST_PATH=0 MV2_NUM_RDMA_BUFFER=0 UCX_WARN_UNUSED_ENV_VARS=n ./job"),
        "");

    std::string text = report("UCX_TLS=skiff_rc UCX_SKIFF_RC_RING_MAX_MSG=16k "
                              "MV2_RDMA_FAST_PATH_BUF_SIZE=65536 MV2_NUM_RDMA_BUFFER=4");
    EXPECT_TRUE(contains(text, "BUF_SIZE is ignored, since UCX_SKIFF_RC_RING_MAX_MSG is set"));
    EXPECT_TRUE(contains(text, "RING_SIZE=65536"));
}

TEST_F(Explain, TheManualListsEachOfMvapichsVariablesThatIsHonoured)
{
    EXPECT_EQ(
        succeed(
            R"(cd "$SKIFF_TEST_SOURCE" && grep '^| `MV2_' docs/settings.md | grep -o 'MV2_\w*' | sort -u)"),
        succeed(
            R"(cd "$SKIFF_TEST_SOURCE" && sed -n '/ rules.. = {/,/^}/p' src/mpi/explain/mvapich.c | grep -o '{"MV2_\w*' | cut -c3- | sort -u)"));
}
