#include "ep.h"

#include "tx.h"
#include "uct/verbs/memh.h"

#include <stdlib.h>

/* It is only read, and never clear. */
static skiff_rc_conn_t no_conn = {.tx.conditions = SKIFF_RC_NOT_READY};

/*
 * It touches nothing that progress does: UCP may call it from its background thread. The interface
 * takes its memory now, before the buffers of the first messages are registered.
 */
ucs_status_t skiff_rc_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    const skiff_rc_iface_addr_t *address = (const skiff_rc_iface_addr_t *)params->iface_addr;
    skiff_address_t port;
    ucs_status_t status = skiff_iface_check_peer(skiff_iface(params->iface), params, &port);
    skiff_rc_ep_t *ep;

    if (status != UCS_OK || (status = skiff_rc_cm_grow(skiff_rc_iface(params->iface))) != UCS_OK) {
        return status;
    }
    ep = calloc(1, sizeof(*ep));
    if (ep == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ep->super.iface = params->iface;
    ep->usable_conn = &no_conn;
    ep->peer = (skiff_rc_peer_t){.port = port, .iface = *address};
    if (params->field_mask & UCT_EP_PARAM_FIELD_PATH_INDEX) {
        ep->peer.path = params->path_index % SKIFF_MAX_PATHS;
    }
    if (address->qp_num == SKIFF_RC_BY_RDMACM) {
        memcpy(&ep->peer.listener, address + 1,
               skiff_rc_listener_size((const skiff_rc_listener_t *)(address + 1)));
    }
    *ep_p = &ep->super;
    return UCS_OK;
}

void skiff_rc_ep_cancel(skiff_rc_ep_t *ep)
{
    ep->cancelled = true;
    ep->usable_conn = &no_conn;
}

void skiff_rc_ep_destroy(uct_ep_h uct_ep)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);

    if (ep->conn != NULL) {
        skiff_rc_ep_cancel(ep);
        skiff_pending_abandon(&ep->conn->tx.pending, uct_ep);
        ep->conn->iface->retry_due = true; /* for what waited behind its requests */
        skiff_rc_tx_disown(ep->conn, uct_ep);
        ucs_list_del(&ep->conn_link);
    }
    free(ep);
}

void skiff_rc_ep_destroy_all(skiff_rc_conn_t *conn)
{
    while (!ucs_list_is_empty(&conn->eps)) {
        uct_ep_destroy(&ucs_list_head(&conn->eps, skiff_rc_ep_t, conn_link)->super);
    }
}

int skiff_rc_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params)
{
    return (params->field_mask & SKIFF_UCX_FIELD_IFACE_ADDR) != 0 &&
           memcmp(params->iface_addr, &skiff_rc_ep(ep)->peer.iface,
                  sizeof(skiff_rc_iface_addr_t)) == 0;
}

ucs_status_t skiff_rc_ep_attach(skiff_rc_ep_t *ep)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(ep->super.iface);
    skiff_rc_conn_t *conn;
    ucs_status_t status = skiff_rc_cm_connect(iface, &ep->peer, &conn);

    if (status == UCS_OK) {
        skiff_rc_conns_update(iface);
        skiff_rc_ep_bind(ep, conn);
    }
    return status;
}

ucs_status_t skiff_rc_ep_begin_fetch(skiff_rc_ep_t *ep)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(ep->super.iface);

    if (iface->tx.free_ops == NULL && !skiff_rc_ops_grow(iface)) {
        return UCS_ERR_NO_MEMORY;
    }
    return skiff_rc_ep_begin(ep);
}

int skiff_rc_ep_gather(struct ibv_sge *sge, const uct_iov_t *iov, size_t iovcnt, bool write)
{
    int count = 0;

    for (size_t i = 0; i < iovcnt; i++) {
        size_t length = skiff_iov_length(&iov[i]);

        if (length != 0) {
            const struct ibv_mr *mr = skiff_memh_region(iov[i].memh, write);

            if (ucs_unlikely(mr == NULL)) {
                return -1;
            }
            sge[count++] = (struct ibv_sge){(uintptr_t)iov[i].buffer, length, mr->lkey};
        }
    }
    return count;
}

bool skiff_rc_ep_report_next(skiff_rc_conn_t *conn)
{
    skiff_rc_ep_t *ep;

    /* One at a time, since a handler may destroy any endpoint. */
    ucs_list_for_each (ep, &conn->eps, conn_link) {
        if (!ep->reported) {
            ep->reported = true;
            uct_iface_handle_ep_err(ep->super.iface, &ep->super, conn->status);
            return true;
        }
    }
    return false;
}

ucs_status_t skiff_rc_ep_pending_add(uct_ep_h uct_ep, uct_pending_req_t *request, unsigned flags)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    skiff_rc_conn_t *conn;

    /* UCP takes any error but "busy" as fatal. Its retry of the operation gets the real one. */
    (void)flags;
    if (ep->cancelled || (ep->conn == NULL && skiff_rc_ep_attach(ep) != UCS_OK)) {
        return UCS_ERR_BUSY;
    }
    conn = ep->conn;
    if (conn->state == SKIFF_RC_CONN_FAILED ||
        (skiff_rc_tx_can_send(conn) && !skiff_pending_blocks(&conn->tx.pending, uct_ep))) {
        return UCS_ERR_BUSY;
    }
    skiff_pending_add(&conn->tx.pending, uct_ep, request);
    skiff_rc_conn_schedule(conn);
    return UCS_OK;
}

void skiff_rc_ep_pending_purge(uct_ep_h uct_ep, uct_pending_purge_callback_t cb, void *arg)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(uct_ep)->conn;

    if (conn != NULL) {
        conn->iface->retry_due = true; /* for what waited behind them */
        skiff_pending_purge(&conn->tx.pending, uct_ep, cb, arg);
    }
}
