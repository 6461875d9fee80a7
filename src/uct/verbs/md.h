/* The component, and its memory domains: one for each verbs device. */
#ifndef SKIFF_VERBS_MD_H
#define SKIFF_VERBS_MD_H

#include "base.h"

#include <stdatomic.h>

/*
 * On iWARP a short get reads the whole aligned blocks of this size that it touches, and so a user's
 * region is registered in such blocks. fabric_iwarp.c has the reason.
 */
#define SKIFF_IWARP_READ_BLOCK 64

enum skiff_link {
    SKIFF_LINK_ANY,
    SKIFF_LINK_INFINIBAND,
    SKIFF_LINK_ETHERNET
};

typedef struct {
    struct uct_md super;
    enum skiff_link link; /* of the ports that may be used */
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_device_attr attr;
    bool iwarp;
    bool relaxed_ordering;         /* of the user's regions */
    atomic_bool failed;            /* the device, or a queue that its connections share */
    atomic_bool serves_rendezvous; /* UCP has registered a buffer for one */
    size_t locked_limit;
    const char *name; /* the device's */
    ucs_sys_device_t sys_device;
    double pci_bandwidth;
    atomic_short trials[UINT8_MAX + 1][2]; /* trial.c's results, for each port and type of QP */
} skiff_md_t;

/* The qp_context of an RC queue pair. */
typedef struct {
    atomic_bool left_srq; /* it has failed, and will take no further receive */
} skiff_qp_events_t;

extern struct uct_component skiff_component;

/* The first call logs a setting that is malformed, by its whole name. */
bool skiff_settings_are_well_formed(void);

static inline bool skiff_md_has_rdma(const skiff_md_t *md)
{
    return (md->iwarp || md->context->device->transport_type == IBV_TRANSPORT_IB) &&
           md->attr.max_qp_rd_atom != 0;
}

/*
 * Whether the device has 64-bit fetch-add and compare-and-swap, with replies in the host's byte
 * order. Some mlx5 firmware can only reply big-endian, and Linux then reports no atomics.
 */
static inline bool skiff_md_has_atomics(const skiff_md_t *md)
{
    return (md->attr.atomic_cap == IBV_ATOMIC_HCA || md->attr.atomic_cap == IBV_ATOMIC_GLOB) &&
           !md->iwarp && skiff_md_has_rdma(md) && md->attr.max_qp_init_rd_atom != 0;
}

/* The right that a region and a QP need as the target of atomics, if the device has them. */
static inline unsigned skiff_md_atomic_access(const skiff_md_t *md)
{
    return skiff_md_has_atomics(md) ? IBV_ACCESS_REMOTE_ATOMIC : 0;
}

/*
 * EFA refuses a send that is not signalled, and verbs has no attribute for that. So any device that
 * does not claim InfiniBand's or iWARP's semantics gets only signalled sends.
 */
static inline bool skiff_md_signals_all(const skiff_md_t *md)
{
    return !md->iwarp && md->context->device->transport_type != IBV_TRANSPORT_IB;
}

/* What the buffer of an RDMA read needs. On iWARP the data comes as a write from the peer. */
static inline unsigned skiff_md_sink_access(const skiff_md_t *md)
{
    return IBV_ACCESS_LOCAL_WRITE | (md->iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);
}

#endif
