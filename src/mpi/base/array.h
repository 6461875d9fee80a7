/* A user's array of integers of either width, so that a call and its _c form share their code. */
#ifndef SKIFF_MPI_ARRAY_H
#define SKIFF_MPI_ARRAY_H

#include "mpi/mpi.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    const void *values;
    unsigned width; /* 0 if the call has no such argument */
    bool single;    /* one value stands for all */
} skiff_array_t;

#define SKIFF_ARRAY(pointer)   ((skiff_array_t){pointer, sizeof(*(pointer)), false})
#define SKIFF_SINGLE(variable) ((skiff_array_t){&(variable), sizeof(variable), true})

/* For an array that is known to have a value at each index. */
static inline MPI_Count skiff_array_at(const skiff_array_t *array, MPI_Count index)
{
    MPI_Count value;

    if (array->width == sizeof(int)) {
        return ((const int *)array->values)[index];
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a call reads only arrays that it has
    memcpy(&value, (const MPI_Count *)array->values + index, sizeof(value)); /* or an MPI_Aint */
    return value;
}

static inline MPI_Count skiff_array_get(const skiff_array_t *array, MPI_Count index)
{
    return skiff_array_at(array, array->single ? 0 : index);
}

/* The two may overlap, and an empty array may be NULL. */
static inline void skiff_copy(void *to, const void *from, size_t size)
{
    if (size != 0 && to != from) {
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): NULL comes with size 0
        memmove(to, from, size);
    }
}

#endif
