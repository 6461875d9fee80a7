/* The command line of skiff-sim. */
#ifndef SKIFF_SIM_OPTIONS_H
#define SKIFF_SIM_OPTIONS_H

#include "fabric.h"

#define SIM_EXIT_USAGE  2
#define SIM_EXIT_FAILED 125 /* as env and timeout do */

enum sim_link {
    SIM_LINK_UNCHANGED,
    SIM_LINK_UP,
    SIM_LINK_DOWN
};

struct sim_command {
    struct sim_options options;
    enum sim_link link;
    bool in_order;
    int traffic_class; /* -1 for none */
    char **words;      /* what to run, unless the link is to change */
};

/* It exits after a mistake, and after --help. */
struct sim_command sim_command_parse(int argc, char **argv);

#endif
