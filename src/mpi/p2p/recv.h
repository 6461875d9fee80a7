/* Receives, in each form. UCP does the matching. */
#ifndef SKIFF_MPI_RECV_H
#define SKIFF_MPI_RECV_H

#include "mpi/net/blocking.h"
#include "transfer.h"

/* Checks the arguments, and makes a request that has not been started. */
int skiff_recv_prepare(const skiff_transfer_t *transfer, skiff_request_t **request);
int skiff_recv_start(skiff_request_t *request);

/* The parts of skiff_recv() that are not inline. */
int skiff_recv_by_request(const skiff_transfer_t *transfer, enum skiff_form form,
                          MPI_Request *handle, MPI_Status *status);
int skiff_recv_finish(ucs_status_t result);

/* Returns false for a source or a tag that is not valid, and for MPI_PROC_NULL. */
static UCS_F_ALWAYS_INLINE bool skiff_match_init(skiff_match_t *match, const skiff_comm_t *comm,
                                                 int source, int tag)
{
    *match = (skiff_match_t){comm->context, UINT64_MAX};
    if (skiff_comm_has_rank(comm, source)) {
        match->tag |= skiff_envelope_of_source(source);
    } else if (source == MPI_ANY_SOURCE) {
        match->mask &= ~SKIFF_SOURCE_MASK;
    } else {
        return false;
    }
    if (ucs_unlikely(!skiff_is_tag(tag))) {
        match->mask &= ~(uint64_t)SKIFF_MAX_TAG;
        return tag == MPI_ANY_TAG;
    }
    match->tag |= (unsigned)tag;
    return true;
}

/* After that has returned false: the error, or MPI_SUCCESS for MPI_PROC_NULL. */
static inline int skiff_match_check_null(const skiff_comm_t *comm, int source, int tag)
{
    if (tag == MPI_ANY_TAG) {
        tag = 0;
    }
    if (source == MPI_PROC_NULL && skiff_is_tag(tag)) {
        return MPI_SUCCESS;
    }
    return skiff_envelope_invalid(comm, source, tag);
}

/* handle is NULL in the blocking form, which needs no request of the library's and no callback. */
static UCS_F_ALWAYS_INLINE int skiff_recv(void *buffer, MPI_Count count, MPI_Datatype datatype,
                                          int source, int tag, skiff_comm_t *comm,
                                          enum skiff_form form, MPI_Request *handle,
                                          MPI_Status *status)
{
    skiff_request_t *request;
    skiff_match_t match;
    ucs_status_t result;
    size_t size;

    if (ucs_unlikely(form == SKIFF_PERSISTENT ||
                     (form == SKIFF_NONBLOCKING && skiff_free_requests == NULL) ||
                     !skiff_buffer_is_plain(buffer, count, datatype, &size))) {
        return skiff_recv_by_request(
            &(skiff_transfer_t){buffer, count, datatype, source, tag, comm}, form, handle, status);
    }
    if (ucs_unlikely(!skiff_match_init(&match, comm, source, tag))) {
        return skiff_recv_by_request(&(skiff_transfer_t){.peer = source, .tag = tag, .comm = comm},
                                     form, handle, status);
    }
    if (form == SKIFF_NONBLOCKING) {
        request = skiff_request_pop();
        skiff_request_init(request, comm, SKIFF_REQUEST_RECV, UCS_INPROGRESS);
        *handle = request->handle;
        skiff_request_recv(request, skiff_payload(buffer, size), match);
        return MPI_SUCCESS;
    }
    skiff_blocking->owner = comm;
    skiff_blocking->result = status;
    result = skiff_blocking_recv(buffer, size, match);
    if (ucs_likely(result == UCS_OK && skiff_blocking->result == MPI_STATUS_IGNORE)) {
        return MPI_SUCCESS;
    }
    return skiff_recv_finish(result);
}

#endif
