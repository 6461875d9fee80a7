/* The settings that all of Skiff's transports share, and the site's UCX settings behind them. */
#ifndef SKIFF_VERBS_PORT_SETTINGS_H
#define SKIFF_VERBS_PORT_SETTINGS_H

#include "address.h"
#include "md.h"

#include <ucs/sys/string.h>

typedef struct {
    struct uct_iface_config super;
    unsigned long gid_index;
    unsigned long traffic_class;
    unsigned long service_level;
    unsigned pkey;
    unsigned long num_paths;
} skiff_port_config_t;

typedef struct {
    unsigned long value; /* or UCS_ULUNITS_AUTO */
    const char *name;    /* of the variable that has given it, without UCX_ */
} skiff_port_setting_t;

/* Each is Skiff's own setting, or, where that is auto, the one for UCX's own verbs transports. */
typedef struct {
    skiff_port_setting_t gid_index;
    skiff_port_setting_t traffic_class;
    skiff_port_setting_t service_level;
    skiff_port_setting_t pkey;
    skiff_port_setting_t num_paths;
} skiff_port_settings_t;

extern ucs_config_field_t skiff_port_config_table[];

/* Logs a value that is malformed or out of range, and then returns false. */
bool skiff_port_settings_read(skiff_port_settings_t *settings, const skiff_md_t *md,
                              const skiff_port_config_t *config);

/* Whether the site names a GID or a partition, which some ports of a host may lack. */
bool skiff_site_selects_ports(void);

static inline bool skiff_port_setting_is_given(skiff_port_setting_t setting)
{
    return setting.value != UCS_ULUNITS_AUTO;
}

static inline bool skiff_port_setting_is_inherited(skiff_port_setting_t setting)
{
    return strncmp(setting.name, "IB_", strlen("IB_")) == 0;
}

#endif
