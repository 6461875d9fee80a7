/* Where the launcher has put the ranks. PMIx has that from the start, so no rank is asked. */
#ifndef SKIFF_MPI_PLACEMENT_H
#define SKIFF_MPI_PLACEMENT_H

/* Fills in, for each rank of the job, a number that is the same for ranks that share a host. */
int skiff_placement_read(int *nodes);

#endif
