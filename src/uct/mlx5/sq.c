/* A send queue that Skiff drives itself: taking it over, and posting any request. */
#include "wqe.h"

#include <errno.h>
#include <stdlib.h>

/* By the provider's own variable, which it reads only when it posts. */
static bool blueflame_is_off(void)
{
    const char *value = getenv("MLX5_SHUT_UP_BF");

    return value != NULL && strcmp(value, "0") != 0;
}

/* The provider gives a thread domain's QPs one register, and so one order of its halves. */
static bool doorbell_adopt(skiff_mlx5_doorbell_t *doorbell, const struct mlx5dv_qp *qp)
{
    if (doorbell->base == NULL) {
        doorbell->base = qp->bf.reg;
        doorbell->next_half = (uintptr_t)qp->bf.reg;
        doorbell->half_size = qp->bf.size;
        doorbell->blueflame = qp->bf.size >= SKIFF_MLX5_MAX_WQE && !blueflame_is_off();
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
    mlx5dv_set_ctrl_seg(&control, 0, MLX5_OPCODE_RDMA_WRITE, 0, qp->qp_num, 0, 0, 0, 0);
    memcpy(sq->headers, &control, sizeof(control));
    return 0;
}

void skiff_mlx5_sq_set_rkey(skiff_mlx5_sq_t *sq, uint32_t rkey)
{
    skiff_mlx5_set_rkey((char *)sq->headers, rkey);
}

unsigned skiff_mlx5_sq_post(const skiff_mlx5_sq_t *sq, uint64_t index, const struct ibv_send_wr *wr)
{
    uint8_t opcode = skiff_mlx5_opcode(wr->opcode);
    char *wqe = skiff_mlx5_wqe_open_for(sq, index, false, opcode, wr);
    const struct ibv_sge *sge = wr->sg_list;
    size_t size = skiff_mlx5_wqe_headers(opcode);

    if ((wr->send_flags & IBV_SEND_INLINE) != 0) {
        skiff_assert(wr->num_sge == 1 && sge->length <= SKIFF_MLX5_MAX_INLINE);
        memcpy(wqe + skiff_mlx5_inline_offset(opcode), (void *)(uintptr_t)sge->addr, sge->length);
        size = skiff_mlx5_set_inline(wqe, opcode, sge->length);
    } else {
        for (int i = 0; i < wr->num_sge; i++) {
            size = skiff_mlx5_set_pointer(wqe, size, &sge[i]);
        }
    }
    return skiff_mlx5_wqe_post(sq, index, wqe, false, size);
}
