// Calls MPI through the C++ bindings of MPI 2, which need MPICH's own mpi.h. It works at any number
// of ranks, and prints the library's name if all is well.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <string>

namespace
{

std::string trace; // each callback adds a letter

void expect(bool condition, const char *what)
{
    if (!condition) {
        printf("failed: %s, with the trace %s\n", what, trace.c_str());
        MPI::COMM_WORLD.Abort(1);
    }
}

void larger(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    expect(count == 1 && type == MPI::INT, "the arguments of an operator");
    *static_cast<int *>(inout) =
        std::max(*static_cast<const int *>(in), *static_cast<int *>(inout));
}

void keep_left(const void *in, void *inout, int, const MPI::Datatype &)
{
    *static_cast<int *>(inout) = *static_cast<const int *>(in);
}

void test_operators(int rank, int size)
{
    MPI::Op maximum;
    MPI::Op first;
    int result;

    maximum.Init(larger, true);
    first.Init(keep_left, false);
    MPI::COMM_WORLD.Allreduce(&rank, &result, 1, MPI::INT, maximum);
    expect(result == size - 1, "the first operator");
    MPI::COMM_WORLD.Allreduce(&rank, &result, 1, MPI::INT, first);
    expect(result == 0, "the second operator");
    maximum.Free();
    first.Free();
}

template <typename Work> int class_thrown_by(Work work)
{
    try {
        work();
    } catch (MPI::Exception &exception) {
        return exception.Get_error_class();
    }
    return MPI::SUCCESS;
}

void comm_handler(MPI::Comm &comm, int *code, ...)
{
    expect(comm.Get_size() == 1 && MPI::Get_error_class(*code) == MPI::ERR_RANK, "an error");
    trace += 'h';
}

void test_errors()
{
    MPI::Intracomm comm = MPI::COMM_SELF.Dup();
    MPI::Errhandler handler = MPI::Comm::Create_errhandler(comm_handler);
    auto bad_send = [&] { comm.Send(nullptr, 0, MPI::INT, 1, 0); };

    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    expect(class_thrown_by(bad_send) == MPI::ERR_RANK, "an exception from a communicator");
    MPI::COMM_WORLD.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    expect(class_thrown_by([] { MPI::INT.Create_contiguous(-1); }) == MPI::ERR_COUNT,
           "an exception from a call that has no communicator");

    trace = "";
    comm.Set_errhandler(handler);
    handler.Free();
    bad_send();
    expect(trace == "h", "the handler is called once");
    comm.Free();
}

int copy_next(const MPI::Comm &, int, void *, void *value, void *copy, bool &flag)
{
    trace += 'c';
    *static_cast<const char **>(copy) = static_cast<const char *>(value) + 1;
    flag = true;
    return MPI::SUCCESS;
}

int note_deletion(MPI::Comm &, int, void *value, void *)
{
    trace += *static_cast<const char *>(value);
    return MPI::SUCCESS;
}

void test_attributes()
{
    int key = MPI::Comm::Create_keyval(copy_next, note_deletion, nullptr);
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();

    trace = "";
    comm.Set_attr(key, "12");
    comm.Dup().Free();
    comm.Free();
    expect(trace == "c21", "the callbacks of a key");
}

void window_handler(MPI::Win &win, int *code, ...)
{
    expect(win.Get_group().Get_size() > 0 && *code == MPI::ERR_RMA_SYNC, "a window's error");
    trace += 'w';
}

void test_windows()
{
    int cell = 0;
    MPI::Win win = MPI::Win::Create(&cell, sizeof(cell), 1, MPI::INFO_NULL, MPI::COMM_WORLD);
    MPI::Errhandler handler = MPI::Win::Create_errhandler(window_handler);

    trace = "";
    win.Set_errhandler(handler);
    handler.Free();
    win.Call_errhandler(MPI::ERR_RMA_SYNC);
    expect(trace == "w", "the handler of a window");
    win.Free();
}

} // namespace

int main()
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    MPI::Init();
    test_operators(MPI::COMM_WORLD.Get_rank(), MPI::COMM_WORLD.Get_size());
    test_errors();
    test_attributes();
    test_windows();
    MPI_Get_library_version(version, &length);
    if (MPI::COMM_WORLD.Get_rank() == 0) {
        printf("%.5s\n", version);
    }
    MPI::Finalize();
}
