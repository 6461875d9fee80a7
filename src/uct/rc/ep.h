/* A UCT endpoint: a name for a peer, bound to the shared connection on first use. */
#ifndef SKIFF_RC_EP_H
#define SKIFF_RC_EP_H

#include "tx.h"

typedef struct {
    uct_ep_t super;
    skiff_rc_conn_t *usable_conn; /* conn while that may be used; else one that is never clear */
    skiff_rc_conn_t *conn;        /* NULL before first use */
    ucs_list_link_t conn_link;
    bool cancelled;
    bool has_put;  /* a cancelling flush must wait until its puts have landed */
    bool reported; /* its error handler has run */
    skiff_rc_peer_t peer;
    void *owner; /* the hybrid's endpoint that it works for, or NULL */
} skiff_rc_ep_t;

static inline skiff_rc_ep_t *skiff_rc_ep(uct_ep_h ep)
{
    return ucs_derived_of(ep, skiff_rc_ep_t);
}

ucs_status_t skiff_rc_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);
void skiff_rc_ep_destroy(uct_ep_h ep);
void skiff_rc_ep_destroy_all(skiff_rc_conn_t *conn);
int skiff_rc_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params);

static inline void skiff_rc_ep_bind(skiff_rc_ep_t *ep, skiff_rc_conn_t *conn)
{
    ucs_list_add_tail(&conn->eps, &ep->conn_link);
    ep->conn = ep->usable_conn = conn;
}

/* Binds the endpoint to the connection to its peer, which it starts if need be. */
ucs_status_t skiff_rc_ep_attach(skiff_rc_ep_t *ep);

/* The checks that open an operation. With UCS_OK, the connection has slots and a send buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_rc_ep_begin(skiff_rc_ep_t *ep)
{
    ucs_status_t status;
    skiff_rc_conn_t *conn;

    if (ucs_unlikely(ep->cancelled)) {
        return UCS_ERR_CANCELED;
    }
    if (ucs_unlikely(ep->conn == NULL) && (status = skiff_rc_ep_attach(ep)) != UCS_OK) {
        return status;
    }

    conn = ep->conn;
    if (ucs_unlikely(conn->tx.order.fence_epoch != conn->iface->tx.fence_epoch)) {
        skiff_rc_conn_fence(conn);
    }
    if (ucs_unlikely(!skiff_rc_tx_has_room(conn) ||
                     skiff_pending_blocks(&conn->tx.pending, &ep->super))) {
        if (conn->state == SKIFF_RC_CONN_CONNECTING) {
            skiff_rc_conn_schedule(conn); /* to be watched, even if the caller only retries */
        }
        return conn->state == SKIFF_RC_CONN_FAILED ? skiff_rc_conn_lose(conn) : UCS_ERR_NO_RESOURCE;
    }
    return UCS_OK;
}

/* The same for a get or an atomic. With UCS_OK, an operation is free too. */
ucs_status_t skiff_rc_ep_begin_fetch(skiff_rc_ep_t *ep);

/*
 * Fills sge from iov, less the empty parts, which verbs does not allow. Returns how many it used,
 * or -1 if a part has no region through which the device could read it, or write it.
 */
int skiff_rc_ep_gather(struct ibv_sge *sge, const uct_iov_t *iov, size_t iovcnt, bool write);

/* Runs the error handler for one endpoint that has not had it. Returns false if there is none. */
bool skiff_rc_ep_report_next(skiff_rc_conn_t *conn);

ucs_status_t skiff_rc_ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags);
void skiff_rc_ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t cb, void *arg);

/* rma.c */
size_t skiff_rc_rma_max_length(const skiff_rc_iface_t *iface);
size_t skiff_rc_get_max_iov(const skiff_rc_iface_t *iface);
ucs_status_t skiff_rc_ep_put_short(uct_ep_h ep, const void *data, unsigned length, uint64_t address,
                                   uct_rkey_t rkey);
ucs_status_t skiff_rc_ep_put_short_relaxed(uct_ep_h ep, const void *data, unsigned length,
                                           uint64_t address, uct_rkey_t rkey);
ssize_t skiff_rc_ep_put_bcopy(uct_ep_h ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                              uct_rkey_t rkey);
ucs_status_t skiff_rc_ep_put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                   uint64_t address, uct_rkey_t rkey, uct_completion_t *comp);
ucs_status_t skiff_rc_ep_get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack, void *arg,
                                   size_t length, uint64_t address, uct_rkey_t rkey,
                                   uct_completion_t *comp);
ucs_status_t skiff_rc_ep_get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                   uint64_t address, uct_rkey_t rkey, uct_completion_t *comp);

/* atomic.c */
ucs_status_t skiff_rc_ep_atomic_post(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t address,
                                     uct_rkey_t rkey);
ucs_status_t skiff_rc_ep_atomic_fetch(uct_ep_h ep, uct_atomic_op_t opcode, uint64_t value,
                                      uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                      uct_completion_t *comp);
ucs_status_t skiff_rc_ep_atomic_cswap(uct_ep_h ep, uint64_t compare, uint64_t swap,
                                      uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                      uct_completion_t *comp);

/* bounce.c: starts a put or get whose local memory has no region. The endpoint may send now. */
ucs_status_t skiff_rc_ep_bounce(skiff_rc_ep_t *ep, const struct ibv_send_wr *wr,
                                const uct_iov_t *iov, size_t iovcnt, uct_completion_t *comp);

/* flush.c */
ucs_status_t skiff_rc_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp);
ucs_status_t skiff_rc_ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *comp);
ucs_status_t skiff_rc_ep_fence(uct_ep_h ep, unsigned flags);
ucs_status_t skiff_rc_iface_flush(uct_iface_h iface, unsigned flags, uct_completion_t *comp);
ucs_status_t skiff_rc_iface_fence(uct_iface_h iface, unsigned flags);

/* Completes the flushes of the whole interface, if they are done. */
void skiff_rc_iface_progress_flushes(skiff_rc_iface_t *iface);

/* Makes all later operations on the endpoint fail. */
void skiff_rc_ep_cancel(skiff_rc_ep_t *ep);

#endif
