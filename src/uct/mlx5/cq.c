/* A CQ that Skiff drives itself: turns its CQEs into the completions of verbs, and arms it. */
#include "provider.h"
#include "uct/verbs/barriers.h"

#include <errno.h>

#define SKIFF_MLX5_24_BITS      0xffffff /* of a QP's number, and of the consumer index */
#define SKIFF_MLX5_CQ_CONSUMED  0        /* the two words of the doorbell record */
#define SKIFF_MLX5_CQ_ARMING    1
#define SKIFF_MLX5_SCATTER_SIZE 32

static enum ibv_wc_status syndrome_status(uint8_t syndrome)
{
    switch (syndrome) {
    case MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR:
        return IBV_WC_LOC_LEN_ERR;
    case MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR:
        return IBV_WC_LOC_QP_OP_ERR;
    case MLX5_CQE_SYNDROME_LOCAL_PROT_ERR:
        return IBV_WC_LOC_PROT_ERR;
    case MLX5_CQE_SYNDROME_WR_FLUSH_ERR:
        return IBV_WC_WR_FLUSH_ERR;
    case MLX5_CQE_SYNDROME_BAD_RESP_ERR:
        return IBV_WC_BAD_RESP_ERR;
    case MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR:
        return IBV_WC_LOC_ACCESS_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR:
        return IBV_WC_REM_INV_REQ_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR:
        return IBV_WC_REM_ACCESS_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_OP_ERR:
        return IBV_WC_REM_OP_ERR;
    case MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR:
        return IBV_WC_RETRY_EXC_ERR;
    case MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR:
        return IBV_WC_RNR_RETRY_EXC_ERR;
    case MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR:
        return IBV_WC_REM_ABORT_ERR;
    default:
        return IBV_WC_GENERAL_ERR;
    }
}

/* A flush or a time-out speaks for itself. Any other error may need the vendor's syndrome. */
static UCS_F_NOINLINE enum ibv_wc_status error_status(const struct mlx5_cqe64 *cqe)
{
    const struct mlx5_err_cqe *error = (const struct mlx5_err_cqe *)cqe;
    enum ibv_wc_status status = syndrome_status(error->syndrome);

    if (status != IBV_WC_WR_FLUSH_ERR && status != IBV_WC_RETRY_EXC_ERR) {
        ucs_diag("skiff: error CQE for WQE %u (opcode 0x%x) of QP 0x%x: syndrome 0x%x, vendor "
                 "syndrome 0x%x",
                 be16toh(cqe->wqe_counter), be32toh(cqe->sop_drop_qpn) >> 24,
                 be32toh(cqe->sop_drop_qpn) & SKIFF_MLX5_24_BITS, error->syndrome,
                 error->vendor_err_synd);
    }
    return status;
}

static UCS_F_ALWAYS_INLINE bool is_error(uint8_t op_own)
{
    return op_own >= MLX5_CQE_REQ_ERR << 4; /* or MLX5_CQE_RESP_ERR */
}

/* Sets wr_id, qp_num and a receive's byte_len, and has the status say that all is well. */
static UCS_F_ALWAYS_INLINE void cqe_read(const skiff_mlx5_cq_t *cq, const struct mlx5_cqe64 *cqe,
                                         uint8_t op_own, struct ibv_wc *wc)
{
    size_t index = be16toh(cqe->wqe_counter);
    uint8_t opcode = op_own >> 4;
    char *buffer;

    wc->status = IBV_WC_SUCCESS;
    wc->qp_num = be32toh(cqe->sop_drop_qpn) & SKIFF_MLX5_24_BITS;
    if (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR) {
        wc->wr_id = index * 2 + 1;
        return;
    }

    buffer = cq->srq->buffers + index * cq->srq->buffer_stride;
    wc->wr_id = (uintptr_t)buffer;
    wc->byte_len = be32toh(cqe->byte_cnt);

    /* The device puts a short message into the first half of its CQE, and not into the buffer. */
    if ((op_own & MLX5_INLINE_SCATTER_32) != 0) {
        memcpy(buffer, cqe, SKIFF_MLX5_SCATTER_SIZE);
    }
}

/* The device flips the owner bit that it writes with each lap. Returns NULL if the CQE is old. */
static UCS_F_ALWAYS_INLINE const struct mlx5_cqe64 *cqe_peek(const skiff_mlx5_cq_t *cq,
                                                             uint8_t *op_own)
{
    const struct mlx5_cqe64 *cqe =
        (const struct mlx5_cqe64 *)cq->cqes + (cq->consumed & (cq->count - 1));

    *op_own = __atomic_load_n(&cqe->op_own, __ATOMIC_RELAXED);
    return (*op_own & MLX5_CQE_OWNER_MASK) == ((cq->consumed & cq->count) != 0) ? cqe : NULL;
}

/* The device checks for an overrun against this. */
static UCS_F_ALWAYS_INLINE void cq_give_back(skiff_mlx5_cq_t *cq)
{
    skiff_barrier_from_device();
    *(volatile uint32_t *)&cq->record[SKIFF_MLX5_CQ_CONSUMED] =
        htobe32(cq->consumed & SKIFF_MLX5_24_BITS);
}

/* Takes further CQEs of any kind, until the batch is full. It has count of them already. */
static UCS_F_NOINLINE int cq_take_more(skiff_mlx5_cq_t *cq, struct ibv_wc *wc, int count)
{
    const struct mlx5_cqe64 *cqe;
    uint8_t op_own;

    for (; count < SKIFF_CQ_BATCH && (cqe = cqe_peek(cq, &op_own)) != NULL; count++) {
        skiff_barrier_from_device();
        cqe_read(cq, cqe, op_own, &wc[count]);
        if (ucs_unlikely(is_error(op_own))) {
            wc[count].status = error_status(cqe);
        }
        cq->consumed++;
    }
    cq_give_back(cq);
    return count;
}

/* A caller that waits finds one CQE at a time, so that case makes no call. */
static int cq_poll(skiff_cq_driver_t *driver, struct ibv_wc *wc)
{
    skiff_mlx5_cq_t *cq = ucs_derived_of(driver, skiff_mlx5_cq_t);
    uint8_t op_own;
    const struct mlx5_cqe64 *cqe = cqe_peek(cq, &op_own);

    if (cqe == NULL) {
        return 0;
    }
    if (ucs_unlikely(is_error(op_own))) {
        return cq_take_more(cq, wc, 0);
    }
    skiff_barrier_from_device();
    cqe_read(cq, cqe, op_own, wc);
    cq->consumed++;
    if (cqe_peek(cq, &op_own) != NULL) {
        return cq_take_more(cq, wc, 1);
    }
    cq_give_back(cq);
    return 1;
}

/*
 * The device raises an event once it has a CQE beyond the consumer index that it is given here. It
 * ignores the request unless the sequence number counts the last event. The register is shared by
 * all CQs of the context, which is safe because one store writes the whole doorbell.
 */
static void cq_arm(skiff_cq_driver_t *driver, unsigned events)
{
    skiff_mlx5_cq_t *cq = ucs_derived_of(driver, skiff_mlx5_cq_t);
    uint32_t command =
        (events & 3) << 28 | MLX5_CQ_DB_REQ_NOT | (cq->consumed & SKIFF_MLX5_24_BITS);

    *(volatile uint32_t *)&cq->record[SKIFF_MLX5_CQ_ARMING] = htobe32(command);
    skiff_barrier_mmio();
    *(volatile uint64_t *)((char *)cq->uar + MLX5_CQ_DOORBELL) =
        htobe64((uint64_t)command << 32 | cq->number);
    skiff_barrier_mmio();
}

int skiff_mlx5_cq_init(skiff_mlx5_cq_t *direct, skiff_cq_t *cq, const skiff_mlx5_srq_t *srq)
{
    struct mlx5dv_cq out = {0};
    int error = skiff_mlx5_init_obj(&(struct mlx5dv_obj){.cq = {cq->cq, &out}}, MLX5DV_OBJ_CQ);

    if (error != 0) {
        return error;
    }
    if (out.cqe_size != sizeof(struct mlx5_cqe64) || !ucs_is_pow2(out.cqe_cnt)) {
        return EOPNOTSUPP;
    }
    *direct = (skiff_mlx5_cq_t){.super = {cq_poll, cq_arm},
                                .cqes = out.buf,
                                .count = out.cqe_cnt,
                                .record = out.dbrec,
                                .uar = out.cq_uar,
                                .number = out.cqn,
                                .srq = srq};

    /* The provider marks an unused CQE only by its opcode. This makes it one of the lap before. */
    for (size_t i = 0; i < direct->count; i++) {
        ((struct mlx5_cqe64 *)direct->cqes)[i].op_own |= MLX5_CQE_OWNER_MASK;
    }
    cq->driver = &direct->super;
    return 0;
}
