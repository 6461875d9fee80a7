/* A queue of requests that wait for send resources. Several endpoints may share one. */
#ifndef SKIFF_VERBS_PENDING_H
#define SKIFF_VERBS_PENDING_H

#include "base.h"

typedef struct {
    ucs_list_link_t requests;
    bool running; /* a request's callback is */
} skiff_pending_t;

void skiff_pending_init(skiff_pending_t *pending);
void skiff_pending_add(skiff_pending_t *pending, uct_ep_h ep, uct_pending_req_t *request);

/* Runs the first request. It stays first unless it returns UCS_OK. */
ucs_status_t skiff_pending_run(skiff_pending_t *pending);

/* Removes the requests of ep, in order, and returns how many there were. cb may be NULL. */
unsigned skiff_pending_purge(skiff_pending_t *pending, uct_ep_h ep, uct_pending_purge_callback_t cb,
                             void *arg);

/* For an endpoint that is being destroyed: warns if it still has requests, and drops them. */
void skiff_pending_abandon(skiff_pending_t *pending, uct_ep_h ep);

static inline bool skiff_pending_is_empty(const skiff_pending_t *pending)
{
    return ucs_list_is_empty(&pending->requests);
}

/* Whether a new operation would overtake a waiting one. */
static inline bool skiff_pending_blocks(const skiff_pending_t *pending)
{
    return !skiff_pending_is_empty(pending) && !pending->running;
}

#endif
