/* Sends, in each mode and form. */
#ifndef SKIFF_MPI_SEND_H
#define SKIFF_MPI_SEND_H

#include "mpi/net/blocking.h"
#include "transfer.h"

/* Checks the arguments, and makes a request that has not been started. */
int skiff_send_prepare(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                       skiff_request_t **request);

/* Starts such a request, unless its mode is buffered. */
int skiff_send_start(skiff_request_t *request);

/* The parts of skiff_send() that are not inline. */
int skiff_send_by_request(const skiff_transfer_t *transfer, enum skiff_send_mode mode,
                          enum skiff_form form, MPI_Request *handle);
int skiff_send_finish(ucs_status_t status);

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
        status = skiff_blocking_send(ep, buffer, size, comm->sender | (unsigned)tag, synchronous);
        return ucs_likely(status == UCS_OK) ? MPI_SUCCESS : skiff_send_finish(status);
    }
    status =
        skiff_request_try_send(ep, dest, buffer, size, comm->sender | (unsigned)tag, synchronous);
    *handle = SKIFF_REQUEST_SENT;
    if (ucs_unlikely(status != UCS_OK)) {
        *handle = skiff_request_adopt_send(comm, status)->handle;
    }
    return MPI_SUCCESS;
}

#endif
