#include "job_settings.h"

#include "setting_types.h"

#include <ucs/sys/preprocessor.h>

#define FIELD(name) offsetof(skiff_job_config_t, name)

static const char *on_tcp_names[] = {
    [SKIFF_TCP_WARN] = "warn", [SKIFF_TCP_ERROR] = "error", [SKIFF_TCP_IGNORE] = "ignore", NULL};

static ucs_config_field_t table[] = {
    {"REPORT", "n",
     "Have rank 0 end with a summary of the transports, paths and settings of the\n"
     "job. All ranks must have the same value.",
     FIELD(report), SKIFF_CONFIG_BOOL},

    {"ON_TCP", "warn",
     "What happens when messages go over TCP, though UCX_TLS names Skiff or the host\n"
     "has a verbs device. All ranks must have the same value.\n"
     " warn   - the job gets one warning, with the cause.\n"
     " error  - the job ends.\n"
     " ignore - nothing.",
     FIELD(on_tcp), SKIFF_CONFIG_ENUM(on_tcp_names)},

    {"COLLECT_MAX_RANKS", UCS_PP_MAKE_STRING(SKIFF_COLLECT_MAX_RANKS),
     "The largest job in which MPI_Init brings all ranks' addresses to each host. In\n"
     "a larger one, the first message to a rank fetches its address. All ranks must\n"
     "have the same value.",
     FIELD(collect_max_ranks), SKIFF_CONFIG_COUNT},

    {"ACCUMULATE_TIMEOUT", "50us",
     "How long an origin waits for a target to apply its small accumulates, before it\n"
     "applies them itself by RDMA. With 0 it never asks the target.",
     FIELD(accumulate_timeout), SKIFF_CONFIG_TIME},

    {0}};

ucs_config_global_list_entry_t skiff_job_config_entry = {.name = "Skiff's MPI jobs",
                                                         .prefix = "SKIFF_",
                                                         .table = table,
                                                         .size = sizeof(skiff_job_config_t)};
