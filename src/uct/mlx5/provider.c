#include "provider.h"

#include "uct/verbs/barriers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static struct {
    __typeof__(mlx5dv_is_supported) *is_supported;
    __typeof__(mlx5dv_create_cq) *create_cq;
    __typeof__(mlx5dv_create_qp) *create_qp;
    __typeof__(mlx5dv_init_obj) *init_obj;
} provider;

/*
 * If the host has an mlx5 device, libibverbs has loaded its provider already, and only that copy
 * knows the device. So this loads nothing, and only makes the copy's symbols visible.
 */
static void provider_find(void)
{
    dlopen("libmlx5.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    provider.is_supported = dlsym(RTLD_DEFAULT, "mlx5dv_is_supported");
    provider.create_cq = dlsym(RTLD_DEFAULT, "mlx5dv_create_cq");
    provider.create_qp = dlsym(RTLD_DEFAULT, "mlx5dv_create_qp");
    provider.init_obj = dlsym(RTLD_DEFAULT, "mlx5dv_init_obj");
}

const char *skiff_mlx5_obstacle(const skiff_md_t *md)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, provider_find);
    if (provider.is_supported == NULL || provider.create_cq == NULL || provider.create_qp == NULL ||
        provider.init_obj == NULL || !provider.is_supported(md->context->device)) {
        return "the device is not an mlx5";
    }
    if (getenv("MLX5_QP_SIGNATURE") != NULL) {
        return "MLX5_QP_SIGNATURE is set, and only the provider signs WQEs";
    }
    return SKIFF_HAVE_MMIO_BARRIERS ? NULL : "the processor is neither x86-64 nor 64-bit Arm";
}

int skiff_mlx5_init_obj(struct mlx5dv_obj *obj, uint64_t type)
{
    return provider.init_obj(obj, type);
}

struct ibv_cq *skiff_mlx5_create_cq(struct ibv_context *context, unsigned size,
                                    struct ibv_comp_channel *channel)
{
    struct ibv_cq_init_attr_ex attr = {.cqe = size, .channel = channel};
    struct mlx5dv_cq_init_attr own = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
                                      .cqe_size = sizeof(struct mlx5_cqe64)};

    return ibv_cq_ex_to_cq(provider.create_cq(context, &attr, &own));
}

/*
 * Without sq_sig_all or MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE, the device never puts the data of a
 * short read or an atomic into its CQE. cq.c relies on that, and the self-test checks it.
 *
 * The operations only size the send queue and choose the ibv_wr_*() calls, which Skiff does not
 * use. Naming atomics would add their 16 bytes to the longest inline WQE, and so double the queue.
 * An atomic's own WQE is one block.
 */
struct ibv_qp *skiff_mlx5_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    struct ibv_qp_init_attr_ex attr = {
        .qp_context = init->qp_context,
        .send_cq = init->send_cq,
        .recv_cq = init->recv_cq,
        .srq = init->srq,
        .cap = init->cap,
        .qp_type = init->qp_type,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = pd,
        .send_ops_flags =
            IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ};
    struct ibv_qp *qp = provider.create_qp(pd->context, &attr, NULL);

    init->cap = attr.cap;
    return qp;
}
