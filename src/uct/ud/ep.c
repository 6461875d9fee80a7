#include "ep.h"

#include "tx.h"

#include <stdlib.h>

ucs_status_t skiff_ud_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(params->iface);
    skiff_address_t port;
    const skiff_ud_iface_addr_t *address = (const skiff_ud_iface_addr_t *)params->iface_addr;
    ucs_status_t status = skiff_iface_check_peer(&iface->super, params, &port);
    skiff_ud_ep_t *ep;

    if (status != UCS_OK) {
        return status;
    }
    if (address->version != iface->address.version) {
        ucs_error(
            "skiff: the peer at %s speaks version %u of skiff_ud and this process %u: run one "
            "Skiff release everywhere",
            skiff_address_text(&port).text, address->version, iface->address.version);
        return UCS_ERR_UNREACHABLE;
    }
    if (skiff_ud_max_parts(iface, &port) > iface->config.tx_buffers / 2) {
        ucs_error("skiff: the peer at %s has an MTU of %u: raise UCX_SKIFF_UD_TX_BUFS to %u",
                  skiff_address_text(&port).text, skiff_address_mtu(&port),
                  2 * skiff_ud_max_parts(iface, &port));
        return UCS_ERR_INVALID_PARAM;
    }
    if (skiff_ud_max_parts(iface, &port) > SKIFF_UD_MAX_WINDOW / 2) {
        ucs_error("skiff: the peer at %s has an MTU of %u: lower UCX_SKIFF_RC_SEG_SIZE to 16k",
                  skiff_address_text(&port).text, skiff_address_mtu(&port));
        return UCS_ERR_INVALID_PARAM;
    }
    ep = calloc(1, iface->hooks != NULL ? iface->hooks->ep_size : sizeof(*ep));
    if (ep == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ep->super.iface = params->iface;

    skiff_ud_lock(iface);
    status = skiff_ud_peer_get(iface, &port, address, &ep->peer);
    if (status == UCS_OK) {
        ep->next = ep->peer->eps;
        ep->peer->eps = ep;
    }
    skiff_ud_unlock(iface);

    if (status == UCS_ERR_CONNECTION_RESET) {
        ucs_error("skiff: the interface at %s, queue pair 0x%x, has closed: its address is out of "
                  "date",
                  skiff_address_text(&port).text, address->qp_num);
    }
    if (status != UCS_OK) {
        free(ep);
        return status;
    }
    *ep_p = &ep->super;
    return UCS_OK;
}

static void ep_unlink(skiff_ud_ep_t *ep)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    skiff_ud_ep_t **place = ep->status == UCS_OK ? &ep->peer->eps
                            : ep->unreported     ? &iface->unreported
                                                 : &iface->dead;

    while (*place != ep) {
        place = &(*place)->next;
    }
    *place = ep->next;
}

static void ep_end(skiff_ud_ep_t *ep, ucs_status_t status, bool unreported)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);
    skiff_ud_ep_t **list = unreported ? &iface->unreported : &iface->dead;

    ep_unlink(ep);
    ep->peer = &skiff_ud_nobody;
    ep->status = status;
    ep->unreported = unreported;
    ep->next = *list;
    *list = ep;
    iface->has_news = true;
}

/* What has been sent is a copy, and still goes to the peer. */
void skiff_ud_ep_cancel(skiff_ud_ep_t *ep)
{
    if (ep->status == UCS_OK) {
        ep_end(ep, UCS_ERR_CANCELED, false);
    }
}

void skiff_ud_eps_fail(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    iface->has_news = true;
    while (peer->eps != NULL) {
        ep_end(peer->eps, peer->status, true);
    }
}

void skiff_ud_ep_destroy(uct_ep_h uct_ep)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(uct_ep->iface);
    skiff_ud_ep_t *ep = skiff_ud_ep(uct_ep);

    skiff_ud_lock(iface);
    ep_unlink(ep);
    skiff_ud_unlock(iface);
    ep->peer = &skiff_ud_nobody;
    ep->status = UCS_ERR_CANCELED;
    skiff_ud_backlog_abandon(ep);
    free(ep);
}

void skiff_ud_eps_free(skiff_ud_ep_t *list)
{
    while (list != NULL) {
        skiff_ud_ep_t *ep = list;

        list = ep->next;
        free(ep);
    }
}

int skiff_ud_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->iface);
    bool connected;

    skiff_ud_lock(iface);
    connected =
        (params->field_mask & SKIFF_UCX_FIELD_IFACE_ADDR) != 0 &&
        ((const skiff_ud_iface_addr_t *)params->iface_addr)->id == skiff_ud_ep(ep)->peer->id;
    skiff_ud_unlock(iface);
    return connected;
}

ucs_status_t skiff_ud_ep_readiness(skiff_ud_ep_t *ep, bool behind_pending)
{
    skiff_ud_iface_t *iface = skiff_ud_iface(ep->super.iface);

    if (ep->status == UCS_OK && !ep->peer->open) {
        skiff_ud_tx_open(iface, ep->peer);
    }
    if (ep->status == UCS_OK && ep->peer->status != UCS_OK) {
        skiff_ud_peer_lose(iface, ep->peer);
    }
    if (ep->status != UCS_OK) {
        return ep->status;
    }
    return skiff_ud_tx_can_send(iface, ep->peer) &&
                   skiff_ud_tx_has_room_for_parts(iface, ep->peer) &&
                   !(behind_pending && skiff_ud_ep_is_blocked(ep))
               ? UCS_OK
               : UCS_ERR_NO_RESOURCE;
}

void skiff_ud_eps_dispatch(skiff_ud_iface_t *iface)
{
    skiff_ud_ep_t *ep;

    /* One at a time, since a handler may destroy any endpoint. */
    do {
        skiff_ud_lock(iface);
        ep = iface->unreported;
        if (ep != NULL) {
            ep_end(ep, ep->status, false);
        }
        skiff_ud_unlock(iface);
        if (ep != NULL) {
            uct_iface_handle_ep_err(ep->super.iface, &ep->super, ep->status);
        }
    } while (ep != NULL);
    skiff_ud_backlogs_run(iface);
}
