/* The kernel's IP routes, which show whether a RoCE v2 or iWARP port leads to a peer's. */
#ifndef SKIFF_VERBS_ROUTES_H
#define SKIFF_VERBS_ROUTES_H

#include "port.h"

/*
 * Whether the port's network interface has a route to the address, and no other interface has a
 * more specific one. That is UCX's rule. All routing tables count, since hosts with several rails
 * often have one for each. If the kernel cannot be asked, the answer is yes.
 */
bool skiff_port_has_route(const skiff_port_t *port, const skiff_address_t *peer);

#endif
