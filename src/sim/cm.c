/*
 * RDMA-CM, as far as a multicast join needs it: identifiers with no event channel, whose calls
 * answer at once. The device's IP address is 127.0.0.1.
 */
#include "sim.h"

#pragma GCC visibility push(default)
#include <rdma/rdma_cma.h>
#pragma GCC visibility pop

#include <stdlib.h>
#include <string.h>

struct sim_cm_id {
    struct rdma_cm_id rdma;
    struct rdma_cm_event event;
};

static int cm_fail(int error)
{
    errno = error;
    return -1;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    struct sim_cm_id *whole;

    if (channel != NULL || ps != RDMA_PS_UDP) {
        return cm_fail(ENODEV);
    }
    whole = calloc(1, sizeof(*whole));
    if (whole == NULL) {
        return -1;
    }
    *id = &whole->rdma;
    (*id)->context = context;
    (*id)->ps = ps;
    (*id)->qp_type = IBV_QPT_UD;
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    if (id->verbs != NULL) {
        ibv_close_device(id->verbs);
    }
    free(id);
    return 0;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    const struct sockaddr_in *ip = (const struct sockaddr_in *)addr;

    if (devices == NULL) {
        return -1;
    }
    errno = id->verbs != NULL ? EINVAL : ENODEV;
    if (id->verbs == NULL && !sim_fabric->options.no_ip && addr->sa_family == AF_INET &&
        ntohl(ip->sin_addr.s_addr) == INADDR_LOOPBACK) {
        id->verbs = ibv_open_device(devices[0]);
        id->port_num = SIM_PORT;
        id->route.addr.src_sin = *ip;
        id->route.addr.addr.ibaddr.pkey = 0xffff;
    }
    ibv_free_device_list(devices);
    return id->verbs != NULL ? 0 : -1;
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
    static const union ibv_gid ipoib = {{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff}};
    struct rdma_cm_event *event = &((struct sim_cm_id *)id)->event;
    struct ibv_ah_attr *route = &event->param.ud.ah_attr;
    const struct in_addr *ip = &((const struct sockaddr_in *)addr)->sin_addr;

    if (id->verbs == NULL || addr->sa_family != AF_INET || !IN_MULTICAST(ntohl(ip->s_addr))) {
        return cm_fail(sim_rule(EINVAL, "a join takes a bound identifier and an IPv4 group"));
    }
    *event = (struct rdma_cm_event){.id = id,
                                    .event = RDMA_CM_EVENT_MULTICAST_JOIN,
                                    .param.ud = {.private_data = context,
                                                 .ah_attr = {.is_global = 1, .port_num = SIM_PORT},
                                                 .qp_num = SIM_MULTICAST_QP,
                                                 .qkey = RDMA_UDP_QKEY}};
    if (sim_fabric->options.profile.ethernet) {
        route->grh.sgid_index = SIM_DEFAULT_GID;
        route->grh.dgid = sim_gid(SIM_DEFAULT_GID)->gid;
    } else {
        route->dlid = 0xc000 | (ntohl(ip->s_addr) & 0xfff);
        route->grh.dgid = ipoib;
    }
    memcpy(&route->grh.dgid.raw[12], ip, sizeof(*ip));
    id->event = event;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    event->id = NULL;
    return 0;
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
    (void)addr;
    if (((struct sim_cm_id *)id)->event.id != NULL) {
        return cm_fail(sim_rule(EDEADLK, "leaving a group waits until its event is acknowledged"));
    }
    return 0;
}
