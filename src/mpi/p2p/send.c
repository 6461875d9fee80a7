/* Standard-mode sends. */
#include "request.h"

/* A small message of a predefined type to a known peer needs no request, and often no more. */
static UCS_F_ALWAYS_INLINE bool sent_at_once(const void *buf, int count, MPI_Datatype datatype,
                                             int dest, int tag, MPI_Comm handle)
{
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    const skiff_type_t *type = skiff_type_predefined(datatype);
    const skiff_comm_t *comm = skiff_comm_find(handle);
    ucp_ep_h ep;

    if (ucs_unlikely(comm == NULL || !skiff_is_plain(type, buf, count, comm, dest, tag))) {
        return false;
    }
    ep = skiff_transport.eps[skiff_comm_world_rank(comm, dest)];
    return ucs_likely(ep != NULL) &&
           ucp_tag_send_nbx(ep, buf, (size_t)count * type->size,
                            skiff_envelope(comm, comm->rank, tag), &at_once) == NULL;
}

static int send_start(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                      MPI_Comm handle, bool persistent, skiff_request_t **request_p)
{
    skiff_request_t *request;
    skiff_comm_t *comm;
    int error = skiff_comm_get(handle, &comm);

    if (error != MPI_SUCCESS || (error = skiff_check_tag(tag)) != MPI_SUCCESS ||
        (dest != MPI_PROC_NULL &&
         (error = skiff_comm_check_rank(comm, dest, MPI_ERR_RANK)) != MPI_SUCCESS) ||
        (error = skiff_request_create(comm, &request)) != MPI_SUCCESS) {
        return error;
    }

    if (dest == MPI_PROC_NULL) {
        request->kind = SKIFF_REQUEST_PROC_NULL;
        request->result = UCS_OK;
    } else if ((error = skiff_data_open(&request->data, buf, count, datatype, !persistent)) == 0) {
        request->kind = SKIFF_REQUEST_SEND;
        request->persistent.dest = dest;
        request->persistent.envelope = skiff_envelope(comm, comm->rank, tag);
        error = persistent ? MPI_SUCCESS
                           : skiff_request_send(request, dest, request->persistent.envelope);
    }
    if (error != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    *request_p = request;
    return MPI_SUCCESS;
}

static UCS_F_NOINLINE int send_general(const void *buf, int count, MPI_Datatype datatype, int dest,
                                       int tag, MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *request;
    int error = send_start(buf, count, datatype, dest, tag, comm, false, &request);

    if (error == MPI_SUCCESS) {
        error = skiff_request_wait(request, MPI_STATUS_IGNORE);
    }
    return skiff_mpi_result(comm, error, "MPI_Send");
}

int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return ucs_likely(!skiff_threaded && sent_at_once(buf, count, datatype, dest, tag, comm))
               ? MPI_SUCCESS
               : send_general(buf, count, datatype, dest, tag, comm);
}
SKIFF_MPI_ALIAS(Send);

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *started = NULL;
    int error = skiff_check_pointer(request, "request");

    if (error == MPI_SUCCESS && !sent_at_once(buf, count, datatype, dest, tag, comm)) {
        error = send_start(buf, count, datatype, dest, tag, comm, false, &started);
    }
    if (error == MPI_SUCCESS) {
        *request = started != NULL ? started->handle : SKIFF_REQUEST_SENT;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Isend);

int PMPI_Send_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *made;
    int error = skiff_check_pointer(request, "request");

    if (error == MPI_SUCCESS &&
        (error = send_start(buf, count, datatype, dest, tag, comm, true, &made)) == MPI_SUCCESS) {
        *request = skiff_request_keep(made);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Send_init);
