/* Building, describing and freeing datatypes. */
#include "datatype.h"

#include <limits.h>
#include <stdlib.h>

static skiff_handles_t derived_types = {.kind = 0xcc000000};

int skiff_type_get(MPI_Datatype handle, skiff_type_t **type)
{
    *type = skiff_type_predefined(handle);
    if (*type == NULL) {
        *type = skiff_handle_find(&derived_types, handle);
    }
    return *type != NULL
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_TYPE,
                             "0x%x is not a datatype that Skiff has, or has been freed", handle);
}

void skiff_type_release(skiff_type_t *type)
{
    while (type->old != NULL && --type->users == 0) {
        skiff_type_t *old = type->old;

        free(type);
        type = old;
    }
}

static void release_handle(void *type)
{
    skiff_type_release(type);
}

void skiff_types_finalize(void)
{
    skiff_handles_clear(&derived_types, release_handle);
}

/* Works out the size and the bounds from the blocks. */
static int type_measure(skiff_type_t *type)
{
    const skiff_type_t *old = type->old;
    MPI_Aint items = 0;
    MPI_Aint low = 0; /* in extents of the old type, as blocks are */
    MPI_Aint high = 0;
    MPI_Aint end;

    type->dense = old->dense;
    for (int i = 0; i < type->block_count; i++) {
        const skiff_block_t *block = &type->blocks[i];
        MPI_Aint span = block->stride * (block->repeats - 1);
        MPI_Aint from = block->start + (span < 0 ? span : 0);
        MPI_Aint to = block->start + (span > 0 ? span : 0) + block->length;

        if (block->length < 0 || block->repeats < 0) {
            return skiff_error(MPI_ERR_COUNT, "counts and block lengths must not be negative");
        }
        if (block->length != 0 && block->repeats != 0) {
            type->dense &= (items == 0 || block->start == high) &&
                           (block->repeats == 1 || block->stride == block->length);
            low = items == 0 || from < low ? from : low;
            high = items == 0 || to > high ? to : high;
            items += (MPI_Aint)block->length * block->repeats;
        }
    }

    if (__builtin_mul_overflow(items, old->size, &type->size) ||
        __builtin_mul_overflow(high - low, old->extent, &type->extent) ||
        __builtin_mul_overflow(low, old->extent, &type->lower_bound) ||
        __builtin_add_overflow(type->lower_bound, items != 0 ? old->lower_bound : 0,
                               &type->lower_bound) ||
        __builtin_add_overflow(type->lower_bound, type->extent, &end)) {
        return skiff_error(MPI_ERR_COUNT, "the datatype would be larger than an address space");
    }
    return MPI_SUCCESS;
}

/* The caller fills in the blocks, and then calls type_publish(). */
static int type_create(int block_count, MPI_Datatype oldtype, const MPI_Datatype *newtype,
                       skiff_type_t **type)
{
    skiff_type_t *old;
    int error = skiff_type_get(oldtype, &old);

    if (error != MPI_SUCCESS || (error = skiff_check_pointer(newtype, "newtype")) != MPI_SUCCESS) {
        return error;
    }
    if (block_count < 0) {
        return skiff_error(MPI_ERR_COUNT, "a count must not be negative, and is %d", block_count);
    }
    *type = malloc(sizeof(**type) + block_count * sizeof(skiff_block_t));
    if (*type == NULL) {
        return skiff_out_of_memory();
    }
    **type = (skiff_type_t){.name = "",
                            .old = old,
                            .blocks = (skiff_block_t *)(*type + 1),
                            .block_count = block_count,
                            .users = 1};
    return MPI_SUCCESS;
}

static int type_publish(skiff_type_t *type, MPI_Datatype *newtype)
{
    int error = type_measure(type);

    if (error != MPI_SUCCESS ||
        (error = skiff_handle_add(&derived_types, type, &type->handle)) != MPI_SUCCESS) {
        free(type);
        return error;
    }
    type->old->users++;
    *newtype = type->handle;
    return MPI_SUCCESS;
}

static int type_of_block(skiff_block_t block, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    skiff_type_t *type;
    int error = type_create(1, oldtype, newtype, &type);

    if (error != MPI_SUCCESS) {
        return error;
    }
    type->blocks[0] = block;
    return type_publish(type, newtype);
}

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    SKIFF_MPI_ENTER;
    skiff_block_t block = {.length = count, .repeats = 1};

    return SKIFF_MPI_RESULT(MPI_COMM_SELF, type_of_block(block, oldtype, newtype));
}
SKIFF_MPI_ALIAS(Type_contiguous);

int PMPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    SKIFF_MPI_ENTER;
    skiff_block_t block = {.stride = stride, .length = blocklength, .repeats = count};

    return SKIFF_MPI_RESULT(MPI_COMM_SELF, type_of_block(block, oldtype, newtype));
}
SKIFF_MPI_ALIAS(Type_vector);

int PMPI_Type_indexed(int count, const int blocklengths[], const int displacements[],
                      MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    SKIFF_MPI_ENTER;
    skiff_type_t *type;
    int error = count > 0 && (blocklengths == NULL || displacements == NULL)
                    ? skiff_error(MPI_ERR_ARG, "the two arrays must not be NULL")
                    : type_create(count, oldtype, newtype, &type);

    if (error == MPI_SUCCESS) {
        for (int i = 0; i < count; i++) {
            type->blocks[i] =
                (skiff_block_t){.start = displacements[i], .length = blocklengths[i], .repeats = 1};
        }
        error = type_publish(type, newtype);
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Type_indexed);

static int type_get_at(const MPI_Datatype *handle, skiff_type_t **type)
{
    int error = skiff_check_pointer(handle, "datatype");

    return error != MPI_SUCCESS ? error : skiff_type_get(*handle, type);
}

int PMPI_Type_commit(MPI_Datatype *datatype)
{
    SKIFF_MPI_ENTER;
    skiff_type_t *type;
    int error = type_get_at(datatype, &type);

    if (error == MPI_SUCCESS) {
        type->committed = true;
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Type_commit);

int PMPI_Type_free(MPI_Datatype *datatype)
{
    SKIFF_MPI_ENTER;
    skiff_type_t *type;
    int error = type_get_at(datatype, &type);

    if (error == MPI_SUCCESS && type->old == NULL) {
        error = skiff_error(MPI_ERR_TYPE, "%s is predefined, and cannot be freed", type->name);
    }
    if (error == MPI_SUCCESS) {
        skiff_handle_remove(&derived_types, *datatype);
        skiff_type_release(type);
        *datatype = MPI_DATATYPE_NULL;
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Type_free);

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    SKIFF_MPI_ENTER;
    skiff_type_t *type;
    int error = skiff_type_get(datatype, &type);

    if (error == MPI_SUCCESS && (error = skiff_check_pointer(size, "size")) == MPI_SUCCESS) {
        *size = type->size <= INT_MAX ? (int)type->size : MPI_UNDEFINED;
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Type_size);

int PMPI_Type_get_name(MPI_Datatype datatype, char *name, int *resultlen)
{
    SKIFF_MPI_ENTER;
    skiff_type_t *type;
    int error = skiff_type_get(datatype, &type);

    if (error == MPI_SUCCESS) {
        error = skiff_string_return(type->name, MPI_MAX_OBJECT_NAME, name, resultlen);
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Type_get_name);

int PMPI_Get_address(const void *location, MPI_Aint *address)
{
    int error = skiff_check_pointer(address, "address");

    if (error == MPI_SUCCESS) {
        *address = (MPI_Aint)location;
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Get_address);
