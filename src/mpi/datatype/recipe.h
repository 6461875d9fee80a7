/* The arguments that a derived type was made from, and the calls that give them back. */
#ifndef SKIFF_MPI_RECIPE_H
#define SKIFF_MPI_RECIPE_H

#include "datatype.h"
#include "mpi/base/array.h"

/* A constructor's arguments. The numbers are in the order of its parameters. */
typedef struct {
    int combiner;
    bool large;      /* it is a _c call */
    MPI_Count count; /* of the values in each array */
    skiff_array_t types;
    skiff_array_t numbers[8];
} skiff_type_args_t;

/* A copy of them, in one allocation. */
typedef struct skiff_recipe {
    int combiner;
    bool large; /* the wide values are large counts, and not addresses */
    MPI_Count narrow_count;
    MPI_Count wide_count;
    MPI_Count type_count;
    int *narrow;
    MPI_Count *wide;
    skiff_type_t *types[];
} skiff_recipe_t;

/* The caller destroys it even after a failure, unless it is NULL. */
int skiff_recipe_create(const skiff_type_args_t *args, skiff_recipe_t **recipe);
void skiff_recipe_destroy(skiff_recipe_t *recipe);

/* How many arguments there are of each kind. */
typedef struct {
    MPI_Count integers;
    MPI_Count addresses;
    MPI_Count counts;
    MPI_Count types;
} skiff_type_envelope_t;

/* Fails if the type was made by a _c call, unless large is set. */
int skiff_type_get_envelope(const skiff_type_t *type, bool large, skiff_type_envelope_t *envelope,
                            int *combiner);

/* room has the length of each of the user's arrays. counts is NULL unless large is set. */
int skiff_type_get_contents(const skiff_type_t *type, bool large, skiff_type_envelope_t room,
                            int *integers, MPI_Aint *addresses, MPI_Count *counts,
                            MPI_Datatype *types);

#endif
