#include "errhandler.h"

#include "handles.h"

#include <stdlib.h>

/* MPI::ERRORS_THROW_EXCEPTIONS. The error is returned, and MPICH's C++ library throws it. */
#define SKIFF_ERRORS_THROW ((MPI_Errhandler)0x54000002)

typedef struct {
    skiff_errhandler_t callback;
    skiff_errhandler_proxy_t *proxy;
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

    if (handler == NULL || --handler->users != 0) {
        return;
    }
    skiff_handle_remove(&errhandlers, handle);
    if (handler->callback.destructor != NULL) {
        handler->callback.destructor(handler->callback.state);
    }
    free(handler);
}

void skiff_errhandler_set_cxx_proxy(MPI_Errhandler handle, skiff_errhandler_proxy_t *proxy)
{
    errhandler_t *handler = skiff_handle_find(&errhandlers, handle);

    if (handler != NULL) {
        handler->proxy = proxy;
        handler->callback.is_cxx = true;
    }
}

int skiff_errhandler_call(MPI_Errhandler handle, int owner, int code)
{
    const errhandler_t *handler = skiff_handle_find(&errhandlers, handle);
    int result;

    if (handler == NULL) { /* also if the user has freed it once too often */
        return code;
    }
    result = handler->callback.is_cxx ? MPI_SUCCESS : code; /* the callback may free the handler */
    if (handler->callback.closure != NULL) {
        handler->callback.closure(owner, code, handler->callback.state);
    } else if (handler->proxy != NULL) {
        handler->proxy(handler->callback.kind, &owner, &code, handler->callback.function);
    } else {
        handler->callback.function(&owner, &code);
    }
    return result;
}

static int errhandler_check(MPI_Errhandler handle)
{
    if (skiff_errhandler_is_fatal(handle) || handle == MPI_ERRORS_RETURN ||
        handle == SKIFF_ERRORS_THROW || skiff_handle_find(&errhandlers, handle) != NULL) {
        return MPI_SUCCESS;
    }
    return skiff_error(MPI_ERR_ERRHANDLER, "0x%x is not an error handler, or has been freed",
                       handle);
}

int skiff_errhandler_assign(MPI_Errhandler *slot, MPI_Errhandler handle,
                            enum skiff_errhandler_kind kind)
{
    const errhandler_t *handler = skiff_handle_find(&errhandlers, handle);
    MPI_Errhandler old = *slot;
    int error = errhandler_check(handle);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (handler != NULL && handler->callback.kind != kind) {
        return skiff_error(MPI_ERR_ARG,
                           "this error handler was made for another kind of object: make one with "
                           "MPI_%s_create_errhandler",
                           kind == SKIFF_ERRHANDLER_COMM ? "Comm" : "Win");
    }
    *slot = skiff_errhandler_hold(handle);
    skiff_errhandler_release(old);
    return MPI_SUCCESS;
}

int skiff_errhandler_create(skiff_errhandler_t callback, MPI_Errhandler *handle)
{
    errhandler_t *handler;
    int error = skiff_handle_create(&errhandlers, sizeof(*handler), (void **)&handler, handle);

    if (error == MPI_SUCCESS) {
        *handler = (errhandler_t){.callback = callback, .users = 1};
    }
    return error;
}

int skiff_errhandler_free(MPI_Errhandler *handle)
{
    int error = errhandler_check(*handle);

    if (error == MPI_SUCCESS) {
        skiff_errhandler_release(*handle);
        *handle = MPI_ERRHANDLER_NULL;
    }
    return error;
}
