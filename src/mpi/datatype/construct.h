/* The constructors of datatypes, which all share one builder. */
#ifndef SKIFF_MPI_CONSTRUCT_H
#define SKIFF_MPI_CONSTRUCT_H

#include "recipe.h"

int skiff_type_construct(const skiff_type_args_t *args, MPI_Datatype *newtype);
int skiff_type_dup(MPI_Datatype handle, MPI_Datatype *newtype);

#endif
