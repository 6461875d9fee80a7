/* A card tells how to reach one rank of a window through UCP. All ranks get all cards. */
#ifndef SKIFF_MPI_CARDS_H
#define SKIFF_MPI_CARDS_H

#include "window.h"

/* Opens UCP for the window, and registers its memory and its control block. */
int skiff_card_prepare(skiff_win_t *win, size_t control_size);

/* The room that this rank's card takes. */
size_t skiff_card_size(const skiff_win_t *win);

/* A collective. card_size is the largest of any rank's. */
int skiff_cards_exchange(skiff_win_t *win, size_t card_size);

/* Makes the target's endpoint and keys, unless it has them or needs none. */
int skiff_target_connect(const skiff_win_t *win, skiff_target_t *target);

/* Undoes all of the above, however far it has come. */
void skiff_cards_cleanup(skiff_win_t *win);

#endif
