// Jobs under a real Slurm, of which contrib/slurm starts a new one for each test.
#include "shell.h"

namespace
{

constexpr int CANNOT_RUN = 77;

class Slurm : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();

        static const Outcome trial = run(R"("$SKIFF_TEST_SOURCE/contrib/slurm" true)");
        if (trial.status == CANNOT_RUN) {
            GTEST_SKIP() << trial.output;
        }
        ASSERT_EQ(trial.status, 0) << trial.output;
    }

    // The command that runs this script on the head node. The nodes share one simulated fabric.
    std::string on_cluster(const std::string &script) const
    {
        // With build/env.sh's policy, prterun would disregard the slots of the allocation.
        write("session", "unset PRTE_MCA_rmaps_default_mapping_policy\n" + script);
        return R"(UCX_TLS=skiff_rc timeout 100 "$SKIFF_TEST_SOURCE/contrib/slurm" skiff-sim bash -e session)";
    }

    // The ranks listed in BEFORE or AFTER outlast the time-out, before MPI_Init or MPI_Finalize.
    void build_slow_job() const
    {
        build(R"(int total;
                 MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                 dawdle("AFTER");
                 printf(" total=%d\n", total);)",
              R"(#include <stdlib.h>
                 #include <string.h>
                 #include <unistd.h>
                 static void dawdle(const char *when) {
                     if (getenv(when) && strstr(getenv(when), getenv("PMIX_RANK"))) sleep(7);
                 }
                 __attribute__((constructor)) static void start(void) { dawdle("BEFORE"); })"
              "\n");
    }

    const std::string impatient = " SLURM_PMIX_TIMEOUT=3 srun --mpi=pmix -N 3 --ntasks-per-node 2 ";
};

} // namespace

TEST_F(Slurm, SrunRunsOsuAcrossNodesOverSkiffRc)
{
    std::string output = succeed(on_cluster(
        "UCX_SKIFF_REPORT=y srun --mpi=pmix -N 2 osu_latency -c -i 10 -x 1 -u 1 -m 1:65536"));

    EXPECT_TRUE(osu_passed(output, 65536));
    EXPECT_TRUE(contains(output, "skiff_rc on sim0:1 (2 ranks)"));
}

TEST_F(Slurm, ABatchScriptStartsJobsWithSrunAndWithMpichsOptions)
{
    build(R"(char name[MPI_MAX_PROCESSOR_NAME], all[6][MPI_MAX_PROCESSOR_NAME];
             int length;
             MPI_Get_processor_name(name, &length);
             MPI_Gather(name, sizeof(name), MPI_CHAR, all, sizeof(name), MPI_CHAR, 0, MPI_COMM_WORLD);
             for (int i = 0; i < size && rank == 0; i++) printf("%s%c", all[i], i < size - 1 ? ' ' : '\n');)");
    write("batch", R"(#!/bin/sh -e
#SBATCH --nodes 2 --ntasks-per-node 2 --output results
srun --mpi=pmix ./job
mpirun -np "$SLURM_NTASKS" ./job
mpiexec -ppn 1 -n 3 ./job
scontrol show hostnames | sort -r >hosts
mpiexec -f hosts -ppn 2 -n 3 ./job
)");

    EXPECT_EQ(succeed(on_cluster("sbatch --quiet --wait batch || echo failed; cat results")),
              "node0 node0 node1 node1\n"
              "node0 node0 node1 node1\n"
              "node0 node1 node0\n"
              "node1 node1 node0\n");
}

TEST_F(Slurm, SrunRunsAProgramOfMvapichsThroughSkiffPreload)
{
    std::string output = succeed(on_cluster(
        R"(UCX_SKIFF_REPORT=y srun --mpi=pmix -N 2 skiff-preload \
           "$SKIFF_TEST_SOURCE"/build/deps/mvapich/libexec/osu-micro-benchmarks/mpi/startup/osu_hello)"));

    EXPECT_TRUE(contains(output, "with 2 processes"));
    EXPECT_TRUE(contains(output, "skiff: report of 2 ranks"));
}

// Three ranks have their successor on another host. The report takes two levels.
TEST_F(Slurm, AddressesComeOnDemandAndThoseForSharedMemoryStayOnTheirHost)
{
    build(R"(int total;
             MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &total, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE);
             printf(" step=%d\n", (rank + size - total) % size);)");

    std::string output = succeed(on_cluster(R"(for most in 18 17; do
        UCX_SKIFF_COLLECT_MAX_RANKS=$most UCX_SKIFF_REPORT=y UCX_TLS=skiff_rc,sysv,self \
            srun --mpi=pmix -N 3 -n 18 --overcommit ./job >output 2>report
        cat output
        grep -o 'sysv on memory ([0-9]*' report | sed 's/.*(/ local=/'
    done)"));
    EXPECT_EQ(values(output, "step"), std::vector<long>(36, 1));
    EXPECT_EQ(values(output, "local"), std::vector<long>(2, 18 - 3));
}

// The last rank is late for each fence, and the report needs what it has committed.
TEST_F(Slurm, EachFenceWaitsForTheOtherHosts)
{
    build("", R"(#define _GNU_SOURCE
                 #include <dlfcn.h>
                 #include <stdlib.h>
                 #include <unistd.h>
                 int PMIx_Commit(void) {
                     if (atoi(getenv("PMIX_RANK")) == 2) usleep(100000);
                     return ((int (*)(void))dlsym(RTLD_NEXT, __func__))();
                 })"
              "\n");

    EXPECT_EQ(succeed(on_cluster(R"(export UCX_SKIFF_REPORT=y UCX_SKIFF_COLLECT_MAX_RANKS=0
        srun --mpi=pmix -N 3 ./job 2>&1 | grep ^skiff
        SLURM_PMIX_FENCE=ring srun --mpi=pmix -N 3 ./job 2>&1 | grep ^skiff)")),
              "skiff: report of 3 ranks\nskiff: report of 3 ranks\n");
}

TEST_F(Slurm, SrunWithoutPmixGetsTheRemedy)
{
    build("");

    Outcome outcome = run(on_cluster("srun --mpi=none -N 2 ./job"));
    EXPECT_EQ(outcome.status, 15); // MPI_ERR_OTHER
    EXPECT_TRUE(contains(outcome.output, "'srun --mpi=pmix'"));
}

TEST_F(Slurm, ARankThatFailsInOrBeforeInitEndsTheRanksOnAllNodes)
{
    build("MPI_Barrier(MPI_COMM_WORLD);");

    Outcome outcome = run(on_cluster(R"(srun --mpi=pmix -N 3 sh -c '
        [ $PMIX_RANK != 2 ] || export UCX_SKIFF_RC_TX_BUFS=many; exec ./job' || echo ended)"));
    EXPECT_TRUE(contains(outcome.output, "UCX_SKIFF_RC_TX_BUFS cannot be 'many'"));
    EXPECT_TRUE(contains(outcome.output, "\nended\n"));

    outcome = run(on_cluster(R"(srun --mpi=pmix -N 3 --kill-on-bad-exit sh -c '
        [ $PMIX_RANK != 2 ] || exit 1; exec ./job' || echo ended)"));
    EXPECT_TRUE(contains(outcome.output, "\nended\n"));
}

TEST_F(Slurm, InitWaitsForARankThatStartsAfterTheFencesTimeOutAndSaysSo)
{
    build_slow_job();

    std::string output = succeed(on_cluster("BEFORE=3" + impatient + "./job"));
    EXPECT_EQ(values(output, "total"), std::vector<long>(6, 15));
    EXPECT_TRUE(contains(output, "MPI_Init still waits for one of the ranks 2 to 3"));

    output = succeed(on_cluster("BEFORE=0,5" + impatient + "--distribution cyclic ./job"));
    EXPECT_EQ(values(output, "total"), std::vector<long>(6, 15));
    EXPECT_TRUE(contains(output, "MPI_Init still waits for rank 5 on node2"));
}

TEST_F(Slurm, FinalizeWaitsForARankThatEndsAfterTheFencesTimeOut)
{
    build_slow_job();

    std::string output = succeed(on_cluster("AFTER=3 UCX_SKIFF_REPORT=y" + impatient + "./job"));
    EXPECT_EQ(values(output, "total"), std::vector<long>(6, 15));
    EXPECT_TRUE(contains(output, "skiff: report of 6 ranks"));
}
