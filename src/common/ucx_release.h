/* Which UCX is running, and whether this build of Skiff suits it. */
#ifndef SKIFF_UCX_RELEASE_H
#define SKIFF_UCX_RELEASE_H

#include <stdbool.h>

typedef struct {
    char text[512];
} skiff_ucx_mismatch_t;

/* Returns false, with the cause and the remedy, unless the UCX has the plugin's private ABI. */
bool skiff_ucx_is_usable(skiff_ucx_mismatch_t *mismatch);

/* The same for the MPI library, which asks less: it can run without the plugin. */
bool skiff_ucx_runs_mpi(skiff_ucx_mismatch_t *mismatch);

#endif
