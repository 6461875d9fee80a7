/* A list of flushes that have a completion, each of which waits for a mark of the transport's. */
#ifndef SKIFF_VERBS_FLUSHES_H
#define SKIFF_VERBS_FLUSHES_H

#include "base.h"

/* Gives the outcome of a flush with this mark, or UCS_INPROGRESS. */
typedef ucs_status_t skiff_flush_status_t(void *owner, uint64_t mark);

/* Returns what the flush call does: UCS_INPROGRESS, unless memory is short. comp may be NULL. */
ucs_status_t skiff_flushes_add(ucs_list_link_t *flushes, uct_completion_t *comp, uint64_t mark);

/* Ends the flushes in order, up to the first that is not over. A completion may change the list. */
void skiff_flushes_progress(ucs_list_link_t *flushes, skiff_flush_status_t *status, void *owner);
void skiff_flushes_fail(ucs_list_link_t *flushes, ucs_status_t error);

#endif
