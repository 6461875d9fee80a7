// Building MPI programs, their ABI, and how jobs start and end.
#include "shell.h"

namespace
{

using MpiJob = ShellTest;

class MpiHeader : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(
            R"(cp "$SKIFF_TEST_SOURCE/src/mpi/mpi.h" ours.h && test -f "$SKIFF_TEST_MPICH/include/mpi.h")");
    }
};

} // namespace

TEST_F(MpiHeader, HasMpichsValuesAndLayouts)
{
    std::string output = succeed(R"sh({
            echo '#include <stddef.h>
                  #include <stdio.h>
                  #define SHOW(x) printf(#x " %ld\n", (long)(x));
                  int main(void) {'
            sed -n 's/^#define \(MPI_[A-Z0-9_]*\) .*/SHOW(\1)/p' ours.h | grep -v '(MPI_\(SUB\)\?VERSION)'
            sed -n 's/^typedef .* \(MPI_[A-Za-z]*\);/SHOW(sizeof(\1))/p' ours.h
            printf 'SHOW(offsetof(MPI_Status, %s))\n' count_lo count_hi_and_cancelled MPI_{SOURCE,TAG,ERROR}
            echo 'SHOW(sizeof(MPI_Status)) }'
        } >show.c
        cc -include ours.h show.c -o ours && cc -I"$SKIFF_TEST_MPICH/include" -include mpi.h show.c -o theirs &&
        diff <(./ours) <(./theirs) && ./ours | wc -l)sh");

    EXPECT_GT(std::stol(output), 100);
}

TEST_F(MpiHeader, HasMpichsPrototypesAndTheLibraryHasEachUnderBothNames)
{
    std::string output = succeed(
        R"sh(cc -E -P ours.h | tr -d '\n' | tr ';' '\n' | grep visibility | sed 's/$/;/' >ours.c
        cc -fsyntax-only -I"$SKIFF_TEST_MPICH/include" -include mpi.h ours.c &&
        grep -o 'P\?MPI_[A-Z][a-z_][a-z_]* *(' ours.c | tr -d ' (' | sort >declared &&
        library=$(dirname "$(command -v mpicc)")/../lib/libmpi.so.12 &&
        nm -D --defined-only "$library" | awk '{ print $3 }' | sort >exported &&
        comm -23 declared exported && ! grep -v MPI_ exported && wc -l <declared)sh");

    EXPECT_GT(std::stol(output), 70);
}

TEST_F(MpiJob, AProgramBuiltForMpichRunsOnSkiff)
{
    write("job.c", R"(#include <mpi.h>
        #include <stdio.h>
        int main(void) {
            char version[MPI_MAX_LIBRARY_VERSION_STRING];
            int one = 1, sum;
            MPI_Init(NULL, NULL);
            MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Get_library_version(version, &one);
            printf("%.5s %d\n", version, sum);
            return MPI_Finalize();
        })");
    EXPECT_EQ(
        succeed(
            R"sh(cc job.c -o job -I"$SKIFF_TEST_MPICH/include" -L"$SKIFF_TEST_MPICH/lib" -lmpi &&
        LD_LIBRARY_PATH=$(dirname "$(command -v mpicc)")/../lib UCX_TLS=skiff_rc skiff-sim prterun -n 2 ./job)sh"),
        "Skiff 2\nSkiff 2\n");
}

TEST_F(MpiJob, MpiccShowsACommandThatWorksAsTyped)
{
    write("a b.c", "#include <mpi.h>\n#include <stdio.h>\nint main(void) { return !puts(WORD) || "
                   "MPI_Wtime() < 0; }");
    EXPECT_EQ(succeed(R"sh(eval "$(mpicc -show '-DWORD="$(x); y"' 'a b.c')" && ./a.out)sh"),
              "$(x); y\n");
    EXPECT_TRUE(contains(succeed("mpicc -show"), " -lmpi\n"));
    EXPECT_FALSE(contains(succeed("mpicc -show -c x.c"), "-lmpi"));
}

TEST_F(MpiJob, NeedsNoVariableButUcxTlsAndNoLauncher)
{
    build(R"(MPI_Send(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
             MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
             printf("%d\n", rank);)");
    EXPECT_EQ(succeed(R"sh(env -i UCX_TLS=skiff_rc "$(command -v skiff-sim)" ./job)sh"), "1\n");
}

TEST_F(MpiJob, ConnectsOnlyRanksThatTalk)
{
    build(R"(if (rank == 0) MPI_Send(&size, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
             if (rank == 1) MPI_Recv(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);)");
    EXPECT_EQ(values(succeed("UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim prterun -n 6 ./job"),
                     "connections"),
              (std::vector<long>{1, 1}));
}

TEST_F(MpiJob, WaitsYieldAtOnceWhenRanksOutnumberCores)
{
    build(R"(MPI_Request request;
             MPI_Irecv(&size, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &request);
             remove("begin"); // marks for strace, since UCX yields too as it starts
             for (int i = 0, done; i < 1000; i++) { MPI_Test(&request, &done, MPI_STATUS_IGNORE); }
             remove("end");
             MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
             MPI_Wait(&request, MPI_STATUS_IGNORE);)");
    auto yields = [&](const std::string &ranks) {
        return std::stol(
            succeed("UCX_TLS=self prterun -n " + ranks +
                    R"( sh -c 'strace -e trace=sched_yield,%file -o calls$PMIX_RANK ./job' &&
                sed -n '/"begin"/,/"end"/p' calls0 | wc -l)"));
    };

    EXPECT_LT(yields("1"), 500);
    EXPECT_GT(yields("$(($(getconf _NPROCESSORS_ONLN) + 1))"), 900);
}

TEST_F(MpiJob, AnErrorNamesItsCallAndEndsEveryRank)
{
    build("if (rank == 1) MPI_Send(&rank, 1, MPI_INT, 9, 0, MPI_COMM_WORLD); "
          "MPI_Barrier(MPI_COMM_WORLD);");

    Outcome outcome = run("UCX_TLS=skiff_rc skiff-sim prterun -n 2 ./job");
    EXPECT_EQ(outcome.status, 6); // MPI_ERR_RANK
    EXPECT_TRUE(
        contains(outcome.output, "rank 1: MPI_Send: the communicator has the ranks 0 to 1, not 9"));
}

TEST_F(MpiJob, TheErrorOfARequestThatWasFreedEndsTheJob)
{
    build(R"(MPI_Request request;
             MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
             MPI_Irecv(&size, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
             MPI_Request_free(&request);
             MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);)");

    Outcome outcome = run("UCX_TLS=self ./job");
    EXPECT_EQ(outcome.status, 14); // MPI_ERR_TRUNCATE
    EXPECT_TRUE(contains(outcome.output, "MPI_Request_free: the message from rank 0 is longer"));
}

TEST_F(MpiJob, FailsToStartWithTheRemedy)
{
    const std::pair<const char *, const char *> cases[] = {
        {"UCX_TLS=skiff_rc UCX_NET_DEVICES=none:1 skiff-sim", "run the job under skiff-sim"},
        {"UCX_TLS=skiff_rc UCX_SKIFF_RC_RING_SIZE=0 skiff-sim",
         "UCX_SKIFF_RC_RING_SIZE must be from"},
        {"PMI_SIZE=2", "start the job with prterun"}};

    build("");
    for (auto [start, remedy] : cases) {
        Outcome outcome = run(std::string(start) + " ./job");

        EXPECT_EQ(outcome.status, 15); // MPI_ERR_OTHER
        EXPECT_TRUE(contains(outcome.output, remedy));
    }
}

TEST_F(MpiJob, RanksThatDisagreeOnASettingEndWithAnErrorAndNoHang)
{
    build("MPI_Barrier(MPI_COMM_WORLD);");

    Outcome outcome = run("UCX_TLS=skiff_rc skiff-sim prterun -n 2 sh -c "
                          "'UCX_SKIFF_RC_SEG_SIZE=500$PMIX_RANK ./job'");
    EXPECT_EQ(outcome.status, 15);
    EXPECT_TRUE(contains(outcome.output, "set the same everywhere"));
}

TEST_F(MpiJob, OsuRunsWithDerivedDatatypes)
{
    EXPECT_TRUE(contains(
        succeed("UCX_TLS=skiff_rc skiff-sim prterun -n 2 osu_latency -D vect:4:2 -i 5 -m 64:65536"),
        "\n65536 "));
}
