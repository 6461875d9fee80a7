#include "error.h"

#include "common/locked_memory.h"
#include "memlock.h"

#include <stdarg.h>
#include <stdlib.h>

static void log_failure(ucs_log_level_t level, int error, int max_mr, const char *format,
                        va_list args)
{
    char action[200];
    char remedy[500] = "";

    error = abs(error); /* some providers negate it */
    vsnprintf(action, sizeof(action), format, args);
    if (error == ENOMEM || (error == EPERM && skiff_locked_limit() == 0)) {
        skiff_memlock_explain(max_mr, remedy, sizeof(remedy));
    } else if (error == EMFILE) {
        snprintf(remedy, sizeof(remedy), ". Raise the limit with 'ulimit -n'");
    } else if (error == EINVAL && max_mr != 0 && ibv_is_fork_initialized() == IBV_FORK_ENABLED) {
        snprintf(remedy, sizeof(remedy), ". Huge pages need RDMAV_HUGEPAGES_SAFE=1");
    }
    ucs_log(level, "skiff: cannot %s: %s%s", action, strerror(error), remedy);
}

void skiff_log_call(ucs_log_level_t level, int error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    log_failure(level, error, 0, format, args);
    va_end(args);
}

ucs_status_t skiff_registration_failed(ucs_log_level_t level, int error,
                                       const struct ibv_device_attr *device, const char *format,
                                       ...)
{
    va_list args;

    va_start(args, format);
    log_failure(level, error, device->max_mr, format, args);
    va_end(args);
    return error == ENOMEM ? UCS_ERR_NO_MEMORY : UCS_ERR_IO_ERROR;
}

/* cxgb4 reports a QP that its peer is closing as SQD or SQE. Skiff itself never asks for those. */
bool skiff_qp_has_failed(struct ibv_qp *qp)
{
    struct ibv_qp_init_attr init;
    struct ibv_qp_attr attr;

    return ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0 && attr.qp_state > IBV_QPS_RTS;
}

ucs_status_t skiff_wc_status(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return UCS_ERR_ENDPOINT_TIMEOUT;
    case IBV_WC_WR_FLUSH_ERR:
    case IBV_WC_REM_ACCESS_ERR:
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_REM_OP_ERR:
        return UCS_ERR_CONNECTION_RESET;
    default:
        return UCS_ERR_IO_ERROR;
    }
}

const char *skiff_wc_advice(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
        return "the peer has ended, or the link to it is down";
    case IBV_WC_REM_ACCESS_ERR:
        return "check that the remote buffer is still registered, and the address and key";
    case IBV_WC_LOC_PROT_ERR:
        return "check that the local buffer lies in the region of its memory handle";
    case IBV_WC_WR_FLUSH_ERR:
        return "the peer has ended or hung up, or this host's network refused a packet; see the "
               "peer's log";
    default:
        return "see the peer's log, and the kernel's on both hosts";
    }
}
