/* Ports: their state, addresses and partitions, and which packets pass between two of them. */
#include "sim.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#undef ibv_query_port

#define SIM_LOOPBACK  1 /* the index of the network interface behind an Ethernet port */
#define SIM_GIDS      8 /* the table ends in empty entries, as adapters' do */
#define SIM_PKEY_FULL 0x8000

/* The default partition, another, and one in which every port is only a limited member. */
static const uint16_t pkeys[] = {0xffff, 0x8001, 0x0002};

int sim_port_find(const struct ibv_context *context, unsigned number)
{
    for (unsigned port = 0; port < sim_fabric->options.port_count; port++) {
        if (sim_port(port)->device == sim_device_index(context->device) &&
            sim_port(port)->number == number) {
            return (int)port;
        }
    }
    return -1;
}

bool sim_ports_are_all_broken(const struct ibv_context *context)
{
    for (int number = 1, port; (port = sim_port_find(context, number)) >= 0; number++) {
        if (!sim_port(port)->broken) {
            return false;
        }
    }
    return true;
}

unsigned sim_pkey_count(void)
{
    if (sim_profile()->iwarp) {
        return 0;
    }
    return sim_profile()->one_pkey ? 1 : sizeof(pkeys) / sizeof(pkeys[0]);
}

static unsigned gid_table_length(void)
{
    return sim_profile()->efa ? 1 : SIM_GIDS;
}

static unsigned gid_count(void)
{
    return sim_profile()->ethernet && !sim_profile()->iwarp ? 4 : 1;
}

/* RoCE has v1 and v2, each link-local and then IPv4. */
struct ibv_gid_entry sim_gid(unsigned port, unsigned index)
{
    static const union ibv_gid link_local = {{0xfe, 0x80, [8] = 2}};
    static const union ibv_gid ipv4 = {{[10] = 0xff, 0xff, 127}};
    struct ibv_gid_entry entry = {.gid = index < 2 ? link_local : ipv4,
                                  .gid_index = index,
                                  .port_num = sim_port(port)->number,
                                  .gid_type = IBV_GID_TYPE_IB};

    entry.gid.raw[15] = port + 1;
    if (gid_count() > 1) {
        entry.gid_type = index % 2 == 0 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2;
        entry.ndev_ifindex = SIM_LOOPBACK;
    }
    return entry;
}

int sim_address_check(const struct ibv_context *context, const struct ibv_ah_attr *address)
{
    if (sim_port_find(context, address->port_num) < 0 || address->sl > 15) {
        return sim_rule(EINVAL, "there is no port %u, or no service level %u", address->port_num,
                        address->sl);
    }
    if (!sim_has_lids() && !address->is_global) {
        return sim_rule(EINVAL, "an address on %s needs a global route (is_global)",
                        sim_profile()->efa ? "EFA" : "Ethernet");
    }
    if (address->is_global && address->grh.sgid_index >= gid_count()) {
        return sim_rule(EINVAL, "an address needs a source GID, and entry %u is empty",
                        address->grh.sgid_index);
    }
    return 0;
}

bool sim_address_names(const struct ibv_ah_attr *address, unsigned port)
{
    struct ibv_gid_entry entry = sim_gid(port, address->grh.sgid_index);

    return (!sim_has_lids() || address->dlid == sim_lid(port)) &&
           (!address->is_global || memcmp(&address->grh.dgid, &entry.gid, sizeof(entry.gid)) == 0);
}

bool sim_path_is_open(const struct sim_shared_qp *from, const struct sim_shared_qp *to)
{
    return !atomic_load_explicit(&sim_fabric->link_down, memory_order_relaxed) &&
           sim_port(from->port)->mtu != 0 && sim_port(to->port)->mtu != 0 &&
           from->pkey_index == to->pkey_index && (pkeys[to->pkey_index] & SIM_PKEY_FULL) != 0;
}

void sim_grh_build(unsigned port, const struct ibv_ah_attr *address, uint8_t grh[SIM_GRH_SIZE])
{
    struct ibv_gid_entry source = sim_gid(port, address->grh.sgid_index);
    struct ibv_grh header = {.version_tclass_flow =
                                 htobe32(6U << 28 | (unsigned)address->grh.traffic_class << 20),
                             .hop_limit = address->grh.hop_limit,
                             .sgid = source.gid,
                             .dgid = address->grh.dgid};

    if (source.gid_type != IBV_GID_TYPE_ROCE_V2 || source.gid.global.subnet_prefix != 0) {
        memcpy(grh, &header, SIM_GRH_SIZE);
        return;
    }

    /* RoCE v2 over IPv4 leaves the IP header in the second half. */
    memset(grh, 0, SIM_GRH_SIZE);
    grh[20] = 0x45;
    grh[21] = address->grh.traffic_class;
    grh[28] = header.hop_limit;
    memcpy(&grh[32], &header.sgid.raw[12], 4);
    memcpy(&grh[36], &header.dgid.raw[12], 4);
}

int sim_query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *port_attr,
                   size_t size)
{
    enum sim_speed speed = sim_fabric->options.speed;
    const struct sim_profile *profile = sim_profile();
    int port = sim_port_find(context, port_num);
    int mtu = port >= 0 ? sim_port(port)->mtu : 0;
    struct ibv_port_attr attr = {
        .state = mtu != 0 ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = mtu != 0 ? mtu : profile->mtu,
        .gid_tbl_len = gid_table_length(),
        .max_msg_sz = profile->max.message,
        .pkey_tbl_len = sim_pkey_count(),
        .lid = sim_lid(port),
        .sm_lid = sim_lid(0),
        .max_vl_num = 1,
        .active_width = 2,                                             /* 4x */
        .active_speed = speed < SIM_SPEED_NDR ? speed : SIM_SPEED_NDR, /* the most that fits */
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
        .active_speed_ex = speed,
#endif
        .phys_state = mtu != 0 ? 5 : 2, /* link up, or polling */
        .link_layer = profile->ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = profile->ethernet ? IBV_QPF_GRH_REQUIRED : 0,
    };

    if (port < 0) {
        return EINVAL;
    }
    if (profile->efa) {
        attr.link_layer = IBV_LINK_LAYER_UNSPECIFIED;
        attr.max_msg_sz = sim_port(port)->mtu_bytes;
        attr.lmc = 1;
    }

    /* The caller's verbs.h may be older or newer than ours. */
    memset(port_attr, 0, size);
    memcpy(port_attr, &attr, size < sizeof(attr) ? size : sizeof(attr));
    return 0;
}

/* This entry point has the struct as it was before it grew. */
int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return sim_query_port(context, port_num, (struct ibv_port_attr *)port_attr,
                          offsetof(struct ibv_port_attr, port_cap_flags2));
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    int port = sim_port_find(context, port_num);

    if (port < 0 || gid_index >= gid_table_length() || flags != 0 || entry_size < sizeof(*entry)) {
        return EINVAL;
    }
    if (gid_index >= gid_count()) {
        return ENODATA;
    }
    *entry = sim_gid(port, gid_index);
    return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    unsigned count = 0;

    for (; sim_port_find(context, 1 + count / gid_count()) >= 0; count++) {
        if (count == max_entries ||
            _ibv_query_gid_ex(context, 1 + count / gid_count(), count % gid_count(),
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
    if (sim_port_find(context, port_num) < 0 || (unsigned)index >= sim_pkey_count()) {
        errno = EINVAL;
        return -1;
    }
    *pkey = htobe16(pkeys[index]);
    return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    int error =
        sim_profile()->no_address_handles ? EOPNOTSUPP : sim_address_check(pd->context, attr);
    struct sim_ah *ah = error != 0 ? sim_refuse(error) : calloc(1, sizeof(*ah));

    if (ah == NULL) {
        return NULL;
    }
    sim_firmware_wait();
    sim_count(SIM_COUNT_ADDRESS_HANDLES, 1);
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
    sim_firmware_wait();
    ((struct sim_pd *)ah->pd)->users--;
    free(ah);
    return 0;
}
