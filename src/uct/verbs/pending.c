#include "pending.h"

/* Lives in the private part of a request. */
typedef struct {
    ucs_list_link_t link;
    uct_ep_h ep;
} pending_entry_t;

_Static_assert(sizeof(pending_entry_t) <= UCT_PENDING_REQ_PRIV_LEN, "it must fit");

static uct_pending_req_t *entry_request(pending_entry_t *entry)
{
    return ucs_container_of(entry, uct_pending_req_t, priv);
}

static pending_entry_t *request_entry(uct_pending_req_t *request, uct_ep_h ep)
{
    pending_entry_t *entry = (pending_entry_t *)request->priv;

    entry->ep = ep;
    return entry;
}

void skiff_pending_init(skiff_pending_t *pending)
{
    ucs_list_head_init(&pending->requests);
}

void skiff_pending_add(skiff_pending_t *pending, uct_ep_h ep, uct_pending_req_t *request)
{
    ucs_list_add_tail(&pending->requests, &request_entry(request, ep)->link);
}

ucs_status_t skiff_pending_run(skiff_pending_t *pending)
{
    /* Taken off first: the callback may free the request, or queue it somewhere else. */
    pending_entry_t *entry = ucs_list_extract_head(&pending->requests, pending_entry_t, link);
    uct_pending_req_t *request = entry_request(entry);
    uct_ep_h ep = entry->ep;
    ucs_status_t status;

    pending->running = true;
    status = request->func(request);
    pending->running = false;
    if (status != UCS_OK) {
        ucs_list_add_head(&pending->requests, &request_entry(request, ep)->link);
    }
    return status;
}

unsigned skiff_pending_purge(skiff_pending_t *pending, uct_ep_h ep, uct_pending_purge_callback_t cb,
                             void *arg)
{
    UCS_LIST_HEAD(purged);
    pending_entry_t *entry;
    pending_entry_t *next;
    unsigned count = 0;

    /* In two passes, since a callback may change the queue. */
    ucs_list_for_each_safe (entry, next, &pending->requests, link) {
        if (entry->ep == ep) {
            ucs_list_del(&entry->link);
            ucs_list_add_tail(&purged, &entry->link);
            count++;
        }
    }
    while (cb != NULL && !ucs_list_is_empty(&purged)) {
        cb(entry_request(ucs_list_extract_head(&purged, pending_entry_t, link)), arg);
    }
    return count;
}

void skiff_pending_abandon(skiff_pending_t *pending, uct_ep_h ep)
{
    unsigned dropped = skiff_pending_purge(pending, ep, NULL, NULL);

    if (dropped != 0) {
        ucs_warn("skiff: an endpoint was destroyed with %u pending requests; purge them first",
                 dropped);
    }
}
