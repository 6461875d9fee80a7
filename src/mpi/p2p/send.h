/* Sends, in each mode and form. */
#ifndef SKIFF_MPI_SEND_H
#define SKIFF_MPI_SEND_H

#include "transfer.h"

/* Checks the arguments, and makes a request that has not been started. */
int skiff_send_prepare(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                       skiff_request_t **request);

/* Starts such a request, unless its mode is buffered. */
int skiff_send_start(skiff_request_t *request);

/* The parts of skiff_send() that are not inline. */
int skiff_send_by_request(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                          enum skiff_form form, MPI_Request *handle);

typedef struct {
    skiff_stack_request_t stack;
    skiff_comm_t *comm;
    int dest;
} skiff_blocking_send_t;

int skiff_send_finish(skiff_blocking_send_t *send, ucs_status_t status);

/*
 * handle is NULL in the blocking form. UCP can take most sends as they are. One needs a request of
 * the library's only if it is still under way when a nonblocking call returns.
 */
static UCS_F_ALWAYS_INLINE int skiff_send(const void *buffer, MPI_Count count,
                                          MPI_Datatype datatype, int dest, int tag,
                                          skiff_comm_t *comm, enum skiff_send_mode mode,
                                          enum skiff_form form, MPI_Request *handle)
{
    bool synchronous = mode == SKIFF_SYNCHRONOUS;
    skiff_blocking_send_t blocking;
    skiff_request_t *request;
    ucs_status_t status;
    skiff_ep_t ep;
    size_t size;

    if (ucs_unlikely(mode == SKIFF_BUFFERED || form == SKIFF_PERSISTENT ||
                     !skiff_comm_has_rank(comm, dest) || !skiff_is_tag(tag) ||
                     (ep = comm->eps[(unsigned)dest]) == NULL ||
                     !skiff_buffer_is_plain(buffer, count, datatype, &size) ||
                     (form == SKIFF_NONBLOCKING && skiff_free_requests == NULL))) {
        return skiff_send_by_request(&(skiff_transfer_t){buffer, count, datatype, dest, tag, comm},
                                     mode, form, handle);
    }
    if (form == SKIFF_BLOCKING) {
        blocking.comm = comm;
        blocking.dest = dest;
        status = skiff_tag_send(ep, skiff_payload(buffer, size), comm->sender | (unsigned)tag,
                                synchronous, blocking.stack.request, NULL);
        return ucs_likely(status == UCS_OK) ? MPI_SUCCESS : skiff_send_finish(&blocking, status);
    }
    request = skiff_request_pop();
    request->envelope = skiff_envelope_of_source(dest);
    status = skiff_tag_send(ep, skiff_payload(buffer, size), comm->sender | (unsigned)tag,
                            synchronous, request, skiff_request_sent);
    if (ucs_likely(status == UCS_OK)) {
        skiff_request_push(request);
        *handle = SKIFF_REQUEST_SENT;
    } else {
        skiff_request_init(request, comm, SKIFF_REQUEST_SEND, status);
        *handle = request->handle;
    }
    return MPI_SUCCESS;
}

#endif
