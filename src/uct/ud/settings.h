/* The settings of skiff_ud. */
#ifndef SKIFF_UD_SETTINGS_H
#define SKIFF_UD_SETTINGS_H

#include "uct/verbs/port.h"

typedef struct {
    skiff_port_config_t super;
    enum ibv_mtu mtu; /* 0 for the port's */
    unsigned window;
    unsigned long rx_queue_len;
    unsigned long tx_queue_len;
    unsigned tx_buffers;
    size_t tx_inline;
    double min_timeout;
    double tick;
    double timeout;
    double linger;
} skiff_ud_config_t;

extern ucs_config_field_t skiff_ud_config_table[];

/*
 * Resolves the settings that are auto. Logs every value that is out of range, or beyond what the
 * device can do.
 */
ucs_status_t skiff_ud_config_check(skiff_ud_config_t *config, const skiff_md_t *md);

#endif
