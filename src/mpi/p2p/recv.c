/* Receives. UCP does the matching: a wildcard is a hole in the tag's mask. */
#include "request.h"

static UCS_F_ALWAYS_INLINE int recv_start(void *buf, int count, MPI_Datatype datatype, int source,
                                          int tag, MPI_Comm handle, bool persistent,
                                          skiff_request_t **request)
{
    ucp_tag_t mask = UINT64_MAX;
    skiff_comm_t *comm;
    int error = skiff_comm_get(handle, &comm);

    if (tag == MPI_ANY_TAG) {
        mask &= ~(ucp_tag_t)SKIFF_MAX_TAG;
        tag = 0;
    }
    if (source == MPI_ANY_SOURCE) {
        mask &= ~SKIFF_SOURCE_MASK;
        source = 0;
    }
    if (error != MPI_SUCCESS || (error = skiff_check_tag(tag)) != MPI_SUCCESS ||
        (source != MPI_PROC_NULL &&
         (error = skiff_comm_check_rank(comm, source, MPI_ERR_RANK)) != MPI_SUCCESS) ||
        (error = skiff_request_create(comm, request)) != MPI_SUCCESS) {
        return error;
    }

    if (ucs_unlikely(source == MPI_PROC_NULL)) {
        (*request)->kind = SKIFF_REQUEST_PROC_NULL;
        (*request)->result = UCS_OK;
    } else if ((error = skiff_data_open(&(*request)->data, buf, count, datatype, false)) != 0) {
        skiff_request_free(*request);
    } else if (persistent) {
        (*request)->kind = SKIFF_REQUEST_RECV;
        (*request)->persistent.envelope = skiff_envelope(comm, source, tag);
        (*request)->persistent.mask = mask;
    } else {
        skiff_request_recv(*request, skiff_envelope(comm, source, tag), mask);
    }
    return error;
}

static UCS_F_NOINLINE int recv_general(void *buf, int count, MPI_Datatype datatype, int source,
                                       int tag, MPI_Comm comm, MPI_Status *status)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *request;
    int error = skiff_check_status(status);

    if (error == MPI_SUCCESS && (error = recv_start(buf, count, datatype, source, tag, comm, false,
                                                    &request)) == MPI_SUCCESS) {
        error = skiff_request_wait(request, status);
    }
    return skiff_mpi_result(comm, error, "MPI_Recv");
}

/* A predefined type from a named source, with a named tag, needs no request from the pool. */
int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    const skiff_type_t *type = skiff_type_predefined(datatype);
    skiff_request_t *request = skiff_lone_request;
    const skiff_comm_t *group;

    if (ucs_unlikely(request == NULL || (group = skiff_comm_find(comm)) == NULL ||
                     !skiff_is_plain(type, buf, count, group, source, tag) || status == NULL)) {
        return recv_general(buf, count, datatype, source, tag, comm, status);
    }
    request->data.bytes = buf;
    request->data.size = (size_t)count * type->size;
    skiff_request_recv(request, skiff_envelope(group, source, tag), UINT64_MAX);
    return SKIFF_MPI_RESULT(comm, skiff_request_await(request, status));
}
SKIFF_MPI_ALIAS(Recv);

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *started;
    int error = skiff_check_pointer(request, "request");

    if (error == MPI_SUCCESS && (error = recv_start(buf, count, datatype, source, tag, comm, false,
                                                    &started)) == MPI_SUCCESS) {
        *request = started->handle;
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Irecv);

int PMPI_Recv_init(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    SKIFF_MPI_ENTER;
    skiff_request_t *made;
    int error = skiff_check_pointer(request, "request");

    if (error == MPI_SUCCESS &&
        (error = recv_start(buf, count, datatype, source, tag, comm, true, &made)) == MPI_SUCCESS) {
        *request = skiff_request_keep(made);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Recv_init);
