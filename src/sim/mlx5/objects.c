/* The mlx5dv calls, and the life of the queues that they give out. There is no DEVX. */
#include "mlx5.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool mlx5dv_is_supported(struct ibv_device *device)
{
    (void)device;
    return sim_profile()->mlx5;
}

int mlx5dv_query_device(struct ibv_context *ctx_in, struct mlx5dv_context *attrs_out)
{
    (void)ctx_in;
    attrs_out->version = 0;
    attrs_out->flags = 0;
    attrs_out->comp_mask = 0;
    return sim_profile()->mlx5 ? 0 : EOPNOTSUPP;
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *cq_attr,
                                   struct mlx5dv_cq_init_attr *mlx5_cq_attr)
{
    uint64_t mask = mlx5_cq_attr != NULL ? mlx5_cq_attr->comp_mask : 0;
    unsigned size = (mask & MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE) != 0 ? mlx5_cq_attr->cqe_size : 64;
    struct sim_cq *cq;

    if (!sim_profile()->mlx5 || (mask & ~MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE) != 0) {
        return sim_refuse(EOPNOTSUPP);
    }
    if (size != 64 && size != 128) {
        return sim_refuse(sim_rule(EINVAL, "a CQE has 64 or 128 bytes, not %u", size));
    }
    cq = (struct sim_cq *)ibv_create_cq(context, (int)cq_attr->cqe, cq_attr->cq_context,
                                        cq_attr->channel, (int)cq_attr->comp_vector);
    if (cq != NULL) {
        cq->cqe_size = size;
        cq->ignores_overrun = (cq_attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0 &&
                              (cq_attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN) != 0;
    }
    return (struct ibv_cq_ex *)cq;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
                                struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
    uint64_t mask = mlx5_qp_attr != NULL ? mlx5_qp_attr->comp_mask : 0;
    bool names_operations = (qp_attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0;
    struct ibv_qp *qp;

    (void)context;
    if (!sim_profile()->mlx5 || (mask & ~MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) != 0 ||
        (qp_attr->comp_mask & ~IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != IBV_QP_INIT_ATTR_PD) {
        return sim_refuse(EOPNOTSUPP);
    }
    qp = sim_qp_create(qp_attr->pd, (struct ibv_qp_init_attr *)qp_attr,
                       names_operations ? qp_attr->send_ops_flags : SIM_ANY_OPERATION);
    if (qp != NULL && mask != 0 &&
        (mlx5_qp_attr->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE) != 0) {
        ((struct sim_qp *)qp)->scatters = false;
    }
    return qp;
}

static void *queue_alloc(size_t size)
{
    size_t page = getpagesize();
    void *queue = aligned_alloc(page, (size / page + 1) * page);

    return queue != NULL ? memset(queue, 0, size) : NULL;
}

static void rq_release(struct sim_rq *rq)
{
    if (rq->direct != NULL) {
        LIST_REMOVE(rq->direct, link);
        free(rq->direct->wqes);
        free(rq->direct->posted);
        free(rq->direct);
        rq->direct = NULL;
    }
}

static struct sim_direct_rq *rq_give_out(struct sim_rq *rq, unsigned stride)
{
    struct sim_direct_rq *direct = rq->direct;

    if (direct != NULL || (direct = rq->direct = calloc(1, sizeof(*direct))) == NULL) {
        return direct;
    }
    *direct = (struct sim_direct_rq){
        .rq = rq, .count = rq->shared->mask + 1, .stride = stride, .record = &direct->srq_record};
    direct->wqes = queue_alloc((size_t)direct->count * stride);
    direct->posted = calloc(direct->count, sizeof(*direct->posted));
    LIST_INSERT_HEAD(&sim_mlx5.rqs, direct, link);
    if (direct->wqes == NULL || direct->posted == NULL) {
        rq_release(rq);
    }
    return rq->direct;
}

static int srq_give_out(struct sim_srq *srq, struct mlx5dv_srq *out)
{
    bool is_new = srq->rq.direct == NULL;
    struct sim_direct_rq *direct = rq_give_out(
        &srq->rq, sim_power_of_two(SIM_SEGMENT_SIZE + srq->rq.max_sge * SIM_SEGMENT_SIZE));

    if (direct == NULL) {
        return ENOMEM;
    }
    for (size_t i = 0; is_new && i + 1 < direct->count; i++) {
        ((struct mlx5_wqe_srq_next_seg *)(direct->wqes + i * direct->stride))->next_wqe_index =
            htobe16(i + 1);
    }
    out->buf = direct->wqes;
    out->dbrec = direct->record;
    out->stride = direct->stride;
    out->head = 0;
    out->tail = direct->count - 1;
    out->comp_mask &= MLX5DV_SRQ_MASK_SRQN;
    if (out->comp_mask != 0) {
        out->srqn = srq->ibv.handle;
    }
    return 0;
}

static struct sim_direct_qp *sq_give_out(struct sim_qp *qp)
{
    struct sim_direct_qp *direct = qp->direct;

    if (direct != NULL || (direct = calloc(1, sizeof(*direct))) == NULL) {
        return direct;
    }
    direct->qp = qp;
    direct->blocks = queue_alloc((size_t)qp->blocks * MLX5_SEND_WQE_BB);
    if (direct->blocks == NULL || (direct->doorbell = sim_doorbell_attach(direct)) == NULL) {
        free(direct->blocks);
        free(direct);
        return NULL;
    }
    qp->direct = direct;
    return direct;
}

static int qp_give_out(struct sim_qp *qp, struct mlx5dv_qp *out)
{
    struct sim_direct_qp *direct = sq_give_out(qp);
    struct sim_direct_rq *rq;

    if (direct == NULL) {
        return ENOMEM;
    }
    out->dbrec = direct->record;
    out->sq.buf = direct->blocks;
    out->sq.wqe_cnt = qp->blocks;
    out->sq.stride = MLX5_SEND_WQE_BB;
    out->bf.reg = direct->doorbell->halves[0];
    out->bf.size = sim_fabric->options.no_blueflame ? 0 : SIM_BLUEFLAME_SIZE;
    out->comp_mask = 0;
    memset(&out->rq, 0, sizeof(out->rq));
    if (qp->ibv.srq != NULL) {
        return 0;
    }

    rq = rq_give_out(&qp->rq, sim_power_of_two(qp->rq.max_sge) * SIM_SEGMENT_SIZE);
    if (rq == NULL) {
        return ENOMEM;
    }
    rq->qp = qp;
    rq->record = &direct->record[MLX5_RCV_DBR];
    out->rq.buf = rq->wqes;
    out->rq.wqe_cnt = rq->count;
    out->rq.stride = rq->stride;
    return 0;
}

static struct sim_direct_cq *direct_cq_create(struct sim_cq *cq)
{
    struct sim_direct_cq *direct = calloc(1, sizeof(*direct));
    uint32_t count = sim_power_of_two(cq->ibv.cqe + 1);
    char *cqes = queue_alloc((size_t)count * cq->cqe_size);

    if (direct == NULL || cqes == NULL) {
        free(direct);
        free(cqes);
        return NULL;
    }
    *direct = (struct sim_direct_cq){.cq = cq, .cqes = cqes, .count = count};
    for (size_t i = 1; i <= count; i++) {
        ((struct mlx5_cqe64 *)(cqes + i * cq->cqe_size) - 1)->op_own = MLX5_CQE_INVALID << 4;
    }
    LIST_INSERT_HEAD(&sim_mlx5.cqs, direct, link);
    return direct;
}

static int cq_give_out(struct sim_cq *cq, struct mlx5dv_cq *out)
{
    if (cq->direct == NULL && (cq->direct = direct_cq_create(cq)) == NULL) {
        return ENOMEM;
    }
    *out = (struct mlx5dv_cq){.buf = cq->direct->cqes,
                              .dbrec = cq->direct->record,
                              .cqe_cnt = cq->direct->count,
                              .cqe_size = cq->cqe_size,
                              .cq_uar = cq->direct->uar,
                              .cqn = cq->ibv.handle};
    return 0;
}

static void ah_give_out(struct sim_ah *ah, struct mlx5dv_ah *out)
{
    struct mlx5_wqe_av *av = (void *)ah->address_vector;
    const struct ibv_ah_attr *attr = &ah->attr;

    _Static_assert(sizeof(*av) == sizeof(ah->address_vector), "it has room for one");
    *av = (struct mlx5_wqe_av){.stat_rate_sl = attr->sl, .rlid = htobe16(attr->dlid)};
    if (attr->is_global) {
        av->tclass = attr->grh.traffic_class;
        av->hop_limit = attr->grh.hop_limit;
        av->grh_gid_fl = htobe32(1U << 30 | (uint32_t)attr->grh.sgid_index << 20);
        memcpy(av->rgid, attr->grh.dgid.raw, sizeof(av->rgid));
    }
    *out = (struct mlx5dv_ah){.av = av};
}

int mlx5dv_init_obj(struct mlx5dv_obj *obj, uint64_t obj_type)
{
    const uint64_t known = MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ | MLX5DV_OBJ_AH;
    int error = 0;

    if (!sim_profile()->mlx5 || (obj_type & ~known) != 0) {
        return EOPNOTSUPP;
    }
    pthread_mutex_lock(&sim_mlx5.lock);
    sim_mlx5_start();
    if ((obj_type & MLX5DV_OBJ_QP) != 0) {
        error = qp_give_out((struct sim_qp *)obj->qp.in, obj->qp.out);
    }
    if (error == 0 && (obj_type & MLX5DV_OBJ_CQ) != 0) {
        error = cq_give_out((struct sim_cq *)obj->cq.in, obj->cq.out);
    }
    if (error == 0 && (obj_type & MLX5DV_OBJ_SRQ) != 0) {
        error = srq_give_out((struct sim_srq *)obj->srq.in, obj->srq.out);
    }
    if ((obj_type & MLX5DV_OBJ_AH) != 0) {
        ah_give_out((struct sim_ah *)obj->ah.in, obj->ah.out);
    }
    pthread_mutex_unlock(&sim_mlx5.lock);
    return error;
}

/* The provider clears the doorbell records of a QP that is reset, and its queues start over. */
void sim_mlx5_reset_qp(struct sim_qp *qp)
{
    struct sim_direct_qp *direct = qp->direct;
    struct sim_direct_rq *rq = qp->rq.direct;

    if (direct == NULL) {
        return;
    }
    sim_mlx5_step();
    pthread_mutex_lock(&sim_mlx5.lock);
    memset(direct->record, 0, sizeof(direct->record));
    direct->rung = direct->consumed = 0;
    if (rq != NULL) {
        memset(rq->posted, 0, rq->count * sizeof(*rq->posted));
        rq->fetched = rq->next = 0;
    }
    pthread_mutex_unlock(&sim_mlx5.lock);
}

/*
 * The QP's completions are all in the CQ before it goes, and stay there: the provider does not
 * clean a CQ that it has given out.
 */
void sim_mlx5_release_qp(struct sim_qp *qp)
{
    struct sim_direct_qp *direct = qp->direct;
    struct sim_direct_cq *cq;

    if (direct == NULL) {
        return;
    }
    pthread_mutex_lock(&sim_mlx5.lock);
    sim_lock(&qp->shared->lock);
    qp->shared->state = IBV_QPS_RESET; /* so that nothing more arrives */
    sim_unlock(&qp->shared->lock);
    LIST_FOREACH (cq, &sim_mlx5.cqs, link) {
        sim_cqes_write(cq);
    }
    sim_doorbell_detach(direct);
    rq_release(&qp->rq);
    qp->direct = NULL;
    pthread_mutex_unlock(&sim_mlx5.lock);
    free(direct->blocks);
    free(direct);
}

void sim_mlx5_release_srq(struct sim_srq *srq)
{
    pthread_mutex_lock(&sim_mlx5.lock);
    rq_release(&srq->rq);
    pthread_mutex_unlock(&sim_mlx5.lock);
}

void sim_mlx5_release_cq(struct sim_cq *cq)
{
    if (cq->direct != NULL) {
        pthread_mutex_lock(&sim_mlx5.lock);
        LIST_REMOVE(cq->direct, link);
        pthread_mutex_unlock(&sim_mlx5.lock);
        free(cq->direct->cqes);
        free(cq->direct);
    }
}
