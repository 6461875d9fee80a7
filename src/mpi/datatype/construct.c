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

    return error == MPI_SUCCESS ? skiff_type_measure(type, false) : error;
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
    return error == MPI_SUCCESS ? skiff_type_measure(type, args->combiner == MPI_COMBINER_STRUCT)
                                : error;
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

/* One dimension of a distributed array. This process owns every so many runs of a length. */
typedef struct {
    MPI_Count size;
    MPI_Count length;
    MPI_Count owners;
    MPI_Count own; /* this process's place among those */
} share_t;

static int share_check(const skiff_type_args_t *args, MPI_Count dimension, share_t *share)
{
    MPI_Count distribution = number(args, 4, dimension);
    MPI_Count length = number(args, 5, dimension);
    MPI_Count later = 1; /* processes are numbered in C's order, whatever the array's */

    for (MPI_Count i = dimension + 1; i < args->count; i++) {
        later *= number(args, 6, i);
    }
    *share = (share_t){.size = number(args, 3, dimension), .owners = number(args, 6, dimension)};
    share->own = number(args, 1, 0) / later % share->owners;
    share->length = share->size > 0 ? (share->size - 1) / share->owners + 1 : 0;
    if (distribution == MPI_DISTRIBUTE_CYCLIC) {
        share->length = 1;
    }
    if (share->size < 1 || distribution < MPI_DISTRIBUTE_BLOCK ||
        distribution > MPI_DISTRIBUTE_NONE ||
        (distribution == MPI_DISTRIBUTE_NONE && share->owners != 1) ||
        (distribution != MPI_DISTRIBUTE_NONE && length != MPI_DISTRIBUTE_DFLT_DARG &&
         length < share->length)) {
        return skiff_error(
            MPI_ERR_ARG,
            "dimension %lld needs a size of 1 or more, and MPI_DISTRIBUTE_CYCLIC with a "
            "positive length, _BLOCK with one that covers it, or _NONE on one process",
            dimension);
    }
    if (distribution != MPI_DISTRIBUTE_NONE && length != MPI_DISTRIBUTE_DFLT_DARG) {
        share->length = length;
    }
    return MPI_SUCCESS;
}

/* Fills a type of two blocks with the whole runs, and the shorter one at the array's end. */
static int share_build(skiff_type_t *type, skiff_type_t *item, share_t share)
{
    MPI_Count runs = share.size / share.length;
    MPI_Count whole = (runs + share.owners - 1 - share.own) / share.owners;
    skiff_block_t blocks[] = {{item, whole != 0 ? share.own * share.length : 0,
                               whole > 1 ? share.owners * share.length : 0, share.length, whole},
                              {item, runs * share.length, 0,
                               runs % share.owners == share.own ? share.size % share.length : 0,
                               1}};
    int error = block_add(type, blocks[0], item->bounds.extent);

    return error == MPI_SUCCESS ? type_of_block(type, blocks[1], item->bounds.extent) : error;
}

/* As dimension_add(), for a distributed array. The extent of *part is *step. */
static int share_add(const skiff_type_args_t *args, MPI_Count dimension, skiff_type_t **part,
                     MPI_Aint *step)
{
    skiff_type_t *inner = *part;
    skiff_type_t *outer;
    share_t share;
    int error = share_check(args, dimension, &share);

    if (error == MPI_SUCCESS && __builtin_mul_overflow(*step, share.size, step)) {
        return skiff_error(MPI_ERR_ARG, "the array is larger than an address space");
    }
    if (error != MPI_SUCCESS || (error = type_create(2, &outer)) != MPI_SUCCESS) {
        return error;
    }
    *part = outer;
    error = share_build(outer, inner, share);
    skiff_type_release(inner);
    return error == MPI_SUCCESS ? skiff_type_resize(outer, 0, *step) : error;
}

static int grid_check(const skiff_type_args_t *args)
{
    MPI_Count size = number(args, 0, 0);
    MPI_Count rank = number(args, 1, 0);
    MPI_Count processes = 1;

    for (MPI_Count i = 0; i < args->count && processes > 0 && processes <= size; i++) {
        processes *= number(args, 6, i);
    }
    if (processes != size || rank < 0 || rank >= size) {
        return skiff_error(
            MPI_ERR_ARG,
            "the process grid must have %lld places, and rank %lld must be one of them", size,
            rank);
    }
    return MPI_SUCCESS;
}

/* A subarray or a distributed array. */
static int build_array(const skiff_type_args_t *args, skiff_type_t *type)
{
    bool distributed = args->combiner == MPI_COMBINER_DARRAY;
    MPI_Count order = number(args, distributed ? 7 : 4, 0);
    skiff_type_t *part = skiff_type_hold(type->recipe->types[0]);
    MPI_Aint step = part->bounds.extent;
    int error = args->count > 0 && (order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN)
                    ? MPI_SUCCESS
                    : skiff_error(MPI_ERR_ARG,
                                  "give a dimension or more, in MPI_ORDER_C or MPI_ORDER_FORTRAN");

    if (error == MPI_SUCCESS && distributed) {
        error = grid_check(args);
    }
    for (MPI_Count i = 0; i < args->count && error == MPI_SUCCESS; i++) {
        error = (distributed ? share_add : dimension_add)(
            args, order == MPI_ORDER_C ? args->count - 1 - i : i, &part, &step);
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
    case MPI_COMBINER_DARRAY:
        return build_array(args, type);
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
