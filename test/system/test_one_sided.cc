// One-sided communication in whole jobs. The suites with Osu in their names run on any device.
#include "shell.h"

namespace
{

class OneSided : public ShellTest
{
protected:
    // The target sleeps until it sees the origin's last put, or for long enough to give up.
    void build_with_sleeping_target() const
    {
        build(R"(
            enum { DATA, COUNTER, SUM, DONE, ITEMS = 4096 };
            long *items = calloc(ITEMS, sizeof(long)), *got = calloc(ITEMS, sizeof(long));
            long one = 1, seven = 7, old = -1;
            double half = 0.5;
            int naps = 0;
            MPI_Win win;

            items[ITEMS - 1] = 5;
            MPI_Win_create(items, ITEMS * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                           &win);
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == 0) {
                usleep(100000);
                MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
                MPI_Get(got, ITEMS, MPI_LONG, 1, 0, ITEMS, MPI_LONG, win);
                MPI_Win_flush(1, win);
                MPI_Put(&seven, 1, MPI_LONG, 1, DATA, 1, MPI_LONG, win);
                MPI_Accumulate(&seven, 1, MPI_LONG, 1, COUNTER, 1, MPI_LONG, MPI_BOR, win);
                MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, COUNTER, MPI_SUM, win);
                MPI_Accumulate(&half, 1, MPI_DOUBLE, 1, SUM, 1, MPI_DOUBLE, MPI_SUM, win);
                MPI_Win_unlock(1, win);
                MPI_Win_lock_all(0, win);
                MPI_Put(&one, 1, MPI_LONG, 1, DONE, 1, MPI_LONG, win);
                MPI_Win_unlock_all(win);
                printf("origin: %ld %ld\n", got[ITEMS - 1], old);
            } else {
                while (*(volatile long *)&items[DONE] == 0 && naps++ < atoi(getenv("NAPS"))) {
                    usleep(10000);
                }
                puts(items[DONE] != 0 ? "done while asleep" : "not done while asleep");
            }
            MPI_Win_free(&win);
            if (rank == 1) {
                memcpy(&half, &items[SUM], sizeof(half));
                printf("target: %ld %ld %g\n", items[DATA], items[COUNTER], half);
            })",
              "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n");
    }

    void expect_epoch(const std::string &launch, bool while_asleep) const
    {
        std::string output = "\n" + succeed((while_asleep ? "NAPS=6000 " : "NAPS=30 ") + launch +
                                            " prterun -n 2 ./job");

        EXPECT_TRUE(contains(output, while_asleep ? "\ndone while asleep" : "\nnot done"))
            << launch;
        EXPECT_TRUE(contains(output, "origin: 5 7"));
        EXPECT_TRUE(contains(output, "target: 7 8 0.5"));
    }
};

// Rank 0 has the window's memory. The other ranks count up its first item, and keep their tickets.
class Delegation : public ShellTest
{
protected:
    void build_counter(const std::string &origin, const std::string &target) const
    {
        build(R"(
            MPI_Win_create(items, rank == 0 ? sizeof(items) : 0, sizeof(int), MPI_INFO_NULL,
                           MPI_COMM_WORLD, &win);
            MPI_Win_lock_all(0, win);
            if (rank != 0) {
                count(1); /* it greets the target */
            }
            for (int i = 0; i < 100; i++) { /* far more round trips than the answer takes */
                MPI_Barrier(MPI_COMM_WORLD);
            }
            if (rank != 0) { )" +
                  origin + " } else { " + target + R"( }
            MPI_Win_unlock_all(win);
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
            if (getenv("KEEP") == NULL) {
                MPI_Win_free(&win);
            }
            if (rank == 0) {
                printf("counter=%d tickets=%ld\n", items[0], sum);
            })",
              R"(#include <mpi.h>
                 #include <signal.h>
                 #include <stdlib.h>
                 #include <sys/mman.h>
                 #include <unistd.h>
                 static MPI_Win win;
                 static _Alignas(65536) int items[16384]; /* whole pages */
                 static long sum;

                 void stall(int signal)
                 {
                     mprotect(items, sizeof(items), PROT_READ | PROT_WRITE);
                     sleep(2);
                 }

                 static void count_together(int flushes, int calls)
                 {
                     int one = 1, tickets[200];

                     while (flushes-- > 0) {
                         for (int i = 0; i < calls; i++) {
                             MPI_Fetch_and_op(&one, &tickets[i], MPI_INT, 0, 0, MPI_SUM, win);
                         }
                         MPI_Win_flush(0, win);
                         for (int i = 0; i < calls; i++) {
                             sum += tickets[i];
                         }
                     }
                 }

                 #define count(flushes) count_together(flushes, 1))");
    }

    // Each ticket must have been given out once.
    std::string run(const std::string &settings, int ranks, long tickets) const
    {
        std::string output = succeed("UCX_TLS=skiff_rc UCX_LOG_LEVEL=info " + settings +
                                     " skiff-sim prterun -n " + std::to_string(ranks) + R"( \
            sh -c '[ $PMIX_RANK -lt ${FIRST_DIRECT-9} ] || export UCX_SKIFF_ACCUMULATE_TIMEOUT=0
                   exec ./job')");

        EXPECT_TRUE(contains(output, "counter=" + std::to_string(tickets) + " tickets=" +
                                         std::to_string(tickets * (tickets - 1) / 2) + "\n"))
            << settings;
        return output;
    }
};

class OsuOneSided : public ShellTest
{
protected:
    std::string job(const std::string &program, const std::string &options) const
    {
        return succeed("UCX_TLS=skiff_rc " + device + " prterun -n 2 osu_" + program +
                       " -i 1 -x 1 " + options);
    }

    void validate(const std::string &program, const std::string &options) const
    {
        std::string output = job(program, "-c " + options);

        EXPECT_TRUE(contains(output, " passed\n")) << options;
        EXPECT_FALSE(contains(output, "FAILED")) << options;
    }

    std::string device; // the command that provides one
};

using RoceGuestsOneSided = OneSided;
using OneSidedSuite = OsuOneSided;

} // namespace

TEST_F(OneSided, APassiveEpochEndsWhileItsTargetSleepsIfTheDeviceHasAtomics)
{
    build_with_sleeping_target();
    for (std::string profile : {"ib", "roce", "connectx"}) {
        expect_epoch("UCX_TLS=skiff_rc skiff-sim --profile " + profile, true);
    }
    expect_epoch("UCX_TLS=skiff skiff-sim", true);
    expect_epoch("UCX_TLS=skiff_rc skiff-sim --profile iwarp", false);
    expect_epoch("UCX_TLS=skiff_ud skiff-sim", false);
}

TEST_F(RoceGuestsOneSided, APassiveEpochEndsWhileItsTargetSleeps)
{
    build_with_sleeping_target();

    // Each guest has a folder of its own for temporary files.
    succeed(R"(shared=$SKIFF_TEST_BIN/sleeping-target && cp job "$shared" &&
               prterun -H node1 -n 1 install -D "$shared" "$PWD/job" && rm "$shared")");
    expect_epoch("UCX_TLS=skiff_rc", true);
    expect_epoch("UCX_TLS=skiff", true);
}

// Ranks 0, 1 and 3 share memory, and the other two reach it through the device.
TEST_F(OneSided, AccumulatesFromLocalAndRemoteRanksStayAtomic)
{
    for (const char *transport : {"skiff_rc", "skiff_ud", "skiff"}) {
        EXPECT_TRUE(
            contains(succeed(std::string("UCX_TLS=") + transport + R"( SKIFF_TEST_PERCENT=30 \
                skiff-sim prterun -n 5 \
                sh -c 'case $PMIX_RANK in 0 | 1 | 3) UCX_TLS=$UCX_TLS,sm ;; esac; exec "$@"' - \
                "$SKIFF_TEST_BIN/mpi" --gtest_filter='*Accumulates.*:*Epochs.*-*/Shared')"),
                     "[  PASSED  ]"));
    }
}

TEST_F(Delegation, ATargetThatIsInMpiAppliesTheAccumulatesUnlessTheTimeOutIsZero)
{
    build_counter("count(100);", "");
    EXPECT_TRUE(contains(run("UCX_SKIFF_ACCUMULATE_TIMEOUT=1min", 2, 101),
                         "applied_by_target=100 applied_by_origin=1 delegation_timeouts=0"));
    EXPECT_TRUE(contains(run("UCX_SKIFF_ACCUMULATE_TIMEOUT=0", 2, 101),
                         "applied_by_target=0 applied_by_origin=101 delegation_timeouts=0"));
}

// The target wakes when all is done, and then finds the request, which it must not apply again.
// KEEP leaves the window to MPI_Finalize.
TEST_F(Delegation, ATargetThatComputesCostsOneTimeOutAndTheRequestIsWithdrawn)
{
    build_counter(R"(for (int asleep = 0; !asleep; MPI_Win_flush(0, win)) {
                         MPI_Get(&asleep, 1, MPI_INT, 0, 1, 1, MPI_INT, win);
                     }
                     count(5000);)",
                  "for (items[1] = 1; *(volatile int *)items < 5001;) { usleep(1000); }");
    for (const char *settings : {"", "KEEP=y"}) {
        EXPECT_TRUE(contains(run(settings, 2, 5001),
                             "applied_by_target=0 applied_by_origin=5001 delegation_timeouts=1"));
    }
}

// The target's store faults, which stops it in the middle of an accumulate until after the
// time-out.
TEST_F(Delegation, AnOriginWaitsForATargetThatHasBegunToApplyItsRequest)
{
    build_counter("MPI_Barrier(MPI_COMM_WORLD); count(100);", R"(
        signal(SIGSEGV, stall);
        mprotect(items, sizeof(items), PROT_READ);
        MPI_Barrier(MPI_COMM_WORLD);)");
    EXPECT_TRUE(
        contains(run("UCX_SKIFF_ACCUMULATE_TIMEOUT=1500ms", 2, 101), "delegation_timeouts=1"));
}

// Time-outs about as long as a round trip make withdrawals race with the target.
TEST_F(Delegation, EachRequestIsAppliedOnceWhileTheTargetComesAndGoes)
{
    build_counter("count(20000); MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);", R"(
        for (int turn = 0, origins = size - 1, done; origins > 0; turn++, origins -= done) {
            MPI_Iprobe(origins, 0, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
            if (done) {
                MPI_Recv(NULL, 0, MPI_INT, origins, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
            for (double end = MPI_Wtime() + turn % 256 * 1e-6; MPI_Wtime() < end;) {
                MPI_Win_sync(win);
            }
            usleep(turn % 3 * 20);
        })");
    for (std::string timeout : {"1ns", "1us", "3us", "50us"}) {
        run("UCX_SKIFF_ACCUMULATE_TIMEOUT=" + timeout, 2, 20001);
    }
    run("UCX_TLS=skiff_ud UCX_SKIFF_ACCUMULATE_TIMEOUT=5us", 2, 20001);
    run("UCX_SKIFF_ACCUMULATE_TIMEOUT=200us", 3, 40002);
}

// Long queues keep the target's processor in the window while origins take the mutex.
TEST_F(Delegation, ATargetAndOriginsThatDoNotDelegateExcludeEachOther)
{
    build_counter("count_together(3000, 200);", "");
    run("UCX_SKIFF_ACCUMULATE_TIMEOUT=1min FIRST_DIRECT=2", 3, 2 * 600001L);
    run("UCX_SKIFF_ACCUMULATE_TIMEOUT=1min FIRST_DIRECT=3", 5, 4 * 600001L);
}

// With more ranks than cores, the default time-out would leave nearly all to the origins.
TEST_F(Delegation, TheTestsOfAccumulatesPassWhicheverSideAppliesThem)
{
    for (std::string settings :
         {"TIMEOUT=0", "TIMEOUT=1min", "TIMEOUT=1min UCX_SKIFF_HYBRID_MAX_QPS=0",
          "TIMEOUT=1ms SKIFF_TEST_THREADS=y"}) {
        EXPECT_TRUE(contains(succeed("UCX_SKIFF_ACCUMULATE_" + settings + R"( UCX_TLS=skiff \
            skiff-sim prterun -n 4 "$SKIFF_TEST_BIN/mpi" --gtest_filter='*Accumulates.*/Created')"),
                             "[  PASSED  ]"));
    }
}

TEST_F(OneSided, OnlyAProgramWithAWindowOpensASecondInterface)
{
    build(R"(MPI_Win win;

             if (getenv("WINDOW") != NULL) {
                 MPI_Win_create(&size, sizeof(size), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
                 MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, win);
                 MPI_Win_unlock(1 - rank, win);
                 MPI_Win_free(&win);
             })",
          "#include <stdlib.h>\n");

    std::string job = "UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim prterun -n 2 ./job";
    EXPECT_EQ(values(succeed(job), "ring_sent").size(), 2U);
    EXPECT_EQ(values(succeed("WINDOW=y " + job), "ring_sent").size(), 4U);
}

TEST_F(OsuOneSided, TheTransfersRunAtEverySize)
{
    std::string largest = std::to_string(capped(1 << 20));

    for (const char *program : {"put_latency", "get_latency", "get_acc_latency", "put_bw -W 3",
                                "put_bibw -W 3", "get_bw -W 3"}) {
        EXPECT_TRUE(contains(job(program, "-m 1:" + largest), "\n" + largest + " ")) << program;
    }
}

// In a passive epoch, the check at osu_fop_latency's target races with the origin's next operation.
TEST_F(OsuOneSided, TheAtomicsValidate)
{
    validate("acc_latency", "-m 1:" + std::to_string(capped(1 << 20)));
    validate("fop_latency", "-s fence");
    validate("cas_latency", "");
}

TEST_F(OneSidedSuite, TheAtomicsValidateInEachKindOfEpochAndWindow)
{
    const char *windows[] = {"create", "allocate", "dynamic"};
    const char *programs[] = {"acc_latency -m 4:4096 -T mpi_float", "fop_latency -T mpi_int",
                              "cas_latency -T mpi_int"};
    int turn = 0;

    device = "skiff-sim";
    for (std::string epoch : {"pscw", "fence", "lock", "flush", "flush_local", "lock_all"}) {
        for (int i = 0; i < 3; i++) {
            std::string options = "-s " + epoch + " -w " + windows[(turn + i) % 3];

            if (turn < 2 || !contains(programs[i], "fop")) {
                validate(programs[i], options);
            } else {
                EXPECT_TRUE(contains(job(programs[i], options), "\n4 "));
            }
        }
        turn++;
    }
}
