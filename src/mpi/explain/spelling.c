#include "spelling.h"

#include "conf_files.h"

#include <ucs/algorithm/string_distance.h>

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SKIFF_MAX_SLIPS 2 /* letters that are wrong, missing or extra */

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

/* That holds for a name whose words have changed places. */
static bool has_same_letters(const char *one, const char *other)
{
    int surplus[UCHAR_MAX + 1] = {0};

    for (; *one != '\0'; one++) {
        surplus[toupper((unsigned char)*one)]++;
    }
    for (; *other != '\0'; other++) {
        surplus[toupper((unsigned char)*other)]--;
    }
    for (size_t i = 0; i < ucs_static_array_size(surplus); i++) {
        if (surplus[i] != 0 && i != '_') {
            return false;
        }
    }
    return true;
}

bool skiff_is_misspelling(const char *typed, const char *name)
{
    skiff_nearest_t nearest = {.typed = typed};

    skiff_nearest_offer(&nearest, name);
    return nearest.distance <= SKIFF_MAX_SLIPS || has_same_letters(typed, name);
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

/* A name that lacks only the transport's word, as UCX_SKIFF_MAX_QPS does, is one slip away. */
static void offer_setting(const char *name, const ucs_config_field_t *field, void *arg)
{
    const char *rest = strchr(name + strlen(SKIFF_SETTING_PREFIX), '_');
    skiff_nearest_t *nearest = arg;
    skiff_text_t shortened;

    (void)field;
    skiff_nearest_offer(nearest, name);
    snprintf(shortened.text, sizeof(shortened.text), SKIFF_SETTING_PREFIX "%s",
             rest != NULL ? rest + 1 : "");
    if (nearest->distance > 1 && strcasecmp(shortened.text, nearest->typed) == 0) {
        nearest->distance = 1;
        snprintf(nearest->name.text, sizeof(nearest->name.text), "%s", name);
    }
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
static void check_line(const skiff_conf_line_t *line, void *arg)
{
    (void)arg;
    if (strcasestr(line->name, SKIFF_SETTING_PREFIX) != NULL) {
        check_name(line->name, line->path);
    }
}

/* UCX says nothing of a name in its files that it does not know. */
void skiff_spelling_check(void)
{
    skiff_environment_visit(SKIFF_SETTING_PREFIX, check_variable);
    skiff_conf_files_visit(check_line, NULL);
}
