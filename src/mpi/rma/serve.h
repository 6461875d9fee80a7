/* The target's side of delegation: see delegate.h. */
#ifndef SKIFF_MPI_SERVE_H
#define SKIFF_MPI_SERVE_H

#include "window.h"

/* Prepares for requests. It comes before the ranks agree that they have made a window. */
int skiff_serve_open(void);

/* From the first of these to the second, every wait serves the window's origins. */
void skiff_serve_start(skiff_win_t *win);
void skiff_serve_stop(skiff_win_t *win);

/* In MPI_Finalize, before the ranks meet: waits for the answers of all windows that are left. */
void skiff_serve_quiesce(void);

#endif
