#include "qp.h"

#include "uct/verbs/error.h"

#define SKIFF_RC_MAX_READS     16
#define SKIFF_RC_RNR_TIMER     12 /* the code for 0.64 ms */
#define SKIFF_RC_RNR_FOREVER   7
#define SKIFF_RC_TIMEOUT_UNIT  4.096e-6
#define SKIFF_RC_TIMEOUT_CODES 31

static struct ibv_qp *qp_create(skiff_rc_iface_t *iface, skiff_qp_events_t *events)
{
    struct ibv_qp_init_attr init = {.qp_context = events,
                                    .send_cq = iface->cq.cq,
                                    .recv_cq = iface->cq.cq,
                                    .srq = iface->receives.srq,
                                    .qp_type = IBV_QPT_RC,
                                    .cap = {.max_send_wr = iface->config.tx_queue_len,
                                            .max_send_sge = iface->tx.max_sge,
                                            .max_inline_data = iface->tx.max_inline}};

    return ibv_create_qp(iface->super.port.md->pd, &init);
}

ucs_status_t skiff_rc_qp_find_limits(skiff_rc_iface_t *iface)
{
    skiff_qp_events_t events;
    struct ibv_qp *qp;

    iface->tx.max_sge = ucs_min(iface->super.port.md->attr.max_sge, SKIFF_RC_MAX_SGE);
    iface->tx.max_inline = iface->config.tx_inline;
    while ((qp = qp_create(iface, &events)) == NULL && iface->tx.max_inline != 0) {
        iface->tx.max_inline = skiff_inline_step_down(iface->tx.max_inline);
    }
    if (qp == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno,
                                 "create an RC queue pair of UCX_SKIFF_RC_TX_QUEUE_LEN=%u on %s",
                                 iface->config.tx_queue_len, iface->super.port.name);
    }
    ibv_destroy_qp(qp);
    return UCS_OK;
}

ucs_status_t skiff_rc_qp_create(skiff_rc_conn_t *conn)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = conn->iface->super.port.number,
                               .pkey_index = conn->iface->super.port.pkey_index,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ};
    int error;

    conn->qp = qp_create(conn->iface, &conn->events);
    error =
        conn->qp == NULL
            ? errno
            : ibv_modify_qp(conn->qp, &attr,
                            IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    return error == 0 ? UCS_OK
                      : skiff_call_failed(UCS_LOG_LEVEL_ERROR, error,
                                          "create a queue pair on %s for the peer at %s",
                                          conn->iface->super.port.name,
                                          skiff_address_text(&conn->peer.port).text);
}

uint8_t skiff_rc_qp_reads(const skiff_rc_iface_t *iface)
{
    return ucs_min(iface->super.port.md->attr.max_qp_rd_atom, SKIFF_RC_MAX_READS);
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

int skiff_rc_qp_connect(skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_t *iface = conn->iface;
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = skiff_port_route(&iface->super.port, &conn->peer.port),
        .path_mtu = ucs_min(iface->super.port.address.mtu, conn->peer.port.mtu),
        .dest_qp_num = conn->hello.qp_num,
        .rq_psn = conn->hello.psn,
        .max_dest_rd_atomic = skiff_rc_qp_reads(iface),
        .min_rnr_timer = SKIFF_RC_RNR_TIMER,
        .sq_psn = conn->psn,
        .timeout = timeout_code(iface->config.timeout),
        .retry_cnt = iface->config.retry_count,
        /* The windows of many peers can add up to more than the shared queue. They then wait. */
        .rnr_retry = SKIFF_RC_RNR_FOREVER,
        .max_rd_atomic =
            ucs_min(iface->super.port.md->attr.max_qp_init_rd_atom, (int)conn->hello.reads),
    };
    int error = ibv_modify_qp(conn->qp, &attr,
                              IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    if (error != 0) {
        return error;
    }
    attr.qp_state = IBV_QPS_RTS;
    return ibv_modify_qp(conn->qp, &attr,
                         IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                             IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}
