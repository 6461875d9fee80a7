/* Takes the place of this folder in a build without mlx5dv.h. Only the first function is called. */
#include "mlx5.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

const char *skiff_mlx5_obstacle(const skiff_md_t *md)
{
    return "this Skiff was built without mlx5dv.h";
}

struct ibv_cq *skiff_mlx5_create_cq(struct ibv_context *context, unsigned size,
                                    struct ibv_comp_channel *channel)
{
    errno = EOPNOTSUPP;
    return NULL;
}

struct ibv_qp *skiff_mlx5_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    errno = EOPNOTSUPP;
    return NULL;
}

int skiff_mlx5_sq_init(skiff_mlx5_sq_t *sq, struct ibv_qp *qp, skiff_mlx5_doorbell_t *doorbell)
{
    return EOPNOTSUPP;
}

int skiff_mlx5_srq_init(skiff_mlx5_srq_t *srq, struct ibv_srq *verbs, const struct ibv_mr *buffers,
                        unsigned most, size_t size)
{
    return EOPNOTSUPP;
}

int skiff_mlx5_cq_init(skiff_mlx5_cq_t *direct, skiff_cq_t *cq, const skiff_mlx5_srq_t *srq)
{
    return EOPNOTSUPP;
}

void skiff_mlx5_sq_set_rkey(skiff_mlx5_sq_t *sq, uint32_t rkey)
{
    __builtin_unreachable();
}

unsigned skiff_mlx5_sq_post(const skiff_mlx5_sq_t *sq, uint64_t index, const struct ibv_send_wr *wr)
{
    __builtin_unreachable();
}

void skiff_mlx5_srq_add(skiff_mlx5_srq_t *srq, const struct ibv_mr *buffers, size_t size)
{
    __builtin_unreachable();
}

void skiff_mlx5_srq_repost(skiff_mlx5_srq_t *srq, uint64_t buffer)
{
    __builtin_unreachable();
}

const char *skiff_mlx5_selftest(const skiff_mlx5_sq_t *sq, skiff_cq_t *cq, skiff_mlx5_srq_t *srq,
                                const struct ibv_mr *scratch, bool atomics)
{
    __builtin_unreachable();
}

// NOLINTEND(misc-unused-parameters)
