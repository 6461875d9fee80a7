#include "udqp.h"

#include "error.h"

#include <sys/mman.h>

static const char purpose[] = "receive buffers";

static int udqp_start(struct ibv_qp *qp, const skiff_port_t *port, uint32_t qkey)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = port->number,
                               .pkey_index = port->pkey_index,
                               .qkey = qkey};
    int error =
        ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

    if (error == 0) {
        attr.qp_state = IBV_QPS_RTR;
        error = ibv_modify_qp(qp, &attr, IBV_QP_STATE);
    }
    if (error == 0) {
        attr.qp_state = IBV_QPS_RTS;
        error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
    }
    return error;
}

static struct ibv_qp *udqp_create(skiff_udqp_t *udqp, const skiff_port_t *port,
                                  const skiff_udqp_params_t *params)
{
    struct ibv_qp_init_attr init = {.send_cq = udqp->cq.cq,
                                    .recv_cq = udqp->cq.cq,
                                    .qp_type = IBV_QPT_UD,
                                    .cap = {.max_send_wr = params->sends,
                                            .max_recv_wr = params->receives,
                                            .max_send_sge = 1,
                                            .max_recv_sge = 1,
                                            .max_inline_data = udqp->max_inline}};
    struct ibv_qp *qp = ibv_create_qp(port->md->pd, &init);

    if (qp != NULL) { /* hfi1 and hns succeed, and grant less */
        udqp->max_inline = ucs_min(udqp->max_inline, init.cap.max_inline_data);
    }
    return qp;
}

static struct ibv_cq *cq_create_perhaps_without_events(struct ibv_context *context, unsigned size,
                                                       struct ibv_comp_channel *channel)
{
    struct ibv_cq *cq = ibv_create_cq(context, (int)size, NULL, channel, 0);

    return cq == NULL && errno == EOPNOTSUPP ? ibv_create_cq(context, (int)size, NULL, NULL, 0)
                                             : cq;
}

static size_t buffer_stride(const skiff_udqp_params_t *params)
{
    return skiff_align_up(params->headroom + sizeof(struct ibv_grh) + params->mtu,
                          SKIFF_CACHE_LINE);
}

/* The new region covers the earlier buffers too, so that all are reposted with one key. */
static ucs_status_t receives_extend(skiff_udqp_t *udqp, skiff_md_t *md, unsigned count)
{
    size_t stride = buffer_stride(&udqp->params);
    unsigned before = udqp->buffers;
    struct ibv_mr *mr;
    ucs_status_t status = skiff_pages_register(
        md, udqp->pages, count * stride, IBV_ACCESS_LOCAL_WRITE, UCS_LOG_LEVEL_ERROR, purpose, &mr);

    if (status != UCS_OK) {
        return status;
    }
    udqp->first_mr = udqp->receives.mr;
    udqp->receives.mr = mr;
    udqp->buffers = count;
    if (before != 0 && (status = skiff_recv_pool_post(&udqp->receives)) != UCS_OK) {
        return status;
    }
    skiff_recv_pool_prepare(&udqp->receives, count, sizeof(struct ibv_grh) + udqp->params.mtu,
                            mr->lkey);
    return skiff_recv_pool_add(&udqp->receives,
                               (char *)udqp->pages + before * stride + udqp->params.headroom,
                               count - before, stride);
}

ucs_status_t skiff_udqp_grow(skiff_udqp_t *udqp, skiff_md_t *md)
{
    return udqp->buffers < udqp->params.receives ? receives_extend(udqp, md, udqp->params.receives)
                                                 : UCS_OK;
}

ucs_status_t skiff_udqp_init(skiff_udqp_t *udqp, const skiff_port_t *port,
                             const skiff_udqp_params_t *params)
{
    ucs_status_t status =
        skiff_cq_init(&udqp->cq, port->md, params->sends + params->receives,
                      params->events_optional ? cq_create_perhaps_without_events : NULL);
    int error;

    if (status != UCS_OK) {
        return status;
    }
    udqp->max_inline = params->max_inline;
    while ((udqp->qp = udqp_create(udqp, port, params)) == NULL && udqp->max_inline != 0) {
        udqp->max_inline = skiff_inline_step_down(udqp->max_inline);
    }
    error = udqp->qp != NULL ? udqp_start(udqp->qp, port, params->qkey) : errno;
    if (error != 0) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "set up a UD queue pair on %s",
                                 port->name);
    }

    udqp->receives.qp = udqp->qp;
    udqp->params = *params;
    status = skiff_pages_map(port->md, params->receives * buffer_stride(params),
                             IBV_ACCESS_LOCAL_WRITE, UCS_LOG_LEVEL_ERROR, purpose, &udqp->pages);
    if (status != UCS_OK) {
        return status;
    }
    return receives_extend(udqp, port->md,
                           params->starts_small
                               ? ucs_min(params->receives, SKIFF_UDQP_FIRST_RECEIVES)
                               : params->receives);
}

void skiff_udqp_cleanup(skiff_udqp_t *udqp)
{
    if (udqp->qp != NULL) {
        ibv_destroy_qp(udqp->qp);
    }
    skiff_pages_deregister(udqp->first_mr);
    skiff_pages_deregister(udqp->receives.mr);
    if (udqp->pages != NULL) {
        munmap(udqp->pages, udqp->params.receives * buffer_stride(&udqp->params));
    }
    skiff_cq_cleanup(&udqp->cq);
    memset(udqp, 0, sizeof(*udqp));
}
