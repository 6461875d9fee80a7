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
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
};

} // namespace

int main(int argc, char **argv)
{
    // The tests of threads need a level that the others should not pay for.
    MPI_Init_thread(&argc, &argv,
                    getenv("SKIFF_TEST_THREADS") != nullptr ? MPI_THREAD_MULTIPLE
                                                            : MPI_THREAD_SINGLE,
                    &thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (thread_level != MPI_THREAD_MULTIPLE) {
        GTEST_FLAG_SET(filter, "-Threads.*");
    }
    testing::InitGoogleTest(&argc, argv);

    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
    if (world_rank != 0) {
        delete listeners.Release(listeners.default_result_printer());
    }
    listeners.Append(new AbortOnFailure);

    int result = RUN_ALL_TESTS();
    return MPI_Finalize() == MPI_SUCCESS ? result : 1;
}
