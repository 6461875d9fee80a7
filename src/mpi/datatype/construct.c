#include "construct.h"

#include <stdlib.h>

static MPI_Count number(const skiff_type_args_t *args, int argument, MPI_Count index)
{
    return skiff_array_get(&args->numbers[argument], index);
}

static int type_create(MPI_Count room, skiff_type_t **type)
{
    *type = room < LONG_MAX / 64 ? calloc(1, sizeof(**type) + room * sizeof(skiff_block_t)) : NULL;
    if (*type == NULL) {
        return skiff_out_of_memory();
    }
    **type = (skiff_type_t){.name = "", .blocks = (skiff_block_t *)(*type + 1), .users = 1};
    return MPI_SUCCESS;
}

/* The start and the stride are in units of so many bytes. */
static int block_add(skiff_type_t *type, skiff_block_t block, MPI_Aint unit)
{
    if (__builtin_mul_overflow(block.start, unit, &block.start) ||
        __builtin_mul_overflow(block.stride, unit, &block.stride)) {
        return skiff_error(MPI_ERR_ARG, "a displacement is larger than an address space");
    }
    skiff_type_hold(block.type);
    type->blocks[type->block_count++] = block;
    return MPI_SUCCESS;
}

static int type_of_block(skiff_type_t *type, skiff_block_t block, MPI_Aint unit)
{
    int error = block_add(type, block, unit);

    return error == MPI_SUCCESS ? skiff_type_measure(type) : error;
}

static int type_resized(skiff_type_t *type, skiff_type_t *old, MPI_Aint lower, MPI_Aint extent)
{
    int error = type_of_block(type, (skiff_block_t){old, 0, 0, 1, 1}, 1);

    return error == MPI_SUCCESS ? skiff_type_resize(type, lower, extent) : error;
}

static int build_indexed(const skiff_type_args_t *args, skiff_type_t *type, bool in_bytes)
{
    int error = MPI_SUCCESS;

    for (MPI_Count i = 0; i < args->count && error == MPI_SUCCESS; i++) {
        skiff_type_t *old = type->recipe->types[args->types.single ? 0 : i];

        error = block_add(type, (skiff_block_t){old, number(args, 2, i), 0, number(args, 1, i), 1},
                          in_bytes ? 1 : old->bounds.extent);
    }
    return error == MPI_SUCCESS ? skiff_type_measure(type) : error;
}

/*
 * Wraps *part in one more dimension of a subarray. *step is this dimension's stride on entry, and
 * the next one's on return.
 */
static int dimension_add(const skiff_type_args_t *args, MPI_Count dimension, skiff_type_t **part,
                         MPI_Aint *step)
{
    MPI_Count size = number(args, 1, dimension);
    MPI_Count taken = number(args, 2, dimension);
    MPI_Count start = number(args, 3, dimension);
    skiff_type_t *inner = *part;
    skiff_type_t *outer;
    int error;

    if (size < 1 || taken < 0 || start < 0 || taken > size - start) {
        return skiff_error(MPI_ERR_ARG, "dimension %lld has %lld places, so not %lld from %lld on",
                           dimension, size, taken, start);
    }
    error = type_create(1, &outer);
    if (error != MPI_SUCCESS) {
        return error;
    }
    *part = outer;
    error = type_of_block(outer, (skiff_block_t){inner, start, 1, 1, taken}, *step);
    skiff_type_release(inner);
    if (error == MPI_SUCCESS && __builtin_mul_overflow(*step, size, step)) {
        return skiff_error(MPI_ERR_ARG, "the array is larger than an address space");
    }
    return error;
}

static int build_subarray(const skiff_type_args_t *args, skiff_type_t *type)
{
    MPI_Count order = number(args, 4, 0);
    skiff_type_t *part = skiff_type_hold(type->recipe->types[0]);
    MPI_Aint step = part->bounds.extent;
    int error = args->count > 0 && (order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN)
                    ? MPI_SUCCESS
                    : skiff_error(MPI_ERR_ARG,
                                  "give a dimension or more, in MPI_ORDER_C or MPI_ORDER_FORTRAN");

    for (MPI_Count i = 0; i < args->count && error == MPI_SUCCESS; i++) {
        error = dimension_add(args, order == MPI_ORDER_C ? args->count - 1 - i : i, &part, &step);
    }
    if (error == MPI_SUCCESS) {
        error = type_resized(type, part, 0, step);
    }
    skiff_type_release(part);
    return error;
}

static int build(const skiff_type_args_t *args, skiff_type_t *type)
{
    skiff_type_t *old = args->types.single ? type->recipe->types[0] : NULL;
    skiff_block_t block = {old, 0, 0, 1, 1};

    if (old == NULL) {
        return build_indexed(args, type, true);
    }
    switch (args->combiner) {
    case MPI_COMBINER_DUP:
        return type_of_block(type, block, 1);
    case MPI_COMBINER_RESIZED:
        return type_resized(type, old, number(args, 0, 0), number(args, 1, 0));
    case MPI_COMBINER_CONTIGUOUS:
        block.length = number(args, 0, 0);
        return type_of_block(type, block, 1);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        block = (skiff_block_t){old, 0, number(args, 2, 0), number(args, 1, 0), number(args, 0, 0)};
        return type_of_block(type, block,
                             args->combiner == MPI_COMBINER_VECTOR ? old->bounds.extent : 1);
    case MPI_COMBINER_SUBARRAY:
        return build_subarray(args, type);
    default:
        return build_indexed(args, type,
                             args->combiner == MPI_COMBINER_HINDEXED ||
                                 args->combiner == MPI_COMBINER_HINDEXED_BLOCK);
    }
}

int skiff_type_construct(const skiff_type_args_t *args, MPI_Datatype *newtype)
{
    skiff_type_t *type;
    int error = skiff_check_count(args->count);

    if (error != MPI_SUCCESS) {
        return error;
    }
    error = type_create(args->count != 0 ? args->count : 1, &type);
    if (error != MPI_SUCCESS) {
        return error;
    }
    error = skiff_recipe_create(args, &type->recipe);
    if (error == MPI_SUCCESS) {
        error = build(args, type);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_type_publish(type, newtype);
    }
    skiff_type_release(type);
    return error;
}

int skiff_type_dup(MPI_Datatype handle, MPI_Datatype *newtype)
{
    skiff_type_args_t args = {
        .combiner = MPI_COMBINER_DUP, .count = 1, .types = SKIFF_SINGLE(handle)};
    int error = skiff_type_construct(&args, newtype);
    const skiff_type_t *old;
    skiff_type_t *type;

    if (error != MPI_SUCCESS) {
        return error;
    }
    old = skiff_type_find(handle);
    type = skiff_type_find(*newtype);
    if (old->committed) {
        error = skiff_type_commit(type);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_attributes_copy(&old->attributes, handle, &type->attributes);
    }
    if (error != MPI_SUCCESS) {
        skiff_type_free(newtype);
    }
    return error;
}
