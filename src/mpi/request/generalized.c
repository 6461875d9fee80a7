#include "generalized.h"

#include "mpi/base/codes.h"

/* Fortran takes each argument by reference, and returns the error in a last one. */
typedef void fortran_query_t(void *state, MPI_Status *status, MPI_Fint *error);
typedef void fortran_free_t(void *state, MPI_Fint *error);
typedef void fortran_cancel_t(void *state, MPI_Fint *has_ended, MPI_Fint *error);
typedef void any_function_t(void);

static int callback_check(int code)
{
    return skiff_code_of_callback(code, "a generalized request's");
}

static skiff_request_t *generalized_find(MPI_Request handle)
{
    skiff_request_t *request = skiff_handle_find(&skiff_requests, handle);

    if (request == NULL || request->kind != SKIFF_REQUEST_GENERALIZED) {
        return NULL;
    }
    return request->state == SKIFF_REQUEST_ONE_OFF || request->state == SKIFF_REQUEST_ORPHAN
               ? request
               : NULL;
}

int skiff_generalized_start(skiff_request_callbacks_t callbacks, MPI_Request *handle)
{
    skiff_request_t *request = skiff_request_create(&skiff_comm_self, SKIFF_REQUEST_GENERALIZED);

    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->result = UCS_INPROGRESS;
    request->callbacks = callbacks;
    *handle = request->handle;
    return MPI_SUCCESS;
}

void skiff_generalized_set_fortran(MPI_Request handle)
{
    skiff_request_t *request = generalized_find(handle);

    if (request != NULL) {
        request->callbacks.is_fortran = true;
    }
}

int skiff_generalized_end(MPI_Request handle)
{
    skiff_request_t *request = generalized_find(handle);

    if (request == NULL || request->result != UCS_INPROGRESS) {
        return skiff_error(MPI_ERR_REQUEST,
                           "0x%x is not a generalized request, or is complete already", handle);
    }
    request->result = SKIFF_GENERALIZED_ENDED;
    return request->state == SKIFF_REQUEST_ORPHAN ? skiff_generalized_free(request) : MPI_SUCCESS;
}

/* The callback always gets a status, and cannot change the error field of the user's. */
static int status_query(const skiff_request_t *request, MPI_Status *status)
{
    const skiff_request_callbacks_t *callbacks = &request->callbacks;
    MPI_Status answer;
    int code = MPI_SUCCESS;

    skiff_status_set_empty(&answer);
    if (callbacks->is_fortran) {
        ((fortran_query_t *)(any_function_t *)callbacks->query)(callbacks->state, &answer, &code);
    } else {
        code = callbacks->query(callbacks->state, &answer);
    }
    if (status != MPI_STATUS_IGNORE) {
        memcpy(status, &answer, offsetof(MPI_Status, MPI_ERROR));
    }
    return callback_check(code);
}

int skiff_generalized_finish(skiff_request_t *request, MPI_Status *status, bool keep)
{
    int query_error = status_query(request, status);
    int free_error = keep ? MPI_SUCCESS : skiff_generalized_free(request);

    return free_error != MPI_SUCCESS ? free_error : query_error;
}

int skiff_generalized_cancel(const skiff_request_t *request)
{
    const skiff_request_callbacks_t *callbacks = &request->callbacks;
    int has_ended = request->result != UCS_INPROGRESS;
    int code = MPI_SUCCESS;

    if (callbacks->is_fortran) {
        ((fortran_cancel_t *)(any_function_t *)callbacks->cancel)(callbacks->state, &has_ended,
                                                                  &code);
    } else {
        code = callbacks->cancel(callbacks->state, has_ended);
    }
    return callback_check(code);
}

int skiff_generalized_free(skiff_request_t *request)
{
    skiff_request_callbacks_t callbacks = request->callbacks;
    int code = MPI_SUCCESS;

    if (request->result == UCS_INPROGRESS) {
        request->state = SKIFF_REQUEST_ORPHAN;
        return MPI_SUCCESS;
    }
    skiff_request_free(request);
    if (callbacks.is_fortran) {
        ((fortran_free_t *)(any_function_t *)callbacks.free)(callbacks.state, &code);
    } else {
        code = callbacks.free(callbacks.state);
    }
    return callback_check(code);
}
