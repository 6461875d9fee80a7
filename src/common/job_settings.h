/* The MPI library's general settings. Like the broadcast's, the table is in the plugin too. */
#ifndef SKIFF_JOB_SETTINGS_H
#define SKIFF_JOB_SETTINGS_H

#include <ucs/config/parser.h>

#define SKIFF_COLLECT_MAX_RANKS 4096 /* the default */

typedef struct {
    int report;
    enum {
        SKIFF_TCP_WARN,
        SKIFF_TCP_ERROR,
        SKIFF_TCP_IGNORE
    } on_tcp;
    unsigned collect_max_ranks;
    double accumulate_timeout;
} skiff_job_config_t;

extern ucs_config_global_list_entry_t skiff_job_config_entry;

#endif
