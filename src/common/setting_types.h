/*
 * The types of Skiff's settings. UCS's own parsers stop at the first character that they do not
 * know, and so would read 0x60 as 0. These read the whole value or refuse it. All ignore white
 * space round it.
 */
#ifndef SKIFF_SETTING_TYPES_H
#define SKIFF_SETTING_TYPES_H

#include "uct/ucx_abi.h"

#include <stdbool.h>

/* A size such as 4096, 0x1000, 4k or 4 KiB. Returns false for anything else. */
bool skiff_parse_size(const char *text, size_t *size);

int skiff_config_read_count(const char *text, void *value, const void *arg);
int skiff_config_read_count_or_auto(const char *text, void *value, const void *arg);
int skiff_config_read_size(const char *text, void *value, const void *arg);
int skiff_config_read_size_or_auto(const char *text, void *value, const void *arg);
int skiff_config_read_time(const char *text, void *value, const void *arg);
int skiff_config_read_hex(const char *text, void *value, const void *arg);
int skiff_config_read_bool(const char *text, void *value, const void *arg);
int skiff_config_read_bool_or_auto(const char *text, void *value, const void *arg);
int skiff_config_read_ternary(const char *text, void *value, const void *arg);
int skiff_config_read_enum(const char *text, void *value, const void *names);

#define SKIFF_CONFIG_TYPE(reader, ucs_writer, ucs_clone, syntax)                                   \
    {                                                                                              \
        skiff_config_read_##reader, ucs_config_sprintf_##ucs_writer, ucs_config_clone_##ucs_clone, \
            ucs_config_release_nop, ucs_config_help_generic, SKIFF_UCX_PARSER_TAIL(syntax)         \
    }

#define SKIFF_COUNT_SYNTAX "a whole number from 0 to 4294967295, such as 96, 0x60 or 4k"
#define SKIFF_SIZE_SYNTAX  "a size in bytes, such as 8192, 0x2000, 8k or 1m"

/* Of an unsigned. */
#define SKIFF_CONFIG_COUNT SKIFF_CONFIG_TYPE(count, uint, uint, SKIFF_COUNT_SYNTAX)
#define SKIFF_CONFIG_HEX_OR_AUTO                                                                   \
    SKIFF_CONFIG_TYPE(hex, hex, uint, "auto, or a hexadecimal number such as 0x8001")

/* Of an unsigned long. */
#define SKIFF_CONFIG_COUNT_OR_AUTO                                                                 \
    SKIFF_CONFIG_TYPE(count_or_auto, ulunits, ulong, "auto, or " SKIFF_COUNT_SYNTAX)

/* Of a size_t. */
#define SKIFF_CONFIG_SIZE SKIFF_CONFIG_TYPE(size, memunits, ulong, SKIFF_SIZE_SYNTAX ", or inf")
#define SKIFF_CONFIG_SIZE_OR_AUTO                                                                  \
    SKIFF_CONFIG_TYPE(size_or_auto, memunits, ulong, "auto, or " SKIFF_SIZE_SYNTAX)

/* Of a double, in seconds. */
#define SKIFF_CONFIG_TIME                                                                          \
    SKIFF_CONFIG_TYPE(time, time, double, "a time such as 100us, 4ms, 1.5s, 10min or 1h")

/* Of an int or an enum. */
#define SKIFF_CONFIG_BOOL         SKIFF_CONFIG_TYPE(bool, bool, int, "y or n")
#define SKIFF_CONFIG_BOOL_OR_AUTO SKIFF_CONFIG_TYPE(bool_or_auto, ternary_auto, int, "y, n or auto")
#define SKIFF_CONFIG_TERNARY      SKIFF_CONFIG_TYPE(ternary, ternary_auto, int, "y, n or try")
#define SKIFF_CONFIG_ENUM(names)                                                                   \
    {                                                                                              \
        skiff_config_read_enum, ucs_config_sprintf_enum, ucs_config_clone_uint,                    \
            ucs_config_release_nop, ucs_config_help_enum, SKIFF_UCX_PARSER_TAIL(names)             \
    }

#endif
