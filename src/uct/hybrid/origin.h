/*
 * The origin's side of puts, gets and atomics over UD. The caller has routed the operation there.
 */
#ifndef SKIFF_HYBRID_ORIGIN_H
#define SKIFF_HYBRID_ORIGIN_H

#include "fetch.h"

/* It is at most a segment long. If pack is NULL, the bytes are in data. Returns their length. */
ssize_t skiff_hybrid_put_by_ud(skiff_hybrid_ep_t *ep, uct_pack_callback_t pack, struct iovec data,
                               uint64_t address, uct_rkey_t rkey);

/* These two return UCS_INPROGRESS, or UCS_OK for an atomic whose sink has no length. */
ucs_status_t skiff_hybrid_get_by_ud(skiff_hybrid_ep_t *ep, skiff_hybrid_sink_t sink,
                                    uint64_t address, uct_rkey_t rkey);
ucs_status_t skiff_hybrid_atomic_by_ud(skiff_hybrid_ep_t *ep, skiff_hybrid_sink_t sink,
                                       skiff_hybrid_request_t request, uct_rkey_t rkey);

/* A zero-copy put or get, of any length. If the peer is promoted meanwhile, the rest goes by RC. */
ucs_status_t skiff_hybrid_transfer(skiff_hybrid_ep_t *ep, bool get, const uct_iov_t *iov,
                                   size_t iovcnt, uint64_t address, uct_rkey_t rkey,
                                   uct_completion_t *comp);

#endif
