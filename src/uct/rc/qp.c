#include "qp.h"

#include "uct/verbs/error.h"

#include <stdlib.h>

#define SKIFF_RC_MAX_READS     16
#define SKIFF_RC_RNR_TIMER     12 /* the code for 0.64 ms */
#define SKIFF_RC_RNR_FOREVER   7
#define SKIFF_RC_TIMEOUT_UNIT  4.096e-6
#define SKIFF_RC_TIMEOUT_CODES 31

/*
 * A thread domain spares each post the provider's locks, and on mlx5 gives the queue pairs a
 * doorbell of their own. They share it unlocked, so only one thread may post to any of them. With
 * RDMA-CM the background thread posts too.
 */
ucs_status_t skiff_rc_qp_domain_init(skiff_rc_iface_t *iface)
{
    skiff_md_t *md = iface->super.port.md;
    struct ibv_parent_domain_init_attr parent = {.pd = md->pd};
    struct ibv_td_init_attr init = {0};

    if (iface->config.thread_domain == UCS_NO) {
        return UCS_OK;
    }
    if (iface->config.connect == SKIFF_RC_CONNECT_RDMACM) {
        if (iface->config.thread_domain == UCS_YES) {
            ucs_error("skiff: %s connects through RDMA-CM, and so can have no thread domain: set "
                      "UCX_SKIFF_RC_THREAD_DOMAIN=try",
                      iface->super.port.name);
            return UCS_ERR_INVALID_PARAM;
        }
        return UCS_OK;
    }

    parent.td = iface->domain.thread = ibv_alloc_td(md->context, &init);
    iface->domain.parent = parent.td != NULL ? ibv_alloc_parent_domain(md->context, &parent) : NULL;
    if (iface->domain.parent == NULL && iface->config.thread_domain == UCS_YES) {
        ucs_error("skiff: %s gives no thread domain (%s): set UCX_SKIFF_RC_THREAD_DOMAIN=try",
                  md->name, strerror(errno));
        return UCS_ERR_UNSUPPORTED;
    }
    ucs_debug("skiff: %s posts %s a thread domain", iface->super.port.name,
              iface->domain.parent != NULL ? "in" : "without");
    return UCS_OK;
}

void skiff_rc_qp_domain_cleanup(skiff_rc_iface_t *iface)
{
    if (iface->domain.parent != NULL) {
        ibv_dealloc_pd(iface->domain.parent);
    }
    if (iface->domain.thread != NULL) {
        ibv_dealloc_td(iface->domain.thread);
    }
}

/* It stores the inline room that the device has granted. */
static struct ibv_qp *qp_create(const skiff_rc_iface_t *iface, unsigned *inline_p)
{
    const skiff_rc_config_t *config = &iface->config;
    struct ibv_qp_init_attr init = {
        .qp_context = calloc(1, sizeof(skiff_qp_events_t)),
        .send_cq = iface->cq.cq,
        .recv_cq = iface->cq.cq,
        .srq = iface->receives.srq,
        .qp_type = IBV_QPT_RC,
        .cap = {.max_send_wr = config->tx_queue_len + skiff_rc_config_hellos(config),
                .max_recv_wr = config->own_receives,
                .max_send_sge = iface->tx.max_sge,
                .max_recv_sge = config->own_receives != 0,
                .max_inline_data = iface->tx.qp_inline}};
    struct ibv_pd *pd = iface->domain.parent ?: iface->super.port.md->pd;
    struct ibv_qp *qp;

    if (init.qp_context == NULL) {
        return NULL;
    }
    qp = iface->mlx5.is_device ? skiff_mlx5_create_qp(pd, &init) : ibv_create_qp(pd, &init);
    if (qp == NULL) {
        free(init.qp_context);
    }
    *inline_p = init.cap.max_inline_data;
    return qp;
}

void skiff_rc_qp_destroy(struct ibv_qp *qp)
{
    if (qp != NULL) {
        void *events = qp->qp_context;

        ibv_destroy_qp(qp);
        free(events);
    }
}

ucs_status_t skiff_rc_qp_find_limits(skiff_rc_iface_t *iface)
{
    struct ibv_qp *qp;
    unsigned granted;

    /* A direct send queue is always sized for the largest WQE, and its blocks are then counted. */
    iface->tx.qp_inline = iface->direct ? SKIFF_MLX5_MAX_INLINE : iface->config.tx_inline;
    while ((qp = qp_create(iface, &granted)) == NULL && iface->tx.qp_inline != 0) {
        iface->tx.qp_inline = skiff_inline_step_down(iface->tx.qp_inline);
    }
    if (qp == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno,
                                 "create an RC queue pair of UCX_SKIFF_RC_TX_QUEUE_LEN=%lu on %s",
                                 iface->config.tx_queue_len, iface->super.port.name);
    }
    skiff_rc_qp_destroy(qp);
    iface->tx.qp_inline = ucs_min(iface->tx.qp_inline, granted); /* hfi1 and hns grant less */
    iface->tx.max_inline = ucs_min(iface->tx.qp_inline, iface->config.tx_inline);
    return UCS_OK;
}

/* Returns a QP in state INIT, or NULL with errno set. */
static struct ibv_qp *qp_create_initialized(const skiff_rc_iface_t *iface)
{
    const skiff_port_t *port = &iface->super.port;
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = port->number,
                               .pkey_index = port->pkey_index,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                                                  skiff_md_atomic_access(port->md)};
    int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS |
               (port->md->iwarp ? 0 : IBV_QP_PKEY_INDEX);
    unsigned granted;
    struct ibv_qp *qp = qp_create(iface, &granted);
    int error = qp != NULL ? ibv_modify_qp(qp, &attr, mask) : errno;

    if (error != 0) {
        skiff_rc_qp_destroy(qp);
        errno = error;
        return NULL;
    }
    return qp;
}

ucs_status_t skiff_rc_qp_create(const skiff_rc_conn_t *conn, struct ibv_qp **qp_p)
{
    *qp_p = qp_create_initialized(conn->iface);
    if (*qp_p != NULL) {
        return UCS_OK;
    }
    return skiff_call_failed(
        UCS_LOG_LEVEL_ERROR, errno, "create a queue pair on %s for the peer at %s",
        conn->iface->super.port.name, skiff_address_text(&conn->peer.port).text);
}

static ucs_status_t qp_take_over(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_mlx5_sq_t *sq = &conn->tx.poster.mlx5;
    int error = skiff_mlx5_sq_init(sq, conn->qp, &iface->mlx5.doorbell);

    if (error == 0 && sq->mask + 1 == iface->tx.queue_slots) {
        return UCS_OK;
    }
    ucs_error("skiff: a send queue on %s is unlike the one that was tested: set "
              "UCX_SKIFF_RC_DIRECT=n",
              iface->super.port.name);
    return UCS_ERR_IO_ERROR;
}

ucs_status_t skiff_rc_qp_assign(skiff_rc_conn_t *conn, struct ibv_qp *qp)
{
    skiff_rc_iface_t *iface = conn->iface;

    conn->qp = qp;
    if (iface->receives.srq != NULL) {
        return iface->direct ? qp_take_over(conn) : UCS_OK;
    }
    if (iface->cm.receivers == iface->config.max_peers) {
        ucs_error("skiff: %s has as many connections as UCX_SKIFF_RC_MAX_PEERS allows (%lu): raise "
                  "it, or lower UCX_SKIFF_RC_WINDOW",
                  iface->super.port.name, iface->config.max_peers);
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    conn->rx.receives = calloc(1, sizeof(*conn->rx.receives));
    if (conn->rx.receives == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "allocate a receive queue");
    }
    iface->cm.receivers++;
    conn->rx.receives->qp = qp;
    return skiff_recv_pool_init(conn->rx.receives, iface->super.port.md, iface->config.own_receives,
                                0, skiff_rc_config_receive_size(&iface->config));
}

void skiff_rc_qp_release(skiff_rc_conn_t *conn)
{
    skiff_rc_qp_destroy(conn->qp);
    if (conn->rx.receives != NULL) {
        skiff_region_destroy(conn->rx.receives->mr);
        free(conn->rx.receives);
        conn->iface->cm.receivers--;
    }
    conn->qp = NULL;
    conn->rx.receives = NULL;
}

void skiff_rc_qp_stop(struct ibv_qp *qp)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    ibv_modify_qp(qp, &attr, IBV_QP_STATE);
}

uint8_t skiff_rc_qp_reads(const skiff_rc_iface_t *iface)
{
    return ucs_min(iface->super.port.md->attr.max_qp_rd_atom, SKIFF_RC_MAX_READS);
}

uint8_t skiff_rc_qp_depth(const skiff_rc_iface_t *iface, uint8_t peer_reads)
{
    int own =
        ucs_min(iface->super.port.md->attr.max_qp_init_rd_atom, (int)skiff_rc_qp_reads(iface));

    return ucs_min(own, (int)peer_reads);
}

struct rdma_conn_param skiff_rc_qp_param(const skiff_rc_iface_t *iface, const struct ibv_qp *qp,
                                         uint8_t peer_reads, const void *data, size_t length)
{
    return (struct rdma_conn_param){.private_data = data,
                                    .private_data_len = length,
                                    .responder_resources = skiff_rc_qp_reads(iface),
                                    .initiator_depth = skiff_rc_qp_depth(iface, peer_reads),
                                    .retry_count = iface->config.retry_count,
                                    .rnr_retry_count = SKIFF_RC_RNR_FOREVER,
                                    .srq = qp->srq != NULL,
                                    .qp_num = qp->qp_num};
}

/* The device counts in powers of two. Take the first that is long enough. */
static uint8_t timeout_code(double seconds)
{
    uint8_t code = 1;

    while (code < SKIFF_RC_TIMEOUT_CODES && SKIFF_RC_TIMEOUT_UNIT * (1U << code) < seconds) {
        code++;
    }
    return code;
}

/* The other end of a QP. */
typedef struct {
    const skiff_address_t *port;
    const skiff_rc_hello_t *hello;
    uint32_t own_psn;
    struct rdma_cm_id *id; /* if it is not NULL, RDMA-CM gives the route and the numbers */
} far_end_t;

static int qp_enter(const skiff_rc_iface_t *iface, struct ibv_qp *qp, const far_end_t *peer,
                    enum ibv_qp_state state, int mask)
{
    const skiff_port_t *port = &iface->super.port;
    enum ibv_mtu mtu = ucs_min(port->address.mtu, peer->port->mtu);
    struct ibv_qp_attr attr = {.qp_state = state,
                               .ah_attr = skiff_port_route(port, peer->port),
                               .path_mtu = mtu,
                               .dest_qp_num = peer->hello->qp_num,
                               .rq_psn = peer->hello->psn,
                               .sq_psn = peer->own_psn};

    if (peer->id != NULL && rdma_init_qp_attr(peer->id, &attr, &mask) != 0) {
        return errno;
    }
    attr.ah_attr.sl = port->service_level != 0 ? port->service_level : attr.ah_attr.sl;
    attr.path_mtu = ucs_min(attr.path_mtu, mtu);
    attr.max_dest_rd_atomic = skiff_rc_qp_reads(iface);
    attr.max_rd_atomic = skiff_rc_qp_depth(iface, peer->hello->reads);
    attr.min_rnr_timer = SKIFF_RC_RNR_TIMER;
    attr.timeout = timeout_code(iface->config.timeout);
    attr.retry_cnt = iface->config.retry_count;

    /* The windows of many peers can add up to more than the shared queue. They then wait. */
    attr.rnr_retry = SKIFF_RC_RNR_FOREVER;
    return ibv_modify_qp(qp, &attr, mask);
}

struct ibv_qp *skiff_rc_qp_create_loopback(const skiff_rc_iface_t *iface)
{
    struct ibv_qp *qp = qp_create_initialized(iface);
    skiff_rc_hello_t hello = {.reads = skiff_rc_qp_reads(iface)};
    const far_end_t self = {.port = &iface->super.port.address, .hello = &hello};
    int error;

    if (qp == NULL) {
        return NULL;
    }
    hello.qp_num = qp->qp_num;
    error = qp_enter(iface, qp, &self, IBV_QPS_RTR, SKIFF_RC_TO_RTR);
    if (error == 0) {
        error = qp_enter(iface, qp, &self, IBV_QPS_RTS, SKIFF_RC_TO_RTS);
    }
    if (error != 0) {
        skiff_rc_qp_destroy(qp);
        errno = error;
        return NULL;
    }
    return qp;
}

/*
 * A device promises order only for a connected QP, and on mlx5 asking takes a firmware command. An
 * iWARP QP is not connected yet at this point, but no iWARP provider makes the promise.
 */
static void ring_choose_framing(skiff_rc_conn_t *conn)
{
    skiff_rc_config_ring(&conn->iface->config,
                         ibv_query_qp_data_in_order(conn->qp, IBV_WR_RDMA_WRITE, 0) == 1,
                         conn->iface->direct, &conn->rx.reader.ring);
}

ucs_status_t skiff_rc_qp_connect(skiff_rc_conn_t *conn, struct rdma_cm_id *id)
{
    const far_end_t peer = {&conn->peer.port, &conn->hello, conn->psn, id};
    const skiff_rc_iface_t *iface = conn->iface;
    const skiff_port_t *port = &iface->super.port;
    int error = qp_enter(iface, conn->qp, &peer, IBV_QPS_RTR, SKIFF_RC_TO_RTR);

    /* On Ethernet that resolves the peer's MAC. When a large job starts, the reply may be lost. */
    if (id == NULL && (error == ETIMEDOUT || error == EHOSTUNREACH)) {
        conn->link.error = error;
        return UCS_ERR_NO_RESOURCE;
    }
    if (error == 0) {
        error = qp_enter(iface, conn->qp, &peer, IBV_QPS_RTS, SKIFF_RC_TO_RTS);
    }
    if (error != 0) {
        skiff_log_call(UCS_LOG_LEVEL_WARN, error,
                       "connect %s (%s) to %s (check the route, and UCX_SKIFF_GID_INDEX)",
                       port->name, skiff_address_text(&port->address).text,
                       skiff_address_text(&conn->peer.port).text);
        return UCS_ERR_UNREACHABLE;
    }
    ring_choose_framing(conn);
    return UCS_OK;
}
