/* A temporary folder that stands in for the devices' folder in sysfs. */
#ifndef SKIFF_SIM_SYSFS_H
#define SKIFF_SIM_SYSFS_H

#include "options.h"

/*
 * Gives every port a traffic class, and returns a descriptor of the folder. It exits after a
 * failure. The folder is removed however the launcher ends.
 */
int sim_sysfs_create(const struct sim_options *options, int traffic_class);

#endif
