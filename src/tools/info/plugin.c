/* Loads the plugin into UCX, or finds out why UCX will not have it. */
#include "info.h"

#include "common/plugin_loader.h"
#include "common/ucx_release.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char other_ucx[] = "See which UCX 'ldd' gives this program: LD_LIBRARY_PATH may put "
                                "another before the one that Skiff was built with.";

/* In the build tree if this program is, and otherwise where it was installed. */
const char *info_plugin_path(void)
{
    static info_text_t built;
    char self[PATH_MAX];

    if (realpath("/proc/self/exe", self) != NULL) {
        built = info_format("%s/uct/.libs/" SKIFF_PLUGIN_FILE, dirname(dirname(self)));
    }
    return access(built.text, F_OK) == 0 ? built.text : INFO_PLUGIN_DIR "/" SKIFF_PLUGIN_FILE;
}

static bool is_own_plugin(const char *path)
{
    struct stat own;
    struct stat other;

    return stat(info_plugin_path(), &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* A job looks in the user's folders first. */
static void check_users_folders(void)
{
    char folders[4 * PATH_MAX] = "";
    char *rest = folders;

    if (ucs_global_opts_get_value("PLUGIN_PATH", folders, sizeof(folders)) != UCS_OK) {
        snprintf(folders, sizeof(folders), "%s", getenv("UCX_PLUGIN_PATH") ?: "");
    }
    for (const char *folder; (folder = strsep(&rest, ":")) != NULL;) {
        info_text_t path = info_format("%s/" SKIFF_PLUGIN_FILE, folder);

        if (access(path.text, F_OK) != 0) {
            continue;
        }
        if (!is_own_plugin(path.text)) {
            info_problem(
                "plugin",
                info_format("UCX_PLUGIN_PATH gives jobs another plugin, %s", path.text).text,
                "Take its folder out, or check it with its own skiff-info.");
        }
        return;
    }
}

static uct_component_h find_component(void)
{
    uct_component_h *components = NULL;
    uct_component_h found = NULL;
    unsigned count = 0;

    uct_query_components(&components, &count);
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        if (uct_component_query(components[i], &attr) == UCS_OK &&
            strcmp(attr.name, "skiff") == 0) {
            found = components[i];
        }
    }
    uct_release_component_list(components);
    return found;
}

uct_component_h info_plugin_load(void)
{
    info_text_t folder = info_format("%s", info_plugin_path());
    skiff_ucx_mismatch_t mismatch;
    uct_component_h component;
    const char *directory;
    Dl_info loaded;

    if (!skiff_ucx_is_usable(&mismatch)) {
        info_problem("plugin", info_format("Skiff stays out: %s", mismatch.text).text, other_ucx);
        return NULL;
    }
    check_users_folders();
    if (dlopen(info_plugin_path(), RTLD_LAZY) == NULL) {
        info_problem("plugin", dlerror(), "Install what is missing, or run 'make install' again.");
        return NULL;
    }
    directory = dirname(folder.text);
    if (ucs_global_opts_set_value("PLUGIN_PATH", directory) != UCS_OK) {
        skiff_plugin_start(directory);
    }
    component = find_component();
    if (component != NULL && dladdr(component, &loaded) != 0 && !is_own_plugin(loaded.dli_fname)) {
        info_problem("plugin", info_format("UCX has another plugin, %s", loaded.dli_fname).text,
                     "Remove that copy, or check it with its own skiff-info.");
        return NULL;
    }
    if (component == NULL) {
        info_problem("plugin", "UCX has passed over the plugin",
                     "Unset UCX_MODULES. With UCX_MODULE_LOG_LEVEL=warn, UCX logs what it loads.");
    }
    return component;
}
