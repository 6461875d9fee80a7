/* A reduction through the launcher, for what is known only once the transports have closed. */
#ifndef SKIFF_MPI_LAUNCH_REDUCE_H
#define SKIFF_MPI_LAUNCH_REDUCE_H

#include <stddef.h>

typedef void (*skiff_combine_t)(void *total, const void *part);

/* Collective, and once for each key. Afterwards rank 0's data is the total of all ranks'. */
int skiff_launcher_reduce(const char *key, void *data, size_t size, skiff_combine_t combine);

#endif
