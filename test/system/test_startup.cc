// What ranks exchange as a job starts and ends, on several hosts that are all this machine.
#include "shell.h"

#include <algorithm>

namespace
{

class Startup : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();

        Outcome trial = run(cluster + "true");
        if (trial.status != 0) {
            GTEST_SKIP() << "cannot make namespaces for the hosts: " << trial.output;
        }
        succeed(R"(mpicc -D_GNU_SOURCE "$SKIFF_TEST_SOURCE/test/bench/startup_cost.c" -o job \
                   $(pkg-config --cflags --libs pmix))");
    }

    // Each rank runs the shell's commands in setup first.
    std::string job(const std::string &hosts, const std::string &setup = ":") const
    {
        return " " + cluster + "skiff-sim prterun -H " + hosts + " sh -c '" + setup +
               "; exec ./job'";
    }

    static long most(const std::string &text, const std::string &name)
    {
        std::vector<long> found = values(text, name);

        return found.empty() ? -1 : *std::max_element(found.begin(), found.end());
    }

    const std::string cluster =
        R"(SKIFF_SIM_NO_MEMLOCK=y "$SKIFF_TEST_SOURCE/contrib/lib/local-hosts" )";
    const std::string on_demand = "UCX_SKIFF_COLLECT_MAX_RANKS=0 ";
};

using HugeJob = ShellTest;

} // namespace

TEST_F(Startup, AddressesAreCollectedOnceUpToTheCutOffAndNeverAboveIt)
{
    const std::string start = "UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc UCX_SKIFF_COLLECT_MAX_RANKS=";

    EXPECT_EQ(values(succeed(start + "4" + job("a:2,b:2")), "collections"),
              std::vector<long>(4, 1));
    EXPECT_EQ(values(succeed(start + "3" + job("a:2,b:2")), "collections"),
              std::vector<long>(4, 0));
}

// These hosts could share memory, and would if they had each other's whole addresses.
TEST_F(Startup, OnlyRanksOfTheSameHostGetTheAddressForSharedMemory)
{
    for (const std::string &mode : {std::string(), on_demand}) {
        const std::string start = mode + "UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc,sysv,self";
        std::string output = succeed(start + job("a:2,b:2"));

        EXPECT_LT(most(output, "network_address"), most(output, "host_address"));
        EXPECT_TRUE(contains(output, "sysv on memory (2 ranks)"));
        EXPECT_FALSE(contains(succeed(start + job("a,b")), "on memory"));
    }
}

TEST_F(Startup, TheReportCountsAllRanksThoughNoneAsksAboutAll)
{
    constexpr long ranks = 36;
    std::string output =
        succeed(on_demand + "UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc" + job("a:12,b:12,c:12"));

    EXPECT_TRUE(contains(output, "skiff_rc on sim0:1 (36 ranks)"));

    // One from each rank round the ring, and two on each edge of the meeting's tree.
    EXPECT_TRUE(contains(output, " 0 ring, " + std::to_string(ranks + 2 * (ranks - 1)) + " send/"));

    // Rank 0 has 6 children in that tree, and 15 + 2 in the report's.
    EXPECT_EQ(most(output, "lookups"), 6 + 15 + 2);
}

// Rank 3 is no neighbour of rank 0 in the meeting's tree.
TEST_F(Startup, InitWarnsOnceOfAHostThatHasOnlyTcp)
{
    const std::string start = "UCX_TLS=skiff_rc,tcp UCX_NET_DEVICES=eth0,sim0:1";
    const std::string odd_host = job("a,b,c,d", "[ $PMIX_RANK != 3 ] || UCX_NET_DEVICES=eth0");

    build(R"(if (rank == 0) fputs("started\n", stderr);)");
    for (const std::string &settings : {start, on_demand + start}) {
        std::string output = succeed(settings + odd_host);

        EXPECT_EQ(output.find("skiff: warning: rank 3 on d reaches the other hosts over TCP"), 0U);
        EXPECT_EQ(output.substr(output.find('\n')), "\nstarted\n");
    }
    EXPECT_EQ(succeed(start + job("a,b,c,d")), "started\n");

    Outcome outcome = run(on_demand + "UCX_SKIFF_ON_TCP=error " + start + odd_host);
    EXPECT_EQ(outcome.status, 15); // MPI_ERR_OTHER
    EXPECT_TRUE(contains(outcome.output, "UCX_SKIFF_ON_TCP=error refuses"));
}

TEST_F(Startup, ARankThatCannotReachRankZeroWarnsOfTcpItself)
{
    build("");
    EXPECT_TRUE(
        contains(succeed("UCX_TLS=skiff_rc" + job("a,b", "[ $PMIX_RANK = 0 ] || UCX_TLS=tcp")),
                 "warning: rank 1 on b reaches the other hosts over TCP"));
}

// The meeting in MPI_Init has connected these ranks before the program needs that.
TEST_F(Startup, TheReportListsTheTransportsOfRanksThatHaveMetInInit)
{
    EXPECT_TRUE(contains(succeed("UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc,tcp" + job("a,b")),
                         "skiff_rc on sim0:1 (2 ranks)"));
}

TEST_F(Startup, ARankThatFailsOrDisagreesEndsTheJobWithTheCause)
{
    const std::pair<std::string, std::string> cases[] = {
        {"UCX_SKIFF_RC_TX_BUFS=many", "UCX_SKIFF_RC_TX_BUFS cannot be 'many'"},
        {"MV2_USE_MCAST=maybe", "MV2_USE_MCAST must be"},
        {"UCX_SKIFF_COLLECT_MAX_RANKS=9", "UCX_SKIFF_COLLECT_MAX_RANKS"}};

    for (const auto &[setting, cause] : cases) {
        Outcome outcome = run(on_demand + "UCX_TLS=skiff_rc" +
                              job("a:2,b:2", "[ $PMIX_RANK != 3 ] || export " + setting));

        EXPECT_EQ(outcome.status, 15) << outcome.output;
        EXPECT_TRUE(contains(outcome.output, cause));
    }
}

// The job has one process, which is told of millions more. A byte for each would show.
TEST_F(HugeJob, CostsInitNoMoreMemoryOrLookUpsThanASmallOne)
{
    const std::string pmix = succeed("pkg-config --variable=includedir pmix | tr -d '\\n'");

    setenv("CPATH", pmix.c_str(), 1);
    build(R"(struct rusage usage;
             getrusage(RUSAGE_SELF, &usage);
             printf(" size=%d lookups=%d kilobytes=%ld\n", size, lookups, usage.ru_maxrss);
             __typeof__(&PMIx_Finalize) finalize = dlsym(RTLD_NEXT, "PMIx_Finalize");
             if (rank == 0) return finalize(NULL, 0);)",
          R"(#define _GNU_SOURCE
             #include <dlfcn.h>
             #include <pmix.h>
             #include <sys/resource.h>
             static int lookups;
             pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                                    size_t count, pmix_value_t **value) {
                 __typeof__(&PMIx_Get) get = dlsym(RTLD_NEXT, "PMIx_Get");
                 pmix_status_t status = get(proc, key, info, count, value);
                 if (key && strcmp(key, PMIX_JOB_SIZE) == 0) (*value)->data.uint32 = atoi(getenv("SIZE"));
                 lookups++;
                 return status;
             })"
          "\n");
    unsetenv("CPATH");

    std::string output = succeed("for size in 2 4000000; do SIZE=$size UCX_TLS=skiff_rc,sm,self "
                                 "skiff-sim prterun -n 1 ./job; done");
    ASSERT_EQ(values(output, "size"), (std::vector<long>{2, 4000000}));
    EXPECT_EQ(values(output, "lookups")[1], values(output, "lookups")[0]);
    EXPECT_LT(values(output, "kilobytes")[1], values(output, "kilobytes")[0] + 2000);
}
