/*
 * The ports that a transport offers to UCX. One interface that cannot open fails the whole UCP
 * worker, so a port is listed only if it is expected to work.
 */
#ifndef SKIFF_VERBS_LISTING_H
#define SKIFF_VERBS_LISTING_H

#include "md.h"

typedef struct {
    const char *transport;
    enum ibv_qp_type qp_type;
    unsigned rank; /* from 1. If UCP has no room for all transports, the highest goes first. */
    const char
        *engine; /* if not NULL, the port's settings are this transport's, and UD will do too */
} skiff_listing_t;

/* A diagnostic line says why a port that is up is left out. */
ucs_status_t skiff_ports_list(uct_md_h md, const skiff_listing_t *listing,
                              uct_tl_device_resource_t **devices_p, unsigned *count_p);

#endif
