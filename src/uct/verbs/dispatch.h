/*
 * Shares an interface's send resources among the pending queues that wait for them. The queues are
 * scheduled on a list, and take turns, one request each. Those that got no turn stay in front.
 */
#ifndef SKIFF_VERBS_DISPATCH_H
#define SKIFF_VERBS_DISPATCH_H

#include "pending.h"

typedef struct {
    /*
     * Does the transport's own work for the queue, and returns whether a request may run now. It
     * adds the callbacks that it has run to *count.
     */
    bool (*begin_turn)(skiff_pending_t *queue, unsigned *count);

    /* After a turn in which no request got further: whether the queue stays scheduled. */
    bool (*has_work)(skiff_pending_t *queue);

    /* The queue has left the list, and may be freed. NULL if there is nothing to do. */
    void (*unscheduled)(skiff_pending_t *queue);
} skiff_dispatch_ops_t;

/* Any callback may call this, for any queue. */
static inline void skiff_dispatch_schedule(ucs_list_link_t *scheduled, skiff_pending_t *queue)
{
    queue->rescheduled = true;
    if (!queue->scheduled) {
        queue->scheduled = true;
        ucs_list_add_tail(scheduled, &queue->link);
    }
}

/* Gives turns until no request gets further. Returns how many callbacks have run. */
unsigned skiff_dispatch(ucs_list_link_t *scheduled, const skiff_dispatch_ops_t *ops);

#endif
