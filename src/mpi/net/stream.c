#include "stream.h"

#include <ucs/sys/compiler_def.h>
#include <ucs/sys/math.h>

static void *start_pack(void *context UCS_V_UNUSED, const void *stream, size_t count UCS_V_UNUSED)
{
    return (void *)stream;
}

static void *start_unpack(void *context UCS_V_UNUSED, void *stream, size_t count UCS_V_UNUSED)
{
    return stream;
}

static size_t packed_size(void *stream)
{
    return ((const skiff_stream_t *)stream)->size;
}

static size_t pack(void *state, size_t offset, void *piece, size_t room)
{
    const skiff_stream_t *stream = state;
    size_t length = ucs_min(room, stream->size - offset);

    stream->copy(stream, offset, piece, length, true);
    return length;
}

static ucs_status_t unpack(void *state, size_t offset, const void *piece, size_t length)
{
    const skiff_stream_t *stream = state;

    if (offset > stream->size || length > stream->size - offset) {
        return UCS_ERR_MESSAGE_TRUNCATED;
    }
    stream->copy(stream, offset, (void *)piece, length, false);
    return UCS_OK;
}

static void finish(void *stream UCS_V_UNUSED) {}

ucs_status_t skiff_stream_type_create(ucp_datatype_t *type)
{
    static const ucp_generic_dt_ops_t ops = {start_pack, start_unpack, packed_size,
                                             pack,       unpack,       finish};

    return ucp_dt_create_generic(&ops, NULL, type);
}
