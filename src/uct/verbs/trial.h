/* Finds out what a port can do by trying it, since a device's attributes may promise too much. */
#ifndef SKIFF_VERBS_TRIAL_H
#define SKIFF_VERBS_TRIAL_H

#include "port.h"

/*
 * Returns 0 if the port takes a QP of this type, RC or UD, and otherwise an errno value. It is
 * tried once for each memory domain. The port has its address.
 */
int skiff_port_try(const skiff_port_t *port, enum ibv_qp_type type);

static inline bool skiff_port_has_ud(const skiff_port_t *port)
{
    return skiff_port_try(port, IBV_QPT_UD) == 0;
}

#endif
