#include "catalog.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_NOT_GIVEN "\a" /* nobody types this */

typedef struct {
    const char *start;
    skiff_catalog_visitor_t visit;
    void *arg;
} walk_t;

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* The fields of an inner table go by its prefix, and by the outer one's. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as UCX's tables are nested
static void table_visit(const walk_t *walk, const ucs_config_field_t *field, const char *prefix)
{
    skiff_text_t name;

    for (; field != NULL && field->name != NULL; field++) {
        if (field->parser.read == ucs_config_sscanf_table) {
            table_visit(walk, field->parser.arg, field->name);
            table_visit(walk, field->parser.arg, prefix);
        } else if (field->dfl_value != NULL) { /* or it is deprecated */
            snprintf(name.text, sizeof(name.text), UCS_DEFAULT_ENV_PREFIX "%s%s", prefix,
                     field->name);
            if (starts_with(name.text, walk->start)) {
                walk->visit(name.text, field, walk->arg);
            }
        }
    }
}

void skiff_catalog_visit(const char *start, skiff_catalog_visitor_t visit, void *arg)
{
    const walk_t walk = {start, visit, arg};
    ucs_config_global_list_entry_t *entry;

    ucs_list_for_each (entry, &ucs_config_global_list, list) {
        const char *prefix = entry->prefix ?: "";

        if (!starts_with(start, SKIFF_SETTING_PREFIX) || starts_with(prefix, "SKIFF_")) {
            table_visit(&walk, entry->table, prefix);
        }
    }
}

/* Only UCX knows which files and sections apply, so it is asked to fill a table of one string. */
static bool setting_find(const char *name, skiff_text_t *given)
{
    ucs_config_field_t table[] = {
        {name + strlen(UCS_DEFAULT_ENV_PREFIX), SKIFF_NOT_GIVEN, "", 0, UCS_CONFIG_TYPE_STRING},
        {0}};
    ucs_config_global_list_entry_t entry = {.name = "", .prefix = "", .table = table};
    bool found = false;
    char *value;

    if (ucs_config_parser_fill_opts(&value, &entry, UCS_DEFAULT_ENV_PREFIX, 0) == UCS_OK) {
        found = strcmp(value, SKIFF_NOT_GIVEN) != 0;
        snprintf(given->text, sizeof(given->text), "%s", found ? value : "");
        ucs_config_parser_release_opts(&value, table);
    }
    return found;
}

skiff_text_t skiff_setting_given(const char *name)
{
    skiff_text_t given = {""};

    setting_find(name, &given);
    return given;
}

static bool is_scalar(const ucs_config_field_t *field)
{
    return field->parser.release == ucs_config_release_nop;
}

/* Each transport inherits a count from UCX, whose parser would take 4k for 4. */
static bool value_parses(const ucs_config_field_t *field, const char *value)
{
    size_t digits = strspn(value, "0123456789");
    max_align_t scalar;

    if (field->parser.read == ucs_config_sscanf_ulunits && strcasecmp(value, "inf") != 0 &&
        strcasecmp(value, "auto") != 0 && (value[digits] != '\0' || digits > 18)) {
        return false;
    }
    return !is_scalar(field) || field->parser.read(value, &scalar, field->parser.arg);
}

static void note_if_malformed(const char *name, const ucs_config_field_t *field, void *arg)
{
    skiff_text_t *line = arg;
    skiff_text_t given;
    char syntax[100];

    if (setting_find(name, &given) && !value_parses(field, given.text)) {
        field->parser.help(syntax, sizeof(syntax), field->parser.arg);
        snprintf(line->text, sizeof(line->text), "%.60s cannot be '%.60s': it takes %s", name,
                 given.text, syntax);
    }
}

skiff_text_t skiff_settings_find_malformed(void)
{
    skiff_text_t line = {""};

    skiff_catalog_visit(SKIFF_SETTING_PREFIX, note_if_malformed, &line);
    return line;
}

skiff_text_t skiff_setting_normalize(const ucs_config_field_t *field, const char *value)
{
    const ucs_config_parser_t *parser = &field->parser;
    skiff_text_t normal;
    max_align_t scalar;

    value = *value != '\0' ? value : field->dfl_value;
    snprintf(normal.text, sizeof(normal.text), "%s", value);
    if (is_scalar(field) && parser->read(value, &scalar, parser->arg)) {
        parser->write(normal.text, sizeof(normal.text), &scalar, parser->arg);
    }
    return normal;
}
