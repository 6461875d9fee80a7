#include "buffer.h"

inline int skiff_buffer_check_layout(MPI_Count count, MPI_Datatype handle, skiff_buffer_t *buffer)
{
    skiff_type_t *type = skiff_type_find(handle);
    MPI_Aint size;
    MPI_Aint span;

    if (type == NULL) {
        return skiff_type_invalid(handle);
    }
    if (!type->committed) {
        return skiff_error(MPI_ERR_TYPE, "the datatype needs MPI_Type_commit first");
    }
    if (count < 0 || __builtin_mul_overflow(count, type->size, &size) ||
        __builtin_mul_overflow(count, type->bounds.extent, &span)) {
        return skiff_error(MPI_ERR_COUNT, "a count of %lld is negative or too large", count);
    }
    *buffer = (skiff_buffer_t){NULL, size, type};
    return MPI_SUCCESS;
}

int skiff_buffer_check(const void *address, MPI_Count count, MPI_Datatype handle,
                       skiff_buffer_t *buffer)
{
    int error = skiff_buffer_check_layout(count, handle, buffer);

    if (error != MPI_SUCCESS) {
        return error;
    }
    buffer->address = (void *)address;
    if (address == MPI_IN_PLACE ||
        ((uintptr_t)skiff_buffer_run(buffer) < SKIFF_LOWEST_ADDRESS && buffer->size != 0)) {
        return skiff_error(MPI_ERR_BUFFER, "this buffer must not be %s",
                           address != MPI_IN_PLACE ? "NULL" : "MPI_IN_PLACE");
    }
    return MPI_SUCCESS;
}

int skiff_pack(const void *address, MPI_Count count, MPI_Datatype handle, void *packed,
               MPI_Count room, MPI_Count *position, bool pack)
{
    skiff_buffer_t buffer;
    int error = skiff_buffer_check(address, count, handle, &buffer);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (room < 0) {
        return skiff_check_count(room);
    }
    if (*position < 0 || (packed == NULL && buffer.size != 0)) {
        return skiff_error(MPI_ERR_ARG, "the packed buffer is NULL, or the position negative");
    }
    if (*position + buffer.size > (size_t)room) {
        return skiff_error(MPI_ERR_TRUNCATE,
                           "%zu bytes at position %lld pass the end of the packed buffer, %lld: "
                           "see MPI_Pack_size",
                           buffer.size, *position, room);
    }
    packed = skiff_address(packed, *position);
    *position += (MPI_Count)buffer.size;
    skiff_buffer_copy(&buffer, 0, packed, buffer.size, pack);
    return MPI_SUCCESS;
}

int skiff_pack_size(MPI_Count count, const skiff_type_t *type, MPI_Count *size)
{
    if (__builtin_mul_overflow(count, type->size, size)) {
        return skiff_error(MPI_ERR_COUNT, "a count of %lld is too large", count);
    }
    return skiff_check_count(count);
}
