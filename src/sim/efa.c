/* The rules of Amazon's Elastic Fabric Adapter that other devices do not have. */
#include "sim.h"

#define SIM_EFA_ATTRIBUTES                                                                         \
    (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_SQ_PSN)

int sim_efa_size_queues(struct ibv_qp_cap *cap)
{
    if (cap->max_recv_sge == 0) {
        return sim_rule(EINVAL, "on EFA max_recv_sge must not be 0: the provider divides by it");
    }
    cap->max_send_wr = sim_power_of_two(cap->max_send_wr);
    if (cap->max_recv_wr <= sim_profile()->max.wr) {
        cap->max_recv_wr = sim_power_of_two(cap->max_recv_wr);
    }
    return 0;
}

static int mask_check(int mask, int known)
{
    if ((mask & ~known) != 0) {
        return sim_rule(EOPNOTSUPP, "on EFA this call does not take the attributes 0x%x",
                        mask & ~known);
    }
    return 0;
}

int sim_efa_modify_check(const struct ibv_qp_attr *attr, int mask)
{
    if ((mask & IBV_QP_PKEY_INDEX) != 0 && attr->pkey_index != 0) {
        return sim_rule(EOPNOTSUPP, "on EFA pkey_index must be 0, not %u", attr->pkey_index);
    }
    return mask_check(mask, SIM_EFA_ATTRIBUTES | IBV_QP_CUR_STATE);
}

int sim_efa_query_check(int mask)
{
    return mask_check(mask, SIM_EFA_ATTRIBUTES | IBV_QP_CAP);
}

int sim_efa_send_check(const struct sim_qp *qp, const struct ibv_send_wr *wr)
{
    unsigned others = wr->send_flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE);

    if (qp->ibv.state == IBV_QPS_ERR) {
        return sim_rule(EINVAL, "on EFA a queue pair in state ERR takes no sends");
    }
    if (!qp->signal_all && (wr->send_flags & IBV_SEND_SIGNALED) == 0) {
        return sim_rule(EINVAL, "on EFA every send must be signalled");
    }
    if (others != 0) {
        return sim_rule(EINVAL, "on EFA a send cannot have the flags 0x%x", others);
    }
    return 0;
}
