/*
 * Checks the buffers of a collective, and turns them into its send and receive sides. A failure is
 * recorded in the call.
 */
#ifndef SKIFF_MPI_OPERANDS_H
#define SKIFF_MPI_OPERANDS_H

#include "mpi/coll/call.h"

/* The arguments of a v or a w form: a block for each rank, where the user has placed it. */
typedef struct {
    const void *buffer;
    skiff_array_t counts;
    skiff_array_t displacements;
    MPI_Datatype datatype; /* of a v form */
} skiff_placed_t;

/* The buffer has so many consecutive blocks of count items. access is an enum skiff_access. */
void skiff_side_open_any(skiff_coll_t *call, skiff_side_t *side, const void *buffer,
                         MPI_Count count, MPI_Datatype datatype, int blocks, unsigned access);

/* The same for blocks with these counts. */
void skiff_side_open_uneven(skiff_coll_t *call, skiff_side_t *side, const void *buffer,
                            skiff_array_t counts, MPI_Datatype datatype);

void skiff_side_open_v(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       unsigned access, enum skiff_form form);

/* The displacements are in bytes. */
void skiff_side_open_w(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       const MPI_Datatype *datatypes, unsigned access);

/* The usual case of the same, which returns false for any other. */
static UCS_F_ALWAYS_INLINE bool skiff_side_open_plain(skiff_side_t *side, const void *buffer,
                                                      MPI_Count count, MPI_Datatype datatype,
                                                      int blocks)
{
    size_t size;

    if (ucs_unlikely(!skiff_buffer_is_plain(buffer, count, datatype, &size) ||
                     (blocks != 1 && size > LONG_MAX / SKIFF_MAX_RANKS))) {
        return false;
    }
    *side = (skiff_side_t){{(char *)buffer, size}, NULL};
    return true;
}

static UCS_F_ALWAYS_INLINE void skiff_side_open(skiff_coll_t *call, skiff_side_t *side,
                                                const void *buffer, MPI_Count count,
                                                MPI_Datatype datatype, int blocks, unsigned access)
{
    if (!skiff_side_open_plain(side, buffer, count, datatype, blocks)) {
        skiff_side_open_any(call, side, buffer, count, datatype, blocks, access);
    }
}

#endif
