/* Finding, opening and querying sim0, and its addresses. */
#include "sim.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef ibv_query_port

#define SIM_GUID     0x0200000000000001ULL /* locally administered */
#define SIM_GID_LINK 0xfe, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 1
#define SIM_GID_IPV4 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1
#define SIM_LOOPBACK 1 /* the index of the network interface behind an Ethernet port */
#define SIM_GIDS     8 /* the table ends in empty entries, as adapters' do */

/* It has no extended operation, but vendors' libraries take the extended layout for granted. */
struct sim_context {
    struct verbs_context verbs;
    int async_write_fd;
};

static struct {
    struct ibv_device ibv;
    void *provider[32]; /* vendors' libraries look here to see whether a device is theirs */
} sim_device = {.ibv = {.node_type = IBV_NODE_CA,
                        .transport_type = IBV_TRANSPORT_IB,
                        .name = SIM_DEVICE_NAME,
                        .dev_name = SIM_DEVICE_NAME}};

const struct ibv_gid_entry *sim_gid(unsigned index)
{
    static const struct ibv_gid_entry ib = {{{SIM_GID_LINK}}, 0, SIM_PORT, IBV_GID_TYPE_IB, 0};
    static const struct ibv_gid_entry roce[] = {
        {{{SIM_GID_LINK}}, 0, SIM_PORT, IBV_GID_TYPE_ROCE_V1, SIM_LOOPBACK},
        {{{SIM_GID_LINK}}, 1, SIM_PORT, IBV_GID_TYPE_ROCE_V2, SIM_LOOPBACK},
        {{{SIM_GID_IPV4}}, 2, SIM_PORT, IBV_GID_TYPE_ROCE_V1, SIM_LOOPBACK},
        {{{SIM_GID_IPV4}}, 3, SIM_PORT, IBV_GID_TYPE_ROCE_V2, SIM_LOOPBACK},
    };

    if (!sim_fabric->options.profile.ethernet) {
        return index == 0 ? &ib : NULL;
    }
    return index < sizeof(roce) / sizeof(roce[0]) ? &roce[index] : NULL;
}

int sim_address_check(const struct ibv_ah_attr *address)
{
    if (address->port_num != SIM_PORT) {
        return sim_rule(EINVAL, "an address must name port %d, not %u", SIM_PORT,
                        address->port_num);
    }
    if (sim_fabric->options.profile.ethernet && !address->is_global) {
        return sim_rule(EINVAL, "an address on Ethernet needs a global route (is_global)");
    }
    if (address->is_global && sim_gid(address->grh.sgid_index) == NULL) {
        return sim_rule(EINVAL, "an address needs a source GID, and entry %u is empty",
                        address->grh.sgid_index);
    }
    return 0;
}

/* All processes share the one port, so a packet arrives if it is addressed to that port. */
bool sim_address_is_ours(const struct ibv_ah_attr *address)
{
    if (!sim_fabric->options.profile.ethernet && address->dlid != SIM_LID) {
        return false;
    }
    return !address->is_global || memcmp(&address->grh.dgid, &sim_gid(address->grh.sgid_index)->gid,
                                         sizeof(union ibv_gid)) == 0;
}

void sim_grh_build(const struct ibv_ah_attr *address, uint8_t grh[SIM_GRH_SIZE])
{
    const struct ibv_gid_entry *source = sim_gid(address->grh.sgid_index);
    struct ibv_grh header = {.version_tclass_flow = htobe32(6U << 28),
                             .hop_limit = address->grh.hop_limit,
                             .sgid = source->gid,
                             .dgid = address->grh.dgid};

    if (source->gid_type != IBV_GID_TYPE_ROCE_V2 || source->gid.global.subnet_prefix != 0) {
        memcpy(grh, &header, SIM_GRH_SIZE);
        return;
    }

    /* RoCE v2 over IPv4 leaves the IP header in the second half. */
    memset(grh, 0, SIM_GRH_SIZE);
    grh[20] = 0x45;
    grh[28] = header.hop_limit;
    memcpy(&grh[32], &header.sgid.raw[12], 4);
    memcpy(&grh[36], &header.dgid.raw[12], 4);
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    int error = sim_join();
    struct ibv_device **list = error != 0 ? sim_refuse(error) : calloc(2, sizeof(void *));

    if (list != NULL) {
        list[0] = &sim_device.ibv;
    }
    if (num_devices != NULL) {
        *num_devices = list != NULL;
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
    (void)device;
    return htobe64(SIM_GUID);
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
    *device_attr = (struct ibv_device_attr){
        .fw_ver = PACKAGE_VERSION,
        .node_guid = ibv_get_device_guid(context->device),
        .sys_image_guid = ibv_get_device_guid(context->device),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = (uint64_t)getpagesize(),
        .max_qp = SIM_MAX_OBJECTS - 2,
        .max_qp_wr = SIM_MAX_WR,
        .device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SYS_IMAGE_GUID,
        .max_sge = SIM_MAX_SGE,
        .max_sge_rd = SIM_MAX_SGE,
        .max_cq = SIM_MAX_OBJECTS - 2,
        .max_cqe = SIM_MAX_CQE,
        .max_mr = SIM_MAX_OBJECTS - 2,
        .max_pd = INT32_MAX,
        .max_qp_rd_atom = SIM_MAX_RD_ATOMIC,
        .max_qp_init_rd_atom = SIM_MAX_RD_ATOMIC,
        .max_res_rd_atom = SIM_MAX_RD_ATOMIC * SIM_MAX_OBJECTS,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_mcast_grp = SIM_MAX_GROUPS,
        .max_mcast_qp_attach = SIM_MAX_MEMBERS,
        .max_total_mcast_qp_attach = SIM_MAX_GROUPS * SIM_MAX_MEMBERS,
        .max_ah = INT32_MAX,
        .max_srq = SIM_MAX_OBJECTS - 2,
        .max_srq_wr = SIM_MAX_WR,
        .max_srq_sge = SIM_MAX_SGE,
        .max_pkeys = 1,
        .phys_port_cnt = 1,
    };
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    const struct sim_profile *profile = &sim_fabric->options.profile;
    const struct ibv_port_attr attr = {
        .state = IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = profile->mtu,
        .gid_tbl_len = SIM_GIDS,
        .max_msg_sz = SIM_MAX_MESSAGE,
        .pkey_tbl_len = 1,
        .lid = profile->ethernet ? 0 : SIM_LID,
        .sm_lid = profile->ethernet ? 0 : SIM_LID,
        .max_vl_num = 1,
        .active_width = 2,  /* 4x */
        .active_speed = 32, /* EDR */
        .phys_state = 5,    /* link up */
        .link_layer = profile->ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = profile->ethernet ? IBV_QPF_GRH_REQUIRED : 0,
    };

    (void)context;
    if (port_num != SIM_PORT) {
        return EINVAL;
    }
    /* This entry point has the struct as it was before it grew. */
    memcpy(port_attr, &attr, offsetof(struct ibv_port_attr, port_cap_flags2));
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    (void)context;
    if (port_num != SIM_PORT || gid_index >= SIM_GIDS || flags != 0 ||
        entry_size < sizeof(*entry)) {
        return EINVAL;
    }
    if (sim_gid(gid_index) == NULL) {
        return ENODATA;
    }
    *entry = *sim_gid(gid_index);
    return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    unsigned count = 0;

    for (; sim_gid(count) != NULL; count++) {
        if (count == max_entries ||
            _ibv_query_gid_ex(context, SIM_PORT, count,
                              (void *)((char *)entries + count * entry_size), flags,
                              entry_size) != 0) {
            return -EINVAL;
        }
    }
    return count;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry = {0};

    if (ibv_query_gid_ex(context, port_num, index, &entry, 0) == EINVAL) {
        errno = EINVAL;
        return -1;
    }
    *gid = entry.gid;
    return 0;
}

/* Private to rdma-core, whose ibv_devinfo calls it. The type is 1 for RoCE v2, and otherwise 0. */
SIM_EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index,
                                  int *type)
{
    struct ibv_gid_entry entry = {0};
    int error = ibv_query_gid_ex(context, port_num, index, &entry, 0);

    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return error == EINVAL ? -1 : 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    (void)context;
    if (port_num != SIM_PORT || index != 0) {
        errno = EINVAL;
        return -1;
    }
    *pkey = 0xffff;
    return 0;
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)flags; /* "the whole message" is 1 both as a truth value and as a capability bit */
    (void)op;
#if defined(__x86_64__)
    /* Like an adapter, it answers only for a queue pair that is connected. */
    return sim_fabric->options.profile.promises_order && qp->state == IBV_QPS_RTS;
#else
    (void)qp;
    return 0;
#endif
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    int error = sim_address_check(attr);
    struct sim_ah *ah = error != 0 ? sim_refuse(error) : calloc(1, sizeof(*ah));

    if (ah == NULL) {
        return NULL;
    }
    ah->ibv.context = pd->context;
    ah->ibv.pd = pd;
    ah->attr = *attr;
    ((struct sim_pd *)pd)->users++;
    return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    if (((struct sim_ah *)ah)->users != 0) {
        return sim_rule(EBUSY, "an address handle must outlive the requests that use it");
    }
    ((struct sim_pd *)ah->pd)->users--;
    free(ah);
    return 0;
}
