#include "plugin_loader.h"

#include <ucs/type/status.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef ucs_status_t (*module_init_t)(void);

static void start(const char *path)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    module_init_t init = plugin != NULL ? dlsym(plugin, "ucs_module_global_init") : NULL;

    if (init == NULL) {
        fprintf(stderr, "Skiff stays out: %s. Install what is missing.\n", dlerror());
        return;
    }
    init();
}

bool skiff_plugin_start(const char *folders)
{
    char path[PATH_MAX];

    while (*folders != '\0') {
        int length = (int)strcspn(folders, ":");

        snprintf(path, sizeof(path), "%.*s/" SKIFF_PLUGIN_FILE, length, folders);
        if (length != 0 && access(path, F_OK) == 0) {
            start(path);
            return true;
        }
        folders += length + (folders[length] == ':');
    }
    return false;
}
