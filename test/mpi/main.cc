// Runs the MPI tests on every rank. Rank 0 reports; any other speaks only when it fails.
#include "world.h"

int world_rank;
int world_size;
int thread_level;

namespace
{

// A rank that has failed would leave the others waiting for it.
class AbortOnFailure : public testing::EmptyTestEventListener
{
    void OnTestPartResult(const testing::TestPartResult &result) override
    {
        if (result.failed()) {
            printf("rank %d, %s:%d: %s\n", world_rank, result.file_name(), result.line_number(),
                   result.message());
            fflush(stdout);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
};

} // namespace

void expect_class(int code, int expected, const char *call, const char *file, int line)
{
    int found = code;

    if (code != MPI_SUCCESS && MPI_Error_class(code, &found) != MPI_SUCCESS) {
        ADD_FAILURE_AT(file, line) << call << " gives " << code << ", which has no class";
    } else if (found != expected) {
        ADD_FAILURE_AT(file, line) << call << " gives class " << found << ", not " << expected;
    }
}

int main(int argc, char **argv)
{
    // The tests of threads need a level that the others should not pay for.
    MPI_Init_thread(&argc, &argv,
                    getenv("SKIFF_TEST_THREADS") != nullptr ? MPI_THREAD_MULTIPLE
                                                            : MPI_THREAD_SINGLE,
                    &thread_level);

    // MPICH turns buffering off, and another rank's output could then split a line of results.
    static char line[BUFSIZ];
    setvbuf(stdout, line, _IOLBF, sizeof(line));

    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    testing::InitGoogleTest(&argc, argv);
    if (thread_level != MPI_THREAD_MULTIPLE) {
        std::string filter = GTEST_FLAG_GET(filter);

        filter += filter.find('-') == std::string::npos ? "-Threads.*" : ":Threads.*";
        GTEST_FLAG_SET(filter, filter);
    }

    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
    if (world_rank != 0) {
        delete listeners.Release(listeners.default_result_printer());
    }
    listeners.Append(new AbortOnFailure);

    int result = RUN_ALL_TESTS();
    return MPI_Finalize() == MPI_SUCCESS ? result : 1;
}
