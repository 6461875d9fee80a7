/*
 * The part of a target's window that an operation names, and moving packed bytes to it and from it.
 */
#ifndef SKIFF_MPI_EXTENT_H
#define SKIFF_MPI_EXTENT_H

#include "mpi/datatype/buffer.h"
#include "window.h"

/* A buffer of the origin's, as the call gives it. */
typedef struct {
    const void *address;
    MPI_Count count;
    MPI_Datatype datatype;
} skiff_origin_t;

/* The same for the target's. */
typedef struct {
    int rank;
    MPI_Aint disp;
    MPI_Count count;
    MPI_Datatype datatype;
} skiff_aim_t;

/* An aim that has been checked. */
typedef struct {
    skiff_win_t *win;
    skiff_target_t *target; /* it is open; or NULL for MPI_PROC_NULL */
    skiff_buffer_t layout;  /* its address is an offset in the target's window */
    skiff_offsets_t span;   /* of all its data */
} skiff_extent_t;

int skiff_extent_open(skiff_win_t *win, const skiff_aim_t *aim, skiff_extent_t *extent);

/* Where an offset lies at the target. *length is cut to what has the same key. */
int skiff_extent_locate(const skiff_extent_t *extent, uint64_t offset, size_t *length,
                        skiff_remote_t *remote);

/*
 * Moves length bytes between packed and the extent's packed form, from position on. That takes a
 * transfer for each run, or nothing but a copy if the memory is mapped. length is not 0.
 */
int skiff_extent_move(const skiff_extent_t *extent, size_t position, void *packed, size_t length,
                      bool put, skiff_batch_t *batch);

/* Returns an open target, if so many bytes at that displacement are within it and are not 0. */
static UCS_F_ALWAYS_INLINE skiff_target_t *
skiff_target_at(const skiff_win_t *win, int rank, MPI_Aint disp, size_t size, size_t *offset)
{
    skiff_target_t *target;

    if (!skiff_win_has_rank(win, rank)) {
        return NULL;
    }
    target = &win->targets[(unsigned)rank];
    return target->state == SKIFF_TARGET_OPEN &&
                   !__builtin_mul_overflow((size_t)disp, target->disp_unit, offset) &&
                   *offset <= target->size && size - 1 < target->size - *offset
               ? target
               : NULL;
}

static UCS_F_ALWAYS_INLINE skiff_remote_t skiff_target_memory(const skiff_target_t *target,
                                                              size_t offset)
{
    return (skiff_remote_t){target->memory.ep, target->memory.key, target->memory.address + offset};
}

#endif
