/* An SRQ that Skiff drives itself. Only a poll by the provider would free its WQEs for verbs. */
#include "provider.h"
#include "uct/verbs/barriers.h"

#include <errno.h>

static struct mlx5_wqe_srq_next_seg *wqe_at(const skiff_mlx5_srq_t *srq, size_t index)
{
    return (struct mlx5_wqe_srq_next_seg *)(srq->wqes + index * srq->wqe_stride);
}

static void record_write(const skiff_mlx5_srq_t *srq)
{
    skiff_barrier_to_device();
    *(volatile uint32_t *)srq->record = htobe32(srq->posted);
}

static void wqe_point(const skiff_mlx5_srq_t *srq, size_t index, size_t size, uint32_t lkey)
{
    mlx5dv_set_data_seg((struct mlx5_wqe_data_seg *)(wqe_at(srq, index) + 1), size, lkey,
                        (uintptr_t)(srq->buffers + index * srq->buffer_stride));
}

/* The list starts as WQE 0 alone, which is the tail, and where the device will look first. */
int skiff_mlx5_srq_init(skiff_mlx5_srq_t *srq, struct ibv_srq *verbs, const struct ibv_mr *buffers,
                        unsigned most, size_t size)
{
    struct mlx5dv_srq out = {0};
    int error = skiff_mlx5_init_obj(&(struct mlx5dv_obj){.srq = {verbs, &out}}, MLX5DV_OBJ_SRQ);

    if (error != 0) {
        return error;
    }
    if (out.head != 0 || out.tail < most - 1 || most > UINT16_MAX + 1 ||
        out.stride != sizeof(struct mlx5_wqe_srq_next_seg) + sizeof(struct mlx5_wqe_data_seg)) {
        return EOPNOTSUPP;
    }
    *srq = (skiff_mlx5_srq_t){.wqes = out.buf,
                              .record = out.dbrec,
                              .wqe_stride = out.stride,
                              .buffer_stride = skiff_align_up(size, SKIFF_CACHE_LINE),
                              .buffers = buffers->addr};
    skiff_mlx5_srq_add(srq, buffers, size);
    return 0;
}

void skiff_mlx5_srq_add(skiff_mlx5_srq_t *srq, const struct ibv_mr *buffers, size_t size)
{
    size_t end = ((char *)buffers->addr + buffers->length - srq->buffers) / srq->buffer_stride;

    while (srq->count < end) {
        size_t i = srq->count++;

        wqe_point(srq, i, size, buffers->lkey);
        if (i != 0) {
            skiff_mlx5_srq_repost(srq, (uintptr_t)(srq->buffers + i * srq->buffer_stride));
        }
    }
}

/* The buffer's WQE becomes the tail, and the old tail, which now has a link, is posted. */
void skiff_mlx5_srq_repost(skiff_mlx5_srq_t *srq, uint64_t buffer)
{
    uint16_t index = (uint32_t)(buffer - (uintptr_t)srq->buffers) / srq->buffer_stride;

    skiff_barrier_from_device(); /* the message has been read before the device may overwrite it */
    wqe_at(srq, srq->tail)->next_wqe_index = htobe16(index);
    srq->tail = index;
    srq->posted++;
    record_write(srq);
}
