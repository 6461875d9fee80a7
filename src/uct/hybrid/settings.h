/* The hybrid's own settings. Its engines have those of skiff_ud and skiff_rc. */
#ifndef SKIFF_HYBRID_SETTINGS_H
#define SKIFF_HYBRID_SETTINGS_H

#include "uct/verbs/base.h"

typedef struct {
    struct uct_iface_config super;
    unsigned max_qps;
    unsigned threshold;
    double idle;
} skiff_hybrid_config_t;

extern ucs_config_field_t skiff_hybrid_config_table[];

/* Logs every value that is out of range. */
ucs_status_t skiff_hybrid_config_check(const skiff_hybrid_config_t *config);

#endif
