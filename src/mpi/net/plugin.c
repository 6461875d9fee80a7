#include "plugin.h"

#include "common/plugin_loader.h"
#include "common/ucx_release.h"

#include <ucs/config/global_opts.h>

#include <dlfcn.h>
#include <error.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The list is a copy, and the components last as long as the process. */
static uct_component_h component_find(const char *name)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    uct_component_h found = NULL;
    uct_component_h *components;
    unsigned count;

    if (uct_query_components(&components, &count) != UCS_OK) {
        return NULL;
    }
    for (unsigned i = 0; i < count; i++) {
        if (uct_component_query(components[i], &attr) == UCS_OK && strcmp(attr.name, name) == 0) {
            found = components[i];
        }
    }
    uct_release_component_list(components);
    return found;
}

static uct_component_h plugin_component(void)
{
    return component_find("skiff");
}

bool skiff_plugin_is_loaded(void)
{
    return plugin_component() != NULL;
}

/* The user's folders come first. */
void skiff_plugin_load(void)
{
    char known[4 * PATH_MAX] = "";
    skiff_ucx_mismatch_t mismatch;
    char library[PATH_MAX];
    bool ucx_loads_plugins;
    char *path;
    Dl_info info;

    /* Nothing of such a UCX may be called, so this cannot be raised as an MPI error. */
    if (!skiff_ucx_runs_mpi(&mismatch)) {
        error(EXIT_FAILURE, 0, "Skiff cannot start: %s.", mismatch.text);
    }
    ucx_loads_plugins = ucs_global_opts_get_value("PLUGIN_PATH", known, sizeof(known)) == UCS_OK;
    if (!ucx_loads_plugins && getenv("UCX_PLUGIN_PATH") != NULL) {
        snprintf(known, sizeof(known), "%s", getenv("UCX_PLUGIN_PATH"));
    }
    if (dladdr((void *)skiff_plugin_load, &info) != 0 &&
        realpath(info.dli_fname, library) != NULL &&
        asprintf(&path, "%s%s%s/ucx", known, known[0] != '\0' ? ":" : "", dirname(library)) >= 0) {
        if (ucx_loads_plugins) {
            ucs_global_opts_set_value("PLUGIN_PATH", path);
        } else {
            skiff_plugin_start(path);
        }
        free(path);
    }
    plugin_component();
}

static unsigned devices_count(uct_component_h component)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};

    return component != NULL && uct_component_query(component, &attr) == UCS_OK
               ? attr.md_resource_count
               : 0;
}

unsigned skiff_devices_count(const char *component)
{
    return devices_count(component_find(component));
}

static bool md_has_port(uct_md_h md, const char *port, const char *transport)
{
    uct_tl_resource_desc_t *resources;
    bool found = false;
    unsigned count;

    if (uct_md_query_tl_resources(md, &resources, &count) == UCS_OK) {
        for (unsigned i = 0; i < count; i++) {
            const char *name = resources[i].dev_name;

            if (transport != NULL && strcmp(resources[i].tl_name, transport) != 0) {
                continue;
            }
            found |= port == NULL || strcmp(name, port) == 0 ||
                     (strlen(port) == strcspn(name, ":") && strncmp(name, port, strlen(port)) == 0);
        }
        uct_release_tl_resource_list(resources);
    }
    return found;
}

uct_md_h skiff_plugin_open(const char *port, const char *transport)
{
    uct_component_h component = plugin_component();
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES};
    unsigned count = devices_count(component);
    uct_md_config_t *config;
    uct_md_h found = NULL;

    if (count == 0 || uct_md_config_read(component, NULL, NULL, &config) != UCS_OK) {
        return NULL;
    }
    attr.md_resources = calloc(count, sizeof(*attr.md_resources));
    if (attr.md_resources != NULL && uct_component_query(component, &attr) == UCS_OK) {
        for (unsigned i = 0; i < count && found == NULL; i++) {
            if (uct_md_open(component, attr.md_resources[i].md_name, config, &found) == UCS_OK &&
                !md_has_port(found, port, transport)) {
                uct_md_close(found);
                found = NULL;
            }
        }
    }
    free(attr.md_resources);
    uct_config_release(config);
    return found;
}

bool skiff_plugin_has_port(const char *port, const char *transport)
{
    uct_md_h md = skiff_plugin_open(port, transport);

    if (md != NULL) {
        uct_md_close(md);
    }
    return md != NULL;
}

/* The library is not linked to the plugin: it asks the one that UCX has chosen to load. */
static void *plugin_function(const char *name)
{
    uct_component_h component = plugin_component();
    void *function = NULL;
    void *plugin;
    Dl_info info;

    if (component != NULL && dladdr(component, &info) != 0 &&
        (plugin = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) != NULL) {
        function = dlsym(plugin, name);
        dlclose(plugin); /* it is never unloaded */
    }
    return function;
}

skiff_counters_t skiff_plugin_counters(const char *transport)
{
    __typeof__(&skiff_closed_counters) closed_counters = plugin_function("skiff_closed_counters");
    skiff_counters_t counters = {0};

    if (closed_counters != NULL) {
        closed_counters(transport, &counters, sizeof(counters));
    }
    return counters;
}

skiff_cache_limits_t skiff_plugin_cache_limits(unsigned processes)
{
    __typeof__(&skiff_cache_limits) cache_limits = plugin_function("skiff_cache_limits");

    return cache_limits != NULL ? cache_limits(processes)
                                : (skiff_cache_limits_t){SIZE_MAX, SIZE_MAX};
}
