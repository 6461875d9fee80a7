// How MPI jobs start and end.
#include "shell.h"

#include <algorithm>

using MpiJob = ShellTest;

TEST_F(MpiJob, NeedsNoVariableButUcxTlsAndNoLauncher)
{
    build(R"(MPI_Send(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
             MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
             printf("%d\n", rank);)");
    for (std::string transports : {"skiff_rc", "skiff_ud", "posix", "tcp UCX_NET_DEVICES=lo"}) {
        EXPECT_EQ(succeed("env -i SLURM_STEP_NUM_TASKS=1 UCX_TLS=" + transports +
                          R"sh( "$(command -v skiff-sim)" ./job)sh"),
                  "1\n");
    }
}

// Ranks 0 and 5 talk. MPI_Finalize adds the five edges of its tree.
TEST_F(MpiJob, ConnectsOnlyRanksThatTalk)
{
    build(R"(if (rank == 0) MPI_Send(&size, 1, MPI_INT, 5, 0, MPI_COMM_WORLD);
             if (rank == 5) MPI_Recv(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);)");
    EXPECT_EQ(sum(succeed("UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim prterun -n 6 ./job"),
                  "connections"),
              2 * (1 + 5));
}

// A collective adds a connection for each power of two, in both directions.
TEST_F(MpiJob, OfSixtyFourRanksRunsWithFewConnections)
{
    build(R"(int sum, all[64];
             MPI_Comm copy;
             MPI_Comm_dup(MPI_COMM_WORLD, &copy);
             MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, copy);
             MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, memset(all, rank, sizeof(all)), 1, MPI_INT, copy);
             printf(" sum=%d last=%d\n", sum, all[size - 1] % 256);)",
          "#include <string.h>\n");

    std::string output =
        succeed("UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim prterun -n 64 ./job");
    std::vector<long> connections = values(output, "connections");
    EXPECT_EQ(values(output, "sum"), std::vector<long>(64, 2016));
    EXPECT_EQ(values(output, "last"), std::vector<long>(64, 63));
    EXPECT_LE(*std::max_element(connections.begin(), connections.end()), 11);
}

TEST_F(MpiJob, CopiesDataOnlyIfItsTypeLeavesGaps)
{
    build(R"(static char data[1 << 24];
             MPI_Datatype types[4];
             MPI_Request request;
             MPI_Type_vector(1 << 10, 1 << 10, 1 << 10, MPI_INT, &types[0]);
             MPI_Type_create_subarray(2, (int[]){4, 1 << 20}, (int[]){2, 1 << 20}, (int[]){1, 0},
                                      MPI_ORDER_C, MPI_INT, &types[1]);
             MPI_Type_create_struct(2, (int[]){1 << 20, 1}, (MPI_Aint[]){8, (8 << 20) + 8},
                                    (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &types[2]);
             MPI_Type_vector(1 << 10, 1 << 10, 1 << 11, MPI_INT, &types[3]);
             for (int i = 0; i < 4; i++) {
                 size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;
                 MPI_Type_commit(&types[i]);
                 MPI_Send_init(data, 1, types[i], 0, 0, MPI_COMM_SELF, &request);
                 MPI_Bcast_init(data, 1, types[i], 0, MPI_COMM_SELF, MPI_INFO_NULL, &request);
                 printf(" copied=%zu\n", (mallinfo2().uordblks + mallinfo2().hblkhd - before) >> 20);
             })",
          "#include <malloc.h>\n");
    EXPECT_EQ(values(succeed("UCX_TLS=self ./job"), "copied"), (std::vector<long>{0, 0, 0, 8}));
}

TEST_F(MpiJob, AnAbortEndsRanksThatComputeOrWaitOnAnyCommunicator)
{
    build(R"(MPI_Barrier(MPI_COMM_WORLD);
             if (rank == 0) pause();
             if (rank == 1) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
             if (rank == 2) MPI_Abort(MPI_COMM_SELF, 42);)",
          "#include <unistd.h>\n");
    EXPECT_EQ(run("UCX_TLS=skiff_rc skiff-sim prterun -n 4 ./job").status, 42);
}

// Rank 0 leaves a reduction behind that rank 1 needs, and messages of each kind that nobody wants.
TEST_F(MpiJob, FinalizeEndsWhateverIsLeftUndone)
{
    build(R"(static char data[4 << 20], never[8];
             MPI_Request request;
             MPI_Comm copy;
             MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
             MPI_Irecv(never, 8, MPI_CHAR, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &request);
             for (int length = 8; length <= sizeof(data); length *= 16) {
                 MPI_Isend(data, length, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
                 MPI_Issend(data, length, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
                 MPI_Bsend(data, length, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
             }
             MPI_Iallreduce(MPI_IN_PLACE, data, 1 << 16, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
             if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
             if (rank == 0) MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);)");
    for (std::string transports : {"skiff_rc", "skiff_ud", "sm,self"}) {
        Outcome outcome = run("UCX_TLS=" + transports + " skiff-sim prterun -n 2 ./job");

        EXPECT_EQ(outcome.status, 0) << transports << "\n" << outcome.output;
    }
}

TEST_F(MpiJob, FinalizeEndsCollectivesThatAreStillUnderWay)
{
    build(R"(static int data[200][1 << 14];
             MPI_Request request;
             for (int i = 0; i < 200; i++)
                 MPI_Iallreduce(MPI_IN_PLACE, data[i], 1 << 14, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);)");
    EXPECT_EQ(run("UCX_TLS=sm,self prterun -n 5 ./job").status, 0);
}

TEST_F(MpiJob, FinalizeQuietlyCompletesASendWhoseRequestWasFreed)
{
    build(R"(static char data[4 << 20];
             MPI_Request request;
             if (rank == 0) MPI_Isend(data, sizeof(data), MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
             if (rank == 0) MPI_Request_free(&request);
             if (rank == 1) MPI_Recv(data, sizeof(data), MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);)");
    EXPECT_EQ(succeed("for tls in sm,self skiff_rc sm,self skiff_rc; do UCX_TLS=$tls skiff-sim "
                      "prterun -n 2 ./job; done"),
              "");
}

TEST_F(MpiJob, TheWorldsErrorHandlerStandsInUntilSelfHasOne)
{
    build(R"(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
             printf(" class=%d\n", MPI_Type_size(MPI_DATATYPE_NULL, &size));
             MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
             MPI_Group_size(MPI_GROUP_NULL, &size);)");

    Outcome outcome = run("UCX_TLS=self ./job");
    EXPECT_EQ(sum(outcome.output, "class"), 3); // MPI_ERR_TYPE
    EXPECT_EQ(outcome.status, 8);               // MPI_ERR_GROUP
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
        {"PMI_SIZE=2", "start the job with prterun, or with 'srun --mpi=pmix'"},
        {"MPIRUN_NPROCS=2", "start the job with prterun"},
        {"SLURM_STEP_NUM_TASKS=2", "start the job with prterun"}};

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

TEST_F(MpiJob, NamesEachUnsupportedFunctionOnceEvenIfErrorsReturn)
{
    build(R"(MPI_File file;
             char port[MPI_MAX_PORT_NAME];
             MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
             for (int i = 0; i < 3; i++) {
                 MPI_File_open(MPI_COMM_WORLD, "x", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
                 MPI_Open_port(MPI_INFO_NULL, port);
             })");

    std::string output = succeed("UCX_TLS=self ./job");
    EXPECT_TRUE(contains(output, "MPI_File_open: Skiff does not have this function"));
    EXPECT_TRUE(contains(output, "MPI_Open_port: Skiff does not have this function"));
    EXPECT_EQ(std::count(output.begin(), output.end(), '\n'), 2);
}

TEST_F(MpiJob, ReadsANumberAsMeantOrRefusesItByItsWholeName)
{
    build("");
    for (std::string setting :
         {"UCX_SKIFF_RC_RING_THRESH=1,000", "UCX_SKIFF_UD_TX_BUFS=-1", "UCX_SKIFF_SL=4294967297",
          "UCX_SKIFF_RC_TX_BUFS=", "UCX_SKIFF_RC_MAX_NUM_EPS=4k", "UCX_SKIFF_BCAST_RADIX=4x"}) {
        std::string name = setting.substr(0, setting.find('='));

        for (const char *program : {"./job", "ucx_info -d"}) {
            EXPECT_TRUE(contains(run(setting + " UCX_TLS=skiff_rc skiff-sim " + program).output,
                                 name + " cannot be"));
        }
    }
    for (std::string variable : {"MV2_NUM_RDMA_BUFFER=1,000", "MV2_USE_MCAST=1x",
                                 "MV2_IBA_EAGER_THRESHOLD=18446744073709551617"}) {
        Outcome outcome = run(variable + " UCX_TLS=self ./job");

        EXPECT_NE(outcome.status, 0);
        EXPECT_TRUE(contains(outcome.output, variable.substr(0, variable.find('=')) + " must be"));
    }
    EXPECT_TRUE(contains(succeed("MV2_RDMA_FAST_PATH_BUF_SIZE=0x800 UCX_SKIFF_REPORT=y "
                                 "UCX_TLS=skiff_rc skiff-sim ./job"),
                         "UCX_SKIFF_RC_RING_MAX_MSG=2048"));

    std::string shown = succeed("UCX_SKIFF_TRAFFIC_CLASS=0x60 UCX_SKIFF_RC_TX_BUFS=4k ucx_info -c");
    EXPECT_TRUE(contains(shown, "TRAFFIC_CLASS=96\n"));
    EXPECT_TRUE(contains(shown, "UCX_SKIFF_RC_TX_BUFS=4096\n"));
}
