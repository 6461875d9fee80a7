// Whole jobs on odd fabrics, and on a link that fails. All on the simulated device.
#include "shell.h"

#include <algorithm>
#include <sstream>

namespace
{

class Fabrics : public ShellTest
{
protected:
    // A figure of ucx_info's for one transport, and the rest of its line.
    std::pair<double, std::string> estimate(const std::string &transport, const std::string &name)
    {
        size_t at = listing.find(name + ": ", listing.find("Transport: " + transport + "\n"));
        std::istringstream line(listing.substr(at + name.size() + 1));
        std::pair<double, std::string> found;

        getline(line >> found.first, found.second);
        return found;
    }

    std::string listing;
};

} // namespace

TEST_F(Fabrics, EveryPortThatIsUpIsListedAndNoOther)
{
    EXPECT_EQ(succeed("skiff-sim --device down,4096,1024 --device down --device 256 ucx_info -d | "
                      "grep -A1 'Transport: skiff_rc' | grep -o 'sim.*'"),
              "sim0:2\nsim0:3\nsim2:1\n");
}

TEST_F(Fabrics, RanksOnPortsWithUnequalMtusValidate)
{
    const std::pair<const char *, const char *> jobs[] = {
        {"UCX_TLS=skiff_rc", "osu_bibw -W 3"},
        {"UCX_TLS=skiff_ud", "osu_bibw -W 3"},
        {"UCX_TLS=skiff_rc UCX_SKIFF_RC_CONNECT=rdmacm", "osu_bibw -W 3"},
        {"UCX_TLS=skiff_ud,skiff_mc UCX_SKIFF_BCAST=mcast", "osu_bcast"}};

    for (auto [settings, job] : jobs) {
        EXPECT_TRUE(osu_passed(
            succeed(std::string(settings) +
                    " skiff-sim --profile roce --device 4096 --device down,512 prterun -n 2 sh -c "
                    "'UCX_NET_DEVICES=sim$PMIX_RANK:$((PMIX_RANK + 1)) " +
                    job + " -c -i 1 -x 1 -u 1 -m 1:262144'"),
            262144));
    }
}

TEST_F(Fabrics, LargeMessagesUseTwoDevicesAtOnce)
{
    std::string output =
        succeed("UCX_MEM_EVENTS=y " // without its cache of registrations UCP copies
                "UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim --device 4096,down "
                "--device 4096 prterun -n 2 osu_latency -c -i 1 -x 1 -u 1");
    std::vector<long> gets = values(output, "gets");

    EXPECT_TRUE(osu_passed(output, 4 << 20));
    EXPECT_EQ(gets.size(), 4U);
    EXPECT_EQ(std::count(gets.begin(), gets.end(), 0), 0);
}

TEST_F(Fabrics, RdmacmOnAPortWithNoAddressSaysWhatToDo)
{
    build("");
    EXPECT_TRUE(
        contains(run("UCX_TLS=skiff_rc UCX_SKIFF_RC_CONNECT=rdmacm skiff-sim --no-ip ./job").output,
                 "has no IPoIB address, which RDMA-CM needs: give its network interface "
                 "one, or set UCX_SKIFF_RC_CONNECT=ud"));
}

// UCX rates its direct mlx5 transports as it does these two, but for overheads of 40 and 80 ns.
TEST_F(Fabrics, EstimatesClaimNoBetterLinkThanUcxsOwnTransportsDo)
{
    for (const char *profile : {"ib", "roce"}) {
        listing = succeed(std::string("skiff-sim --profile ") + profile + " ucx_info -d");
        for (auto [ours, theirs, direct] :
             {std::tuple("skiff_rc", "rc_verbs", 40), std::tuple("skiff_ud", "ud_verbs", 80)}) {
            EXPECT_EQ(estimate(ours, "latency"), estimate(theirs, "latency"));
            EXPECT_LE(estimate(ours, "bandwidth").first, estimate(theirs, "bandwidth").first);
            EXPECT_GT(estimate(ours, "overhead").first, direct);
        }
    }
}

TEST_F(Fabrics, WithUcxTlsUnsetSharedMemoryKeepsItsTraffic)
{
    const std::string job = " skiff-sim --counters prterun -n 2 osu_bw -i 2 -x 1 -W 4 -m ";

    for (const char *sizes : {"1:4096", "8192:4194304"}) {
        long without = sum(succeed("UCX_TLS=^skiff_rc,skiff_ud,skiff_mc" + job + sizes), "bytes");

        EXPECT_LE(sum(succeed(job + sizes), "bytes"), without + without / 20 + 10000) << sizes;
    }
}

TEST_F(Fabrics, RendezvousStartsBetween8And64KiBHoweverManyRanksShareTheAdapter)
{
    for (const char *ranks : {"1", "2", "64"}) {
        const std::string job = std::string("UCX_MEM_EVENTS=y UCX_NUM_PPN=") + ranks +
                                " UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim prterun -n 2 "
                                "osu_latency -i 2 -x 1 -m ";

        EXPECT_EQ(sum(succeed(job + "8192:8192"), "gets"), 0) << ranks;
        EXPECT_GT(sum(succeed(job + "65536:65536"), "gets"), 0) << ranks;
    }
}

TEST_F(Fabrics, QueuePairsHaveAThreadDomainWhereOneThreadPostsAndTheDeviceOffersIt)
{
    auto in_domain = [&](const std::string &settings, const std::string &profile) {
        return sum(succeed("UCX_TLS=skiff_rc " + settings + " skiff-sim --counters --profile " +
                           profile + " ucx_perftest -l -t tag_bw -n 100 -w 1"),
                   "thread_domain_qps");
    };

    EXPECT_GT(in_domain("", "ib"), 0);
    EXPECT_EQ(in_domain("", "roce"), 0);
    EXPECT_EQ(in_domain("UCX_SKIFF_RC_THREAD_DOMAIN=n", "ib"), 0);
    EXPECT_EQ(in_domain("UCX_SKIFF_RC_CONNECT=rdmacm", "ib"), 0);
}

TEST_F(Fabrics, AThreadDomainThatIsDemandedAndCannotBeHadIsAnError)
{
    build("");
    for (auto [start, cause] :
         {std::pair("skiff-sim --profile roce", "sim0 gives no thread domain"),
          std::pair("UCX_SKIFF_RC_CONNECT=rdmacm skiff-sim", "connects through RDMA-CM")}) {
        Outcome outcome =
            run(std::string("UCX_TLS=skiff_rc UCX_SKIFF_RC_THREAD_DOMAIN=y ") + start + " ./job");

        EXPECT_NE(outcome.status, 0);
        EXPECT_TRUE(contains(outcome.output, cause));
        EXPECT_TRUE(contains(outcome.output, "set UCX_SKIFF_RC_THREAD_DOMAIN=try"));
    }
}

TEST_F(Fabrics, RelaxedOrderingIsForTheProgramsBuffersAndNotForRings)
{
    auto job = [&](const std::string &settings) {
        return succeed("UCX_TLS=skiff_rc UCX_LOG_LEVEL=info " + settings +
                       " skiff-sim --counters prterun -n 2 osu_latency -c -i 20 -x 1 -u 1 -m 8:8");
    };
    std::string small = job("UCX_SKIFF_RELAXED_ORDERING=y");
    std::string no_rings = job("UCX_SKIFF_RELAXED_ORDERING=y UCX_SKIFF_RC_FAST_PATH=n");

    EXPECT_GT(sum(small, "ring_sent"), 0);
    EXPECT_EQ(sum(small, "relaxed_regions"), sum(no_rings, "relaxed_regions"));
    EXPECT_GT(sum(job("UCX_SKIFF_RELAXED_ORDERING=y UCX_RNDV_THRESH=1"), "relaxed_regions"),
              sum(small, "relaxed_regions"));
    EXPECT_EQ(sum(job("UCX_RNDV_THRESH=1"), "relaxed_regions"), 0);
}

TEST_F(Fabrics, InPeerFailureModeLargeMessagesAreCopiedSinceKeysAreNotRevoked)
{
    const std::string job = "UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim ucx_perftest -l -t "
                            "tag_bw -s 8000000 -n 3 -w 1";
    std::string plain = succeed(job);
    std::string guarded = succeed(job + " -e");

    EXPECT_GT(sum(plain, "gets") + sum(plain, "puts"), 0);
    EXPECT_EQ(sum(guarded, "gets") + sum(guarded, "puts"), 0);
}

TEST_F(Fabrics, AJobWhoseLinkStaysDownEndsAndNamesTheRankAndHost)
{
    build(R"(MPI_Barrier(MPI_COMM_WORLD);
             if (rank == 0 && system("skiff-sim --link down") == 0) {
                 MPI_Send(&size, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
             }
             MPI_Recv(&size, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);)",
          "#include <stdlib.h>");
    for (const char *start : {"UCX_TLS=skiff_rc skiff-sim", "UCX_TLS=skiff_ud skiff-sim",
                              "UCX_TLS=skiff_rc skiff-sim --profile iwarp"}) {
        Outcome outcome = run(std::string("UCX_SKIFF_RC_TIMEOUT=50ms UCX_SKIFF_UD_TIMEOUT=500ms ") +
                              start + " prterun -n 2 ./job");

        EXPECT_EQ(outcome.status, 15);
        EXPECT_TRUE(
            contains(outcome.output, " on " + succeed("printf %s $(hostname -s)") + " has failed"));
        EXPECT_TRUE(contains(outcome.output, "the connection to rank "));
    }
}

TEST_F(Fabrics, AMessageOfMoreThanFourGibibytesArrivesWhole)
{
    build(R"(const int count = (1 << 29) + 1001;
             long *data = calloc(count, sizeof(long)), wrong = 0;
             MPI_Status status;
             madvise((void *)((long)data & -4096), count * sizeof(long), rank ? MADV_HUGEPAGE : MADV_NORMAL);
             for (long i = count - 1; rank == 0 && i >= 0; i -= 65521) data[i] = i;
             if (rank == 0) MPI_Send(data, count, MPI_LONG, 1, 0, MPI_COMM_WORLD);
             if (rank == 1) {
                 MPI_Recv(data, count, MPI_LONG, 0, 0, MPI_COMM_WORLD, &status);
                 MPI_Get_count(&status, MPI_LONG, &size);
                 for (long i = count - 1; i >= 0; i -= 65521) wrong += data[i] != i;
                 printf("%d %ld\n", size, wrong);
             })",
          "#include <stdlib.h>\n#include <sys/mman.h>");
    for (const char *transport : {"skiff_rc", "skiff_ud"}) {
        EXPECT_EQ(succeed(std::string("UCX_TLS=") + transport + " skiff-sim prterun -n 2 ./job"),
                  "536871913 0\n");
    }
}
