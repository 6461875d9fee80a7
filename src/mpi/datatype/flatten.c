/*
 * Turns a datatype's blocks into as few loops as describe it. A type refers to the loops of the
 * older types in it and does not copy them, so its loops take no more room than its blocks.
 */
#include "datatype.h"

#include <stdlib.h>

#define SKIFF_SHORT_BODY_RUNS 16

static skiff_loop_t loop_of_run(MPI_Aint offset, size_t size)
{
    return (skiff_loop_t){.offset = offset, .count = 1, .size = size, .is_run = true};
}

/* Runs the loops once, in turn. */
static skiff_loop_t loop_of_body(skiff_loop_t *body, size_t length)
{
    skiff_loop_t loop = {.count = 1, .body = body, .body_length = length, .is_short = true};
    size_t runs = 0;

    for (skiff_loop_t *inner = body; inner < body + length; inner++) {
        inner->position = loop.size;
        loop.size += inner->count * inner->size;
        runs += inner->count;
        loop.is_short &= inner->body == NULL && runs <= SKIFF_SHORT_BODY_RUNS;
    }
    return loop;
}

/* If the repeats do not merely continue the loop, it moves to *spare and becomes a body. */
static skiff_loop_t loop_repeat(skiff_loop_t loop, size_t count, MPI_Aint stride,
                                skiff_loop_t **spare)
{
    MPI_Aint span;

    if (count == 1) {
        return loop;
    }
    if (loop.count > 1 &&
        (__builtin_mul_overflow(loop.count, loop.stride, &span) || span != stride)) {
        **spare = loop;
        loop = loop_of_body((*spare)++, 1);
    }
    if (loop.count == 1) {
        loop.stride = stride;
    }
    loop.count *= count;
    loop.is_run = false;
    if (loop.body == NULL && loop.stride == (MPI_Aint)loop.size) {
        return loop_of_run(loop.offset, loop.count * loop.size);
    }
    return loop;
}

static skiff_loop_t loop_of_block(const skiff_block_t *block, skiff_loop_t **spare)
{
    const skiff_type_t *old = block->type;
    skiff_loop_t loop = old->dense ? loop_of_run(old->true_bounds.lower, old->size) : old->item;

    loop = loop_repeat(loop, block->length, old->bounds.extent, spare);
    loop = loop_repeat(loop, block->repeats, block->stride, spare);
    loop.offset = (intptr_t)((uintptr_t)loop.offset + block->start);
    return loop;
}

static MPI_Aint distance(const skiff_loop_t *from, const skiff_loop_t *to)
{
    return (MPI_Aint)((uintptr_t)to->offset - from->offset);
}

/* Programs often spell a vector out as an indexed type. */
static bool is_regular(const skiff_loop_t *list, size_t length)
{
    for (size_t i = 1; i < length; i++) {
        if (list[i].count != list->count || list[i].size != list->size ||
            list[i].body != list->body || (list->count > 1 && list[i].stride != list->stride) ||
            distance(&list[i - 1], &list[i]) != distance(&list[0], &list[1])) {
            return false;
        }
    }
    return true;
}

static bool holds_data(const skiff_block_t *block)
{
    return block->length != 0 && block->repeats != 0 && block->type->size != 0;
}

static void loops_build(skiff_type_t *type)
{
    skiff_loop_t *list = type->loops;
    skiff_loop_t *spare = list + type->block_count;
    size_t length = 0;

    for (MPI_Count i = 0; i < type->block_count; i++) {
        skiff_loop_t loop;

        if (!holds_data(&type->blocks[i])) {
            continue;
        }
        loop = loop_of_block(&type->blocks[i], &spare);
        if (length != 0 && loop.is_run && list[length - 1].is_run &&
            distance(&list[length - 1], &loop) == (MPI_Aint)list[length - 1].size) {
            list[length - 1].size += loop.size;
        } else {
            list[length++] = loop;
        }
    }
    if (length == 1) {
        type->item = list[0];
    } else if (is_regular(list, length)) {
        type->item = loop_repeat(list[0], length, distance(&list[0], &list[1]), &spare);
    } else {
        type->item = loop_of_body(list, length);
    }
    type->items = loop_repeat(type->item, 2, type->bounds.extent, &spare);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the types are nested, which has a limit
int skiff_type_flatten(skiff_type_t *type)
{
    size_t room = type->block_count + 2; /* the two last repeats of loops_build() */

    if (type->dense || type->size == 0 || type->item.size != 0) {
        return MPI_SUCCESS;
    }
    for (MPI_Count i = 0; i < type->block_count; i++) {
        const skiff_block_t *block = &type->blocks[i];
        int error = holds_data(block) ? skiff_type_flatten(block->type) : MPI_SUCCESS;

        if (error != MPI_SUCCESS) {
            return error;
        }
        room += (block->length > 1 && !block->type->dense) + (block->repeats > 1);
    }
    if (type->loops == NULL) { /* a predefined pair brings its own */
        type->loops = calloc(room, sizeof(*type->loops));
    }
    if (type->loops == NULL) {
        return skiff_out_of_memory();
    }
    loops_build(type);
    return MPI_SUCCESS;
}
