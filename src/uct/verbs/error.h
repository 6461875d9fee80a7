/* Turns the errors of verbs and the system into a status and a line with a remedy. */
#ifndef SKIFF_VERBS_ERROR_H
#define SKIFF_VERBS_ERROR_H

#include "base.h"
#include "common/range.h"

#include <ucs/sys/string.h>

#include <errno.h>

/* Ends a line that has named a time-out's setting. A stopped peer looks just like a dead link. */
#define SKIFF_STOPPED_PEER "it is stopped, as in a debugger. To wait for that, raise the time-out"

void skiff_log_call(ucs_log_level_t level, int error, const char *format, ...) UCS_F_PRINTF(3, 4);

/*
 * Logs that an action failed with this errno value, and evaluates to the matching status. The
 * format names the action.
 */
#define skiff_call_failed(level, error, ...)                                                       \
    ({                                                                                             \
        int error_ = (error);                                                                      \
        skiff_log_call(level, error_, __VA_ARGS__);                                                \
        error_ == ENOMEM ? UCS_ERR_NO_MEMORY : UCS_ERR_IO_ERROR;                                   \
    })

/* The same for a registration, which may also have met the device's limit of regions. */
ucs_status_t skiff_registration_failed(ucs_log_level_t level, int error,
                                       const struct ibv_device_attr *device, const char *format,
                                       ...) UCS_F_PRINTF(4, 5);

bool skiff_qp_has_failed(struct ibv_qp *qp);
ucs_status_t skiff_wc_status(enum ibv_wc_status status);
const char *skiff_wc_advice(enum ibv_wc_status status);

/* Returns a setting. If it was auto, it now is its usual value, or the limit if that is less. */
static inline double skiff_setting_fit(unsigned long *value, unsigned long usual,
                                       unsigned long limit)
{
    if (*value == UCS_ULUNITS_AUTO) {
        *value = ucs_min(usual, limit);
    }
    return (double)*value;
}

#endif
