/* Finding, opening and querying the devices. */
#include "sim.h"

#include <endian.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SIM_GUID 0x0200000000000001ULL /* of the first; locally administered */

/* Vendors' libraries take the extended layout for granted, whatever the device offers. */
struct sim_context {
    struct verbs_context verbs;
    int async_write_fd;
};

static struct sim_device {
    struct ibv_device ibv;
    void *provider[32]; /* vendors' libraries look here to see whether a device is theirs */
} devices[SIM_MAX_PORTS];

static void devices_init(void)
{
    for (unsigned i = 0; i < SIM_MAX_PORTS; i++) {
        struct ibv_device *device = &devices[i].ibv;

        *device = (struct ibv_device){
            .node_type = sim_profile()->iwarp ? IBV_NODE_RNIC : IBV_NODE_CA,
            .transport_type = sim_profile()->iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB};
        if (sim_profile()->efa) {
            device->node_type = IBV_NODE_UNSPECIFIED;
            device->transport_type = IBV_TRANSPORT_UNSPECIFIED;
        }
        memcpy(device->ibdev_path, sim_fabric->sysfs_path, sizeof(sim_fabric->sysfs_path));
        snprintf(device->name, sizeof(device->name), SIM_DEVICE_NAME "%u", i);
        snprintf(device->dev_name, sizeof(device->dev_name), SIM_DEVICE_NAME "%u", i);
    }
}

struct ibv_device *sim_device(unsigned index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, devices_init);
    return &devices[index].ibv;
}

unsigned sim_device_index(const struct ibv_device *device)
{
    return (const struct sim_device *)device - devices;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    int error = sim_join();
    struct ibv_device **list =
        error != 0 ? sim_refuse(error) : calloc(SIM_MAX_PORTS + 1, sizeof(void *));
    unsigned count = list != NULL ? sim_port(sim_fabric->options.port_count - 1)->device + 1 : 0;

    for (unsigned i = 0; i < count; i++) {
        list[i] = sim_device(i);
    }
    if (num_devices != NULL) {
        *num_devices = (int)count;
    }
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    return htobe64(SIM_GUID + sim_device_index(device));
}

int ibv_get_device_index(struct ibv_device *device)
{
    (void)device;
    return -1; /* the kernel does not know it */
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    int error = sim_join();
    struct sim_context *context = error != 0 ? sim_refuse(error) : calloc(1, sizeof(*context));
    int fds[2];

    if (context == NULL || pipe2(fds, O_CLOEXEC) != 0) {
        free(context);
        return NULL;
    }
    context->verbs.sz = sizeof(context->verbs);
    context->verbs.query_port = sim_query_port;
    context->verbs.context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    context->verbs.context.device = device;
    context->verbs.context.cmd_fd = -1;
    context->verbs.context.async_fd = fds[0];
    context->async_write_fd = fds[1];
    context->verbs.context.num_comp_vectors = 1;
    context->verbs.context.ops.poll_cq = sim_poll_cq;
    context->verbs.context.ops.req_notify_cq = sim_req_notify_cq;
    context->verbs.context.ops.post_send = sim_post_send;
    context->verbs.context.ops.post_recv = sim_post_recv;
    context->verbs.context.ops.post_srq_recv = sim_post_srq_recv;
    if (sim_profile()->thread_domains) {
        context->verbs.alloc_td = sim_alloc_td;
        context->verbs.dealloc_td = sim_dealloc_td;
        context->verbs.alloc_parent_domain = sim_alloc_parent_domain;
    }
    return &context->verbs.context;
}

int ibv_close_device(struct ibv_context *context)
{
    struct sim_context *whole = (struct sim_context *)verbs_get_ctx(context);

    close(context->async_fd);
    close(whole->async_write_fd);
    free(whole);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    const struct sim_profile *profile = sim_profile();
    int rd_atomic = profile->efa ? 0 : SIM_MAX_RD_ATOMIC;
    int groups = profile->no_ud || profile->efa ? 0 : SIM_MAX_GROUPS;

    *device_attr = (struct ibv_device_attr){
        .fw_ver = PACKAGE_VERSION,
        .node_guid = ibv_get_device_guid(context->device),
        .sys_image_guid = ibv_get_device_guid(context->device),
        .vendor_id = profile->vendor_id,
        .vendor_part_id = profile->vendor_part_id,
        .max_mr_size = UINT64_MAX,
        .page_size_cap = (uint64_t)getpagesize(),
        .max_qp = SIM_MAX_OBJECTS - 2,
        .max_qp_wr = profile->max.wr,
        .device_cap_flags =
            (profile->no_rnr_retry || profile->efa ? 0 : IBV_DEVICE_RC_RNR_NAK_GEN) |
            IBV_DEVICE_SYS_IMAGE_GUID,
        .max_sge = profile->max.sge,
        .max_sge_rd = profile->iwarp || profile->efa ? 1 : profile->max.sge,
        .max_cq = SIM_MAX_OBJECTS - 2,
        .max_cqe = profile->max.cqe,
        .max_mr = SIM_MAX_OBJECTS - 2,
        .max_pd = INT32_MAX,
        .max_qp_rd_atom = rd_atomic,
        .max_qp_init_rd_atom = rd_atomic,
        .max_res_rd_atom = rd_atomic * SIM_MAX_OBJECTS,
        .atomic_cap = profile->iwarp || profile->efa ? IBV_ATOMIC_NONE : IBV_ATOMIC_HCA,
        .max_mcast_grp = groups,
        .max_mcast_qp_attach = groups != 0 ? SIM_MAX_MEMBERS : 0,
        .max_total_mcast_qp_attach = groups * SIM_MAX_MEMBERS,
        .max_ah = INT32_MAX,
        .max_srq = profile->no_srq ? 0 : SIM_MAX_OBJECTS - 2,
        .max_srq_wr = profile->no_srq ? 0 : profile->max.wr,
        .max_srq_sge = profile->no_srq ? 0 : profile->max.sge,
        .max_pkeys = sim_pkey_count(),
    };
    while (sim_port_find(context, device_attr->phys_port_cnt + 1) >= 0) {
        device_attr->phys_port_cnt++;
    }
    return 0;
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)flags; /* "the whole message" is 1 both as a truth value and as a capability bit */
    (void)op;
#if defined(__x86_64__)
    /* Like an adapter, it answers only for a queue pair that is connected. */
    return sim_profile()->promises_order && qp->state == IBV_QPS_RTS;
#else
    (void)qp;
    return 0;
#endif
}
