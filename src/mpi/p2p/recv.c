#include "recv.h"

int skiff_recv_prepare(const skiff_transfer_t *transfer, skiff_request_t **request_p)
{
    skiff_comm_t *comm = transfer->comm;
    skiff_request_t *request;
    skiff_match_t match;
    bool is_null = !skiff_match_init(&match, comm, transfer->peer, transfer->tag);
    int error = is_null ? skiff_match_check_null(comm, transfer->peer, transfer->tag) : MPI_SUCCESS;

    if (error != MPI_SUCCESS) {
        return error;
    }
    request = skiff_request_create(comm, is_null ? SKIFF_REQUEST_PROC_NULL : SKIFF_REQUEST_RECV);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    if (!is_null) {
        error = skiff_transfer_open(request, transfer->buffer, transfer->count, transfer->datatype);
    }
    if (error != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    request->match = match;
    *request_p = request;
    return MPI_SUCCESS;
}

int skiff_recv_start(skiff_request_t *request)
{
    if (request->kind != SKIFF_REQUEST_PROC_NULL) {
        skiff_request_recv(request, request->data.payload, request->match);
    }
    return MPI_SUCCESS;
}

int skiff_recv_by_request(const skiff_transfer_t *transfer, enum skiff_form form,
                          MPI_Request *handle, MPI_Status *status)
{
    static const skiff_request_ops_t ops = {skiff_recv_start, NULL};
    skiff_request_t *request;
    int error = skiff_recv_prepare(transfer, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (form == SKIFF_PERSISTENT) {
        *handle = skiff_request_keep(request, &ops);
        return MPI_SUCCESS;
    }
    skiff_recv_start(request);
    return skiff_request_return(request, handle, status);
}

/* Another thread may free the communicator during the wait. */
static UCS_F_NOINLINE int recv_wait(ucs_status_t result)
{
    skiff_comm_t *comm = skiff_comm_hold(skiff_blocking->owner);
    skiff_tag_info_t info = {0};
    int error = MPI_SUCCESS;

    if (result == UCS_INPROGRESS) {
        result = skiff_blocking_wait();
    }
    if (result == UCS_OK ? skiff_blocking->result != MPI_STATUS_IGNORE
                         : result == UCS_ERR_MESSAGE_TRUNCATED) {
        info = skiff_blocking_message();
    }
    if (ucs_unlikely(result != UCS_OK)) {
        info.length = 0;
        error = skiff_transfer_error(comm, SKIFF_REQUEST_RECV,
                                     skiff_envelope_source(info.sender_tag), result);
    }
    skiff_status_set_message(skiff_blocking->result, info.sender_tag, info.length);
    skiff_comm_release(comm);
    return error;
}

int skiff_recv_finish(ucs_status_t result)
{
    skiff_tag_info_t info;

    if (result != UCS_OK) {
        return recv_wait(result);
    }
    info = skiff_blocking_message();
    skiff_status_set_message(skiff_blocking->result, info.sender_tag, info.length);
    return MPI_SUCCESS;
}
