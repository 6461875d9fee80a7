/* Datatypes, and a user's buffer as the plain bytes that UCP moves. */
#ifndef SKIFF_MPI_DATATYPE_H
#define SKIFF_MPI_DATATYPE_H

#include "mpi/runtime/handles.h"

#define SKIFF_PREDEFINED_TYPES 256

/* What a reduction sees in a predefined datatype. */
enum skiff_element {
    SKIFF_ELEMENT_NONE,
    SKIFF_ELEMENT_BITS,
    SKIFF_ELEMENT_BOOL,
    SKIFF_ELEMENT_I8,
    SKIFF_ELEMENT_I16,
    SKIFF_ELEMENT_I32,
    SKIFF_ELEMENT_I64,
    SKIFF_ELEMENT_U8,
    SKIFF_ELEMENT_U16,
    SKIFF_ELEMENT_U32,
    SKIFF_ELEMENT_U64,
    SKIFF_ELEMENT_FLOAT,
    SKIFF_ELEMENT_DOUBLE,
    SKIFF_ELEMENT_LONG_DOUBLE,
    SKIFF_ELEMENT_FLOAT_COMPLEX,
    SKIFF_ELEMENT_DOUBLE_COMPLEX,
    SKIFF_ELEMENT_LONG_DOUBLE_COMPLEX,
    SKIFF_ELEMENTS
};

/* Runs of the old type, at even steps. All three are counted in that type's extents. */
typedef struct {
    MPI_Aint start;
    MPI_Aint stride;
    int length;
    int repeats;
} skiff_block_t;

typedef struct skiff_type {
    MPI_Datatype handle;
    bool committed;
    bool dense; /* any number of them are one run of bytes, from the lower bound on */
    enum skiff_element element;
    MPI_Aint size;
    MPI_Aint lower_bound;
    MPI_Aint extent;
    const char *name;

    /* A derived type: */
    struct skiff_type *old;
    skiff_block_t *blocks;
    int block_count;
    unsigned users; /* its handle, the types built on it, and receives that will unpack it */
} skiff_type_t;

/* The bytes of a buffer: its own memory if the type is dense, and otherwise a packed copy. */
typedef struct {
    void *bytes;
    size_t size;
    skiff_type_t *packed_type; /* NULL if there is no copy */
    void *buffer;
    int count;
} skiff_data_t;

extern skiff_type_t skiff_predefined_types[SKIFF_PREDEFINED_TYPES];

/* Returns NULL for any other handle. */
static inline skiff_type_t *skiff_type_predefined(MPI_Datatype handle)
{
    skiff_type_t *type = &skiff_predefined_types[handle & 0xff];

    return ucs_likely(type->handle == handle && handle != 0) ? type : NULL;
}

int skiff_type_get(MPI_Datatype handle, skiff_type_t **type);
void skiff_type_release(skiff_type_t *type);
void skiff_types_finalize(void);

int skiff_data_open_any(skiff_data_t *data, const void *buffer, int count, MPI_Datatype handle,
                        bool pack);
void skiff_data_close_packed(skiff_data_t *data, size_t received);

/* For data that stays open through several transfers. Both do nothing if there is no copy. */
void skiff_data_pack(const skiff_data_t *data);
void skiff_data_unpack(const skiff_data_t *data, size_t received);

/* Checks the three arguments. pack says that the buffer's contents are to be sent. */
static inline int skiff_data_open(skiff_data_t *data, const void *buffer, int count,
                                  MPI_Datatype handle, bool pack)
{
    const skiff_type_t *type = skiff_type_predefined(handle);

    data->packed_type = NULL;
    if (ucs_unlikely(type == NULL || count < 0 || buffer == NULL || buffer == MPI_IN_PLACE)) {
        return skiff_data_open_any(data, buffer, count, handle, pack);
    }
    data->bytes = (void *)buffer;
    data->size = (size_t)count * type->size;
    return MPI_SUCCESS;
}

/* received is how many of the bytes are to reach the buffer. */
static inline void skiff_data_close(skiff_data_t *data, size_t received)
{
    if (ucs_unlikely(data->packed_type != NULL)) {
        skiff_data_close_packed(data, received);
    }
}

#endif
