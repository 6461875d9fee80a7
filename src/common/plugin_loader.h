/* Starts the plugin in a UCX before 1.22, which loads only the modules that it was built with. */
#ifndef SKIFF_PLUGIN_LOADER_H
#define SKIFF_PLUGIN_LOADER_H

#include <stdbool.h>

#define SKIFF_PLUGIN_FILE "libuct_skiff.so.0"

/*
 * Starts the plugin of the first folder that has one, in a list like UCX_PLUGIN_PATH. If that
 * fails, it prints one line. Returns false if no folder has one. libuct must have been loaded.
 */
bool skiff_plugin_start(const char *folders);

#endif
