/* The three arguments that name a user's buffer: its address, a count and a datatype. */
#ifndef SKIFF_MPI_BUFFER_H
#define SKIFF_MPI_BUFFER_H

#include "datatype.h"

#include <string.h>

#define SKIFF_LOWEST_ADDRESS 4096 /* no program has data in the first page */

/* A buffer that has been checked. */
typedef struct {
    void *address;
    size_t size; /* packed */
    skiff_type_t *type;
} skiff_buffer_t;

int skiff_buffer_check(const void *address, MPI_Count count, MPI_Datatype handle,
                       skiff_buffer_t *buffer);

/* The same without an address, which it leaves NULL. */
int skiff_buffer_check_layout(MPI_Count count, MPI_Datatype handle, skiff_buffer_t *buffer);

/* MPI_Pack and MPI_Unpack. packed has room bytes. *position moves past the bytes. */
int skiff_pack(const void *address, MPI_Count count, MPI_Datatype handle, void *packed,
               MPI_Count room, MPI_Count *position, bool pack);
int skiff_pack_size(MPI_Count count, const skiff_type_t *type, MPI_Count *size);

/*
 * Whether the arguments are valid, and the data is simply the *size bytes at the address. That is
 * the usual case. For any other, skiff_buffer_check() has the details or the error.
 */
static UCS_F_ALWAYS_INLINE bool skiff_buffer_is_plain(const void *address, MPI_Count count,
                                                      MPI_Datatype handle, size_t *size)
{
    size_t item_size = skiff_builtins.sizes[(uint8_t)handle];

    if (ucs_unlikely(!skiff_type_is_builtin(handle))) {
        const skiff_type_t *type = skiff_handle_find(&skiff_derived_types, handle);

        if (type == NULL || type->plain_size == 0) {
            return false;
        }
        item_size = type->plain_size;
    }
    *size = item_size * count;

    /* MPI_IN_PLACE is -1, so one sign test finds that, NULL and a negative count. */
    return count <= INT_MAX &&
           (ucs_likely((intptr_t)(((uintptr_t)address - SKIFF_LOWEST_ADDRESS) | count) >= 0) ||
            (count == 0 && address == NULL));
}

/* Whether its data is one run, which then starts at skiff_buffer_run(). */
static inline bool skiff_buffer_is_run(const skiff_buffer_t *buffer)
{
    const skiff_type_t *type = buffer->type;

    return type->dense || buffer->size == 0 || (type->solid && buffer->size == (size_t)type->size);
}

static inline char *skiff_buffer_run(const skiff_buffer_t *buffer)
{
    return skiff_address(buffer->address, buffer->type->true_bounds.lower);
}

/* Moves length bytes between packed and the buffer's packed form, from position on. */
static inline void skiff_buffer_copy(const skiff_buffer_t *buffer, size_t position, void *packed,
                                     size_t length, bool pack)
{
    if (length == 0) {
        return;
    }
    if (buffer->type->dense) {
        char *run = skiff_buffer_run(buffer) + position;

        memcpy(pack ? packed : run, pack ? run : packed, length);
    } else {
        const skiff_type_t *type = buffer->type;

        skiff_loop_copy(position + length <= (size_t)type->size ? &type->item : &type->items,
                        (uintptr_t)buffer->address, position, packed, length, pack);
    }
}

/* Visits the runs that hold those packed bytes. length is not 0. */
static inline int skiff_buffer_visit(const skiff_buffer_t *buffer, size_t position, size_t length,
                                     skiff_run_visitor_t visit, void *arg)
{
    if (skiff_buffer_is_run(buffer)) {
        return visit((uintptr_t)skiff_buffer_run(buffer) + position, position, length, arg);
    }
    return skiff_loop_visit(&buffer->type->items, (uintptr_t)buffer->address, position, length,
                            visit, arg);
}

#endif
