/* The queues that all connections share, and the choice between verbs and direct posting. */
#include "qp.h"
#include "uct/verbs/error.h"

#include <stdarg.h>

static ucs_status_t queues_create(skiff_rc_iface_t *iface)
{
    ucs_status_t status = skiff_cq_init(&iface->cq, iface->super.port.md, iface->config.cq_size,
                                        iface->direct ? skiff_mlx5_create_cq : NULL);

    if (status == UCS_OK && iface->config.own_receives == 0) {
        status = skiff_rc_srq_open(iface);
    }
    if (status != UCS_OK) {
        return status;
    }
    iface->tx.queue_slots = iface->config.tx_queue_len;
    iface->tx.request_slots = 1;
    return skiff_rc_qp_find_limits(iface);
}

void skiff_rc_queues_close(skiff_rc_iface_t *iface)
{
    skiff_rc_srq_close(iface);
    skiff_cq_cleanup(&iface->cq);
}

/* Notes why the interface cannot post directly, and returns false. */
static UCS_F_PRINTF(2, 3) bool not_direct(skiff_rc_iface_t *iface, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(iface->mlx5.obstacle, sizeof(iface->mlx5.obstacle), format, args);
    va_end(args);
    return false;
}

static bool may_be_direct(skiff_rc_iface_t *iface)
{
    const skiff_rc_config_t *config = &iface->config;

    if (config->direct == UCS_NO) {
        return not_direct(iface, "UCX_SKIFF_RC_DIRECT is n");
    }
    if (!iface->mlx5.is_device) {
        return not_direct(iface, "%s", skiff_mlx5_obstacle(iface->super.port.md));
    }

    /* Direct posts take no lock, so they need a doorbell register that one thread has to itself. */
    if (config->connect == SKIFF_RC_CONNECT_RDMACM) {
        return not_direct(iface, "UCX_SKIFF_RC_CONNECT is rdmacm, with which two threads post");
    }
    if (config->thread_domain == UCS_NO) {
        return not_direct(iface, "UCX_SKIFF_RC_THREAD_DOMAIN is n");
    }
    if (iface->domain.parent == NULL) {
        return not_direct(iface, "the device has no thread domain left");
    }
    return config->own_receives == 0 || not_direct(iface, "the device has no usable SRQ");
}

static bool run_selftest(skiff_rc_iface_t *iface, struct ibv_qp *qp, const struct ibv_mr *scratch)
{
    const char *fault;
    skiff_mlx5_sq_t sq;
    int error = skiff_mlx5_sq_init(&sq, qp, &iface->mlx5.doorbell);

    if (error != 0) {
        return not_direct(iface, "mlx5dv gives no send queue of a known layout (%s)",
                          strerror(error));
    }
    fault = skiff_mlx5_selftest(&sq, &iface->cq, &iface->mlx5.srq, scratch, iface->atomics);
    if (fault != NULL) {
        return not_direct(iface, "a loopback exchange has failed: %s", fault);
    }
    iface->tx.queue_slots = sq.mask + 1;
    iface->tx.request_slots = SKIFF_MLX5_MAX_BLOCKS;
    return true;
}

/* Takes the queues over from verbs, and returns whether they work. */
static bool go_direct(skiff_rc_iface_t *iface)
{
    struct ibv_mr *scratch;
    struct ibv_qp *qp;
    bool works;
    int error = skiff_mlx5_srq_init(&iface->mlx5.srq, iface->receives.srq, iface->srq.trial,
                                    iface->config.most_receives,
                                    skiff_rc_config_receive_size(&iface->config));

    if (error == 0) {
        error = skiff_mlx5_cq_init(&iface->mlx5.cq, &iface->cq, &iface->mlx5.srq);
    }
    if (error != 0) {
        return not_direct(iface, "mlx5dv gives no SRQ and CQ of a known layout (%s)",
                          strerror(error));
    }
    if (skiff_region_create(iface->super.port.md, SKIFF_MLX5_SELFTEST_SIZE,
                            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                IBV_ACCESS_REMOTE_READ |
                                skiff_md_atomic_access(iface->super.port.md),
                            UCS_LOG_LEVEL_DIAG, "a loopback exchange", &scratch) != UCS_OK) {
        return not_direct(iface, "no memory could be registered for a loopback exchange");
    }

    qp = skiff_rc_qp_create_loopback(iface);
    works = qp != NULL
                ? run_selftest(iface, qp, scratch)
                : not_direct(iface, "no QP could be connected to itself (%s)", strerror(errno));
    skiff_rc_qp_destroy(qp);
    skiff_region_destroy(scratch);
    return works;
}

static ucs_status_t refuse_verbs(const skiff_rc_iface_t *iface)
{
    ucs_error("skiff: %s cannot post directly, since %s: set UCX_SKIFF_RC_DIRECT=try",
              iface->super.port.name, iface->mlx5.obstacle);
    return UCS_ERR_UNSUPPORTED;
}

ucs_status_t skiff_rc_queues_open(skiff_rc_iface_t *iface)
{
    bool insists = iface->config.direct == UCS_YES;
    const char *name = iface->super.port.name;
    ucs_status_t status;

    iface->direct = may_be_direct(iface);
    if (!iface->direct) {
        ucs_debug("skiff: %s posts through verbs, since %s", name, iface->mlx5.obstacle);
        return insists ? refuse_verbs(iface) : queues_create(iface);
    }
    status = queues_create(iface);
    if (status != UCS_OK || go_direct(iface)) {
        return status;
    }
    if (insists) {
        return refuse_verbs(iface);
    }

    /* The provider cannot take back queues that have been driven directly. */
    ucs_warn("skiff: %s posts through verbs, which is slower, since %s. UCX_SKIFF_RC_DIRECT=n "
             "skips this attempt",
             name, iface->mlx5.obstacle);
    skiff_rc_queues_close(iface);
    iface->direct = false;
    return queues_create(iface);
}
