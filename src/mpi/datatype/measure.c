/* A derived type's size, bounds and elements, from its blocks. */
#include "datatype.h"

#include <ucs/sys/math.h>

#define SKIFF_MAX_DEPTH 4096

/* So wide that a product of two of the user's values cannot overflow, nor a few sums of them. */
typedef __int128 wide_t;

typedef struct {
    bool any;
    wide_t low;
    wide_t high;
} range_t;

static bool fits(wide_t value)
{
    return value >= LONG_MIN && value <= LONG_MAX;
}

static int too_large(void)
{
    return skiff_error(MPI_ERR_COUNT, "the datatype would be larger than an address space");
}

/* Takes in the bounds of each item of the block. A stride or an extent may be negative. */
static bool range_extend(range_t *range, const skiff_block_t *block, skiff_bounds_t item)
{
    wide_t along = (wide_t)block->type->bounds.extent * (block->length - 1);
    wide_t across = (wide_t)block->stride * (block->repeats - 1);
    wide_t first = (wide_t)block->start + item.lower;
    wide_t low;
    wide_t high;

    if (!fits(along) || !fits(across)) {
        return false;
    }
    low = first + (along < 0 ? along : 0) + (across < 0 ? across : 0);
    high = first + (along > 0 ? along : 0) + (across > 0 ? across : 0) + item.extent;
    range->low = range->any && range->low < low ? range->low : low;
    range->high = range->any && range->high > high ? range->high : high;
    range->any = true;
    return fits(range->low) && fits(range->high) && fits(range->high - range->low);
}

static skiff_bounds_t bounds_of(const range_t *range)
{
    return (skiff_bounds_t){(MPI_Aint)range->low, (MPI_Aint)(range->high - range->low)};
}

/* Adds a block that holds data, behind those that the range has. */
static bool data_add(skiff_type_t *type, const skiff_block_t *block, range_t *range)
{
    const skiff_type_t *old = block->type;
    MPI_Aint run;
    MPI_Aint size;

    if (__builtin_mul_overflow(block->length, old->size, &run) ||
        __builtin_mul_overflow(block->repeats, run, &size) ||
        __builtin_add_overflow(type->size, size, &type->size)) {
        return false;
    }
    type->solid &= (block->length == 1 ? old->solid : old->dense) &&
                   (block->repeats == 1 || block->stride == run) &&
                   (!range->any || range->high == (wide_t)block->start + old->true_bounds.lower);
    type->element =
        !range->any || type->element == old->element ? old->element : SKIFF_ELEMENT_NONE;
    type->element_count += block->length * block->repeats * old->element_count;
    type->alignment = ucs_max(type->alignment, old->alignment);
    return range_extend(range, block, old->true_bounds);
}

/*
 * Bounds that were set in any older type are the only ones that count. Without such, a struct's
 * extent is rounded up as in C. As in MPICH, that of no other type is.
 */
int skiff_type_measure(skiff_type_t *type, bool is_struct)
{
    range_t data = {0};
    range_t items = {0};
    range_t marks = {0};

    type->solid = true;
    type->alignment = 1;
    for (MPI_Count i = 0; i < type->block_count; i++) {
        const skiff_block_t *block = &type->blocks[i];

        if (block->length < 0 || block->repeats < 0) {
            return skiff_error(MPI_ERR_COUNT, "counts and block lengths must not be negative");
        }
        type->depth = ucs_max(type->depth, block->type->depth + 1);
        if (block->length != 0 && block->repeats != 0 &&
            ((block->type->size != 0 && (!data_add(type, block, &data) ||
                                         !range_extend(&items, block, block->type->bounds))) ||
             (block->type->resized && !range_extend(&marks, block, block->type->bounds)))) {
            return too_large();
        }
    }
    if (type->depth > SKIFF_MAX_DEPTH) {
        return skiff_error(MPI_ERR_TYPE, "datatypes can be nested %d deep", SKIFF_MAX_DEPTH);
    }
    type->true_bounds = bounds_of(&data);
    if (is_struct) {
        items.high +=
            (type->alignment - bounds_of(&items).extent % type->alignment) % type->alignment;
    }
    type->resized = marks.any;
    type->bounds = bounds_of(marks.any ? &marks : &items);
    type->dense = type->solid && type->bounds.extent == type->size;
    return fits(items.high - items.low) ? MPI_SUCCESS : too_large();
}

int skiff_type_resize(skiff_type_t *type, MPI_Aint lower_bound, MPI_Aint extent)
{
    type->resized = true;
    type->bounds = (skiff_bounds_t){lower_bound, extent};
    type->dense = type->solid && extent == type->size;
    return fits((wide_t)lower_bound + extent) ? MPI_SUCCESS : too_large();
}

static MPI_Count amount_in(const skiff_type_t *type, bool bytes)
{
    return bytes ? type->size : type->element_count;
}

/* Counts whole items, and then goes down into the one in which the rest ends. */
static MPI_Count convert(const skiff_type_t *type, MPI_Count amount, bool from_bytes)
{
    wide_t result = 0;

    while (type->size != 0) {
        const skiff_block_t *block = type->blocks;

        result += (wide_t)amount / amount_in(type, from_bytes) * amount_in(type, !from_bytes);
        amount %= amount_in(type, from_bytes);
        if (amount == 0 || block == NULL) {
            break;
        }
        for (; amount >= amount_in(block->type, from_bytes) * block->length * block->repeats;
             block++) {
            amount -= amount_in(block->type, from_bytes) * block->length * block->repeats;
            result += amount_in(block->type, !from_bytes) * block->length * block->repeats;
        }
        type = block->type;
    }
    return amount == 0 && fits(result) ? (MPI_Count)result : MPI_UNDEFINED;
}

MPI_Count skiff_type_elements_in(const skiff_type_t *type, MPI_Count bytes)
{
    return convert(type, bytes, true);
}

MPI_Count skiff_type_bytes_of(const skiff_type_t *type, MPI_Count elements)
{
    return convert(type, elements, false);
}
