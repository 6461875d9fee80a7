#include "pending.h"

#include <stdlib.h>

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

static ucs_status_t deferred_step(uct_pending_req_t *request)
{
    skiff_deferred_t *deferred = ucs_container_of(request, skiff_deferred_t, request);

    return deferred->step(deferred);
}

/* Returns NULL for a request of the user's. */
static skiff_deferred_t *entry_deferred(pending_entry_t *entry)
{
    uct_pending_req_t *request = entry_request(entry);

    return request->func == deferred_step ? ucs_container_of(request, skiff_deferred_t, request)
                                          : NULL;
}

static void deferred_end(skiff_deferred_t *deferred, ucs_status_t status)
{
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a list's head is never passed here
    uct_completion_t *comp = deferred->comp;

    free(deferred);
    if (comp != NULL) {
        skiff_complete(comp, status);
    }
}

/* Only an operation that is under way stays ahead of it. There is one of those at most. */
static void pending_add_first(skiff_pending_t *pending, uct_ep_h ep, uct_pending_req_t *request)
{
    ucs_list_link_t *before = &pending->requests;

    if (!skiff_pending_is_empty(pending)) {
        pending_entry_t *first = ucs_list_head(&pending->requests, pending_entry_t, link);

        if (entry_deferred(first) != NULL && entry_deferred(first)->under_way) {
            before = &first->link;
        }
    }
    ucs_list_insert_after(before, &request_entry(request, ep)->link);
}

void skiff_pending_defer(skiff_pending_t *pending, skiff_deferred_t *deferred)
{
    deferred->request.func = deferred_step;
    if (deferred->under_way) {
        skiff_pending_end_turn(pending);
        pending_add_first(pending, deferred->ep, &deferred->request);
    } else {
        skiff_pending_add(pending, deferred->ep, &deferred->request);
    }
}

ucs_status_t skiff_pending_defer_check(skiff_pending_t *pending, uct_ep_h ep,
                                       uct_completion_t *comp,
                                       ucs_status_t (*check)(skiff_deferred_t *self))
{
    skiff_deferred_t *deferred = malloc(sizeof(*deferred));

    if (deferred == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *deferred = (skiff_deferred_t){.ep = ep, .comp = comp, .step = check};
    skiff_pending_defer(pending, deferred);
    return UCS_INPROGRESS;
}

ucs_status_t skiff_deferred_started(skiff_deferred_t *deferred, ucs_status_t status)
{
    if (status != UCS_INPROGRESS) {
        return status;
    }
    if (deferred->comp != NULL) {
        deferred->comp->count++;
    }
    return UCS_OK;
}

ucs_status_t skiff_pending_run(skiff_pending_t *pending)
{
    /* Taken off first: the callback may free the request, or queue it somewhere else. */
    pending_entry_t *entry = ucs_list_extract_head(&pending->requests, pending_entry_t, link);
    skiff_deferred_t *deferred = entry_deferred(entry);
    uct_pending_req_t *request = entry_request(entry);
    uct_ep_h ep = entry->ep;
    ucs_status_t status;

    pending->turn = ep;
    status = request->func(request);
    if (status == UCS_ERR_NO_RESOURCE && pending->turn == NULL) {
        status = UCS_INPROGRESS; /* it has more to send than one turn allows */
    }
    pending->turn = NULL;

    if (deferred != NULL && status != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE) {
        deferred_end(deferred, status);
        return UCS_OK;
    }
    if (status != UCS_OK) {
        pending_add_first(pending, ep, request);
    }
    return status;
}

/* The callbacks run only afterwards, since one may change the queue. */
static unsigned pending_extract(skiff_pending_t *pending, uct_ep_h ep, bool deferred,
                                ucs_list_link_t *list)
{
    pending_entry_t *entry;
    pending_entry_t *next;
    unsigned count = 0;

    ucs_list_for_each_safe (entry, next, &pending->requests, link) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the head is no entry
        if ((ep == NULL || entry->ep == ep) && (entry_deferred(entry) != NULL) == deferred) {
            ucs_list_del(&entry->link);
            ucs_list_add_tail(list, &entry->link);
            count++;
        }
    }
    return count;
}

unsigned skiff_pending_purge(skiff_pending_t *pending, uct_ep_h ep, uct_pending_purge_callback_t cb,
                             void *arg)
{
    UCS_LIST_HEAD(purged);
    unsigned count = pending_extract(pending, ep, false, &purged);

    while (cb != NULL && !ucs_list_is_empty(&purged)) {
        cb(entry_request(ucs_list_extract_head(&purged, pending_entry_t, link)), arg);
    }
    return count;
}

unsigned skiff_pending_fail(skiff_pending_t *pending, uct_ep_h ep, ucs_status_t status)
{
    UCS_LIST_HEAD(failed);
    unsigned count = pending_extract(pending, ep, true, &failed);
    pending_entry_t *entry;
    pending_entry_t *next;

    ucs_list_for_each_safe (entry, next, &failed, link) {
        deferred_end(ucs_container_of(entry_request(entry), skiff_deferred_t, request), status);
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
    skiff_pending_fail(pending, ep, UCS_ERR_CANCELED);
}
