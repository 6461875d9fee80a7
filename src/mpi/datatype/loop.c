#include "loop.h"

#include <ucs/sys/compiler_def.h>
#include <ucs/sys/math.h>

#include <string.h>

/* A short body is copied one run at a time for a batch of iterations, which stays in the cache. */
#define SKIFF_MIN_BATCH 4
#define SKIFF_MAX_BATCH 128UL

/* One side of a strided copy. Addresses are integers, since they may count from MPI_BOTTOM. */
typedef struct {
    uintptr_t address;
    uintptr_t stride;
} strided_t;

/*
 * With a constant width this is one or two loads and stores: the size is the width, or up to twice
 * that, and then the two moves overlap. A width of 0 calls memcpy().
 */
static UCS_F_ALWAYS_INLINE void move(uintptr_t to, uintptr_t from, size_t size, size_t width,
                                     bool exact)
{
    memcpy((void *)to, (void *)from, width != 0 ? width : size);
    if (!exact) {
        memcpy((void *)(to + size - width), (void *)(from + size - width), width);
    }
}

static UCS_F_ALWAYS_INLINE void move_run(uintptr_t to, uintptr_t from, size_t size)
{
    if (size - 8 <= 8) {
        move(to, from, size, 8, false);
    } else if (size - 4 < 4) {
        move(to, from, size, 4, false);
    } else if (size - 16 <= 16) {
        move(to, from, size, 16, false);
    } else {
        move(to, from, size, 0, true);
    }
}

static UCS_F_ALWAYS_INLINE void move_many(strided_t to, strided_t from, size_t count, size_t size,
                                          size_t width, bool exact)
{
#pragma GCC unroll 8
    for (; count != 0; count--) {
        move(to.address, from.address, size, width, exact);
        to.address += to.stride;
        from.address += from.stride;
    }
}

/* One side is dense, so its offsets are constants. */
static UCS_F_ALWAYS_INLINE void move_words(strided_t to, strided_t from, size_t count, size_t size)
{
    if (to.stride == size) {
        move_many((strided_t){to.address, size}, from, count, size, size, true);
    } else if (from.stride == size) {
        move_many(to, (strided_t){from.address, size}, count, size, size, true);
    } else {
        move_many(to, from, count, size, size, true);
    }
}

static void copy_strided(strided_t to, strided_t from, size_t count, size_t size)
{
    if (size == 8) {
        move_words(to, from, count, 8);
    } else if (size == 4) {
        move_words(to, from, count, 4);
    } else if (size == 16) {
        move_words(to, from, count, 16);
    } else if (size > 128) {
        move_many(to, from, count, size, 0, true);
    } else if (size > 64) {
        move_many(to, from, count, size, 64, false);
    } else if (size > 32) {
        move_many(to, from, count, size, 32, false);
    } else if (size > 16) {
        move_many(to, from, count, size, 16, false);
    } else if (size > 8) {
        move_many(to, from, count, size, 8, false);
    } else if (size > 4) {
        move_many(to, from, count, size, 4, false);
    } else if (size == 3) {
        move_many(to, from, count, size, 2, false);
    } else if (size == 2) {
        move_words(to, from, count, 2);
    } else {
        move_words(to, from, count, 1);
    }
}

static inline void copy_runs(strided_t user, strided_t packed, size_t count, size_t size, bool pack)
{
    if (pack) {
        copy_strided(packed, user, count, size);
    } else {
        copy_strided(user, packed, count, size);
    }
}

static void copy_iterations(const skiff_loop_t *loop, uintptr_t base, size_t count,
                            uintptr_t packed, bool pack);

// NOLINTBEGIN(misc-no-recursion): as deep as the types are nested, which has a limit

/* packed is where the body that they are part of starts. */
static UCS_F_ALWAYS_INLINE void copy_loops_one_way(const skiff_loop_t *loop,
                                                   const skiff_loop_t *end, uintptr_t base,
                                                   uintptr_t packed, bool pack)
{
    for (; loop < end; loop++) {
        uintptr_t user = base + loop->offset;
        uintptr_t bytes = packed + loop->position;

        if (ucs_likely(loop->is_run)) {
            move_run(pack ? bytes : user, pack ? user : bytes, loop->size);
        } else {
            copy_iterations(loop, user, loop->count, bytes, pack);
        }
    }
}

static void copy_loops(const skiff_loop_t *first, const skiff_loop_t *end, uintptr_t base,
                       uintptr_t packed, bool pack)
{
    if (pack) {
        copy_loops_one_way(first, end, base, packed, true);
    } else {
        copy_loops_one_way(first, end, base, packed, false);
    }
}

/* Interchanges the loop and its body, so that an array of structs is copied member by member. */
static void copy_batch(const skiff_loop_t *loop, uintptr_t base, size_t count, uintptr_t packed,
                       bool pack)
{
    for (const skiff_loop_t *inner = loop->body; inner < loop->body + loop->body_length; inner++) {
        for (size_t i = 0; i < inner->count; i++) {
            copy_runs((strided_t){base + inner->offset + i * inner->stride, loop->stride},
                      (strided_t){packed + inner->position + i * inner->size, loop->size}, count,
                      inner->size, pack);
        }
    }
}

/* Copies whole iterations. base is that of the first. */
static void copy_iterations(const skiff_loop_t *loop, uintptr_t base, size_t count,
                            uintptr_t packed, bool pack)
{
    if (loop->body == NULL) {
        copy_runs((strided_t){base, loop->stride}, (strided_t){packed, loop->size}, count,
                  loop->size, pack);
        return;
    }
    while (count != 0) {
        size_t done = 1;

        if (loop->is_short && count >= SKIFF_MIN_BATCH) {
            done = ucs_min(count, SKIFF_MAX_BATCH);
            copy_batch(loop, base, done, packed, pack);
        } else {
            copy_loops(loop->body, loop->body + loop->body_length, base, packed, pack);
        }
        base += done * loop->stride;
        packed += done * loop->size;
        count -= done;
    }
}

/* The loop of the body that holds this packed offset. */
static const skiff_loop_t *body_find(const skiff_loop_t *loop, size_t position)
{
    const skiff_loop_t *first = loop->body;

    for (size_t length = loop->body_length; length > 1; length -= length / 2) {
        if (first[length / 2].position <= position) {
            first += length / 2;
        }
    }
    return first;
}

/* Copies a part of one iteration, which is not empty. */
static void copy_part(const skiff_loop_t *loop, uintptr_t base, size_t position, char *packed,
                      size_t length, bool pack)
{
    const skiff_loop_t *first;
    const skiff_loop_t *last;
    size_t head;

    if (loop->body == NULL) {
        char *run = (char *)(base + position);

        memcpy(pack ? packed : run, pack ? run : packed, length);
        return;
    }
    first = body_find(loop, position);
    last = body_find(loop, position + length - 1);
    head = first == last ? length : first[1].position - position;
    skiff_loop_copy(first, base, position - first->position, packed, head, pack);
    if (first != last) {
        head = last->position - position;
        copy_loops(first + 1, last, base, (uintptr_t)packed - position, pack);
        skiff_loop_copy(last, base, 0, packed + head, length - head, pack);
    }
}

void skiff_loop_copy(const skiff_loop_t *loop, uintptr_t base, size_t position, char *packed,
                     size_t length, bool pack)
{
    size_t count;

    base += loop->offset;
    if (position != 0) {
        base += position / loop->size * loop->stride;
        position %= loop->size;
    }
    if (position != 0) {
        size_t head = ucs_min(length, loop->size - position);

        copy_part(loop, base, position, packed, head, pack);
        base += loop->stride;
        packed += head;
        length -= head;
    }
    count = length / loop->size;
    length %= loop->size;
    if (length != 0) {
        copy_part(loop, base + count * loop->stride, 0, packed + count * loop->size, length, pack);
    }
    if (count != 0) {
        copy_iterations(loop, base, count, (uintptr_t)packed, pack);
    }
}

typedef struct {
    skiff_run_visitor_t visit;
    void *arg;
    size_t position; /* of the next run, in the outermost loop */
} walk_t;

static int walk_loop(const skiff_loop_t *loop, uintptr_t base, size_t position, size_t length,
                     walk_t *walk);

/* A part of one iteration. */
static int walk_part(const skiff_loop_t *loop, uintptr_t base, size_t position, size_t length,
                     walk_t *walk)
{
    int result = 0;

    if (loop->body == NULL) {
        walk->position += length;
        return walk->visit(base + position, walk->position - length, length, walk->arg);
    }
    for (const skiff_loop_t *inner = body_find(loop, position); length != 0 && result == 0;
         inner++) {
        size_t skipped = position - inner->position;
        size_t part = ucs_min(length, inner->count * inner->size - skipped);

        result = walk_loop(inner, base, skipped, part, walk);
        position += part;
        length -= part;
    }
    return result;
}

static int walk_loop(const skiff_loop_t *loop, uintptr_t base, size_t position, size_t length,
                     walk_t *walk)
{
    size_t skipped = position % loop->size;
    int result = 0;

    base += loop->offset + position / loop->size * loop->stride;
    for (; length != 0 && result == 0; base += loop->stride) {
        size_t part = ucs_min(length, loop->size - skipped);

        result = walk_part(loop, base, skipped, part, walk);
        length -= part;
        skipped = 0;
    }
    return result;
}

int skiff_loop_visit(const skiff_loop_t *loop, uintptr_t base, size_t position, size_t length,
                     skiff_run_visitor_t visit, void *arg)
{
    return walk_loop(loop, base, position, length, &(walk_t){visit, arg, position});
}

// NOLINTEND(misc-no-recursion)
