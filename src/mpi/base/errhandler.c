#include "errhandler.h"

#include "handles.h"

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

int skiff_errhandler_check(MPI_Errhandler handle)
{
    if (skiff_errhandler_is_fatal(handle) || handle == MPI_ERRORS_RETURN ||
        skiff_handle_find(&errhandlers, handle) != NULL) {
        return MPI_SUCCESS;
    }
    return skiff_error(MPI_ERR_ERRHANDLER, "0x%x is not an error handler, or has been freed",
                       handle);
}

int skiff_errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *handle)
{
    errhandler_t *handler;
    int error = skiff_handle_create(&errhandlers, sizeof(*handler), (void **)&handler, handle);

    if (error == MPI_SUCCESS) {
        *handler = (errhandler_t){function, 1};
    }
    return error;
}

int skiff_errhandler_free(MPI_Errhandler *handle)
{
    int error = skiff_errhandler_check(*handle);

    if (error == MPI_SUCCESS) {
        skiff_errhandler_release(*handle);
        *handle = MPI_ERRHANDLER_NULL;
    }
    return error;
}
