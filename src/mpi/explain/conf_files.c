#include "conf_files.h"

#include <ucs/config/ini.h>
#include <ucs/sys/compiler_def.h>

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    skiff_conf_line_t line;
    skiff_conf_visitor_t visit;
    void *arg;
} walk_t;

static int line_visit(void *arg, const char *section, const char *name, const char *value)
{
    walk_t *walk = arg;

    (void)section;
    walk->line.name = name;
    walk->line.value = value;
    walk->visit(&walk->line, walk->arg);
    return 1;
}

/* The caller frees the path. It is NULL if there is no such file. */
static char *path_find(const char *folder, const char *below)
{
    char path[PATH_MAX];

    if (folder == NULL) {
        return NULL;
    }
    snprintf(path, sizeof(path), "%s%s/ucx.conf", folder, below);
    return realpath(path, NULL);
}

void skiff_conf_files_visit(skiff_conf_visitor_t visit, void *arg)
{
    char library[PATH_MAX];
    Dl_info info = {.dli_fname = ""};

    dladdr((void *)ini_parse, &info);
    snprintf(library, sizeof(library), "%s", info.dli_fname);

    const struct {
        char *path;
        bool is_users;
    } files[] = {{path_find("/etc/ucx", ""), false},
                 {path_find(dirname(library), "/../etc/ucx"), false},
                 {path_find(getenv("HOME"), ""), true},
                 {path_find(getenv("UCX_CONFIG_DIR"), ""), true},
                 {path_find(".", ""), true}};

    for (size_t i = 0; i < ucs_static_array_size(files); i++) {
        walk_t walk = {{.path = files[i].path, .is_users = files[i].is_users}, visit, arg};
        bool skip = files[i].path == NULL;

        for (size_t earlier = 0; !skip && earlier < i; earlier++) {
            skip = files[earlier].path != NULL && strcmp(files[earlier].path, files[i].path) == 0;
        }
        if (!skip) {
            ini_parse(files[i].path, line_visit, &walk);
        }
    }
    for (size_t i = 0; i < ucs_static_array_size(files); i++) {
        free(files[i].path);
    }
}
