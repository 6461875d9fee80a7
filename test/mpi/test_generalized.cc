// Generalized requests, and the conversions of statuses.
#include "world.h"

#include <array>
#include <future>

namespace
{

using GeneralizedRequest = MpiTest;
using StatusConversion = MpiTest;

// A request whose callbacks each add a letter to the trace, and return the given codes.
struct OwnWork {
    static int query(void *state, MPI_Status *status)
    {
        auto *work = static_cast<OwnWork *>(state);

        work->trace += 'q';
        status->MPI_SOURCE = 3;
        status->MPI_TAG = work->tag;
        EXPECT_OK(MPI_Status_set_elements(status, MPI_INT, 5));
        EXPECT_OK(MPI_Status_set_cancelled(status, work->trace.find('c') != std::string::npos));
        return work->query_code;
    }

    static int release(void *state)
    {
        auto *work = static_cast<OwnWork *>(state);

        work->trace += 'f';
        return work->free_code;
    }

    static int cancel(void *state, int complete)
    {
        auto *work = static_cast<OwnWork *>(state);

        work->trace += complete != 0 ? 'C' : 'c';
        return work->cancel_code;
    }

    MPI_Request start() { return ASK(MPI_Grequest_start, query, release, cancel, this); }

    MPI_Request start_and_complete()
    {
        MPI_Request request = start();

        EXPECT_OK(MPI_Grequest_complete(request));
        return request;
    }

    std::string trace;
    int tag = 7;
    int query_code = MPI_SUCCESS;
    int free_code = MPI_SUCCESS;
    int cancel_code = MPI_SUCCESS;
};

} // namespace

TEST_F(GeneralizedRequest, IsPendingUntilItIsCompletedAndThenGivesItsOwnStatus)
{
    OwnWork work;
    MPI_Request request = work.start();
    MPI_Status status = {};
    int flag = 1;

    EXPECT_OK(MPI_Test(&request, &flag, &status));
    EXPECT_EQ(flag, 0);
    EXPECT_OK(MPI_Grequest_complete(request));
    EXPECT_EQ(work.trace, "");
    EXPECT_OK(MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE));
    EXPECT_EQ(flag, 1);
    EXPECT_EQ(work.trace, "q");

    status.MPI_ERROR = 99;
    EXPECT_OK(MPI_Wait(&request, &status));
    EXPECT_EQ(work.trace, "qqf");
    EXPECT_EQ(request, MPI_REQUEST_NULL);
    EXPECT_EQ(source_tag_and_count(status, MPI_INT), std::tuple(3, 7, 5));
    EXPECT_EQ(status.MPI_ERROR, 99);
}

TEST_F(GeneralizedRequest, MixesWithMessagesInTheWaitsForSeveral)
{
    std::array<OwnWork, 2> works;
    std::array<MPI_Status, 3> statuses;
    int got = -1;
    int index = -1;
    std::array<MPI_Request, 3> requests = {
        works[0].start(), ASK(MPI_Irecv, &got, 1, MPI_INT, previous, 1, MPI_COMM_WORLD),
        works[1].start()};

    EXPECT_OK(MPI_Send(&world_rank, 1, MPI_INT, next, 1, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Waitany(3, requests.data(), &index, MPI_STATUS_IGNORE));
    EXPECT_EQ(std::tuple(index, got), std::tuple(1, previous));

    works[1].tag = 8;
    EXPECT_OK(MPI_Grequest_complete(requests[2]));
    EXPECT_OK(MPI_Testall(3, requests.data(), &index, statuses.data()));
    EXPECT_EQ(index, 0);
    EXPECT_OK(MPI_Grequest_complete(requests[0]));
    EXPECT_OK(MPI_Waitall(3, requests.data(), statuses.data()));
    EXPECT_EQ(std::tuple(statuses[0].MPI_TAG, statuses[2].MPI_TAG), std::tuple(7, 8));
    EXPECT_EQ(works[0].trace, "qf");
}

TEST_F(GeneralizedRequest, ACancelTellsWhetherItIsComplete)
{
    OwnWork work;
    MPI_Request request = work.start();
    MPI_Status status;

    EXPECT_OK(MPI_Cancel(&request));
    EXPECT_OK(MPI_Grequest_complete(request));
    EXPECT_OK(MPI_Cancel(&request));
    EXPECT_OK(MPI_Wait(&request, &status));
    EXPECT_EQ(work.trace, "cCqf");
    EXPECT_EQ(ASK(MPI_Test_cancelled, &status), 1);
}

TEST_F(GeneralizedRequest, IsFreedByTheLaterOfItsFreeAndItsCompletionInSkiff)
{
    OwnWork work;
    MPI_Request request = work.start();
    MPI_Request copy = request;

    EXPECT_OK(MPI_Request_free(&request));
    EXPECT_EQ(request, MPI_REQUEST_NULL);
    EXPECT_EQ(work.trace, "");
    EXPECT_OK(MPI_Grequest_complete(copy));
    EXPECT_EQ(work.trace, "f");

    request = work.start_and_complete();
    EXPECT_OK(MPI_Request_free(&request));
    EXPECT_EQ(work.trace, "ff");
}

TEST_F(GeneralizedRequest, TheErrorOfACallbackIsThatOfTheCallInSkiff)
{
    std::array<OwnWork, 2> works;
    std::array<MPI_Status, 2> statuses;
    MPI_Request request = works[0].start_and_complete();

    works[0].cancel_code = -5;
    EXPECT_CLASS(MPI_Cancel(&request), MPI_ERR_OTHER);
    works[0].query_code = MPI_ERR_IO;
    EXPECT_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO);
    EXPECT_EQ(works[0].trace, "Cqf");

    std::array<MPI_Request, 2> requests = {works[1].start_and_complete(),
                                           works[0].start_and_complete()};
    works[0].free_code = MPI_ERR_FILE;
    EXPECT_CLASS(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
    EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EXPECT_EQ(statuses[1].MPI_ERROR, MPI_ERR_FILE);
}

TEST_F(GeneralizedRequest, OnlyOneThatIsPendingCanBeCompletedInSkiff)
{
    OwnWork work;
    MPI_Request request = work.start_and_complete();
    MPI_Request receive = ASK(MPI_Recv_init, nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF);

    EXPECT_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    EXPECT_CLASS(MPI_Grequest_complete(receive), MPI_ERR_REQUEST);
    EXPECT_CLASS(MPI_Grequest_complete(MPI_REQUEST_NULL), MPI_ERR_REQUEST);
    EXPECT_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
    EXPECT_OK(MPI_Request_free(&request));
    EXPECT_OK(MPI_Request_free(&receive));
    EXPECT_CLASS(MPI_Grequest_start(nullptr, OwnWork::release, OwnWork::cancel, &work, &request),
                 MPI_ERR_ARG);
}

// Without MPI_THREAD_MULTIPLE, the work runs in this thread before the wait.
TEST_F(GeneralizedRequest, AnotherThreadCompletesItDuringAWait)
{
    const auto policy =
        thread_level == MPI_THREAD_MULTIPLE ? std::launch::async : std::launch::deferred;

    for (int round = 0; round < 20; round++) {
        OwnWork work;
        MPI_Request request = work.start();
        auto worker = std::async(policy, [&, request] {
            EXPECT_OK(MPI_Sendrecv(&round, 1, MPI_INT, next, 0, &work.tag, 1, MPI_INT, previous, 0,
                                   MPI_COMM_WORLD, MPI_STATUS_IGNORE));
            EXPECT_OK(MPI_Grequest_complete(request));
        });

        if (policy == std::launch::deferred) {
            worker.wait();
        }
        EXPECT_EQ(ASK(MPI_Wait, &request).MPI_TAG, round);
    }
}

TEST_F(StatusConversion, KeepsEveryFieldThroughBothOfFortransForms)
{
    const MPI_Count large = 5LL << 32 | 9;
    MPI_Status status = {0, 0, 4, 5, MPI_ERR_TAG};
    std::array<MPI_Fint, MPI_F_STATUS_SIZE> first;
    std::array<MPI_Fint, MPI_F_STATUS_SIZE> second;

    EXPECT_OK(MPI_Status_set_elements_x(&status, MPI_BYTE, large));
    EXPECT_OK(MPI_Status_set_cancelled(&status, 1));
    EXPECT_OK(MPI_Status_c2f(&status, first.data()));
    EXPECT_EQ(std::tuple(first[MPI_F_SOURCE], first[MPI_F_TAG], first[MPI_F_ERROR]),
              std::tuple(4, 5, MPI_ERR_TAG));

    MPI_F08_status modern = ASK(MPI_Status_f2f08, first.data());
    EXPECT_EQ(modern.MPI_TAG, 5);
    status = ASK(MPI_Status_f082c, &modern);
    modern = ASK(MPI_Status_c2f08, &status);
    EXPECT_OK(MPI_Status_f082f(&modern, second.data()));
    status = ASK(MPI_Status_f2c, second.data());
    EXPECT_EQ(first, second);
    EXPECT_EQ(ASK(MPI_Get_elements_x, &status, MPI_BYTE), large);
    EXPECT_EQ(ASK(MPI_Test_cancelled, &status), 1);
}

TEST_F(StatusConversion, RefusesAnIgnoredStatusInSkiff)
{
    MPI_Status status = {};
    std::array<MPI_Fint, MPI_F_STATUS_SIZE> fortran = {};

    EXPECT_CLASS(MPI_Status_c2f(MPI_STATUS_IGNORE, fortran.data()), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Status_c2f(&status, MPI_F_STATUSES_IGNORE), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &status), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Status_f082c(MPI_F08_STATUS_IGNORE, &status), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Status_f2f08(fortran.data(), MPI_F08_STATUSES_IGNORE), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Status_c2f08(&status, nullptr), MPI_ERR_ARG);
}
