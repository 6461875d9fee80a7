// Jobs that are suspended, held in a debugger, hung up on, or slow to end.
#include "shell.h"

namespace
{

// With STOP=all or one, the ranks or only rank 1 stop for 3 s while a message is under way. With
// EARLIER, they have talked before.
constexpr char SUSPEND[] = R"(
    MPI_Request request;
    for (int i = 0; getenv("EARLIER") != NULL && i < 100; i++) MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        stop(3000);
        MPI_Recv(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        usleep(200000);
        MPI_Issend(&size, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        if (strcmp(getenv("STOP"), "all") == 0) stop(2700);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    })";

constexpr char STOP[] = R"(
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    static void stop(int milliseconds) {
        pid_t self = getpid();
        if (fork() == 0) {
            usleep(1000 * milliseconds);
            _exit(kill(self, SIGCONT));
        }
        raise(SIGSTOP);
    }
)";

constexpr char IMPATIENT[] = "UCX_SKIFF_RC_CONNECT_TIMEOUT=1.5s UCX_SKIFF_UD_TIMEOUT=1.5s "
                             "UCX_SKIFF_RC_TIMEOUT=100ms UCX_WARN_UNUSED_ENV_VARS=n ";

class JobTime : public ShellTest
{
protected:
    static std::string launch(const std::string &settings, const std::string &profile = "ib")
    {
        return IMPATIENT + settings + " skiff-sim --profile " + profile + " prterun -n 2 ./job";
    }
};

} // namespace

TEST_F(JobTime, ASuspendedJobGoesOnWhenItIsResumed)
{
    build(SUSPEND, STOP);
    succeed(launch("STOP=all UCX_TLS=skiff_rc"));
    succeed(launch("STOP=all UCX_TLS=skiff_rc", "iwarp"));
    succeed(launch("STOP=all UCX_TLS=skiff_ud"));
}

TEST_F(JobTime, AnRcConnectionThatIsUpSurvivesOneRankInADebugger)
{
    build(SUSPEND, STOP);
    for (const char *profile : {"ib", "iwarp"}) {
        succeed(launch("STOP=one EARLIER=y UCX_TLS=skiff_rc", profile));
    }
}

TEST_F(JobTime, ATimeOutNamesTheDebuggerAndItsSetting)
{
    build(SUSPEND, STOP);
    for (auto [transport, setting] : {std::pair("skiff_rc", "UCX_SKIFF_RC_CONNECT_TIMEOUT"),
                                      std::pair("skiff_ud", "UCX_SKIFF_UD_TIMEOUT")}) {
        Outcome outcome = run(launch(std::string("STOP=one UCX_TLS=") + transport));

        EXPECT_NE(outcome.status, 0);
        EXPECT_TRUE(contains(outcome.output, setting));
        EXPECT_TRUE(contains(outcome.output, "is stopped, as in a debugger"));
    }
}

// The program stands between the library and PMIx, and sees when each fence opens.
TEST_F(JobTime, RanksThatEndEarlySleepAndOpenNoFenceUntilTheLastHasEnded)
{
    build(R"(if (rank == atoi(getenv("LATE"))) sleep(2), fclose(fopen("done", "w"));
             ending = 1;
             clock_t before = clock();
             MPI_Finalize();
             printf(" early=%d fences=%d busy=%ld\n", early, fences, (clock() - before) / 1000);
             return 0;)",
          R"(#define _GNU_SOURCE
             #include <dlfcn.h>
             #include <stdlib.h>
             #include <time.h>
             #include <unistd.h>
             static int ending, early, fences;
             int PMIx_Fence_nb(void *a, size_t b, void *c, size_t d, void *e, void *f) {
                 fences += ending;
                 early += ending && access("done", F_OK) != 0;
                 return ((__typeof__(&PMIx_Fence_nb))dlsym(RTLD_NEXT, __func__))(a, b, c, d, e, f);
             })"
          "\n");
    for (std::string settings : {"LATE=0 UCX_TLS=skiff_rc", "LATE=3 UCX_TLS=skiff_ud"}) {
        std::string output = succeed("rm -f done; " + settings + " skiff-sim prterun -n 5 ./job");

        EXPECT_EQ(values(output, "early"), std::vector<long>(5, 0));
        EXPECT_GT(sum(output, "fences"), 0);
        EXPECT_LT(sum(output, "busy"), 1500); // milliseconds; four ranks that spun would take 4,000
    }
}

// If ranks end while a fence is open, PMIx's server may crash the launcher.
TEST_F(JobTime, ARankThatFailsInInitLeavesNoFenceOpen)
{
    build("");

    Outcome outcome = run(R"(UCX_TLS=skiff_rc skiff-sim prterun -n 4 sh -c '
        case $PMIX_RANK in
        0) sleep 1; echo late rank starts ;;
        2 | 3) export UCX_SKIFF_RC_TX_BUFS=many ;;
        esac; exec ./job')");
    EXPECT_EQ(outcome.status, 15);
    EXPECT_TRUE(contains(outcome.output, "UCX_SKIFF_RC_TX_BUFS cannot be 'many'"));
    EXPECT_TRUE(contains(outcome.output, "late rank starts"));
}

TEST_F(JobTime, AHangUpEndsAProgramUnlessItOrItsUserHasAskedOtherwise)
{
    build(R"(raise(SIGHUP); puts("alive");)", "#include <signal.h>\n");
    EXPECT_EQ(run("UCX_TLS=self ./job; exit $?").status, 128 + 1);
    EXPECT_TRUE(contains(succeed("UCX_TLS=self nohup ./job"), "alive"));
    EXPECT_TRUE(contains(succeed("UCX_TLS=self UCX_DEBUG_SIGNO=HUP ./job"), "alive"));

    build(R"(raise(SIGHUP); puts("alive");)",
          "#include <signal.h>\n"
          "static void ignore(int number) {}\n"
          "__attribute__((constructor)) static void early(void) { signal(SIGHUP, ignore); }\n");
    EXPECT_EQ(succeed("UCX_TLS=self ./job"), "alive\n");
}
