#include "spelling.h"

#include <ucs/algorithm/string_distance.h>
#include <ucs/config/ini.h>

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void skiff_nearest_offer(skiff_nearest_t *nearest, const char *name)
{
    skiff_text_t upper = {""};
    size_t distance;

    for (size_t i = 0; nearest->typed[i] != '\0' && i < sizeof(upper.text) - 1; i++) {
        upper.text[i] = (char)toupper((unsigned char)nearest->typed[i]);
    }
    distance = ucs_string_distance(name, upper.text);
    if (nearest->name.text[0] == '\0' || distance < nearest->distance) {
        nearest->distance = distance;
        snprintf(nearest->name.text, sizeof(nearest->name.text), "%s", name);
    }
}

void skiff_environment_visit(const char *start, void (*visit)(const char *name))
{
    skiff_text_t name;

    for (char **variable = environ; *variable != NULL; variable++) {
        if (strncasecmp(*variable, start, strlen(start)) == 0) {
            snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(*variable, "="), *variable);
            visit(name.text);
        }
    }
}

static void offer_setting(const char *name, const ucs_config_field_t *field, void *nearest)
{
    (void)field;
    skiff_nearest_offer(nearest, name);
}

static void check_name(const char *name, const char *place)
{
    skiff_nearest_t nearest = {.typed = name};

    skiff_catalog_visit(SKIFF_SETTING_PREFIX, offer_setting, &nearest);
    if (strcmp(name, nearest.name.text) != 0) {
        fprintf(stderr, "skiff: %s in %s is no setting, and is ignored: did you mean %s?\n", name,
                place, nearest.name.text);
    }
}

static void check_variable(const char *name)
{
    check_name(name, "the environment");
}

/* "export UCX_SKIFF_..." is caught too, which UCX takes for a name. */
static int check_line(void *path, const char *section, const char *name, const char *value)
{
    (void)section;
    (void)value;
    if (strcasestr(name, SKIFF_SETTING_PREFIX) != NULL) {
        check_name(name, path);
    }
    return 1;
}

/* UCX reads these files, and says nothing of a name that it does not know. */
static void check_files(void)
{
    char library[PATH_MAX];
    Dl_info info = {.dli_fname = ""};
    char *seen[5];

    dladdr((void *)ini_parse, &info);
    snprintf(library, sizeof(library), "%s", info.dli_fname);

    const char *const folders[][2] = {{"/etc/ucx", ""},
                                      {dirname(library), "/../etc/ucx"},
                                      {getenv("HOME"), ""},
                                      {getenv("UCX_CONFIG_DIR"), ""},
                                      {".", ""}};

    for (size_t i = 0; i < ucs_static_array_size(seen); i++) {
        char path[PATH_MAX];
        bool repeated = false;

        snprintf(path, sizeof(path), "%s%s/ucx.conf", folders[i][0] != NULL ? folders[i][0] : ".",
                 folders[i][1]);
        seen[i] = realpath(path, NULL);
        for (size_t earlier = 0; seen[i] != NULL && earlier < i; earlier++) {
            repeated |= seen[earlier] != NULL && strcmp(seen[earlier], seen[i]) == 0;
        }
        if (seen[i] != NULL && !repeated) {
            ini_parse(seen[i], check_line, seen[i]);
        }
    }
    for (size_t i = 0; i < ucs_static_array_size(seen); i++) {
        free(seen[i]);
    }
}

void skiff_spelling_check(void)
{
    skiff_environment_visit(SKIFF_SETTING_PREFIX, check_variable);
    check_files();
}
