/* How the bytes of a send or a receive get between the user's buffer and UCP. */
#ifndef SKIFF_MPI_DATA_H
#define SKIFF_MPI_DATA_H

#include "mpi/datatype/buffer.h"
#include "mpi/net/tag.h"

enum skiff_data_path {
    SKIFF_DATA_DIRECT,  /* UCP has the user's own memory */
    SKIFF_DATA_STAGED,  /* it has a packed copy */
    SKIFF_DATA_STREAMED /* it packs or unpacks piece by piece */
};

/* Up to this size a copy costs no more time than a stream, and allows UCP's inline protocols. */
#define SKIFF_MAX_STAGED_SIZE 16384

typedef struct {
    skiff_payload_t payload;
    enum skiff_data_path path;
    skiff_buffer_t buffer; /* unless the path is direct. Its type is held */
    skiff_stream_t stream;
} skiff_data_t;

/* The data's path is direct before the call, and stays so after a failure. */
int skiff_data_open(skiff_data_t *data, const skiff_buffer_t *buffer, enum skiff_data_path path);
void skiff_data_close_indirect(skiff_data_t *data);

static inline enum skiff_data_path skiff_data_best_path(const skiff_buffer_t *buffer)
{
    if (skiff_buffer_is_run(buffer)) {
        return SKIFF_DATA_DIRECT;
    }
    return buffer->size <= SKIFF_MAX_STAGED_SIZE ? SKIFF_DATA_STAGED : SKIFF_DATA_STREAMED;
}

/* A staged copy is filled before each send, and emptied after each receive. */
static inline void skiff_data_copy(const skiff_data_t *data, size_t length, bool pack)
{
    if (data->path == SKIFF_DATA_STAGED) {
        skiff_buffer_copy(&data->buffer, 0, data->payload.bytes, length, pack);
    }
}

static inline void skiff_data_close(skiff_data_t *data)
{
    if (ucs_unlikely(data->path != SKIFF_DATA_DIRECT)) {
        skiff_data_close_indirect(data);
    }
}

#endif
