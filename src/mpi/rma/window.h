/* Windows, as plain objects. */
#ifndef SKIFF_MPI_WINDOW_H
#define SKIFF_MPI_WINDOW_H

#include "mpi/comm/comm.h"

typedef struct skiff_win {
    MPI_Win handle;
    MPI_Errhandler errhandler;
    skiff_attribute_t *attributes;

    /* The values of the predefined attributes. */
    void *base;
    MPI_Aint size;
    int disp_unit;
    int flavor;
    int model;
} skiff_win_t;

extern SKIFF_HIDDEN skiff_handles_t skiff_windows;

/* Returns NULL for a handle that is no window. The next function then gives the error. */
static inline skiff_win_t *skiff_win_find(MPI_Win handle)
{
    return skiff_handle_find(&skiff_windows, handle);
}

static inline int skiff_win_invalid(MPI_Win handle)
{
    return skiff_error(MPI_ERR_WIN, "0x%x is not a window, or has been freed", handle);
}

#endif
