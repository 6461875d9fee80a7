// Collectives on several hosts, which are simulated here, and in guests.
#include "shell.h"

#include <algorithm>

namespace
{

// The MPI tests that have collectives in them, and can do without one clock and one memory.
const std::string collective_tests =
    R"( "$SKIFF_TEST_BIN/mpi" --gtest_filter='*Coll*:Broadcast.*:Lead.*:Persistent.*:Intercomm.*-*OnOneHost*')";

class ByHost : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();

        Outcome trial = run(local_hosts + "true");
        if (trial.status != 0) {
            GTEST_SKIP() << "cannot make namespaces for the hosts: " << trial.output;
        }
    }

    // The placement has a letter for each rank, which names its host.
    std::string job(const std::string &placement, const std::string &command,
                    const std::string &settings = "UCX_LOG_LEVEL=info")
    {
        std::string hosts;

        for (char host : placement) {
            hosts += {host, '\n'};
        }
        write("hosts", hosts);
        return succeed("UCX_TLS=skiff_rc,skiff_mc,sm,self " + settings + " " + local_hosts +
                       "skiff-sim prterun --hostfile hosts --map-by seq --bind-to none -n " +
                       std::to_string(placement.size()) + " " + command);
    }

    void build_calls()
    {
        succeed(R"(mpicc "$SKIFF_TEST_SOURCE/test/bench/collective_calls.c" -o calls)");
    }

    // Those between hosts, for one call.
    long messages(const std::string &placement, const std::string &name)
    {
        auto sent = [&](int calls) {
            std::string output = job(placement, "./calls " + name + " " + std::to_string(calls));

            return sum(output, "ring_sent") + sum(output, "send_sent");
        };

        return (sent(11) - sent(1) + 5) / 10;
    }

    const std::string local_hosts = R"("$SKIFF_TEST_SOURCE/contrib/lib/local-hosts" )";
};

class PlacedByHost : public ByHost, public testing::WithParamInterface<const char *>
{
};

using GuestCollectives = ShellTest;

} // namespace

TEST_P(PlacedByHost, EveryCollectiveMatchesTheModel)
{
    EXPECT_TRUE(
        contains(job(GetParam(), collective_tests, "SKIFF_TEST_PERCENT=30"), "[  PASSED  ]"));
}

// The smallest with two tiers, uneven blocks, round-robin, and no rule at all.
INSTANTIATE_TEST_SUITE_P(Ranks, PlacedByHost,
                         testing::Values("aab", "aaabccdd", "abcabca", "baacbddaeca"),
                         [](const auto &info) { return info.param; });

TEST_F(ByHost, EveryCollectiveMatchesTheModelWithMulticast)
{
    EXPECT_TRUE(
        contains(job("abbcab", collective_tests, "SKIFF_TEST_PERCENT=30 UCX_SKIFF_BCAST=mcast"),
                 "[  PASSED  ]"));
}

// Four leaders need two rounds of four messages, or a tree of three.
TEST_F(ByHost, OnlyTheLeadersUseTheNetwork)
{
    const std::pair<const char *, long>
        cases[] = {{"barrier", 8},  {"allreduce", 8}, {"bcast", 3},   {"reduce", 3},
                   {"gather", 3},   {"scatter", 3},   {"gatherv", 3}, {"scatterv", 3},
                   {"allgather", 9}}; // one run of blocks goes around the end

    build_calls();
    for (auto [name, expected] : cases) {
        EXPECT_EQ(messages("abcdbbadca", name), expected) << name;
    }
}

// The other group has four hosts, and its leader is on another than the root.
TEST_F(ByHost, DataBetweenTwoGroupsCrossesOnceAndEntersEachHostOnce)
{
    build_calls();
    for (std::string name : {"bcast", "reduce", "gather", "scatterv"}) {
        EXPECT_EQ(messages("abcdbbadca", "inter-" + name), 1 + 3) << name;
    }
}

TEST_F(ByHost, NoRootIsConnectedToEveryRankForSmallBlocksEvenOnOneHost)
{
    build_calls();
    for (std::string name :
         {"gatherv", "scatterv", "inter-gatherv", "inter-scatter", "inter-allgather"}) {
        std::vector<long> connections =
            values(succeed("UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim prterun -n 20 ./calls " +
                           name + " 1"),
                   "connections");

        EXPECT_LE(*std::max_element(connections.begin(), connections.end()), 15) << name;
    }
}

TEST_F(ByHost, TheLeadersJoinAGroupWhichThenReleasesBarriersAndSmallAllreduces)
{
    build(R"(static int sums[513];
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Bcast(sums, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
        for (int call = 0; call < 10; call++) {
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Allreduce(MPI_IN_PLACE, sums, 512, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Allreduce(MPI_IN_PLACE, sums, 513, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        })");

    std::string output = job("abcabb", "./job", "UCX_LOG_LEVEL=info UCX_SKIFF_BCAST=mcast");
    EXPECT_EQ(values(output, "mc_joins"), (std::vector<long>{1, 1, 1}));
    EXPECT_EQ(sum(output, "chunks_heard") + sum(output, "chunks_repaired"), 2 * (1 + 20));
}

// The program stands between the library and PMIx. With NO_LISTS, it hides the hosts' lists of
// ranks.
TEST_F(ByHost, TheLauncherIsAskedAboutEachHostOnceAndOnlyWhenACollectiveNeedsThat)
{
    build(R"(MPI_Comm half;
        int early = lookups, total;
        MPI_Comm_split(MPI_COMM_WORLD, rank < 5, 0, &half);
        MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, half);
        printf(" early=%d lookups=%d total=%d\n", early, lookups, total);)",
          R"(#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <string.h>
        static int lookups;
        int PMIx_Get(void *proc, const char *key, void *info, size_t count, void *value) {
            __typeof__(&PMIx_Get) real = dlsym(RTLD_NEXT, "PMIx_Get");
            int is_list = key != NULL && strcmp(key, "pmix.lpeers") == 0;
            lookups += is_list || (key != NULL && strcmp(key, "pmix.hname") == 0);
            return is_list && getenv("NO_LISTS") ? -46 : real(proc, key, info, count, value);
        })"
          "\n");
    for (auto [setting, lookups] : {std::pair("", 2 * 2), std::pair("NO_LISTS=y", 1 + 10)}) {
        std::string output = job("ababababab", "./job", setting);

        EXPECT_EQ(sum(output, "early"), 0);
        EXPECT_EQ(sum(output, "lookups"), 10 * lookups);
        EXPECT_EQ(sum(output, "total"), 5 * 45);
    }
}

// Slurm tells its ranks less than prterun does. With no shared memory, the messages within the
// hosts count too: six up and six down, and two rounds among three leaders. Nine ranks alone would
// send 36.
TEST_F(ByHost, TheHostsAreFoundUnderSlurmToo)
{
    build_calls();

    Outcome outcome =
        run(R"(UCX_TLS=skiff_rc UCX_LOG_LEVEL=info "$SKIFF_TEST_SOURCE/contrib/slurm" \
        skiff-sim srun --mpi=pmix -N 3 --ntasks-per-node 3 -m cyclic ./calls barrier 200)");
    if (outcome.status == 77) {
        GTEST_SKIP() << outcome.output;
    }
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_EQ((sum(outcome.output, "ring_sent") + sum(outcome.output, "send_sent")) / 200, 18);
}

// prterun deals the ranks out to the guests in turn.
TEST_F(GuestCollectives, MatchTheModelWithSeveralRanksOnEach)
{
    std::string output = succeed(R"(UCX_TLS=skiff_rc,skiff_mc,sm,self UCX_SKIFF_BCAST=mcast \
        prterun -n 5 --map-by node:oversubscribe "$SKIFF_TEST_BIN/mpi" \
        --gtest_color=no --gtest_filter='AnyCollective.*:Broadcast.MixesWith*-*InSkiff')");

    EXPECT_TRUE(contains(output, "[  PASSED  ] 4 tests"));
}
