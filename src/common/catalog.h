/* The names of UCX's settings, and what the user has given for them. */
#ifndef SKIFF_CATALOG_H
#define SKIFF_CATALOG_H

#include "uct/ucx_abi.h"

#include <stdbool.h>

#define SKIFF_SETTING_PREFIX UCS_DEFAULT_ENV_PREFIX "SKIFF_"

typedef struct {
    char text[256];
} skiff_text_t;

/* The name is in full. A visitor may get one more than once. */
typedef void (*skiff_catalog_visitor_t)(const char *name, const ucs_config_field_t *field,
                                        void *arg);

/* Visits the settings whose names start so, of the tables that have been loaded. */
void skiff_catalog_visit(const char *start, skiff_catalog_visitor_t visit, void *arg);

/* From the environment, or else from ucx.conf. It is empty if neither has the setting. */
skiff_text_t skiff_setting_given(const char *name);

/* A value as UCX would print it, so that 32k and 32768 are the same. Empty is the default. */
skiff_text_t skiff_setting_normalize(const ucs_config_field_t *field, const char *value);

/*
 * Returns a line on one of Skiff's settings whose value is malformed, or an empty one. UCX's own
 * line gives only the end of the name, which several transports share.
 */
skiff_text_t skiff_settings_find_malformed(void);

#endif
