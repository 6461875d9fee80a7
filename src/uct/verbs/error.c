#include "error.h"

#include "memlock.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>

void skiff_log_call(ucs_log_level_t level, int error, const char *format, ...)
{
    struct rlimit memlock;
    char action[200];
    char remedy[200] = "";
    va_list args;

    error = abs(error); /* some providers negate it */
    va_start(args, format);
    vsnprintf(action, sizeof(action), format, args);
    va_end(args);

    if ((error == ENOMEM || error == EPERM) && getrlimit(RLIMIT_MEMLOCK, &memlock) == 0 &&
        memlock.rlim_cur != RLIM_INFINITY) {
        snprintf(remedy, sizeof(remedy),
                 ". Locked memory is limited to %llu KiB, and this process needs over %zu KiB: "
                 "raise it with 'ulimit -l unlimited', or memlock in /etc/security/limits.conf",
                 (unsigned long long)memlock.rlim_cur >> 10, skiff_memlock_need() >> 10);
    } else if (error == EMFILE) {
        snprintf(remedy, sizeof(remedy), ". Raise the limit with 'ulimit -n'");
    }
    ucs_log(level, "skiff: cannot %s: %s%s", action, strerror(error), remedy);
}

bool skiff_qp_has_failed(struct ibv_qp *qp)
{
    struct ibv_qp_init_attr init;
    struct ibv_qp_attr attr;

    return ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0 && attr.qp_state == IBV_QPS_ERR;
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
