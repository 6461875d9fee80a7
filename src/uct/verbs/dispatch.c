#include "dispatch.h"

/* Returns whether a request got further. */
static bool take_turn(skiff_pending_t *queue, const skiff_dispatch_ops_t *ops, unsigned *count)
{
    skiff_assert(queue->scheduled && queue->turn == NULL);
    queue->rescheduled = false;
    return ops->begin_turn(queue, count) && !skiff_pending_is_empty(queue) &&
           !UCS_STATUS_IS_ERR(skiff_pending_run(queue));
}

unsigned skiff_dispatch(ucs_list_link_t *scheduled, const skiff_dispatch_ops_t *ops)
{
    UCS_LIST_HEAD(round);
    unsigned count = 0;

    ucs_list_splice_tail(&round, scheduled);
    ucs_list_head_init(scheduled);
    while (!ucs_list_is_empty(&round)) {
        skiff_pending_t *queue = ucs_list_extract_head(&round, skiff_pending_t, link);

        if (take_turn(queue, ops, &count)) {
            count++;
            ucs_list_add_tail(&round, &queue->link);
        } else if (ops->has_work(queue) || queue->rescheduled) {
            ucs_list_add_tail(scheduled, &queue->link);
        } else {
            queue->scheduled = false;
            if (ops->unscheduled != NULL) {
                ops->unscheduled(queue);
            }
        }
    }
    return count;
}
