/* Making and freeing windows. Both are collectives, and a failure on one rank fails all. */
#ifndef SKIFF_MPI_RMA_CREATE_H
#define SKIFF_MPI_RMA_CREATE_H

#include "window.h"

typedef struct {
    int flavor;
    void *base; /* of a created window; for an allocated or shared one, where to store it */
    MPI_Aint size;
    MPI_Aint disp_unit;
    const skiff_info_t *info; /* or NULL */
} skiff_win_args_t;

int skiff_win_create(skiff_comm_t *parent, const skiff_win_args_t *args, MPI_Win *handle);
int skiff_win_free(skiff_win_t *win);

/* For those that the program has left. No rank accesses them any more. */
void skiff_windows_finalize(void);

#endif
