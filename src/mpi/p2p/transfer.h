/* The arguments of a send or a receive, and the request that they describe. */
#ifndef SKIFF_MPI_TRANSFER_H
#define SKIFF_MPI_TRANSFER_H

#include "mpi/request/request.h"

/* They have not been checked yet. */
typedef struct {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype datatype;
    int peer;
    int tag;
    skiff_comm_t *comm;
} skiff_transfer_t;

/* A ready send is a standard one. */
enum skiff_send_mode {
    SKIFF_STANDARD,
    SKIFF_SYNCHRONOUS,
    SKIFF_BUFFERED,
    SKIFF_FROM_COPY /* a standard send whose buffer is about to be received into */
};

/* The error of a rank or a tag, one of which is not valid. */
static inline int skiff_envelope_invalid(const skiff_comm_t *comm, int peer, int tag)
{
    return skiff_is_tag(tag) ? skiff_rank_invalid(comm, peer, MPI_ERR_RANK)
                             : skiff_tag_invalid(tag);
}

/* Checks the buffer, and opens the request's data by the cheapest path. */
static inline int skiff_transfer_open(skiff_request_t *request, const void *address,
                                      MPI_Count count, MPI_Datatype datatype)
{
    skiff_buffer_t buffer;
    size_t size;
    int error;

    if (skiff_buffer_is_plain(address, count, datatype, &size)) {
        request->data.payload = skiff_payload(address, size);
        return MPI_SUCCESS;
    }
    error = skiff_buffer_check(address, count, datatype, &buffer);
    if (error != MPI_SUCCESS) {
        return error;
    }
    return skiff_data_open(&request->data, &buffer, skiff_data_best_path(&buffer));
}

#endif
