#include "recipe.h"

#include <stdlib.h>

static MPI_Count values_in(const skiff_type_args_t *args, const skiff_array_t *array)
{
    if (array->width == 0) {
        return 0;
    }
    return array->single ? 1 : args->count;
}

static void numbers_copy(skiff_recipe_t *recipe, const skiff_array_t *array, MPI_Count count)
{
    for (MPI_Count i = 0; i < count; i++) {
        if (array->width == sizeof(int)) {
            recipe->narrow[recipe->narrow_count++] = (int)skiff_array_get(array, i);
        } else {
            recipe->wide[recipe->wide_count++] = skiff_array_get(array, i);
        }
    }
}

int skiff_recipe_create(const skiff_type_args_t *args, skiff_recipe_t **recipe_p)
{
    const skiff_array_t *end = args->numbers + ucs_static_array_size(args->numbers);
    MPI_Count types = values_in(args, &args->types);
    bool has_null = types != 0 && args->types.values == NULL;
    size_t narrow = 0;
    size_t wide = 0;
    skiff_recipe_t *recipe;

    for (const skiff_array_t *array = args->numbers; array < end; array++) {
        has_null |= values_in(args, array) != 0 && array->values == NULL;
        *(array->width == sizeof(int) ? &narrow : &wide) += values_in(args, array);
    }
    if (has_null) {
        return skiff_null_argument("an array");
    }
    *recipe_p = recipe = calloc(1, sizeof(*recipe) + (types + wide) * 8 + narrow * sizeof(int));
    if (recipe == NULL) {
        return skiff_out_of_memory();
    }
    recipe->combiner = args->combiner;
    recipe->large = args->large;
    recipe->wide = (MPI_Count *)&recipe->types[types];
    recipe->narrow = (int *)&recipe->wide[wide];
    for (const skiff_array_t *array = args->numbers; array < end; array++) {
        numbers_copy(recipe, array, values_in(args, array));
    }
    for (MPI_Count i = 0; i < types; i++) {
        MPI_Datatype handle = (int)skiff_array_get(&args->types, i);
        skiff_type_t *type = skiff_type_find(handle);

        if (type == NULL) {
            return skiff_type_invalid(handle);
        }
        recipe->types[recipe->type_count++] = skiff_type_hold(type);
    }
    return MPI_SUCCESS;
}

void skiff_recipe_destroy(skiff_recipe_t *recipe)
{
    for (MPI_Count i = 0; i < recipe->type_count; i++) {
        skiff_type_release(recipe->types[i]);
    }
    free(recipe);
}

int skiff_type_get_envelope(const skiff_type_t *type, bool large, skiff_type_envelope_t *envelope,
                            int *combiner)
{
    static const skiff_recipe_t named = {.combiner = MPI_COMBINER_NAMED};
    const skiff_recipe_t *recipe = type->recipe != NULL ? type->recipe : &named;

    if (recipe->large && !large) {
        return skiff_error(MPI_ERR_TYPE, "the datatype was made by a _c call: ask with one too");
    }
    *envelope = (skiff_type_envelope_t){.integers = recipe->narrow_count,
                                        .addresses = recipe->large ? 0 : recipe->wide_count,
                                        .counts = recipe->large ? recipe->wide_count : 0,
                                        .types = recipe->type_count};
    *combiner = recipe->combiner;
    return MPI_SUCCESS;
}

static bool has_room(const void *array, MPI_Count room, MPI_Count count)
{
    return count == 0 || (array != NULL && room >= count);
}

int skiff_type_get_contents(const skiff_type_t *type, bool large, skiff_type_envelope_t room,
                            int *integers, MPI_Aint *addresses, MPI_Count *counts,
                            MPI_Datatype *types)
{
    const skiff_recipe_t *recipe = type->recipe;
    skiff_type_envelope_t need;
    int combiner;
    int error = skiff_type_get_envelope(type, large, &need, &combiner);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (recipe == NULL) {
        return skiff_error(MPI_ERR_TYPE, "%s is predefined, and has no contents", type->name);
    }
    if (!has_room(integers, room.integers, need.integers) ||
        !has_room(addresses, room.addresses, need.addresses) ||
        !has_room(counts, room.counts, need.counts) || !has_room(types, room.types, need.types)) {
        return skiff_error(MPI_ERR_ARG, "an array is too short: see MPI_Type_get_envelope");
    }
    skiff_copy(integers, recipe->narrow, need.integers * sizeof(int));
    skiff_copy(addresses, recipe->wide, need.addresses * sizeof(MPI_Aint));
    skiff_copy(counts, recipe->wide, need.counts * sizeof(MPI_Count));
    for (MPI_Count i = 0; i < need.types && error == MPI_SUCCESS; i++) {
        error = skiff_type_publish(recipe->types[i], &types[i]);
    }
    return error;
}
