#include "raise.h"

#include "mpi/base/errhandler.h"
#include "mpi/base/lock.h"
#include "mpi/comm/comm.h"
#include "mpi/launch/launcher.h"
#include "mpi/rma/window.h"

#include <stdio.h>

#define SKIFF_ABSENT_TEXT                                                                          \
    "Skiff does not have this function: its docs/mpi-functions.md lists those that it has"

/* An error that belongs to no communicator goes to MPI_COMM_SELF; before MPI 4, to the world. */
static const skiff_comm_t *error_owner(MPI_Comm handle)
{
    const skiff_comm_t *comm = skiff_comm_find_any(handle);

    if (comm != NULL && comm != &skiff_comm_self) {
        return comm;
    }
    return skiff_comm_self.has_own_errhandler ? &skiff_comm_self : &skiff_comm_world;
}

static int handler_call(MPI_Errhandler handler, int owner, int error, const char *function)
{
    if (skiff_errhandler_is_fatal(handler)) {
        skiff_launcher_fail(error, function);
    }
    skiff_error_publish(error, function);
    return skiff_errhandler_call(handler, owner, error);
}

static void blamed_release(skiff_comm_t **comm)
{
    if (*comm != NULL) {
        skiff_comm_release(*comm);
    }
}

/* With MPI_ERR_IN_STATUS, the handler gets the error of the request that has failed. */
int skiff_raise(int error, MPI_Comm comm, const char *function)
{
    SKIFF_LOCK_SCOPE;
    int cause;
    __attribute__((cleanup(blamed_release))) skiff_comm_t *blamed = skiff_comm_take_blamed(&cause);
    const skiff_comm_t *owner = blamed != NULL ? blamed : error_owner(comm);
    int result =
        handler_call(owner->errhandler, owner->handle, blamed != NULL ? cause : error, function);

    return result == MPI_SUCCESS ? MPI_SUCCESS : error;
}

int skiff_raise_on_win(int error, MPI_Win handle, const char *function)
{
    SKIFF_LOCK_SCOPE;
    const skiff_win_t *win = skiff_win_find(handle);

    if (win == NULL) {
        return skiff_raise(error, MPI_COMM_SELF, function);
    }
    return handler_call(win->errhandler, handle, error, function);
}

/* A program that ignores the error is likely to crash later, so each function says so once. */
int skiff_unsupported(MPI_Comm comm, const char *function, atomic_flag *told)
{
    SKIFF_LOCK_SCOPE;

    if (!skiff_errhandler_is_fatal(error_owner(comm)->errhandler) &&
        !atomic_flag_test_and_set(told)) {
        fprintf(stderr, "skiff: rank %d: %s: " SKIFF_ABSENT_TEXT "\n", skiff_job.rank, function);
    }
    return skiff_raise(skiff_error(MPI_ERR_UNSUPPORTED_OPERATION, SKIFF_ABSENT_TEXT), comm,
                       function);
}
