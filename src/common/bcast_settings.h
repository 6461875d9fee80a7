/*
 * The settings of MPI's broadcast. The MPI library reads them. The plugin has the table too,
 * because that is where ucx_info looks.
 */
#ifndef SKIFF_BCAST_SETTINGS_H
#define SKIFF_BCAST_SETTINGS_H

#include <ucs/config/parser.h>

enum skiff_bcast_mode {
    SKIFF_BCAST_AUTO,
    SKIFF_BCAST_MCAST,
    SKIFF_BCAST_TREE
};

typedef struct {
    enum skiff_bcast_mode mode;
    unsigned mcast_min_nodes;
    size_t mcast_max_size;
    unsigned mcast_after;
    unsigned radix;
    size_t scatter_min_size;
    double probe_time;
} skiff_bcast_config_t;

extern ucs_config_global_list_entry_t skiff_bcast_config_entry;

#endif
