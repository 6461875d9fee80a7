/* The wait and test families. The error of a request is blamed on its communicator. */
#ifndef SKIFF_MPI_WAIT_H
#define SKIFF_MPI_WAIT_H

#include "generalized.h"
#include "handle.h"

enum skiff_wait_mode {
    SKIFF_WAIT,
    SKIFF_TEST,
    SKIFF_PEEK /* MPI_Request_get_status: a test that leaves the requests and handles as they are */
};

int skiff_wait(MPI_Request *handle, MPI_Status *status);

/* These two do not take SKIFF_WAIT. */
int skiff_test(enum skiff_wait_mode mode, MPI_Request *handle, int *flag, MPI_Status *status);
int skiff_test_all(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *flag,
                   MPI_Status *statuses);

int skiff_wait_any(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *index,
                   int *flag, MPI_Status *status);
int skiff_wait_some(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *outcount,
                    int *indices, MPI_Status *statuses);

/* The parts of the functions below that are not inline. */
int skiff_request_complete_idle(MPI_Request handle, const skiff_request_t *request,
                                MPI_Status *status);
int skiff_wait_check_lists(int count, const MPI_Request *handles, const MPI_Status *statuses);
SKIFF_COLD int skiff_wait_all_failed(int count, MPI_Request *handles, MPI_Status *statuses,
                                     int failed, int error);

/* Waits for one request, and then frees it or makes it inactive unless it is to be kept. */
static UCS_F_ALWAYS_INLINE int skiff_request_complete(MPI_Request *handle, MPI_Status *status,
                                                      bool keep)
{
    skiff_request_t *request = skiff_request_find(*handle);
    int error = MPI_SUCCESS;

    if (ucs_unlikely(request == NULL || request->state == SKIFF_REQUEST_INACTIVE)) {
        return skiff_request_complete_idle(*handle, request, status);
    }
    skiff_request_await_end(request);
    skiff_request_describe(request, status);
    if (ucs_unlikely(request->result != UCS_OK)) {
        if (request->kind == SKIFF_REQUEST_GENERALIZED) {
            if (!keep) {
                *handle = MPI_REQUEST_NULL;
            }
            return skiff_generalized_finish(request, status, keep);
        }
        error = skiff_request_error(request);
    }
    if (ucs_unlikely(error != MPI_SUCCESS)) {
        skiff_comm_blame(request->comm, error);
    }
    if (!keep && request->state == SKIFF_REQUEST_STARTED) {
        request->state = SKIFF_REQUEST_INACTIVE;
    } else if (!keep) {
        *handle = MPI_REQUEST_NULL;
        skiff_request_free(request);
    }
    return error;
}

static UCS_F_ALWAYS_INLINE int skiff_wait_inline(MPI_Request *handle, MPI_Status *status)
{
    if (*handle != SKIFF_REQUEST_SENT) {
        return skiff_request_complete(handle, status, false);
    }
    *handle = MPI_REQUEST_NULL;
    skiff_status_set_empty(status);
    return MPI_SUCCESS;
}

static UCS_F_ALWAYS_INLINE int skiff_wait_all(int count, MPI_Request *handles, MPI_Status *statuses)
{
    MPI_Status *status = statuses;
    int i = 0;

    if (ucs_unlikely(count <= 0) || ucs_unlikely(handles == NULL) ||
        ucs_unlikely(statuses == NULL)) {
        return skiff_wait_check_lists(count, handles, statuses);
    }
    for (;;) {
        int error = skiff_wait_inline(&handles[i], status);

        if (ucs_unlikely(error != MPI_SUCCESS)) {
            return skiff_wait_all_failed(
                count, handles, status != MPI_STATUS_IGNORE ? status - i : status, i, error);
        }
        if (++i == count) {
            return MPI_SUCCESS;
        }
        status += status != MPI_STATUS_IGNORE;
    }
}

#endif
