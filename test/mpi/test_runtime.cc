// Errors and their handlers, and what the library says of itself.
#include "world.h"

// MPICH's extensions, through which its libraries for Fortran and C++ make their callbacks.
extern "C" int MPIX_Op_create_x(void (*)(void *, void *, MPI_Count, MPI_Datatype, void *),
                                void (*)(void *), int, void *, MPI_Op *);
extern "C" int MPIX_Comm_create_errhandler_x(void (*)(MPI_Comm, int, void *), void (*)(void *),
                                             void *, MPI_Errhandler *);

namespace
{

using Closure = MpiTest;

void note_destruction(void *trace)
{
    *static_cast<std::string *>(trace) += 'd';
}

using Runtime = MpiTest;
using Errors = std::vector<std::pair<MPI_Comm, int>>;

Errors errors;

void note_error(MPI_Comm *comm, int *code, ...) // NOLINT(cert-dcl50-cpp)
{
    errors.emplace_back(*comm, ASK(MPI_Error_class, *code));
}

// Gives the communicator that it used, whose handler notes errors, and the result of the wait.
std::pair<MPI_Comm, int> truncate_in_wait(bool all)
{
    MPI_Errhandler handler = ASK(MPI_Comm_create_errhandler, note_error);
    MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
    int values[3] = {};
    MPI_Request requests[] = {MPI_REQUEST_NULL,
                              ASK(MPI_Irecv, &values[2], 1, MPI_INT, world_rank, 0, comm)};
    MPI_Status statuses[2];

    errors.clear();
    EXPECT_OK(MPI_Comm_set_errhandler(comm, handler));
    EXPECT_OK(MPI_Send(values, 2, MPI_INT, world_rank, 0, comm));

    std::pair outcome(comm,
                      all ? MPI_Waitall(2, requests, statuses) : MPI_Wait(&requests[1], statuses));
    EXPECT_OK(MPI_Errhandler_free(&handler));
    EXPECT_OK(MPI_Comm_free(&comm));
    return outcome;
}

std::string text_of(int code)
{
    char text[MPI_MAX_ERROR_STRING];

    return {text, static_cast<size_t>(ASK(MPI_Error_string, code, +text))};
}

// Every rank makes the same mistake, so no collective is left half done.
class BadArgument : public MpiTest
{
protected:
    int in[4] = {};
    int out[4] = {};
    const int negative[2] = {-1, -1};
    const int zeroes[2] = {};
    const MPI_Comm self = MPI_COMM_SELF;
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status = {};
    int handle = 0;
};

} // namespace

TEST_F(Runtime, AHandlerIsInheritedAndCalledWithTheCommunicatorAtFaultThoughItHasBeenFreed)
{
    MPI_Errhandler handler = ASK(MPI_Comm_create_errhandler, note_error);
    MPI_Comm parent = ASK(MPI_Comm_dup, MPI_COMM_WORLD);
    int values[3] = {};

    EXPECT_OK(MPI_Comm_set_errhandler(parent, handler));

    MPI_Comm child = ASK(MPI_Comm_split, parent, world_rank, 0);
    MPI_Errhandler inherited = ASK(MPI_Comm_get_errhandler, child);
    EXPECT_EQ(inherited, handler);
    EXPECT_OK(MPI_Errhandler_free(&inherited));
    EXPECT_OK(MPI_Errhandler_free(&handler));

    errors.clear();
    MPI_Send(values, 1, MPI_INT, 0, -5, parent);
    MPI_Bcast(values, 1, MPI_INT, 1, child);
    EXPECT_CLASS(MPI_Send(values, 1, MPI_INT, 0, -5, MPI_COMM_WORLD), MPI_ERR_TAG);
    EXPECT_OK(MPI_Comm_call_errhandler(parent, MPI_ERR_OTHER));
    EXPECT_EQ(errors,
              (Errors{{parent, MPI_ERR_TAG}, {child, MPI_ERR_ROOT}, {parent, MPI_ERR_OTHER}}));
    EXPECT_EQ(handler, MPI_ERRHANDLER_NULL);
    EXPECT_OK(MPI_Comm_free(&parent));
    EXPECT_OK(MPI_Comm_free(&child));
}

TEST_F(Runtime, AnErrorFoundInAWaitGoesOnceToTheHandlerOfItsRequest)
{
    MPI_Comm comm = truncate_in_wait(false).first;

    EXPECT_EQ(errors, (Errors{{comm, MPI_ERR_TRUNCATE}}));
}

TEST_F(Runtime, ACallReturnsItsErrorAfterItsHandlerWhichGetsTheOneInTheStatusInSkiff)
{
    for (bool all : {false, true}) {
        auto [comm, result] = truncate_in_wait(all);

        EXPECT_CLASS(result, all ? MPI_ERR_IN_STATUS : MPI_ERR_TRUNCATE);
        EXPECT_EQ(errors, (Errors{{comm, MPI_ERR_TRUNCATE}})) << all;
    }
}

TEST_F(Runtime, AnErrorWithNoCommunicatorGoesToTheHandlerOfSelf)
{
    MPI_Errhandler handler = ASK(MPI_Comm_create_errhandler, note_error);
    MPI_Datatype type;
    int size = 0;

    errors.clear();
    EXPECT_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler));
    MPI_Type_contiguous(-1, MPI_INT, &type);
    MPI_Comm_size(MPI_COMM_NULL, &size);
    EXPECT_EQ(errors, (Errors{{MPI_COMM_SELF, MPI_ERR_COUNT}, {MPI_COMM_SELF, MPI_ERR_COMM}}));
    EXPECT_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    EXPECT_OK(MPI_Errhandler_free(&handler));
}

TEST_F(Runtime, AnAddedErrorHasItsClassAndItsStringUntilItIsRemoved)
{
    int added = ASK(MPI_Add_error_class);
    int codes[] = {ASK(MPI_Add_error_code, added), ASK(MPI_Add_error_code, added)};
    int *last = nullptr;

    ASSERT_EQ(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last), 1);
    EXPECT_TRUE(added > MPI_ERR_LASTCODE && *last >= added && codes[0] != codes[1]);
    for (int code : {codes[0], codes[1], added}) {
        EXPECT_EQ(std::tuple(ASK(MPI_Error_class, code), text_of(code)), std::tuple(added, ""));
        EXPECT_OK(MPI_Add_error_string(code, "mine"));
        EXPECT_EQ(text_of(code), "mine");
        EXPECT_OK(MPI_Remove_error_string(code));
        EXPECT_EQ(text_of(code), "");
        EXPECT_OK(code == added ? MPI_Remove_error_class(code) : MPI_Remove_error_code(code));
    }
}

TEST_F(Runtime, AnErrorWhoseStringHasBeenReplacedCanBeRemovedInSkiff)
{
    int added = ASK(MPI_Add_error_class);
    int code = ASK(MPI_Add_error_code, added);

    for (const char *text : {"first", "second"}) {
        EXPECT_OK(MPI_Add_error_string(code, text));
        EXPECT_EQ(text_of(code), text);
    }
    EXPECT_OK(MPI_Remove_error_string(code));
    EXPECT_OK(MPI_Remove_error_code(code));
    EXPECT_OK(MPI_Remove_error_class(added));
}

TEST_F(Runtime, APredefinedClassIsItsOwnAndHasAString)
{
    for (int code = MPI_SUCCESS; code <= MPI_ERR_REQUEST; code++) {
        EXPECT_EQ(std::pair(ASK(MPI_Error_class, code), text_of(code).empty()),
                  std::pair(code, false));
    }
}

TEST_F(Runtime, KnowsItsStateVersionClockAndMainThread)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int version = 0;
    int subversion = ASK(MPI_Get_version, &version);
    int length = ASK(MPI_Get_library_version, +library);

    EXPECT_EQ(std::tuple(ASK(MPI_Initialized), ASK(MPI_Finalized), ASK(MPI_Query_thread),
                         ASK(MPI_Is_thread_main)),
              std::tuple(1, 0, thread_level, 1));
    EXPECT_GE(std::pair(version, subversion), std::pair(4, 1));
    EXPECT_TRUE(length > 0 && strlen(library) == static_cast<size_t>(length));
    EXPECT_GT(MPI_Wtick(), 0);
}

TEST_F(Runtime, AllocatedMemoryIsAlignedAndCarriesMessages)
{
    for (int length : {1, 100000}) {
        uint8_t *memory = nullptr;

        EXPECT_OK(MPI_Alloc_mem(length, MPI_INFO_NULL, &memory));
        std::copy_n(pattern(length, world_rank).begin(), length, memory);
        EXPECT_OK(MPI_Sendrecv_replace(memory, length, MPI_BYTE, next, 0, previous, 0,
                                       MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        EXPECT_TRUE(Bytes(memory, memory + length) == pattern(length, previous));
        EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % alignof(long double), 0U);
        EXPECT_OK(MPI_Free_mem(memory));
    }
}

TEST_F(BadArgument, ToATransferOrARequestGivesItsClass)
{
    EXPECT_CLASS(MPI_Ssend(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Issend(in, 1, MPI_INT, 0, MPI_ANY_TAG, world, &request), MPI_ERR_TAG);
    EXPECT_CLASS(MPI_Rsend_init_c(in, -1, MPI_INT, 0, 0, world, &request), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Bsend(in, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Irecv(out, 1, MPI_INT, 0, -5, world, &request), MPI_ERR_TAG);
    EXPECT_CLASS(MPI_Sendrecv(in, 1, MPI_INT, 0, 0, out, 1, MPI_INT, 1, 0, self, &status),
                 MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Probe(world_size, 0, world, &status), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Improbe(0, -5, world, out, &handle, &status), MPI_ERR_TAG);
    EXPECT_CLASS(MPI_Iprobe(0, 0, MPI_COMM_NULL, out, &status), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Cancel(&request), MPI_ERR_REQUEST);
    EXPECT_CLASS(MPI_Waitall(-1, &request, &status), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Test(&request, nullptr, &status), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Get_count(&status, MPI_DATATYPE_NULL, out), MPI_ERR_TYPE);
}

TEST_F(BadArgument, ToACollectiveGivesItsClass)
{
    MPI_Op op = MPI_SUM;

    EXPECT_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, world_size, world), MPI_ERR_ROOT);
    EXPECT_CLASS(MPI_Iscatter(in, 1, MPI_INT, out, 1, MPI_INT, -9, world, &request), MPI_ERR_ROOT);
    EXPECT_CLASS(MPI_Gatherv(in, 1, MPI_INT, out, negative, zeroes, MPI_INT, 0, self),
                 MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Allgather(in, -1, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Alltoall(in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, world), MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Reduce(in, out, 1, MPI_INT, MPI_OP_NULL, 0, world), MPI_ERR_OP);
    EXPECT_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Allreduce(in, nullptr, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Scan(in, out, 1, MPI_INT, MPI_MAXLOC, world), MPI_ERR_OP);
    EXPECT_CLASS(MPI_Exscan(in, out, 1, MPI_2INT, MPI_SUM, world), MPI_ERR_OP);
    EXPECT_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    EXPECT_CLASS(MPI_Reduce_scatter(in, out, negative, MPI_INT, MPI_SUM, self), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Reduce_local(in, out, 1, MPI_C_COMPLEX, MPI_MAX), MPI_ERR_OP);
    EXPECT_CLASS(MPI_Op_free(&op), MPI_ERR_OP);
}

TEST_F(BadArgument, ToADatatypeCallGivesItsClass)
{
    const int two = 2;
    const int one = 1;

    EXPECT_CLASS(MPI_Type_vector(-1, 1, 1, MPI_INT, &handle), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &handle), MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Type_indexed(2, negative, zeroes, MPI_INT, &handle), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Type_create_subarray(1, &two, &one, &one, -1, MPI_INT, &handle), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Type_size(MPI_DATATYPE_NULL, out), MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &handle), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Pack_size(-1, MPI_INT, world, out), MPI_ERR_COUNT);
    EXPECT_CLASS(MPI_Type_set_attr(MPI_INT, MPI_KEYVAL_INVALID, in), MPI_ERR_KEYVAL);
}

TEST_F(BadArgument, ThatPutsASubarrayPastItsArrayIsRefusedInSkiff)
{
    const int two = 2;
    const int one = 1;

    EXPECT_CLASS(MPI_Type_create_subarray(1, &two, &two, &one, MPI_ORDER_C, MPI_INT, &handle),
                 MPI_ERR_ARG);
}

TEST_F(BadArgument, ThatIsTheNullInfoGivesTheClassOfInfoInSkiff)
{
    EXPECT_CLASS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
}

TEST_F(BadArgument, ToACommunicatorOrAGroupGivesItsClass)
{
    MPI_Group group = ASK(MPI_Comm_group, world);
    int no_stride[1][3] = {};
    MPI_Comm comm = world;

    EXPECT_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Comm_dup(MPI_COMM_NULL, &handle), MPI_ERR_COMM);
    EXPECT_CLASS(MPI_Comm_rank(world, nullptr), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Comm_create(world, MPI_GROUP_NULL, &handle), MPI_ERR_GROUP);
    EXPECT_CLASS(MPI_Comm_create_group(world, group, -5, &handle), MPI_ERR_TAG);
    EXPECT_CLASS(MPI_Comm_get_attr(world, MPI_KEYVAL_INVALID, out, in), MPI_ERR_KEYVAL);
    EXPECT_CLASS(MPI_Comm_set_attr(world, MPI_TAG_UB, in), MPI_ERR_KEYVAL);
    EXPECT_CLASS(MPI_Group_size(MPI_GROUP_NULL, out), MPI_ERR_GROUP);
    EXPECT_CLASS(MPI_Group_incl(group, 1, &world_size, &handle), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Group_excl(group, 1, negative, &handle), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Group_range_incl(group, 1, no_stride, &handle), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Group_translate_ranks(group, 1, &world_size, group, out), MPI_ERR_RANK);
    EXPECT_OK(MPI_Group_free(&group));
}

TEST_F(BadArgument, ToATopologyOrAnInfoGivesItsClass)
{
    MPI_Comm line = ASK(MPI_Cart_create, world, 1, &world_size, +zeroes, 0);
    MPI_Info info = ASK(MPI_Info_create);
    char key[MPI_MAX_INFO_KEY + 1];
    int sizes[] = {2, 0};

    EXPECT_CLASS(MPI_Cartdim_get(world, out), MPI_ERR_TOPOLOGY);
    EXPECT_CLASS(MPI_Cart_shift(world, 0, 1, in, out), MPI_ERR_TOPOLOGY);
    EXPECT_CLASS(MPI_Cart_coords(line, world_size, 1, out), MPI_ERR_RANK);
    EXPECT_CLASS(MPI_Cart_rank(line, &world_size, out), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Dims_create(7, 2, sizes), MPI_ERR_DIMS);
    EXPECT_CLASS(MPI_Info_set(info, std::string(MPI_MAX_INFO_KEY + 1, 'k').c_str(), "value"),
                 MPI_ERR_INFO_KEY);
    EXPECT_CLASS(MPI_Info_set(info, "key", std::string(MPI_MAX_INFO_VAL + 1, 'v').c_str()),
                 MPI_ERR_INFO_VALUE);
    EXPECT_CLASS(MPI_Info_get_nthkey(info, 0, key), MPI_ERR_ARG);
    EXPECT_OK(MPI_Info_free(&info));
    EXPECT_OK(MPI_Comm_free(&line));
}

TEST_F(Closure, AnOperatorsStateOutlivesItsReductionsInSkiff)
{
    auto add = [](void *in, void *inout, MPI_Count count, MPI_Datatype type, void *trace) {
        EXPECT_EQ(*static_cast<std::string *>(trace), "");
        EXPECT_OK(MPI_Reduce_local_c(in, inout, count, type, MPI_SUM));
    };
    std::string trace;
    const int one = 1;
    int sum = 0;
    MPI_Op used = ASK(MPIX_Op_create_x, +add, note_destruction, 1, &trace);
    MPI_Op unused = ASK(MPIX_Op_create_x, +add, note_destruction, 1, &trace);
    MPI_Request request = ASK(MPI_Iallreduce, &one, &sum, 1, MPI_INT, used, MPI_COMM_WORLD);

    EXPECT_OK(MPI_Op_free(&used));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_OK(MPI_Op_free(&unused));
    EXPECT_EQ(std::tuple(sum, trace), std::tuple(world_size, "dd"));
    EXPECT_CLASS(MPIX_Op_create_x(nullptr, nullptr, 1, nullptr, &used), MPI_ERR_ARG);
}

TEST_F(Closure, AnErrorHandlersStateIsDestroyedWithItsLastUser)
{
    auto note = [](MPI_Comm /*comm*/, int code, void *trace) {
        *static_cast<std::string *>(trace) += code == MPI_ERR_TAG ? 't' : '?';
    };
    std::string trace;
    MPI_Errhandler handler = ASK(MPIX_Comm_create_errhandler_x, +note, note_destruction, &trace);
    MPI_Comm comm = ASK(MPI_Comm_dup, MPI_COMM_SELF);

    EXPECT_OK(MPI_Comm_set_errhandler(comm, handler));
    EXPECT_OK(MPI_Errhandler_free(&handler));
    EXPECT_OK(MPI_Comm_call_errhandler(comm, MPI_ERR_TAG));
    EXPECT_OK(MPI_Comm_free(&comm));
    EXPECT_EQ(trace, "td");
}

TEST(Hardware, HasNoResourceToNameInSkiff)
{
    MPI_Info info;

    ASSERT_EQ(MPI_Get_hw_resource_info(&info), MPI_SUCCESS);
    EXPECT_EQ(ASK(MPI_Info_get_nkeys, info), 0);
    EXPECT_OK(MPI_Info_free(&info));
}
