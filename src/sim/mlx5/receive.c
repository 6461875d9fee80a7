/* Direct receive queues: follows the doorbell record, and posts each WQE to the device proper. */
#include "mlx5.h"

/* Returns the rule that the next WQE breaks, or NULL after posting it. */
static const char *wqe_fetch(struct sim_direct_rq *direct)
{
    const char *wqe = direct->wqes + (size_t)direct->next * direct->stride;
    const struct mlx5_wqe_srq_next_seg *link = direct->qp == NULL ? (const void *)wqe : NULL;
    const struct mlx5_wqe_data_seg *segments = link != NULL ? (const void *)(link + 1) : wqe;
    unsigned next =
        link != NULL ? be16toh(link->next_wqe_index) : (direct->next + 1U) % direct->count;
    struct ibv_sge sge[SIM_MAX_SGE];
    struct ibv_recv_wr wr = {.wr_id = direct->next, .sg_list = sge};

    for (const struct mlx5_wqe_data_seg *segment = segments;
         (unsigned)wr.num_sge < direct->rq->max_sge && be32toh(segment->lkey) != MLX5_INVALID_LKEY;
         segment++) {
        sge[wr.num_sge++] = (struct ibv_sge){be64toh(segment->addr), be32toh(segment->byte_count),
                                             be32toh(segment->lkey)};
    }
    if (wr.num_sge == 0 || sge[0].length == 0) {
        return "a receive WQE needs a buffer";
    }
    if (direct->posted[direct->next].length != 0) {
        return "a receive WQE must not be posted again before it has a CQE";
    }
    if (next >= direct->count) {
        return "an SRQ's WQE must link to another of its WQEs";
    }
    if (sim_rq_append(direct->rq, &wr) != 0) {
        return "a receive queue must not overrun";
    }
    direct->posted[direct->next] = sge[0];
    direct->next = next;
    return NULL;
}

bool sim_receives_fetch(struct sim_direct_rq *direct)
{
    uint16_t recorded = be32toh(__atomic_load_n(direct->record, __ATOMIC_ACQUIRE));

    if (direct->fetched == recorded || direct->broken) {
        return false;
    }
    for (; direct->fetched != recorded; direct->fetched++) {
        const char *broken = wqe_fetch(direct);

        if (broken != NULL) {
            sim_say("%s: WQE %u. The queue takes no further receive", broken, direct->next);
            direct->broken = true;
            break;
        }
    }
    if (direct->qp != NULL) {
        sim_rq_flush_if_failed(direct->qp);
    }
    return true;
}
