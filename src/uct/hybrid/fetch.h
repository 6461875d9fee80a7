/*
 * The gets and atomics over UD that await their replies, which come in the order of the requests.
 */
#ifndef SKIFF_HYBRID_FETCH_H
#define SKIFF_HYBRID_FETCH_H

#include "link.h"

/*
 * What a link may have asked for. That bounds what waits at the target, and the delay of a switch.
 */
#define SKIFF_HYBRID_MOST_FETCHING (4UL * SKIFF_HYBRID_MAX_GET)

/* Where a reply goes. */
typedef struct {
    size_t length;                /* 0 for a flush, which only waits for those before it */
    uct_unpack_callback_t unpack; /* if it is NULL, arg is the place for the bytes */
    void *arg;
    uct_completion_t *comp; /* may be NULL */
} skiff_hybrid_sink_t;

/* Returns UCS_INPROGRESS, unless memory is short. The caller then sends the request. */
ucs_status_t skiff_hybrid_fetch_add(skiff_hybrid_link_t *link, skiff_hybrid_ep_t *ep,
                                    skiff_hybrid_sink_t sink);

/* Takes the next bytes of a reply. Returns false if they were not asked for. */
bool skiff_hybrid_fetch_take(skiff_hybrid_link_t *link, const void *data, size_t length);

bool skiff_hybrid_ep_is_fetching(const skiff_hybrid_link_t *link, const skiff_hybrid_ep_t *ep);

/* Ends all of a link's, since no reply will come. */
void skiff_hybrid_fetches_end(skiff_hybrid_link_t *link, ucs_status_t status);

/* Completes an endpoint's now. Their replies will be dropped. */
void skiff_hybrid_fetches_disown(skiff_hybrid_ep_t *ep, ucs_status_t status);

static inline bool skiff_hybrid_can_fetch(const skiff_hybrid_link_t *link)
{
    return link->fetching < SKIFF_HYBRID_MOST_FETCHING;
}

#endif
