/* What a program does with the handle of a request, apart from waiting for it. */
#ifndef SKIFF_MPI_HANDLE_H
#define SKIFF_MPI_HANDLE_H

#include "request.h"

int skiff_request_start(MPI_Request handle);
int skiff_request_start_all(int count, const MPI_Request *handles);
int skiff_request_cancel(MPI_Request handle);
int skiff_request_free_handle(MPI_Request *handle);

/* Whether the program holds the request of a collective, even one that has ended or is inactive. */
bool skiff_requests_have_collective(void);

/* Returns NULL for a handle that has no request behind it, whether or not that is an error. */
static inline skiff_request_t *skiff_request_find(MPI_Request handle)
{
    skiff_request_t *request = skiff_handle_find(&skiff_requests, handle);

    return request != NULL && ucs_likely(request->state < SKIFF_REQUEST_FREE) ? request : NULL;
}

/* For such a handle. */
static inline int skiff_request_check_empty(MPI_Request handle)
{
    if (ucs_likely(handle == SKIFF_REQUEST_SENT || handle == MPI_REQUEST_NULL)) {
        return MPI_SUCCESS;
    }
    return skiff_error(MPI_ERR_REQUEST, "0x%x is not a request, or has completed already", handle);
}

#endif
