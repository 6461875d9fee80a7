/*
 * A barrier of the whole job over UCP, which also carries a note to rank 0. MPI_Finalize starts
 * with one, since Slurm fails a fence after five minutes, and a rank may take longer than that to
 * write its results.
 */
#ifndef SKIFF_MPI_MEETING_H
#define SKIFF_MPI_MEETING_H

#include "mpi/base/error.h"

#include <stdint.h>

typedef struct {
    char text[MPI_MAX_ERROR_STRING]; /* empty for none */
} skiff_note_t;

/*
 * Its messages have this tag, plus the rank of their sender. Of the notes that the ranks bring,
 * that of the lowest rank ends up on rank 0, and the others' are emptied. Only a rank that cannot
 * reach its parent in the tree is left with one too.
 */
void skiff_meet_all_ranks(uint64_t first_tag, skiff_note_t *note);

#endif
