/* A UCT endpoint: a name for a peer, and what waits to be sent to it. */
#ifndef SKIFF_UD_EP_H
#define SKIFF_UD_EP_H

#include "iface.h"
#include "uct/verbs/dispatch.h"

#include <sys/uio.h>

/*
 * An endpoint has one only while something waits. Only the interface's owner touches it. It is
 * always scheduled, and is freed when the dispatch finds it empty.
 */
typedef struct {
    skiff_pending_t pending;
    skiff_ud_ep_t *ep; /* NULL once that has been destroyed */
    ucs_list_link_t flushes;
} skiff_ud_backlog_t;

struct skiff_ud_ep {
    uct_ep_t super;
    skiff_ud_peer_t *peer; /* skiff_ud_nobody once status is an error */
    skiff_ud_ep_t *next;   /* among its peer's, the unreported or the dead */
    skiff_ud_backlog_t *backlog;
    ucs_status_t status;
    bool unreported;
};

static inline skiff_ud_ep_t *skiff_ud_ep(uct_ep_h ep)
{
    return ucs_derived_of(ep, skiff_ud_ep_t);
}

/* Whether a new operation would overtake a waiting one. */
static inline bool skiff_ud_ep_is_blocked(const skiff_ud_ep_t *ep)
{
    return ep->backlog != NULL && skiff_pending_blocks(&ep->backlog->pending, &ep->super);
}

ucs_status_t skiff_ud_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);
void skiff_ud_ep_destroy(uct_ep_h ep);
int skiff_ud_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params);

/* The caller of these three holds the lock. The first says whether a packet can be sent. */
ucs_status_t skiff_ud_ep_readiness(skiff_ud_ep_t *ep, bool behind_pending);
void skiff_ud_ep_cancel(skiff_ud_ep_t *ep);
void skiff_ud_eps_fail(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Runs error handlers, and then all that waits. */
void skiff_ud_eps_dispatch(skiff_ud_iface_t *iface);

/* For the endpoints that are left when their interface closes. */
void skiff_ud_eps_free(skiff_ud_ep_t *list);

/* am.c */
ucs_status_t skiff_ud_ep_am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length);
ucs_status_t skiff_ud_ep_am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt);
ssize_t skiff_ud_ep_am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags);
ucs_status_t skiff_ud_ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *comp);

/* A message of any length that the interface allows. */
ucs_status_t skiff_ud_ep_am_gather(skiff_ud_ep_t *ep, uint8_t id, const uct_iov_t *iov,
                                   size_t iovcnt);

/* The caller of these four holds the lock. The first lets go of it during the callback. */
ssize_t skiff_ud_ep_pack(skiff_ud_ep_t *ep, uct_pack_callback_t pack, void *buffer, void *arg);
bool skiff_ud_service_has_room(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* Whether a packet can go even so, beyond the window. */
bool skiff_ud_service_has_buffer(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);

/* The payload is head and then data. The caller has seen that there is room. */
ucs_status_t skiff_ud_service_send(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, uint8_t id,
                                   struct iovec head, struct iovec data);

/* backlog.c. The caller of the first holds the lock. */
ucs_status_t skiff_ud_peer_flush(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer);
ucs_status_t skiff_ud_ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags);
void skiff_ud_ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t cb, void *arg);
ucs_status_t skiff_ud_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp);
ucs_status_t skiff_ud_iface_flush(uct_iface_h iface, unsigned flags, uct_completion_t *comp);

/* Like a flush, but it does not wait for pending requests. */
ucs_status_t skiff_ud_ep_await_acks(skiff_ud_ep_t *ep, uct_completion_t *comp);

/* Returns NULL if memory is short. */
skiff_ud_backlog_t *skiff_ud_backlog_get(skiff_ud_ep_t *ep);
void skiff_ud_backlogs_run(skiff_ud_iface_t *iface);

/* Destroys the endpoints that have a backlog, and frees all backlogs. */
void skiff_ud_backlogs_close(skiff_ud_iface_t *iface);

/* Drops the pending requests, and ends the flushes as cancelled. */
void skiff_ud_backlog_abandon(skiff_ud_ep_t *ep);

#endif
