#include "send.h"

#include "bsend.h"

static int data_open(skiff_request_t *request, const skiff_transfer_t *transfer,
                     enum skiff_send_mode mode)
{
    skiff_buffer_t buffer;
    int error;

    if (mode == SKIFF_STANDARD || mode == SKIFF_SYNCHRONOUS) {
        return skiff_transfer_open(request, transfer->buffer, transfer->count, transfer->datatype);
    }
    error = skiff_buffer_check(transfer->buffer, transfer->count, transfer->datatype, &buffer);
    if (error != MPI_SUCCESS) {
        return error;
    }

    /* A buffered send makes a copy at each start, so its own data only has to keep the buffer. */
    return skiff_data_open(&request->data, &buffer,
                           mode == SKIFF_BUFFERED ? SKIFF_DATA_STREAMED : SKIFF_DATA_STAGED);
}

int skiff_send_prepare(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                       skiff_request_t **request_p)
{
    skiff_comm_t *comm = transfer->comm;
    bool is_null = transfer->peer == MPI_PROC_NULL;
    skiff_request_t *request;
    int error;

    if (!skiff_is_tag(transfer->tag) || (!skiff_comm_has_rank(comm, transfer->peer) && !is_null)) {
        return skiff_envelope_invalid(comm, transfer->peer, transfer->tag);
    }
    request = skiff_request_create(comm, is_null ? SKIFF_REQUEST_PROC_NULL : SKIFF_REQUEST_SEND);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    error = is_null ? MPI_SUCCESS : data_open(request, transfer, mode);
    if (error != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    request->envelope = skiff_envelope_of_source(transfer->peer);
    request->send.envelope = comm->sender | (unsigned)transfer->tag;
    request->send.synchronous = mode == SKIFF_SYNCHRONOUS;
    *request_p = request;
    return MPI_SUCCESS;
}

int skiff_send_start(skiff_request_t *request)
{
    if (request->kind == SKIFF_REQUEST_PROC_NULL) {
        return MPI_SUCCESS;
    }
    skiff_data_copy(&request->data, request->data.payload.size, true);
    return skiff_request_send(request, skiff_envelope_source(request->envelope),
                              request->send.envelope, request->send.synchronous);
}

int skiff_send_by_request(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                          enum skiff_form form, MPI_Request *handle)
{
    static const skiff_request_ops_t plain = {skiff_send_start, NULL};
    static const skiff_request_ops_t buffered = {skiff_bsend_start, NULL};
    const skiff_request_ops_t *ops = mode == SKIFF_BUFFERED ? &buffered : &plain;
    skiff_request_t *request;
    int error = skiff_send_prepare(transfer, mode, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (form == SKIFF_PERSISTENT) {
        *handle = skiff_request_keep(request, ops);
        return MPI_SUCCESS;
    }
    error = ops->start(request);
    if (error != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    return skiff_request_return(request, handle, MPI_STATUS_IGNORE);
}

int skiff_send_finish(ucs_status_t status)
{
    if (status == UCS_INPROGRESS) {
        status = skiff_blocking_wait();
    }
    if (status == UCS_OK) {
        return MPI_SUCCESS;
    }

    /* If the connection has failed, UCP now calls its handler, which names the peer and ends the
     * job. */
    skiff_net_progress_transports();
    return skiff_error(MPI_ERR_OTHER, "a send has failed (%s); see the lines above",
                       ucs_status_string(status));
}
