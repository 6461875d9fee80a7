#include "handle.h"

#include "generalized.h"
#include "mpi/launch/launcher.h"

#include <stdio.h>

/* The error goes to the handler of the request's communicator, if there is a request. */
static int blame(const skiff_request_t *request, int error)
{
    if (request != NULL) {
        skiff_comm_blame(request->comm, error);
    }
    return error;
}

int skiff_request_start(MPI_Request handle)
{
    skiff_request_t *request = skiff_request_find(handle);
    int error;

    if (ucs_unlikely(request == NULL || request->state != SKIFF_REQUEST_INACTIVE)) {
        return blame(
            request,
            skiff_error(MPI_ERR_REQUEST,
                        "0x%x is not a persistent request, or is active: wait for it first",
                        handle));
    }
    request->state = SKIFF_REQUEST_STARTED;
    error = request->ops->start(request);
    if (ucs_unlikely(error != MPI_SUCCESS)) {
        request->state = SKIFF_REQUEST_INACTIVE;
        return blame(request, error);
    }
    return MPI_SUCCESS;
}

int skiff_request_start_all(int count, const MPI_Request *handles)
{
    int error = skiff_check_array(handles, count, "requests");

    for (int i = 0; i < count && error == MPI_SUCCESS; i++) {
        error = skiff_request_start(handles[i]);
    }
    return error;
}

static bool is_running(const skiff_request_t *request, enum skiff_request_kind kind)
{
    return request != NULL && request->kind == kind && request->result == UCS_INPROGRESS;
}

/* The standard lets a cancel fail, and has deprecated that of a send. UCP cannot cancel one. */
int skiff_request_cancel(MPI_Request handle)
{
    static bool told;
    skiff_request_t *request = skiff_request_find(handle);

    if (handle == MPI_REQUEST_NULL ||
        (request != NULL && request->kind == SKIFF_REQUEST_COLLECTIVE)) {
        return blame(request,
                     skiff_error(MPI_ERR_REQUEST, "only a send or a receive can be cancelled"));
    }
    if (request == NULL) {
        return skiff_request_check_empty(handle);
    }
    if (request->kind == SKIFF_REQUEST_GENERALIZED) {
        return skiff_generalized_cancel(request);
    }
    if (is_running(request, SKIFF_REQUEST_RECV)) {
        skiff_tag_cancel(request);
    } else if (request->result == UCS_INPROGRESS && !told) {
        fprintf(stderr,
                "skiff: rank %d: MPI_Cancel can take back only a plain receive, so the wait for "
                "this request lasts until it has been matched\n",
                skiff_job.rank);
        told = true;
    }
    return MPI_SUCCESS;
}

int skiff_request_free_handle(MPI_Request *handle)
{
    skiff_request_t *request = skiff_request_find(*handle);
    int error = MPI_SUCCESS;

    if (*handle == MPI_REQUEST_NULL || is_running(request, SKIFF_REQUEST_COLLECTIVE)) {
        return blame(request,
                     skiff_error(MPI_ERR_REQUEST, "a null request cannot be freed, nor an active "
                                                  "collective's: wait for that"));
    }
    if (request != NULL && request->kind == SKIFF_REQUEST_GENERALIZED) {
        *handle = MPI_REQUEST_NULL;
        return skiff_generalized_free(request);
    }
    if (request != NULL) {
        skiff_request_abandon(request, SKIFF_REQUEST_ORPHAN);
    } else {
        error = skiff_request_check_empty(*handle);
    }
    if (error == MPI_SUCCESS) {
        *handle = MPI_REQUEST_NULL;
    }
    return error;
}

bool skiff_requests_have_collective(void)
{
    for (unsigned index = 0; index < skiff_requests.count; index++) {
        const skiff_request_t *request = skiff_request_find((int)(skiff_requests.kind + index));

        if (request != NULL && request->kind == SKIFF_REQUEST_COLLECTIVE) {
            return true;
        }
    }
    return false;
}
