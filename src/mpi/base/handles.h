/* A table from the integer handles of one kind to objects. Freed handles are used again. */
#ifndef SKIFF_MPI_HANDLES_H
#define SKIFF_MPI_HANDLES_H

#include "error.h"

typedef struct {
    unsigned kind; /* the high bits of each handle, as in MPICH */
    unsigned count;
    unsigned first_free; /* no slot before it is free */
    void **objects;
} skiff_handles_t;

int skiff_handle_add(skiff_handles_t *table, void *object, int *handle);

/* The same for a new object of zeroed bytes. */
int skiff_handle_create(skiff_handles_t *table, size_t size, void **object, int *handle);
void skiff_handle_remove(skiff_handles_t *table, int handle);

/* Calls release for each object, and empties the table. */
void skiff_handles_clear(skiff_handles_t *table, void (*release)(void *object));

/* Returns NULL for a handle that is not in the table. */
static inline void *skiff_handle_find(const skiff_handles_t *table, int handle)
{
    unsigned index = (unsigned)handle - table->kind;

    return index < table->count ? table->objects[index] : NULL;
}

#endif
