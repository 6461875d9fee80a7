#include "setting_types.h"

#include <ucs/sys/string.h>

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define SKIFF_KIB           1024.0
#define SKIFF_LARGEST_EXACT 0x1p53 /* of the whole numbers in a double */

typedef struct {
    char text[64];
} word_t;

typedef struct {
    const char *name;
    double factor;
} unit_t;

static const unit_t count_units[] = {
    {"", 1}, {"k", SKIFF_KIB}, {"m", 0x1p20}, {"g", 0x1p30}, {NULL, 0}};

static const unit_t size_units[] = {
    {"", 1},         {"b", 1},       {"k", SKIFF_KIB}, {"kb", SKIFF_KIB}, {"kib", SKIFF_KIB},
    {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20},  {"g", 0x1p30},     {"gb", 0x1p30},
    {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},   {"tib", 0x1p40},   {NULL, 0}};

static const unit_t time_units[] = {{"", 1},        {"ns", 1e-9}, {"nsec", 1e-9}, {"us", 1e-6},
                                    {"usec", 1e-6}, {"ms", 1e-3}, {"msec", 1e-3}, {"s", 1},
                                    {"sec", 1},     {"m", 60},    {"min", 60},    {"h", 3600},
                                    {NULL, 0}};

/* A value that is too long for any type comes back empty, which none accepts. */
static word_t trimmed(const char *text)
{
    word_t raw;
    word_t word = {""};

    if (snprintf(raw.text, sizeof(raw.text), "%s", text) < (int)sizeof(raw.text)) {
        snprintf(word.text, sizeof(word.text), "%s", ucs_strtrim(raw.text));
    }
    return word;
}

static bool is_word(const char *text, const char *word)
{
    return strcasecmp(trimmed(text).text, word) == 0;
}

/* A number and one of the units. The program's locale has no say. */
static bool parse_quantity(const char *text, const unit_t *units, double *value)
{
    word_t word = trimmed(text);
    const char *digits = word.text + (word.text[0] == '+' || word.text[0] == '-');
    locale_t plain;
    char *end;

    if (!isdigit((unsigned char)digits[*digits == '.'])) {
        return false;
    }
    plain = newlocale(LC_ALL_MASK, "C", NULL);
    *value = strtod_l(word.text, &end, plain);
    freelocale(plain);

    for (const unit_t *unit = units; unit->name != NULL; unit++) {
        if (is_word(end, unit->name)) {
            *value *= unit->factor;
            return true;
        }
    }
    return false;
}

/* A point counts only before a unit, as in 1.5k: 1.000 is how many countries write a thousand. */
static bool parse_whole(const char *text, const unit_t *units, double max, size_t *value)
{
    double number;

    if (!parse_quantity(text, units, &number) || number < 0 || number > max ||
        (strchr(text, '.') != NULL && strpbrk(text, "kKmMgGtT") == NULL)) {
        return false;
    }
    *value = (size_t)number;
    return (double)*value == number;
}

bool skiff_parse_size(const char *text, size_t *size)
{
    return parse_whole(text, size_units, SKIFF_LARGEST_EXACT, size);
}

int skiff_config_read_count(const char *text, void *value, const void *arg)
{
    size_t count;

    (void)arg;
    if (!parse_whole(text, count_units, UINT_MAX, &count)) {
        return false;
    }
    *(unsigned *)value = count;
    return true;
}

int skiff_config_read_count_or_auto(const char *text, void *value, const void *arg)
{
    (void)arg;
    if (is_word(text, "auto")) {
        *(unsigned long *)value = UCS_ULUNITS_AUTO;
        return true;
    }
    if (is_word(text, "inf")) { /* the check of its range then names the limit */
        *(unsigned long *)value = UCS_ULUNITS_INF;
        return true;
    }
    return parse_whole(text, count_units, UINT_MAX, value);
}

int skiff_config_read_size(const char *text, void *value, const void *arg)
{
    (void)arg;
    if (is_word(text, "inf")) {
        *(size_t *)value = UCS_MEMUNITS_INF;
        return true;
    }
    return skiff_parse_size(text, value);
}

int skiff_config_read_size_or_auto(const char *text, void *value, const void *arg)
{
    (void)arg;
    if (is_word(text, "auto")) {
        *(size_t *)value = UCS_MEMUNITS_AUTO;
        return true;
    }
    return skiff_parse_size(text, value);
}

int skiff_config_read_time(const char *text, void *value, const void *arg)
{
    (void)arg;
    return parse_quantity(text, time_units, value);
}

/* The 0x is needed, since 8001 could be meant either way. */
int skiff_config_read_hex(const char *text, void *value, const void *arg)
{
    if (is_word(text, "auto")) {
        *(unsigned *)value = UCS_HEXUNITS_AUTO;
        return true;
    }
    return strncasecmp(trimmed(text).text, "0x", 2) == 0 &&
           skiff_config_read_count(text, value, arg) && *(unsigned *)value != UCS_HEXUNITS_AUTO;
}

int skiff_config_read_bool(const char *text, void *value, const void *arg)
{
    return ucs_config_sscanf_bool(trimmed(text).text, value, arg);
}

int skiff_config_read_bool_or_auto(const char *text, void *value, const void *arg)
{
    if (is_word(text, "auto")) {
        *(int *)value = UCS_AUTO;
        return true;
    }
    return skiff_config_read_ternary(text, value, arg);
}

int skiff_config_read_ternary(const char *text, void *value, const void *arg)
{
    return ucs_config_sscanf_ternary(trimmed(text).text, value, arg);
}

int skiff_config_read_enum(const char *text, void *value, const void *names)
{
    return ucs_config_sscanf_enum(trimmed(text).text, value, names);
}
