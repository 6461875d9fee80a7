/* Queue pairs: creation, the state machine, and destruction. */
#include "sim.h"

#include <stdlib.h>

#define RC_LIVE (IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER)
#define UD_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)

#define PSN_MASK 0xffffff

/* The legal moves, beside those to RESET and ERR, with the attributes that each takes. */
static const struct transition {
    enum ibv_qp_type type;
    enum ibv_qp_state from;
    enum ibv_qp_state to;
    int required;
    int optional;
} transitions[] = {
    {IBV_QPT_RC, IBV_QPS_RESET, IBV_QPS_INIT, SIM_RC_INIT, 0},
    {IBV_QPT_RC, IBV_QPS_INIT, IBV_QPS_INIT, 0, SIM_RC_INIT},
    {IBV_QPT_RC, IBV_QPS_INIT, IBV_QPS_RTR, SIM_RC_RTR, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {IBV_QPT_RC, IBV_QPS_RTR, IBV_QPS_RTS, SIM_RC_RTS, RC_LIVE},
    {IBV_QPT_RC, IBV_QPS_RTS, IBV_QPS_RTS, 0, RC_LIVE},
    {IBV_QPT_UD, IBV_QPS_RESET, IBV_QPS_INIT, UD_INIT, 0},
    {IBV_QPT_UD, IBV_QPS_INIT, IBV_QPS_INIT, 0, UD_INIT},
    {IBV_QPT_UD, IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {IBV_QPT_UD, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_QKEY},
    {IBV_QPT_UD, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_QKEY},
};

static const char *state_name(enum ibv_qp_state state)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

    return state <= IBV_QPS_ERR ? names[state] : "an unknown state";
}

static bool has_type(enum ibv_qp_type type)
{
    return (type == IBV_QPT_RC && !sim_profile()->efa) ||
           (type == IBV_QPT_UD && !sim_profile()->no_ud);
}

/* Where the device grants other sizes than were asked for, this writes them back. */
static int creation_check(const struct ibv_context *context, struct ibv_qp_init_attr *init)
{
    struct ibv_qp_cap *cap = &init->cap;
    const struct sim_limits *max = &sim_profile()->max;

    if (!has_type(init->qp_type)) {
        return EOPNOTSUPP;
    }
    if (sim_ports_are_all_broken(context)) {
        return EIO;
    }
    if (init->send_cq == NULL || init->recv_cq == NULL) {
        return sim_rule(EINVAL, "a queue pair needs a send and a receive completion queue");
    }
    if (cap->max_send_wr > max->wr || cap->max_send_sge > max->sge) {
        return sim_rule(EINVAL, "a send queue has at most %u requests of %u parts, not %u of %u",
                        max->wr, max->sge, cap->max_send_wr, cap->max_send_sge);
    }
    if (cap->max_inline_data > max->inline_data) {
        if (!sim_profile()->trims_inline) {
            /*
             * No line: verbs has no query for this limit, so trying is the proper way to find it.
             */
            return EINVAL;
        }
        cap->max_inline_data = max->inline_data;
    }
    return sim_profile()->efa ? sim_efa_size_queues(cap) : 0;
}

static void qp_add_users(struct ibv_qp *qp, int change)
{
    ((struct sim_pd *)qp->pd)->users += change;
    ((struct sim_cq *)qp->send_cq)->users += change;
    ((struct sim_cq *)qp->recv_cq)->users += change;
    if (qp->srq != NULL) {
        ((struct sim_srq *)qp->srq)->users += change;
    }
}

/* The size that rdma-core's mlx5 provider gives a send queue: room for the largest WQE in each
 * slot. */
static unsigned send_queue_blocks(const struct ibv_qp_init_attr *init, uint64_t operations)
{
    const struct ibv_qp_cap *cap = &init->cap;
    unsigned inlined = cap->max_inline_data != 0 ? (4 + cap->max_inline_data + 15) / 16 * 16 : 0;
    unsigned gathered = cap->max_send_sge * 16;
    unsigned headers = 16;

    if (init->qp_type == IBV_QPT_UD) {
        headers = 64;
    } else if ((operations & (IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV)) != 0) {
        headers = 192;
    } else if ((operations &
                (IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)) != 0) {
        headers = 48;
    } else if ((operations & ~(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)) != 0) {
        headers = 32;
    }
    return sim_power_of_two(cap->max_send_wr *
                            ((headers + (inlined > gathered ? inlined : gathered) + 63) / 64));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    return sim_qp_create(pd, qp_init_attr, SIM_ANY_OPERATION);
}

struct ibv_qp *sim_qp_create(struct ibv_pd *ibv_pd, struct ibv_qp_init_attr *init,
                             uint64_t operations)
{
    struct sim_pd *pd = sim_pd_base(ibv_pd);
    int error = creation_check(ibv_pd->context, init);
    struct sim_qp *qp = error != 0 ? sim_refuse(error) : calloc(1, sizeof(*qp));
    union sim_slot *slot = qp != NULL ? sim_slot_alloc(SIM_QP, qp) : NULL;

    if (slot == NULL) {
        free(qp);
        return NULL;
    }
    if (init->srq == NULL) {
        if (sim_profile()->mlx5 && init->cap.max_recv_wr < sim_profile()->max.wr / 2) {
            init->cap.max_recv_wr = sim_power_of_two(init->cap.max_recv_wr);
        }
        error = sim_rq_create(&qp->rq, init->cap.max_recv_wr, init->cap.max_recv_sge);
        if (error != 0) {
            sim_slot_free(&slot->head);
            free(qp);
            return sim_refuse(error);
        }
    }

    sim_firmware_wait();
    qp->ibv.context = ibv_pd->context;
    qp->ibv.qp_context = init->qp_context;
    qp->ibv.pd = ibv_pd;
    qp->ibv.send_cq = init->send_cq;
    qp->ibv.recv_cq = init->recv_cq;
    qp->ibv.srq = init->srq;
    qp->ibv.qp_type = init->qp_type;
    qp->ibv.qp_num = slot->head.generation % 256 * SIM_MAX_OBJECTS + slot->head.index;
    qp->attr.cap = init->cap;
    qp->signal_all = init->sq_sig_all;
    if (sim_profile()->mlx5) {
        qp->scatters = init->qp_type == IBV_QPT_RC;
        qp->blocks = send_queue_blocks(init, operations);
    }
    STAILQ_INIT(&qp->queued);
    STAILQ_INIT(&qp->open);
    TAILQ_INIT(&qp->held);
    TAILQ_INIT(&qp->delayed);

    qp->shared = &slot->qp;
    slot->qp.type = init->qp_type;
    slot->qp.async = sim_pipe_of(ibv_pd->context->async_fd);
    slot->qp.pd = ibv_pd->handle;
    slot->qp.send_cq = init->send_cq->handle;
    slot->qp.recv_cq = init->recv_cq->handle;
    slot->qp.has_srq = init->srq != NULL;
    slot->qp.rq = init->srq != NULL ? init->srq->handle : qp->rq.shared->head.index;
    slot->qp.qp_num = qp->ibv.qp_num;

    qp_add_users(&qp->ibv, 1);
    sim_count(SIM_COUNT_QPS, 1);
    sim_count(SIM_COUNT_THREAD_DOMAIN_QPS, ((struct sim_pd *)ibv_pd)->td != NULL);
    sim_lock(&pd->lock);
    LIST_INSERT_HEAD(&pd->qps, qp, pd_link);
    sim_unlock(&pd->lock);
    return &qp->ibv;
}

void sim_qp_fail(struct sim_shared_qp *qp)
{
    if (atomic_exchange(&qp->state, IBV_QPS_ERR) == IBV_QPS_ERR) {
        return;
    }
    if (qp->has_srq) {
        sim_event_raise(&qp->head, SIM_QP, qp->async, IBV_EVENT_QP_LAST_WQE_REACHED);
    } else {
        sim_rq_flush(qp);
    }
}

static int transition_check(const struct sim_qp *qp, enum ibv_qp_state to, int mask)
{
    enum ibv_qp_state from = qp->shared->state;
    struct transition move = {.to = IBV_QPS_UNKNOWN};

    if (sim_profile()->iwarp) { /* only RDMA-CM can connect it */
        return to != IBV_QPS_RTS || from == IBV_QPS_RTS
                   ? 0
                   : sim_rule(EINVAL, "on iWARP a queue pair is connected through RDMA-CM");
    }
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR) {
        move.to = to;
    }
    for (size_t i = 0; i < sizeof(transitions) / sizeof(transitions[0]); i++) {
        if (transitions[i].type == qp->ibv.qp_type && transitions[i].from == from &&
            transitions[i].to == to) {
            move = transitions[i];
        }
    }

    mask &= ~(IBV_QP_STATE | IBV_QP_CUR_STATE);
    if (move.to == IBV_QPS_UNKNOWN) {
        return sim_rule(EINVAL, "a queue pair cannot go from state %s to %s", state_name(from),
                        state_name(to));
    }
    if ((mask & ~move.optional) != move.required) {
        return sim_rule(EINVAL,
                        "going from state %s to %s takes the attributes 0x%x: 0x%x are missing and "
                        "0x%x not allowed",
                        state_name(from), state_name(to), move.required, move.required & ~mask,
                        mask & ~(move.required | move.optional));
    }
    return 0;
}

static int values_check(const struct sim_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
    const struct {
        int bit;
        const char *name;
        unsigned value;
        unsigned min;
        unsigned max;
    } limits[] = {
        {IBV_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0, sim_pkey_count() - 1},
        {IBV_QP_PATH_MTU, "path_mtu", attr->path_mtu, IBV_MTU_256, sim_port(qp->shared->port)->mtu},
        {IBV_QP_TIMEOUT, "timeout", attr->timeout, 0, 31},
        {IBV_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 0, 7},
        {IBV_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 0, 7},
        {IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 0, 31},
        {IBV_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic, 0, SIM_MAX_RD_ATOMIC},
        {IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr->max_dest_rd_atomic, 0,
         SIM_MAX_RD_ATOMIC},
    };

    for (size_t i = 0; i < sizeof(limits) / sizeof(limits[0]); i++) {
        if ((mask & limits[i].bit) != 0 &&
            (limits[i].value < limits[i].min || limits[i].value > limits[i].max)) {
            return sim_rule(EINVAL, "%s must be from %u to %u, not %u", limits[i].name,
                            limits[i].min, limits[i].max, limits[i].value);
        }
    }
    if ((mask & IBV_QP_PORT) != 0 && sim_port_find(qp->ibv.context, attr->port_num) < 0) {
        return sim_rule(EINVAL, "this device has no port %u", attr->port_num);
    }
    return (mask & IBV_QP_AV) != 0 ? sim_address_check(qp->ibv.context, &attr->ah_attr) : 0;
}

static void attributes_store(struct sim_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
#define STORE(bit, field) (qp->attr.field = (mask & (bit)) != 0 ? attr->field : qp->attr.field)
    STORE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
    STORE(IBV_QP_PORT, port_num);
    STORE(IBV_QP_PKEY_INDEX, pkey_index);
    STORE(IBV_QP_QKEY, qkey);
    STORE(IBV_QP_AV, ah_attr);
    STORE(IBV_QP_PATH_MTU, path_mtu);
    STORE(IBV_QP_TIMEOUT, timeout);
    STORE(IBV_QP_RETRY_CNT, retry_cnt);
    STORE(IBV_QP_RNR_RETRY, rnr_retry);
    STORE(IBV_QP_RQ_PSN, rq_psn);
    STORE(IBV_QP_SQ_PSN, sq_psn);
    STORE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
    STORE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    STORE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
    STORE(IBV_QP_DEST_QPN, dest_qp_num);
#undef STORE

    qp->attr.rq_psn &= PSN_MASK;
    qp->attr.sq_psn &= PSN_MASK;
    qp->shared->access = qp->attr.qp_access_flags;
    if ((mask & IBV_QP_PORT) != 0) {
        qp->shared->port = sim_port_find(qp->ibv.context, attr->port_num);
    }
    qp->shared->pkey_index = qp->attr.pkey_index;
    qp->shared->qkey = qp->attr.qkey;
    qp->shared->mtu = qp->attr.path_mtu;
    qp->shared->rq_psn = qp->attr.rq_psn;
    qp->shared->dest_qp_num = qp->attr.dest_qp_num;
    qp->shared->min_rnr_timer = qp->attr.min_rnr_timer;
    qp->shared->max_dest_rd_atomic = qp->attr.max_dest_rd_atomic;
}

static void receives_discard(const struct sim_shared_qp *qp)
{
    struct ibv_sge sge[SIM_MAX_SGE];
    uint64_t wr_id;
    int num_sge;

    while (!qp->has_srq && sim_rq_take(qp, &wr_id, sge, &num_sge)) {
    }
}

int ibv_modify_qp(struct ibv_qp *ibv_qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct sim_qp *qp = (struct sim_qp *)ibv_qp;
    enum ibv_qp_state to =
        (attr_mask & IBV_QP_STATE) != 0 ? attr->qp_state : (enum ibv_qp_state)qp->shared->state;
    int error = sim_profile()->efa ? sim_efa_modify_check(attr, attr_mask) : 0;

    if (error != 0 || (error = transition_check(qp, to, attr_mask)) != 0 ||
        (error = values_check(qp, attr, attr_mask)) != 0) {
        return error;
    }

    sim_firmware_wait();
    if ((attr_mask & IBV_QP_PORT) != 0 &&
        sim_port(sim_port_find(ibv_qp->context, attr->port_num))->broken) {
        return EIO;
    }
    if (to == IBV_QPS_RESET) {
        sim_mlx5_reset_qp(qp);
    } else if (to == IBV_QPS_RTS && qp->shared->state == IBV_QPS_RTR &&
               ibv_qp->qp_type == IBV_QPT_RC) {
        sim_count(SIM_COUNT_SEND_QUEUE_BYTES, qp->blocks * 64UL);
    }
    sim_lock(&qp->lock);
    if (to == IBV_QPS_RESET) {
        sim_sq_discard(qp);
    }
    sim_lock(&qp->shared->lock);
    attributes_store(qp, attr, attr_mask);
    if (to == IBV_QPS_ERR) {
        sim_qp_fail(qp->shared);
    } else if (to == IBV_QPS_RESET) {
        receives_discard(qp->shared);
    }
    if (to == IBV_QPS_RESET ||
        qp->shared->state != IBV_QPS_ERR) { /* a peer may just have failed it */
        qp->shared->state = to;
    }
    sim_unlock(&qp->shared->lock);
    ibv_qp->state = to;
    sim_unlock(&qp->lock);
    return 0;
}

int ibv_query_qp(struct ibv_qp *ibv_qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    struct sim_qp *qp = (struct sim_qp *)ibv_qp;
    int error = sim_profile()->efa ? sim_efa_query_check(attr_mask) : 0;

    if (error != 0) {
        return error;
    }
    ibv_qp->state = qp->shared->state;
    *attr = qp->attr;
    attr->qp_state = attr->cur_qp_state = ibv_qp->state;
    *init_attr = (struct ibv_qp_init_attr){.qp_context = ibv_qp->qp_context,
                                           .send_cq = ibv_qp->send_cq,
                                           .recv_cq = ibv_qp->recv_cq,
                                           .srq = ibv_qp->srq,
                                           .cap = qp->attr.cap,
                                           .qp_type = ibv_qp->qp_type,
                                           .sq_sig_all = qp->signal_all};
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *ibv_qp)
{
    struct sim_qp *qp = (struct sim_qp *)ibv_qp;
    struct sim_pd *pd = sim_pd_base(ibv_qp->pd);

    if (qp->groups != 0) {
        return sim_rule(EBUSY,
                        "a queue pair must leave its multicast groups before it is destroyed");
    }
    sim_firmware_wait();
    sim_mlx5_release_qp(qp);
    sim_engine_remove(qp);
    sim_lock(&qp->lock);
    sim_sq_discard(qp);
    sim_unlock(&qp->lock);

    sim_lock(&qp->shared->lock);
    qp->shared->qp_num = 0;
    sim_unlock(&qp->shared->lock);
    sim_lock(&pd->lock);
    LIST_REMOVE(qp, pd_link);
    sim_unlock(&pd->lock);

    sim_events_drain(&qp->shared->head);
    sim_events_purge(qp->shared->async);
    sim_slot_free(&qp->shared->head);
    if (ibv_qp->srq == NULL) {
        sim_queue_destroy(qp->rq.shared);
    }
    qp_add_users(ibv_qp, -1);
    free(qp);
    return 0;
}
