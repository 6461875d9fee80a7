/* The life of a datatype, and what a user may ask about one. */
#include "datatype.h"

#include "mpi/runtime/array.h"

#include <stdlib.h>

static skiff_handles_t derived_types = {.kind = 0xcc000000};

int skiff_type_get(MPI_Datatype handle, skiff_type_t **type)
{
    unsigned pair = (unsigned)handle - (unsigned)MPI_FLOAT_INT;

    *type = pair < SKIFF_STRUCT_PAIRS
                ? &skiff_struct_pairs[pair]
                : skiff_type_predefined(handle) ?: skiff_handle_find(&derived_types, handle);
    return *type != NULL
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_TYPE,
                             "0x%x is not a datatype that Skiff has, or has been freed", handle);
}

int skiff_type_publish(skiff_type_t *type, MPI_Datatype *handle)
{
    int error;

    if (type->users == 0) {
        *handle = type->handle;
        return MPI_SUCCESS;
    }
    error = skiff_handle_add(&derived_types, type, handle);
    if (error == MPI_SUCCESS) {
        skiff_type_hold(type)->handles++;
    }
    return error;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the types are nested, which has a limit
void skiff_type_release(skiff_type_t *type)
{
    if (type->handle != 0 || --type->users != 0) {
        return;
    }
    for (MPI_Count i = 0; i < type->block_count; i++) {
        skiff_type_release(type->blocks[i].type);
    }
    for (MPI_Count i = 0; type->recipe != NULL && i < type->recipe->type_count; i++) {
        skiff_type_release(type->recipe->types[i]);
    }
    skiff_attributes_drop(&type->attributes);
    free(type->recipe);
    free(type->given_name);
    free(type); // NOLINT(clang-analyzer-unix.Malloc): a predefined one has a handle
}

skiff_type_t *skiff_type_pin(skiff_type_t *type)
{
    type->pins++;
    return skiff_type_hold(type);
}

void skiff_type_unpin(skiff_type_t *type)
{
    if (--type->pins == 0 && type->freed_handle != 0) {
        skiff_handle_remove(&derived_types, type->freed_handle);
        type->freed_handle = 0;
        type->users--;
    }
    skiff_type_release(type);
}

static void release_handle(void *type)
{
    skiff_type_release(type);
}

void skiff_types_finalize(void)
{
    skiff_handles_clear(&derived_types, release_handle);
}

static int type_get_at(const MPI_Datatype *handle, skiff_type_t **type)
{
    return skiff_check_pointer(handle, "datatype") ?: skiff_type_get(*handle, type);
}

static int type_commit(const MPI_Datatype *handle)
{
    skiff_type_t *type;
    int error = type_get_at(handle, &type);

    if (error == MPI_SUCCESS) {
        type->committed = true;
    }
    return error;
}

SKIFF_MPI_DEFINE(Type_commit, (MPI_Datatype * datatype), MPI_COMM_SELF, type_commit(datatype));

static int type_free(MPI_Datatype *handle)
{
    skiff_type_t *type;
    int error = type_get_at(handle, &type);

    if (error != MPI_SUCCESS || type->users == 0) {
        return error
                   ?: skiff_error(MPI_ERR_TYPE, "%s is predefined, and cannot be freed",
                                  type->name);
    }
    if (*handle == type->freed_handle) {
        return skiff_error(MPI_ERR_TYPE, "the datatype 0x%x has been freed already", *handle);
    }
    if (type->handles == 1 && (error = skiff_attributes_clear(&type->attributes, *handle)) != 0) {
        return error;
    }
    type->handles--;
    if (type->pins != 0 && type->freed_handle == 0) {
        type->freed_handle = *handle;
    } else {
        skiff_handle_remove(&derived_types, *handle);
        skiff_type_release(type);
    }
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

SKIFF_MPI_DEFINE(Type_free, (MPI_Datatype * datatype), MPI_COMM_SELF, type_free(datatype));

/* An entry point whose expression has the user's datatype as type. */
#define DEFINE(name, expression, ...)                                                              \
    int PMPI_Type_##name(MPI_Datatype datatype, __VA_ARGS__)                                       \
    {                                                                                              \
        SKIFF_MPI_ENTER;                                                                           \
        skiff_type_t *type;                                                                        \
                                                                                                   \
        return SKIFF_MPI_RESULT(MPI_COMM_SELF, skiff_type_get(datatype, &type) ?: (expression));   \
    }                                                                                              \
    SKIFF_MPI_ALIAS(Type_##name)

#define BOUNDS(which)                                                                              \
    (skiff_answer(lb, type->which.lower) ?: skiff_answer(extent, type->which.extent))

DEFINE(size, skiff_answer_count(size, type->size), int *size);
DEFINE(size_c, skiff_answer(size, type->size), MPI_Count *size);
DEFINE(get_extent, BOUNDS(bounds), MPI_Aint *lb, MPI_Aint *extent);
DEFINE(get_extent_c, BOUNDS(bounds), MPI_Count *lb, MPI_Count *extent);
DEFINE(get_true_extent, BOUNDS(true_bounds), MPI_Aint *lb, MPI_Aint *extent);
DEFINE(get_true_extent_c, BOUNDS(true_bounds), MPI_Count *lb, MPI_Count *extent);
DEFINE(extent, skiff_answer(extent, type->bounds.extent), MPI_Aint *extent);
DEFINE(lb, skiff_answer(lb, type->bounds.lower), MPI_Aint *lb);
DEFINE(ub, skiff_answer(ub, type->bounds.lower + type->bounds.extent), MPI_Aint *ub);
SKIFF_MPI_SYNONYM(Type_size_x, Type_size_c);
SKIFF_MPI_SYNONYM(Type_get_extent_x, Type_get_extent_c);
SKIFF_MPI_SYNONYM(Type_get_true_extent_x, Type_get_true_extent_c);

static int name_return(MPI_Datatype handle, char *name, int *length)
{
    skiff_type_t *type;

    if (handle == MPI_DATATYPE_NULL) {
        return skiff_string_return("MPI_DATATYPE_NULL", MPI_MAX_OBJECT_NAME, name, length);
    }
    return skiff_type_get(handle, &type)
               ?: skiff_string_return(type->given_name ?: type->name, MPI_MAX_OBJECT_NAME, name,
                                      length);
}

SKIFF_MPI_DEFINE(Type_get_name, (MPI_Datatype datatype, char *name, int *resultlen), MPI_COMM_SELF,
                 name_return(datatype, name, resultlen));
DEFINE(set_name, skiff_name_set(&type->given_name, name), const char *name);

static const skiff_recipe_t *recipe_of(const skiff_type_t *type)
{
    static const skiff_recipe_t named = {.combiner = MPI_COMBINER_NAMED};

    return type->recipe ?: &named;
}

static int check_small(const skiff_type_t *type)
{
    return !recipe_of(type)->large
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_TYPE, "the datatype was made by a _c call: ask with one too");
}

static MPI_Count wide_count(const skiff_type_t *type, bool large)
{
    return recipe_of(type)->large == large ? recipe_of(type)->wide_count : 0;
}

#define ENVELOPE                                                                                   \
    (skiff_answer(integers, recipe_of(type)->narrow_count) ?: skiff_answer(addresses, wide_count(type, false)) \
         ?: skiff_answer(types, recipe_of(type)->type_count) ?: skiff_answer(combiner, recipe_of(type)->combiner))

DEFINE(get_envelope, check_small(type) ?: ENVELOPE, int *integers, int *addresses, int *types,
       int *combiner);
DEFINE(get_envelope_c, skiff_answer(counts, wide_count(type, true)) ?: ENVELOPE,
       MPI_Count *integers, MPI_Count *addresses, MPI_Count *counts, MPI_Count *types,
       int *combiner);

static int check_room(const void *array, MPI_Count room, MPI_Count count)
{
    return count == 0 || (array != NULL && room >= count)
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_ARG,
                             "an array needs room for %lld values: see MPI_Type_get_envelope",
                             count);
}

static int contents_return(const skiff_type_t *type, int *narrow, MPI_Count narrow_room, void *wide,
                           MPI_Count wide_room, MPI_Datatype *types, MPI_Count type_room)
{
    const skiff_recipe_t *recipe = type->recipe;
    int error = recipe == NULL ? skiff_error(MPI_ERR_TYPE, "%s is predefined, and has no contents", type->name)
                               : check_room(narrow, narrow_room, recipe->narrow_count)
                                     ?: check_room(wide, wide_room, recipe->wide_count)
                                     ?: check_room(types, type_room, recipe->type_count);

    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_copy(narrow, recipe->narrow, recipe->narrow_count * sizeof(int));
    skiff_copy(wide, recipe->wide, recipe->wide_count * sizeof(MPI_Count));
    for (MPI_Count i = 0; i < recipe->type_count && error == MPI_SUCCESS; i++) {
        error = skiff_type_publish(recipe->types[i], &types[i]);
    }
    return error;
}

DEFINE(get_contents,
       check_small(type)
           ?: contents_return(type, integers, max_integers, addresses, max_addresses, types,
                              max_types),
       int max_integers, int max_addresses, int max_types, int integers[], MPI_Aint addresses[],
       MPI_Datatype types[]);
DEFINE(get_contents_c,
       recipe_of(type)->large
           ? contents_return(type, integers, max_integers, counts, max_counts, types, max_types)
           : contents_return(type, integers, max_integers, addresses, max_addresses, types,
                             max_types),
       MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_counts, MPI_Count max_types,
       int integers[], MPI_Aint addresses[], MPI_Count counts[], MPI_Datatype types[]);

SKIFF_MPI_DEFINE(Get_address, (const void *location, MPI_Aint *address), MPI_COMM_SELF,
                 skiff_answer(address, (MPI_Aint)location));
SKIFF_MPI_DEFINE(Address, (void *location, MPI_Aint *address), MPI_COMM_SELF,
                 skiff_answer(address, (MPI_Aint)location));

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}
SKIFF_MPI_ALIAS(Aint_add);

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
SKIFF_MPI_ALIAS(Aint_diff);
