/* Moves a buffer of a datatype with gaps to and from a packed copy. */
#include "datatype.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *next; /* in the packed copy */
    size_t left;
    bool pack;
} cursor_t;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the user nested the types
static void copy_items(cursor_t *cursor, const skiff_type_t *type, char *base, MPI_Aint count)
{
    if (type->dense) {
        size_t size = (size_t)(count * type->size);

        size = size < cursor->left ? size : cursor->left;
        base += type->lower_bound;
        memcpy(cursor->pack ? cursor->next : base, cursor->pack ? base : cursor->next, size);
        cursor->next += size;
        cursor->left -= size;
        return;
    }

    for (; count > 0 && cursor->left != 0; count--, base += type->extent) {
        for (const skiff_block_t *block = type->blocks; block < type->blocks + type->block_count;
             block++) {
            for (int i = 0; i < block->repeats; i++) {
                copy_items(cursor, type->old,
                           base + (block->start + i * block->stride) * type->old->extent,
                           block->length);
            }
        }
    }
}

int skiff_data_open_any(skiff_data_t *data, const void *buffer, int count, MPI_Datatype handle,
                        bool pack)
{
    skiff_type_t *type;
    int error = skiff_type_get(handle, &type);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (!type->committed) {
        return skiff_error(MPI_ERR_TYPE, "the datatype needs MPI_Type_commit first");
    }
    if (count < 0 || __builtin_mul_overflow(count, type->size, &data->size)) {
        return skiff_error(MPI_ERR_COUNT, "a count of %d is negative or too large", count);
    }
    if (buffer == MPI_IN_PLACE || (buffer == NULL && data->size != 0)) {
        return skiff_error(MPI_ERR_BUFFER, "this buffer must not be %s",
                           buffer == NULL ? "NULL" : "MPI_IN_PLACE");
    }
    if (type->dense || data->size == 0) {
        data->bytes = data->size != 0 ? (char *)buffer + type->lower_bound : NULL;
        return MPI_SUCCESS;
    }

    data->bytes = malloc(data->size);
    if (data->bytes == NULL) {
        return skiff_out_of_memory();
    }
    data->packed_type = type;
    data->buffer = (void *)buffer;
    data->count = count;
    type->users++;
    if (pack) {
        skiff_data_pack(data);
    }
    return MPI_SUCCESS;
}

void skiff_data_pack(const skiff_data_t *data)
{
    if (data->packed_type != NULL) {
        copy_items(&(cursor_t){data->bytes, data->size, true}, data->packed_type, data->buffer,
                   data->count);
    }
}

void skiff_data_unpack(const skiff_data_t *data, size_t received)
{
    if (data->packed_type != NULL) {
        copy_items(&(cursor_t){data->bytes, received, false}, data->packed_type, data->buffer,
                   data->count);
    }
}

void skiff_data_close_packed(skiff_data_t *data, size_t received)
{
    skiff_data_unpack(data, received);
    skiff_type_release(data->packed_type);
    free(data->bytes);
}
