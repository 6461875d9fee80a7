#include "fetch.h"

#include <stdlib.h>

typedef struct {
    ucs_list_link_t link;
    skiff_hybrid_ep_t *ep; /* NULL once it has been disowned */
    skiff_hybrid_sink_t sink;
    size_t received;
    char staged[]; /* for an unpack callback, which gets all at once */
} fetch_t;

static size_t fetch_weight(const fetch_t *fetch)
{
    return skiff_align_up(fetch->sink.length, SKIFF_HYBRID_UNIT);
}

ucs_status_t skiff_hybrid_fetch_add(skiff_hybrid_link_t *link, skiff_hybrid_ep_t *ep,
                                    skiff_hybrid_sink_t sink)
{
    fetch_t *fetch = malloc(sizeof(*fetch) + (sink.unpack != NULL ? sink.length : 0));

    if (fetch == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *fetch = (fetch_t){.ep = ep, .sink = sink};
    ucs_list_add_tail(&link->fetches, &fetch->link);
    link->fetching += fetch_weight(fetch);
    return UCS_INPROGRESS;
}

static fetch_t *first_fetch(skiff_hybrid_link_t *link)
{
    return ucs_list_is_empty(&link->fetches) ? NULL : ucs_list_head(&link->fetches, fetch_t, link);
}

/* The callbacks may start further operations. */
static void fetch_end(skiff_hybrid_link_t *link, fetch_t *fetch, ucs_status_t status)
{
    ucs_list_del(&fetch->link);
    link->fetching -= fetch_weight(fetch);
    if (ucs_list_is_empty(&link->fetches)) {
        link->fenced = false;
    }
    skiff_hybrid_link_wake(link);
    if (fetch->ep != NULL && fetch->sink.unpack != NULL && status == UCS_OK) {
        fetch->sink.unpack(fetch->sink.arg, fetch->staged, fetch->sink.length);
    }
    if (fetch->ep != NULL && fetch->sink.comp != NULL) {
        skiff_complete(fetch->sink.comp, status);
    }
    free(fetch);
}

bool skiff_hybrid_fetch_take(skiff_hybrid_link_t *link, const void *data, size_t length)
{
    fetch_t *fetch = first_fetch(link);

    if (fetch == NULL || length > fetch->sink.length - fetch->received) {
        return false;
    }
    if (fetch->ep != NULL) {
        char *place = fetch->sink.unpack != NULL ? fetch->staged : fetch->sink.arg;

        memcpy(place + fetch->received, data, length);
    }
    fetch->received += length;

    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that ending one moves the head
    for (; fetch != NULL && fetch->received == fetch->sink.length; fetch = first_fetch(link)) {
        fetch_end(link, fetch, UCS_OK);
    }
    return true;
}

bool skiff_hybrid_ep_is_fetching(const skiff_hybrid_link_t *link, const skiff_hybrid_ep_t *ep)
{
    const fetch_t *fetch;

    ucs_list_for_each (fetch, &link->fetches, link) {
        if (fetch->ep == ep) {
            return true;
        }
    }
    return false;
}

void skiff_hybrid_fetches_end(skiff_hybrid_link_t *link, ucs_status_t status)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that ending one moves the head
    for (fetch_t *fetch; (fetch = first_fetch(link)) != NULL;) {
        fetch_end(link, fetch, status);
    }
}

/* An endpoint that has failed no longer knows its peer, so this looks at every link. */
void skiff_hybrid_fetches_disown(skiff_hybrid_ep_t *ep, ucs_status_t status)
{
    const skiff_hybrid_link_t *link;
    fetch_t *fetch;

    if (!ep->has_rma) {
        return;
    }
    ucs_list_for_each (link, &skiff_hybrid_iface(ep->ud.super.iface)->links, among_all) {
        ucs_list_for_each (fetch, &link->fetches, link) {
            if (fetch->ep == ep) {
                fetch->ep = NULL;
                if (fetch->sink.comp != NULL) {
                    skiff_complete(fetch->sink.comp, status);
                }
            }
        }
    }
}
