#include "routes.h"

#include "ip.h"

#include <linux/rtnetlink.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SKIFF_IPV4_PREFIX    96    /* bits in front of an IPv4 address that has IPv6's form */
#define SKIFF_NETLINK_BUFFER 32768 /* the most that the kernel puts in one part of a dump */

typedef struct {
    uint8_t destination[16];
    uint8_t prefix; /* in bits */
    bool ipv4;
    bool local; /* the destination is this host */
    unsigned ifindex;
} route_t;

/* UCP asks about each pair of ports of each peer, so the routes are read once and kept. */
static struct {
    pthread_mutex_t lock;
    route_t *routes;
    size_t count;
    size_t capacity;
    bool complete;
    uint64_t read_at;
} table = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool table_add(route_t route, unsigned ifindex)
{
    if (table.count == table.capacity) {
        route_t *routes = reallocarray(table.routes, table.capacity * 2 + 16, sizeof(route));

        if (routes == NULL) {
            return false;
        }
        table.routes = routes;
        table.capacity = table.capacity * 2 + 16;
    }
    route.ifindex = ifindex;
    table.routes[table.count++] = route;
    return true;
}

static const struct rtattr *attribute_find(const struct nlmsghdr *message, unsigned type)
{
    int left = (int)RTM_PAYLOAD(message);

    for (const struct rtattr *attribute = RTM_RTA(NLMSG_DATA(message)); RTA_OK(attribute, left);
         attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == type) {
            return attribute;
        }
    }
    return NULL;
}

/* Adds a route for each interface that the message names. Returns false if memory is short. */
static bool table_take(const struct nlmsghdr *message)
{
    const struct rtmsg *header = NLMSG_DATA(message);
    const struct rtattr *destination = attribute_find(message, RTA_DST);
    const struct rtattr *device = attribute_find(message, RTA_OIF);
    const struct rtattr *hops = attribute_find(message, RTA_MULTIPATH);
    route_t route = {.ipv4 = header->rtm_family == AF_INET, .local = header->rtm_type == RTN_LOCAL};
    size_t skipped = route.ipv4 ? SKIFF_IPV4_PREFIX / 8 : 0;
    int left = hops != NULL ? (int)RTA_PAYLOAD(hops) : 0;

    if ((!route.ipv4 && header->rtm_family != AF_INET6) ||
        (!route.local && header->rtm_type != RTN_UNICAST)) {
        return true;
    }
    route.prefix = header->rtm_dst_len;
    if (destination != NULL) {
        memcpy(route.destination, RTA_DATA(destination), sizeof(route.destination) - skipped);
    }
    for (const struct rtnexthop *hop = hops != NULL ? RTA_DATA(hops) : NULL;
         left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
         left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop)) {
        if (!table_add(route, hop->rtnh_ifindex)) {
            return false;
        }
    }
    return device == NULL || table_add(route, *(const unsigned *)RTA_DATA(device));
}

/* Returns whether it has read all routes. */
static bool table_receive(int fd, struct nlmsghdr *buffer)
{
    ssize_t left;

    while ((left = TEMP_FAILURE_RETRY(recv(fd, buffer, SKIFF_NETLINK_BUFFER, 0))) > 0) {
        for (struct nlmsghdr *message = buffer; NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != RTM_NEWROUTE || !table_take(message)) {
                return message->nlmsg_type == NLMSG_DONE;
            }
        }
    }
    return false;
}

static void table_read(void)
{
    const struct {
        struct nlmsghdr header;
        struct rtmsg route;
    } request = {{sizeof(request), RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, {0}};
    struct nlmsghdr *buffer = malloc(SKIFF_NETLINK_BUFFER);
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    table.count = 0;
    table.read_at = skiff_now();
    table.complete = buffer != NULL && fd >= 0 && send(fd, &request, sizeof(request), 0) > 0 &&
                     table_receive(fd, buffer);
    if (fd >= 0) {
        close(fd);
    }
    free(buffer);
}

static bool route_covers(const route_t *route, const uint8_t ip[16])
{
    const uint8_t *bytes = route->ipv4 ? ip + SKIFF_IPV4_PREFIX / 8 : ip;
    unsigned whole = route->prefix / 8;
    unsigned bits = route->prefix % 8;

    return route->ipv4 == skiff_ip_is_v4(ip) && memcmp(bytes, route->destination, whole) == 0 &&
           (bits == 0 || (bytes[whole] ^ route->destination[whole]) >> (8 - bits) == 0);
}

/* Verbs does not say which interface has an iWARP port's address. Returns 0 if none has. */
static unsigned interface_of(const uint8_t ip[16])
{
    for (const route_t *route = table.routes; route < table.routes + table.count; route++) {
        if (route->local && route_covers(route, ip)) {
            return route->ifindex;
        }
    }
    return 0;
}

/* Another interface's own address does not count: a packet reaches it as it does its neighbours. */
static bool table_leads_to(const skiff_port_t *port, const uint8_t ip[16])
{
    unsigned ifindex = port->ifindex != 0 ? port->ifindex : interface_of(port->address.gid);
    int longest_own = -1;
    int longest_other = 0;

    for (const route_t *route = table.routes; route < table.routes + table.count; route++) {
        if (!route_covers(route, ip)) {
            continue;
        }
        if (route->ifindex == ifindex) {
            longest_own = ucs_max(longest_own, (int)route->prefix);
        } else if (!route->local) {
            longest_other = ucs_max(longest_other, (int)route->prefix);
        }
    }
    return !table.complete || ifindex == 0 || longest_own >= longest_other;
}

bool skiff_port_has_route(const skiff_port_t *port, const skiff_address_t *peer)
{
    bool found;

    if (skiff_ip_is_link_local(peer->gid)) { /* routes say nothing of which link that is */
        return true;
    }
    pthread_mutex_lock(&table.lock);
    found = table.read_at != 0 && table_leads_to(port, peer->gid);
    if (!found && (table.read_at == 0 || skiff_now() - table.read_at > SKIFF_SEC)) {
        table_read(); /* the route may be new */
        found = table_leads_to(port, peer->gid);
    }
    pthread_mutex_unlock(&table.lock);
    return found;
}
