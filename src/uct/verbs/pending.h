/*
 * A queue of requests that wait for send resources. Several endpoints may share one.
 *
 * While requests wait, a new operation is refused, or it would overtake them. The exception is the
 * request whose callback is running: it may send one message, on its own endpoint. Whatever else is
 * sent from inside that callback, as by a completion that it calls, has to join the queue.
 */
#ifndef SKIFF_VERBS_PENDING_H
#define SKIFF_VERBS_PENDING_H

#include "base.h"

typedef struct {
    ucs_list_link_t requests;
    uct_ep_h turn; /* the endpoint that may send ahead of them, or NULL */

    /* See dispatch.h. */
    ucs_list_link_t link;
    bool scheduled;
    bool rescheduled; /* since its last turn began */
} skiff_pending_t;

/*
 * An operation that the transport has accepted with UCS_INPROGRESS, and carries out from the queue.
 * It is the head of a block from malloc(), which the queue frees.
 */
typedef struct skiff_deferred {
    uct_pending_req_t request;
    uct_ep_h ep;
    uct_completion_t *comp; /* may be NULL */

    /* It is called again until it returns neither UCS_INPROGRESS nor UCS_ERR_NO_RESOURCE. */
    ucs_status_t (*step)(struct skiff_deferred *self);
    bool under_way; /* it was accepted in its turn, so it goes before all that waits */
} skiff_deferred_t;

void skiff_pending_init(skiff_pending_t *pending);
void skiff_pending_add(skiff_pending_t *pending, uct_ep_h ep, uct_pending_req_t *request);
void skiff_pending_defer(skiff_pending_t *pending, skiff_deferred_t *deferred);

/* Defers uct_ep_check() with a completion, until the endpoint can send. */
ucs_status_t skiff_pending_defer_check(skiff_pending_t *pending, uct_ep_h ep,
                                       uct_completion_t *comp,
                                       ucs_status_t (*check)(skiff_deferred_t *self));

/* Takes the status of a call that a step has made with the operation's own completion. */
ucs_status_t skiff_deferred_started(skiff_deferred_t *deferred, ucs_status_t status);

/*
 * Runs the first request. It stays first unless it returns UCS_OK. UCS_INPROGRESS means that it has
 * got further, and may be run again at once.
 */
ucs_status_t skiff_pending_run(skiff_pending_t *pending);

/* Removes the user's requests for ep, in order, and returns how many there were. cb may be NULL. */
unsigned skiff_pending_purge(skiff_pending_t *pending, uct_ep_h ep, uct_pending_purge_callback_t cb,
                             void *arg);

/* Ends the deferred operations of ep, or with NULL of all, and returns how many there were. */
unsigned skiff_pending_fail(skiff_pending_t *pending, uct_ep_h ep, ucs_status_t status);

/* For an endpoint that is being destroyed: warns if it still has requests, and drops them. */
void skiff_pending_abandon(skiff_pending_t *pending, uct_ep_h ep);

static inline bool skiff_pending_is_empty(const skiff_pending_t *pending)
{
    return ucs_list_is_empty(&pending->requests);
}

/* Whether a new operation on ep would overtake a waiting one. */
static inline bool skiff_pending_blocks(const skiff_pending_t *pending, const uct_ep_t *ep)
{
    return !skiff_pending_is_empty(pending) && pending->turn != ep;
}

/* The transport calls this for each message that it sends for the user. */
static inline void skiff_pending_end_turn(skiff_pending_t *pending)
{
    pending->turn = NULL;
}

#endif
