/* The send queue of a direct QP: checks each WQE, and runs it as a request. */
#include "mlx5.h"

#include <string.h>

#define SIM_FENCE_MODE_SHIFT 5
#define SIM_FENCE_MODE_READS 2 /* this mode and those above it wait for earlier reads */
#define SIM_AV_BASE_SIZE     16
#define SIM_AV_GRH           (1U << 30)

/* A WQE out of the queue, so that it does not wrap, and the request that it makes. */
struct parsed {
    _Alignas(MLX5_SEND_WQE_BB) char bytes[SIM_MAX_WQE_SIZE];
    const char *next; /* segment */
    const char *end;
    struct ibv_send_wr wr;
    struct ibv_sge sge[SIM_MAX_SGE];
    struct sim_ah ah;
    struct sim_request request;
};

void sim_wqe_copy(const struct sim_direct_qp *direct, uint32_t position, void *to, size_t size)
{
    size_t whole = (size_t)direct->qp->blocks * MLX5_SEND_WQE_BB;
    size_t offset = (size_t)position * MLX5_SEND_WQE_BB % whole;
    size_t first = size < whole - offset ? size : whole - offset;

    memcpy(mempcpy(to, direct->blocks + offset, first), direct->blocks, size - first);
}

/* Returns NULL if the WQE ends before a segment of this size does. */
static const void *take(struct parsed *wqe, size_t size)
{
    const char *segment = wqe->next;

    if (size > (size_t)(wqe->end - segment)) {
        return NULL;
    }
    wqe->next += (size + SIM_SEGMENT_SIZE - 1) / SIM_SEGMENT_SIZE * SIM_SEGMENT_SIZE;
    return segment;
}

static bool parse_opcode(uint8_t opcode, enum ibv_wr_opcode *verb)
{
    static const uint8_t opcodes[] = {[IBV_WR_RDMA_WRITE] = MLX5_OPCODE_RDMA_WRITE,
                                      [IBV_WR_RDMA_WRITE_WITH_IMM] = MLX5_OPCODE_RDMA_WRITE_IMM,
                                      [IBV_WR_SEND] = MLX5_OPCODE_SEND,
                                      [IBV_WR_SEND_WITH_IMM] = MLX5_OPCODE_SEND_IMM,
                                      [IBV_WR_RDMA_READ] = MLX5_OPCODE_RDMA_READ,
                                      [IBV_WR_ATOMIC_CMP_AND_SWP] = MLX5_OPCODE_ATOMIC_CS,
                                      [IBV_WR_ATOMIC_FETCH_AND_ADD] = MLX5_OPCODE_ATOMIC_FA};
    const uint8_t *found = memchr(opcodes, opcode, sizeof(opcodes));

    if (found != NULL) {
        *verb = found - opcodes;
    }
    return found != NULL;
}

static bool parse_address_vector(struct parsed *wqe, const struct sim_qp *qp)
{
    const struct mlx5_wqe_av *av = take(wqe, SIM_AV_BASE_SIZE);
    struct ibv_ah_attr *attr = &wqe->ah.attr;

    if (av == NULL) {
        return false;
    }
    *attr = (struct ibv_ah_attr){
        .dlid = be16toh(av->rlid), .sl = av->stat_rate_sl & 0xf, .port_num = qp->attr.port_num};
    wqe->wr.wr.ud.ah = &wqe->ah.ibv;
    wqe->wr.wr.ud.remote_qpn = be32toh(av->dqp_dct) & 0xffffff;
    wqe->wr.wr.ud.remote_qkey = be32toh(av->key.qkey.qkey);
    if ((be32toh(av->dqp_dct) & MLX5_EXTENDED_UD_AV) == 0) {
        return true;
    }
    if (take(wqe, sizeof(*av) - SIM_AV_BASE_SIZE) == NULL) {
        return false;
    }
    attr->is_global = (be32toh(av->grh_gid_fl) & SIM_AV_GRH) != 0;
    attr->grh.sgid_index = be32toh(av->grh_gid_fl) >> 20;
    attr->grh.traffic_class = av->tclass;
    attr->grh.hop_limit = av->hop_limit;
    memcpy(attr->grh.dgid.raw, av->rgid, sizeof(av->rgid));
    return true;
}

static bool parse_remote_address(struct parsed *wqe)
{
    const struct mlx5_wqe_raddr_seg *remote = take(wqe, sizeof(*remote));
    const struct mlx5_wqe_atomic_seg *atomic;
    struct ibv_send_wr *wr = &wqe->wr;

    if (remote == NULL) {
        return false;
    }
    if (wr->opcode < IBV_WR_ATOMIC_CMP_AND_SWP) {
        wr->wr.rdma.remote_addr = be64toh(remote->raddr);
        wr->wr.rdma.rkey = be32toh(remote->rkey);
        return true;
    }
    atomic = take(wqe, sizeof(*atomic));
    if (atomic == NULL) {
        return false;
    }
    wr->wr.atomic.remote_addr = be64toh(remote->raddr);
    wr->wr.atomic.rkey = be32toh(remote->rkey);
    wr->wr.atomic.swap = be64toh(atomic->swap_add);
    wr->wr.atomic.compare_add =
        be64toh(wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? atomic->compare : atomic->swap_add);
    return true;
}

/* These parse_ functions return the rule that the WQE breaks, or NULL. */
static const char *parse_data(struct parsed *wqe)
{
    uint64_t length = 0;

    while (wqe->next != wqe->end) {
        const struct mlx5_wqe_data_seg *segment = (const void *)wqe->next;
        uint32_t count = be32toh(segment->byte_count);
        struct ibv_sge *sge = &wqe->sge[wqe->wr.num_sge];

        if (wqe->wr.num_sge == SIM_MAX_SGE) {
            return "a WQE has at most 16 data segments";
        }
        if ((count & MLX5_INLINE_SEG) == 0) {
            take(wqe, sizeof(*segment));
            *sge = (struct ibv_sge){be64toh(segment->addr), count, be32toh(segment->lkey)};
        } else if (wqe->wr.opcode >= IBV_WR_RDMA_READ) {
            return "only a send or a write can have inline data";
        } else {
            *sge = (struct ibv_sge){(uintptr_t)&segment->lkey, count & ~MLX5_INLINE_SEG, 0};
            wqe->request.inline_parts |= 1U << wqe->wr.num_sge;
            if (take(wqe, sizeof(count) + sge->length) == NULL) {
                return "inline data must lie within the WQE's size";
            }
        }
        length += sge->length;
        wqe->wr.num_sge++;
    }
    wqe->request.length = length < UINT32_MAX ? length : UINT32_MAX;
    return NULL;
}

static const char *parse_operation(struct parsed *wqe, const struct sim_qp *qp, uint8_t opcode)
{
    struct ibv_send_wr *wr = &wqe->wr;
    bool is_send;

    if (opcode == MLX5_OPCODE_NOP) {
        wqe->request.is_nop = true;
        return NULL;
    }
    if (!parse_opcode(opcode, &wr->opcode)) {
        return "a WQE needs an opcode that this device has";
    }
    is_send = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
    if (qp->ibv.qp_type == IBV_QPT_UD) {
        if (!is_send || !parse_address_vector(wqe, qp)) {
            return "a UD WQE is a send with an address vector";
        }
    } else if (!is_send && !parse_remote_address(wqe)) {
        return "an RDMA or atomic WQE needs its remote address and operands";
    }
    if (wr->opcode >= IBV_WR_RDMA_READ && qp->attr.max_rd_atomic == 0 &&
        qp->shared->state != IBV_QPS_ERR) {
        return "a read or atomic needs max_rd_atomic above 0";
    }
    return parse_data(wqe);
}

static const char *parse_control(struct parsed *wqe, const struct sim_direct_qp *direct)
{
    const struct mlx5_wqe_ctrl_seg *control = (const void *)wqe->bytes;
    const struct sim_qp *qp = direct->qp;
    size_t size;

    if (direct->rung - qp->shared->retired > qp->blocks) {
        return "a send queue must not overrun: a WQE keeps its blocks until it or a later one has "
               "a CQE";
    }
    sim_wqe_copy(direct, direct->consumed, wqe->bytes, sizeof(*control));
    size = (size_t)sim_wqe_segments(control) * SIM_SEGMENT_SIZE;
    if (sim_wqe_index(control) != (uint16_t)direct->consumed) {
        return "a WQE must bear the index of its first block";
    }
    if (be32toh(control->qpn_ds) >> 8 != qp->ibv.qp_num) {
        return "a WQE must bear the number of its QP";
    }
    if (size == 0 || size >= SIM_MAX_WQE_SIZE ||
        sim_wqe_blocks(control) > direct->rung - direct->consumed) {
        return "a WQE has 1 to 63 segments, and must end within the doorbell record";
    }
    sim_wqe_copy(direct, direct->consumed, wqe->bytes, size);
    wqe->next = wqe->bytes + sizeof(*control);
    wqe->end = wqe->bytes + size;
    wqe->request.number = direct->consumed + sim_wqe_blocks(control);
    return NULL;
}

static const char *parse(struct parsed *wqe, const struct sim_direct_qp *direct)
{
    const struct mlx5_wqe_ctrl_seg *control = (const void *)wqe->bytes;
    const struct sim_qp *qp = direct->qp;
    struct ibv_send_wr *wr = &wqe->wr;
    int state = qp->shared->state;
    const char *broken;
    uint8_t opcode;

    /* If the control segment is wrong, nothing says where the next WQE starts. */
    wqe->request = (struct sim_request){.wr = wr, .number = direct->rung};
    *wr = (struct ibv_send_wr){.wr_id = SIM_WR_ID_SEND | (uint16_t)direct->consumed,
                               .sg_list = wqe->sge,
                               .opcode = IBV_WR_SEND};
    broken = parse_control(wqe, direct);
    if (broken != NULL) {
        return broken;
    }

    opcode = be32toh(control->opmod_idx_opcode);
    wr->wr_id |= (uint64_t)opcode << SIM_WR_ID_OPCODE_SHIFT;
    wr->imm_data = control->imm;
    wr->send_flags =
        ((control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) != 0 ? IBV_SEND_SIGNALED : 0) |
        ((control->fm_ce_se & MLX5_WQE_CTRL_SOLICITED) != 0 ? IBV_SEND_SOLICITED : 0) |
        (control->fm_ce_se >> SIM_FENCE_MODE_SHIFT >= SIM_FENCE_MODE_READS ? IBV_SEND_FENCE : 0);
    if (be32toh(control->opmod_idx_opcode) >> 24 != 0) {
        return "this device has no opcode modifiers";
    }
    if (state != IBV_QPS_RTS && state != IBV_QPS_ERR) {
        return "a WQE needs a QP in state RTS";
    }
    if (((struct sim_cq *)qp->ibv.send_cq)->direct == NULL) {
        return "a WQE that verbs did not post needs a CQ that verbs does not poll";
    }
    return parse_operation(wqe, qp, opcode);
}

/* Returns false if the WQE has to wait. It then stays in the queue, and is read again. */
static bool wqe_run(struct sim_direct_qp *direct)
{
    struct sim_qp *qp = direct->qp;
    struct parsed wqe;
    const char *broken = parse(&wqe, direct);

    if (broken != NULL) {
        sim_say("%s: WQE %u of QP 0x%x", broken, (uint16_t)direct->consumed, qp->ibv.qp_num);
        sim_request_fail(qp, &wqe.request, IBV_WC_LOC_QP_OP_ERR);
    } else if (sim_request_run(qp, &wqe.request)) {
        sim_request_count(&wqe.request);
    } else {
        return false;
    }
    sim_count(SIM_COUNT_BLOCKS, wqe.request.number - direct->consumed);
    direct->consumed = wqe.request.number;
    return true;
}

bool sim_wqes_run(struct sim_direct_qp *direct)
{
    struct sim_qp *qp = direct->qp;
    bool ran = false;
    bool waits;

    if (direct->consumed == direct->rung) {
        return false;
    }
    sim_lock(&qp->lock);
    while (direct->consumed != direct->rung && wqe_run(direct)) {
        ran = true;
    }
    waits = sim_sq_has_work(qp);
    sim_unlock(&qp->lock);
    if (waits) {
        sim_engine_add(qp);
    }
    return ran;
}
