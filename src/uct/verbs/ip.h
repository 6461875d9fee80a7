/* IP addresses, by which alone RDMA-CM knows a port. */
#ifndef SKIFF_VERBS_IP_H
#define SKIFF_VERBS_IP_H

#include "port.h"

#include <netinet/in.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} skiff_sockaddr_t;

/* ip has IPv6's form, as a GID does. port is in network order. */
skiff_sockaddr_t skiff_sockaddr(const uint8_t ip[16], uint16_t port, unsigned ifindex);
void skiff_sockaddr_ip(const struct sockaddr *address, uint8_t ip[16]);
skiff_address_text_t skiff_ip_text(const uint8_t ip[16]);
bool skiff_ip_is_v4(const uint8_t ip[16]);
bool skiff_ip_is_link_local(const uint8_t ip[16]);

/* From 2 up: routable before link-local, and IPv4 before IPv6. */
int skiff_ip_merit(const uint8_t ip[16]);

/* Finds the port's best address. Returns NULL, or else why there is none, with the remedy. */
const char *skiff_port_find_ip(const skiff_port_t *port, skiff_sockaddr_t *address);

#endif
