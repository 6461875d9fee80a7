#include "data.h"

#include "mpi/base/scratch.h"

static void stream_copy(const skiff_stream_t *stream, size_t offset, void *piece, size_t length,
                        bool pack)
{
    skiff_buffer_copy(&ucs_container_of(stream, skiff_data_t, stream)->buffer, offset, piece,
                      length, pack);
}

int skiff_data_open(skiff_data_t *data, const skiff_buffer_t *buffer, enum skiff_data_path path)
{
    if (path == SKIFF_DATA_DIRECT) {
        data->payload = skiff_payload(skiff_buffer_run(buffer), buffer->size);
        return MPI_SUCCESS;
    }
    if (path == SKIFF_DATA_STAGED) {
        data->payload = skiff_payload(skiff_scratch_alloc(buffer->size), buffer->size);
        if (data->payload.bytes == NULL) {
            return MPI_ERR_NO_MEM;
        }
    } else {
        data->stream = (skiff_stream_t){buffer->size, stream_copy};
        data->payload = (skiff_payload_t){&data->stream, buffer->size, true};
    }
    data->path = path;
    data->buffer = *buffer;
    skiff_type_hold(buffer->type);
    return MPI_SUCCESS;
}

void skiff_data_close_indirect(skiff_data_t *data)
{
    if (data->path == SKIFF_DATA_STAGED) {
        skiff_scratch_free(data->payload.bytes);
    }
    data->path = SKIFF_DATA_DIRECT;
    skiff_type_release(data->buffer.type);
}
