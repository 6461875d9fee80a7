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

/* The arguments of a buffer in any form. */
typedef struct {
    enum {
        SKIFF_EVEN,
        SKIFF_V_FORM,
        SKIFF_W_FORM
    } kind;
    MPI_Datatype datatype; /* with the next two, of even blocks */
    const void *buffer;
    MPI_Count count;
    const skiff_placed_t *placed;
    const MPI_Datatype *datatypes;
} skiff_layout_t;

/* The ranks that a side has a block for. That of MPI_PROC_NULL is left alone. */
typedef struct {
    const int *ranks; /* may be NULL if none is MPI_PROC_NULL */
    int count;
} skiff_peers_t;

/* The buffer has so many consecutive blocks of count items. access is an enum skiff_access. */
void skiff_side_open_any(skiff_coll_t *call, skiff_side_t *side, const void *buffer,
                         MPI_Count count, MPI_Datatype datatype, int blocks, unsigned access);

/* The same for the operand of a reduction, whose blocks for so many ranks have these counts. */
void skiff_operand_open_uneven(skiff_coll_t *call, const void *buffer, skiff_array_t counts,
                               MPI_Datatype datatype, int ranks);

void skiff_side_open_v(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       unsigned access, enum skiff_form form);

/* The displacements are in bytes. */
void skiff_side_open_w(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       const MPI_Datatype *datatypes, unsigned access);

/* Any of these, for other peers than all ranks of the call's communicator. */
void skiff_side_open_layout(skiff_coll_t *call, skiff_side_t *side, const skiff_layout_t *layout,
                            skiff_peers_t peers, unsigned access, enum skiff_form form);

static inline skiff_layout_t skiff_even(const void *buffer, MPI_Count count, MPI_Datatype datatype)
{
    return (skiff_layout_t){SKIFF_EVEN, datatype, buffer, count, NULL, NULL};
}

static inline skiff_layout_t skiff_v_form(const skiff_placed_t *placed)
{
    return (skiff_layout_t){SKIFF_V_FORM, .placed = placed};
}

static inline skiff_layout_t skiff_w_form(const skiff_placed_t *placed,
                                          const MPI_Datatype *datatypes)
{
    return (skiff_layout_t){SKIFF_W_FORM, .placed = placed, .datatypes = datatypes};
}

/* The usual case of skiff_side_open_any(), which returns false for any other. */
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
