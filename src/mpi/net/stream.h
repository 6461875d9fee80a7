/* Data that UCP packs or unpacks piece by piece, straight to or from the transport's buffers. */
#ifndef SKIFF_MPI_STREAM_H
#define SKIFF_MPI_STREAM_H

#include <ucp/api/ucp.h>

#include <stdbool.h>

typedef struct skiff_stream {
    size_t size;

    /* Pieces may come in any order, and more than once. */
    void (*copy)(const struct skiff_stream *stream, size_t offset, void *piece, size_t length,
                 bool pack);
} skiff_stream_t;

/* Makes the UCP datatype whose buffer is a skiff_stream_t. */
ucs_status_t skiff_stream_type_create(ucp_datatype_t *type);

#endif
