// What a program attaches to objects: attributes, info, and a window's error handler.
#include "world.h"

#include <map>

namespace
{

using Attribute = MpiTest;
using Info = MpiTest;
using WindowAttachments = MpiTest;
using Pairs = std::map<std::string, std::string>;

// The attribute calls of communicators or of datatypes, whose handles are both integers.
struct Family {
    int base;
    decltype(&MPI_Comm_dup) dup;
    decltype(&MPI_Comm_free) free;
    decltype(&MPI_Comm_create_keyval) create_key;
    decltype(&MPI_Comm_free_keyval) free_key;
    decltype(&MPI_Comm_set_attr) set;
    decltype(&MPI_Comm_get_attr) get;
    decltype(&MPI_Comm_delete_attr) remove;
    MPI_Comm_copy_attr_function *copy_none;
    MPI_Comm_copy_attr_function *copy_same;
    MPI_Comm_delete_attr_function *delete_none;

    int *value(int object, int key) const
    {
        int *found = nullptr;

        return ASK(get, object, key, &found) != 0 ? found : nullptr;
    }
};

const Family FAMILIES[] = {
    {MPI_COMM_WORLD, MPI_Comm_dup, MPI_Comm_free, MPI_Comm_create_keyval, MPI_Comm_free_keyval,
     MPI_Comm_set_attr, MPI_Comm_get_attr, MPI_Comm_delete_attr, MPI_COMM_NULL_COPY_FN,
     MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN},
    {MPI_INT, MPI_Type_dup, MPI_Type_free, MPI_Type_create_keyval, MPI_Type_free_keyval,
     MPI_Type_set_attr, MPI_Type_get_attr, MPI_Type_delete_attr, MPI_TYPE_NULL_COPY_FN,
     MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN}};
const Family &COMMS = FAMILIES[0];

// Each callback notes what it is, its object, its key and the integer that the value points to.
struct Log {
    std::vector<std::tuple<char, int, int, int>> calls;
    int result = MPI_SUCCESS;
    int copies = 1;
};

int copy_next(int object, int key, void *state, void *value, void *copy, int *flag)
{
    auto *log = static_cast<Log *>(state);

    log->calls.emplace_back('c', object, key, *static_cast<int *>(value));
    *static_cast<int **>(copy) = static_cast<int *>(value) + 1;
    *flag = log->copies;
    return log->result;
}

int note_deletion(int object, int key, void *value, void *state)
{
    auto *log = static_cast<Log *>(state);

    log->calls.emplace_back('d', object, key, *static_cast<int *>(value));
    return log->result;
}

int copy_inner(MPI_Comm /*comm*/, int /*key*/, void * /*state*/, void *value, void *copy, int *flag)
{
    *static_cast<MPI_Comm **>(copy) = static_cast<MPI_Comm *>(value) + 1;
    *flag = 1;
    return MPI_Comm_dup(*static_cast<MPI_Comm *>(value), static_cast<MPI_Comm *>(value) + 1);
}

int free_inner(MPI_Comm comm, int /*key*/, void *value, void * /*state*/)
{
    EXPECT_EQ(ASK(MPI_Comm_compare, comm, *static_cast<MPI_Comm *>(value)), MPI_CONGRUENT);
    EXPECT_OK(MPI_Barrier(*static_cast<MPI_Comm *>(value)));
    return MPI_Comm_free(static_cast<MPI_Comm *>(value));
}

int key_of(const Family &family, MPI_Comm_copy_attr_function *copy,
           MPI_Comm_delete_attr_function *remove, Log *log)
{
    int key = MPI_KEYVAL_INVALID;

    EXPECT_OK(family.create_key(copy, remove, &key, log));
    return key;
}

std::vector<std::pair<int, int>> handled_errors; // each with its object

void note_handled_error(int *object, int *code, ...) // NOLINT(cert-dcl50-cpp)
{
    handled_errors.emplace_back(*object, ASK(MPI_Error_class, *code));
}

template <typename Value> Value *window_attribute(MPI_Win win, int key)
{
    Value *found = nullptr;

    return ASK(MPI_Win_get_attr, win, key, &found) != 0 ? found : nullptr;
}

Pairs read_and_free(MPI_Info info)
{
    Pairs pairs;

    for (int i = ASK(MPI_Info_get_nkeys, info) - 1; i >= 0; i--) {
        char key[MPI_MAX_INFO_KEY + 1];
        char value[MPI_MAX_INFO_VAL + 1];
        int length = sizeof(value);

        EXPECT_OK(MPI_Info_get_nthkey(info, i, key));
        EXPECT_EQ(ASK(MPI_Info_get_string, info, +key, &length, +value), 1);
        EXPECT_TRUE(pairs.emplace(key, std::string(value, length - 1)).second) << key;
    }
    EXPECT_OK(MPI_Info_free(&info));
    EXPECT_EQ(info, MPI_INFO_NULL);
    return pairs;
}

} // namespace

TEST_F(Attribute, IsCopiedReplacedAndDeletedThroughItsCallbacksEvenOnceItsKeyIsFreed)
{
    for (const Family &family : FAMILIES) {
        int values[] = {0, 1, 2};
        Log log;
        const int key = key_of(family, copy_next, note_deletion, &log);
        const int first = ASK(family.dup, family.base);

        EXPECT_OK(family.set(first, key, &values[2]));
        EXPECT_OK(family.set(first, key, &values[0]));

        const int second = ASK(family.dup, first);
        log.copies = 0;

        int handles[] = {first, second, ASK(family.dup, second), key};
        EXPECT_OK(family.remove(first, key));
        EXPECT_EQ(std::tuple(family.value(first, key), family.value(second, key),
                             family.value(handles[2], key)),
                  std::tuple(nullptr, &values[1], nullptr));
        EXPECT_OK(family.free_key(&handles[3]));
        for (int i = 0; i < 3; i++) {
            EXPECT_OK(family.free(&handles[i]));
        }
        EXPECT_EQ(handles[3], MPI_KEYVAL_INVALID);
        EXPECT_EQ(log.calls, (decltype(log.calls){{'d', first, key, 2},
                                                  {'c', first, key, 0},
                                                  {'c', second, key, 1},
                                                  {'d', first, key, 0},
                                                  {'d', second, key, 1}}));
    }
}

TEST_F(Attribute, ThePredefinedCallbacksCopyTheValueOrNothing)
{
    for (const Family &family : FAMILIES) {
        int keys[] = {key_of(family, family.copy_none, family.delete_none, nullptr),
                      key_of(family, family.copy_same, family.delete_none, nullptr)};

        for (int &key : keys) {
            EXPECT_OK(family.set(family.base, key, &key));
        }

        int copy = ASK(family.dup, family.base);
        EXPECT_EQ(std::tuple(family.value(copy, keys[0]), family.value(copy, keys[1])),
                  std::tuple(nullptr, &keys[1]));
        EXPECT_OK(family.free(&copy));
        for (int &key : keys) {
            EXPECT_OK(family.remove(family.base, key));
            EXPECT_OK(family.free_key(&key));
        }
    }
}

TEST_F(Attribute, ANonblockingDuplicateCopiesWhatWasThereAtItsStartAndASplitNothing)
{
    int values[2] = {};
    int key = key_of(COMMS, MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, nullptr);
    MPI_Comm comms[3] = {ASK(MPI_Comm_dup, MPI_COMM_WORLD)};

    EXPECT_OK(MPI_Comm_set_attr(comms[0], key, &values[0]));
    comms[1] = ASK(MPI_Comm_split, comms[0], 0, 0);

    MPI_Request request = ASK(MPI_Comm_idup, comms[0], &comms[2]);
    EXPECT_OK(MPI_Comm_set_attr(comms[0], key, &values[1]));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(std::tuple(COMMS.value(comms[1], key), COMMS.value(comms[2], key)),
              std::tuple(nullptr, &values[0]));
    for (MPI_Comm &comm : comms) {
        EXPECT_OK(MPI_Comm_free(&comm));
    }
    EXPECT_OK(MPI_Comm_free_keyval(&key));
}

TEST_F(Attribute, ItsCallbacksMayMakeUseAndFreeCommunicators)
{
    int key = key_of(COMMS, copy_inner, free_inner, nullptr);
    MPI_Comm inner[2] = {ASK(MPI_Comm_dup, MPI_COMM_WORLD)};
    MPI_Comm outer[2] = {ASK(MPI_Comm_dup, MPI_COMM_WORLD)};

    EXPECT_OK(MPI_Comm_set_attr(outer[0], key, inner));
    outer[1] = ASK(MPI_Comm_dup, outer[0]);
    EXPECT_EQ(ASK(MPI_Comm_compare, inner[1], outer[1]), MPI_CONGRUENT);
    for (int i : {0, 1}) {
        EXPECT_OK(MPI_Comm_free(&outer[i]));
        EXPECT_EQ(inner[i], MPI_COMM_NULL);
    }
    EXPECT_OK(MPI_Comm_free_keyval(&key));
}

TEST_F(Attribute, ACallbackThatFailsFailsItsCall)
{
    for (const Family &family : FAMILIES) {
        static Log log;
        static int values[2];
        int key = key_of(family, copy_next, note_deletion, &log);
        int object = ASK(family.dup, family.base);
        int copy = 0;

        EXPECT_OK(family.set(object, key, values));
        log.result = MPI_ERR_OTHER;
        EXPECT_NE(family.dup(object, &copy), MPI_SUCCESS);
        EXPECT_NE(family.remove(object, key), MPI_SUCCESS);
        log.result = MPI_SUCCESS;
        EXPECT_OK(family.free(&object));
        EXPECT_OK(family.free_key(&key));
    }
}

TEST_F(Attribute, TheWorldHasThePredefinedOnesAndTheHighestTagWorks)
{
    for (auto [key, least, most] :
         {std::tuple(MPI_TAG_UB, 32767, INT32_MAX),
          {MPI_WTIME_IS_GLOBAL, 0, 1},
          {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE, INT32_MAX},
          {MPI_IO, std::min(MPI_ANY_SOURCE, MPI_PROC_NULL), world_size - 1},
          {MPI_HOST, MPI_PROC_NULL, world_size - 1}}) {
        const int *value = COMMS.value(MPI_COMM_WORLD, key);

        ASSERT_TRUE(value != nullptr && *value >= least && *value <= most) << std::hex << key;
    }

    int tag = *COMMS.value(MPI_COMM_WORLD, MPI_TAG_UB);
    EXPECT_EQ(ASK(MPI_Sendrecv_replace, nullptr, 0, MPI_INT, next, tag, previous, MPI_ANY_TAG,
                  MPI_COMM_WORLD)
                  .MPI_TAG,
              tag);
}

TEST_F(Info, AgreesWithAMapAndItsDuplicatesAreTheirOwn)
{
    MPI_Info info = ASK(MPI_Info_create);
    Random random;
    Pairs model;

    for (int round = scaled_rounds(200); round > 0; round--) {
        std::string key(random.percent(90) ? random.between(1, 4) : MPI_MAX_INFO_KEY - 1,
                        "kK"[round % 2]);
        std::string value(random.between(1, MPI_MAX_INFO_VAL - 1),
                          static_cast<char>('a' + round % 26));
        MPI_Info before = ASK(MPI_Info_dup, info);
        Pairs old = model;

        if (random.percent(60)) {
            EXPECT_OK(MPI_Info_set(info, key.c_str(), value.c_str()));
            model[key] = value;
        } else {
            EXPECT_CLASS(MPI_Info_delete(info, key.c_str()),
                         model.erase(key) != 0 ? MPI_SUCCESS : MPI_ERR_INFO_NOKEY);
        }
        EXPECT_EQ(read_and_free(before), old);
    }
    EXPECT_EQ(read_and_free(info), model);
}

TEST_F(Info, AValueIsCutToItsBufferAndAMissingOneChangesNothing)
{
    MPI_Info info = ASK(MPI_Info_create);

    EXPECT_OK(MPI_Info_set(info, "key", "value"));
    for (auto [key, room, found, needed, text] : {std::tuple("key", 0, 1, 6, "-"),
                                                  {"key", 3, 1, 6, "va"},
                                                  {"key", 6, 1, 6, "value"},
                                                  {"other", 4, 0, 4, "-"}}) {
        char value[8] = "-";
        int flag = ASK(MPI_Info_get_string, info, key, &room, +value);

        EXPECT_EQ(std::tuple(flag, room, std::string(value)), std::tuple(found, needed, text));
    }

    char value[8] = {};
    int length = 0;
    EXPECT_EQ(ASK(MPI_Info_get_valuelen, info, "key", &length) +
                  ASK(MPI_Info_get, info, "key", 5, +value),
              2);
    EXPECT_EQ(std::tuple(length, std::string(value)), std::tuple(5, "value"));
    EXPECT_OK(MPI_Info_free(&info));
}

TEST_F(Info, ACommunicatorKeepsItsOwnCopyOfAnAssertionWhichADuplicateDoesNotInherit)
{
    const char *key = "mpi_assert_strict_persistent_collective_ordering";
    MPI_Info info = ASK(MPI_Info_create);

    EXPECT_OK(MPI_Info_set(info, key, "true"));

    MPI_Comm comms[3] = {ASK(MPI_Comm_dup_with_info, MPI_COMM_WORLD, info),
                         ASK(MPI_Comm_dup, MPI_COMM_WORLD)};
    EXPECT_OK(MPI_Comm_set_info(comms[1], info));
    EXPECT_OK(MPI_Info_free(&info));
    comms[2] = ASK(MPI_Comm_dup, comms[0]);
    for (int i = 0; i < 3; i++) {
        EXPECT_EQ(read_and_free(ASK(MPI_Comm_get_info, comms[i]))[key] == "true", i < 2) << i;
        EXPECT_OK(MPI_Comm_free(&comms[i]));
    }
}

TEST_F(WindowAttachments, ThePredefinedAttributesDescribeItsMemory)
{
    int *base = nullptr;
    const MPI_Aint size = 8 + 4L * world_rank;
    MPI_Win win = ASK(MPI_Win_allocate, size, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base);

    EXPECT_EQ(window_attribute<int>(win, MPI_WIN_BASE), base);
    EXPECT_EQ(*window_attribute<MPI_Aint>(win, MPI_WIN_SIZE), size);
    EXPECT_EQ(*window_attribute<int>(win, MPI_WIN_DISP_UNIT), 4);
    EXPECT_EQ(*window_attribute<int>(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
    EXPECT_EQ(*window_attribute<int>(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    EXPECT_OK(MPI_Win_free(&win));
}

TEST_F(WindowAttachments, AnAttributeIsDeletedWhenItIsReplacedOrRemovedAndWithItsWindow)
{
    int values[] = {0, 1, 2};
    Log log;
    int key = MPI_KEYVAL_INVALID;
    int foreign_key = key_of(COMMS, nullptr, nullptr, nullptr);
    MPI_Win win = ASK(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD);

    EXPECT_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    EXPECT_OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, &key, &log));

    const decltype(log.calls) expected = {
        {'d', win, key, 0}, {'d', win, key, 1}, {'d', win, key, 2}};
    EXPECT_OK(MPI_Win_set_attr(win, key, &values[0]));
    EXPECT_OK(MPI_Win_set_attr(win, key, &values[1]));
    EXPECT_EQ(window_attribute<int>(win, key), &values[1]);
    EXPECT_OK(MPI_Win_delete_attr(win, key));
    EXPECT_EQ(window_attribute<int>(win, key), nullptr);
    EXPECT_OK(MPI_Win_set_attr(win, key, &values[2]));
    EXPECT_CLASS(MPI_Win_set_attr(win, foreign_key, nullptr), MPI_ERR_KEYVAL);
    EXPECT_CLASS(MPI_Win_set_attr(win, MPI_WIN_SIZE, nullptr), MPI_ERR_KEYVAL);
    EXPECT_OK(MPI_Win_free_keyval(&key));
    EXPECT_OK(MPI_Win_free(&win));
    EXPECT_OK(MPI_Comm_free_keyval(&foreign_key));
    EXPECT_EQ(log.calls, expected);
}

TEST_F(WindowAttachments, ItsErrorHandlerIsFatalAtFirstAndThenGetsItsErrors)
{
    MPI_Win win = ASK(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Errhandler handler = ASK(MPI_Win_create_errhandler, note_handled_error);

    handled_errors.clear();
    EXPECT_EQ(ASK(MPI_Win_get_errhandler, win), MPI_ERRORS_ARE_FATAL);
    EXPECT_OK(MPI_Win_set_errhandler(win, handler));

    MPI_Errhandler again = ASK(MPI_Win_get_errhandler, win);
    EXPECT_EQ(again, handler);
    EXPECT_OK(MPI_Errhandler_free(&again));
    EXPECT_OK(MPI_Errhandler_free(&handler));
    EXPECT_OK(MPI_Win_call_errhandler(win, MPI_ERR_RMA_SYNC));
    MPI_Win_delete_attr(win, MPI_KEYVAL_INVALID);
    EXPECT_EQ(handled_errors,
              (decltype(handled_errors){{win, MPI_ERR_RMA_SYNC}, {win, MPI_ERR_KEYVAL}}));
    EXPECT_OK(MPI_Win_free(&win));
}

TEST_F(WindowAttachments, AnErrorHandlerServesOnlyItsOwnKindOfObjectInSkiff)
{
    MPI_Win win = ASK(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Errhandler for_window = ASK(MPI_Win_create_errhandler, note_handled_error);
    MPI_Errhandler for_comm = ASK(MPI_Comm_create_errhandler, note_handled_error);

    EXPECT_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    EXPECT_CLASS(MPI_Win_set_errhandler(win, for_comm), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, for_window), MPI_ERR_ARG);
    EXPECT_EQ(ASK(MPI_Win_get_errhandler, win), MPI_ERRORS_RETURN);
    EXPECT_OK(MPI_Errhandler_free(&for_window));
    EXPECT_OK(MPI_Errhandler_free(&for_comm));
    EXPECT_OK(MPI_Win_free(&win));
}
