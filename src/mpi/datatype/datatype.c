#include "datatype.h"

#include "mpi/base/text.h"
#include "recipe.h"

#include <stdlib.h>

skiff_handles_t skiff_derived_types = {.kind = 0xcc000000};

int skiff_type_publish(skiff_type_t *type, MPI_Datatype *handle)
{
    int error;

    if (type->users == 0) {
        *handle = type->handle;
        return MPI_SUCCESS;
    }
    error = skiff_handle_add(&skiff_derived_types, type, handle);
    if (error == MPI_SUCCESS) {
        skiff_type_hold(type)->handles++;
    }
    return error;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the types are nested, which has a limit
void skiff_type_destroy(skiff_type_t *type)
{
    for (MPI_Count i = 0; i < type->block_count; i++) {
        skiff_type_release(type->blocks[i].type);
    }
    if (type->recipe != NULL) {
        skiff_recipe_destroy(type->recipe);
    }
    skiff_attributes_drop(&type->attributes);
    free(type->loops);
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
        skiff_handle_remove(&skiff_derived_types, type->freed_handle);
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
    skiff_handles_clear(&skiff_derived_types, release_handle);
}

int skiff_type_commit(skiff_type_t *type)
{
    int error = skiff_type_flatten(type);

    if (error != MPI_SUCCESS) {
        return error;
    }
    type->committed = true;
    if (type->dense && type->true_bounds.lower == 0 && type->size <= UINT32_MAX) {
        type->plain_size = type->size;
    }
    return MPI_SUCCESS;
}

int skiff_type_free(MPI_Datatype *handle)
{
    skiff_type_t *type = skiff_type_find(*handle);
    int error;

    if (type == NULL) {
        return skiff_type_invalid(*handle);
    }
    if (type->users == 0) {
        return skiff_error(MPI_ERR_TYPE, "%s is predefined, and cannot be freed",
                           type->recipe == NULL ? type->name : "the type of a Fortran kind");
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
        skiff_handle_remove(&skiff_derived_types, *handle);
        skiff_type_release(type);
    }
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

int skiff_type_get_name(MPI_Datatype handle, char *name, int *length)
{
    const skiff_type_t *type = skiff_type_find(handle);
    const char *text = "MPI_DATATYPE_NULL";

    if (type != NULL) {
        text = type->given_name != NULL ? type->given_name : type->name;
    } else if (handle != MPI_DATATYPE_NULL) {
        return skiff_type_invalid(handle);
    }
    skiff_text_return(text, MPI_MAX_OBJECT_NAME, name, length);
    return MPI_SUCCESS;
}
