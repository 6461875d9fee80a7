#include "handles.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_MAX_HANDLES (1U << 26) /* the bits below the kind */

static int handles_grow(skiff_handles_t *table)
{
    unsigned count = table->count != 0 ? 2 * table->count : 64;
    void **objects;

    if (count > SKIFF_MAX_HANDLES) {
        return skiff_error(MPI_ERR_NO_MEM, "%u objects of one kind exist: free some", table->count);
    }
    objects = reallocarray(table->objects, count, sizeof(*objects));
    if (objects == NULL) {
        return skiff_out_of_memory();
    }
    memset(&objects[table->count], 0, (count - table->count) * sizeof(*objects));
    table->objects = objects;
    table->count = count;
    return MPI_SUCCESS;
}

int skiff_handle_add(skiff_handles_t *table, void *object, int *handle)
{
    int error;

    while (table->first_free < table->count && table->objects[table->first_free] != NULL) {
        table->first_free++;
    }
    if (table->first_free == table->count && (error = handles_grow(table)) != MPI_SUCCESS) {
        return error;
    }
    table->objects[table->first_free] = object;
    *handle = (int)(table->kind + table->first_free);
    return MPI_SUCCESS;
}

int skiff_handle_create(skiff_handles_t *table, size_t size, void **object, int *handle)
{
    void *memory = calloc(1, size);
    int error;

    if (memory == NULL) {
        return skiff_out_of_memory();
    }
    error = skiff_handle_add(table, memory, handle);
    if (error != MPI_SUCCESS) {
        free(memory);
        return error;
    }
    *object = memory;
    return MPI_SUCCESS;
}

void skiff_handle_remove(skiff_handles_t *table, int handle)
{
    unsigned index = (unsigned)handle - table->kind;

    table->objects[index] = NULL;
    if (index < table->first_free) {
        table->first_free = index;
    }
}

void skiff_handles_clear(skiff_handles_t *table, void (*release)(void *object))
{
    for (unsigned index = 0; index < table->count; index++) {
        if (table->objects[index] != NULL) {
            release(table->objects[index]);
        }
    }
    free(table->objects);
    *table = (skiff_handles_t){.kind = table->kind};
}
