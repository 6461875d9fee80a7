/* Direct CQs: writes each completion as a CQE, watches for overruns, and raises events. */
#include "mlx5.h"

#include <string.h>

#define SIM_JUNK          0xa5 /* fills all that a CQE leaves undefined */
#define SIM_INDEX_MASK    0xffffff
#define SIM_CQ_CONSUMED   0 /* the two words of the doorbell record */
#define SIM_CQ_ARMING     1
#define SIM_CQE_GRH       (1U << 28)
#define SIM_SCATTER_SMALL 32

static uint8_t syndrome(enum ibv_wc_status status)
{
    static const uint8_t syndromes[] = {
        [IBV_WC_LOC_LEN_ERR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
        [IBV_WC_LOC_QP_OP_ERR] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
        [IBV_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
        [IBV_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
        [IBV_WC_REM_INV_REQ_ERR] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
        [IBV_WC_REM_ACCESS_ERR] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
        [IBV_WC_REM_OP_ERR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
        [IBV_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
        [IBV_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
    };

    return syndromes[status];
}

/* The owner bit that a CQE at this position bears. It flips with each lap. */
static uint8_t owner_bit(const struct sim_direct_cq *direct, uint32_t position)
{
    return (position & direct->count) != 0;
}

/* Of an entry of 128 bytes, the CQE proper is the second half. */
static struct mlx5_cqe64 *cqe_at(const struct sim_direct_cq *direct, uint32_t position)
{
    size_t end = (size_t)(position % direct->count + 1) * direct->cq->cqe_size;

    return (struct mlx5_cqe64 *)(direct->cqes + end) - 1;
}

/*
 * An adapter puts a short message into its CQE, and leaves the buffer alone. Here the message has
 * reached the buffer already, so the buffer is spoilt. Returns the bits of op_own that say where.
 */
static uint8_t scatter_to_cqe(const struct sim_direct_cq *direct, struct mlx5_cqe64 *cqe,
                              const struct ibv_sge *buffer, uint32_t length)
{
    void *message = (void *)(uintptr_t)buffer->addr;
    bool small = length <= SIM_SCATTER_SMALL;

    if (length > direct->cq->cqe_size / 2 || length > buffer->length ||
        !sim_lkey_is_live(buffer->lkey)) {
        return 0;
    }
    memcpy(small ? cqe : cqe - 1, message, length);
    memset(message, SIM_JUNK, length);
    return small ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
}

/* Returns the CQE's op_own, less the owner bit. */
static uint8_t receive_describe(const struct sim_direct_cq *direct, struct mlx5_cqe64 *cqe,
                                const struct ibv_wc *wc, const struct sim_qp *qp)
{
    struct sim_direct_rq *rq = sim_qp_rq(qp)->direct;
    struct ibv_sge buffer = {0};
    uint8_t opcode = MLX5_CQE_RESP_SEND;

    if (rq != NULL) {
        buffer = rq->posted[wc->wr_id % rq->count];
        rq->posted[wc->wr_id % rq->count].length = 0;
    }
    if (wc->status != IBV_WC_SUCCESS) {
        return MLX5_CQE_RESP_ERR << 4;
    }

    cqe->slid = htobe16(wc->slid);
    cqe->ml_path = 0;
    cqe->flags_rqpn = htobe32(((wc->wc_flags & IBV_WC_GRH) != 0 ? SIM_CQE_GRH : 0) |
                              (uint32_t)wc->sl << 24 | wc->src_qp);
    if ((wc->wc_flags & IBV_WC_WITH_IMM) != 0) {
        cqe->imm_inval_pkey = wc->imm_data;
        opcode = MLX5_CQE_RESP_SEND_IMM;
    }
    if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
        return MLX5_CQE_RESP_WR_IMM << 4;
    }
    if (rq == NULL || !qp->scatters) {
        return opcode << 4;
    }
    return opcode << 4 | scatter_to_cqe(direct, cqe, &buffer, wc->byte_len);
}

static void cqe_write(struct sim_direct_cq *direct, const struct ibv_wc *wc,
                      const struct sim_qp *qp)
{
    struct mlx5_cqe64 *cqe = cqe_at(direct, direct->written);
    uint8_t wqe_opcode = wc->wr_id >> SIM_WR_ID_OPCODE_SHIFT;
    uint8_t op_own;

    memset(cqe, SIM_JUNK, offsetof(struct mlx5_cqe64, op_own));
    if ((wc->wr_id & SIM_WR_ID_SEND) == 0) {
        op_own = receive_describe(direct, cqe, wc, qp);
    } else {
        op_own = (wc->status == IBV_WC_SUCCESS ? MLX5_CQE_REQ : MLX5_CQE_REQ_ERR) << 4;
    }
    if (wc->status == IBV_WC_SUCCESS) {
        cqe->byte_cnt = htobe32(wc->byte_len);
    } else {
        ((struct mlx5_err_cqe *)cqe)->syndrome = syndrome(wc->status);
    }
    cqe->sop_drop_qpn = htobe32((uint32_t)wqe_opcode << 24 | wc->qp_num);
    cqe->wqe_counter = htobe16((uint16_t)wc->wr_id);
    __atomic_store_n(&cqe->op_own, op_own | owner_bit(direct, direct->written), __ATOMIC_RELEASE);
    direct->written++;
}

/* Returns the rule that forbids writing the next CQE, or NULL. */
static const char *slot_check(const struct sim_direct_cq *direct)
{
    uint32_t consumed =
        be32toh(__atomic_load_n(&direct->record[SIM_CQ_CONSUMED], __ATOMIC_ACQUIRE));
    uint8_t op_own = cqe_at(direct, direct->written)->op_own;

    if (!direct->cq->ignores_overrun &&
        ((direct->written - consumed) & SIM_INDEX_MASK) >= direct->count) {
        return "a CQ must not overrun: its doorbell record must follow the CQEs that are read";
    }
    if (op_own >> 4 != MLX5_CQE_INVALID &&
        (op_own & MLX5_CQE_OWNER_MASK) == owner_bit(direct, direct->written)) {
        return "a CQE's owner bit must stay as the device has left it";
    }
    return NULL;
}

static void event_raise(struct sim_direct_cq *direct)
{
    struct sim_shared_queue *shared = direct->cq->shared;

    direct->armed = SIM_DISARMED;
    direct->events++;
    sim_event_raise(&shared->head, SIM_CQ, shared->channel, 0);
}

/* If there are CQEs beyond the consumer index, the event comes at once. */
static void arm(struct sim_direct_cq *direct, uint32_t consumed, bool solicited_only)
{
    uint32_t unread = (direct->written - consumed) & SIM_INDEX_MASK;

    direct->armed = solicited_only && direct->armed != SIM_ARMED ? SIM_ARMED_SOLICITED : SIM_ARMED;
    if (direct->armed == SIM_ARMED ? unread != 0
                                   : direct->written - direct->last_solicited < unread) {
        event_raise(direct);
    }
}

/* The provider has polled nothing of a CQ that it has given out, so its consumer index is 0. */
void sim_mlx5_arm_by_verbs(struct sim_cq *cq, bool solicited_only)
{
    pthread_mutex_lock(&sim_mlx5.lock);
    arm(cq->direct, 0, solicited_only);
    pthread_mutex_unlock(&sim_mlx5.lock);
}

/*
 * The doorbell that asks for an event has a sequence number, a command and the consumer index. As
 * an adapter does, the device ignores one whose sequence number does not count the last event.
 */
static void arming_take(struct sim_direct_cq *direct)
{
    uint64_t *uar = &direct->uar[MLX5_CQ_DOORBELL / sizeof(uint64_t)];
    uint64_t doorbell;
    uint32_t command;

    if (__atomic_load_n(uar, __ATOMIC_RELAXED) == 0) {
        return;
    }
    doorbell = be64toh(__atomic_exchange_n(uar, 0, __ATOMIC_SEQ_CST));
    command = doorbell >> 32;
    if ((uint32_t)doorbell != direct->cq->ibv.handle ||
        (direct->record[SIM_CQ_ARMING] == 0 && command != 0)) {
        sim_say("a CQ's doorbell must name that CQ, and follow its doorbell record");
        return;
    }
    if (command >> 28 == direct->events % 4) {
        arm(direct, command, (command & MLX5_CQ_DB_REQ_NOT_SOL) != 0);
    }
}

bool sim_cqes_write(struct sim_direct_cq *direct)
{
    struct sim_shared_queue *shared = direct->cq->shared;
    uint32_t before = direct->written;
    struct ibv_wc wc;
    bool solicited;

    arming_take(direct);
    while (!direct->broken && sim_cq_take(direct->cq, &wc, &solicited)) {
        const struct sim_shared_qp *qp = &sim_slot(SIM_QP, wc.qp_num)->qp;
        const char *broken = slot_check(direct);

        if (broken != NULL) {
            sim_say("%s: CQ 0x%x fails", broken, direct->cq->ibv.handle);
            sim_event_raise(&shared->head, SIM_CQ, shared->async, IBV_EVENT_CQ_ERR);
            direct->broken = true;
        } else if (qp->qp_num == wc.qp_num) {
            cqe_write(direct, &wc, qp->head.local);
            direct->last_solicited = solicited ? direct->written : direct->last_solicited;
            if (direct->armed == SIM_ARMED || (direct->armed == SIM_ARMED_SOLICITED && solicited)) {
                event_raise(direct);
            }
        }
    }
    return direct->written != before;
}
