/* Starting persistent requests, and freeing requests of any kind. */
#include "request.h"

static int request_start(MPI_Request handle, MPI_Errhandler *handler)
{
    skiff_request_t *request;
    int error = skiff_request_get(handle, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (request == NULL || request->life != SKIFF_REQUEST_INACTIVE) {
        return skiff_error(MPI_ERR_REQUEST,
                           "0x%x is not a persistent request, or is active: wait for it first",
                           handle);
    }
    if (request->kind == SKIFF_REQUEST_RECV) {
        skiff_request_recv(request, request->persistent.envelope, request->persistent.mask);
    } else if (request->kind == SKIFF_REQUEST_SEND) {
        skiff_data_pack(&request->data);
        error = skiff_request_send(request, request->persistent.dest, request->persistent.envelope);
    }
    request->life = error == MPI_SUCCESS ? SKIFF_REQUEST_STARTED : SKIFF_REQUEST_INACTIVE;
    *handler = error != MPI_SUCCESS ? request->comm->errhandler : *handler;
    return error;
}

static int start_all(int count, const MPI_Request *requests, const char *function)
{
    MPI_Errhandler handler = skiff_comm_self.errhandler;
    int error = MPI_SUCCESS;

    if (count < 0) {
        error = skiff_error(MPI_ERR_COUNT, "a count must not be negative, and is %d", count);
    } else if (count > 0) {
        error = skiff_check_pointer(requests, "request");
    }
    for (int i = 0; i < count && error == MPI_SUCCESS; i++) {
        error = request_start(requests[i], &handler);
    }
    return skiff_mpi_handle(handler, error, function);
}

int PMPI_Start(MPI_Request *request)
{
    SKIFF_MPI_ENTER;

    return start_all(1, request, __func__);
}
SKIFF_MPI_ALIAS(Start);

int PMPI_Startall(int count, MPI_Request requests[])
{
    SKIFF_MPI_ENTER;

    return start_all(count, requests, __func__);
}
SKIFF_MPI_ALIAS(Startall);

static int request_let_go(MPI_Request *handle)
{
    skiff_request_t *request;
    int error = skiff_request_get(*handle, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (*handle == MPI_REQUEST_NULL ||
        (request != NULL && request->kind == SKIFF_REQUEST_COLLECTIVE)) {
        return skiff_error(MPI_ERR_REQUEST, "only a send's or a receive's request can be freed");
    }
    *handle = MPI_REQUEST_NULL;
    if (request != NULL && request->result == UCS_INPROGRESS) {
        request->life = SKIFF_REQUEST_ORPHAN;
    } else if (request != NULL) {
        skiff_request_bury(request);
    }
    return MPI_SUCCESS;
}

int PMPI_Request_free(MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    int error = skiff_check_pointer(request, "request");

    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error != MPI_SUCCESS ? error : request_let_go(request));
}
SKIFF_MPI_ALIAS(Request_free);
