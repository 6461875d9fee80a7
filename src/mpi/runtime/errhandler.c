#include "errhandler.h"

#include "mpi/comm/comm.h"

#include <stdlib.h>

typedef struct {
    MPI_Comm_errhandler_function *function;
    unsigned users;
} errhandler_t;

static skiff_handles_t errhandlers = {.kind = 0x94000000};

MPI_Errhandler skiff_errhandler_hold(MPI_Errhandler handle)
{
    errhandler_t *handler = skiff_handle_find(&errhandlers, handle);

    if (handler != NULL) {
        handler->users++;
    }
    return handle;
}

void skiff_errhandler_release(MPI_Errhandler handle)
{
    errhandler_t *handler = skiff_handle_find(&errhandlers, handle);

    if (handler != NULL && --handler->users == 0) {
        skiff_handle_remove(&errhandlers, handle);
        free(handler);
    }
}

void skiff_errhandler_call(MPI_Errhandler handle, MPI_Comm comm, int code)
{
    const errhandler_t *handler = skiff_handle_find(&errhandlers, handle);

    if (handler != NULL) { /* unless the user has freed it once too often */
        handler->function(&comm, &code);
    }
}

static int check_errhandler(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_RETURN ||
                   handle == MPI_ERRORS_ABORT || skiff_handle_find(&errhandlers, handle) != NULL
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_ERRHANDLER, "0x%x is not an error handler, or has been freed",
                             handle);
}

static int errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *handle)
{
    errhandler_t *handler;
    int error = skiff_check_pointer((void *)function, "the function")
                    ?: skiff_check_pointer(handle, "errhandler")
                    ?: skiff_handle_create(&errhandlers, sizeof(*handler), (void **)&handler, handle);

    if (error == MPI_SUCCESS) {
        *handler = (errhandler_t){function, 1};
    }
    return error;
}

SKIFF_MPI_DEFINE(Comm_create_errhandler,
                 (MPI_Comm_errhandler_function * function, MPI_Errhandler *errhandler),
                 MPI_COMM_SELF, errhandler_create(function, errhandler));
SKIFF_MPI_SYNONYM(Errhandler_create, Comm_create_errhandler);

static int errhandler_free(MPI_Errhandler *handle)
{
    int error = skiff_check_pointer(handle, "errhandler") ?: check_errhandler(*handle);

    if (error == MPI_SUCCESS) {
        skiff_errhandler_release(*handle);
        *handle = MPI_ERRHANDLER_NULL;
    }
    return error;
}

SKIFF_MPI_DEFINE(Errhandler_free, (MPI_Errhandler * errhandler), MPI_COMM_SELF,
                 errhandler_free(errhandler));

static int errhandler_set(MPI_Comm handle, MPI_Errhandler errhandler)
{
    skiff_comm_t *comm;
    int error = skiff_comm_get_early(handle, &comm) ?: check_errhandler(errhandler);

    if (error == MPI_SUCCESS) {
        skiff_errhandler_hold(errhandler);
        skiff_errhandler_release(comm->errhandler);
        comm->errhandler = errhandler;
        comm->has_own_errhandler = true;
    }
    return error;
}

SKIFF_MPI_DEFINE(Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler), comm,
                 errhandler_set(comm, errhandler));
SKIFF_MPI_SYNONYM(Errhandler_set, Comm_set_errhandler);

SKIFF_COMM_DEFINE(Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler),
                  skiff_answer(errhandler, skiff_errhandler_hold(object->errhandler)));
SKIFF_MPI_SYNONYM(Errhandler_get, Comm_get_errhandler);

static int errhandler_invoke(MPI_Comm comm, int code)
{
    skiff_mpi_raise(comm, skiff_error(code, "the program has raised the error %d", code),
                    "MPI_Comm_call_errhandler");
    return MPI_SUCCESS;
}

SKIFF_COMM_DEFINE(Comm_call_errhandler, (MPI_Comm comm, int errorcode),
                  errhandler_invoke(comm, errorcode));
