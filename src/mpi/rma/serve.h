/* The target's side of delegation: see delegate.h. */
#ifndef SKIFF_MPI_SERVE_H
#define SKIFF_MPI_SERVE_H

#include "window.h"

/* The step of making such a window that can fail. It does nothing after the first time. */
int skiff_serve_open(void);

/* From the first of these to the second, every wait serves the window's origins. */
void skiff_serve_start(skiff_win_t *win);
void skiff_serve_stop(skiff_win_t *win);

/* In MPI_Finalize: the first before the ranks meet, and the second once no window is left. */
void skiff_serve_quiesce(void);
void skiff_serve_close(void);

#endif
