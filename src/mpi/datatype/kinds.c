#include "kinds.h"

#include "recipe.h"

#include <float.h>
#include <stdlib.h>

/* Each kind holds so many decimal digits, and exponents up to its range. */
typedef struct {
    int precision;
    int range;
    MPI_Datatype real;
    MPI_Datatype complex;
} kind_t;

/* It counts as predefined: the same arguments give the same handle, which cannot be freed. */
typedef struct selected {
    skiff_type_t type;
    skiff_block_t block;
    int precision;
    int range;
    struct selected *next;
} selected_t;

static selected_t *selected_types;

/* The smallest kind that is enough, as gfortran has them; or MPI_DATATYPE_NULL. */
static MPI_Datatype kind_find(int combiner, int precision, int range)
{
    static const kind_t integers[] = {{0, 2, MPI_INTEGER1, 0},   {0, 4, MPI_INTEGER2, 0},
                                      {0, 9, MPI_INTEGER4, 0},   {0, 18, MPI_INTEGER8, 0},
                                      {0, 38, MPI_INTEGER16, 0}, {0}};
    static const kind_t reals[] = {
        {6, 37, MPI_REAL4, MPI_COMPLEX8},
        {15, 307, MPI_REAL8, MPI_COMPLEX16},
        {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
        {33, 4931, MPI_REAL16, MPI_COMPLEX32},
        {0}};

    for (const kind_t *kind = combiner == MPI_COMBINER_F90_INTEGER ? integers : reals;
         kind->real != 0; kind++) {
        if (precision <= kind->precision && range <= kind->range) { /* MPI_UNDEFINED is negative */
            return combiner == MPI_COMBINER_F90_COMPLEX ? kind->complex : kind->real;
        }
    }
    return MPI_DATATYPE_NULL;
}

static int selected_init(selected_t *selected, int combiner, MPI_Datatype named)
{
    skiff_type_args_t args = {
        .combiner = combiner,
        .numbers = {SKIFF_SINGLE(selected->precision), SKIFF_SINGLE(selected->range)}};
    skiff_type_t *type = &selected->type;
    int error;

    if (combiner == MPI_COMBINER_F90_INTEGER) {
        args.numbers[0] = (skiff_array_t){0};
    }
    selected->block = (skiff_block_t){skiff_type_find(named), 0, 0, 1, 1};
    *type = (skiff_type_t){.name = "", .blocks = &selected->block, .block_count = 1};
    if ((error = skiff_recipe_create(&args, &type->recipe)) != MPI_SUCCESS ||
        (error = skiff_type_measure(type, false)) != MPI_SUCCESS ||
        (error = skiff_type_commit(type)) != MPI_SUCCESS) {
        return error;
    }
    return skiff_handle_add(&skiff_derived_types, type, &type->handle);
}

int skiff_type_of_kind(int combiner, int precision, int range, MPI_Datatype *handle)
{
    MPI_Datatype named = kind_find(combiner, precision, range);
    selected_t *selected = selected_types;
    int error;

    if (named == MPI_DATATYPE_NULL || (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)) {
        return skiff_error(MPI_ERR_ARG, "give a precision or a range that Fortran has a kind for");
    }
    while (selected != NULL && (selected->type.recipe->combiner != combiner ||
                                selected->precision != precision || selected->range != range)) {
        selected = selected->next;
    }
    if (selected != NULL) {
        *handle = selected->type.handle;
        return MPI_SUCCESS;
    }
    selected = malloc(sizeof(*selected));
    if (selected == NULL) {
        return skiff_out_of_memory();
    }
    *selected = (selected_t){.precision = precision, .range = range, .next = selected_types};
    error = selected_init(selected, combiner, named);
    if (error != MPI_SUCCESS) {
        free(selected->type.recipe);
        free(selected);
        return error;
    }
    selected_types = selected;
    *handle = selected->type.handle;
    return MPI_SUCCESS;
}
