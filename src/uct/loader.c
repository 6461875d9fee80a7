/*
 * The library for LD_PRELOAD, which brings the plugin into a UCX before 1.22. It is linked to
 * nothing of UCX, so it leaves alone the shells and launchers that inherit the variable, and never
 * mixes the UCX that Skiff was built with into a program that has another.
 */
#include "common/plugin_loader.h"
#include "ucx_abi.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

static void start_plugin(void)
{
    char path[PATH_MAX];
    Dl_info self;

    dladdr((void *)start_plugin, &self);
    snprintf(path, sizeof(path), "%s", self.dli_fname);
    if (!skiff_plugin_start(dirname(path))) {
        fprintf(stderr, "Skiff stays out: there is no %s beside %s. Run 'make install' again.\n",
                SKIFF_PLUGIN_FILE, self.dli_fname);
    }
}

/* Every user of UCT begins with this call. RTLD_NEXT would miss a libuct that a module brought. */
__attribute__((visibility("default"))) ucs_status_t
uct_query_components(uct_component_h **components_p, unsigned *num_components_p)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *libuct = dlopen(SKIFF_LIBUCT, RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(&uct_query_components) query;
    ucs_status_t status;

    if (libuct == NULL) {
        fprintf(stderr, "Skiff cannot join a UCX that is not %s. Take it out of LD_PRELOAD.\n",
                SKIFF_LIBUCT);
        return UCS_ERR_UNSUPPORTED;
    }
    pthread_once(&once, start_plugin);
    query = dlsym(libuct, "uct_query_components");
    status = query(components_p, num_components_p);
    dlclose(libuct);
    return status;
}
