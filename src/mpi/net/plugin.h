/* Skiff's plugin, as far as the MPI library deals with it past UCP. */
#ifndef SKIFF_MPI_PLUGIN_H
#define SKIFF_MPI_PLUGIN_H

#include "uct/skiff.h"

#include <stdbool.h>

/* Loads it from UCX_PLUGIN_PATH, or from beside this library. Exits if the UCX is unusable. */
void skiff_plugin_load(void);

bool skiff_plugin_is_loaded(void);

/* The devices that one of UCX's components lists, such as "skiff" or "ib". */
unsigned skiff_devices_count(const char *component);

/*
 * The port is one that is up: "mlx5_0:1", any of "mlx5_0", or with NULL any at all. It must offer
 * that transport, unless that is NULL.
 */
uct_md_h skiff_plugin_open(const char *port, const char *transport);
bool skiff_plugin_has_port(const char *port, const char *transport);

/* Of the interfaces that have been closed. All 0 without the plugin. */
skiff_counters_t skiff_plugin_counters(const char *transport);

/* No limits without the plugin. */
skiff_cache_limits_t skiff_plugin_cache_limits(unsigned processes);

#endif
