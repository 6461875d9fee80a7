/* Active messages. The interface has RC's limits, so over UD a long one goes in parts. */
#include "ep.h"

/* Whether the message may go by UD with no look at its link. */
static UCS_F_ALWAYS_INLINE bool counts_down_on_ud(skiff_hybrid_ep_t *ep, size_t length)
{
    ssize_t left = ep->countdown - (ssize_t)(length / SKIFF_HYBRID_UNIT + 1);

    if (ep->route != SKIFF_HYBRID_BY_UD || left <= 0) {
        return false;
    }
    ep->countdown = (int16_t)left;
    return true;
}

/* *rc starts as NULL. It also checks the length, so that both engines refuse the same. */
static ucs_status_t am_route(skiff_hybrid_ep_t *ep, size_t length, uct_ep_h *rc)
{
    size_t limit = skiff_hybrid_ep_iface(ep)->attr.cap.am.max_bcopy;

    if (length > limit) {
        return skiff_refuse("an active message's length", length, limit);
    }
    return counts_down_on_ud(ep, length) ? UCS_OK : skiff_hybrid_ep_route(ep, length, rc);
}

static UCS_F_NOINLINE ucs_status_t short_routed(uct_ep_h uct_ep, uint8_t id, uint64_t header,
                                                const void *payload, unsigned length)
{
    const uct_iov_t iov[] = {{.buffer = &header, .length = sizeof(header), .count = 1},
                             {.buffer = (void *)payload, .length = length, .count = 1}};
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(uct_ep);
    uct_ep_h rc = NULL;
    ucs_status_t status = am_route(ep, sizeof(header) + length, &rc);

    if (status != UCS_OK) {
        return status;
    }
    return rc != NULL ? skiff_hybrid_ep_done(ep, uct_ep_am_short(rc, id, header, payload, length))
                      : skiff_ud_ep_am_gather(&ep->ud, id, iov, ucs_static_array_size(iov));
}

static ucs_status_t am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                             unsigned length)
{
    if (ucs_likely(skiff_hybrid_ep_is_on_rc(ep))) {
        return uct_ep_am_short(skiff_hybrid_ep(ep)->rc, id, header, payload, length);
    }
    if (length <= SKIFF_UD_MAX_SHORT - sizeof(header) &&
        counts_down_on_ud(skiff_hybrid_ep(ep), 0)) {
        return skiff_ud_ep_am_short(ep, id, header, payload, length);
    }
    return short_routed(ep, id, header, payload, length);
}

static UCS_F_NOINLINE ucs_status_t iov_routed(skiff_hybrid_ep_t *ep, uint8_t id,
                                              const uct_iov_t *iov, size_t iovcnt)
{
    uct_ep_h rc = NULL;
    ucs_status_t status = am_route(ep, skiff_iov_total(iov, iovcnt), &rc);

    if (status != UCS_OK) {
        return status;
    }
    return rc != NULL ? skiff_hybrid_ep_done(ep, uct_ep_am_short_iov(rc, id, iov, iovcnt))
                      : skiff_ud_ep_am_gather(&ep->ud, id, iov, iovcnt);
}

static ucs_status_t am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_am_short_iov(skiff_hybrid_ep(ep)->rc, id, iov, iovcnt)
               : iov_routed(skiff_hybrid_ep(ep), id, iov, iovcnt);
}

static UCS_F_NOINLINE ssize_t bcopy_routed(skiff_hybrid_ep_t *ep, uint8_t id,
                                           uct_pack_callback_t pack, void *arg, unsigned flags)
{
    uct_ep_h rc = NULL;
    ucs_status_t status = am_route(ep, 0, &rc);

    if (status != UCS_OK) {
        return status;
    }
    return rc != NULL ? skiff_hybrid_ep_done(ep, uct_ep_am_bcopy(rc, id, pack, arg, flags))
                      : skiff_ud_ep_am_bcopy(&ep->ud.super, id, pack, arg, flags);
}

static ssize_t am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *arg,
                        unsigned flags)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_am_bcopy(skiff_hybrid_ep(ep)->rc, id, pack, arg, flags)
               : bcopy_routed(skiff_hybrid_ep(ep), id, pack, arg, flags);
}

static UCS_F_NOINLINE ucs_status_t zcopy_routed(uct_ep_h uct_ep, uint8_t id, const void *header,
                                                unsigned header_length, const uct_iov_t *iov,
                                                size_t iovcnt, unsigned flags,
                                                uct_completion_t *comp)
{
    uct_iov_t all[SKIFF_RC_MAX_SGE] = {
        {.buffer = (void *)header, .length = header_length, .count = 1}};
    skiff_hybrid_ep_t *ep = skiff_hybrid_ep(uct_ep);
    uct_ep_h rc = NULL;
    ucs_status_t status = iovcnt <= SKIFF_RC_MAX_AM_IOV
                              ? am_route(ep, header_length + skiff_iov_total(iov, iovcnt), &rc)
                              : skiff_refuse("the number of buffers", iovcnt, SKIFF_RC_MAX_AM_IOV);

    if (status != UCS_OK) {
        return status;
    }
    if (rc != NULL) {
        return skiff_hybrid_ep_done(
            ep, uct_ep_am_zcopy(rc, id, header, header_length, iov, iovcnt, flags, comp));
    }
    for (size_t i = 0; i < iovcnt; i++) {
        all[i + 1] = iov[i];
    }
    return skiff_ud_ep_am_gather(&ep->ud, id, all, iovcnt + 1);
}

static ucs_status_t am_zcopy(uct_ep_h ep, uint8_t id, const void *header, unsigned header_length,
                             const uct_iov_t *iov, size_t iovcnt, unsigned flags,
                             uct_completion_t *comp)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_am_zcopy(skiff_hybrid_ep(ep)->rc, id, header, header_length, iov, iovcnt,
                                 flags, comp)
               : zcopy_routed(ep, id, header, header_length, iov, iovcnt, flags, comp);
}

void skiff_hybrid_set_am_ops(uct_iface_ops_t *ops)
{
    ops->ep_am_short = am_short;
    ops->ep_am_short_iov = am_short_iov;
    ops->ep_am_bcopy = am_bcopy;
    ops->ep_am_zcopy = am_zcopy;
}
