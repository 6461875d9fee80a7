#include "trial.h"

#include <errno.h>

#define SKIFF_TRIAL_PASSED (-1) /* in a memory domain's table, where 0 means "not tried" */

/* Some providers fail without setting errno. */
static int call_error(void)
{
    return errno != 0 ? errno : EOPNOTSUPP;
}

static int qp_try(const skiff_port_t *port, struct ibv_cq *cq, enum ibv_qp_type type)
{
    struct ibv_qp_init_attr init = {
        .send_cq = cq,
        .recv_cq = cq,
        .qp_type = type,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1}};
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT, .port_num = port->number, .pkey_index = port->pkey_index};
    int mask = IBV_QP_STATE | IBV_QP_PORT | (port->md->iwarp ? 0 : IBV_QP_PKEY_INDEX) |
               (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    struct ibv_qp *qp = ibv_create_qp(port->md->pd, &init);
    int error;

    if (qp == NULL) {
        return call_error();
    }
    error = ibv_modify_qp(qp, &attr, mask);
    ibv_destroy_qp(qp);
    return error;
}

/*
 * erdma creates a UD QP, and then has no address handles. Any other error is taken to concern the
 * route from the port to itself, which no peer needs.
 */
static int address_handle_try(const skiff_port_t *port)
{
    struct ibv_ah_attr route = skiff_port_route(port, &port->address);
    struct ibv_ah *ah;

    errno = 0;
    ah = ibv_create_ah(port->md->pd, &route);
    if (ah == NULL) {
        return call_error() == EOPNOTSUPP || errno == ENOSYS ? EOPNOTSUPP : 0;
    }
    ibv_destroy_ah(ah);
    return 0;
}

static int trial_run(const skiff_port_t *port, enum ibv_qp_type type)
{
    const skiff_md_t *md = port->md;
    struct ibv_cq *cq;
    int error;

    if (type == IBV_QPT_UD ? md->iwarp || md->attr.max_ah == 0 : !skiff_md_has_rdma(md)) {
        return EOPNOTSUPP;
    }
    errno = 0;
    cq = ibv_create_cq(md->context, 2, NULL, NULL, 0);
    if (cq == NULL) {
        return call_error();
    }
    error = qp_try(port, cq, type);
    ibv_destroy_cq(cq);
    return error == 0 && type == IBV_QPT_UD ? address_handle_try(port) : error;
}

/* EPERM is the kernel's answer if 'ulimit -l' is 0. */
static bool is_limit_of_process(int error)
{
    return error == ENOMEM || error == EPERM || error == EMFILE || error == ENFILE;
}

int skiff_port_try(const skiff_port_t *port, enum ibv_qp_type type)
{
    atomic_short *known = &port->md->trials[port->number][type == IBV_QPT_UD];
    int result = *known;

    if (result == 0) {
        result = trial_run(port, type);

        /* That is no fault of the port's. Opening an interface will name the limit. */
        if (is_limit_of_process(result)) {
            return 0;
        }
        *known = (short)(result != 0 ? result : SKIFF_TRIAL_PASSED);
    }
    return result != SKIFF_TRIAL_PASSED ? result : 0;
}
