/* A queue of flushes, each of which waits for a count of the transport's to reach its mark. */
#ifndef SKIFF_VERBS_FLUSHES_H
#define SKIFF_VERBS_FLUSHES_H

#include "base.h"

typedef struct {
    ucs_list_link_t link;
    uct_completion_t *comp;
    uint64_t mark;
} skiff_flush_t;

/* Returns what the flush call does: UCS_INPROGRESS, unless memory is short. comp may be NULL. */
ucs_status_t skiff_flushes_add(ucs_list_link_t *flushes, uct_completion_t *comp, uint64_t mark);

/* The queue is not empty. The completion may change it. */
void skiff_flushes_end_first(ucs_list_link_t *flushes, ucs_status_t status);

static inline uint64_t skiff_flushes_first_mark(const ucs_list_link_t *flushes)
{
    return ucs_list_head(flushes, skiff_flush_t, link)->mark;
}

#endif
