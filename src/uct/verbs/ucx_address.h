/*
 * The device addresses that UCP hands to a transport. Most are Skiff's own. But when a client meets
 * a ucp_listener through RDMA-CM, UCX makes one from the route, in the format of its own
 * transports.
 */
#ifndef SKIFF_VERBS_UCX_ADDRESS_H
#define SKIFF_VERBS_UCX_ADDRESS_H

#include "port.h"

/* Reads an address of either format, and no byte beyond it. What UCX's lacks is the port's. */
skiff_address_t skiff_address_read(const skiff_port_t *port, const uct_device_addr_t *address);

#endif
