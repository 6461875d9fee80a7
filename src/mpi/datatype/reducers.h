/* The predefined operators, as a function for each operator and kind of element. */
#ifndef SKIFF_MPI_REDUCERS_H
#define SKIFF_MPI_REDUCERS_H

#include "datatype.h"

#define SKIFF_OPS (MPI_MAXLOC - MPI_MAX + 1)

/* It works on size packed bytes, which need not be aligned. result may be either operand. */
typedef void (*skiff_reducer_t)(void *result, const void *left, const void *right, size_t size);

extern SKIFF_HIDDEN const skiff_reducer_t skiff_reducers[SKIFF_ELEMENTS][SKIFF_OPS];

/* Returns NULL unless the operator is predefined, and allowed for that element. */
static inline skiff_reducer_t skiff_reducer_find(MPI_Op op, enum skiff_element element)
{
    unsigned index = (unsigned)op - MPI_MAX;

    return index < SKIFF_OPS ? skiff_reducers[element][index] : NULL;
}

/* The same for an array of pairs that have padding, as C lays them out. NULL for other elements. */
skiff_reducer_t skiff_padded_reducer_find(MPI_Op op, enum skiff_element element);

#endif
