/* Receive queues, shared or a queue pair's own. The owner appends; senders take under a lock. */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

int sim_rq_create(struct sim_rq *rq, uint32_t max_wr, uint32_t max_sge)
{
    const struct sim_limits *max = &sim_profile()->max;

    if (max_wr > max->wr || max_sge > max->sge) {
        return sim_rule(EINVAL, "a receive queue has at most %u requests of %u parts, not %u of %u",
                        max->wr, max->sge, max_wr, max_sge);
    }
    rq->max_sge = max_sge;
    rq->shared = sim_queue_create(SIM_RQ, rq, max_wr,
                                  sizeof(struct sim_receive) + max_sge * sizeof(struct ibv_sge));
    return rq->shared != NULL ? 0 : ENOMEM;
}

int sim_rq_append(struct sim_rq *rq, const struct ibv_recv_wr *wr)
{
    struct sim_shared_queue *queue = rq->shared;
    uint32_t count = atomic_load_explicit(&queue->owner_count, memory_order_relaxed);
    struct sim_receive *entry = sim_queue_entry(queue, count);

    if ((uint32_t)wr->num_sge > rq->max_sge) {
        return sim_rule(EINVAL, "a receive on this queue has at most %u parts, not %d", rq->max_sge,
                        wr->num_sge);
    }
    if (count - rq->taken_cache == queue->capacity) {
        rq->taken_cache = atomic_load_explicit(&queue->remote_count, memory_order_acquire);
        if (count - rq->taken_cache == queue->capacity) {
            return sim_rule(ENOMEM, "a receive queue must not overrun: all %u slots are in use",
                            queue->capacity);
        }
    }

    entry->wr_id = wr->wr_id;
    entry->num_sge = wr->num_sge;
    for (int i = 0; i < wr->num_sge; i++) {
        entry->sge[i] = wr->sg_list[i];
    }
    atomic_store_explicit(&entry->number, count + 1, memory_order_release);
    atomic_store_explicit(&queue->owner_count, count + 1, memory_order_relaxed);
    sim_count(SIM_COUNT_RECVS, 1);
    return 0;
}

static int rq_post(struct sim_rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    int error = 0;

    if (rq->direct != NULL) {
        *bad_wr = wr;
        return sim_rule(EINVAL, "verbs must not post to a receive queue that mlx5dv has given out");
    }
    sim_count(SIM_COUNT_RECV_POSTS, 1);
    sim_lock(&rq->lock);
    while (wr != NULL && (error = sim_rq_append(rq, wr)) == 0) {
        wr = wr->next;
    }
    sim_unlock(&rq->lock);
    if (error != 0) {
        *bad_wr = wr;
    }
    return error;
}

bool sim_rq_take(const struct sim_shared_qp *qp, uint64_t *wr_id, struct ibv_sge *sge, int *num_sge)
{
    struct sim_shared_queue *queue = &sim_slot(SIM_RQ, qp->rq)->queue;
    const struct sim_receive *entry;
    uint32_t count;
    bool posted;

    sim_lock(&queue->lock);
    count = atomic_load_explicit(&queue->remote_count, memory_order_relaxed);
    entry = sim_queue_entry(queue, count);
    posted = atomic_load_explicit(&entry->number, memory_order_acquire) == count + 1;
    if (posted) {
        *wr_id = entry->wr_id;
        *num_sge = (int)entry->num_sge;
        memcpy(sge, entry->sge, entry->num_sge * sizeof(*sge));
        atomic_store_explicit(&queue->remote_count, count + 1, memory_order_release);
    }
    sim_unlock(&queue->lock);
    return posted;
}

void sim_rq_flush(const struct sim_shared_qp *qp)
{
    struct ibv_wc wc = {.status = IBV_WC_WR_FLUSH_ERR, .opcode = IBV_WC_RECV, .qp_num = qp->qp_num};
    struct ibv_sge sge[SIM_MAX_SGE];
    int num_sge;

    while (sim_rq_take(qp, &wc.wr_id, sge, &num_sge)) {
        sim_cq_push(qp->recv_cq, &wc, 0, true);
    }
}

/* After a post: either whoever fails the QP sees the new receive, or this sees the failure. */
void sim_rq_flush_if_failed(struct sim_qp *qp)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (qp->shared->state == IBV_QPS_ERR) {
        sim_lock(&qp->shared->lock);
        sim_rq_flush(qp->shared);
        sim_unlock(&qp->shared->lock);
    }
}

int sim_post_recv(struct ibv_qp *ibv_qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    struct sim_qp *qp = (struct sim_qp *)ibv_qp;
    int error;

    if (ibv_qp->srq != NULL || qp->shared->state == IBV_QPS_RESET) {
        *bad_wr = wr;
        return sim_rule(EINVAL, "a receive needs a queue pair that %s",
                        ibv_qp->srq != NULL ? "has no SRQ" : "has left the RESET state");
    }
    if (ibv_qp->state == IBV_QPS_ERR && sim_profile()->efa) {
        *bad_wr = wr;
        return sim_rule(EINVAL, "on EFA a queue pair in state ERR takes no receives");
    }
    error = rq_post(&qp->rq, wr, bad_wr);
    sim_rq_flush_if_failed(qp);
    return error;
}

int sim_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    return rq_post(&((struct sim_srq *)srq)->rq, wr, bad_wr);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    struct sim_srq *srq = sim_profile()->no_srq ? sim_refuse(EOPNOTSUPP) : calloc(1, sizeof(*srq));
    struct ibv_srq_attr *attr = &srq_init_attr->attr;
    int error;

    if (srq == NULL) {
        return NULL;
    }
    if (sim_profile()->mlx5 && attr->max_wr <= sim_profile()->max.wr) {
        /* There an SRQ is a list with a spare WQE at its tail, and a power of two in all. */
        attr->max_wr = sim_power_of_two(attr->max_wr + 1) - 1;
    }
    error = sim_rq_create(&srq->rq, attr->max_wr, attr->max_sge);
    if (error != 0) {
        free(srq);
        return sim_refuse(error);
    }
    srq->ibv.context = pd->context;
    srq->ibv.srq_context = srq_init_attr->srq_context;
    srq->ibv.pd = pd;
    srq->ibv.handle = srq->rq.shared->head.index;
    ((struct sim_pd *)pd)->users++;
    return &srq->ibv;
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    const struct sim_rq *rq = &((struct sim_srq *)srq)->rq;

    *srq_attr = (struct ibv_srq_attr){.max_wr = rq->shared->capacity, .max_sge = rq->max_sge};
    return 0;
}

int ibv_destroy_srq(struct ibv_srq *ibv_srq)
{
    struct sim_srq *srq = (struct sim_srq *)ibv_srq;

    if (srq->users != 0) {
        return sim_rule(EBUSY, "a shared receive queue must outlive its queue pairs");
    }
    sim_mlx5_release_srq(srq);
    sim_queue_destroy(srq->rq.shared);
    ((struct sim_pd *)ibv_srq->pd)->users--;
    free(srq);
    return 0;
}
