/* A send queue that Skiff drives itself: taking it over, and posting any request. */
#include "wqe.h"

#include <errno.h>

/* The provider gives a thread domain's QPs one register, and so one order of its halves. */
static bool doorbell_adopt(skiff_mlx5_doorbell_t *doorbell, const struct mlx5dv_qp *qp)
{
    if (doorbell->base == NULL) {
        doorbell->base = qp->bf.reg;
        doorbell->next_half = (uintptr_t)qp->bf.reg;
        doorbell->half_size = qp->bf.size;
        doorbell->blueflame = qp->bf.size >= SKIFF_MLX5_MAX_WQE;
    }
    return doorbell->base == qp->bf.reg && ((uintptr_t)qp->bf.reg & qp->bf.size) == 0 &&
           (qp->bf.size & (qp->bf.size - 1)) == 0;
}

int skiff_mlx5_sq_init(skiff_mlx5_sq_t *sq, struct ibv_qp *qp, skiff_mlx5_doorbell_t *doorbell)
{
    struct mlx5_wqe_ctrl_seg control = {0};
    struct mlx5dv_qp out = {0};
    int error = skiff_mlx5_init_obj(&(struct mlx5dv_obj){.qp = {qp, &out}}, MLX5DV_OBJ_QP);

    if (error != 0) {
        return error;
    }
    /* A CQE gives only 16 bits of a WQE's index. */
    if (out.sq.stride != SKIFF_MLX5_BLOCK || !ucs_is_pow2(out.sq.wqe_cnt) ||
        out.sq.wqe_cnt > UINT16_MAX || out.sq.wqe_cnt < 2 * SKIFF_MLX5_MAX_BLOCKS ||
        !doorbell_adopt(doorbell, &out)) {
        return EOPNOTSUPP;
    }
    *sq = (skiff_mlx5_sq_t){.blocks = out.sq.buf,
                            .record = &out.dbrec[MLX5_SND_DBR],
                            .doorbell = doorbell,
                            .mask = out.sq.wqe_cnt - 1};
    mlx5dv_set_ctrl_seg(&control, 0, MLX5_OPCODE_RDMA_WRITE, 0, qp->qp_num, 0,
                        SKIFF_MLX5_BLOCK / SKIFF_MLX5_SEGMENT, 0, 0);
    memcpy(sq->headers, &control, sizeof(control));
    return 0;
}

void skiff_mlx5_sq_set_rkey(skiff_mlx5_sq_t *sq, uint32_t rkey)
{
    skiff_mlx5_set_rkey((char *)sq->headers, rkey);
}

static size_t set_pointers(char *wqe, uint8_t opcode, const struct ibv_send_wr *wr)
{
    struct mlx5_wqe_data_seg *segment = (void *)(wqe + skiff_mlx5_wqe_headers(opcode));
    const struct ibv_sge *sge = wr->sg_list;

    for (const struct ibv_sge *end = sge + wr->num_sge; sge != end; sge++) {
        skiff_assert(sge->length != 0); /* the device would read that as 2 GiB */
        mlx5dv_set_data_seg(segment++, sge->length, sge->lkey, sge->addr);
    }
    return (char *)segment - wqe;
}

static UCS_F_NOINLINE size_t set_inline(char *wqe, uint8_t opcode, const struct ibv_sge *sge)
{
    memcpy(wqe + skiff_mlx5_inline_offset(opcode), (void *)(uintptr_t)sge->addr, sge->length);
    return skiff_mlx5_set_inline(wqe, opcode, sge->length);
}

unsigned skiff_mlx5_sq_post(const skiff_mlx5_sq_t *sq, uint64_t index, const struct ibv_send_wr *wr)
{
    static const uint8_t opcodes[] = {[IBV_WR_RDMA_WRITE] = MLX5_OPCODE_RDMA_WRITE,
                                      [IBV_WR_SEND] = MLX5_OPCODE_SEND,
                                      [IBV_WR_RDMA_READ] = MLX5_OPCODE_RDMA_READ};
    uint8_t opcode = opcodes[wr->opcode];
    char *wqe = skiff_mlx5_wqe_open(sq, index, false, opcode);
    size_t size;

    wqe[SKIFF_MLX5_AT_FLAGS] =
        (char)(((wr->send_flags & IBV_SEND_SIGNALED) != 0 ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
               ((wr->send_flags & IBV_SEND_FENCE) != 0 ? MLX5_WQE_CTRL_FENCE : 0));
    if (opcode != MLX5_OPCODE_SEND) {
        skiff_mlx5_set_address(wqe, wr->wr.rdma.remote_addr);
        skiff_mlx5_set_rkey(wqe, wr->wr.rdma.rkey);
    }
    if ((wr->send_flags & IBV_SEND_INLINE) != 0) {
        skiff_assert(wr->num_sge == 1 && wr->sg_list->length <= SKIFF_MLX5_MAX_INLINE);
        size = set_inline(wqe, opcode, wr->sg_list);
    } else {
        size = set_pointers(wqe, opcode, wr);
    }
    return skiff_mlx5_wqe_post(sq, index, wqe, false, opcode, size);
}

/* A CQE names a WQE's first block. The WQE is still in the queue, and gives its own size. */
uint64_t skiff_mlx5_sq_completed(const skiff_mlx5_sq_t *sq, uint64_t oldest, uint64_t wr_id)
{
    uint64_t index = oldest + (uint16_t)(wr_id / 2 - oldest);
    const struct mlx5_wqe_ctrl_seg *control = (const void *)skiff_mlx5_block(sq, index);

    return index + ucs_div_round_up((be32toh(control->qpn_ds) & UINT8_MAX) * SKIFF_MLX5_SEGMENT,
                                    SKIFF_MLX5_BLOCK);
}
