/*
 * The skiff_mc interface, whose endpoints are groups. UCP opens one on every worker and never uses
 * it, so it has no queue pair, buffers or place in progress until its first join.
 */
#ifndef SKIFF_MC_IFACE_H
#define SKIFF_MC_IFACE_H

#include "member.h"
#include "uct/verbs/dispatch.h"
#include "uct/verbs/iface.h"
#include "uct/verbs/udqp.h"
#include "wire.h"

#include <ucs/datastruct/khash.h>

typedef struct {
    uct_ep_t super;
    ucs_list_link_t link;
    uint64_t group;
    skiff_mc_member_t *member;
    bool cancelled;
} skiff_mc_ep_t;

KHASH_MAP_INIT_INT64(skiff_mc_groups, unsigned)

typedef struct {
    skiff_iface_t super;
    skiff_udqp_t udqp;
    skiff_send_pool_t buffers;
    skiff_pending_t pending;   /* of all its endpoints */
    ucs_list_link_t scheduled; /* has that queue while it has requests */
    ucs_list_link_t flushes;
    uint64_t completed; /* sends */
    bool broken;
    skiff_mc_header_t header; /* as far as all packets share it */
    skiff_counters_t counters;
    khash_t(skiff_mc_groups) groups; /* with the number of endpoints of each */
    ucs_list_link_t eps;
    ucs_list_link_t members;
    unsigned progress_flags;
    skiff_mc_range_t range;
    skiff_mc_config_t config; /* but for what UCX parses: that points into freed memory */
} skiff_mc_iface_t;

extern uct_tl_t skiff_mc_tl;

static inline skiff_mc_iface_t *skiff_mc_iface(uct_iface_h iface)
{
    return ucs_derived_of(iface, skiff_mc_iface_t);
}

static inline skiff_mc_ep_t *skiff_mc_ep(uct_ep_h ep)
{
    return ucs_derived_of(ep, skiff_mc_ep_t);
}

static inline size_t skiff_mc_max_payload(const skiff_mc_iface_t *iface)
{
    return skiff_address_mtu(&iface->super.port.address) - sizeof(skiff_mc_header_t);
}

/* Makes the queue pair and the buffers, unless that has been done. */
ucs_status_t skiff_mc_iface_start(skiff_mc_iface_t *iface);

/* ep.c */
ucs_status_t skiff_mc_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);
void skiff_mc_ep_destroy(uct_ep_h ep);
int skiff_mc_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params);

/* transfer.c */
ucs_status_t skiff_mc_ep_am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                  unsigned length);
ucs_status_t skiff_mc_ep_am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt);
ssize_t skiff_mc_ep_am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                             unsigned flags);
ucs_status_t skiff_mc_ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags);
void skiff_mc_ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t cb, void *arg);
ucs_status_t skiff_mc_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp);
ucs_status_t skiff_mc_iface_flush(uct_iface_h iface, unsigned flags, uct_completion_t *comp);
unsigned skiff_mc_iface_progress(uct_iface_h iface);

/* Waits until the device has sent all, and leaves the completions for progress. */
void skiff_mc_await_sends(skiff_mc_iface_t *iface);

#endif
