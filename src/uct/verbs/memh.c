#include "memh.h"

#include "common/locked_memory.h"
#include "error.h"
#include "memlock.h"

#include <pthread.h>
#include <stdlib.h>

#define SKIFF_PEER_WRITE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define SKIFF_WRITE_ACCESS      (IBV_ACCESS_LOCAL_WRITE | SKIFF_PEER_WRITE_ACCESS)

/* Workers on several threads may share a handle. */
static pthread_mutex_t upgrade_lock = PTHREAD_MUTEX_INITIALIZER;

static unsigned access_of_flags(const skiff_md_t *md, uint64_t flags)
{
    uint64_t rights = (flags & UCT_MD_MEM_ACCESS_ALL) && SKIFF_UCX_CACHE_TRACKS_ACCESS
                          ? flags
                          : UCT_MD_MEM_ACCESS_ALL;
    unsigned access = IBV_ACCESS_LOCAL_WRITE;

    if (!skiff_md_has_rdma(md)) { /* EFA refuses remote rights that it cannot serve */
        return access;
    }
    if (rights & (UCT_MD_MEM_ACCESS_LOCAL_WRITE | UCT_MD_MEM_ACCESS_REMOTE_PUT)) {
        access |= skiff_md_sink_access(md);
    }
    if (rights & UCT_MD_MEM_ACCESS_REMOTE_GET) {
        access |= IBV_ACCESS_REMOTE_READ;
    }
    if (rights & UCT_MD_MEM_ACCESS_REMOTE_PUT) {
        access |= IBV_ACCESS_REMOTE_WRITE;
    }
    if (rights & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC) {
        access |= skiff_md_atomic_access(md);
    }
    if (md->relaxed_ordering) {
        access |= IBV_ACCESS_RELAXED_ORDERING;
    }
    return access;
}

/*
 * Local access can always be had by copying. Remote access cannot, but UCP's rendezvous does
 * without it, and shows that by hiding errors. Once it has, UCP's cache passes those remote rights
 * on to the overlapping buffers that it needs only locally. ucp_mem_map() asks for atomics too.
 */
static bool is_optional(skiff_md_t *md, uint64_t flags)
{
    if ((flags & UCT_MD_MEM_ACCESS_ALL) == 0 ||
        (flags & (UCT_MD_MEM_ACCESS_REMOTE_ATOMIC | UCT_MD_MEM_FLAG_LOCK)) != 0) {
        return false;
    }
    if (flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) {
        md->serves_rendezvous = true;
    }
    return md->serves_rendezvous ||
           (flags & (UCT_MD_MEM_ACCESS_REMOTE_GET | UCT_MD_MEM_ACCESS_REMOTE_PUT)) == 0;
}

/* Sets errno on failure. */
static struct ibv_mr *region_create(const skiff_memh_t *memh, unsigned access)
{
    size_t size = skiff_locked_size(memh->address, memh->length);
    size_t block = memh->md->iwarp ? SKIFF_IWARP_READ_BLOCK : 1;
    size_t before = (uintptr_t)memh->address % block;

    skiff_memlock_expect(size);
    if (memh->optional && !skiff_memlock_can_spare(memh->md->locked_limit, size)) {
        errno = ENOMEM;
        return NULL;
    }
    return skiff_memlock_register(SKIFF_REGION_USER, memh->md->pd, (char *)memh->address - before,
                                  skiff_align_up(before + memh->length, block), access);
}

/*
 * Through a relaxed-ordered region, an atomic that releases a lock could become visible before the
 * puts that the lock guards. So atomics then get a region of their own. Sets errno on failure.
 */
static struct ibv_mr *writable_create(skiff_memh_t *memh)
{
    struct ibv_mr *mr;

    if (!ucs_test_all_flags(memh->access, IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_RELAXED_ORDERING)) {
        return region_create(memh, memh->access);
    }
    memh->strict = region_create(memh, memh->access & ~IBV_ACCESS_RELAXED_ORDERING);
    if (memh->strict == NULL) {
        return NULL;
    }

    /* If there is no room to pin the pages twice, the strict region serves for all. */
    mr = region_create(memh, memh->access & ~IBV_ACCESS_REMOTE_ATOMIC);
    return mr != NULL ? mr : atomic_exchange(&memh->strict, NULL);
}

/* Returns 0 or an errno value. UCP asks to write a send buffer too, and that may be a constant. */
static int memh_register(skiff_memh_t *memh)
{
    memh->failed_at = skiff_memlock_releases();
    memh->writable = writable_create(memh);
    if (memh->writable == NULL && errno == EFAULT) {
        memh->read_only = region_create(memh, memh->access & ~SKIFF_WRITE_ACCESS);
    }
    return memh->writable != NULL || memh->read_only != NULL ? 0 : errno;
}

struct ibv_mr *skiff_memh_upgrade(skiff_memh_t *memh, bool write)
{
    struct ibv_mr *mr = write ? NULL : memh->read_only;

    if (mr != NULL) {
        return mr;
    }
    pthread_mutex_lock(&upgrade_lock);
    if (memh->writable == NULL && memh->read_only != NULL) {
        memh->writable = writable_create(memh);
    } else if (memh->writable == NULL && memh->failed_at != skiff_memlock_releases()) {
        memh_register(memh);
    }
    mr = memh->writable;
    if (mr == NULL && !write) {
        mr = memh->read_only;
    }
    pthread_mutex_unlock(&upgrade_lock);
    skiff_memlock_expect(0);
    return mr;
}

ucs_status_t skiff_md_mem_reg(uct_md_h uct_md, void *address, size_t length,
                              const uct_md_mem_reg_params_t *params, uct_mem_h *memh_p)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    skiff_md_t *md = ucs_derived_of(uct_md, skiff_md_t);
    uint64_t flags = (params->field_mask & UCT_MD_MEM_REG_FIELD_FLAGS) ? params->flags : 0;
    ucs_log_level_t level =
        (flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR;
    skiff_memh_t *memh = malloc(sizeof(*memh));
    ucs_status_t status = UCS_OK;
    int error;

    if (memh == NULL) {
        return skiff_call_failed(level, ENOMEM, "allocate a memory handle");
    }
    *memh = (skiff_memh_t){.md = md,
                           .address = address,
                           .length = length,
                           .access = access_of_flags(md, flags),
                           .optional = is_optional(md, flags)};
    error = memh_register(memh);
    if (error != 0 && error != EFAULT && memh->optional) {
        skiff_registration_failed(
            atomic_flag_test_and_set(&warned) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_WARN, error,
            &md->attr, "register %zu bytes at %p on %s, so they are copied, which is slower",
            length, address, md->name);
    } else if (error != 0) {
        status = skiff_registration_failed(
            level, error, &md->attr, "register %zu bytes at %p on %s", length, address, md->name);
        free(memh);
        memh = NULL;
    }
    skiff_memlock_expect(0);
    *memh_p = memh;
    return status;
}

static int region_destroy(_Atomic(struct ibv_mr *) *place)
{
    int error = *place != NULL ? skiff_memlock_deregister(SKIFF_REGION_USER, *place) : 0;

    if (error == 0) {
        *place = NULL;
    }
    return error;
}

ucs_status_t skiff_md_mem_dereg(uct_md_h md, const uct_md_mem_dereg_params_t *params)
{
    skiff_memh_t *memh = params->memh;
    int error;

    if ((params->field_mask & UCT_MD_MEM_DEREG_FIELD_FLAGS) &&
        (params->flags & UCT_MD_MEM_DEREG_FLAG_INVALIDATE)) {
        return UCS_ERR_UNSUPPORTED;
    }
    if ((error = region_destroy(&memh->writable)) != 0 ||
        (error = region_destroy(&memh->strict)) != 0 ||
        (error = region_destroy(&memh->read_only)) != 0) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "deregister memory on %s",
                                 ucs_derived_of(md, skiff_md_t)->name);
    }
    free(memh);
    return UCS_OK;
}

/* The device is the only one to ask that is quick, and has no side effect on the pages. */
static bool is_read_only(const skiff_md_t *md, void *address)
{
    struct ibv_mr *trial = ibv_reg_mr(md->pd, address, 1, IBV_ACCESS_LOCAL_WRITE);

    if (trial == NULL) {
        return errno == EFAULT;
    }
    ibv_dereg_mr(trial);
    return false;
}

/* Nothing says whether the peer will read or write. It cannot be meant to write a constant. */
static struct ibv_mr *region_for_peer(skiff_memh_t *memh, void *address)
{
    struct ibv_mr *mr = skiff_memh_region(memh, false);
    struct ibv_mr *writable;

    if (mr == NULL || mr != memh->read_only || (memh->access & SKIFF_PEER_WRITE_ACCESS) == 0 ||
        (address != NULL && is_read_only(memh->md, address))) {
        return mr;
    }
    writable = skiff_memh_region(memh, true);
    return writable != NULL || (memh->optional && address != NULL) ? writable : mr;
}

ucs_status_t skiff_md_mkey_pack(uct_md_h md, uct_mem_h memh, void *address, size_t length,
                                const void *params, void *buffer)
{
    skiff_memh_t *handle = memh;
    const struct ibv_mr *mr = region_for_peer(handle, address);
    skiff_packed_key_t key = {mr != NULL ? mr->rkey : SKIFF_NO_RKEY, SKIFF_NO_RKEY};

    (void)md;
    (void)length;
    (void)params;
    if (mr != NULL && mr == handle->writable && (handle->access & IBV_ACCESS_REMOTE_ATOMIC) != 0) {
        key.atomic_rkey = (handle->strict != NULL ? handle->strict : mr)->rkey;
    }
    *(skiff_packed_key_t *)buffer = key;
    return UCS_OK;
}

/* UCP leaves out a key that is unreachable, and picks a protocol that needs none. */
ucs_status_t skiff_rkey_unpack(uct_component_h component, SKIFF_UCX_PACKED_RKEY(buffer),
                               uct_rkey_t *rkey_p, void **handle_p)
{
    const skiff_packed_key_t *key = buffer;

    (void)component;
    *rkey_p = (uct_rkey_t)key->atomic_rkey << 32 | key->rkey;
    *handle_p = NULL;
    return key->rkey != SKIFF_NO_RKEY ? UCS_OK : UCS_ERR_UNREACHABLE;
}
