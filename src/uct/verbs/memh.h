/*
 * Memory handles and their keys.
 *
 * UCP caches a handle for as long as its addresses stay mapped, and takes it for good for any
 * access. But the pages may have been read-only when they were registered, or there may have been
 * no room to register them at all. So a handle registers again when it is used for more than it
 * has, and if that fails too, its data is copied through the send buffers.
 */
#ifndef SKIFF_VERBS_MEMH_H
#define SKIFF_VERBS_MEMH_H

#include "md.h"

typedef struct {
    _Atomic(struct ibv_mr *) writable;
    _Atomic(struct ibv_mr *) read_only; /* kept after an upgrade: a peer may still have its key */
    _Atomic(struct ibv_mr *) strict;    /* for atomics, if writable is relaxed-ordered */
    skiff_md_t *md;
    void *address;
    size_t length;
    unsigned access;    /* what its owner has asked for */
    bool optional;      /* its owner can do without a region */
    unsigned failed_at; /* skiff_memlock_releases(), when there was last no room for it */
} skiff_memh_t;

/* The operations of the memory domain and the component. */
ucs_status_t skiff_md_mem_reg(uct_md_h md, void *address, size_t length,
                              const uct_md_mem_reg_params_t *params, uct_mem_h *memh_p);
ucs_status_t skiff_md_mem_dereg(uct_md_h md, const uct_md_mem_dereg_params_t *params);
ucs_status_t skiff_md_mkey_pack(uct_md_h md, uct_mem_h memh, void *address, size_t length,
                                const void *params, void *buffer);
ucs_status_t skiff_rkey_unpack(uct_component_h component, SKIFF_UCX_PACKED_RKEY(buffer),
                               uct_rkey_t *rkey_p, void **handle_p);

/* Stands for an rkey where the owner has no region for that access. */
#define SKIFF_NO_RKEY UINT32_MAX

/* Unpacked, these are the lower and the upper half of a uct_rkey_t. */
typedef struct __attribute__((packed)) {
    uint32_t rkey;
    uint32_t atomic_rkey;
} skiff_packed_key_t;

static inline uint32_t skiff_atomic_rkey(uct_rkey_t rkey)
{
    return rkey >> 32;
}

/* Whether puts go through the region of atomics, which is never relaxed-ordered. */
static inline bool skiff_rkey_is_strict(uct_rkey_t rkey)
{
    return (uint32_t)rkey == skiff_atomic_rkey(rkey);
}

struct ibv_mr *skiff_memh_upgrade(skiff_memh_t *memh, bool write);

/* The region through which the device can read the memory, or write it. NULL if there is none. */
static inline struct ibv_mr *skiff_memh_region(skiff_memh_t *memh, bool write)
{
    struct ibv_mr *mr = atomic_load_explicit(&memh->writable, memory_order_acquire);

    return ucs_likely(mr != NULL) ? mr : skiff_memh_upgrade(memh, write);
}

#endif
